"""Adapt each page as Sphinx reads it. The files themselves do not change."""

from html import escape
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util import logging

from tools.publish import BADGE, BLOCK, START, in_reading_order, prose
from tools.setup_cell import is_setup

from . import outputs
from .links import with_book_anchors

ON_YOUR_COMPUTER = {"Run on your computer": "../README.html"}
logger = logging.getLogger(__name__)


def launchers(markdown: str) -> dict[str, str]:
    """The label and address of each badge. There are none until the course is published."""
    return dict(BADGE.findall("".join(BLOCK.findall(markdown))))


def as_html(links: dict[str, str]) -> list[str]:
    return [f'<a href="{escape(address)}">{label}</a>' for label, address in links.items()]


def buttons(links: dict[str, str]) -> str:
    """Plain links take the badges' place, because a badge's picture loads from another host."""
    return f'<p class="launch">{" ".join(as_html(links))}</p>' if links else ""


def contents(caption: str, paths: list[str]) -> str:
    """One group of the side bar. Its order is also that of Previous and Next."""
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *paths, "```"])


def front_page(readme: str, root: Path, pages: list[str]) -> str:
    """The README. The start page gives the order of the lessons, and the README that of the rest."""
    start = nbformat.reads((root / START).read_text(encoding="utf-8-sig"), as_version=4)
    lessons = [page for page in pages if page.endswith(".ipynb") and page != START]
    reference = [page for page in pages if page.endswith(".md") and page != "README.md"]
    parts = [
        BLOCK.sub(buttons(launchers(readme)), readme),
        contents("Lessons", [START, *in_reading_order(lessons, prose(start))]),
        contents("Reference", in_reading_order(reference, readme)),
    ]
    return "\n\n".join(parts)


def with_buttons(title_cell: str, links: dict[str, str]) -> str:
    """Say below the heading how to run the notebook."""
    heading, _, rest = BLOCK.sub("", title_cell).partition("\n")
    note = (
        '<p class="saved-note">This page is a saved notebook. Hints, solutions and quizzes open'
        " here. To use the labs and check your answers, run it.</p>"
    )
    return "\n\n".join([heading, note, buttons(links), rest])


def lesson(text: str, path: Path, site: Path) -> str:
    notebook = nbformat.reads(text, as_version=4)
    links = launchers(prose(notebook)) | ON_YOUR_COMPUTER
    lab_note = "This lab works in the running notebook: " + " · ".join(as_html(links))
    for number, cell in enumerate(notebook.cells, start=1):
        tags = cell.metadata.setdefault("tags", [])
        if is_setup(cell):
            tags.append("remove-cell")
        if cell.cell_type == "markdown":
            cell.source = with_book_anchors(cell.source)
            if number == 1:
                cell.source = with_buttons(cell.source, links)
        elif not {"remove-cell", "remove-output"} & set(tags):
            for output in cell.get("outputs", ()):
                try:
                    outputs.adapt(output, cell.metadata.get("alt", ""), lab_note, site)
                except ValueError as error:
                    logger.warning("In cell %d, %s.", number, error, location=f"{path}:")
    return nbformat.writes(notebook)


def adapt(app: Sphinx, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix == ".ipynb":
        source[0] = lesson(source[0], path, Path(app.outdir))
        return
    source[0] = with_book_anchors(source[0])
    if name == app.config.root_doc:
        pages = [app.env.doc2path(page, base=False).as_posix() for page in app.env.found_docs]
        source[0] = front_page(source[0], Path(app.srcdir), pages)


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt)
