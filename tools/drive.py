"""Work a lab's controls as the page would, but without a browser."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

import ipywidgets as widgets
from matplotlib.axes import Axes

from rlcourse.labs.kit import Lab

_presses = count()


def press(lab: Lab, label: str) -> None:
    lab.controls[label].click()


def ticks(lab: Lab, limit: int = 10_000) -> int:
    """Tick until the lab stops, or `limit` times. Returns the number of ticks."""
    done = 0
    while lab.running and done < limit:
        lab.receive({"kind": "tick"})
        done += 1
    return done


def point(lab: Lab, ax: Axes, x: float, y: float) -> None:
    """Press and release the pointer at data coordinates."""
    if "click" in lab.screen.pointer:
        lab.receive({"kind": "click", **_on_screen(lab, ax, (x, y))})
    else:
        drag(lab, ax, (x, y))


def drag(lab: Lab, ax: Axes, *path: Sequence[float]) -> None:
    """Press at the first point of `path`, and move through the others."""
    _drag(lab, *(_on_screen(lab, ax, place) for place in path))


def _drag(lab: Lab, *path: dict[str, float]) -> None:
    origin = {**path[0], "time": next(_presses)}
    for place in path:
        lab.receive({"kind": "drag", "origin": origin, **place})


def _on_screen(lab: Lab, ax: Axes, place: Sequence[float]) -> dict[str, float]:
    x, y = (ax.transData + lab.canvas.figure.transFigure.inverted()).transform(place)
    return {"x": x, "y": y}


def moves(lab: Lab) -> Iterator[tuple[str, Callable[[], None]]]:
    """Each field to each of its ends, with the buttons pressed there; then keys and the pointer."""
    buttons = {k: c for k, c in lab.controls.items() if isinstance(c, widgets.Button)}
    fields = {k: c for k, c in lab.controls.items() if k not in buttons}
    for end in (0, -1):
        for label, field in fields.items():
            if isinstance(field, widgets.Dropdown):
                values = list(field.options if end else field.options[:1])
            else:
                values = [(getattr(field, "min", False), getattr(field, "max", True))[end]]
            for value in values:
                yield f"{label} = {value}", partial(setattr, field, "value", value)
        for label, button in buttons.items():
            yield label, button.click
    for key in lab.screen.hotkeys:
        yield f"key {key!r}", partial(lab.receive, {"kind": "key", "key": key})
    for x in (0.0, 0.2, 0.5, 0.8):
        place = {"x": x, "y": 0.5}
        if "click" in lab.screen.pointer:
            yield "click", partial(lab.receive, {"kind": "click", **place})
        if "drag" in lab.screen.pointer:
            yield "drag", partial(_drag, lab, place, {"x": 1 - x, "y": 1.0})


def work_every_control(lab: Lab) -> None:
    """Make every move, with two ticks after each. Raises if the lab shows an error."""
    for name, move in moves(lab):
        move()
        ticks(lab, 2)
        if lab.screen.error:
            raise AssertionError(f"{type(lab).__name__}, {name}: {lab.screen.error}")
    lab.stop()
