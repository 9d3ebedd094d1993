"""Which cells of a lesson are there for the learner to write in."""

import ast
import re
import warnings
from typing import NamedTuple

from rlcourse.saved.checks import checked_in
from rlcourse.saved.files import Cell

from .versions import digest

BINDING = re.compile(r"^(?:def |class )(\w+)|^(\w+) *=(?!=)", re.MULTILINE)


class Stub(NamedTuple):
    """One cell of an exercise. Its `part` is "answer", or "check" if the check has its own cell.

    `defines` is the name that is checked. `shape` changes with a signature, an import or the call
    of the check, but not with a docstring or a comment.
    """

    exercise: str
    part: str
    defines: str
    shape: str


def stubs_in(cells: list[Cell]) -> dict[int, Stub]:
    """The cells of the exercises, by position."""
    stubs: dict[int, Stub] = {}
    code = [i for i, cell in enumerate(cells) if cell["cell_type"] == "code"]
    for before, here in zip([None, *code], code, strict=False):
        checked = checked_in(cells[here])
        if not checked:
            continue
        exercise = checked[0]
        arguments = words(cells[here]["source"].partition(".check(")[2])
        answer, names = here, arguments & names_bound(cells[here])
        if not names and before is not None and before not in stubs:
            names = arguments & names_bound(cells[before])
            if names:
                answer = before
                stubs[here] = Stub(exercise, "check", "", _shape(cells[here]))
        stubs[answer] = Stub(exercise, "answer", min(names, default=""), _shape(cells[answer]))
    return stubs


def names_bound(cell: Cell) -> set[str]:
    """What a cell defines at its top level. A learner's cell need not be valid Python."""
    if cell["cell_type"] != "code":
        return set()
    return {defined or assigned for defined, assigned in BINDING.findall(cell["source"])}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _shape(cell: Cell) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(cell["source"])
    except (SyntaxError, ValueError):  # it has IPython's magics, say
        return digest(cell["source"])
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body = [ast.Pass()]
        elif isinstance(node, ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    return digest(ast.unparse(tree))
