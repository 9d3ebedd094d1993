"""What to do about data beyond a panel's edge: widen the panel, or point to where it went."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, IdentityTransform
from numpy.typing import NDArray

from .style import PAPER

SIGN = "off the panel"  # the gid of an arrowhead
SIZE, SPACING, SLACK = 7.5, 9, 0.5  # in points
ARROWHEADS = "<v>^"  # for the left, bottom, right and top edges
FAR = 1e9  # stands for infinity, which a transform would turn into NaN


def first_to_hold(value: float, limits: Sequence[float]) -> float:
    """The first of `limits` that is at least `value`, or else the last.

    An axis that moves in a few steps is easier to read than one that follows every change.
    """
    return next((limit for limit in limits if limit >= value), limits[-1])


def mark_exits(ax: Axes, artists: Iterable[Artist]) -> list[Line2D]:
    """Add an arrowhead wherever one of these lines leaves the panel, or has a point beyond it."""
    point = ax.figure.dpi / 72
    panel = ax.bbox.padded(SLACK * point)
    exits = defaultdict(list)  # by colour, so that many lines cost little more than one
    for line in artists:
        if isinstance(line, Line2D) and line.get_clip_on() and len(places := _exits(line, panel)):
            exits[to_rgba(line.get_color(), line.get_alpha())].append(places)

    signs = []
    inside = panel.padded(-SIZE / 2 * point)  # so that each tip touches its edge
    for color, found in exits.items():
        places = np.vstack(found)
        edges = _beyond(places, panel).argmax(axis=1)
        for edge in np.unique(edges):
            centres = _apart(places[edges == edge].clip(inside.min, inside.max), SPACING * point)
            signs.append(_arrowheads(ax, centres, ARROWHEADS[edge], color))
    return signs


def _beyond(pixels: NDArray, panel: Bbox) -> NDArray:
    """Points × edges: how far past each edge a point is. It is NaN for a gap in a line."""
    return np.hstack([panel.min - pixels, pixels - panel.max])


def _exits(line: Line2D, panel: Bbox) -> NDArray:
    """The line's markers that are out of sight, or else the places where it crosses an edge."""
    pixels = line.get_transform().transform(np.clip(line.get_xydata(), -FAR, FAR))
    beyond = _beyond(pixels, panel)
    hidden = pixels[(beyond > 0).any(axis=1)]
    if not len(hidden) or (line.get_marker() != "None" and line.get_markevery() is None):
        return hidden

    start, edge = np.nonzero(np.sign(beyond[:-1]) * np.sign(beyond[1:]) < 0)
    before, after = beyond[start, edge], beyond[start + 1, edge]
    share = before / (before - after)
    crossings = pixels[start] + share[:, None] * (pixels[start + 1] - pixels[start])
    crossings = crossings[(_beyond(crossings, panel) < 0.01).all(axis=1)]
    return crossings if len(crossings) else hidden[-1:]


def _apart(places: NDArray, spacing: float) -> NDArray:
    """Only the first of the places in each square of side `spacing`."""
    _, firsts = np.unique(places // spacing, axis=0, return_index=True)
    return places[firsts]


def _arrowheads(ax: Axes, places: NDArray, marker: str, color: tuple) -> Line2D:
    signs = Line2D(*places.T, linestyle="None", marker=marker, markersize=SIZE, gid=SIGN)
    signs.set(color=color, mec=PAPER, mew=0.5, zorder=4.5)
    signs.set(transform=IdentityTransform(), in_layout=False)
    ax.add_artist(signs)
    return signs
