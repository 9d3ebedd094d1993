"""The accept/reject map of a queue."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..envs.queue import QueueAccessControl
from .marks import SQUARE, stamp, write_cells
from .style import DIVERGING, INK


def queue_frame(ax: Axes, env: QueueAccessControl, title: str) -> None:
    ax.set(xlim=(0.5, env.num_servers + 0.5), ylim=(-0.5, env.shape[1] - 0.5), title=title)
    ax.set(xlabel="free servers", ylabel="customer pays")
    ax.set_xticks(range(1, env.num_servers + 1, 1 + env.num_servers // 13))
    ax.set_yticks(range(env.shape[1]), [f"{reward:g}" for reward in env.customer_rewards])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def queue_cells(ax: Axes, env: QueueAccessControl, Q: NDArray, best: NDArray | None = None) -> None:
    """Q(accept) − Q(reject) wherever there is a choice. Blue accepts, and orange rejects.

    With the `best` action of each state, the cells that choose otherwise are outlined.
    """
    places, gain = np.array(env.states), Q[:, 1] - Q[:, 0]
    choice, accepts = places[:, 0] > 0, gain > 0
    strength = 0.2 + 0.3 * abs(gain) / max(abs(gain).max(), 1e-9)
    colors = DIVERGING(0.5 + np.where(accepts, strength, -strength))
    stamp(ax, SQUARE * 0.94, places[choice], colors[choice])
    if env.num_servers <= 12:
        write_cells(ax, places[choice], map(_short, gain[choice]), min(7.5, 80 / env.num_servers))
    for place in [] if best is None else places[choice & (accepts != best)]:
        ax.fill(*(SQUARE * 0.94 + place).T, fill=False, edgecolor=INK, linewidth=1.4, zorder=3)


def _short(value: float) -> str:
    return "≈ 0" if abs(value) < 0.05 else f"{value:+.{int(abs(value) < 9.95)}f}"
