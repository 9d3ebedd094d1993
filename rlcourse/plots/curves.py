"""Curves and estimates, with their intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..experiments import Interval, Runs, interval
from .style import COLORS, FAINT, GREY, INK

Samples = Interval | Runs | ArrayLike


def smooth(values: ArrayLike, window: int) -> NDArray[np.float64]:
    """The mean of the last `window` values along the last axis, or of all so far if fewer."""
    window = validate.count("window", window)
    total = np.cumsum(values, axis=-1, dtype=float)
    total[..., window:] = total[..., window:] - total[..., :-window]
    return total / np.minimum(np.arange(1, total.shape[-1] + 1), window)


def band(
    ax: Axes, samples: Samples, label: str = "", x: ArrayLike | None = None, **line: Any
) -> None:
    """The mean of runs × time `samples`, in a band that is its 95% interval."""
    estimate = _interval(samples)
    x = np.arange(1, len(estimate.mean) + 1) if x is None else x
    (drawn,) = ax.plot(x, estimate.mean, label=label, **{"color": COLORS.get(label), **line})
    ax.fill_between(x, estimate.low, estimate.high, color=drawn.get_color(), alpha=0.2, lw=0)


def optimum(ax: Axes, value: float, label: str = "optimum") -> None:
    """The dashed line that marks an exact value. `label_lines` names it."""
    ax.axhline(value, color=INK, linestyle=(0, (4, 3)), linewidth=1.1, label=label)


def label_lines(ax: Axes) -> None:
    """Name each labelled line in the right margin, in place of a legend. Set the limits first."""
    lines = [line for line in ax.lines if str(line.get_label())[:1] not in ("", "_")]
    ax.get_ylim()  # settles any automatic limits
    to_axes = ax.transData + ax.transAxes.inverted()
    ends = [to_axes.transform((1, np.asarray(line.get_ydata())[-1]))[1] for line in lines]
    order, gap = np.argsort(ends), 0.17 * ax.figure.dpi / ax.bbox.height
    stack = gap * np.arange(len(lines))
    heights = np.maximum.accumulate(np.clip(np.take(ends, order), 0.02, 1) - stack) + stack
    for i, height in zip(order, np.minimum(heights, 1 - stack[::-1]), strict=True):
        name = str(lines[i].get_label())
        color = tuple(0.8 * part for part in to_rgb(lines[i].get_color()))  # darker, to be legible
        ax.text(1.015, height, name, color=color, va="center", transform=ax.transAxes)


def legend_below(ax: Axes, ncols: int, **style: Any) -> None:
    """A legend under the x axis's label, for a panel in which data can be anywhere."""
    below = ax.transAxes + ScaledTranslation(0, -0.47, ax.figure.dpi_scale_trans)
    style |= {"borderaxespad": 0, "borderpad": 0, "columnspacing": 1, "labelspacing": 0.25}
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=ncols, **style
    )


def earlier_key(ax: Axes, color: str = GREY) -> None:
    """An entry in the legend for the faint curves that a lab keeps."""
    ax.plot([], [], color=color, alpha=0.35, linewidth=1, label="earlier runs")


def estimates(
    ax: Axes,
    results: Mapping[str, Samples],
    best: float | None = None,
    spec: str = ".3g",
    best_label: str = "optimum",
) -> None:
    """A row for each method: its mean, its 95% interval and, for `Runs`, a dot for each seed."""
    for row, (name, samples) in enumerate(results.items()):
        estimate, color = _interval(samples), COLORS.get(name, GREY)
        if isinstance(samples, Runs):
            rows = row + np.linspace(-0.17, 0.17, len(samples.values))
            ax.plot(samples.values, rows, "o", color=color, alpha=0.4, mew=0, ms=4.5)
        ax.errorbar(
            estimate.mean, row, xerr=estimate.margin, fmt="D", color=color, capsize=3, mec=INK
        )
        beside = ax.get_yaxis_transform()
        ax.text(1.015, row, _number(estimate.mean, spec), va="center", transform=beside)
    if best is not None:
        ax.axvline(best, color=INK, linestyle=(0, (4, 3)), linewidth=1.1, zorder=1.9)
        label = f"{best_label} {_number(best, spec)} "
        ax.text(best, -0.62, label, ha="right", va="center", size=8.5)
    ax.set_yticks(range(len(results)), list(results), color=INK, size=9.5)
    ax.set_ylim(len(results) - 0.5, -0.5 if best is None else -0.9)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def _number(value: float, spec: str) -> str:
    return format(value, spec).replace("-", "−")


def _interval(samples: Samples) -> Interval:
    if isinstance(samples, Interval):
        return samples
    return samples.interval if isinstance(samples, Runs) else interval(samples)
