"""The cart and its pole, and what an agent has learned about them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Arc, Circle, Rectangle
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from ..experiments import Runs
from .curves import band, label_lines, optimum
from .style import BLUE, COLORS, DIVERGING, FAINT, GREY, INK, ORANGE, PAPER, PURPLE, RED

X_LIMIT, ANGLE_LIMIT, TIME_LIMIT = 2.4, 12, 500
HEALTHY_KL = 0.002, 0.05  # a rule of thumb for one update
HINGE = 0.26  # the height of the pole's foot; the pole is one metre long
ANGLES, SPINS = np.linspace(-ANGLE_LIMIT, ANGLE_LIMIT, 25), np.linspace(-90, 90, 25)


def track(ax: Axes) -> None:
    """The rail, in metres, with the two ends that the cart's centre must not pass."""
    ax.set(xlim=(-3, 3), ylim=(0, 1.4), aspect="equal", yticks=[])
    ax.set_xticks([-X_LIMIT, 0, X_LIMIT], ["−2.4 m", "0", "2.4 m"])
    ax.spines["left"].set_visible(False)
    for side in (-1, 1):
        ax.axvspan(side * X_LIMIT, side * 3, ymax=0.05, color=RED, alpha=0.35, linewidth=0)


def cart(ax: Axes, observation: Any, action: int | None = None, failed: bool = False) -> None:
    """The cart, the pole in its wedge of allowed angles, and an arrow for the push."""
    x, _, theta, _ = observation
    reach = np.radians(ANGLE_LIMIT) * np.array([-1, 0, 1])
    ax.fill(
        [x, *(x + np.sin(reach))], [HINGE, *(HINGE + np.cos(reach))], color=FAINT, alpha=0.6, lw=0
    )
    ax.add_artist(Rectangle((x - 0.28, 0.08), 0.56, HINGE - 0.08, color=INK))
    for wheel in (x - 0.17, x + 0.17):
        ax.add_artist(Circle((wheel, 0.06), 0.06, facecolor=GREY, edgecolor=PAPER))
    pole = [x, x + np.sin(theta)], [HINGE, HINGE + np.cos(theta)]
    ax.plot(*pole, color=RED if failed else BLUE, linewidth=5, solid_capstyle="round")
    if action is not None:
        side = 1 if action else -1
        shape = {"width": 0.035, "head_length": 0.1, "length_includes_head": True}
        ax.arrow(x + 0.31 * side, 0.17, 0.29 * side, 0, color=ORANGE, linewidth=0, **shape)


def anatomy(ax: Axes) -> None:
    """The four observations and the two actions, each named beside what it measures."""
    x, theta = 0.9, 0.17
    track(ax)
    cart(ax, (x, 0, theta, 0), action=0)
    cart(ax, (x, 0, theta, 0), action=1)
    arrow = {"arrowstyle": "->", "color": INK, "shrinkA": 0, "shrinkB": 0}
    ax.plot([0, 0], [0, 0.62], ":", [x, x], [HINGE, 1.34], ":", color=GREY, linewidth=1)
    ax.annotate("", (x, 0.52), (0, 0.52), arrowprops=arrow)
    ax.text(-0.07, 0.52, "position $x$, velocity $\\dot x$", ha="right", va="center")
    ax.add_artist(Arc((x, HINGE), 1.7, 1.7, theta1=90 - np.degrees(theta), theta2=90, color=INK))
    ax.text(x + 0.27, 1.08, "angle $θ$, angular velocity $\\dot θ$", va="center")
    ax.text(x - 0.28, 1.2, "the grey wedge is ±12°", ha="right", va="center", color=GREY)
    ax.text(-0.07, 0.17, "action 0: push left", ha="right", va="center")
    ax.text(x + 0.76, 0.17, "action 1: push right", va="center")


def returns_frame(ax: Axes, steps: int) -> None:
    """Axes for the mean return against environment steps."""
    ax.set(xlim=(0, steps), ylim=(0, 530), xlabel="environment steps", ylabel="return in training")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=6)


