"""Play the slot machines, and compare strategies over many runs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ...algorithms import bandits
from ...algorithms.bandits import MEANS, STDS, Machines, Strategy
from ...experiments import Interval, interval
from ...plots.curves import band, label_lines
from ...plots.objectives import gaussian
from ...plots.style import BLUE, COLORS, GREY, INK, ORANGE
from ..kit import Lab

NAMES, PULLS, RUNS = "ABC", 90, 2000
PULLS_PER_TICK, MAX_POINTS = 90, 100


def strategies(epsilon: float = 0.1, c: float = 2.0, rule: Callable | None = None) -> dict:
    return {
        "UCB": bandits.UCB(c, rule or bandits.ucb_scores),
        "greedy": bandits.Greedy(),
        "ε-greedy": bandits.EpsilonGreedy(epsilon),
        "Thompson": bandits.Thompson(),
        "explore-only": bandits.Explore(),
    }


class PlayLab(Lab):
    """Pull by hand, or let a strategy play. `ucb` is the scoring rule that UCB uses."""

    def __init__(self, ucb: Callable | None = None, seed: int = 0) -> None:
        alt = "For each of three machines: its payoffs so far, their mean, and its share of pulls."
        super().__init__(alt, height=2.9, ncols=2, width_ratios=[3, 1])
        self.strategies, self.ucb, self.seed = strategies(rule=ucb), ucb, seed
        self.strategy = self.choice("strategy", list(self.strategies))
        self.levers = [
            self.button(f"Pull {name}", partial(self.pull, arm)) for arm, name in enumerate(NAMES)
        ]
        self.button("Let it play", self.play, primary=True)
        self.button("Stop", self.stop)
        self.button("Reset", self.reset)
        self.truth = self.switch("show the true payoffs")
        self.reset()
        self.redraw()

    def reset(self) -> None:
        self.stop()
        self.seed += 1
        self.machines = Machines(MEANS, STDS, seed=self.seed)
        self.pulls: list[tuple[int, float]] = []
        self.enable()

    @property
    def over(self) -> bool:
        return len(self.pulls) == PULLS

    def enable(self) -> None:
        for lever in self.levers:
            lever.disabled = self.over

    def pull(self, arm: int) -> None:
        if not self.over:
            self.pulls.append((arm, self.machines.pull(np.array([arm]))[0]))
        if self.over:
            self.stop()
            self.enable()

    def play(self) -> None:
        if self.over:
            self.reset()
        self.start(fps=25)

    def tick(self) -> None:
        self.pull(self.machines.choose(self.strategies[self.strategy.value])[0])

    def click(self, ax: Axes, x: float, y: float) -> None:
        self.pull(int(np.clip(round(y), 0, 2)))

    def pose(self) -> None:
        self.truth.value = self.ucb is not None  # a reader who is yet to play gets no spoiler
        for _ in range(PULLS if self.truth.value else 1):
            self.tick()

    def background(self) -> None:
        payoffs, shares = self.axes
        payoffs.set(xlim=(2.5, 13), xlabel="payoff", title="Payoffs")
        payoffs.set_yticks(range(3), [f"machine {name}" for name in NAMES], color=INK, size=9.5)
        payoffs.hlines(np.arange(3) + 0.25, 2.5, 13, color=GREY, linewidth=0.5)
        payoffs.plot([], [], "|", color=BLUE, markersize=9, label="one payoff")
        payoffs.plot([], [], "^", color=ORANGE, markersize=8, label="estimate Q")
        payoffs.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        shares.set(xlim=(0, 100), yticks=[], xlabel="% of pulls", title="Share")
        for ax in self.axes:
            ax.set_ylim(2.5, -0.5)

    def foreground(self) -> str:
        (payoffs, shares), tally = self.axes, self.machines.tally
        for arm in range(3 * self.truth.value):
            x = MEANS[arm] + STDS[arm] * np.linspace(-4, 4, 81)
            curve = arm + 0.25 - 0.75 * gaussian(x, MEANS[arm], STDS[arm])
            payoffs.fill(x, curve, facecolor=(GREY, 0.2), edgecolor=GREY, linewidth=0.8)
        if not self.pulls:
            return f"You have {PULLS} pulls. Click a machine's row, or press its button."
        arms, paid = np.array(self.pulls).T
        tried = np.flatnonzero(tally.N)
        payoffs.plot(paid, arms + 0.14, "|", color=BLUE, markersize=11, alpha=0.6)
        payoffs.plot(tally.Q[tried, 0], tried + 0.36, "^", color=ORANGE, markersize=8)
        shares.barh(range(3), 100 * tally.N[:, 0] / len(arms), 0.5, color=BLUE)
        regret = f" Regret: {self.machines.regret[0]:g}." if self.truth.value or self.over else ""
        advice = " No pulls are left: press Reset." if self.over else ""
        estimates = (f"{NAMES[a]}: Q = {tally.Q[a, 0]:.2f}, N = {tally.N[a, 0]:g}" for a in tried)
        return (
            f"Pull {len(arms)} of {PULLS}: machine {NAMES[self.pulls[-1][0]]} paid {paid[-1]:.2f}. "
            f"Total so far: {paid.sum():.1f}.{regret}{advice}\n" + ";  ".join(estimates)
        )


class _Experiment:
    """One strategy's runs, which can be played further at any time."""

    def __init__(self, strategy: Strategy, noise: float, seed: int) -> None:
        self.strategy = strategy
        self.machines = Machines(MEANS, np.maximum(STDS, noise), RUNS, seed)
        self.mean, self.margin = np.zeros((2, 1))

    def extend(self, horizon: int) -> bool:
        """Play one slice towards the horizon. Returns whether it has been reached."""
        if (pulls := min(horizon + 1 - len(self.mean), PULLS_PER_TICK)) > 0:
            regret = interval(self.machines.play(self.strategy, pulls))
            self.mean, self.margin = (
                np.r_[self.mean, regret.mean],
                np.r_[self.margin, regret.margin],
            )
        return len(self.mean) > horizon


