"""The exercises of lesson 12.1; its quizzes are in `foundations_quiz`.

Each mistake is written as a function that makes it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..algorithms import bandits, objectives, policies, returns
from ..algorithms.tabular import rules
from . import draws
from .kit import Exercise
from .programs.bandit import bandit_program
from .programs.planning import policy_iteration_program
from .programs.temporal_difference import q_learning_program
from .tabular_challenges import lake


def _random_lottery(rng: np.random.Generator) -> dict:
    size = int(rng.integers(2, 6))
    return {"values": draws.numbers(rng, size), "probabilities": draws.distribution(rng, size)}


expected_value = Exercise(
    returns.expected_value,
    cases=[
        {"values": np.array([50.0, 67, 120]), "probabilities": np.array([0.3, 0.5, 0.2])},
        {"values": np.array([-10.0, 4]), "probabilities": np.array([0.25, 0.75])},
        {"values": np.array([196.0]), "probabilities": np.array([1.0])},
    ],
    random_case=_random_lottery,
    mistakes={
        "This is the plain average. Weight each value by its probability.": (
            lambda x, p: np.mean(x)
        ),
        "This divides by the number of outcomes. The probabilities already sum to 1, so the "
        "weighted sum is the mean.": lambda x, p: np.mean(x * p),
        "This is the likeliest value. The rarer outcomes count too.": lambda x, p: x[p.argmax()],
        "These are the right terms. Now add them up.": lambda x, p: x * p,
    },
    hints=[
        "Each outcome contributes its value times its probability.",
        "`values * probabilities` multiplies pair by pair; `np.sum` adds the results.",
    ],
)

discounted_return = Exercise(
    returns.discounted_return,
    cases=[
        {"rewards": [10.0, 0.0, 4.0], "gamma": 0.9},
        {"rewards": [-1.0, -1.0, -1.0, 8.0], "gamma": 0.5},
        {"rewards": [3.0, 5.0], "gamma": 0.0},
        {"rewards": [2.0], "gamma": 1.0},
    ],
    random_case=lambda rng: {
        "rewards": draws.numbers(rng, rng.integers(1, 7)).tolist(),
        "gamma": draws.fraction(rng),
    },
    mistakes={
        "This discounts the first reward too. It arrives now, so its weight is γ⁰ = 1.": (
            lambda r, g: g * returns.discounted_return(r, g)
        ),
        "This discounts the early rewards most. With `G = r + gamma * G`, go through the rewards "
        "from last to first.": lambda r, g: returns.discounted_return(r[::-1], g),
        "This multiplies by γ only once. A reward k steps away is multiplied by γ k times.": (
            lambda r, g: r[0] + g * sum(r[1:])
        ),
        "This multiplies every reward by the same γ. The weights are 1, γ, γ², and so on.": (
            lambda r, g: g * sum(r)
        ),
        "This is the first reward alone. Is `return` inside your loop?": lambda r, g: r[0],
        "This is the plain sum: γ is never used.": lambda r, g: sum(r),
    },
    hints=[
        "The reward at position k, counting from 0, has weight `gamma**k`.",
        "Or start from `G = 0` and apply `G = r + gamma * G` to `reversed(rewards)`.",
    ],
)


def _backup(term: Callable) -> Callable:
    return lambda outcomes, V, g: sum(term(p, r, V[s], g, ended) for p, s, r, ended in outcomes)


def _random_backup(rng: np.random.Generator) -> dict:
    V = draws.numbers(rng, 4)
    outcomes = [
        (probability, draws.index(rng, len(V)), draws.number(rng), draws.flag(rng))
        for probability in draws.distribution(rng, int(rng.integers(1, 4))).tolist()
    ]
    return {"outcomes": outcomes, "V": V, "gamma": draws.fraction(rng)}


_V = np.array([2.0, 5.0, 20.0])
bellman_backup = Exercise(
    returns.bellman_backup,
    cases=[
        {"outcomes": [(1.0, 1, -1.0, False)], "V": _V, "gamma": 0.9},
        {"outcomes": [(0.8, 0, 1.0, False), (0.2, 1, 3.0, False)], "V": _V, "gamma": 0.5},
        {"outcomes": [(0.6, 2, 10.0, True), (0.4, 1, 0.0, False)], "V": _V, "gamma": 0.9},
    ],
    random_case=_random_backup,
    mistakes={
        "This adds a future after the episode has ended. If `terminated`, only r counts.": _backup(
            lambda p, r, v, g, ended: p * (r + g * v)
        ),
        "This leaves out γ. The next state's value is one step away.": _backup(
            lambda p, r, v, g, ended: p * (r + v * (not ended))
        ),
        "This discounts the reward as well. γ multiplies only V(s′).": _backup(
            lambda p, r, v, g, ended: p * g * (r + v * (not ended))
        ),
        "The reward is not weighted here. The probability multiplies all of r + γ V(s′).": _backup(
            lambda p, r, v, g, ended: r + p * g * v * (not ended)
        ),
        "V(s′) is not weighted here. The probability multiplies all of r + γ V(s′).": _backup(
            lambda p, r, v, g, ended: p * r + g * v * (not ended)
        ),
        "This skips an outcome that ends the episode. It has no future, but its r counts.": _backup(
            lambda p, r, v, g, ended: p * (r + g * v) * (not ended)
        ),
        "This adds the outcomes without their probabilities.": _backup(
            lambda p, r, v, g, ended: r + g * v * (not ended)
        ),
    },
    hints=[
        "Loop with `for probability, next_state, reward, terminated in outcomes:`.",
        "One outcome is worth `reward` if it is terminated, else `reward + gamma * V[next_state]`.",
    ],
)


def _best(q: NDArray) -> NDArray:
    return policies.epsilon_greedy_probabilities(q, 0.0)


epsilon_greedy_probabilities = Exercise(
    policies.epsilon_greedy_probabilities,
    cases=[
        {"q": np.array([1.0, 3.0, 2.0, 0.0]), "epsilon": 0.2},
        {"q": np.array([1.0, 0.0, 1.0]), "epsilon": 0.0},
        {"q": np.array([-2.0, -1.0, -1.0]), "epsilon": 0.3},
    ],
    random_case=lambda rng: {
        "q": rng.integers(-2, 3, rng.integers(2, 6)) / 2,  # few values, so that some tie
        "epsilon": draws.fraction(rng),
    },
    mistakes={
        "This gives every tie to the first best action, as `argmax` does. A new table is all ties, "
        "so the agent would always try the same move. Share 1 − ε among the best.": (
            lambda q, e: e / len(q) + (1 - e) * (np.arange(len(q)) == q.argmax())
        ),
        "This explores only among the other actions. A random choice can also land on a best one, "
        "so all actions share ε equally.": lambda q, e: np.where(
            _best(q) > 0, (1 - e) * _best(q), e / (_best(q) == 0).sum()
        ),
        "These sum to less than 1: the best actions are missing their own share of ε.": (
            lambda q, e: np.where(_best(q) > 0, (1 - e) * _best(q), e / len(q))
        ),
        "With a tie these sum to more than 1. The best actions must share 1 − ε.": (
            lambda q, e: e / len(q) + (1 - e) * (q == q.max())
        ),
        "ε and 1 − ε have changed places. ε is the chance of exploring.": (
            lambda q, e: policies.epsilon_greedy_probabilities(q, 1 - e)
        ),
    },
    hints=[
        "There are two ways to pick an action: by exploring (ε, shared by all), or by being best.",
        "`best = q == q.max()` marks the best actions, and `best / best.sum()` shares among them.",
    ],
)


def _q_update(new: Callable) -> Callable:
    """`new` takes the old value, r, the next state's row (zeros at the end), α and γ."""
    return lambda Q, s, a, r, s2, ended, alpha, g: new(Q[s, a], r, Q[s2] * (not ended), alpha, g)


