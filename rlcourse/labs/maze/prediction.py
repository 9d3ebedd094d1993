"""Monte Carlo and TD(0) estimate the values of one policy in a corridor."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...algorithms.planning.planners import evaluate_policy
from ...algorithms.tabular.prediction import Evaluator, MonteCarloEvaluation, TDEvaluation
from ...envs.line import LineWorld
from ...plots.curves import legend_below
from ...plots.style import COLORS, GREY, INK
from ..kit import Lab

CELLS, SEEDS = 7, 50
EPISODES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
MAX_STEPS = 10_000  # never reached; it spares each evaluator the proof that its episodes end


class PredictionLab(Lab):
    """`first_visit` and `td` replace the two rules in the single run on the left."""

    def __init__(self, first_visit: Callable | None = None, td: Callable | None = None) -> None:
        alt = "Estimated and exact values along a corridor, and the error against episodes."
        super().__init__(alt, height=3.15, ncols=2)
        self.env, self.rules, self.seed = LineWorld(CELLS, MAX_STEPS), (first_visit, td), SEEDS
        self.episodes = self.slider("episodes", 30, 5, 300, 5)
        self.alpha = self.slider("TD's step size α", 0.1, 0.02, 0.8, 0.02, self.measure)
        self.right = self.slider("P(right)", 0.7, 0.65, 1.0, 0.05, self.measure)
        self.button("Another run", self.reseed, primary=True)
        self.measure()
        self.redraw()

    def reseed(self) -> None:
        self.seed += 1

    def evaluators(self, seed: int, rules: tuple = (None, None)) -> dict[str, Evaluator]:
        alpha = self.alpha.value
        return {
            "Monte Carlo": MonteCarloEvaluation(self.env, self.policy, seed=seed, rule=rules[0]),
            "TD(0)": TDEvaluation(self.env, self.policy, alpha=alpha, seed=seed, rule=rules[1]),
        }

    def measure(self) -> None:
        self.policy = np.tile([1 - self.right.value, self.right.value], (CELLS + 1, 1))
        self.exact = evaluate_policy(self.env, self.policy)
        runs = [[*map(self._errors, self.evaluators(seed).values())] for seed in range(SEEDS)]
        self.errors = np.sqrt(np.mean(np.square(runs), axis=0))

    def background(self) -> None:
        values, errors = self.axes
        values.set(xlim=(-0.4, CELLS - 0.6), ylim=(-22, 3), title="One run")
        values.set(xlabel="cell (the start is 3)", ylabel="value V")
        values.plot([], [], "--", color=INK, linewidth=1.1, label="exact")
        for name, marker in (("Monte Carlo", "o-"), ("TD(0)", "s-")):
            values.plot([], [], marker, color=COLORS[name], markersize=5, label=name)
        legend_below(values, ncols=3)
        errors.set(xscale="log", xlim=(0.85, 1200), ylim=(-0.3, 11.5), title=f"Over {SEEDS} runs")
        errors.set(xlabel="episodes", ylabel="RMS error at the start")
        errors.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])

    def foreground(self) -> str:
        (values, errors), found = self.axes, []
        values.plot(self.exact.V[:CELLS], "--", color=INK, linewidth=1.1, zorder=3)
        errors.axvline(self.episodes.value, color=GREY, linewidth=0.6)
        agents = self.evaluators(self.seed, self.rules).items()
        for (name, agent), curve, marker in zip(agents, self.errors, ("o-", "s-"), strict=True):
            agent.learn(self.episodes.value)
            values.plot(agent.V[:CELLS], marker, color=COLORS[name], markersize=5)
            errors.plot(EPISODES, curve, marker, color=COLORS[name], markersize=4)
            found.append(f"{name} {agent.V[CELLS // 2]:.2f}")
        return (
            f"The exact value of the start is {self.exact.start_value:.2f}. "
            "A cell that is never visited stays at 0.\n"
            f"Estimates after {self.episodes.value} episodes of this run: {', '.join(found)}."
        )

    def _errors(self, agent: Evaluator) -> NDArray:
        estimates = []
        for episodes in EPISODES:
            agent.learn(episodes - agent.episodes)
            estimates.append(agent.V[CELLS // 2])
        return np.subtract(estimates, self.exact.start_value)
