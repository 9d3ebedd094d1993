"""Holds for every exercise and quiz of every lesson."""

import importlib
import inspect
import pkgutil
import re

import pytest

from rlcourse import exercises
from rlcourse.exercises.kit import Exercise
from rlcourse.exercises.program import Program
from rlcourse.exercises.quiz import Quiz
from rlcourse.exercises.solution import as_typed
from tools.notebooks import code_cells, lessons


def every(kind):
    found = {}
    for module in pkgutil.walk_packages(exercises.__path__, "rlcourse.exercises."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if isinstance(value, kind):
                found.setdefault(id(value), pytest.param(value, id=f"{module.name[19:]}.{name}"))
    return list(found.values())


def stub(*arguments):
    raise NotImplementedError


@pytest.mark.parametrize("exercise", every(Exercise))
def test_the_solution_passes_and_the_stub_does_not(exercise):
    assert not any(isinstance(a, Exception) for a in exercise._answers(exercise.reference))

    def mine(*arguments):
        return exercise.reference(*arguments)

    assert exercise.check(mine).passed
    assert exercise.current().__wrapped__ is mine
    assert exercise.check(stub).status == "unsolved"
    assert exercise.current() is exercise.reference
    assert exercise.hints


@pytest.mark.parametrize("exercise", every(Exercise))
def test_each_usual_mistake_gets_its_own_message(exercise):
    assert len(exercise.mistakes) >= 2
    for message, mistake in exercise.mistakes.items():
        verdict = exercise.check(mistake)
        assert (verdict.status, verdict.message) == ("wrong", message)


@pytest.mark.parametrize("program", every(Program))
def test_a_programs_stub_is_unsolved_and_its_trials_describe_themselves(program):
    assert program.check(lambda *arguments, **keywords: stub()).status == "unsolved"
    assert program.current() is program.reference
    assert program.hints
    assert all(trial.__doc__ for trial in program.trials)


@pytest.mark.parametrize("quiz", every(Quiz))
def test_every_option_is_explained_and_one_is_right(quiz):
    for question in quiz.questions:
        assert len(dict(question.options)) == len(question.wrong) + 1 >= 3
        assert all(len(why) > 20 for _, why in question.options)
        assert question._repr_html_().count("✓ Right.") == 1


@pytest.mark.parametrize("path", lessons()[1:], ids=lambda path: path.stem)
def test_each_solution_shown_passes_when_pasted_over_its_stub(path):
    cells = code_cells(path.name)
    notebook, checked = {}, []
    exec(next(cell for cell in cells if "use_style()" in cell), notebook)
    for cell in cells:
        for name, function in re.findall(
            r"^ex\.(?!challenge)(\w+)\.check\((\w+)\)", cell, re.MULTILINE
        ):
            exercise = getattr(notebook["ex"], name)
            exec(cell, notebook)
            stub_takes = list(inspect.signature(notebook[function]).parameters)
            exec(as_typed(exercise.reference), notebook)
            assert list(inspect.signature(notebook[function]).parameters) == stub_takes
            assert exercise.check(notebook[function]).passed, name
            checked.append(exercise)
    assert len(checked) == "".join(cells).count("raise NotImplementedError") > 0
