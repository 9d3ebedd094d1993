"""Nothing is overwritten, whatever happens to the files or the run."""

import errno
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_course import NAME, Course, at, shown, solve

from tools.publish import ROOT
from tools.work import disk, trust
from tools.work.__main__ import START_PAGE, main

RUN = "import sys, pathlib, tools.work.__main__ as work; work.main(pathlib.Path(sys.argv[1]))"


@pytest.fixture
def due(course):
    """The bytes of an answered copy, whose lesson has since changed."""
    with course.learner() as cells:
        solve(cells, "sarsa")
    with course.author():
        pass
    return course.copy.read_bytes()


def test_with_nothing_to_do_nothing_is_written_and_nothing_heavy_is_imported(course):
    with course.learner() as cells:
        solve(cells, "sarsa")
    lesson = json.loads(course.lesson.read_bytes())
    lesson["cells"][4]["outputs"] = [shown("unsolved", "A new output is no change.")]
    course.lesson.write_text(json.dumps(lesson))
    before = course.files()
    code = f"{RUN}; print({{'numpy', 'nbformat', 'rlcourse'}} & set(sys.modules))"
    said = subprocess.check_output([sys.executable, "-c", code, course.root], cwd=ROOT, text=True)
    assert said == "Your copies in work/ are up to date.\nset()\n"
    assert course.files() == before


def test_an_unused_copy_is_kept_out_of_sight(course):
    before = course.copy.read_bytes()
    assert "written nothing" in course.update()
    assert course.old_copies() == []
    assert [path.read_bytes() for path in course.work.glob(".unused/*")] == [before]


def test_old_copies_never_share_a_name(course, due):
    kept = set()
    for _ in range(3):
        kept.add(course.copy.read_bytes())
        course.update()
    assert set(course.old_copies()) == kept
    assert len(kept) == 3


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_fault_at_any_step_loses_nothing_and_the_next_run_finishes(tmp_path, monkeypatch, fault):
    for step in itertools.count():
        (tmp_path / str(step)).mkdir()
        course = Course(tmp_path / str(step))
        with course.learner() as cells:
            solve(cells, "sarsa")
        with course.author():
            pass
        before, calls = course.copy.read_bytes(), itertools.count()

        def failing(function, step=step, calls=calls):
            def call(*arguments):
                if next(calls) == step:
                    raise fault
                return function(*arguments)

            return call

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing(os.fsync))
            patch.setattr(Path, "replace", failing(Path.replace))
            try:
                said = course.refresh()
            except KeyboardInterrupt:
                said = "No space left"
        if next(calls) <= step:
            break
        if course.copy.read_bytes() == before:
            assert "No space left" in said
        else:
            assert course.old_copies() == [before]
            assert "left as it was" not in said
        assert not list(course.work.glob(".*.draft"))
        course.refresh()
        assert course.old_copies() == [before]
        assert at(course.cells, "is new") < at(course.cells, "# mine")
    assert step >= 4


def test_a_save_during_a_refresh_is_not_overwritten(course, due, monkeypatch):
    saved = due.replace(b"# mine", b"# later")
    with monkeypatch.context() as patch:
        patch.setattr(trust, "trust", lambda _: course.copy.write_bytes(saved))
        assert "another program saved it" in course.refresh()
    assert course.copy.read_bytes() == saved
    course.refresh()
    assert at(course.cells, "is new") < at(course.cells, "# later")


def test_runs_at_the_same_time_do_the_work_once(course, due):
    command = [sys.executable, "-c", RUN, course.root]
    runs = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(b"Updated" in run.communicate()[0] for run in runs) == [False, True]
    assert course.old_copies() == [due]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:900], "cut short"),
        (lambda data: data.replace(b"\n", b"\n<<<<<<< Updated upstream\n", 1), "git conflict"),
        (lambda data: b"\xff\xfa" + data, "not JSON text"),
        (lambda data: b"[]", "no list of cells"),
        (lambda data: data.replace(b'"source"', b'"text"', 1), "cell 1"),
    ],
)
def test_a_damaged_copy_is_kept_and_explained(course, due, damage, cause):
    course.copy.write_bytes(damage(due))
    assert cause in course.refresh()
    assert course.old_copies() == [damage(due)]
    assert cause in course.cells[0].source


def test_the_work_in_a_damaged_copy_is_taken_from_its_checkpoint(course, due):
    (course.work / ".ipynb_checkpoints").mkdir()
    (course.work / ".ipynb_checkpoints" / NAME.replace(".", "-checkpoint.")).write_bytes(due)
    course.copy.write_bytes(b"")
    assert "last checkpoint" in course.refresh()
    assert at(course.cells, "is new") < at(course.cells, "# mine")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_saved_by_notepad_is_read(course, due, encoding):
    course.copy.write_text(due.decode(), encoding=encoding, newline="\r\n")
    assert "1 answer." in course.refresh()
    course.copy.write_text(course.copy.read_text(encoding="utf-8"), encoding=encoding)
    assert "Jupyter cannot open it" in course.refresh()
    assert at(course.cells, "# mine")


def test_trouble_with_one_file_does_not_stop_the_next(course, due):
    course.lesson.with_name("a_damaged.ipynb").write_bytes(b"{")
    course.lesson.with_name("a_folder.ipynb").write_bytes(course.lesson.read_bytes())
    (course.work / "a_folder.ipynb").mkdir()
    said = course.refresh()
    assert "notebooks/a_damaged.ipynb cannot be read" in said
    assert "work/a_folder.ipynb is left as it was" in said
    assert course.old_copies() == [due]


def test_the_copy_of_a_removed_lesson_stays_and_is_mentioned_once(course, due):
    course.lesson.unlink()
    assert "no longer part of the course" in course.refresh()
    assert "up to date" in course.refresh()
    assert course.copy.read_bytes() == due


def test_the_command_fails_only_if_there_is_no_start_page(course, capsys):
    course.work.rename(course.root / "elsewhere")
    course.work.write_bytes(b"a file")
    assert main(course.root) == 1
    assert "cannot be refreshed" in capsys.readouterr().out
    assert disk.read(course.work) == b"a file"
    assert (course.root / "elsewhere" / START_PAGE).exists()


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


@given(st.data(), st.sampled_from([None, 7, "", "\ud800", [], [[]], {}, {"a": None}]))
def test_any_one_wrong_value_in_a_copy_is_survived(tmp_path_factory, data, wrong):
    course = Course(tmp_path_factory.mktemp("course"))
    with course.learner() as cells:
        solve(cells, "sarsa")
    notebook = json.loads(course.copy.read_bytes())
    places = list(places_in(notebook))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = wrong
    before = json.dumps(notebook).encode()
    course.copy.write_bytes(before)
    course.update()
    assert before in course.files().values()
    assert "is new" in course.copy.read_text(encoding="utf-8")