def _q_case(*move: Any) -> dict:
    names = ("state", "action", "reward", "next_state", "terminated", "alpha", "gamma")
    Q = np.array([[1.0, 2.0], [5.0, 3.0], [-4.0, -2.0]])
    return {"Q": Q, **dict(zip(names, move, strict=True))}


q_learning_update = Exercise(
    rules.q_learning_update,
    cases=[
        _q_case(0, 1, 1.0, 1, False, 0.25, 0.9),
        _q_case(0, 0, 10.0, 1, True, 0.1, 0.9),
        _q_case(1, 0, -1.0, 2, False, 0.4, 0.5),
    ],
    random_case=draws.transition,
    mistakes={
        "This bootstraps past the end of the episode. If `terminated`, the target is just r.": (
            lambda Q, s, a, r, s2, ended, alpha, g: rules.q_learning_update(
                Q, s, a, r, s2, False, alpha, g
            )
        ),
        "This adds α times the target. Move by α times the error, target − Q(s, a).": _q_update(
            lambda old, r, row, alpha, g: old + alpha * (r + g * max(row))
        ),
        "This is the target itself. Move only the fraction α of the way to it.": _q_update(
            lambda old, r, row, alpha, g: r + g * max(row)
        ),
        "If `terminated`, r is the target, not the new value. Move towards it by α as usual.": (
            lambda Q, s, a, r, s2, ended, alpha, g: (
                r if ended else rules.q_learning_update(Q, s, a, r, s2, False, alpha, g)
            )
        ),
        "This is the change. Return the new value: the old one plus this.": _q_update(
            lambda old, r, row, alpha, g: alpha * (r + g * max(row) - old)
        ),
        "This uses the number of the best action (`argmax`). Use its value (`max`).": _q_update(
            lambda old, r, row, alpha, g: old + alpha * (r + g * row.argmax() - old)
        ),
        "This leaves out γ.": _q_update(
            lambda old, r, row, alpha, g: old + alpha * (r + max(row) - old)
        ),
        "This always discounts by 0.9. Use the argument `gamma`.": _q_update(
            lambda old, r, row, alpha, g: old + alpha * (r + 0.9 * max(row) - old)
        ),
        "This assumes that the same action is taken again. Use the best action in s′.": (
            lambda Q, s, a, r, s2, ended, alpha, g: rules.sarsa_update(
                Q, s, a, r, s2, a, ended, alpha, g
            )
        ),
    },
    hints=[
        "First the target: `reward` if the episode terminated, else add γ times the largest entry "
        "of `Q[next_state]`.",
        "Then return `old + alpha * (target - old)`, where `old = Q[state, action]`.",
    ],
)


