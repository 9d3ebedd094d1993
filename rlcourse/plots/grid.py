"""Gridworlds and mazes: cells, values, arrows and routes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from ..envs.grid import GridWorld
from .marks import ARROW, SQUARE, board, icon, stamp, write
from .style import BLUE, DIVERGING, FAINT, INK

WALL = "#57606A"
QUARTER_TURNS = np.array([ARROW @ np.linalg.matrix_power([[0, 1], [-1, 0]], k) for k in range(4)])


def draw_grid(
    ax: Axes, env: GridWorld, Q: ArrayLike | None = None, title: str = "", numbers: bool = True
) -> None:
    """The grid, and with `Q` each cell's value and best move."""
    board(ax, env.shape[1], env.shape[0], title)
    cells(ax, env, Q, numbers=numbers)


def cells(
    ax: Axes,
    env: GridWorld,
    Q: ArrayLike | None = None,
    scale: float | None = None,
    numbers: bool = True,
) -> None:
    """Blue is a value of +`scale`, orange −`scale`. A cell where most moves tie has no arrow."""
    kind, where = env.cells.ravel(), centres(env, range(len(env.states)))
    q = np.zeros((len(kind), 4)) if Q is None else np.asarray(Q, float)
    V, free = q.max(axis=1), (kind == ".") | (kind == "S")
    scale = scale or abs(V[free & np.isfinite(V)]).max(initial=1e-9)
    stamp(ax, SQUARE * env.shape[::-1], np.divide(env.shape[::-1], 2), FAINT, zorder=0)
    stamp(ax, SQUARE * 0.95, where, DIVERGING(0.5 + 0.5 * np.clip(V * free / scale, -1, 1)))
    stamp(ax, SQUARE * 0.95, where[kind == "#"], WALL)
    icon(ax, "fire", where[kind == "F"])
    icon(ax, "treasure", where[kind == "T"])
    numbers, decided = numbers and max(env.shape) <= 10, free & ((q == V[:, None]).sum(axis=1) < 3)
    arrows = QUARTER_TURNS[q[decided].argmax(axis=1)] * (0.34 if numbers else 0.45)
    stamp(ax, arrows, where[decided] - (0, 0.15 * numbers), INK, zorder=4)
    shown = np.flatnonzero(free & q.any(axis=1) & numbers)
    decimals = 0 if (V == V.round()).all() else 1
    texts = {s: _short(V[s], decimals) for s in shown}
    labels = [(where[s, 0], where[s, 1] + 0.27, text) for s, text in texts.items()]
    x, y = where[kind == "S"][0]
    write(ax, [*labels, (x - 0.33, y - 0.3, "S")], 0.27)


def _short(value: float, decimals: int) -> str:
    """At most about five characters, which is what a cell holds."""
    if abs(value) < 100:
        return f"{value:z.{decimals}f}"
    if abs(value) < 10_000:
        return f"{value:.0f}"
    return f"{value:.0e}".replace("e+0", "e").replace("e+", "e").replace("inf", "∞")


def route(
    ax: Axes,
    env: GridWorld,
    states: Sequence[int] | NDArray,
    color: str = BLUE,
    alpha: float = 0.3,
    shift: float = 0.0,
) -> None:
    """A line through the cells that an episode visited."""
    x, y = centres(env, states).T + shift
    width = 0.13 * 72 * ax.bbox.width / ax.figure.dpi / env.shape[1]
    ax.plot(x, y, color=color, alpha=alpha, linewidth=width, solid_capstyle="round", zorder=3)


def centres(env: GridWorld, states: Sequence[int] | NDArray) -> NDArray[np.float64]:
    row, column = np.divmod(np.asarray(states), env.shape[1])
    return np.column_stack([column, row]) + 0.5
