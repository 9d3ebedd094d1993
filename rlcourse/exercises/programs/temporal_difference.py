"""Q-learning and SARSA, whole."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..program import Bug, Program
from .recorder import Recorder, Train, choice_trials, name_the_bug, table_from

ALPHA, GAMMA, EPSILON = 0.25, 0.8, 0.4


def q_learning(
    env: Any, episodes: int, alpha: float, gamma: float, epsilon: float, seed: int
) -> NDArray:
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    Q = np.zeros((env.observation_space.n, env.action_space.n))

    def choose(state: int) -> Any:
        if rng.random() < epsilon:
            return rng.integers(Q.shape[1])
        best = np.flatnonzero(Q[state] == Q[state].max())
        return rng.choice(best)

    for _ in range(episodes):
        state, _ = env.reset()
        done = False
        while not done:
            action = choose(state)
            next_state, reward, terminated, truncated, _ = env.step(action)
            future = 0.0 if terminated else Q[next_state].max()
            target = reward + gamma * future
            Q[state, action] += alpha * (target - Q[state, action])
            state = next_state
            done = terminated or truncated
    return Q


def sarsa(
    env: Any, episodes: int, alpha: float, gamma: float, epsilon: float, seed: int
) -> NDArray:
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    Q = np.zeros((env.observation_space.n, env.action_space.n))

    def choose(state: int) -> Any:
        if rng.random() < epsilon:
            return rng.integers(Q.shape[1])
        best = np.flatnonzero(Q[state] == Q[state].max())
        return rng.choice(best)

    for _ in range(episodes):
        state, _ = env.reset()
        action = choose(state)
        done = False
        while not done:
            next_state, reward, terminated, truncated, _ = env.step(action)
            next_action = choose(next_state)
            future = 0.0 if terminated else Q[next_state, next_action]
            target = reward + gamma * future
            Q[state, action] += alpha * (target - Q[state, action])
            state = next_state
            action = next_action
            done = terminated or truncated
    return Q


def replay(env: Recorder, target: str = "max", bug: str = "") -> NDArray:
    """The table that the recorded moves give, with this kind of target and this bug."""
    Q = np.zeros(env.shape)
    for trajectory in env.trajectories:
        if bug == "forgets":
            Q = np.zeros(env.shape)
        for t, (state, action, reward, next_state, terminated) in enumerate(trajectory):
            last = t == len(trajectory) - 1
            q = Q[next_state]
            future = {
                "max": q.max(),
                "taken": q[0 if last else trajectory[t + 1].action],
                "same action": q[action],
                "expected": (1 - EPSILON) * q.max() + EPSILON * q.mean(),
                "index": q.argmax(),
            }[target]
            if (terminated and bug != "bootstraps") or (last and bug == "ends at the limit"):
                future = 0.0
            if last and bug == "skips the last":
                continue
            if bug == "stays":
                state = 0
            gamma = 1.0 if bug == "no discount" else GAMMA
            old = 0.0 if bug == "adds the target" else Q[state, action]
            Q[state, action] += ALPHA * (reward + gamma * future - old)
    return Q


BUGS = {
    "bootstraps": "Your program bootstraps past a termination. If `terminated`, the target is just "
    "the reward, whatever the table says about the last observation.",
    "ends at the limit": "Your program takes a time limit for an ending. A truncation stops the "
    "episode, but the future was still there: only `terminated` drops it from the target.",
    "skips the last": "Your program does not learn from an episode's last move. Update first, and "
    "leave the loop afterwards.",
    "stays": "Your program never moves on from the first state. End each step with "
    "`state = next_state`.",
    "forgets": "Your program starts a new table for each episode. Make Q once, before the loops.",
    "no discount": "Your target leaves out γ.",
    "adds the target": (
        "Your update adds α times the target. Add α times the error, target − Q(s, a)."
    ),
}


def train(program: Callable) -> Train:
    return lambda env, episodes, epsilon, seed: program(env, episodes, ALPHA, GAMMA, epsilon, seed)


def check_updates(program: Callable, env: Recorder) -> None:
    Q = table_from(train(program), env, 3, EPSILON)
    bugs = {message: replay(env, bug=bug) for bug, message in BUGS.items()}
    bugs["Your target uses the index of the best action. Use its value."] = replay(env, "index")
    bugs["Your table never changes. Store each update in `Q[state, action]`."] = 0 * Q
    otherwise = "The table differs. Start Q at 0, and work through the first episode by hand."
    name_the_bug(Q, replay(env), bugs, otherwise)


def episodes_that_terminate(program: Callable) -> None:
    """One action leads through states 0, 1 and 2, paying 1, 2 and 3, and terminates back in 0.

    Three episodes, with α = 0.25 and γ = 0.8.
    """
    check_updates(program, Recorder(3, 1, lambda s, a, t, luck: ((s + 1) % 3, s + 1.0, s == 2)))


def episodes_that_are_truncated(program: Callable) -> None:
    """One action leads from state 0 to 1 and back, paying 1 and 2, until a time limit of 3 steps.

    Three episodes, with α = 0.25 and γ = 0.8.
    """
    check_updates(program, Recorder(2, 1, lambda s, a, t, luck: (1 - s, s + 1.0, False), limit=3))


def random_world() -> Recorder:
    return Recorder(3, 2, lambda s, a, t, luck: (int(luck.integers(3)), luck.normal(a + s), t == 5))


def the_best_next_action(program: Callable) -> None:
    """Three states and two actions, with random moves and rewards. 30 episodes, with ε = 0.4."""
    env = random_world()
    Q = table_from(train(program), env, 30, EPSILON)
    bugs = {
        "Your target uses the action that is taken next, which is SARSA. Q-learning takes the "
        "maximum over the next state's actions.": replay(env, "taken"),
        "Your target looks up the same action in the next state. Take the maximum over all of "
        "them.": replay(env, "same action"),
    }
    otherwise = (
        "With two actions the table differs. Update the action that was taken, and take the "
        "maximum over the next state's row alone."
    )
    name_the_bug(Q, replay(env, "max"), bugs, otherwise)


def the_next_action_taken(program: Callable) -> None:
    """Three states and two actions, with random moves and rewards. 30 episodes, with ε = 0.4."""
    env = random_world()
    Q = table_from(train(program), env, 30, EPSILON)
    if all(len({move.action for move in moves}) == 1 for moves in env.trajectories):
        stuck = (
            "Your program keeps one action for a whole episode. End each step with `action = "
            "next_action`."
        )
        raise Bug(stuck)
    bugs = {
        "Your target takes the maximum, which is Q-learning. SARSA uses the action that it takes "
        "next.": replay(env, "max"),
        "Your target looks up the same action in the next state. Use the next action.": replay(
            env, "same action"
        ),
        "Your target averages over the next action. That is Expected SARSA; here use the one "
        "action that is taken next.": replay(env, "expected"),
    }
    otherwise = (
        "The action a′ in your target is not the one that your program takes next. Does it draw "
        "a′ for the update, and then draw again? Choose a′ once, and carry it into the next step."
    )
    name_the_bug(Q, replay(env, "taken"), bugs, otherwise)


SHARED_HINTS = [
    "Begin with `rng = np.random.default_rng(seed)`, `env.reset(seed=seed)` and a table of zeros, "
    "of shape `(env.observation_space.n, env.action_space.n)`.",
    "`np.flatnonzero(Q[state] == Q[state].max())` lists the best actions, and `rng.choice` picks "
    "one of them.",
]
FIRST_TRIALS = [episodes_that_terminate, episodes_that_are_truncated]
exploring, two_states, ties = choice_trials(train)

q_learning_program = Program(
    q_learning,
    trials=[*FIRST_TRIALS, the_best_next_action, exploring, two_states, ties],
    hints=[
        *SHARED_HINTS,
        "`terminated` decides the target. `terminated or truncated` decides when the loop stops.",
    ],
)
sarsa_program = Program(
    sarsa,
    trials=[*FIRST_TRIALS, exploring, the_next_action_taken, two_states, ties],
    hints=[
        *SHARED_HINTS,
        "Choose an action in two places only: once after `reset`, and once after each `step`. End "
        "each step with `state = next_state` and `action = next_action`.",
    ],
)
