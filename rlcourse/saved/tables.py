"""Progress as a page shows it. Every name from a file is escaped, so it stays text."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from ..exercises.markup import BAD, GOOD, NEUTRAL, panel, prose
from .standing import Heading, Standing

# Each status has a shape as well as a colour.
MARKS = {
    "passed": ("✓", f"color:white;background-color:rgb({GOOD});border:1px solid rgb({GOOD})"),
    "passed earlier": ("✓", f"color:rgb({GOOD});border:1px dashed rgb({GOOD})"),
    "wrong": ("✗", f"color:rgb({BAD});border:1px solid rgb({BAD})"),
    "unsolved": ("&nbsp;", f"border:1px solid rgba({NEUTRAL},0.7)"),
}
MEANINGS = {
    "passed": "passed",
    "passed earlier": "passed before the lesson was updated",
    "wrong": "not right yet",
    "unsolved": "not solved yet",
}
NO_LESSONS = (
    "No lesson is saved beside this notebook. On Colab, save your lessons to Google Drive, mount "
    'it, and run `rl.progress("/content/drive/MyDrive/Colab Notebooks")`.'
)


def for_a_learner(standings: Sequence[Standing]) -> str:
    if not standings:
        return panel(prose(NO_LESSONS), NEUTRAL)
    rows = []
    for standing in standings:
        title = _on_one_line(_link(standing.path.name, _title(standing)))
        if standing.problem:
            rows.append([title, escape(f"This file {standing.problem}.")])
        else:
            rows.append([title, *_counts(standing), _link_to_next(standing)])
    table = _table(["lesson", "exercises", "passed", "challenge", "next"], rows)
    advice = "To bring this up to date, save your lessons and run this cell again."
    return panel(_headline(standings) + table + _key(standings, advice), NEUTRAL)


def for_a_teacher(standings: Sequence[Standing], root: Path) -> str:
    if not standings:
        return panel(escape(as_text(standings, root)), NEUTRAL)
    rows = []
    for standing in standings:
        name = escape(_name(standing.path, root))
        if standing.problem:
            rows.append([name, escape(f"This file {standing.problem}.")])
        else:
            rows.append([name, _on_one_line(_title(standing)), *_counts(standing)])
    table = _table(["notebook", "lesson", "exercises", "passed", "challenge"], rows)
    advice = "These are the verdicts that were saved; nothing was run."
    return panel(table + _key(standings, advice), NEUTRAL)


def as_text(standings: Sequence[Standing], root: Path) -> str:
    lines = []
    for standing in standings:
        count = f"{len(standing.passed)} of {len(standing.exercises)} passed"
        lines.append(f"{_name(standing.path, root)}: {standing.problem or count}")
    return "\n".join(lines) or f"No notebook of the course is in {_printable(str(root))}."


def place(path: Path, root: Path) -> tuple[str, str]:
    """The subfolder of `root` that holds `path`, and its name."""
    folder, _, file = _name(path, root).rpartition("/")
    return folder, file


def note(standing: Standing) -> str:
    if standing.earlier:
        return f"{len(standing.earlier)} {MEANINGS['passed earlier']}"
    return standing.problem


def _headline(standings: Sequence[Standing]) -> str:
    passed = sum(len(standing.passed) for standing in standings)
    total = sum(len(standing.exercises) for standing in standings)
    headline = f"<b>You have passed {passed} of {total} exercises.</b>"
    for standing in standings:
        if standing.remaining and not standing.problem:
            if not passed:  # a newcomer should read the lesson from its top
                return f"{headline} Begin with {_link(standing.path.name, _title(standing))}."
            return f"{headline} Next, in {escape(_title(standing))}: {_link_to_next(standing)}."
    return headline


def _link_to_next(standing: Standing) -> str:
    """A link to the heading of the first exercise that has not passed."""
    if not standing.remaining:
        return ""
    name = standing.remaining[0]
    heading = standing.headings.get(name, Heading())
    label = heading.text.partition("★")[0].strip() or name
    return _link(standing.path.name, label, heading.cell_id)


def _counts(standing: Standing) -> list[str]:
    marks = "".join(_mark(standing.status(name), name) for name in standing.exercises)
    count = f"{len(standing.passed)}&nbsp;of&nbsp;{len(standing.exercises)}"
    challenge = ""
    if standing.challenge is not None:  # an untouched challenge may be marked as wrong
        challenge = _mark(standing.status("challenge") if standing.challenge else "unsolved")
    return [_on_one_line(marks), count, challenge]


def _key(standings: Sequence[Standing], advice: str) -> str:
    used = {standing.status(name) for standing in standings for name in standing.exercises}
    entries = [f"{_mark(status)} {MEANINGS[status]}" for status in MARKS if status in used]
    return f'<div style="font-size:12px">{" &emsp;".join(entries)}<br>{advice}</div>'


def _mark(status: str, exercise: str = "") -> str:
    sign, colours = MARKS[status]
    box = "display:inline-block;width:13px;line-height:13px;margin-right:2px;border-radius:3px"
    style = f"{box};font-size:10px;font-weight:bold;text-align:center;{colours}"
    title = f"{exercise}: {MEANINGS[status]}" if exercise else MEANINGS[status]
    return f'<span title="{title}" style="{style}">{sign}</span>'


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        """The last cell of a short row takes the rest of the width."""
        style = "text-align:left;padding:3px 6px;max-width:300px;overflow-wrap:break-word"
        spans = [1] * (len(cells) - 1) + [len(header) - len(cells) + 1]
        inside = "".join(
            f'<{tag} colspan="{span}" style="{style}">{cell}</{tag}>'
            for cell, span in zip(cells, spans, strict=True)
        )
        return f'<tr style="background-color:transparent">{inside}</tr>'

    body = "".join(line("td", row) for row in rows)
    table = f"<thead>{line('th', header)}</thead><tbody>{body}</tbody>"
    style = "margin:6px 0;font-size:12px;table-layout:auto"
    return f'<div style="overflow-x:auto"><table style="{style}">{table}</table></div>'


def _link(file: str, label: str, cell_id: str = "") -> str:
    """JupyterLab cannot follow a link to a heading that has stars, but can follow one to a cell."""
    address = quote(file)
    if cell_id:
        address += f"#cell-id={quote(_printable(cell_id))}"
    return f'<a href="{address}">{escape(_printable(label))}</a>'


def _on_one_line(html: str) -> str:
    return f'<span style="white-space:nowrap">{html}</span>'


def _title(standing: Standing) -> str:
    return standing.lesson.title if standing.lesson else ""


def _name(path: Path, root: Path) -> str:
    return _printable(path.relative_to(root).as_posix())


def _printable(text: str) -> str:
    """A name from another system may hold bytes that are no characters."""
    return text.encode(errors="replace").decode()
