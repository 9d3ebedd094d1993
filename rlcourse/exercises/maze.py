"""The exercises and the quiz of the maze lesson."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import experiments
from ..algorithms.returns import discounted_return
from ..algorithms.tabular import rules
from . import draws
from .kit import Exercise
from .programs.monte_carlo import monte_carlo_program
from .programs.temporal_difference import sarsa_program
from .quiz import Question, Quiz
from .tabular_challenges import ladder


def _visits(keep: Callable) -> Callable:
    """`keep` turns the returns that followed all of a state's visits, in order, into one answer."""

    def mistake(states: NDArray, rewards: NDArray, gamma: float) -> dict:
        found = defaultdict(list)
        for t, state in enumerate(states):
            found[state].append(discounted_return(list(rewards[t:]), gamma))
        return {state: keep(returns) for state, returns in found.items()}

    return mistake


def _random_episode(rng: np.random.Generator) -> dict:
    steps = rng.integers(2, 8)
    return {
        "states": rng.integers(0, 4, steps),
        "rewards": draws.numbers(rng, steps),
        "gamma": draws.fraction(rng),
    }


first_visit_returns = Exercise(
    rules.first_visit_returns,
    cases=[
        {"states": np.array([4, 4]), "rewards": np.array([1.0, 1.0]), "gamma": 1.0},
        {"states": np.array([3, 2, 3, 4]), "rewards": np.array([-1.0, -1, -1, 1]), "gamma": 0.9},
        {"states": np.array([0, 1, 2]), "rewards": np.array([0.0, 2, 8]), "gamma": 0.5},
    ],
    random_case=_random_episode,
    mistakes={
        "This averages over every visit. That is every-visit Monte Carlo; keep only the return "
        "that followed the first.": _visits(np.mean),
        "This adds up the returns of every visit. Keep only the first visit's.": _visits(sum),
        "This keeps the last visit. Going backwards, the state that you meet first was visited "
        "last, so let earlier visits overwrite it.": _visits(lambda returns: returns[-1]),
        "This starts one reward late. The return from `states[t]` begins with `rewards[t]`.": (
            lambda s, r, g: rules.first_visit_returns(s, np.append(r[1:], 0), g)
        ),
        "This discounts from the start of the episode. Count the steps from the visit.": (
            lambda s, r, g: rules.first_visit_returns(s, r * g ** np.arange(len(r)), 1.0)
        ),
        "This leaves out γ.": lambda s, r, g: rules.first_visit_returns(s, r, 1.0),
        "This gives every state the whole episode's return. Count only the rewards from its visit "
        "onwards.": lambda s, r, g: dict.fromkeys(s, discounted_return(list(r), g)),
    },
    hints=[
        "Walk through the episode backwards, with `G = rewards[t] + gamma * G`.",
        "Store `found[states[t]] = G` at every step. The first visit is written last, and stays.",
    ],
)


def _td_case(*move: Any) -> dict:
    names = ("state", "reward", "next_state", "terminated", "alpha", "gamma")
    return {"V": np.array([-4.0, -2.0, 6.0]), **dict(zip(names, move, strict=True))}


def _td(new: Callable) -> Callable:
    return lambda V, s, r, s2, ended, alpha, g: new(V[s], r, V[s2] * (not ended), alpha, g)


def _random_td_case(rng: np.random.Generator) -> dict:
    V = draws.numbers(rng, 4)
    return {
        "V": V,
        "state": draws.index(rng, len(V)),
        "reward": draws.number(rng),
        "next_state": draws.index(rng, len(V)),
        "terminated": draws.flag(rng),
        "alpha": draws.fraction(rng),
        "gamma": draws.fraction(rng),
    }


td_update = Exercise(
    rules.td_update,
    cases=[
        _td_case(0, -1.0, 1, False, 0.1, 0.9),
        _td_case(1, 1.0, 2, True, 0.25, 1.0),
        _td_case(1, 3.0, 2, False, 0.5, 0.5),
    ],
    random_case=_random_td_case,
    mistakes={
        "This bootstraps past the end of the episode. If `terminated`, the target is just r.": (
            lambda V, s, r, s2, ended, alpha, g: rules.td_update(V, s, r, s2, False, alpha, g)
        ),
        "This adds α times the target. Move by α times the error, target − V(s).": _td(
            lambda old, r, after, alpha, g: old + alpha * (r + g * after)
        ),
        "This is the change. Return the new value: the old one plus this.": _td(
            lambda old, r, after, alpha, g: alpha * (r + g * after - old)
        ),
        "This leaves out γ.": _td(lambda old, r, after, alpha, g: old + alpha * (r + after - old)),
        "If `terminated`, r is the target, not the new value. Move towards it by α as usual.": (
            lambda V, s, r, s2, ended, alpha, g: (
                r if ended else rules.td_update(V, s, r, s2, False, alpha, g)
            )
        ),
        "This always discounts by 0.9. Use the argument `gamma`.": _td(
            lambda old, r, after, alpha, g: old + alpha * (r + 0.9 * after - old)
        ),
        "The error has the wrong sign, so V moves away from the target.": _td(
            lambda old, r, after, alpha, g: old - alpha * (r + g * after - old)
        ),
    },
    hints=[
        "It is the Q-learning update with `V[next_state]` in place of the maximum.",
        "The target is `reward` if `terminated`, else `reward + gamma * V[next_state]`.",
    ],
)


