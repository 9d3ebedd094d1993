"""How far one saved notebook has come."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .checks import SavedVerdict, checked_in, verdicts_in
from .files import Cell, Damaged, parse
from .lessons import CHALLENGE, Lesson, lesson_with

HEADING = re.compile(r"^#+ +(.*\S)", re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
BEST_FIRST = ("passed", "passed earlier", "wrong", "unsolved")


class Heading(NamedTuple):
    text: str = ""
    cell_id: str = ""


@dataclass
class Standing:
    """`statuses` and `headings` go by exercise. `problem` says why the file gave none."""

    path: Path
    lesson: Lesson | None = None
    statuses: dict[str, str] = field(default_factory=dict)
    headings: dict[str, Heading] = field(default_factory=dict)
    problem: str = ""

    @property
    def exercises(self) -> tuple[str, ...]:
        """All that the lesson has, so that deleting an exercise does not raise the share."""
        return self.lesson.exercises if self.lesson else ()

    @property
    def passed(self) -> list[str]:
        return [name for name in self.exercises if self.has_passed(name)]

    @property
    def remaining(self) -> list[str]:
        return [name for name in self.exercises if not self.has_passed(name)]

    @property
    def earlier(self) -> list[str]:
        """Those that passed in an older version of the lesson, and have not been run since."""
        return [name for name in self.exercises if self.status(name) == "passed earlier"]

    @property
    def challenge(self) -> bool | None:
        """Whether the challenge is met; None if there is none to check."""
        if self.lesson and self.lesson.has_challenge:
            return self.has_passed(CHALLENGE)
        return None

    def status(self, name: str) -> str:
        """One of `BEST_FIRST`."""
        return self.statuses.get(name, "unsolved")

    def has_passed(self, name: str) -> bool:
        return self.status(name).startswith("passed")


def read_standing(path: Path, lesson: Lesson | None = None) -> Standing:
    """Unless `lesson` is given, the exercises in the file tell which lesson it is."""
    try:
        cells = parse(path.read_bytes())["cells"]
    except Damaged as error:
        return Standing(path, lesson, problem=f"cannot be read: {error}")
    except OSError as error:
        return Standing(path, lesson, problem=f"cannot be read: {error.strerror}")
    headings = _headings(cells)
    lesson = lesson or lesson_with(headings)
    if lesson is None:
        return Standing(path, problem="has no exercise of this course")
    return Standing(path, lesson, _statuses(cells), headings)


def heading_in(cell: Cell) -> str:
    """The last heading in a cell, if it has one."""
    if cell["cell_type"] != "markdown":
        return ""
    headings = HEADING.findall(FENCED.sub("", cell["source"]))
    return headings[-1] if headings else ""


def _statuses(cells: list[Cell]) -> dict[str, str]:
    """An exercise that is checked in several cells counts by the best of them."""
    statuses: dict[str, str] = {}
    for cell in cells:
        for name, verdict in verdicts_in(cell).items():
            so_far = statuses.get(name, "unsolved")
            statuses[name] = min(so_far, _status(verdict), key=BEST_FIRST.index)
    return statuses


def _status(verdict: SavedVerdict) -> str:
    return "passed earlier" if verdict.status == "passed" and verdict.earlier else verdict.status


def _headings(cells: list[Cell]) -> dict[str, Heading]:
    """The heading under which each exercise is first checked."""
    headings: dict[str, Heading] = {}
    latest = Heading()
    for cell in cells:
        if text := heading_in(cell):
            latest = Heading(text, str(cell.get("id", "")))
        for name in checked_in(cell):
            headings.setdefault(name, latest)
    return headings
