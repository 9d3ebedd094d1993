"""Train on the small network with any mix of the lesson's ideas."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np

from ...algorithms import mobile
from ...algorithms.deep.collecting import episode_returns
from ...algorithms.mobile.agent import MobileAgent
from ...algorithms.mobile_rules import each_user, strongest_cell
from ...envs.mobile_simulator import MobileSimulator
from ...plots.mobile import gain_axis
from ...plots.style import BLUE, GREEN, INK, ORANGE, PURPLE, RED
from ..kit import Lab

NETWORKS = {
    "links + need, harm": mobile.sharing_features,
    "links": mobile.basic_features,
    "flat": None,
}
WALKS, KEPT, EVERY = 32, 4, 5  # test episodes; curves on show; rollouts between tests
WALKS_SEED = 0  # the rule and every agent meet the same walks


class IdeasLab(Lab):
    """Each setting gets a learning curve. `contribution` is the reward of that name."""

    def __init__(self, contribution: Callable = mobile.contribution) -> None:
        alt = "Learning curves: the gain over the strongest-cell rule against training steps."
        super().__init__(alt, height=3.1, ncols=2, width_ratios=(3, 1))
        self.rewards = {
            "contribution": contribution,
            "team": mobile.team_utility,
            "own utility": mobile.own_utility,
        }
        self.network = self.choice("network", list(NETWORKS), self.stop)
        self.reward = self.choice("reward", list(self.rewards), self.stop)
        self.gamma = self.slider("discount γ", 0.0, 0.0, 0.99, 0.01, self.stop)
        self.seed = self.slider("seed", 0, 0, 9, 1, self.stop)
        self.button("Learn", self.learn, primary=True)
        self.button("Stop", self.stop)
        self.button("Clear", self.clear)
        walks = partial(MobileSimulator, "small", WALKS)
        self.rule = episode_returns(walks, each_user(strongest_cell), WALKS, WALKS_SEED).mean()
        self.budget = MobileAgent().settings.steps
        self.clear()
        self.redraw()

    def clear(self) -> None:
        self.stop()
        self.runs: dict[str, tuple[MobileAgent, list, str]] = {}
        self.colors, self.stale_background = cycle([BLUE, GREEN, PURPLE, ORANGE]), True

    @property
    def name(self) -> str:
        network, reward = self.network.value, self.reward.value
        return f"{network} · {reward} · γ {self.gamma.value:.2g} · seed {self.seed.value}"

    def learn(self) -> None:
        """Carry on with the chosen setting, or begin it."""
        if self.name not in self.runs:
            agent = MobileAgent(
                seed=self.seed.value,
                features=NETWORKS[self.network.value],
                reward=self.rewards[self.reward.value],
                gamma=round(self.gamma.value, 2),
            )
            self.runs[self.name] = agent, [], next(self.colors)
            self.runs, self.stale_background = dict(list(self.runs.items())[-KEPT:]), True
        self.start()

    def tick(self) -> None:
        agent, curve, _ = self.runs[self.name]
        if len(curve) < len(agent.history.steps) // EVERY:
            gain = agent.evaluate(WALKS, WALKS_SEED).mean() - self.rule
            curve.append((agent.steps / 1000, gain))
        elif agent.steps < self.budget:
            agent.learn(1)
        else:
            self.stop()

    def pose(self) -> None:
        for network, reward in [
            ("flat", "team"),
            *((next(iter(NETWORKS)), r) for r in self.rewards),
        ]:
            self.network.value, self.reward.value = network, reward
            self.learn()
            self.finish()

    def background(self) -> None:
        ax, key = self.axes
        gain_axis(ax, "y")
        ax.set(xlim=(0, 1.02 * self.budget / 1000), ylim=(-100, 1.8))
        ax.set(xlabel="training steps (thousands)", ylabel="gain (log scale below −2)")
        ax.set_title(f"Gain over the rule, on {WALKS} simulated walks")
        ax.grid(axis="y", linewidth=0.6)
        key.set_axis_off()
        key.plot([], [], color=RED, linewidth=1.1, label="strongest cell")
        for name, (_, _, color) in self.runs.items():
            key.plot([], [], ".-", color=color, label=name.replace(" · ", "\n", 2))
        legend = key.legend(loc="upper left", fontsize=8, labelspacing=0.8, borderaxespad=0)
        legend.set_in_layout(False)

    def foreground(self) -> str:
        for _, curve, color in self.runs.values():
            self.axes[0].plot(*np.reshape(curve, (-1, 2)).T, ".-", color=color)
        agent, curve, _ = self.runs.get(self.name, (None, [], INK))
        if agent is None:
            return f"{self.name}\nPress Learn. The last {KEPT} curves stay for comparison."
        gain = f" Gain {curve[-1][1]:+.2f}." if curve else ""
        finished = agent.steps >= self.budget and not self.running
        advice = " This run is finished. Change a setting for another." if finished else ""
        return f"{self.name}\n{agent.steps:,} of {self.budget:,} steps.{gain}{advice}"
