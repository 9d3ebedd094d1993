"""Pick a cell of a sweep, and see whether its score holds up on new seeds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from ...experiments import Runs, Sweep, run_seeds
from ...plots.marks import SQUARE, write_cells
from ...plots.style import BLUE, INK, ORANGE
from ...snapshot import snapshot
from ..editor import ARROWS
from ..kit import Lab

NEW_SEEDS = 50


class SweepLab(Lab):
    """`sweep` is over two numeric settings, and `run` is the function that made it."""

    def __init__(self, sweep: Sweep, run: Callable[..., float]) -> None:
        if len(sweep.settings) != 2:
            raise ValueError(f"The sweep has {len(sweep.settings)} settings; this lab shows two.")
        alt = "A map of mean scores, and one cell's scores on new seeds. Arrow keys choose a cell."
        super().__init__(alt, 3.6, list(ARROWS), ncols=2, width_ratios=[2.5, 1])
        self.sweep = sweep
        self.run = snapshot(run)
        self.seeds = self.slider("seeds in the map", 1, 1, len(sweep.seeds), 1, self.pick_best)
        self.button("Pick the best cell", self.pick_best, primary=True)
        self.pick_best()
        self.redraw()

    def pick_best(self) -> None:
        n = self.seeds.value
        self.used = replace(self.sweep, seeds=self.sweep.seeds[:n], values=self.sweep.values[:n])
        self.means = self.used.values.mean(axis=0)
        self.pick(*np.unravel_index(self.means.argmax(), self.means.shape))

    def pick(self, row: float, column: float) -> None:
        self.cell = np.clip(np.rint([row, column]), 0, np.subtract(self.means.shape, 1)).astype(int)
        settings = zip(self.sweep.settings.items(), self.cell, strict=True)
        self.chosen = {name: tried[i] for (name, tried), i in settings}
        first = max(self.sweep.seeds) + 1
        new = range(first, first + NEW_SEEDS)
        self.confirmed: Runs = run_seeds(lambda seed: self.run(seed, **self.chosen), new)
        self.stale_background = True  # the right panel's scale follows the cell

    def click(self, ax: Axes, x: float, y: float) -> None:
        if ax is self.axes[0]:
            self.pick(y, x)

    def key(self, name: str) -> None:
        self.pick(*self.cell + ARROWS[name])

    def background(self) -> None:
        chart, check = self.axes
        low, high = np.percentile(self.sweep.values.mean(axis=0), [30, 100])
        chart.imshow(self.means, "Blues", vmin=low, vmax=high + 0.6 * (high - low), aspect="auto")
        for axis, (name, tried) in zip(
            (chart.yaxis, chart.xaxis), self.sweep.settings.items(), strict=True
        ):
            axis.set_ticks(range(len(tried)), [f"{value:.2f}" for value in tried])
            axis.set_label_text(name)
        chart.set_title("Mean score; darker is better")
        for x, (runs, color) in enumerate(
            ((self.used.at(**self.chosen), ORANGE), (self.confirmed, BLUE))
        ):
            spread = x + np.linspace(-0.2, 0.2, len(runs.values) + 2)[1:-1]
            check.plot(spread, runs.values, ".", color=color, alpha=0.8, mew=0, markersize=8)
            check.hlines(runs.interval.mean, x - 0.33, x + 0.33, color=INK, linewidth=1, zorder=1)
        check.set(xlim=(-0.5, 1.5), title="The chosen cell", ylabel="score of each seed")
        check.set_xticks([0, 1], ["map's\nseeds", "new\nseeds"])
        check.locator_params("y", steps=[1, 2, 5, 10])

    def foreground(self) -> str:
        chart, (row, column) = self.axes[0], self.cell
        places = [(x, y) for y, x in np.ndindex(self.means.shape)]
        write_cells(chart, places, (f"{mean:.1f}" for mean in self.means.flat), 8)
        chart.fill(
            *(SQUARE + np.array([column, row])).T, fill=False, ec=ORANGE, lw=2.5, clip_on=False
        )
        settings = ", ".join(f"{name} = {value:.2f}" for name, value in self.chosen.items())
        return (
            f"At {settings} the map promises {self.means[row, column]:.2f}.\n"
            f"On {NEW_SEEDS} new seeds it scores {self.confirmed.interval:.2f}."
        )