def _for_one_sample() -> Callable:
    """`rl.clipped_objective` also serves arrays and tensors, and so cannot use a plain `min`."""

    def clipped_objective(ratio: float, advantage: float, epsilon: float) -> float:
        """min(r · A, clip(r, 1 − ε, 1 + ε) · A)."""
        clipped = np.clip(ratio, 1 - epsilon, 1 + epsilon)
        return min(ratio * advantage, clipped * advantage)

    return clipped_objective


clipped_objective = Exercise(
    _for_one_sample(),
    cases=[
        {"ratio": ratio, "advantage": advantage, "epsilon": epsilon}
        for ratio, advantage, epsilon in [
            (1.5, 1.0, 0.2),
            (0.5, 1.0, 0.2),
            (0.5, -1.0, 0.2),
            (1.5, -1.0, 0.2),
            (1.05, 3.0, 0.1),
            (1.25, 2.0, 0.1),
            (0.5, -2.0, 0.3),
        ]
    ],
    random_case=lambda rng: {
        "ratio": 2 * draws.fraction(rng),
        "advantage": draws.number(rng),
        "epsilon": draws.fraction(rng) / 2,
    },
    mistakes={
        "This only clips. Take the minimum with the unclipped r · A, so that a step in the wrong "
        "direction is never hidden.": lambda r, A, e: np.clip(r, 1 - e, 1 + e) * A,
        "This takes the minimum of the ratios and then multiplies. A negative A reverses their "
        "order, so multiply first.": lambda r, A, e: min(r, 1 + e) * A,
        "This takes the maximum. PPO is a pessimist: it keeps the smaller term.": (
            lambda r, A, e: max(r * A, np.clip(r, 1 - e, 1 + e) * A)
        ),
        "This clips the product r · A. Clip the ratio alone, then multiply by A.": (
            lambda r, A, e: min(r * A, np.clip(r * A, 1 - e, 1 + e))
        ),
        "This always clips to between 0.8 and 1.2. The limits are 1 − ε and 1 + ε.": (
            lambda r, A, e: objectives.clipped_objective(r, A, 0.2)
        ),
        "The lower limit is always 0.8 here. It should be 1 − ε.": (
            lambda r, A, e: min(r * A, np.clip(r, 0.8, 1 + e) * A)
        ),
        "The upper limit is always 1.2 here. It should be 1 + ε.": (
            lambda r, A, e: min(r * A, np.clip(r, 1 - e, 1.2) * A)
        ),
        "This is the loss, with its minus sign. Return the objective, which is maximised.": (
            lambda r, A, e: -objectives.clipped_objective(r, A, e)
        ),
    },
    hints=[
        "`np.clip(ratio, 1 - epsilon, 1 + epsilon)` is the clipped ratio.",
        "Multiply both the plain and the clipped ratio by the advantage, and keep the smaller.",
    ],
)


