import contextlib
from collections import deque
from fractions import Fraction

import numpy as np
import pytest
import torch

import rlcourse as rl
from rlcourse.exercises import cartpole, optimization, queue, trucks
from rlcourse.exercises import foundations as ex
from rlcourse.exercises.kit import Exercise
from rlcourse.exercises.quiz import Question


def in_place(Q, s, a, r, s2, done, alpha, gamma):
    Q[s, a] = (1 - alpha) * Q[s, a] + alpha * (r + gamma * (1 - done) * np.max(Q[s2, :]))
    return Q[s, a]


@pytest.mark.parametrize(
    ("exercise", "function"),
    [
        (ex.q_learning_update, in_place),
        (
            ex.discounted_return,
            lambda r, g: sum(Fraction(g) ** k * Fraction(x) for k, x in enumerate(r)),
        ),
        (queue.freed_chances, lambda busy, p: deque(queue.freed_chances.reference(busy, p))),
        (ex.expected_value, lambda xs, ps: sum(x * p for x, p in zip(xs, ps, strict=True))),
        (ex.discounted_return, lambda r, g: np.float32(np.polyval(r[::-1], g))),
        (ex.kl_divergence, lambda p, q: np.nansum(p * (np.log(p) - np.log(q)))),
        (ex.clipped_objective, lambda r, A, e: A * (min(r, 1 + e) if A > 0 else max(r, 1 - e))),
    ],
)
def test_any_correct_formulation_passes(exercise, function):
    assert exercise.check(function).passed
    assert exercise.check(function).passed


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rewards, gamma: None, "returned nothing"),
        (lambda rewards, gamma: rewards[9], "raised an error at `"),
        (lambda rewards: 0, "takes 1 positional argument"),
        (lambda rewards, gamma: rewards, "shape (3,); it should return a single value"),
        (lambda rewards, gamma: 99, "expected  13.24\nreturned  99"),
        (13.24, "the function itself"),
    ],
)
def test_an_unusual_mistake_is_described(function, message):
    assert message in repr(ex.discounted_return.check(function))


def test_text_in_checks_and_quizzes_stays_text():
    html = ex.discounted_return.check(lambda *_: "<b>x</b>")._repr_html_()
    html += Question("<b>x</b>", ("<b>x</b>", "<b>x</b>"), {})._repr_html_()
    assert "<b>x</b>" not in html
    assert html.count("&lt;b&gt;x") == 4


def test_hints_open_one_at_a_time_and_end_in_the_packages_own_source():
    html = ex.discounted_return.check(lambda *_: 0)._repr_html_()
    assert html.index("Hint 1") < html.index("Hint 2") < html.index("def discounted_return")
    assert html.index("def discounted_return") < html.index("</details>")


def test_an_answer_that_alters_its_arguments_passes_and_spoils_no_data():
    def ips_terms(target, logged, reward):
        reward *= target / logged
        return reward

    def actor_loss(log_probs, advantages):
        advantages *= -1
        return (log_probs * advantages).mean()

    assert trucks.ips.check(ips_terms).passed and cartpole.actor_loss.check(actor_loss).passed
    reward, advantages, log_probs = np.ones(2), torch.ones(2), torch.ones(2, requires_grad=True)
    assert trucks.ips.current()(np.ones(2), np.full(2, 0.5), reward).tolist() == [2, 2]
    cartpole.actor_loss.current()(log_probs, advantages).backward()
    assert reward.tolist() == advantages.tolist() == [1, 1]
    assert log_probs.grad.tolist() == [-0.5, -0.5]


def test_an_answer_is_dropped_while_a_function_that_it_calls_is_wrong(capsys):
    def unwritten(rewards, gamma):
        raise NotImplementedError

    def mine(rewards, gamma):
        return helper(rewards, gamma)

    exercise, helper = ex.discounted_return, unwritten
    assert "calls `unwritten`, which is not written" in exercise.check(mine).message
    assert "Not solved yet" in exercise.check(unwritten).message
    helper = exercise.reference
    assert exercise.check(mine).passed and exercise.current().__wrapped__ is mine
    helper = max
    assert exercise.current() is exercise.reference
    assert "something that it uses has changed" in capsys.readouterr().out


def test_an_answer_in_use_keeps_the_helper_that_it_passed_with():
    notebook = {}
    exec("def weight(gamma, k): return gamma**k", notebook)
    exec("def mine(rs, g): return sum(weight(g, k) * r for k, r in enumerate(rs))", notebook)
    assert ex.discounted_return.check(notebook["mine"]).passed
    in_a_lab = ex.discounted_return.current()
    exec("def weight(gamma, k): return 0", notebook)
    assert in_a_lab([1, 2], 0.5) == 2


@pytest.mark.parametrize(
    ("exercise", "function", "advice"),
    [
        (cartpole.actor_loss, lambda log_probs, A: -np.mean(log_probs * A), "its own methods"),
        (cartpole.ppo_loss, lambda new, old, A, epsilon: np.exp(new - old), "its own methods"),
        (cartpole.actor_loss, lambda log_probs, A: min(log_probs, A), "element by element"),
        (trucks.ips, lambda target, logged, reward: target and reward, "element by element"),
        (optimization.city_probabilities, lambda scores, _: torch.softmax(scores), "`dim`"),
        (ex.clipped_objective, lambda r, A, epsilon: np.min(r * A, A), "`min(a, b)`"),
        (queue.differential_sarsa_update, lambda Q, average, *_: (Q, average), "whole table"),
    ],
)
def test_a_misleading_error_gets_advice(exercise, function, advice):
    assert advice in exercise.check(function).message


def test_a_variable_left_over_from_another_cell_is_named():
    notebook = {"np": np, "reward": -10.0}
    slip = eval("lambda rs, g: np.sum([g**k * reward for k, r in enumerate(rs)])", notebook)
    assert "uses `reward`, which is not one of its" in ex.discounted_return.check(slip).message


def test_the_clip_of_the_exercise_is_the_packages():
    assert ex.clipped_objective.check(rl.clipped_objective).passed


def test_a_lambda_can_be_the_solution():
    exercise = Exercise(
        reference=lambda x: 2 * x,
        cases=[{"x": 3}],
        mistakes={},
        hints=[],
    )
    assert "lambda x: 2 * x" in exercise.check(abs).help


def test_a_loop_that_never_ends_is_stopped_and_explained():
    def freed_chances(busy, p):
        chances, k = [], 0
        while k <= busy:
            with contextlib.suppress(Exception):
                chances.append(p**k)
        return chances

    verdict = queue.freed_chances.check(freed_chances)
    assert "still running at `" in verdict.message and "loop that never ends" in verdict.message
    assert queue.freed_chances.check(queue.freed_chances.reference).passed
