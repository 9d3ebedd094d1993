"""Icons and small text, drawn as paths: the same on every machine, and quick in bulk.

Positions and sizes are in data units, on axes set up by `board`.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath, text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from .style import BLUE, GOLD, GREEN, INK, PAPER, RED

TEXT = "text"  # the gid of a collection whose paths are words
SCENERY = "scenery"  # the gid of what may be cut off or stood on, such as the parts of a map
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
ARROW = np.array([(0, -5), (4, 0), (1.3, 0), (1.3, 5), (-1.3, 5), (-1.3, 0), (-4, 0)]) / 10
_ANGLES = np.linspace(0, 2 * np.pi, 40)
DISC = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2
_BASE = DISC[:21] * (0.72, 0.66) + (0, 0.16)
_TONGUES = [(-34, 0), (-24, -22), (-14, -8), (-10, -30), (6, -52), (12, -28), (28, -12)]
FLAME = np.vstack([_BASE, np.array(_TONGUES) / 100])
GEM = np.array([(-26, -36), (26, -36), (48, -10), (0, 44), (-48, -10)]) / 100
FACET = np.array([(0, -36), (20, -10), (0, 44), (-20, -10)]) / 100
ICONS = {
    "fire": [(FLAME, RED), (FLAME * 0.45 + (0, 0.24), GOLD)],
    "treasure": [(GEM, "#D9A400"), (FACET, "#FFE27A")],
    "exit": [(SQUARE * (0.62, 0.92), GREEN), (DISC * 0.13 + (0.15, 0.04), PAPER)],
    "agent": [(DISC, PAPER), (DISC * 0.86, BLUE)]
    + [(DISC * 0.17 + (side * 0.15, -0.07), PAPER) for side in (-1, 1)],
}


def board(ax: Axes, width: float, height: float, title: str = "") -> None:
    """Axes with no frame and square units, running from (0, 0) at the top left."""
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal", title=title, anchor="N")
    ax.set_axis_off()


def stamp(ax: Axes, shape: NDArray, centres: ArrayLike, color: Any, zorder: float = 1) -> None:
    """One shape, or one for each centre, at each (x, y)."""
    polygons = shape + np.reshape(centres, (-1, 1, 2))
    ax.add_collection(PolyCollection(polygons, fc=color, lw=0, zorder=zorder), autolim=False)


def icon(ax: Axes, name: str, centres: ArrayLike, size: float = 0.7) -> None:
    for shape, color in ICONS[name]:
        stamp(ax, shape * size, centres, color, zorder=6 if name == "agent" else 3.5)


def write(
    ax: Axes, labels: Iterable[tuple[float, float, str]], size: float, color: Any = INK
) -> None:
    """Each (x, y, text), centred."""
    glyphs = [(_outline(text), (x, y)) for x, y, text in labels]
    paths = [Path(np.asarray(path.vertices) * size + place, path.codes) for path, place in glyphs]
    ax.add_collection(PathCollection(paths, fc=color, lw=0, zorder=5, gid=TEXT), autolim=False)


def write_cells(ax: Axes, places: ArrayLike, texts: Iterable[str], points: float) -> None:
    """Centred text of a fixed size in points, on any axes."""
    paths = [_outline(text) for text in texts]
    upright = Affine2D().scale(1, -1)
    text = PathCollection(paths, [points**2], offsets=places, offset_transform=ax.transData)
    text.set(transform=upright, facecolor=INK, linewidth=0, zorder=5, gid=TEXT)
    ax.add_collection(text, autolim=False)


@lru_cache(maxsize=4096)
def _outline(text: str) -> Path:
    width, paths = 0.0, []
    for char in text.replace("-", "−"):
        path, advance = _glyph(char)
        paths.append(path.transformed(Affine2D().translate(width, 0)))
        width += advance
    joined = Path.make_compound_path(*paths)
    return Path((joined.vertices - np.array([width / 2, 0.36])) * (1, -1), joined.codes)


@lru_cache(maxsize=512)
def _glyph(char: str) -> tuple[Path, float]:
    font = FontProperties(size=1)
    pair, single = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"|{char}|", "||")
    )
    return Path(np.empty((0, 2))) if char == " " else TextPath(
        (0, 0), char, prop=font
    ), pair - single
