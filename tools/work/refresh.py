"""Bring each copy up to date with its lesson."""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from rlcourse.saved.files import Cell, Damaged, Notebook, parse

from . import disk, notes, trust
from .carrying import Carried, carry
from .editions import RELEASED, Edition, Shelf, answered_in, edition_of
from .versions import GIVEN, KEY

UNUSED = ".unused"  # holds old copies in which the learner wrote nothing
CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
RELOAD = (
    "If an updated lesson is open in JupyterLab, choose File > Reload Notebook from Disk before "
    "you type in it."
)


def refresh(lessons: list[Path], work: Path) -> Iterator[str]:
    """Yield what to tell the learner. Trouble with one file does not stop the others."""
    with FileLock(work / ".lock", timeout=60):
        yield from _Refresh(work).run(lessons)


class _Refresh:
    def __init__(self, work: Path) -> None:
        self.work = work
        self.given = Shelf(work / GIVEN)
        self.released = Shelf(RELEASED)
        self.created = 0
        self.replaced = 0

    def run(self, lessons: list[Path]) -> Iterator[str]:
        for path in lessons:
            try:
                yield from self._lesson(path)
            except OSError as error:
                cause = error.strerror or error
                yield f"{self._shown(path.name)} is left as it was: {cause}. Try again later."
        for name in sorted(self.given.editions.keys() - {path.name for path in lessons}):
            if (self.work / name).exists():
                yield f"{self._shown(name)} is no longer part of the course. Your copy stays."
            self.given.forget(name)
        if self.created:
            yield f"Copied {notes.counted(self.created, 'notebook')} into {self.work.name}/."
        if self.replaced:
            yield RELOAD

    def _lesson(self, path: Path) -> Iterator[str]:
        source = f"{path.parent.name}/{path.name}"
        try:
            lesson = parse(path.read_bytes())
        except Damaged as error:
            yield (
                f"The course's own {source} cannot be read: {error}. If you had written in it, "
                "follow the upgrade step in CHANGELOG.md."
            )
            return
        _give_ids(lesson["cells"])
        edition = Edition.of(lesson)
        lesson["metadata"][KEY] = edition.to_json()

        copy_path = self.work / path.name
        data = disk.read(copy_path)
        if data is None:
            if not answered_in(lesson):
                trust.trust(lesson)
            disk.create(copy_path, _as_bytes(lesson))
            self.created += 1
        else:
            yield from self._update(copy_path, data, lesson, edition)
        if answered_in(lesson) and edition not in self.given.of(path.name):
            yield (
                f"{source} holds answers, which will make `git pull` stop. Write only in "
                f"{self.work.name}/. Once your copy there has all you need, run "
                f"`git restore {source}`."
            )
        with suppress(OSError):  # the copy holds its edition too
            self.given.add(path.name, edition)

    def _update(self, path: Path, data: bytes, lesson: Notebook, new: Edition) -> Iterator[str]:
        copy, lines = _readable(path, data)
        old = edition_of(copy, [*self.given.of(path.name), new, *self.released.of(path.name)])
        if old.version == new.version and not lines:
            return
        _clear_progress(lesson["cells"])
        carried = carry(copy["cells"], old, lesson["cells"], new)
        in_use = carried.found_work or bool(lines)
        if carried.answers or carried.added:
            lines.append(notes.carried(len(carried.answers), carried.added))
        lines += dict.fromkeys(carried.warnings)
        trusted = _can_be_trusted(carried, copy)
        if not trusted:
            lines.append(notes.UNTRUSTED)

        folder = self.work if in_use else self.work / UNUSED
        old_path = disk.name_for_old(folder / path.name, data)
        note = [notes.at_the_top(lines, old_path.name)] if in_use else []
        metadata = lesson["metadata"] | copy["metadata"] | {KEY: new.to_json()}
        notebook = lesson | {"cells": note + carried.cells, "metadata": metadata}
        _give_ids(notebook["cells"])
        if trusted and not answered_in(lesson):
            trust.trust(notebook)
        disk.replace(path, _as_bytes(notebook), data, old_path)
        self.replaced += 1

        if in_use:
            yield f"Updated {self._shown(path.name)}. Your old copy is {old_path.name}."
            yield from (f"  {line}" for line in lines)
        else:
            yield f"Updated {self._shown(path.name)}, in which you had written nothing."

    def _shown(self, name: str) -> str:
        return f"{self.work.name}/{name}"


def _readable(path: Path, data: bytes) -> tuple[Notebook, list[str]]:
    """The copy, or the best that is left of it; and why Jupyter cannot open it, if it cannot."""
    try:
        return parse(data), [] if json.detect_encoding(data) == "utf-8" else [notes.ENCODING]
    except Damaged as error:
        cause = str(error)
    checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint.ipynb"
    try:
        return parse(checkpoint.read_bytes()), [notes.damaged(cause, has_checkpoint=True)]
    except (OSError, Damaged):
        return {"cells": [], "metadata": {}}, [notes.damaged(cause, has_checkpoint=False)]


def _clear_progress(cells: list[Cell]) -> None:
    """The course's own start page says that nothing has passed, which would alarm a learner."""
    for cell in cells:
        if cell["cell_type"] == "code" and "rl.progress()" in cell["source"]:
            cell.update(outputs=[], execution_count=None)


def _can_be_trusted(carried: Carried, copy: Notebook) -> bool:
    return all(map(trust.is_inert, carried.foreign)) or trust.is_trusted(copy)


def _give_ids(cells: list[Cell]) -> None:
    """Give a new id to each cell that has no valid one of its own."""
    taken = set()
    for cell in cells:
        cell_id = cell.get("id")
        if not isinstance(cell_id, str) or not CELL_ID.fullmatch(cell_id) or cell_id in taken:
            cell["id"] = uuid.uuid4().hex[:8]
        taken.add(cell["id"])


def _as_bytes(notebook: Notebook) -> bytes:
    """Laid out as Jupyter does it."""
    cells = [
        cell | {"source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]
    ]
    text = json.dumps(notebook | {"cells": cells}, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")
