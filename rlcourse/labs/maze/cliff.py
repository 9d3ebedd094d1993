"""On- and off-policy learners beside a cliff."""

from collections import Counter
from typing import Any

import gymnasium as gym
import numpy as np

from ...algorithms.planning.planners import value_iteration
from ...algorithms.playing import Episode, rollout
from ...algorithms.tabular.agents import SARSA, ExpectedSARSA, QLearning
from ...envs.finite import FiniteMDP
from ...envs.grid import GridWorld
from ...experiments import interval
from ...plots import grid
from ...plots.curves import band, optimum
from ...plots.edges import first_to_hold
from ...plots.marks import board
from ...plots.style import COLORS
from ..kit import Lab

LEARNERS = {"Q-learning": QLearning, "Expected SARSA": ExpectedSARSA, "SARSA": SARSA}
EPISODES, SEEDS, BLOCK = 500, 20, 20
LATE = 100  # the last episodes, which the caption averages
PICTURE = [*["." * 12] * 3, "S" + "F" * 10 + "T"]  # only for drawing: the real cliff ends nothing


def cliff_walking() -> FiniteMDP:
    """Gymnasium's table, read once here and not by each of sixty learners."""
    cliff: Any = gym.make("CliffWalking-v1").unwrapped
    start = int(cliff.start_state_index)
    return FiniteMDP(lambda s, a: cliff.P[s][a], start, range(cliff.nA), range(cliff.nS))


def commonest(walks: list[Episode]) -> tuple[int, ...]:
    """The states of the commonest route. Among equals, it is one of the commonest length."""
    routes = Counter(tuple(walk.states) for walk in walks)
    lengths = Counter(len(walk.states) for walk in walks)
    return max(routes, key=lambda route: (routes[route], lengths[len(route)]))


class CliffLab(Lab):
    """Each move of a slider trains every learner afresh on Gymnasium's CliffWalking."""

    def __init__(self, epsilon: float = 0.1, alpha: float = 0.25) -> None:
        alt = "The greedy routes of three learners along a cliff, and their returns while learning."
        super().__init__(alt, height=2.9, ncols=2, width_ratios=[1.25, 1])
        self.env, self.picture = cliff_walking(), GridWorld(PICTURE)
        self.best = sum(rollout(self.env, value_iteration(self.env)).rewards)
        self.epsilon = self.slider("exploration ε", epsilon, 0.0, 0.3, 0.01, self.train)
        self.alpha = self.slider("step size α", alpha, 0.1, 1.0, 0.05, self.train)
        self.returns: dict[str, np.ndarray] = {}  # seeds × episodes
        self.arrivals: dict[str, list[Episode]] = {}  # the greedy routes that reach the goal
        self.depth = 0.0
        self.train()
        self.redraw()

    def train(self) -> None:
        settings = (self.env, 1.0, self.epsilon.value, self.alpha.value)
        for name, kind in LEARNERS.items():
            agents = [kind(*settings, seed) for seed in range(SEEDS)]
            self.returns[name] = np.array([agent.learn(EPISODES).returns for agent in agents])
            walks = [rollout(self.env, agent) for agent in agents]
            self.arrivals[name] = [walk for walk in walks if walk.ending == "terminated"]

        # The axis holds where each curve ends, though not the worst of its first episodes.
        worst = min(returns[:, -LATE:].mean() for returns in self.returns.values())
        depth = first_to_hold(-1.25 * worst, [200, 500, 1000, 2000, 5000, 10_000])
        if depth != self.depth:
            self.depth, self.stale_background = depth, True

    def background(self) -> None:
        cliff, curves = self.axes
        board(cliff, 12, 4, "The commonest greedy route to the goal")
        grid.cells(cliff, self.picture)
        for name in LEARNERS:
            cliff.plot([], [], color=COLORS[name], linewidth=3, label=name)
        optimum(cliff, np.nan, "optimum, with no exploring")
        cliff.legend(loc="upper left", bbox_to_anchor=(0, 0), ncols=2)
        curves.set(xlim=(0, EPISODES), ylim=(-self.depth, 0), title="Return while learning")
        curves.set(xlabel=f"episodes (mean of {SEEDS} seeds, 95% interval)")
        optimum(curves, self.best)

    def foreground(self) -> str:
        (cliff, curves), earned, moves = self.axes, [], []
        for lane, (name, returns) in enumerate(self.returns.items()):
            blocks = returns.reshape(SEEDS, -1, BLOCK).mean(axis=2)
            band(curves, blocks, name, range(BLOCK, EPISODES + 1, BLOCK))
            earned.append(f"{name} {interval(returns[:, -LATE:].mean(axis=1)):.0f}")

            arrivals, words = self.arrivals[name], [name]
            if arrivals:
                usual = commonest(arrivals)
                grid.route(cliff, self.picture, usual, COLORS[name], 1.0, 0.2 * (1 - lane))
                words.append(str(len(usual) - 1))
            if len(arrivals) < SEEDS:
                words.append(f"({len(arrivals)} of {SEEDS} runs arrive)")
            moves.append(" ".join(words))
        return (
            f"Moves on the commonest route: {', '.join(moves)}.\n"
            f"Mean return of the last {LATE} episodes: {', '.join(earned)}."
        )
