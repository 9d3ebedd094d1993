"""Tell the lesson's cells in a copy from those that the learner added."""

from collections.abc import Iterable

from rlcourse.saved.checks import checked_in
from rlcourse.saved.files import Cell

from .editions import Edition, fingerprint
from .stubs import Stub, names_bound, words

ALIKE = 0.6  # the share of their words that two versions of one cell have in common


def origins(cells: list[Cell], edition: Edition, lesson: list[Cell]) -> dict[int, str]:
    """For each cell that came from the lesson, by position, its id in `edition`.

    The surest evidence goes first. A cell in doubt counts as added, since those are carried over.
    """
    found = _untouched(cells, edition)

    def unclaimed() -> dict[int, Cell]:
        return {i: cell for i, cell in enumerate(cells) if i not in found}

    def missing() -> list[str]:
        return [cell_id for cell_id in edition.cells if cell_id not in found.values()]

    # Some editors drop the ids, and some tools number them anew.
    if all(cells[i].get("id") == cell_id for i, cell_id in found.items()):
        for i, cell in unclaimed().items():
            cell_id = cell.get("id", "")
            is_code = cell["cell_type"] == "code"
            if cell_id in missing() and (is_code or cell_id not in edition.stubs):
                found[i] = cell_id

    for cell_id in missing():
        if cell_id in edition.stubs:
            answer = _answer_to(edition.stubs[cell_id], unclaimed())
            if answer is not None:
                found[answer] = cell_id

    # An edition keeps no text, so an edited cell is known by its likeness to today's.
    by_id = {cell["id"]: cell for cell in lesson}
    by_fingerprint = {fingerprint(cell): cell for cell in lesson}
    for cell_id in missing():
        today = by_fingerprint.get(edition.cells[cell_id]) or by_id.get(cell_id)
        if today and cell_id not in edition.stubs:
            others = [(i, cell) for i, cell in unclaimed().items() if not checked_in(cell)]
            edited = most_alike(today, others)
            if edited is not None:
                found[edited] = cell_id
    return found


def most_alike(cell: Cell, candidates: Iterable[tuple[int, Cell]]) -> int | None:
    """The position of the candidate that may be another version of `cell`."""
    own = words(cell["source"])
    best, highest = None, ALIKE
    for i, other in candidates:
        if other["cell_type"] == cell["cell_type"]:
            theirs = words(other["source"])
            likeness = len(own & theirs) / max(len(own | theirs), 1)
            if likeness > highest:
                best, highest = i, likeness
    return best


def _untouched(cells: list[Cell], edition: Edition) -> dict[int, str]:
    """Of a cell and its duplicate, the one that kept its id is the lesson's."""
    marks = [fingerprint(cell) for cell in cells]
    has_id = {cell["id"]: i for i, cell in enumerate(cells) if isinstance(cell.get("id"), str)}
    found: dict[int, str] = {}
    for cell_id, mark in edition.cells.items():
        same = [i for i, other in enumerate(marks) if other == mark and i not in found]
        if same:
            found[has_id[cell_id] if has_id.get(cell_id) in same else same[0]] = cell_id
    return found


def _answer_to(stub: Stub, candidates: dict[int, Cell]) -> int | None:
    """The first cell that both defines and checks the answer; failing that, does either."""

    def evidence(i: int) -> tuple[bool, bool]:
        defines = stub.defines in names_bound(candidates[i])
        return defines, stub.exercise in checked_in(candidates[i])

    return max((i for i in candidates if any(evidence(i))), key=evidence, default=None)
