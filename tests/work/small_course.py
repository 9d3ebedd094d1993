"""A small course in a folder, with an author who changes it and a learner who writes in it."""

import io
from contextlib import contextmanager, redirect_stdout

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from rlcourse.exercises.verdict import Verdict
from tools.work.__main__ import START_PAGE, main
from tools.work.notes import is_note

NAME = "maze_experiments.ipynb"


def shown(status, message="Correct.", kind="execute_result"):
    verdict = Verdict(status, message)
    return new_output(kind, {"text/html": verdict._repr_html_(), "text/plain": repr(verdict)})


def exercise(name, body="raise NotImplementedError", arguments="x", status="unsolved"):
    source = f"def {name}({arguments}):\n    {body}\n\n\nex.{name}.check({name})"
    return new_code_cell(source, outputs=[shown(status)])


def lesson_cells():
    return [
        new_markdown_cell("# A lesson\n\nIt has two exercises and a challenge."),
        new_code_cell("from rlcourse.exercises import maze as ex"),
        new_markdown_cell("### Exercise 1: the update ★ · 5 min"),
        exercise("td_update"),
        new_code_cell("study(maze, gamma=0.9, alpha=0.5, epsilon=0.1, episodes=100, seeds=8)"),
        new_markdown_cell("### Exercise 2: SARSA ★★ · 20 min"),
        exercise("sarsa"),
        new_markdown_cell("## Challenge"),
        new_code_cell("settings = {'alpha': 0.5}"),
        new_code_cell("ex.challenge.check(settings)", outputs=[shown("wrong", "Too low.")]),
    ]


def at(cells, text):
    """The position of the only cell that holds `text`, apart from a refresh's notes."""
    (i,) = [i for i, cell in enumerate(cells) if text in cell.source and not is_note(cell)]
    return i


def solve(cells, name, body="return x  # mine", status="passed"):
    cell = cells[at(cells, f"def {name}(")]
    cell.source = cell.source.replace("raise NotImplementedError", body)
    cell.outputs = [shown(status)]


class Course:
    def __init__(self, root):
        self.root = root
        self.work = root / "work"
        self.lesson = root / "notebooks" / NAME
        self.copy = self.work / NAME
        self.lesson.parent.mkdir()
        start = new_notebook(cells=[new_markdown_cell("# Start")])
        nbformat.write(start, self.lesson.with_name(START_PAGE))
        self.publish(lesson_cells())
        self.refresh()

    def publish(self, cells):
        for position, cell in enumerate(cells):
            cell.id = f"cell-{position}"
        nbformat.write(new_notebook(cells=cells), self.lesson)

    @contextmanager
    def author(self):
        """Every cell's id changes too, since a paragraph is always inserted."""
        cells = nbformat.read(self.lesson, 4).cells
        yield cells
        cells.insert(1, new_markdown_cell(f"Paragraph {len(cells)} is new."))
        self.publish(cells)

    @contextmanager
    def learner(self):
        notebook = self.read()
        yield notebook.cells
        nbformat.write(notebook, self.copy)

    def refresh(self):
        with redirect_stdout(io.StringIO()) as said:
            assert main(self.root) == 0
        return said.getvalue()

    def update(self):
        with self.author():
            pass
        return self.refresh()

    def read(self):
        notebook = nbformat.v4.reads(self.copy.read_text(encoding="utf-8"))
        assert nbformat.validator.isvalid(notebook)
        return notebook

    @property
    def cells(self):
        return self.read().cells

    def old_copies(self):
        return [path.read_bytes() for path in sorted(self.work.glob("*.before-*.ipynb"))]

    def files(self):
        return {path: path.read_bytes() for path in self.work.rglob("*") if path.is_file()}
