"""Find the checks in a saved cell, and the verdicts that they gave."""

import re
from dataclasses import dataclass

from .files import Cell, Output, shown_as

CHECK = re.compile(r"\b\w+\.(\w+)\.check\(")
COMMENT = re.compile(r"#.*")
MARK = re.compile(r'\s*<div class="tex2jax_ignore[^>]*><b>(✓|✗|)</b> ')
STATUS = {"✓": "passed", "✗": "wrong", "": "unsolved"}
EARLIER = "Before this lesson was updated: "


@dataclass(frozen=True)
class SavedVerdict:
    """`earlier` means that an older version of the lesson gave it, and a refresh kept it."""

    status: str
    message: str
    earlier: bool = False


def checked_in(cell: Cell) -> list[str]:
    """The NAME of each `ex.NAME.check(...)` in a cell."""
    if cell["cell_type"] != "code":
        return []
    return CHECK.findall(COMMENT.sub("", cell["source"]))


def verdict_in(output: Output) -> SavedVerdict | None:
    """The verdict that an output shows, if it is that of a check."""
    mark = MARK.match(shown_as(output, "text/html"))
    message = shown_as(output, "text/plain")
    if not mark or message.startswith("Running on "):  # that one comes from `current`
        return None
    return SavedVerdict(STATUS[mark[1]], message, earlier=message.startswith(EARLIER))


def verdicts_in(cell: Cell) -> dict[str, SavedVerdict]:
    """The saved verdict of each exercise that a cell checks."""
    names = checked_in(cell)
    shown = [verdict for output in cell.get("outputs", ()) if (verdict := verdict_in(output))]
    if len(shown) == len(names):
        return dict(zip(names, shown, strict=True))
    # Of several checks in a cell, Jupyter shows only one that is the cell's last value.
    for output in cell.get("outputs", ()):
        verdict = verdict_in(output)
        if names and verdict and output.get("output_type") == "execute_result":
            return {names[-1]: verdict}
    return {}
