"""Tiny environments that record what a program does, and the trials that all learners share.

A program's random numbers are its own business. So a trial replays the recorded moves with the
right algorithm and with each usual bug, and sees which of them gives the program's table.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..diagnosis import show
from ..program import Bug


class Transition(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool


Trajectory = list[Transition]
# From the state, the action, the step's number and a generator to (next state, reward, terminated).
Move = Callable[[int, int, int, np.random.Generator], tuple[int, float, bool]]
# Runs the program as train(env, episodes, epsilon, seed), with its other settings filled in.
Train = Callable[[gym.Env, int, float, int], Any]


class Recorder(gym.Env):
    """Starts in state 0, keeps every trajectory, and objects to any misuse of the interface."""

    def __init__(self, n_states: int, n_actions: int, move: Move, limit: int | None = None) -> None:
        self.observation_space = gym.spaces.Discrete(n_states)
        self.action_space = gym.spaces.Discrete(n_actions)
        self.shape = (n_states, n_actions)
        self.move = move
        self.limit = limit
        self.luck = np.random.default_rng(0)  # the same whatever seed the program passes
        self.trajectories: list[Trajectory] = []
        self.seeds: list[int] = []
        self.under_way: Trajectory | None = None
        self.ending = ""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        if self.under_way:
            raise Bug(
                "Your program starts a new episode before the last one is over. Go on until "
                "`terminated` or `truncated`, and call `env.reset` once for each episode."
            )
        if seed is not None:
            self.seeds.append(seed)
        self.under_way = []
        return 0, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        if self.under_way is None:
            raise Bug(STEPS_WITHOUT_AN_EPISODE[self.ending])
        if not self.action_space.contains(action):
            raise Bug(
                f"Your program passes {action!r} to `env.step`. An action is one whole number, "
                f"here from 0 to {self.shape[1] - 1}: the index of a value, and not the value."
            )
        t = len(self.under_way)
        state = self.under_way[-1].next_state if t else 0
        next_state, reward, terminated = self.move(state, int(action), t, self.luck)
        truncated = t + 1 == self.limit and not terminated
        self.under_way.append(Transition(state, int(action), reward, next_state, terminated))
        if terminated or truncated:
            self.trajectories.append(self.under_way)
            self.under_way = None
            self.ending = "terminated" if terminated else "truncated"
        return next_state, reward, terminated, truncated, {}


STEPS_WITHOUT_AN_EPISODE = {
    "": "Your program steps before it has called `env.reset`.",
    "terminated": "Your program steps on after a termination. End the episode there, and call "
    "`env.reset` for the next one.",
    "truncated": "Your program steps on after a truncation. An episode is over when it is "
    "`terminated` or `truncated`.",
}


def table_from(
    train: Train, env: Recorder, episodes: int, epsilon: float, seed: int = 0
) -> NDArray:
    """Run the program, and check what every run must get right."""
    Q = train(env, episodes, epsilon, seed)
    if len(env.trajectories) != episodes:
        raise Bug(
            f"Your program played {len(env.trajectories)} whole episodes, and `episodes` was "
            f"{episodes}. Is the `return` inside a loop?"
        )
    if len(env.seeds) - len(set(env.seeds)) > 1:
        raise Bug(
            "Your program gives `env.reset` the same seed for every episode, so each would have "
            "the same luck. Seed the environment once, before the first episode."
        )
    if Q is None or isinstance(Q, tuple | Mapping) or np.shape(Q) != env.shape:
        raise Bug(f"Return the table Q alone, as an array of shape (states, actions): {env.shape}.")
    if np.asarray(Q).dtype.kind == "i":
        raise Bug("Your Q holds integers, so every update is rounded. Start from `np.zeros`.")
    return np.asarray(Q, float)


def name_the_bug(got: NDArray, right: NDArray, bugs: Mapping[str, NDArray], otherwise: str) -> None:
    """Pass if `got` is `right`. Else raise the bug that would give it, if one would."""
    if np.allclose(got, right, rtol=1e-4, atol=1e-6):
        return
    matching = [bug for bug, table in bugs.items() if np.allclose(got, table, rtol=1e-4, atol=1e-6)]
    raise Bug([*matching, otherwise][0], f"expected  {show(right)}\nreturned  {show(got)}")


def choice_trials(train: Callable[[Callable], Train]) -> list[Callable[[Callable], None]]:
    """The three trials of how a program chooses actions. `train` fills in its other settings."""

    def exploring(program: Callable) -> None:
        """One state, whose three actions pay −1, 1 and 0 and end the episode. ε = 0.3."""
        check_exploring(train(program))

    def two_states(program: Callable) -> None:
        """Action 0 pays 5 in state 0, and action 1 pays 5 in state 1. Moves are random. ε = 0.3."""
        check_states(train(program))

    def ties(program: Callable) -> None:
        """One state, whose three actions all pay 0 and end the episode. ε = 0."""
        check_ties(train(program))

    return [exploring, two_states, ties]


def check_exploring(train: Train) -> None:
    """On three actions that pay −1, 1 and 0, with ε = 0.3."""
    runs = []
    for seed in (0, 1):
        env = Recorder(1, 3, lambda state, action, t, luck: (0, [-1.0, 1.0, 0.0][action], True))
        table_from(train, env, 1200, 0.3, seed)
        runs.append([trajectory[0].action for trajectory in env.trajectories[200:]])
    check_shares(np.bincount(runs[0] + runs[1], minlength=3) / 2000, best=1, worst=0)
    if runs[0] == runs[1]:
        raise Bug("Two seeds give the same run. Make your generator from the argument `seed`.")


def check_shares(shares: NDArray, best: int, worst: int) -> None:
    """With ε = 0.3 and three actions, the best should get 80% of the choices and the others 10%."""
    evidence = f"expected  shares of 0.8 for action {best}, else 0.1\nmeasured  {show(shares)}"
    if shares.max() > 0.97:
        message = (
            "Your program always takes the same action, so it never explores. With probability ε, "
            "act at random. Make the generator once, outside the loops."
        )
    elif shares[worst] > 0.6:
        message = "Your program prefers the worst action. Greedy means the highest value."
    elif shares[best] < 0.4:
        message = "Your program always acts at random. With probability 1 − ε, take a best action."
    elif shares[best] < 0.62:
        message = "Your program explores with probability 1 − ε. It should be ε."
    elif shares[best] < 0.755:
        message = (
            "Your program explores too often. A random choice is among all the actions, the "
            "best one included."
        )
    elif shares.min() < 0.065 or shares[best] > 0.845:
        message = (
            "A random choice must give every action the same chance, with probability ε in all."
        )
    else:
        return
    raise Bug(message, evidence)


def check_states(train: Train) -> None:
    """On two states, in each of which the action with the same number is best, with ε = 0.3."""
    env = Recorder(2, 2, lambda s, a, t, luck: (int(luck.integers(2)), 5.0 * (a == s), t == 2))
    table_from(train, env, 500, 0.3)
    moves = np.array(env.trajectories[100:])  # episodes × steps × the parts of a transition
    states, actions = moves[..., 0], moves[..., 1]
    later = [(actions[:, 1:] == s)[states[:, 1:] == s].mean() for s in (0, 1)]
    first = (actions[:, 0] == 0).mean()
    evidence = "expected  the best action about 85% of the time\nmeasured  "
    if min(later) < 0.72:
        raise Bug(
            "Your program chooses from the wrong row of Q. An action must come from the row of the "
            "state in which it will be taken.",
            f"{evidence}{later[0]:.0%} in state 0, and {later[1]:.0%} in state 1",
        )
    if first < 0.72:
        raise Bug(
            "An episode's first action is left over from the last episode. Choose it "
            "after `reset`.",
            f"{evidence}{first:.0%} on the first step",
        )
    if not env.seeds:
        raise Bug(
            "Your program never seeds the environment, so `seed` would not fix a run. Call "
            "`env.reset(seed=seed)` once, before the first episode."
        )


def check_ties(train: Train) -> None:
    """On three actions that all pay 0, with ε = 0."""
    env = Recorder(1, 3, lambda state, action, t, luck: (0, 0.0, True))
    table_from(train, env, 300, 0.0)
    counts = np.bincount([trajectory[0].action for trajectory in env.trajectories], minlength=3)
    if counts.min() < 55:
        raise Bug(
            "Your program does not break ties at random. `np.argmax` always takes the first of "
            "equal values, so a new agent would always go the same way.",
            f"expected  about 100 of each action\nmeasured  {show(counts)}",
        )
