"""What λ does to the advantages of one episode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...algorithms.deep import equations
from ...algorithms.deep.actor_critic import A2C
from ...plots.style import BLUE, GREY, INK, ORANGE
from ..kit import Lab
from .episode import CARTPOLE, Game


class AdvantageLab(Lab):
    """GAE along one episode of a half-trained agent."""

    def __init__(self, gae: Callable = equations.gae, seed: int = 0) -> None:
        alt = "A critic's values and targets along an episode, and the advantage of each action."
        super().__init__(alt, height=3.0, ncols=2)
        self.gae, self.agent, self.played = gae, A2C(CARTPOLE, seed=seed), 0
        self.agent.learn(8192)
        self.lam = self.slider("λ", 0.8, 0.0, 1.0, 0.01)
        self.button("Another episode", self.play, primary=True)
        self.cut = self.switch("call the ending a time limit")
        self.play()
        self.redraw()

    def play(self) -> None:
        """Find an episode that ends in a fall, and is short enough to see step by step."""
        while True:
            self.played += 1
            episode, rng = Game(self.played), np.random.default_rng(self.played)
            while not episode.over and episode.steps < 80:
                right = self.agent.probabilities(episode.observations[-1])[1]
                episode.step(int(rng.random() < right))
            if episode.failed:
                break
        self.V = self.agent.value(episode.observations)
        self.stale_background = True

    def advantages(self, lam: float) -> Any:
        last = np.arange(1, len(self.V)) == len(self.V) - 1
        steps = np.ones(len(last)), self.V[:-1].copy(), self.V[1:].copy()
        flags = last & (not self.cut.value), last & self.cut.value
        return np.asarray(self.gae(*steps, *flags, self.agent.gamma, lam))

    def background(self) -> None:
        left, right = self.axes
        steps, V = len(self.V), self.V.max()
        left.set(xlim=(-1, steps), ylim=(0, steps + 1.4 * V), xlabel="step t", ylabel="value")
        right.set(xlim=(-1, steps), ylim=(-1.1 * V, steps + 6), xlabel="step t", ylabel="advantage")
        left.set_title("What the critic is told")
        right.set_title("What the actor is told")
        left.plot(self.V[:-1], color=GREY, label="the critic's V(s)")
        left.plot([], [], color=INK, linestyle="--", linewidth=1.1, label="discounted return G")
        left.plot([], [], color=BLUE, label="target V(s) + A")
        right.axhline(0, color=GREY, linewidth=0.6)
        right.plot([], [], ".", color=ORANGE, label="TD error δ")
        right.plot([], [], color=BLUE, label="GAE's advantage A")
        for ax in self.axes:
            ax.legend(loc="upper right")
            ax.locator_params("x", integer=True, steps=[1, 2, 5, 10])

    def foreground(self) -> str:
        (left, right), lam, gamma = self.axes, self.lam.value, self.agent.gamma
        A, steps_left = self.advantages(lam), np.arange(len(self.V) - 1, 0, -1)
        left.plot(self.V[:-1] + A, color=BLUE)
        left.plot((1 - gamma**steps_left) / (1 - gamma), "--", color=INK, linewidth=1.1)
        right.plot(A, color=BLUE)
        right.plot(self.advantages(0), ".", color=ORANGE)
        ending = "a time limit, so V(s′) stands in for the rest" if self.cut.value else "a fall"
        return (
            f"The episode ends after {len(A)} steps with {ending}.\n"
            f"A TD error 10 steps later has weight (γλ)¹⁰ = {(gamma * lam) ** 10:.3f} in A."
        )
