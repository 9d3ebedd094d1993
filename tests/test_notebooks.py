"""The saved notebooks, as a reader without a kernel meets them."""

import ast
import builtins
import re
import symtable
from collections import Counter
from pathlib import Path

import nbformat
import pytest

from rlcourse.saving import WIDGET
from tools.notebooks import FOLDER, code_cells, lessons

each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


@each_lesson
def test_saved_whole_small_and_without_widgets(path):
    notebook, text = nbformat.read(path, as_version=4), path.read_text(encoding="utf-8")
    nbformat.validate(notebook)
    assert path.stat().st_size < 2_000_000
    assert "widgets" not in notebook.metadata
    assert WIDGET not in text
    assert str(FOLDER.parent / "rlcourse") not in text
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert "error" not in [output.output_type for output in cell.outputs]
        if re.search(r"^labs\.\w+Lab\(", cell.source, re.MULTILINE):
            assert "image/png" in cell.outputs[-1].data


def test_text_files_are_read_and_written_with_a_stated_encoding():
    """Windows would otherwise garble ε, γ and →."""
    root = FOLDER.parent
    for path in [root / "run.py", *Path(root, "rlcourse").rglob("*.py"), *root.glob("tools/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
                (".read_text", ".write_text")
            ):
                assert "utf-8" in ast.unparse(node), f"{path.name}, line {node.lineno}"


@each_lesson
def test_pictures_hints_and_quizzes_are_saved(path):
    outputs = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", ())]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    code = "\n".join(code_cells(path.name))
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert html.count(">Hint 1</summary>") == code.count(".check(") - code.count("challenge.check(")
    assert ("✓ Right." in html) == ("quiz" in code)


def globals_read(table):
    own = {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return own.union(*map(globals_read, table.get_children()))


def bound_and_borrowed(source):
    """The names that a cell binds; and those it takes from other cells, or its functions keep."""
    top = symtable.symtable(source, "cell", "exec")
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    kept = [globals_read(child) for child in top.get_children() if child.get_name() in bound]
    return bound, (globals_read(top) - bound).union(*kept)


@each_lesson
def test_cells_can_be_rerun_in_any_order(path):
    """A name that passes between cells is bound in only one, so no later cell can replace it."""
    bound, borrowed = zip(*map(bound_and_borrowed, code_cells(path.name)), strict=True)
    bindings = Counter(name for names in bound for name in names)
    assert not {name for name in set().union(*borrowed) if bindings[name] > 1}


@pytest.mark.parametrize(
    ("name", "starts"), [("12_1", "2 3a 3b 4 5 6"), ("12_2", "3"), ("12_5", "2 3 4 5")]
)
def test_a_sitting_needs_only_the_set_up_cells_where_the_lesson_says_so(name, starts):
    sittings = [""]
    for cell in nbformat.read(lessons([name])[0], 4).cells:
        if cell.cell_type == "code":
            sittings[-1] += f"{cell.source}\n"
        elif re.search(rf"^## (1|{starts.replace(' ', '|')})\. ", cell.source, re.MULTILINE):
            sittings.append("")
    set_up, *sittings = sittings
    assert len(sittings) == len(starts.split()) + 1
    for sitting in sittings:
        bound, borrowed = bound_and_borrowed(set_up + sitting)
        assert not borrowed - bound - set(vars(builtins))
