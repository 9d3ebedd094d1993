"""Random arguments for the exercises' cases, short enough to be worked out by hand."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def number(rng: Generator) -> float:
    """A reward, say: a multiple of a half, from −10 to 10."""
    return int(rng.integers(-20, 21)) / 2


def numbers(rng: Generator, shape: Any) -> NDArray:
    return rng.integers(-20, 21, shape) / 2


def fraction(rng: Generator) -> float:
    """A step size, a discount or a chance, from 0.05 to 0.95."""
    return int(rng.integers(1, 20)) / 20


def index(rng: Generator, size: int) -> int:
    return int(rng.integers(size))


def flag(rng: Generator) -> bool:
    """True about one time in three."""
    return bool(rng.random() < 1 / 3)


def distribution(rng: Generator, size: int) -> NDArray:
    """Probabilities in twentieths, none of them 0."""
    return (1 + rng.multinomial(20 - size, rng.dirichlet(np.ones(size)))) / 20


def table(rng: Generator) -> NDArray:
    """Action values, for three or four states and two or three actions."""
    return numbers(rng, (rng.integers(3, 5), rng.integers(2, 4)))


def transition(rng: Generator, with_next_action: bool = False) -> dict[str, Any]:
    """The arguments of one update: a table Q, a step between two of its states, α and γ."""
    Q = table(rng)
    n_states, n_actions = Q.shape
    arguments = {
        "Q": Q,
        "state": index(rng, n_states),
        "action": index(rng, n_actions),
        "reward": number(rng),
        "next_state": index(rng, n_states),
    }
    if with_next_action:
        arguments["next_action"] = index(rng, n_actions)
    arguments["terminated"] = flag(rng)
    arguments["alpha"] = fraction(rng)
    arguments["gamma"] = fraction(rng)
    return arguments
