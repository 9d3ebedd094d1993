"""A lab whose grid can be edited with the pointer or the keyboard."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..envs.grid import MOVES, Cell, GridWorld, WalledOff
from ..plots.marks import SQUARE
from ..plots.style import ORANGE
from .kit import Lab

ARROWS = {f"Arrow{name.title()}": move for name, move in MOVES.items()}
MAX_SIDE = 20
MOVABLE = "ST"
WALLED_OFF = "The goal is walled off: no route can reach it. Click a cell to open a way."


class GridEditor(Lab):
    """A click moves a cell on through the kinds in `cycle`. A drag carries the start or a goal.

    The arrow keys move a cursor. Enter acts as a click, or picks up the start or a goal.
    """

    cycle = ".#F"

    def __init__(self, alt: str, env: GridWorld, **options: Any) -> None:
        if not isinstance(env, GridWorld):
            raise TypeError(f"env is {env!r}; this lab needs a GridWorld or a Maze2D.")
        if max(env.shape) > MAX_SIDE:
            raise ValueError(f"The grid is {env.shape}; a lab shows up to {MAX_SIDE} cells a side.")
        keys = " The arrow keys choose a cell. Enter changes it, or picks up the start or the goal."
        super().__init__(alt + keys, hotkeys=[*ARROWS, "Enter", " "], **options)
        self.env = env
        self.cursor: Cell | None = None
        self.held: Cell | None = None  # where the start or goal that is being carried stands

    def edited(self, cell: Cell) -> None:
        """`env` has been replaced, because this cell changed."""

    def click(self, ax: Axes, x: float, y: float) -> None:
        self.cursor = self.held = None
        if not ax.axison:  # grids are the panels without axes
            self.change(self._inside(np.array([y, x])))

    def grab(self, ax: Axes, x: float, y: float) -> None:
        self.click(ax, x, y)  # on any other cell, a drag is a click that slipped
        cell = self._inside(np.array([y, x]))
        if not ax.axison and self.env.cells[cell] in MOVABLE:
            self.held = cell

    def drag(self, ax: Axes, x: float, y: float) -> None:
        self.carry_to(self._inside(np.array([y, x])))

    def key(self, name: str) -> None:
        if self.cursor is None:  # the keys take over from the pointer
            self.cursor, self.held = self.env.start, None
        if name in ARROWS:
            self.cursor = self._inside(np.add(self.cursor, ARROWS[name]))
            self.carry_to(self.cursor)
        elif self.held:
            self.held = None
        elif self.env.cells[self.cursor] in MOVABLE:
            self.held = self.cursor
        else:
            self.change(self.cursor)

    def change(self, cell: Cell) -> None:
        cells = self.env.cells
        if cells[cell] in self.cycle:
            cells[cell] = self.cycle[(self.cycle.index(cells[cell]) + 1) % len(self.cycle)]
            self._rebuild(cells, cell)

    def carry_to(self, cell: Cell) -> None:
        """Move what is held, if the cell is empty. It passes over anything else."""
        cells = self.env.cells
        if self.held and cells[cell] == ".":
            cells[cell], cells[self.held] = cells[self.held], "."
            self.held = cell
            self._rebuild(cells, cell)

    def draw_cursor(self, ax: Axes) -> None:
        if self.cursor:
            corners = SQUARE * 0.9 + np.array(self.cursor[::-1]) + 0.5
            shade = (ORANGE, 0.3 if self.held else 0.0)
            ax.fill(*corners.T, facecolor=shade, edgecolor=ORANGE, linewidth=2.5, zorder=7)

    def _rebuild(self, cells: NDArray, changed: Cell) -> None:
        with warnings.catch_warnings(action="ignore", category=WalledOff):
            self.env = GridWorld(cells, *self.env.rewards, self.env.max_steps)
        self.edited(changed)

    def _inside(self, place: NDArray) -> Cell:
        row, column = np.clip(place.astype(int), 0, np.subtract(self.env.shape, 1)).tolist()
        return row, column
