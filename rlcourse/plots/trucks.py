"""Pictures of trucks, of contextual bandit learners and of off-policy estimates."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.patches import Circle, Ellipse, Patch, Polygon, Rectangle, RegularPolygon
from numpy.typing import NDArray

from ..envs.contextual import ContextualBandit
from ..envs.trucks import PARTS, Trucks
from ..experiments import Interval, Runs
from .curves import band, label_lines, optimum, smooth
from .style import BLUE, COLORS, FAINT, GOLD, GREY, INK, ORANGE, PAPER, SKY

SHADES = LinearSegmentedColormap.from_list("rewards", [PAPER, "#3F9BD8"])
SHAPE = tuple(len(names) for names in PARTS.values())
CELLS = [(column, row) for column, rows in enumerate(SHAPE) for row in range(rows)]
ROAD, CELL_HEIGHT = 5.55, 1.1
EDGES = 0, 2.95, 5.9, 9.9  # of the chart's columns
BOLT = np.array(
    [(0.1, 0.55), (-0.3, -0.08), (-0.03, -0.08), (-0.1, -0.55), (0.3, 0.1), (0.03, 0.1)]
)


def mean_rewards(ax: Axes, trucks: Trucks, x: int) -> None:
    """The true mean reward of each truck on route number `x`, with the best one framed."""
    table = trucks.means[x].reshape(-1, SHAPE[-1])
    ax.imshow(table, cmap=SHADES, vmin=0.35, vmax=1, aspect="auto")
    for (row, column), mean in np.ndenumerate(table):
        ax.text(column, row, f"{mean:.2f}", ha="center", va="center", size=8.5)
    row, column = divmod(int(table.argmax()), SHAPE[-1])
    frame = Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, ec=INK, lw=1.8, clip_on=False)
    ax.add_patch(frame)
    bodies = [f"{size} {engine}" for size in PARTS["size"] for engine in PARTS["engine"]]
    ax.set_xticks(range(SHAPE[-1]), PARTS["tyres"], color=INK, size=8)
    ax.set_yticks(range(len(bodies)), bodies, color=INK)
    ax.set(xlabel="tyres", title=f"Mean reward: {trucks.contexts.label(x)}")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def ceilings(ax: Axes, problem: ContextualBandit) -> None:
    """The best mean reward with the context, and without it."""
    optimum(ax, problem.best_value)
    ax.axhline(problem.blind_value, color=GREY, linestyle=":", linewidth=1.4, label="blind ceiling")


def reward_curves(ax: Axes, problem: ContextualBandit, regrets: Mapping[str, Runs]) -> None:
    """The optimum minus the regret per round, over the last 50 rounds."""
    for name, runs in regrets.items():
        band(ax, problem.best_value - smooth(np.diff(runs.values, prepend=0), 50), name, lw=1.3)
    ceilings(ax, problem)
    ax.margins(x=0)
    ax.set(xlabel="round", ylabel="mean reward")
    label_lines(ax)


def regret_curves(ax: Axes, regrets: Mapping[str, Runs]) -> None:
    """The result of `compare_learners`, with each learner's total after its name."""
    for name, runs in regrets.items():
        total = runs.values[:, -1].mean()
        shown = f"{total:,.0f}" if total >= 10 else f"{total:.2g}"
        band(ax, runs, f"{name}: {shown}".replace("$", r"\$"), color=COLORS.get(name))
    ax.margins(x=0)
    ax.set(xlabel="round", ylabel="total regret", ylim=(0, None))
    label_lines(ax)


def intervals(
    ax: Axes, estimates: Sequence[Interval], truth: float, method: str, color: str | None = None
) -> None:
    """A stroke for each estimate's interval, and a cross on those that miss the truth."""
    low, means, high = np.array([(one.low, one.mean, one.high) for one in estimates]).T
    logs, missed = np.arange(1, len(means) + 1), (truth < low) | (high < truth)
    ax.vlines(logs, low, high, color=color or COLORS.get(method, GREY), lw=1.2)
    ax.plot(logs[missed], means[missed], "x", color=INK, markersize=5)
    optimum(ax, truth, "truth")
    ax.set_xlabel(f"{len(means)} separate logs")
    ax.set_title(f"{method}: {np.sum(~missed)} of {len(means)} hold the truth")


def confidence_ellipse(ax: Axes, theta: NDArray, A: NDArray, alpha: float, phi: NDArray) -> None:
    """The weights within α of θ, as A measures distance, and those that flatter φ the most."""
    variances, axes = np.linalg.eigh(np.linalg.inv(A))
    width, height = 2 * alpha * np.sqrt(variances)
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
    centre = theta[0], theta[1]
    ax.add_patch(Ellipse(centre, width, height, angle=angle, fc=to_rgba(BLUE, 0.18), ec=BLUE))
    ax.plot(*theta, "o", color=BLUE, markersize=4)
    direction = np.linalg.solve(A, phi)
    hopeful = theta + alpha * direction / np.sqrt(phi @ direction)
    ax.plot(*hopeful, "D", color=ORANGE, mec=INK, markersize=6, zorder=3)
    along = hopeful + np.array([-phi[1], phi[0]])  # on this line, φ · θ is the same
    ax.axline(tuple(hopeful), tuple(along), color=ORANGE, linewidth=1.1)
    ax.set(aspect="equal", xlim=(-1.15, 1.65), ylim=(-1.15, 1.65))