def _random_pair(rng: np.random.Generator) -> dict:
    size = int(rng.integers(2, 6))
    p = draws.distribution(rng, size)
    if draws.flag(rng):  # an outcome that never happens
        p[0] += p[-1]
        p[-1] = 0
    return {"p": p, "q": draws.distribution(rng, size)}


kl_divergence = Exercise(
    objectives.kl_divergence,
    cases=[
        {"p": np.array([0.5, 0.5]), "q": np.array([0.9, 0.1])},
        {"p": np.array([0.2, 0.3, 0.5]), "q": np.array([0.2, 0.3, 0.5])},
        {"p": np.array([0.0, 0.25, 0.75]), "q": np.array([0.5, 0.25, 0.25])},
    ],
    random_case=_random_pair,
    mistakes={
        "This is KL(q ‖ p). The first distribution supplies the weights and the numerator.": (
            lambda p, q: objectives.kl_divergence(q, p)
        ),
        "The sign is wrong: the ratio is p / q. A KL divergence is never negative.": (
            lambda p, q: -objectives.kl_divergence(p, q)
        ),
        "This is in bits. Use the natural logarithm, `np.log`.": (
            lambda p, q: objectives.kl_divergence(p, q) / np.log(2)
        ),
        "0 · ln 0 has become NaN. An outcome with p = 0 adds nothing, so leave it out.": (
            lambda p, q: np.sum(p * np.log(p / q))
        ),
        "This averages over the outcomes. The weights p already do that, so use a sum.": (
            lambda p, q: objectives.kl_divergence(p, q) / len(p)
        ),
    },
    hints=[
        "Add up `p * np.log(p / q)` over the outcomes.",
        "`possible = p > 0` selects the terms that count: use `p[possible]` and `q[possible]`.",
    ],
)


def _ucb(bonus: Callable) -> Callable:
    return lambda Q, N, t, c: np.where(N == 0, np.inf, Q + bonus(N, t, c))


def _random_arms(rng: np.random.Generator) -> dict:
    N = rng.integers(0, 8, rng.integers(2, 5))
    Q = np.where(N > 0, draws.numbers(rng, len(N)), 0.0)
    return {"Q": Q, "N": N, "t": int(N.sum()) + 1, "c": 4 * draws.fraction(rng)}


