"""A figure drawn in two layers, so that a frame costs only what changes."""

import gc
import io
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..plots.edges import mark_exits
from ..plots.style import GREY, WIDTH, use_style

DPI = 200


class Canvas:
    """The background is drawn once and kept as pixels. The foreground is drawn on a copy."""

    def __init__(self, height: float, width: float = WIDTH, **grid: Any) -> None:
        use_style()
        self.figure = Figure((width, height), dpi=DPI)
        (self.figure.subplot_mosaic if "mosaic" in grid else self.figure.subplots)(**grid)
        self.axes: list[Axes] = self.figure.axes
        self._agg = FigureCanvasAgg(self.figure)
        self._background: Any = None
        self._room = np.full(len(self.axes), -1)  # for each panel's tick labels, in characters

    def paint_background(self, draw: Callable[[], None]) -> None:
        if self._background is not None:
            for ax in self.axes:
                ax.clear()
        draw()
        widths = np.array([_widest_tick(ax) for ax in self.axes])
        if (widths > self._room).any():  # otherwise the panels stay where they are
            self.figure.set_layout_engine("constrained")
            self._room = widths
        self._agg.draw()
        self.figure.set_layout_engine("none")
        for ax in self.axes:
            ax.set_autoscale_on(False)
            for sign in mark_exits(ax, list(ax.lines)):
                self.figure.draw_artist(sign)
        self._background = self._agg.copy_from_bbox(self.figure.bbox)

    def paint_foreground(self, draw: Callable[[], str]) -> str:
        """Paint whatever `draw` adds to the axes, then take it off them again."""
        with _without_garbage_collection(), self.foreground(draw) as caption:
            return caption

    @contextmanager
    def foreground(self, draw: Callable[[], str]) -> Iterator[str]:
        """Paint whatever `draw` adds to the axes, and keep it on them until the block ends.

        An arrowhead marks each place where a curve or a point leaves its panel.
        """
        kept = {artist for ax in self.axes for artist in ax.get_children()}

        def added(ax: Axes) -> list[Artist]:
            return [artist for artist in ax.get_children() if artist not in kept]

        self._agg.restore_region(self._background)
        try:
            caption = draw()
            layer: list[Artist] = []
            for ax in self.axes:
                artists = added(ax)
                layer += [*artists, *mark_exits(ax, artists)]
            for artist in sorted(layer, key=lambda artist: artist.get_zorder()):
                self.figure.draw_artist(artist)
            yield caption
        finally:
            for ax in self.axes:
                for artist in added(ax):
                    artist.remove()
                ax.containers.clear()
                ax.set_prop_cycle(None)

    def locate(self, x: float, y: float) -> tuple[Axes, float, float] | None:
        """The panel and data coordinates at a point given in fractions of the picture."""
        pixel = self.figure.transFigure.transform((x, y))
        for ax in self.axes:
            if ax.bbox.contains(*pixel):
                data_x, data_y = ax.transData.inverted().transform(pixel)
                return ax, float(data_x), float(data_y)
        return None

    @property
    def image(self) -> Image.Image:
        """A view of the current frame."""
        size, pixels = self._agg.get_width_height(), self._agg.buffer_rgba()
        return Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)

    def still(self, caption: str) -> Image.Image:
        """The current frame above its caption, for readers without a kernel."""
        lines = [line for part in caption.splitlines() for line in textwrap.wrap(part, 108)]
        strip = Figure((WIDTH, 0.17 * len(lines) + 0.3), dpi=DPI)
        strip.text(0.012, 0.95, "\n".join(lines), va="top", size=9, parse_math=False)
        note = "A still picture of the lab. Run the cell to use it."
        strip.text(0.012, 0.08, note, va="bottom", size=8, color=GREY)
        below = FigureCanvasAgg(strip)
        below.draw()
        return Image.fromarray(np.vstack([self._agg.buffer_rgba(), below.buffer_rgba()]))


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Put off collecting until a frame's artists are dead, and so cheap to collect.

    Python counts whatever lives through a collection as long-lived. After enough of that it
    searches the whole heap, which would halt an animation for 0.2 s every few seconds.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _widest_tick(ax: Axes) -> int:
    labels = ax.yaxis.get_major_formatter().format_ticks(list(ax.get_yticks()))
    return max(map(len, labels), default=0)


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.convert("RGB").save(file, format="png", compress_level=3)
    return file.getvalue()
