"""What each lab costs in processor time: `python -m tools.frame_costs [LESSON OR LAB ...]`.

Every button is pressed, and the main one again with each field at each of its ends. A frame is the
drawing alone, without its encoding; it includes a new background when one is due.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import ipywidgets as widgets
import matplotlib as mpl
import numpy as np

from rlcourse.labs.kit import Lab

from .corners import ends, main_step, paint_background
from .lesson_labs import lesson_labs

MAX_TICKS = 150


def milliseconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def paint(lab: Lab) -> None:
    paint_background(lab)
    lab.canvas.paint_foreground(lab.foreground)


def uses(lab: Lab) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each control's label with a use of it. A field goes back to its value afterwards."""
    buttons = {k: c for k, c in lab.controls.items() if isinstance(c, widgets.Button)}
    yield from ((label, button.click) for label, button in buttons.items())
    for label, field in lab.controls.items():
        if label not in buttons:
            for value in [*ends(field), field.value]:
                yield label, partial(setattr, field, "value", value)
                if (main_button := main_step(lab)) in buttons:
                    yield main_button, buttons[main_button].click


def row(lab: Lab) -> list[str]:
    """The slowest answer to a control, then the median and the longest tick and frame."""
    answers: list[tuple[float, str]] = []
    ticks, frames = [], []
    for label, use in uses(lab):
        answers.append((milliseconds(use) + milliseconds(partial(paint, lab)), label))
        for _ in range(MAX_TICKS):
            if lab.running:
                ticks.append(milliseconds(lab.tick))
                frames.append(milliseconds(partial(paint, lab)))
        lab.stop()
    cost, label = max(answers)
    spans = [f"{np.median(ms):.0f} / {max(ms):.0f}" if ms else "" for ms in (ticks, frames)]
    return [f"{cost:.0f} ({label})", *spans]


def main(words: list[str]) -> None:
    mpl.use("agg")
    print("| lab | slowest control, ms | tick, ms: median / longest | frame, ms: the same |")
    print("|---|---|--:|--:|")
    for name, lab in lesson_labs(words):
        with patch.object(lab, "redraw"):  # frames are drawn and timed apart
            print(f"| {name} | {' | '.join(row(lab))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
