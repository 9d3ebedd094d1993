"""PPO's objectives as functions of the ratio, and the two densities of a KL divergence."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .style import GREY, INK, PAPER

RATIOS = np.linspace(0.02, 2, 199)
FLOORS = {1: -0.4, -1: -2.4}  # of the panel for each advantage
HEIGHT = 2.8


def objective_frame(ax: Axes, advantage: int, deeper: float = 0) -> None:
    """Axes, and the plain objective r · A that both of PPO's objectives start from."""
    good, floor = advantage > 0, FLOORS[advantage]
    ax.plot(RATIOS, RATIOS * advantage, color=GREY, linewidth=1.2, linestyle=":")
    ax.axvline(1, color=GREY, linewidth=0.6)
    # Both objectives are at most r · A, so there is always room above it.
    x, side = (1.95, "right") if good else (1.75, "left")
    above: dict = {"xytext": (0, 7), "textcoords": "offset points"}
    ax.annotate("r · A", (x, x * advantage), color=GREY, ha=side, **above)
    ax.set(xlim=(0, 2), ylim=(floor - deeper, floor + HEIGHT), xticks=[0, 0.5, 1, 1.5, 2])
    ax.set(xlabel="ratio r = new probability / old probability", ylabel="objective" * good)
    ax.set_title("A = +1: a good action" if good else "A = −1: a bad action")


def push(ax: Axes, ratio: float, value: float, slope: float, color: str) -> None:
    """A dot on the objective, and an arrow along the direction in which the update moves r."""
    if abs(slope) > 0.02:
        length = np.sign(slope) * (0.07 + min(0.28 * abs(slope), 0.4))
        tip = np.clip(ratio + length, *ax.get_xlim())
        height = np.ptp(ax.get_ylim())
        shape = {"head_width": 0.046 * height, "head_length": 0.07, "width": 0.01 * height}
        style = {"color": INK, "linewidth": 0, "zorder": 3, "length_includes_head": True}
        ax.arrow(ratio, value, tip - ratio, 0, **shape, **style)
    ax.plot(ratio, value, "o", color=color, markersize=10, mec=PAPER, mew=1.5, zorder=4)


def log_gaussian(x: NDArray, mean: float, std: float) -> NDArray:
    return -0.5 * ((x - mean) / std) ** 2 - np.log(std * np.sqrt(2 * np.pi))


def gaussian(x: NDArray, mean: float, std: float) -> NDArray:
    return np.exp(log_gaussian(x, mean, std))


def filled(ax: Axes, x: NDArray, y: NDArray, color: str, linestyle: str = "-") -> None:
    """A curve with the area under it tinted."""
    ax.fill(np.r_[x[0], x, x[-1]], np.r_[0, y, 0], color=color, alpha=0.16, linewidth=0)
    ax.plot(x, y, color=color, linestyle=linestyle)
