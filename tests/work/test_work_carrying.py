"""What moves from an old copy into a new one, and what the learner is told."""

import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from small_course import NAME, Course, at, exercise, lesson_cells, shown, solve

from rlcourse.saved.standing import read_standing
from tools.work.notes import is_note


def sources(cells):
    return [cell.source for cell in cells if not is_note(cell)]


def as_it_is(notebook):
    pass


def without_ids(notebook):
    notebook["nbformat_minor"] = 0
    for number, cell in enumerate(notebook["cells"]):
        del cell["id"]
        cell["metadata"]["id"] = f"colab{number}"


def without_ids_or_metadata(notebook):
    without_ids(notebook)
    notebook["metadata"] = {"colab": {"provenance": []}}


def renumbered(notebook):
    for number, cell in enumerate(notebook["cells"]):
        cell["id"] = f"cell-{number}"


def with_crlf(notebook):
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace("\n", "\r\n") + "\r\n"


EDITORS = [as_it_is, without_ids, without_ids_or_metadata, renumbered, with_crlf]


def save_with(editor, path):
    notebook = json.loads(path.read_bytes())
    editor(notebook)
    path.write_text(json.dumps(notebook), encoding="utf-8")


@pytest.mark.parametrize("editor", EDITORS)
def test_answers_and_added_cells_move_and_the_rest_is_new(course, editor):
    with course.learner() as cells:
        solve(cells, "td_update")
        cells[4].source = cells[4].source.replace("0.9", "0.99")
        cells[8].source = "settings = {'alpha': 0.1}"
        cells.insert(5, new_markdown_cell("My note"))
    save_with(editor, course.copy)
    before = course.copy.read_bytes()
    assert "up to date" in course.refresh()
    assert course.copy.read_bytes() == before

    with course.author() as cells:
        cells[6] = exercise("sarsa", arguments="x, y")
        del cells[7]
    said = course.refresh()

    expected = sources(nbformat.read(course.lesson, 4).cells)
    expected[4] = expected[4].replace("raise NotImplementedError", "return x  # mine")
    expected[8] = "settings = {'alpha': 0.1}"
    expected.insert(6, "My note")
    assert [text.replace("\r", "").strip() for text in sources(course.cells)] == expected
    assert course.old_copies() == [before]
    for told in (said, course.cells[0].source):
        assert "2 answers and 1 added cell" in told
        assert told.count("Not carried over") == 1
        assert "study(maze, gamma=0.99" in told


def test_answers_follow_their_exercises_when_those_change_places(course):
    with course.learner() as cells:
        solve(cells, "td_update", "return 1")
        solve(cells, "sarsa", "return 2")
    with course.author() as cells:
        cells[2:7] = cells[5:7] + cells[2:5]
    course.refresh()
    assert at(course.cells, "return 2") == at(course.cells, "Exercise 2") + 1
    assert at(course.cells, "return 1") == at(course.cells, "Exercise 1") + 1


def test_a_pass_is_kept_as_an_earlier_one_until_its_cell_runs_again(course):
    with course.learner() as cells:
        solve(cells, "td_update")
        solve(cells, "sarsa", status="wrong")
        cells[8].source = "settings = {'alpha': 0.1}"
        cells[9].outputs = [shown("passed")]
    for _ in range(2):
        course.update()
        assert read_standing(course.copy).statuses == {
            "td_update": "passed earlier",
            "sarsa": "wrong",
            "challenge": "passed earlier",
        }
    with course.learner() as cells:
        (output,) = cells[at(cells, "def td_update")].outputs
        assert output.data["text/plain"] == (
            "Before this lesson was updated: Correct. Run this cell to check it again."
        )
        solve(cells, "td_update")
    assert read_standing(course.copy).status("td_update") == "passed"


@pytest.mark.parametrize(
    ("stub", "status"),
    [
        (exercise("sarsa", arguments="x, gamma"), "unsolved"),
        (exercise("sarsa", '"""Clearer."""\n    raise NotImplementedError'), "passed earlier"),
    ],
)
def test_a_changed_stub_is_shown_above_the_answer(course, stub, status):
    with course.learner() as cells:
        solve(cells, "sarsa")
    with course.author() as cells:
        cells[6] = stub
    said = course.refresh()
    assert stub.source in course.cells[at(course.cells, "# mine") - 1].source
    assert read_standing(course.copy).status("sarsa") == status
    assert ("`sarsa` has changed" in said) == (status == "unsolved")


@pytest.mark.parametrize("successors", [[], [exercise("on_policy")]])
def test_an_answer_to_a_removed_or_renamed_exercise_stays_as_text(course, successors):
    with course.learner() as cells:
        solve(cells, "sarsa", "return '```'  # mine")
        cells.append(exercise("sarsa", "return 'again'"))
    with course.author() as cells:
        cells[6:7] = successors
    assert "no longer has the exercise `sarsa`" in course.refresh()
    course.update()
    for text in ("# mine", "'again'"):
        assert course.cells[at(course.cells, text)].cell_type == "markdown"
    assert "``````python" in course.cells[at(course.cells, "# mine")].source
    assert sum("def on_policy" in text for text in sources(course.cells)) == len(successors)