def _sarsa_case(*move: Any) -> dict:
    names = (
        "state",
        "action",
        "reward",
        "next_state",
        "next_action",
        "terminated",
        "alpha",
        "gamma",
    )
    return {"Q": np.array([[1.0, 2, 0], [5, 3, -8]]), **dict(zip(names, move, strict=True))}


def _sarsa(future: Callable) -> Callable:
    """`future` takes the next state's row, a, a′ and `terminated`."""
    return lambda Q, s, a, r, s2, a2, ended, alpha, g: (
        Q[s, a] + alpha * (r + g * future(Q[s2], a, a2, ended) - Q[s, a])
    )


sarsa_update = Exercise(
    rules.sarsa_update,
    cases=[
        _sarsa_case(0, 1, -1.0, 1, 2, False, 0.25, 0.9),
        _sarsa_case(0, 0, 10.0, 1, 1, True, 0.1, 0.9),
        _sarsa_case(1, 2, -1.0, 0, 0, False, 0.4, 0.5),
    ],
    random_case=lambda rng: draws.transition(rng, with_next_action=True),
    mistakes={
        "This takes the max over the next actions, which is Q-learning. SARSA uses the action that "
        "will really be taken, `next_action`.": _sarsa(
            lambda q, a, a2, ended: max(q) * (not ended)
        ),
        "This looks up `action` in the next state. Use `next_action`.": _sarsa(
            lambda q, a, a2, ended: q[a] * (not ended)
        ),
        "This bootstraps past the end of the episode. If `terminated`, the target is just r.": (
            _sarsa(lambda q, a, a2, ended: q[a2])
        ),
        "If `terminated`, r is the target, not the new value. Move towards it by α as usual.": (
            lambda Q, s, a, r, s2, a2, ended, *rates: (
                r if ended else rules.sarsa_update(Q, s, a, r, s2, a2, False, *rates)
            )
        ),
    },
    hints=[
        "Start from your Q-learning update. Only the target's second term changes.",
        "That term is `gamma * Q[next_state, next_action]`, unless the episode terminated.",
    ],
)

standard_error = Exercise(
    experiments.standard_error,
    cases=[{"samples": np.array([1.0, 5.0])}, {"samples": np.array([-36.0, -40, -35, -49, -38])}],
    random_case=lambda rng: {"samples": draws.numbers(rng, rng.integers(2, 8))},
    mistakes={
        "NumPy's `std` divides by n unless you pass `ddof=1`, and so understates the spread of a "
        "few samples.": lambda x: np.std(x) / np.sqrt(len(x)),
        "This is the spread of single runs. The mean of n runs is √n times steadier.": (
            lambda x: np.std(x, ddof=1)
        ),
        "This divides by n. Errors cancel only as fast as √n.": lambda x: (
            np.std(x, ddof=1) / len(x)
        ),
    },
    hints=[
        "`np.std(samples, ddof=1)` is the standard deviation, computed with n − 1.",
        "Divide that by `np.sqrt(len(samples))`.",
    ],
)

monte_carlo_control = monte_carlo_program
sarsa = sarsa_program
challenge = ladder

quiz = Quiz(
    Question(
        "An episode is cut off by a step limit. What does that do to each method's target?",
        (
            "It shortens Monte Carlo's return, and leaves TD's target as it was.",
            "TD still adds γ V(s′) for the future. Monte Carlo has only the rewards that it saw.",
        ),
        {
            "It spoils both targets equally, since neither sees how the episode ends.": (
                "TD never needs to see the end: it stands on its estimate for the next state."
            ),
            "It does nothing to either, provided that the limit is always the same.": (
                "A fixed limit still removes the tail of every long return."
            ),
        },
    ),
    Question(
        "On the cliff with ε = 0.1, why does SARSA earn more than Q-learning while learning?",
        (
            "Its values allow for its own random moves.",
            "A step along the edge includes the chance of a fall, so it keeps away.",
        ),
        {
            "It finds a shorter route to the goal.": (
                "Its route is longer. Q-learning has the shortest, and falls off it."
            ),
            "It explores less, because it picks its next action early.": (
                "Both take a random action one time in ten."
            ),
        },
    ),
    Question(
        "The best of 100 settings scored −36.7 on one seed. What should you expect on new seeds?",
        (
            "Somewhat worse, since it was chosen for its high score.",
            "It won partly by merit and partly by luck, and only the merit comes back.",
        ),
        {
            "About −36.7, since each run is an unbiased measurement.": (
                "Each is, until you choose the largest. The choice brings in the bias."
            ),
            "Somewhat better, since one seed is too few to learn well.": (
                "More seeds give more measurements. No run learns from another."
            ),
        },
    ),
    Question(
        "Your interval is ± 2 with 20 seeds. About how many seeds would make it ± 1?",
        ("80", "The margin shrinks like 1 / √n, so half the margin takes four times the seeds."),
        {
            "40": "Twice the seeds divides the margin by only √2.",
            "400": "That would give about ± 0.4, at five times the cost that you need.",
        },
    ),
)
