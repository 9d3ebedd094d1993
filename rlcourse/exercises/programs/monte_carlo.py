"""Monte Carlo control, whole."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...algorithms.returns import discounted_return
from ..program import Program
from .recorder import Recorder, Train, choice_trials, name_the_bug, table_from

GAMMA, EPSILON = 0.5, 0.4


def monte_carlo_control(
    env: Any, episodes: int, gamma: float, epsilon: float, seed: int
) -> NDArray:
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    N = np.zeros(Q.shape)

    def choose(state: int) -> Any:
        if rng.random() < epsilon:
            return rng.integers(Q.shape[1])
        best = np.flatnonzero(Q[state] == Q[state].max())
        return rng.choice(best)

    for _ in range(episodes):
        trajectory = []
        state, _ = env.reset()
        done = False
        while not done:
            action = choose(state)
            next_state, reward, terminated, truncated, _ = env.step(action)
            trajectory.append((state, action, reward))
            state = next_state
            done = terminated or truncated

        first_returns = {}
        G = 0.0
        for state, action, reward in reversed(trajectory):
            G = reward + gamma * G
            first_returns[state, action] = G  # going backwards, the first visit is written last
        for pair, G in first_returns.items():
            N[pair] += 1
            Q[pair] += (G - Q[pair]) / N[pair]
    return Q


def replay(env: Recorder, bug: str = "") -> NDArray:
    """The table that the recorded episodes give, with this bug."""
    gamma = 1.0 if bug == "no discount" else GAMMA
    returns = defaultdict(list)
    trajectory: list = []
    for episode in env.trajectories:
        trajectory = trajectory + episode if bug == "never cleared" else episode
        rewards = [move.reward for move in trajectory]
        visits = defaultdict(list)
        for t, move in enumerate(trajectory):
            counted = rewards[t::-1] if bug.startswith("forwards") else rewards[t:]
            state = move.next_state if bug == "next state" else move.state
            key = state if bug == "by state" else (state, move.action)
            visits[key].append(((state, move.action), discounted_return(counted, gamma)))
        for found in visits.values():
            kept = found[-1:] if bug.endswith("last visit") else found[:1]
            kept = found if bug == "every visit" else kept
            for pair, G in kept:
                returns[pair].append(G)

    Q = np.zeros(env.shape)
    for pair, seen in returns.items():
        Q[pair] = {"latest": seen[-1], "sum": sum(seen)}.get(bug, np.mean(seen))
    return Q


FORWARDS = (
    "Your returns add up the rewards before a step. Go through the trajectory backwards, so that G "
    "holds the rewards after it."
)
BUGS = {
    "every visit": "Your program counts every visit to a pair. First-visit Monte Carlo keeps one "
    "return for each pair in an episode.",
    "last visit": "Your program keeps each pair's last visit. Going backwards, the pair that you "
    "meet first was visited last, so let earlier visits overwrite it.",
    "by state": "Your program keeps the first visit to each state. Keep the first visit to each "
    "(state, action) pair.",
    "forwards": FORWARDS,
    "forwards, last visit": f"{FORWARDS} The first visit is then written last.",
    "next state": "Your trajectory pairs each action with the state that it led to. Record the "
    "state before you replace it with the next.",
    "no discount": "Your returns leave out γ.",
    "latest": "Your table holds only the latest return. Count each pair's returns over all the "
    "episodes, and move Q by 1/N of the error.",
    "sum": "Your table adds up the returns. Take their mean.",
    "never cleared": (
        "Your trajectory still holds the earlier episodes. Start each with an empty list."
    ),
}


def train(program: Callable) -> Train:
    return lambda env, episodes, epsilon, seed: program(env, episodes, GAMMA, epsilon, seed)


def check_table(program: Callable, env: Recorder, episodes: int, otherwise: str) -> None:
    Q = table_from(train(program), env, episodes, EPSILON)
    bugs = {message: replay(env, bug) for bug, message in BUGS.items()}
    name_the_bug(Q, replay(env), bugs, otherwise)


def one_episode(program: Callable) -> None:
    """One action leads through states 0, 1, 0 and 2, paying 1, 2, 4 and 8. One episode, γ = 0.5."""
    env = Recorder(3, 1, lambda s, a, t, luck: ([1, 0, 2, 1][t], 2.0**t, t == 3))
    check_table(program, env, 1, "The table differs. Work out each state's first return by hand.")


def many_episodes(program: Callable) -> None:
    """Two states and two actions, with random rewards, cut off after 6 steps. 20 episodes."""
    env = Recorder(2, 2, lambda s, a, t, luck: (int(luck.integers(2)), luck.normal(), False), 6)
    otherwise = (
        "One episode is right, but many are not. Set G to 0 for each episode, keep one count N for "
        "each pair, and learn from a truncated episode as it stands."
    )
    check_table(program, env, 20, otherwise)


monte_carlo_program = Program(
    monte_carlo_control,
    trials=[one_episode, many_episodes, *choice_trials(train)],
    hints=[
        "Each episode has two halves. First play it, and only collect `(state, action, reward)` in "
        "a list. Then learn from that list.",
        "The second half is exercise 1, with the pair `(state, action)` as the dictionary's key.",
        "A running mean: `N[pair] += 1`, then `Q[pair] += (G - Q[pair]) / N[pair]`.",
    ],
)
