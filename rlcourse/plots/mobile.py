"""Pictures of the mobile network."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from numpy.typing import NDArray

from ..envs.mobile import radio
from ..experiments import Interval, Runs
from .curves import estimates
from .marks import SCENERY
from .style import BLUE, COLORS, DIVERGING, FAINT, GREY, INK, ORANGE, PAPER, RED


def coverage(ax: Axes, scenario: str = "small") -> None:
    """The map: each tower, and the disc in which it can be reached."""
    net = radio(scenario)
    spots = np.argwhere(net.peak[..., 0] > 0)
    reach = np.hypot(*(spots - net.towers[0]).T).max()
    letter: dict = {"ha": "center", "color": PAPER, "weight": "bold", "size": 7.5}
    for name, tower in zip(ascii_uppercase, net.towers, strict=False):
        ax.add_patch(Circle(tower, reach, fc=(GREY, 0.07), ec=FAINT, linewidth=0.8, gid=SCENERY))
        ax.annotate(name, tower, (0, -6), textcoords="offset points", gid=SCENERY, **letter)
    ax.plot(*net.towers.T, "^", markersize=16, color=INK, mew=0)
    right, top = np.maximum(net.area, net.towers.max(axis=0) + 5) + 13
    ax.set(xlim=(-13, right), ylim=(-13, top), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=FAINT)
    ax.plot([0, 50], [-7, -7], color=GREY, linewidth=1)
    ax.text(0, -4, "50 m", color=GREY, size=8, gid=SCENERY)


def network(
    ax: Axes,
    scenario: str,
    positions: NDArray,
    links: NDArray,
    utilities: NDArray,
    labels: Sequence[str] = (),
) -> None:
    """The users, from orange for utility −1 to blue for +1, and a line for each link."""
    users, cells = np.nonzero(links)
    gap = radio(scenario).towers[cells] - positions[users]
    gap = gap * (1 - 7 / np.hypot(*gap.T).clip(min=7))[:, None]  # stop short of the tower's letter
    ends = np.stack([positions[users], positions[users] + gap], axis=1)
    ax.add_collection(LineCollection(list(ends), color=INK, linewidth=1.1), autolim=False)
    colors, size = DIVERGING((utilities + 1) / 2), 18 if labels else 8
    centred: dict = {"ha": "center", "va": "center_baseline"}
    for user, (x, y) in enumerate(positions):  # one by one, so that a user hides those beneath
        ax.plot(x, y, "o", ms=size, mfc=colors[user], mec=INK, mew=0.7, zorder=3 + user)
        if labels:
            ax.text(x, y, labels[user], size=7, zorder=3 + user, gid=SCENERY, **centred)


def radio_curves(left: Axes, right: Axes, scenario: str = "small") -> None:
    """The peak rate against distance, and utility against data rate."""
    net = radio(scenario)
    x, y = net.towers[0]
    peak = net.peak[x : x + 80, y, 0]
    metres = np.flatnonzero(peak)[5:]
    left.semilogy(metres, peak[metres])
    left.axvspan(metres[-1], 90, color=GREY, alpha=0.12, linewidth=0)
    left.text((metres[-1] + 90) / 2, 20, "out of\nrange", ha="center", color=GREY)
    left.set(xlim=(0, 90), xlabel="distance to the tower (m)", ylabel="peak rate")
    left.set_title("Twice as far, a tenth of the rate")
    rates = np.linspace(0, 30, 3001)
    right.plot(rates, net.utility(rates))
    right.set(xlabel="data rate", ylabel="utility", ylim=(-1.05, 1), yticks=[-1, -0.5, 0, 0.5, 1])
    right.set_title("The first scrap counts most")


def gains(ax: Axes, scores: Mapping[str, Runs], rule: Runs, best: Runs | None = None) -> None:
    """Each method's paired gain over `rule`, with its 95% interval."""
    differences = {name: (score - rule).interval for name, score in scores.items()}
    gain_rows(ax, differences, None if best is None else (best - rule).interval.mean)


def gain_rows(ax: Axes, rows: Mapping[str, Runs | Interval], best: float | None = None) -> None:
    """A row for each gain over the rule: its 95% interval and, for `Runs`, a dot for each seed."""
    estimates(ax, rows, best, "+.2f")
    for line in ax.lines[: None if best is None else -1]:  # all but the optimum's
        line.set_color(COLORS["PPO"])
    for bar in ax.collections:
        bar.set_color(COLORS["PPO"])
    gain_axis(ax, "x")
    ax.set(xlim=(-40, 1.6), xlabel="gain in return over the rule (log scale below −2)")
    ax.set_ylim(top=-0.9)
    ax.text(0, -0.62, "strongest cell ", color=RED, ha="right", va="center", size=8.5)


def gain_axis(ax: Axes, which: str) -> None:
    """Make "x" or "y" linear near the rule, which is a line at 0, and logarithmic far below."""
    getattr(ax, f"set_{which}scale")("symlog", linthresh=2, linscale=1.5)
    ticks = [-100, -20, -5, -2, -1, 0, 1]
    getattr(ax, f"{which}axis").set_ticks(ticks, [str(tick).replace("-", "−") for tick in ticks])
    (ax.axvline if which == "x" else ax.axhline)(0, color=RED, linewidth=1.1, zorder=1.8)
    ax.minorticks_off()


def held_links(ax: Axes, need: NDArray, harm: NDArray, held: NDArray) -> None:
    """A mark for each link, spread a little sideways so that equal harms do not hide each other."""
    x = harm + np.random.default_rng(0).uniform(-0.02, 0.02, harm.shape)
    held = held.astype(bool)
    ax.scatter(x[held], need[held], s=9, color=BLUE, alpha=0.6, linewidths=0, label="link held")
    ax.scatter(x[~held], need[~held], 9, ORANGE, marker="x", linewidths=0.6, label="link not held")
    ax.set(xlabel="harm to the tower's other users", ylabel="need")