def key(ax: Axes, names: Sequence[str]) -> None:
    """The learners' names in their colours, stacked in the lower right corner."""
    for row, name in enumerate(names):
        place = 0.99, 0.02 + 0.062 * row
        ax.text(*place, name, color=COLORS[name], ha="right", size=8, transform=ax.transAxes)


def garage(ax: Axes, trucks: Trucks, x: int) -> None:
    """A road for `truck`, above a chart of the parts in which the best ones are framed."""
    ax.set(xlim=(-0.05, EDGES[-1] + 0.05), ylim=(-0.1, 10.7), aspect="equal", anchor="N")
    ax.set_title(trucks.contexts.label(x).capitalize())
    ax.set_axis_off()
    ax.plot([0, EDGES[-1]], [ROAD, ROAD], color=GREY, linewidth=1.2)
    best = np.unravel_index(trucks.means[x].argmax(), SHAPE)
    for column, (part, names) in enumerate(PARTS.items()):
        centre = (EDGES[column] + EDGES[column + 1]) / 2
        ax.text(centre, 4 * CELL_HEIGHT + 0.25, part, ha="center", size=8, color=GREY)
        for row, name in enumerate(names):
            ax.text(centre, (3.5 - row) * CELL_HEIGHT, name, ha="center", va="center", size=8)
            edge = INK if row == best[column] else FAINT
            ax.add_patch(_cell(column, row)).set(fill=False, edgecolor=edge, linewidth=1)


def part_shares(ax: Axes, actions: NDArray) -> None:
    """Shade each part in the `garage` by the share of these trucks that have it."""
    parts = np.unravel_index(actions, SHAPE)
    shares = [np.sum(parts[column] == row) / max(len(actions), 1) for column, row in CELLS]
    colors = [to_rgba(BLUE, 0.33 * share) for share in shares]
    ax.add_collection(PatchCollection([_cell(*cell) for cell in CELLS], fc=colors, lw=0))


def truck(ax: Axes, parts: Mapping[str, str], color: str) -> None:
    """A truck from the side: the box shows its size, the roof its engine, the wheels its tyres."""
    sizes = {"small": (3.0, 2.1), "medium": (4.8, 2.7), "large": (6.6, 3.3)}
    length, height = sizes[parts["size"]]
    radius = {"performance": 0.55, "all-terrain": 0.85}.get(parts["tyres"], 0.68)
    back, floor = (EDGES[-1] - length - 2.2) / 2, ROAD + radius + 0.15
    cab = np.array([back + length + 0.1, floor])
    outline = np.array([(0, 0), (2.1, 0), (2.1, 1.1), (1.4, 2), (0, 2)])
    window = np.array([(0.5, 1.1), (1.75, 1.1), (1.25, 1.75), (0.5, 1.75)])
    shapes: list[Patch] = [
        Rectangle((back, floor), length, height, fc=FAINT, ec=GREY),
        Polygon(cab + outline, fc=color, lw=0),
        Polygon(cab + window, fc=PAPER, lw=0),
    ]
    if parts["engine"] == "electric":
        shapes.append(Polygon(cab + 1.2 * BOLT + (0.8, 2.8), fc=GOLD, ec=INK, lw=0.6))
    elif parts["engine"] == "diesel":  # a smokestack
        shapes.append(Rectangle((cab[0] + 0.15, floor + 2), 0.25, 0.9, fc=INK, lw=0))
        x, y = cab[0] + 0.3, floor + 3.2
        shapes += [Circle((x + d, y + d / 2), 0.2 + d / 5, fc=GREY) for d in (0, 0.65)]
    else:  # a tailpipe
        x = back - 0.15
        shapes += [Circle((x - d, floor + d / 2), 0.1 + d / 8, fc=GREY) for d in (0, 0.3)]
    hub = {"snow": SKY, "performance": GOLD}.get(parts["tyres"], PAPER)
    for across in (back + 1, cab[0] + 1.1):
        axle = across, ROAD + radius
        shapes.append(Circle(axle, radius, fc=INK))
        if parts["tyres"] == "all-terrain":
            shapes.append(RegularPolygon(axle, 7, radius=radius * 1.15, fc=INK))
        shapes.append(Circle(axle, radius / 2, fc=hub))
    ax.add_collection(PatchCollection(shapes, match_original=True))


def _cell(column: int, row: int) -> Rectangle:
    corner = EDGES[column] + 0.05, (3 - row) * CELL_HEIGHT + 0.07
    return Rectangle(corner, EDGES[column + 1] - EDGES[column] - 0.1, CELL_HEIGHT - 0.14)