ucb_scores = Exercise(
    bandits.ucb_scores,
    cases=[
        {"Q": np.array([8.0, 10.0, 5.0]), "N": np.array([2, 6, 1]), "t": 10, "c": 2.0},
        {"Q": np.array([1.0, -1.0]), "N": np.array([4, 9]), "t": 14, "c": 0.5},
        {"Q": np.array([7.5, 0.0, 0.0]), "N": np.array([1, 0, 0]), "t": 2, "c": 2.0},
        {"Q": np.zeros(3), "N": np.zeros(3, int), "t": 1, "c": 2.0},
    ],
    random_case=_random_arms,
    mistakes={
        "On the first pull this is 0 / 0, which is NaN. Give an arm with N = 0 a score of "
        "`np.inf` yourself.": lambda Q, N, t, c: Q + c * np.sqrt(np.log(t) / N),
        "An untried arm gets a finite score here, so it might never be tried. Give it `np.inf`.": (
            lambda Q, N, t, c: Q + c * np.sqrt(np.log(t) / np.maximum(N, 1))
        ),
        "The square root is missing. The error of a mean shrinks like 1 / √N.": _ucb(
            lambda N, t, c: c * np.log(t) / N
        ),
        "This uses t where ln t belongs, so the agent would explore far too much.": _ucb(
            lambda N, t, c: c * np.sqrt(t / N)
        ),
        "c belongs outside the square root.": _ucb(lambda N, t, c: np.sqrt(c * np.log(t) / N)),
        "This is the arm to pull. Return the scores of all the arms.": (
            lambda Q, N, t, c: bandits.ucb_scores(Q, N, t, c).argmax()
        ),
    },
    hints=[
        "A loop over the arms is fine. Treat `N[a] == 0` first.",
        "For the others the score is `Q[a] + c * np.sqrt(np.log(t) / N[a])`.",
    ],
)


def _actor(gradient: Callable) -> Callable:
    """`gradient` takes the indicator of the action taken, and π."""

    def mistake(h: NDArray, action: int, advantage: float, alpha: float) -> NDArray:
        taken = np.arange(len(h)) == action
        return h + alpha * advantage * gradient(taken, np.exp(h) / np.exp(h).sum())

    return mistake


softmax_actor_update = Exercise(
    rules.softmax_actor_update,
    cases=[
        {"h": np.array([0.0, 0.0]), "action": 0, "advantage": 5.0, "alpha": 0.1},
        {"h": np.array([1.0, 0.0, -1.0]), "action": 1, "advantage": -2.0, "alpha": 0.5},
    ],
    mistakes={
        (
            "This changes only the action taken. Every other preference has a slope too, −π(b)."
        ): _actor(lambda taken, pi: taken * (1 - pi)),
        "This goes downhill. Add the step, so that a positive advantage raises the action.": _actor(
            lambda taken, pi: pi - taken
        ),
        (
            "This leaves out −π. The slope is 1 − π for the action taken, and −π for the others."
        ): _actor(lambda taken, pi: taken),
        "This is the slope of π. Use that of ln π, which has no factor π(a).": _actor(
            lambda taken, pi: pi[taken] * (taken - pi)
        ),
        "This is the change. Return the new preferences: the old ones plus this.": (
            lambda h, *others: rules.softmax_actor_update(h, *others) - h
        ),
    },
    hints=[
        "Start from `gradient = -softmax(h)`, and add 1 at the position `action`.",
        "Return `h + alpha * advantage * gradient`.",
    ],
    random_case=lambda rng: {
        "h": rng.normal(size=rng.integers(3, 6)).round(1),
        "action": int(rng.integers(3)),
        "advantage": round(rng.normal(0, 4), 1),
        "alpha": round(rng.uniform(0.05, 1), 2),
    },
)

policy_iteration = policy_iteration_program
q_learning = q_learning_program
bandit_loop = bandit_program
challenge = lake
