"""Progress through the course: a learner's own, or that of a class."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import tables
from .files import is_old_copy
from .lessons import LESSONS
from .standing import Standing, read_standing

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "folder": "string",
    "file": "string",
    "lesson": "string",
    "passed": "Int64",
    "exercises": "Int64",
    "challenge": "boolean",
    "remaining": "string",
    "note": "string",
}


@dataclass(frozen=True, repr=False)
class Progress:
    """What `progress` found. It shows as a table, and `to_frame` gives the rows."""

    folder: Path
    standings: Sequence[Standing]
    own: bool

    def to_frame(self) -> "pd.DataFrame":
        """A row for each notebook. One that cannot be read has a `note`, and no counts."""
        import pandas as pd

        return pd.DataFrame(map(self._row, self.standings), columns=[*COLUMNS]).astype(COLUMNS)

    def _row(self, standing: Standing) -> dict[str, Any]:
        folder, file = tables.place(standing.path, self.folder)
        row: dict[str, Any] = {"folder": folder, "file": file, "note": tables.note(standing)}
        if standing.lesson:
            row["lesson"] = standing.lesson.title
        if not standing.problem:
            row["passed"] = len(standing.passed)
            row["exercises"] = len(standing.exercises)
            row["challenge"] = standing.challenge
            row["remaining"] = ", ".join(standing.remaining)
        return row

    def __repr__(self) -> str:
        return tables.as_text(self.standings, self.folder)

    def _repr_html_(self) -> str:
        if self.own:
            return tables.for_a_learner(self.standings)
        return tables.for_a_teacher(self.standings, self.folder)


def progress(folder: str | os.PathLike[str] | None = None) -> Progress:
    """The exercises passed in saved notebooks. They are read, and never run.

    With no `folder`: your own lessons, which lie beside this notebook. With one: every notebook
    in it and in its subfolders, whatever its name.
    """
    if folder is None:
        here = Path.cwd()
        present = [lesson for lesson in LESSONS if (here / lesson.file).exists()]
        standings = [read_standing(here / lesson.file, lesson) for lesson in present]
        return Progress(here, standings, own=True)

    root = Path(folder).expanduser().absolute()
    if not root.exists():
        raise FileNotFoundError(f"There is no folder {root}.")
    if not root.is_dir():
        raise NotADirectoryError(f"{root} is a file. Give a folder; unpack an archive first.")
    standings = sorted(_handed_in(root), key=_by_student)
    return Progress(root, standings, own=False)


def _handed_in(root: Path) -> Iterator[Standing]:
    """A download may be named `x.ipynb.txt`. Hidden folders hold Jupyter's own checkpoints."""
    refused: list[OSError] = []
    for parent, folders, names in os.walk(root, onerror=refused.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            if name.startswith(".") or not path.is_file():
                continue
            if name.lower().endswith(".zip"):
                yield Standing(path, problem="is an archive: unpack it")
            elif ".ipynb" in name.lower() and not is_old_copy(path):
                yield read_standing(path)
    for error in refused:
        yield Standing(Path(error.filename), problem=f"cannot be read: {error.strerror}")


def _by_student(standing: Standing) -> tuple[str, int, str]:
    order = LESSONS.index(standing.lesson) if standing.lesson else len(LESSONS)
    return str(standing.path.parent).casefold(), order, standing.path.name.casefold()