def test_an_answer_in_an_added_cell_counts_with_or_without_its_stub(course):
    with course.learner() as cells:
        cells[6] = exercise("sarsa", "return 2", status="passed")
        cells.insert(4, exercise("td_update", "return 1", status="passed"))
    course.update()
    assert at(course.cells, "return 1") == at(course.cells, "NotImplementedError") + 1
    assert at(course.cells, "def sarsa") == at(course.cells, "return 2")
    assert read_standing(course.copy).passed == ["td_update", "sarsa"]
    with course.author() as cells:
        cells[4] = exercise("td_update", arguments="x, y")
    assert "`td_update` has changed" in course.refresh()
    assert read_standing(course.copy).passed == ["sarsa"]


def test_a_deleted_stub_does_not_come_back_to_replace_its_answer(course):
    with course.learner() as cells:
        solve(cells, "td_update")
        cells[3].source += "\n" + exercise("sarsa", "return 2").source
        del cells[6]
    course.update()
    assert at(course.cells, "def sarsa") == at(course.cells, "def td_update")


def test_a_helper_stays_above_the_answer_that_uses_it(course):
    with course.learner() as cells:
        solve(cells, "sarsa", "return helper(x)")
        cells.insert(6, new_code_cell("def helper(x):\n    return x"))
    with course.author() as cells:
        cells.insert(2, cells.pop(6))
    course.refresh()
    assert at(course.cells, "def helper") == at(course.cells, "def sarsa") - 1


def test_a_cell_added_under_a_rewritten_one_comes_after_what_replaced_it(course):
    with course.learner() as cells:
        cells.insert(5, new_code_cell("print(result)"))
    with course.author() as cells:
        cells[4:5] = [new_code_cell("a = 1"), new_code_cell("result = a")]
    course.refresh()
    assert at(course.cells, "print(result)") == at(course.cells, "result = a") + 1


def test_added_cells_keep_their_attachments_outputs_and_widgets(course):
    picture = new_markdown_cell("![](attachment:a.png)", attachments={"a.png": {"image/png": "AA"}})
    plot = new_code_cell("plot()", outputs=[new_output("display_data", {"image/png": "AA"})])
    notebook = course.read()
    notebook.cells = [picture, *notebook.cells, plot]
    notebook.metadata.widgets = {"theirs": {}}
    nbformat.write(notebook, course.copy)
    course.update()
    assert (course.cells[1], course.cells[-1]) == (picture, plot)
    assert course.read().metadata.widgets == {"theirs": {}}


def test_a_tab_that_saves_the_old_version_again_loses_nothing(course):
    with course.learner() as cells:
        solve(cells, "td_update", "return 1")
    tab = course.read()
    course.update()
    solve(tab.cells, "sarsa", "return 2")
    nbformat.write(tab, course.copy)
    assert "2 answers" in course.refresh()
    assert at(course.cells, "is new") < at(course.cells, "return 1") < at(course.cells, "return 2")
    assert len(course.old_copies()) == 2


def test_an_answer_typed_into_the_courses_own_file_outlives_git_restore(course):
    with course.author() as cells:
        solve(cells, "sarsa")
    assert f"git restore notebooks/{NAME}" in course.refresh()
    course.publish(lesson_cells())
    assert "1 answer." in course.refresh()
    assert at(course.cells, "# mine") == at(course.cells, "def sarsa")


def is_trusted(course):
    return NotebookNotary().check_signature(nbformat.read(course.copy, 4))


@pytest.mark.parametrize(
    ("data", "was_trusted", "trusted"),
    [
        ({"image/png": "AA"}, False, True),
        ({"text/html": "<script>1</script>"}, False, False),
        ({"text/html": "<script>1</script>"}, True, True),
    ],
)
def test_trust_is_kept_but_never_given_to_foreign_html(course, data, was_trusted, trusted):
    assert is_trusted(course)
    with course.learner() as cells:
        solve(cells, "sarsa")
        cells[6].outputs[0].data["text/html"] += "<script>2</script>"
        cells.append(new_code_cell("show()", outputs=[new_output("display_data", data)]))
    if was_trusted:
        NotebookNotary().sign(nbformat.read(course.copy, 4))
    said = course.update()
    assert is_trusted(course) == trusted == ("does not trust" not in said)
    assert course.cells[-1].outputs[0].data == data
    assert b"<script>2" not in course.copy.read_bytes()


@settings(max_examples=25)
@given(
    places=st.lists(st.integers(0, 10), max_size=5),
    solved=st.sets(st.sampled_from(["td_update", "sarsa"])),
    order=st.permutations(range(10)),
    kept=st.integers(0, 10),
    editor=st.sampled_from(EDITORS),
)
def test_however_a_lesson_changes_each_piece_of_work_is_there_once(
    tmp_path_factory, places, solved, order, kept, editor
):
    course = Course(tmp_path_factory.mktemp("course"))
    with course.learner() as cells:
        for name in solved:
            solve(cells, name, f"return 'my {name}'")
        for number, place in enumerate(places):
            cells.insert(place, new_code_cell(f"mine_{number} = 0"))
    save_with(editor, course.copy)
    with course.author() as cells:
        cells[:] = [cells[i] for i in order[:kept]]
    course.refresh()
    course.update()
    mine = [f"mine_{number}" for number in range(len(places))] + [f"my {name}" for name in solved]
    positions = {at(course.cells, text) for text in mine}
    others = [cell for i, cell in enumerate(course.cells) if i not in positions]
    lesson = sources(nbformat.read(course.lesson, 4).cells)
    assert sources(others) == [
        text for text in lesson if not any(f"def {name}(" in text for name in solved)
    ]
