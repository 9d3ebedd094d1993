"""From answered notebooks of 0.1.1 to today's lessons, with git. These need the history."""

import io
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest

from rlcourse.exercises import maze
from rlcourse.exercises.solution import as_typed
from rlcourse.saved.checks import checked_in
from rlcourse.saved.files import parse
from rlcourse.saved.standing import read_standing
from tools.notebooks import FOLDER, lessons
from tools.publish import ROOT
from tools.work.editions import RELEASED, Edition, Shelf
from tools.work.notes import is_note
from tools.work.stubs import stubs_in

RELEASE = "3b7fb7a"


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    settings += ["-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *settings, *arguments], cwd=folder, capture_output=True)


def commit_all(folder):
    git(folder, "add", "--all").check_returncode()
    git(folder, "commit", "--message", "A version").check_returncode()


@pytest.fixture
def released(tmp_path):
    if not shutil.which("git") or git(ROOT, "cat-file", "-e", RELEASE).returncode:
        pytest.skip(f"Commit {RELEASE} is not here; `git fetch --unshallow` brings it.")
    archive = git(ROOT, "archive", "--format=zip", RELEASE, "notebooks", ".gitignore")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(tmp_path / "origin")
    return tmp_path / "origin"


def answer_everything(path):
    """Return the sources of the learner's cells: an answer to each exercise, and a note."""
    notebook, mine = nbformat.read(path, 4), []
    for cell in notebook.cells:
        for name in checked_in(cell):
            if path.name == "maze_experiments.ipynb":
                cell.source = f"{as_typed(getattr(maze, name).reference)}\nex.{name}.check({name})"
            else:
                cell.source = cell.source.replace("raise NotImplementedError", f"return '{name}'")
            shown = cell.outputs[0].data
            shown["text/html"] = shown["text/html"].replace("<b></b>", "<b>✓</b>")
            mine.append(cell.source)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My summary"))
    nbformat.write(notebook, path)
    return [*mine, "My summary"]


def test_the_upgrade_step_brings_every_answer_across(released, tmp_path):
    git(released, "init").check_returncode()
    commit_all(released)
    clone = tmp_path / "clone"
    git(tmp_path, "clone", released, clone).check_returncode()
    mine = {path.name: answer_everything(path) for path in clone.glob("notebooks/*.ipynb")}
    before = {name: (clone / "notebooks" / name).read_bytes() for name in mine}
    for name in ("notebooks", "tools"):
        shutil.copytree(ROOT / name, released / name, dirs_exist_ok=True)
    shutil.copy(ROOT / ".gitignore", released)
    commit_all(released)
    assert b"would be overwritten" in git(clone, "pull", "--no-rebase").stderr

    (clone / "notebooks").rename(clone / "work")
    git(clone, "pull", "--no-rebase").check_returncode()
    said = subprocess.check_output([sys.executable, "-m", "tools.work"], cwd=clone, text=True)

    assert git(clone, "status", "--porcelain").stdout == b""
    assert "Not carried" not in said
    assert sum(map(len, mine.values())) - len(mine) == 34
    for name, sources in mine.items():
        (old,) = clone.glob(f"work/{name.replace('.', '.before-*.')}")
        assert old.read_bytes() == before[name]
        cells = [c for c in nbformat.read(clone / "work" / name, 4).cells if not is_note(c)]
        today = {cell.source for cell in nbformat.read(FOLDER / name, 4).cells}
        assert sorted(cell.source for cell in cells if cell.source not in today) == sorted(sources)
        assert len(cells) == len(today) + 1
        assert len(read_standing(old).passed) == len(sources) - 1
        assert read_standing(clone / "work" / name).earlier == read_standing(old).passed

    assert b"passed 0 of" in lessons()[0].read_bytes()
    assert b"passed 0 of" not in (clone / "work" / lessons()[0].name).read_bytes()

    names = {}
    cells = nbformat.read(clone / "work" / "maze_experiments.ipynb", 4).cells
    exec(next(cell.source for cell in cells if "use_style()" in cell.source), names)
    for source in mine["maze_experiments.ipynb"][:-1]:
        definition, _, check = source.rpartition("\n")
        exec(definition, names)
        assert eval(check, names).passed


def test_the_released_editions_are_those_of_the_release(released):
    shelf = Shelf(RELEASED)
    for path in released.glob("notebooks/*.ipynb"):
        assert Edition.of(parse(path.read_bytes())) in shelf.of(path.name)


@pytest.mark.parametrize("path", lessons()[1:], ids=lambda path: path.stem)
def test_every_cell_that_asks_for_an_answer_is_known_as_a_stub(path):
    cells = parse(path.read_bytes())["cells"]
    stubs = stubs_in(cells)
    asking = re.compile(r"# replace|\.check\(|^(lake|ladder)_settings = ", re.MULTILINE)
    code = {i: cell["source"] for i, cell in enumerate(cells) if cell["cell_type"] == "code"}
    assert set(stubs) == {i for i, source in code.items() if asking.search(source)}
    assert len({(stub.exercise, stub.part) for stub in stubs.values()}) == len(stubs)
