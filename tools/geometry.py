"""Find by geometry what a reader could not see in a drawn figure."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxBase

from rlcourse.plots.edges import SIGN
from rlcourse.plots.marks import SCENERY, TEXT

SLACK = 2.0  # pixels
SIDES = {"<": "left", "v": "bottom", ">": "right", "^": "top"}


class Finding(NamedTuple):
    """`kind` is "signed" for data that leaves its panel at an arrowhead; the rest are faults."""

    kind: str
    panel: int
    what: str


class _Words(NamedTuple):
    text: str
    box: Bbox
    panel: int
    artist: Artist


def findings(figure: Figure) -> Iterator[Finding]:
    words = [found for panel, ax in enumerate(figure.axes) for found in _words(ax, panel)]
    for panel, ax in enumerate(figure.axes):
        marks = [(artist, _paths(artist)) for artist in _marks(ax)]
        yield from _off_the_axes(ax, panel, marks)
        yield from _covered(ax, panel, marks)
    for text, box, panel, artist in words:
        clipped_by_panel = artist.get_clip_on() and artist.get_clip_box() is not None
        room = figure.axes[panel].bbox if clipped_by_panel else figure.bbox
        if _sides_passed(box.get_points(), room):
            yield Finding("clipped text", panel, text)
    for one, other in combinations(words, 2):
        if one.box.padded(SLACK, 0).overlaps(other.box) and not _hides(one.artist, other.artist):
            yield Finding("overlapping text", one.panel, f"{one.text} and {other.text}")


def _off_the_axes(ax: Axes, panel: int, marks: list) -> Iterator[Finding]:
    signed = {SIDES[str(line.get_marker())] for line in ax.lines if line.get_gid() == SIGN}
    for artist, paths in marks:
        room = ax.bbox if artist.get_clip_on() else ax.figure.bbox
        points = np.vstack([np.empty((0, 2)), *(_points(path) for path in paths)])
        if sides := _sides_passed(points, room):
            kind = "signed" if signed.intersection(sides) else "off the axes"
            yield Finding(kind, panel, f"{type(artist).__name__} at the {' and '.join(sides)}")


def _covered(ax: Axes, panel: int, marks: list) -> Iterator[Finding]:
    """A legend over any data, and a note that a curve runs through."""
    boxes = []
    if legend := ax.get_legend():
        parts = [*legend.get_texts(), *filter(None, legend.legend_handles)]
        boxes = [part.get_window_extent() for part in parts]
        boxes = [box for box in boxes if box.overlaps(ax.bbox)]  # data is cut off at the panel
    for artist, paths in marks:
        if any(_touches(artist, path, box) for box in boxes for path in paths):
            yield Finding("legend over data", panel, type(artist).__name__)
        if isinstance(artist, Line2D) and artist.get_linestyle() != "None":
            for text in ax.texts:
                if text.get_gid() != SCENERY and _touches(artist, paths[0], _ink(text)):
                    yield Finding("line through text", panel, text.get_text())


def _touches(artist: Artist, path: Path, box: Bbox) -> bool:
    box = box.padded(-1)
    if not isinstance(artist, Line2D):
        return path.intersects_bbox(box, filled=True)
    if artist.get_linestyle() == "None":
        return bool(box.padded(artist.get_markersize()).count_contains(_points(path)))
    return path.intersects_bbox(box, filled=False)


def _hides(one: Artist, other: Artist) -> bool:
    """Whether both are labels on things that may stand in front of each other."""
    return one.get_gid() == other.get_gid() == SCENERY


def _sides_passed(points: Any, room: BboxBase) -> list[str]:
    low, high = room.padded(SLACK).get_points()
    passed = [*(points < low).any(axis=0), *(points > high).any(axis=0)]
    return [side for side, beyond in zip(SIDES.values(), passed, strict=True) if beyond]


def _marks(ax: Axes) -> list[Artist]:
    marks = [*ax.lines, *ax.collections, *ax.patches]
    return [mark for mark in marks if mark.get_gid() not in (SIGN, TEXT, SCENERY)]


def _paths(artist: Any) -> list[Path]:
    """An artist's lines and outlines in pixels. A marker counts as its centre."""
    if isinstance(artist, Line2D | Patch):
        return [artist.get_transform().transform_path(artist.get_path())]
    if isinstance(artist, Collection) and len(artist.get_transforms()):
        return [Path(artist.get_offset_transform().transform(artist.get_offsets()))]
    return [artist.get_transform().transform_path(path) for path in artist.get_paths()]


def _points(path: Path) -> np.ndarray:
    vertices = np.asarray(path.vertices)
    return vertices if path.codes is None else vertices[np.not_equal(path.codes, Path.CLOSEPOLY)]


def _words(ax: Axes, panel: int) -> Iterator[_Words]:
    texts = [child for child in ax.get_children() if isinstance(child, Text)]
    if legend := ax.get_legend():
        texts += legend.get_texts()
    for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
        low, high = sorted(axis.get_view_interval())
        ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
        texts += [axis.label, *(tick.label1 for tick in ticks if low <= tick.get_loc() <= high)]
    for text in texts:
        if text.get_visible() and text.get_text().strip():
            yield _Words(text.get_text(), _ink(text), panel, text)
    for written in ax.collections:
        if written.get_gid() == TEXT:
            yield from (_Words("a written label", box, panel, written) for box in _boxes(written))


def _ink(text: Text) -> Bbox:
    """The text's box, less the blank rows above and below its letters."""
    return text.get_window_extent().padded(0, -SLACK)


def _boxes(written: Any) -> Iterator[Bbox]:
    """The box of each label of `marks.write` or `marks.write_cells`."""
    places = written.get_offset_transform().transform(written.get_offsets())
    sizes = written.get_transforms()
    for i, path in enumerate(written.get_paths()):
        transform = written.get_transform()
        if len(sizes):
            transform = Affine2D(sizes[0]) + transform + Affine2D().translate(*places[i])
        points = transform.transform(_points(path))
        if len(points):
            yield Bbox([points.min(axis=0), points.max(axis=0)])
