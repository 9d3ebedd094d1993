"""Take every lab to the corners of its controls: `python -m tools.corners [LESSON OR LAB ...]`.

At each corner every button is pressed and its animation is run to the end. Then the pointer goes to
the corners of each panel. The frames are searched for data off the axes, clipped or overlapping
text, and legends over data. Geometry misses things, so look at the contact sheets too.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ipywidgets as widgets
import matplotlib as mpl
import numpy as np
from PIL import Image

from rlcourse.labs.kit import Lab

from .drive import point
from .geometry import Finding, findings
from .lesson_labs import lesson_labs

MAX_CORNERS, MAX_TICKS = 64, 600
LOOK_AT = {0, 3, 30}  # the ticks of an animation that are searched, besides its last
SHEET_COLUMNS, SHEET_PICTURES = 3, 18


def ends(field: Any) -> list:
    """Both ends of a slider or a switch, and every option of a dropdown."""
    if isinstance(field, widgets.Dropdown):
        return list(field.options)
    if isinstance(field, widgets.FloatLogSlider):
        return [field.base**field.min, field.base**field.max]
    return [getattr(field, "min", False), getattr(field, "max", True)]


def corners(lab: Lab, most: int) -> list[dict[str, Any]]:
    """The lab as it opens, then every combination of ends, or `most` of them if there are more."""
    fields = {k: c for k, c in lab.controls.items() if not isinstance(c, widgets.Button)}
    every = list(product(*map(ends, fields.values())))
    lowest, *others, highest = every
    shuffled = [others[i] for i in np.random.default_rng(0).permutation(len(others))]
    chosen = [[field.value for field in fields.values()], *[highest, lowest, *shuffled][:most]]
    return [dict(zip(fields, values, strict=True)) for values in chosen]


def states(lab: Lab, most: int, max_ticks: int) -> Iterator[tuple[str, bool]]:
    """Work the lab. Yields how it came to each state, and whether that is one for the sheets."""

    def animation(place: str, shown: bool) -> Iterator[tuple[str, bool]]:
        count = 0
        while lab.running and count < max_ticks:
            if count in LOOK_AT:
                yield f"{place}, tick {count}", False
            lab.tick()
            count += 1
        lab.stop()
        yield place, shown

    main = main_step(lab)
    for corner in corners(lab, most):
        for label, value in corner.items():
            lab.controls[label].value = value
        settings = ", ".join(f"{label} = {value}" for label, value in corner.items())
        yield from animation(f"{settings}; set", main == "set")
        for label, control in lab.controls.items():
            if isinstance(control, widgets.Button) and label != "Stop":
                control.click()
                yield from animation(f"{settings}; {label}", label == main)

    for panel, ax in enumerate(lab.axes if lab.screen.pointer else ()):
        for place in product([0.01, 0.99], repeat=2):
            point(lab, ax, *(ax.transAxes - ax.transData).transform(place))
            yield from animation(f"the pointer at {place} of panel {panel}", panel == 0)


@contextmanager
def painted(lab: Lab) -> Iterator[str]:
    """Draw a frame without sending it, and keep its artists until the block ends."""
    lab.update_background()
    with lab.canvas.foreground(lab.foreground) as caption:
        yield caption


def sweep(
    lab: Lab, most: int = MAX_CORNERS, max_ticks: int = MAX_TICKS, pictures: list | None = None
) -> dict[Finding, str]:
    """All that is found, each with the first place where it was. Adds some frames to `pictures`."""
    found: dict[Finding, str] = {}
    with patch.object(lab, "redraw"):  # only the frames that are searched need drawing
        for place, shown in states(lab, most, max_ticks):
            with painted(lab) as caption:
                here = [*findings(lab.canvas.figure), *_in_words(lab, caption)]
            news = [finding for finding in here if _gist(finding) not in map(_gist, found)]
            found |= dict.fromkeys(news, place)
            if pictures is not None and (news or shown):
                pictures.append(lab.canvas.still(f"[{place}]\n{caption}").reduce(3))
    return found


def faults(found: dict[Finding, str]) -> dict[Finding, str]:
    return {finding: place for finding, place in found.items() if finding.kind != "signed"}


def _in_words(lab: Lab, caption: str) -> Iterator[Finding]:
    if lab.screen.error:
        yield Finding("error", 0, lab.screen.error)
    if raw := re.search(r"\b(nan|inf|None)\b", caption):
        yield Finding("raw value in the caption", 0, raw[0])


def _gist(finding: Finding) -> Finding:
    """The same for findings that differ only in their numbers."""
    return finding._replace(what=re.sub(r"[-−+\d.,]+", "", finding.what))


def main_step(lab: Lab) -> str:
    """The label of the primary button, or "set" if the lab has only fields."""
    primary = (k for k, c in lab.controls.items() if getattr(c, "button_style", "") == "primary")
    return next(primary, "set")


def save_sheets(pictures: list[Image.Image], folder: Path, name: str) -> None:
    width, height = np.max([picture.size for picture in pictures], axis=0).tolist()
    for start in range(0, len(pictures), SHEET_PICTURES):
        shown = pictures[start : start + SHEET_PICTURES]
        rows = -(-len(shown) // SHEET_COLUMNS)
        sheet = Image.new("RGB", (SHEET_COLUMNS * width, rows * height), "white")
        for i, picture in enumerate(shown):
            row, column = divmod(i, SHEET_COLUMNS)
            sheet.paste(picture, (column * width, row * height))
        sheet.save(folder / f"{name.replace(' ', '-')}-{start // SHEET_PICTURES + 1}.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="parts of the names of lessons or labs")
    parser.add_argument("--most", type=int, default=MAX_CORNERS, help="corners for each lab")
    parser.add_argument("--sheets", type=Path, default=Path("build/corners"), help="a folder")
    options = parser.parse_args()
    options.sheets.mkdir(parents=True, exist_ok=True)
    mpl.use("agg")

    swept = failed = 0
    for name, lab in lesson_labs(options.words):
        pictures: list[Image.Image] = []
        visited = len(corners(lab, options.most))
        found = sweep(lab, options.most, pictures=pictures)
        save_sheets(pictures, options.sheets, name)
        print(f"{name}: {visited} settings, {len(faults(found))} faults")
        for (kind, panel, what), place in found.items():
            print(f"  {kind}, panel {panel}: {what!r} at {place}", flush=True)
        swept, failed = swept + 1, failed + bool(faults(found))
    if not swept:
        raise SystemExit(f"No lesson or lab matches {options.words}.")
    return int(failed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
