"""An edition records the cells of one version of a lesson, so that the learner's own stand out.

Each copy holds its edition in its metadata. One without it, because an editor dropped that or
because it never lay in `work/`, is compared with every edition known. For each release,
`python -m tools.work.editions` adds the lessons as they stand to `released.json`.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rlcourse.saved.checks import verdicts_in
from rlcourse.saved.files import Cell, Notebook, parse

from ..publish import BLOCK, ROOT
from ..setup_cell import SOURCE
from . import disk
from .stubs import Stub, stubs_in
from .versions import KEY, digest, version_of

RELEASED = Path(__file__).with_name("released.json")


def fingerprint(cell: Cell) -> str:
    """Line ends, blank lines and the address that `publish` writes make no difference."""
    source = SOURCE.sub("", BLOCK.sub("", cell["source"]))
    lines = [line.rstrip() for line in source.splitlines() if line.strip()]
    return digest("\n".join([cell["cell_type"], *lines]))


def answered_in(lesson: Notebook) -> list[str]:
    """The course saves no exercise as passed, so somebody typed these into its own file."""
    verdicts = [pair for cell in lesson["cells"] for pair in verdicts_in(cell).items()]
    return [name for name, verdict in verdicts if verdict.status == "passed"]


@dataclass(frozen=True)
class Edition:
    """`cells` holds each cell's fingerprint, and `stubs` the exercises' cells, both by cell id."""

    version: str
    cells: dict[str, str]
    stubs: dict[str, Stub]

    @classmethod
    def of(cls, lesson: Notebook) -> Self:
        cells = lesson["cells"]
        stubs = {cells[i]["id"]: stub for i, stub in stubs_in(cells).items()}
        fingerprints = {cell["id"]: fingerprint(cell) for cell in cells}
        answered = answered_in(lesson)
        for cell_id, stub in stubs.items():
            if stub.exercise in answered:  # it must never pass for an untouched stub
                fingerprints[cell_id] = ""
        return cls(version_of(lesson), fingerprints, stubs)

    @classmethod
    def from_json(cls, record: Any) -> Self | None:
        """None, unless the record is whole."""
        try:
            cells = {cell_id: str(mark) for cell_id, mark in record["cells"].items()}
            stubs = {cell_id: Stub(*text.split(" ")) for cell_id, text in record["stubs"].items()}
            whole = stubs.keys() <= cells.keys()
            return cls(str(record["version"]), cells, stubs) if whole else None
        except (LookupError, TypeError, AttributeError):
            return None

    def to_json(self) -> dict[str, Any]:
        stubs = {cell_id: " ".join(stub) for cell_id, stub in self.stubs.items()}
        return {"version": self.version, "cells": self.cells, "stubs": stubs}

    def stubs_of(self, exercise: str) -> dict[str, Stub]:
        """The cells of one exercise, by fingerprint."""
        stubs = self.stubs.items()
        return {self.cells[cell_id]: stub for cell_id, stub in stubs if stub.exercise == exercise}


def edition_of(copy: Notebook, known: list[Edition]) -> Edition:
    """The edition that the copy names, or else the first of those most like it."""
    found = {fingerprint(cell) for cell in copy["cells"]}

    def likeness(edition: Edition) -> tuple[int, int]:
        marks = set(edition.cells.values())
        return len(marks & found), -len(marks - found)

    return Edition.from_json(copy["metadata"].get(KEY)) or max(known, key=likeness)


class Shelf:
    """A file of editions, by lesson and newest first. It holds none of the learner's work."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.editions = {
                name: [edition for record in records if (edition := Edition.from_json(record))]
                for name, records in json.loads(path.read_bytes()).items()
            }
        except (OSError, ValueError, TypeError, AttributeError):
            self.editions = {}

    def of(self, name: str) -> list[Edition]:
        return self.editions.get(name, [])

    def add(self, name: str, edition: Edition) -> None:
        others = [other for other in self.of(name) if other.version != edition.version]
        if self.of(name) != [edition, *others]:
            self.editions[name] = [edition, *others]
            self._save()

    def forget(self, name: str) -> None:
        del self.editions[name]
        self._save()

    def _save(self) -> None:
        records = {name: [*map(Edition.to_json, self.of(name))] for name in self.editions}
        with disk.draft(self.path, f"{json.dumps(records, indent=1)}\n".encode()) as draft:
            draft.replace(self.path)


def release(folder: Path) -> None:
    shelf = Shelf(RELEASED)
    for path in sorted(folder.glob("*_*.ipynb")):
        shelf.add(path.name, Edition.of(parse(path.read_bytes())))


if __name__ == "__main__":
    release(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "notebooks")
