"""Adapt each page as Sphinx reads it. The files themselves do not change."""

from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

from tools.publish import BLOCK, START, Repository, in_reading_order, prose, published_at

from . import cells, outputs
from .links import with_book_anchors

SAVED_NOTE = (
    '<p class="saved-note">You are reading a saved notebook. Hints, solutions and quizzes work'
    " here. To use the labs and to check your answers, run the notebook.</p>"
)
logger = logging.getLogger(__name__)


def link(label: str, address: str) -> str:
    return f'<a href="{address}">{label}</a>'


def online_links(repository: Repository | None, notebook: str) -> list[str]:
    """They take the place of the badges, whose pictures would load from other hosts."""
    if repository is None:
        return []
    return [
        link("Open in Colab", repository.on_colab(notebook)),
        link("Open in Binder", repository.on_binder(notebook)),
    ]


def buttons(links: list[str]) -> str:
    return f'<p class="launch">{" ".join(links)}</p>' if links else ""


def contents(caption: str, paths: list[str]) -> str:
    """One group of the side bar. Its order is also that of Previous and Next."""
    return "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *paths, "```"])


def front_page(readme: str, start: nbformat.NotebookNode, pages: list[str]) -> str:
    """The README. It gives the order of the reference pages, and `start` that of the lessons."""
    repository = published_at(readme)
    links = online_links(repository, START)
    if repository:
        links.append(link("Get the course from GitHub", repository.home))
    lessons = [page for page in pages if page.endswith(".ipynb") and page != START]
    reference = [page for page in pages if page.endswith(".md") and page != "README.md"]
    parts = [
        BLOCK.sub(buttons(links), readme),
        contents("Lessons", [START, *in_reading_order(lessons, prose(start))]),
        contents("Reference", in_reading_order(reference, readme)),
    ]
    return "\n\n".join(parts)


def lesson(text: str, path: str, repository: Repository | None, site: Path) -> str:
    notebook = nbformat.reads(text, as_version=4)
    links = [*online_links(repository, path), link("Run on your computer", "../README.html")]
    lab_note = "To use this lab: " + " · ".join(links)
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.cell_type == "markdown":
            cell.source = with_book_anchors(BLOCK.sub("", cell.source))
            if number == 1:
                heading, _, rest = cell.source.partition("\n")
                cell.source = "\n\n".join([heading, SAVED_NOTE, buttons(links), rest])
        elif cell.cell_type == "code":
            cell.metadata.tags = cells.tags(cell)
            try:
                outputs.adapt(cell, lab_note, site)
            except ValueError as error:
                logger.warning("%s, cell %d: %s", path, number, error)
    return nbformat.writes(notebook)


def adapt_source(app: Sphinx, name: str, source: list[str]) -> None:
    def path_of(page: str) -> str:
        return app.env.doc2path(page, base=False).as_posix()

    def read(path: str) -> str:
        return (app.srcdir / path).read_text(encoding="utf-8-sig")

    if path_of(name).endswith(".ipynb"):
        repository = published_at(read("README.md"))
        source[0] = lesson(source[0], path_of(name), repository, Path(app.outdir))
        return
    source[0] = with_book_anchors(source[0])
    if name == app.config.root_doc:
        start = nbformat.reads(read(START), as_version=4)
        source[0] = front_page(source[0], start, list(map(path_of, app.env.found_docs)))


def mark_wordy_tables(app: Sphinx, page: nodes.document) -> None:
    """A phone shows a table of a few columns of sentences, such as the glossary, as a list."""
    for table in page.findall(nodes.table):
        rows = list(table.findall(nodes.row))
        characters_per_row = len(table.astext()) / len(rows)
        if len(rows[0]) <= 3 and characters_per_row > 90:
            table["classes"].append("wordy")


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt_source)
    app.connect("doctree-read", mark_wordy_tables)
