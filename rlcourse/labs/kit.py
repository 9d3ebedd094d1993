"""What every lab is built on: controls above a picture above a caption."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes

from .canvas import DPI, Canvas, png
from .screen import Event, Screen

Action = Callable[[], object]
INTERRUPTED = "Interrupted, so the picture is out of date. Move any control to draw it again."
logger = logging.getLogger("rlcourse")


def nothing() -> None:
    """The action of a control that only needs a redraw."""


class Lab:
    """Subclass this: add controls, define `background` and `foreground`, then call `redraw`.

    After any control, click, key or tick, the lab draws its foreground again. `grid` goes to
    `Figure.subplots`, or to `Figure.subplot_mosaic` if it holds a `mosaic`.
    """

    def __init__(
        self, alt: str, height: float = 3.2, hotkeys: Sequence[str] = (), **grid: Any
    ) -> None:
        self.canvas = Canvas(height, **grid)
        self.axes = self.canvas.axes
        self.controls: dict[str, Any] = {}
        self.stale_background = True
        pointer = [
            kind for kind in ("click", "drag") if getattr(type(self), kind) != getattr(Lab, kind)
        ]
        aspect = self.canvas.figure.get_figwidth() / height
        self.screen = Screen(
            self.receive, alt=alt, aspect=aspect, pointer=pointer, hotkeys=list(hotkeys)
        )
        self._fields, self._buttons = (widgets.HBox().add_class("rl-row") for _ in range(2))
        self.widget = widgets.VBox([self._fields, self._buttons, self.screen]).add_class("rl-lab")
        self._handling = False
        self._unfinished: list[Action] = []
        self._grabbed: Event | None = None

    # What a lab defines.

    def background(self) -> None:
        """Draw what seldom changes, and set all limits. `stale_background = True` asks for it."""

    def foreground(self) -> str:
        """Draw what changes, and return the caption: at most two lines of plain text."""
        raise NotImplementedError

    def tick(self) -> None:
        """Do one short slice of work. It is called again and again from `start` until `stop`."""

    def click(self, ax: Axes, x: float, y: float) -> None:
        """A click on a panel, in data coordinates."""

    def grab(self, ax: Axes, x: float, y: float) -> None:
        """The place where a drag begins. Choose here what it will carry."""

    def drag(self, ax: Axes, x: float, y: float) -> None:
        """The pointer's place in the panel that it grabbed. Without `click`, a press is a drag."""

    def key(self, name: str) -> None:
        """One of the `hotkeys`, named as browsers do: "ArrowLeft", "Enter", " "."""

    def pose(self) -> None:
        """Move to a state worth seeing in the saved notebook."""

    # Controls. `then` runs before the redraw.

    def slider(
        self,
        label: str,
        value: float,
        low: float,
        high: float,
        step: float,
        then: Action = nothing,
    ) -> Any:
        """A slider; of whole numbers if `step` is an int."""
        if not low <= value <= high:
            raise ValueError(f"{label} is {value}; this lab takes {low} to {high}.")
        kind = widgets.IntSlider if isinstance(step, int) else widgets.FloatSlider
        digits = len(f"{step:g}".partition(".")[2])
        slider = kind(value, min=low, max=high, step=step, readout_format=f".{digits}f")
        return self._field(label, slider, then)

    def choice(self, label: str, options: Sequence[str], then: Action = nothing) -> Any:
        return self._field(label, widgets.Dropdown(options=list(options)), then)

    def switch(self, label: str, value: bool = False, then: Action = nothing) -> Any:
        return self._field(label, widgets.Checkbox(value, indent=False), then, self._buttons)

    def button(self, label: str, then: Action, primary: bool = False) -> Any:
        button = widgets.Button(button_style="primary" if primary else "")
        button.on_click(lambda _: self._handle(then))
        return self._place(label, button, self._buttons)

    def _field(self, label: str, field: Any, then: Action, row: Any = None) -> Any:
        field.observe(lambda _: self._handle(then), "value")
        return self._place(label, field, row or self._fields)

    def _place(self, label: str, control: Any, row: Any) -> Any:
        control.description = label
        row.children += (control,)
        self.controls[label] = control
        self.screen.controls = {**self.screen.controls, label: control.model_id}
        return control

    # Running.

    def start(self, fps: float = 30) -> None:
        self.screen.interval = 1000 / fps

    def stop(self) -> None:
        self.screen.interval = 0

    def finish(self) -> None:
        """Do all the remaining ticks at once, without drawing."""
        while self.running:
            self.tick()

    @property
    def running(self) -> bool:
        return self.screen.interval > 0

    def update_background(self) -> None:
        if self.stale_background:
            self.canvas.paint_background(self.background)
            self.stale_background = False

    def redraw(self) -> None:
        self.update_background()
        caption = self.canvas.paint_foreground(self.foreground)
        self.screen.caption = re.sub(r"(?<![\w.])-(?=\d)", "−", caption)  # a true minus sign
        self.screen.show(self.canvas.image)

    def receive(self, event: Event) -> None:
        """Answer an event from the page."""
        match event["kind"]:
            case "tick" if self.running:  # a tick may have been on its way when Stop was pressed
                self._handle(self.tick)
            case "press":
                self.controls[event["label"]].click()
            case "set":
                self.controls[event["label"]].set_trait(event["trait"], event["value"])
            case "key":
                self._handle(partial(self.key, event["key"]))
            case "click":
                if place := self.canvas.locate(event["x"], event["y"]):
                    self._handle(partial(self.click, *place))
            case "drag":
                self._handle(partial(self._carry, event))
            case "refresh":
                self._refresh()

    def _carry(self, event: Event) -> None:
        origin = event["origin"]
        place = self.canvas.locate(origin["x"], origin["y"])
        if place is None:
            return
        if origin != self._grabbed:
            self._grabbed = origin
            self.grab(*place)
        ax = place[0]
        pixel = self.canvas.figure.transFigure.transform((event["x"], event["y"]))
        inside = np.clip(pixel, ax.bbox.min, ax.bbox.max)
        self.drag(ax, *ax.transData.inverted().transform(inside).tolist())

    def _refresh(self) -> None:
        """The page has only a draft of the picture, or has missed a message."""
        for control in self.controls.values():
            control.send_state()
        self.screen.resend(self.canvas.image)

    def _handle(self, action: Action) -> None:
        """Act and redraw. Jupyter hides errors in callbacks, so the lab shows them itself."""
        if self._handling:  # an action moved a control; one redraw at the end is enough
            action()
            return
        with self.screen.hold_sync():
            try:
                self._handling = True
                self.screen.error = ""
                self._catch_up(action)
                self.redraw()
            except KeyboardInterrupt:
                self.stop()
                self.screen.error = INTERRUPTED
            except Exception as error:
                self.stop()
                self._unfinished.clear()
                self.screen.error = f"{type(error).__name__}: {error}"
                logger.exception("%s failed", type(self).__name__)
            finally:
                self._handling = False

    def _catch_up(self, action: Action) -> None:
        """Do `action`, after any that an interrupt cut short, so that no control is ignored."""
        if action not in self._unfinished:
            self._unfinished.append(action)
        while self._unfinished:
            self._unfinished[0]()
            del self._unfinished[0]

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict, dict]:
        """The live widget and a still picture. A front end shows the first that it can."""
        if os.environ.get("RLCOURSE_POSE"):
            self.pose()
            self.redraw()
        still, scale = self.canvas.still(self.screen.caption), DPI // 100
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        data = {
            "application/vnd.jupyter.widget-view+json": view,
            "image/png": png(still),
            "text/plain": self.screen.alt,
        }
        # On Colab, the screen's metadata names the widget manager that can show it.
        _, metadata = self.screen._repr_mimebundle_() or ({}, {})
        metadata["image/png"] = {"width": still.width // scale, "alt": self.screen.alt}
        metadata["rlcourse"] = {"lab": True}
        return data, metadata
