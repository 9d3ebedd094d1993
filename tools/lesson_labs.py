"""Build a lesson's labs as its own cells do, running only the cells that each one needs."""

import ast
import contextlib
import io
import re
import symtable
from collections.abc import Iterator
from functools import cache

from rlcourse.labs.kit import Lab

from .notebooks import code_cells, lessons

ENDS_IN_A_LAB = re.compile(r"^(?:labs\.)?(\w+Lab)\(", re.MULTILINE)


def lesson_labs(words: list[str]) -> Iterator[tuple[str, Lab]]:
    """Each lab with its name, such as "maze_experiments RaceLab", if that holds one of `words`."""
    for path in lessons():
        notebook = _Notebook(code_cells(path.name))
        for index, cell in enumerate(notebook.cells):
            if found := ENDS_IN_A_LAB.search(cell):
                name = f"{path.stem} {found[1]}"
                if not words or any(word in name for word in words):
                    with contextlib.redirect_stdout(io.StringIO()):
                        lab = notebook.value_of(index)
                    yield name, lab


class _Notebook:
    def __init__(self, cells: list[str]) -> None:
        self.cells = cells
        self.names: dict = {"__name__": "lesson"}
        self.done: set[int] = set()

    def value_of(self, index: int) -> Lab:
        """Run a cell, and return its last expression."""
        self.prepare(index)
        tree = ast.parse(self.cells[index])
        last = ast.unparse(tree.body.pop())
        exec(ast.unparse(tree), self.names)
        return eval(last, self.names)

    def prepare(self, index: int) -> None:
        """Run the earlier cells that bind or fill a name which this one reads."""
        borrowed = _read(self.cells[index]) - _bound(self.cells[index])
        for earlier, cell in enumerate(self.cells[:index]):
            if earlier not in self.done and borrowed & self.changed_by(cell):
                self.done.add(earlier)
                self.prepare(earlier)
                exec(cell, self.names)

    def changed_by(self, cell: str) -> set[str]:
        """What a cell binds or fills, by itself or through a function from another cell."""
        sources = [other for other in self.cells if _read(cell) & _bound(other)]
        return _bound(cell).union(*map(_filled, [cell, *sources]))


@cache
def _read(cell: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)}


@cache
def _bound(cell: str) -> set[str]:
    symbols = symtable.symtable(cell, "cell", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}


@cache
def _filled(cell: str) -> set[str]:
    """The names that get an entry, as in `agents[name] = agent`."""
    entries = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Subscript))
    return {ast.unparse(entry.value) for entry in entries if isinstance(entry.ctx, ast.Store)}
