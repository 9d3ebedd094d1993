"""`rl.progress`, for a learner and for a teacher."""

import re

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_notebook, new_output
from small_course import NAME, lesson_cells, shown, solve

import rlcourse as rl
from rlcourse.saved.checks import checked_in
from rlcourse.saved.lessons import LESSONS
from rlcourse.saved.standing import read_standing
from tools.notebooks import FOLDER, lessons


def hand_in(path, *solved, cells=None):
    cells = cells or lesson_cells()
    for name in solved:
        solve(cells, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells), path)
    return path


def page(progress):
    return BeautifulSoup(progress._repr_html_(), "html.parser")


def test_the_list_of_lessons_agrees_with_the_notebooks_and_the_start_page():
    start = "\n".join(cell.source for cell in nbformat.read(lessons()[0], 4).cells)
    table = re.findall(r"^\| \d+ \| \[(.+?)\]\((.+?)\)", start, re.MULTILINE)
    assert [(lesson.title, lesson.file) for lesson in LESSONS] == table
    assert {lesson.file for lesson in LESSONS} == {path.name for path in lessons()[1:]}
    for lesson in LESSONS:
        cells = nbformat.read(FOLDER / lesson.file, 4).cells
        checked = [name for cell in cells for name in checked_in(cell)]
        assert checked == [*lesson.exercises, *["challenge"] * lesson.has_challenge]
        standing = read_standing(FOLDER / lesson.file)
        assert (standing.lesson, standing.passed, list(standing.statuses)) == (lesson, [], checked)
        assert not standing.challenge


def test_a_learner_sees_the_count_and_a_link_to_the_next_exercise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Colab" in page(rl.progress()).text
    hand_in(tmp_path / NAME)
    assert page(rl.progress()).a["href"] == NAME

    cells = nbformat.read(FOLDER / NAME, 4).cells
    hand_in(tmp_path / NAME, "first_visit_returns", "sarsa", cells=cells)
    (tmp_path / LESSONS[0].file).write_bytes(b"")
    shown = page(rl.progress())
    assert "passed 2 of 18" in shown.text
    assert "the file is empty" in shown.text
    assert shown.a.text == "Exercise 2: the TD(0) update"
    (heading,) = [cell for cell in cells if "### Exercise 2" in cell.source]
    assert shown.a["href"] == f"{NAME}#cell-id={heading.id}"


def test_a_teacher_gets_a_row_for_each_notebook(tmp_path):
    hand_in(tmp_path / "b" / "Copy of homework (1).IPYNB", "sarsa", "td_update")
    hand_in(tmp_path / "a" / NAME, "sarsa")
    hand_in(tmp_path / "a" / NAME.replace(".", ".before-2027-01-04-2."))
    hand_in(tmp_path / "a" / ".ipynb_checkpoints" / NAME)
    hand_in(tmp_path / "c.ipynb.txt", cells=[new_code_cell("1 + 1")])
    (tmp_path / "d.ipynb").write_bytes(b"{")
    (tmp_path / "e.zip").write_bytes(b"")
    frame = rl.progress(tmp_path).to_frame()
    assert list(frame.folder) == ["", "", "", "a", "b"]
    assert list(frame.passed) == [pd.NA, pd.NA, pd.NA, 1, 2]
    assert list(frame.exercises[3:]) == [6, 6]
    assert list(frame.lesson[3:]) == ["Maze experiments"] * 2
    assert "td_update" in frame.remaining[3]
    for note, cause in zip(frame.note, ["no exercise", "cut short", "unpack"], strict=False):
        assert cause in note


def test_names_stay_text_and_nothing_is_run(tmp_path):
    name = "`a` &lt; $x$ 'é'.ipynb"
    cells = lesson_cells()
    cells[1].source = f"open({str(tmp_path / 'ran')!r}, 'w')"
    hand_in(tmp_path / name, cells=cells)
    assert page(rl.progress(tmp_path)).td.text == name
    assert not (tmp_path / "ran").exists()


def test_a_heading_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = nbformat.read(FOLDER / NAME, 4).cells
    cells[7].source = '### "><img src=x>'
    hand_in(tmp_path / NAME, "first_visit_returns", cells=cells)
    assert page(rl.progress()).a.text == '"><img src=x>'
    assert not page(rl.progress()).img


RUNNING = shown("passed", "Running on your `sarsa`.", "display_data")
BOTH = "ex.sarsa.check(f)\nex.td_update.check(g)"


@pytest.mark.parametrize(
    ("source", "outputs", "passed"),
    [
        ("ex.sarsa.check(f)", [new_output("stream", text="✓"), shown("passed")], ["sarsa"]),
        ("ex.sarsa.check(f)", [], []),
        ("ex.sarsa.check(f)", [new_output("error", ename="NameError")], []),
        ("# ex.sarsa.check(f)", [shown("passed")], []),
        ("ex.sarsa.current()\nex.td_update.check(g);", [RUNNING], []),
        (BOTH, [shown("passed")], ["td_update"]),
        (BOTH, [shown("passed", kind="display_data"), shown("wrong")], ["sarsa"]),
    ],
)
def test_only_a_checks_own_verdict_counts(tmp_path, source, outputs, passed):
    cells = [*lesson_cells(), new_code_cell(source, outputs=outputs)]
    assert read_standing(hand_in(tmp_path / NAME, cells=cells)).passed == passed


def test_a_wrong_or_empty_folder_is_named(tmp_path):
    assert rl.progress(tmp_path).to_frame().empty
    assert str(tmp_path) in page(rl.progress(tmp_path)).text
    with pytest.raises(FileNotFoundError, match="missing"):
        rl.progress(tmp_path / "missing")
    with pytest.raises(NotADirectoryError, match="Give a folder"):
        rl.progress(hand_in(tmp_path / NAME))
