"""Exercises that are checked by behaviour, and that recognise the usual mistakes."""

import copy
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from IPython.display import display

from ..snapshot import snapshot
from .diagnosis import describe, leftovers, same, show, unwritten
from .guard import Endless, guard
from .markup import code, fold, prose
from .solution import as_typed
from .verdict import Verdict

RANDOM_CASES = 20
MAX_LINES, MAX_SECONDS = 500_000, 5  # for all the cases together


def case(**values: Any) -> dict[str, Any]:
    """The arguments of one trial, with each list turned into an array."""
    return {name: np.array(v) if isinstance(v, list) else v for name, v in values.items()}


def call(function: Callable, *arguments: Any) -> Any:
    return function(*arguments)


class Checked:
    """What equations and programs share: a check, folded hints, and a stand-in until it passes."""

    reference: Callable
    hints: Sequence[str]
    solved: Callable | None = None

    def check(self, function: Callable) -> Verdict:
        """Try your function, and say what is wrong if anything is."""
        if callable(function):
            verdict = self._judge(function)
        else:
            verdict = Verdict(
                "wrong", "Give `check` the function itself: its name, with no brackets."
            )
        self.solved = function if verdict.passed else None

        source = code(as_typed(self.reference))
        if verdict.passed:
            return replace(verdict, help=fold("Compare with the course's version", source))
        folded = fold("Solution", source)
        for number, hint in reversed(list(enumerate(self.hints, 1))):
            folded = fold(f"Hint {number}", f"<div>{prose(hint)}</div>{folded}")
        return replace(verdict, help=folded)

    def current(self) -> Callable:
        """Your function if it passed its last check and still would, else the course's.

        It keeps the helpers that it has now, so a later edit cannot break an open lab.
        """
        name = self.reference.__name__
        if self.solved and self._judge(self.solved).passed:
            display(Verdict("passed", f"Running on your `{name}`."))
            return self._safe_to_call(snapshot(self.solved))
        message = f"Running on the course's `{name}` until yours passes."
        if self.solved:
            message += " It did, but something that it uses has changed since. Check it again."
        display(Verdict("unsolved", message))
        return self.reference

    def _judge(self, function: Callable) -> Verdict:
        raise NotImplementedError

    def _safe_to_call(self, function: Callable) -> Callable:
        return function


@dataclass(eq=False)
class Exercise(Checked):
    """An equation to write. `reference` is the package's own, and is also the solution shown.

    Each case maps parameter names to values, which are passed by position. `random_case(rng)` makes
    one more, in which every argument varies. `mistakes` maps a message to a function that makes
    that mistake. `probe(function, *values)` gives what to compare, if the returned value is not
    enough: a gradient, say.
    """

    reference: Callable
    cases: Sequence[Mapping[str, Any]]
    mistakes: Mapping[str, Callable]
    hints: Sequence[str]
    probe: Callable = call
    random_case: Callable[[np.random.Generator], Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        if self.random_case is not None:  # the chosen cases come first: they are easier to follow
            rng = np.random.default_rng(0)
            self.cases = [*self.cases, *(self.random_case(rng) for _ in range(RANDOM_CASES))]

    def _safe_to_call(self, function: Callable) -> Callable:
        altered = []

        def watched(*arguments: Any) -> Any:
            before = [*map(_copy, arguments)]
            answer = function(*arguments)
            altered.append(not same(before, arguments))
            return answer

        self._answers(watched)
        return _on_copies(function) if any(altered) else function

    def _judge(self, function: Callable) -> Verdict:
        try:
            with guard(function, MAX_LINES, MAX_SECONDS):
                answers = self._answers(function)
        except Endless as endless:
            return Verdict("wrong", endless.explanation())
        if all(isinstance(answer, NotImplementedError) or answer is ... for answer in answers):
            return unwritten(answers[0])
        expected = self._answers(self.reference)
        failed = [i for i, answer in enumerate(answers) if not same(answer, expected[i])]
        if not failed:
            return Verdict("passed", f"Correct on each of the {len(self.cases)} cases.")

        i, message = self._diagnose(function, answers, expected, failed)
        tried = "\n          ".join(show(value, f"{k} = ") for k, value in self.cases[i].items())
        outcome = "raised  " if isinstance(answers[i], Exception) else "returned"
        evidence = (
            f"tried     {tried}\nexpected  {show(expected[i])}\n{outcome}  {show(answers[i])}"
        )
        return Verdict("wrong", message, evidence)

    def _diagnose(
        self, function: Callable, answers: list, expected: list, failed: list[int]
    ) -> tuple[int, str]:
        """The case to show, and what to say about it."""
        usual = {message: self._answers(wrong) for message, wrong in self.mistakes.items()}
        for message, mistaken in usual.items():
            if all(map(same, answers, mistaken)):
                return failed[0], message
        if names := leftovers(function):
            return failed[0], (
                f"Your function uses `{names[0]}`, which is not one of its arguments. If you did "
                "not mean that, it is left over from another cell."
            )
        # With two mistakes at once, no pattern fits every case, but one case may show just one.
        for i in failed:
            for message, mistaken in usual.items():
                if same(answers[i], mistaken[i]) and not isinstance(answers[i], Exception):
                    return i, f"This case suggests a usual mistake. {message}"
        return failed[0], describe(answers[failed[0]], expected[failed[0]])

    def _answers(self, function: Callable) -> list:
        answers = []
        for arguments in self.cases:
            try:
                with warnings.catch_warnings(action="ignore"):
                    answers.append(self.probe(function, *copy.deepcopy([*arguments.values()])))
            except Exception as error:
                answers.append(error)
        return answers


def _copy(value: Any) -> Any:
    return value.clone() if hasattr(value, "clone") else copy.copy(value)  # clone keeps gradients


def _on_copies(function: Callable) -> Callable:
    """An answer such as `reward *= weight` is right, but must not spoil the lesson's own data."""
    return functools.wraps(function)(lambda *arguments: function(*map(_copy, arguments)))