class CompareLab(Lab):
    """Regret over 2,000 runs. `noise` raises every machine's σ to at least that."""

    def __init__(
        self,
        epsilon: float = 0.1,
        c: float = 2.0,
        noise: float = 0.0,
        pulls: int = 90,
        seed: int = 0,
    ) -> None:
        super().__init__("The regret of five bandit strategies against the number of pulls.", 3.2)
        self.seed = seed
        self.experiments: dict[str, _Experiment] = {}
        self.epsilon = self.slider(
            "exploration ε", epsilon, 0.0, 0.5, 0.01, lambda: self.replay("ε-greedy")
        )
        self.c = self.slider("UCB's c", c, 0.0, 8.0, 0.1, lambda: self.replay("UCB"))
        self.noise = self.slider("noise: σ at least", noise, 0.0, 5.0, 0.1, self.replay)
        self.pulls = self.slider("pulls", pulls, 10, 1000, 10, self.rescale)
        self.replay()
        self.finish()
        self.redraw()

    def rescale(self) -> None:
        self.stale_background = True
        self.tick()

    def replay(self, only: str = "") -> None:
        """Start every strategy afresh, or only the one whose setting has changed."""
        for name, strategy in strategies(self.epsilon.value, self.c.value).items():
            if only in ("", name):
                self.experiments[name] = _Experiment(strategy, self.noise.value, self.seed)
        self.tick()

    def tick(self) -> None:
        reached = [experiment.extend(self.pulls.value) for experiment in self.experiments.values()]
        self.stop() if all(reached) else self.start(fps=60)

    def background(self) -> None:
        (ax,), pulls = self.axes, self.pulls.value
        ax.set(xlim=(0, pulls), ylim=(0, 15 + 0.5 * pulls), xlabel="pulls", ylabel="total regret")
        ax.set_title(f"Mean regret of {RUNS:,} runs, with 95% intervals; lower is better")
        ax.locator_params("y", integer=True, steps=[1, 2, 5, 10])
        ax.text(1.42, 0, " ", transform=ax.transAxes)  # keeps room for the labels

    def foreground(self) -> str:
        (ax,), totals = self.axes, {}
        for name, experiment in self.experiments.items():
            played = min(self.pulls.value, len(experiment.mean) - 1)
            totals[name] = Interval(experiment.mean[played], experiment.margin[played], RUNS)
            # Closer together at the start, where the curves bend.
            x = np.unique(np.r_[0, np.geomspace(1, played, MAX_POINTS).round()]).astype(int)
            curve = Interval(experiment.mean[x], experiment.margin[x], RUNS)
            band(ax, curve, f"{name}  {totals[name]:.1f}", x, color=COLORS[name])
        label_lines(ax)
        if self.running:
            return "Playing…"
        ceiling = min(total.high for total in totals.values())
        best = [name for name, total in totals.items() if total.low <= ceiling]
        return (
            f"Lowest mean regret: {' and '.join(best)}{', too close to call' * (len(best) > 1)}.\n"
            "An arrowhead marks a curve that leaves the chart. A player who knew the best machine "
            "loses 0."
        )