def learning_curves(ax: Axes, curves: Mapping[str, Runs], steps_per_point: int) -> None:
    """The mean return after each rollout, with its 95% interval over seeds."""
    for name, runs in curves.items():
        steps = steps_per_point * np.arange(1, runs.values.shape[1] + 1)
        band(ax, runs, name, steps)
    returns_frame(ax, steps[-1])
    optimum(ax, TIME_LIMIT, "_limit")
    label_lines(ax)


def each_seed(ax: Axes, values: NDArray, name: str, spacing: int = 1) -> None:
    """A thin line for each row of seeds × time `values`, and a thick one for their median."""
    x = spacing * np.arange(1, values.shape[1] + 1)
    ax.plot(x, values.T, color=COLORS.get(name), linewidth=0.6, alpha=0.35)
    ax.plot(x, np.median(values, axis=0), color=COLORS.get(name), label=name, zorder=3)


def update_sizes(
    axes: Sequence[Axes], results: Mapping[str, Mapping[str, Runs]], steps_per_point: int
) -> None:
    """Three panels: the return, the KL divergence of each update, and the clip fraction."""
    panels = {
        "return": ("Return", "return in training"),
        "kl": ("Size of an update", "KL(old ‖ new), nats"),
        "clip_fraction": ("Clip fraction", "share of ratios outside 1 ± ε"),
    }
    for ax, (key, (title, unit)) in zip(axes, panels.items(), strict=True):
        for name, result in results.items():
            values = result[key].values
            each_seed(ax, values, name, steps_per_point)
        returns_frame(ax, steps_per_point * values.shape[1])
        ax.locator_params(axis="x", nbins=4)
        ax.set(title=title, ylabel=unit)
    axes[0].legend(loc="upper left", handlelength=1.2)
    axes[1].set(ylim=(1e-4, 100), yscale="log")
    axes[2].set_ylim(0, 1)


def vital_signs(axes: Sequence[Axes], runs: Mapping[str, Sequence[pd.DataFrame]]) -> None:
    """Four panels of training histories: a thin line for each seed, a thick one for the median.

    The first of `runs` is drawn as the healthy one.
    """
    titles = {
        "mean_return": "Return",
        "entropy": "Entropy, nats",
        "kl": "KL, nats",
        "critic_error": "Critic's error",
    }
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        for color, (name, tables) in zip(cycle([BLUE, RED, PURPLE]), runs.items(), strict=False):
            seeds = pd.concat([table[column] for table in tables], axis=1)
            ax.plot(seeds, color=color, linewidth=0.6, alpha=0.35)
            ax.plot(seeds.median(axis=1, skipna=False), color=color, label=name, zorder=3)
        ax.set(title=title, xlabel="steps", xlim=(0, seeds.index[-1]))
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.locator_params(axis="x", nbins=3)
    _, entropy, kl, critic = axes
    entropy.set_ylim(bottom=0)
    kl.set_yscale("log")
    kl.axhspan(*HEALTHY_KL, color=FAINT, alpha=0.7, linewidth=0)
    critic.set_ylim(0, 1.5)
    lines, names = kl.get_legend_handles_labels()
    kl.figure.legend(lines, names, loc="outside upper left", ncols=len(runs))


def policy_frame(ax: Axes) -> None:
    ax.set(xlim=ANGLES[[0, -1]], ylim=SPINS[[0, -1]], xticks=[-12, -6, 0, 6, 12])
    ax.set(xlabel="angle, degrees", ylabel="angular velocity, °/s")
    ax.set_title("Policy: orange left, blue right")


def policy_map(ax: Axes, probabilities: Callable, x: float = 0, velocity: float = 0) -> None:
    """π(right | s) over the pole's angle and angular velocity, for one state of the cart."""
    theta, spin = (np.radians(grid).ravel() for grid in np.meshgrid(ANGLES, SPINS))
    states = np.column_stack(np.broadcast_arrays(x, velocity, theta, spin))
    right = probabilities(states)[:, 1].reshape(len(SPINS), len(ANGLES))
    ax.contourf(ANGLES, SPINS, right, np.linspace(-0.001, 1.001, 12), cmap=DIVERGING)
