"""What a refresh tells the learner, in the terminal and in the new copy."""

import re
from urllib.parse import quote

from rlcourse.saved.files import Cell
from rlcourse.saved.standing import heading_in

MARK = "<!-- A note from the last update. The next one removes it. -->"
ENCODING = "Your old copy was saved as UTF-16 or with a byte order mark, so Jupyter cannot open it."
UNTRUSTED = (
    "Jupyter does not trust some outputs that came from your old copy. Hints and quizzes look "
    "plain until you run the lesson again."
)


def is_note(cell: Cell) -> bool:
    return cell["cell_type"] == "markdown" and cell["source"].startswith(MARK)


def carried(answers: int, added: int) -> str:
    numbers = {"answer": answers, "added cell": added}
    things = [counted(number, thing) for thing, number in numbers.items() if number]
    return f"Carried over: {' and '.join(things)}."


def edit_left(cells: list[Cell], i: int) -> str:
    headings = [heading for cell in cells[:i] if (heading := heading_in(cell))]
    under = f", under {_excerpt(headings[-1])}" if headings else ""
    start = _excerpt(cells[i]["source"])
    return f"Not carried over: your changes to the lesson's cell {start}{under}."


def reshaped(exercise: str) -> str:
    return f"The exercise `{exercise}` has changed. Your answer is there: adapt it, and run it."


def gone(exercise: str) -> str:
    return f"The lesson no longer has the exercise `{exercise}`. Your answer is kept as text."


def damaged(cause: str, has_checkpoint: bool) -> str:
    rescue = "Nothing was carried over, but a text editor can open it."
    if has_checkpoint:
        rescue = "Your work was taken from Jupyter's last checkpoint, which may be older."
    return f"Your old copy cannot be read: {cause}. {rescue}"


def at_the_top(lines: list[str], old_name: str) -> Cell:
    kept = f"Your old copy is kept whole, as [{old_name}]({quote(old_name)})."
    items = "".join(f"\n> - {line}" for line in lines)
    return _markdown(f"{MARK}\n\n> **This is a new copy of the lesson.** {kept}\n>{items}")


def new_stub(stub: Cell) -> Cell:
    text = "**This exercise has changed since you answered it.** Your answer is in the next cell."
    return _markdown(f"{MARK}\n\n{text} The lesson's own cell now reads:\n\n{_fenced(stub)}")


def old_answer(cell: Cell, exercise: str) -> Cell:
    """It is no note: it stays the learner's own cell."""
    text = f"Your answer to `{exercise}`, an exercise that this lesson no longer has:"
    return _markdown(f"{text}\n\n{_fenced(cell)}")


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def _excerpt(text: str) -> str:
    """The start of a text, as inline code, in which Markdown changes nothing."""
    line = text.strip().splitlines()[0].replace("`", "'")
    return f"`{line[:50].rstrip()}{'...' if len(line) > 50 else ''}`"


def _fenced(cell: Cell) -> str:
    fence = "```" + max(re.findall("`+", cell["source"]), key=len, default="")
    return f"{fence}python\n{cell['source']}\n{fence}"


def _markdown(source: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": source}
