"""Choose how much of a code cell the book shows, with MyST-NB's tags."""

import re

from nbformat import NotebookNode

from tools.setup_cell import is_setup

LONG = 10  # lines
DEFINITION = re.compile(r"^(def|class) ", re.MULTILINE)
IMPORT = re.compile(r"^(import|from) ", re.MULTILINE)
ONLY_A_NAME = re.compile(r"\w+(\.\w+)+")


def tags(cell: NotebookNode) -> list[str]:
    """A cell's own `remove-…` or `hide-…` tags come before the book's choice."""
    own = cell.metadata.get("tags", [])
    if any(tag.startswith(("remove-", "hide-")) for tag in own):
        return own
    if is_setup(cell):
        return ["remove-cell"]
    if shows_a_quiz_or_contents(cell):
        return [*own, "remove-input"]
    if is_long_routine(cell):
        return [*own, "hide-input"]
    return own


def shows_a_quiz_or_contents(cell: NotebookNode) -> bool:
    html = "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)
    is_quiz = ONLY_A_NAME.fullmatch(cell.source.strip()) and "<details" in html
    return bool(is_quiz) or 'href="#' in html


def is_long_routine(cell: NotebookNode) -> bool:
    """A long cell that imports or draws is folded. One that defines something is the lesson."""
    if len(cell.source.splitlines()) <= LONG or DEFINITION.search(cell.source):
        return False
    draws = any("image/png" in output.get("data", {}) for output in cell.outputs)
    only_prepares = IMPORT.search(cell.source) and not cell.outputs
    return draws or bool(only_prepares)
