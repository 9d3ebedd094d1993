"""Train DQN with each of its parts on or off, beside the exact values."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ...algorithms.planning.planners import evaluate_policy, value_iteration
from ...envs.deep_q import REWARDS, SlipperyGrid
from ...plots import deep_q as draw
from ...plots.curves import legend_below, optimum
from ...plots.style import BLUE, ORANGE
from ..kit import Lab

NO_REPLAY = {"buffer_size": 16}  # only the transitions since the last update
NO_TARGET_NETWORK = {"sync_every": 1}


class SwitchesLab(Lab):
    """`train(seed, steps=..., **settings)` trains on a `SlipperyGrid`, and yields (step, Q)."""

    def __init__(self, train: Callable[..., Iterator], steps: int = 8000, seed: int = 0) -> None:
        alt = "DQN's greedy policy, its values against the exact ones, and both during training."
        super().__init__(alt, height=3.1, ncols=3, width_ratios=[1.15, 1, 1.25])
        self.train, self.steps, self.seed = train, steps, seed
        self.grid = SlipperyGrid()
        self.top = 0.0  # of the axes, which grow with the values
        self.gamma = self.slider("γ", 0.9, 0.8, 0.99, 0.01, self.reset)
        self.button("Train", self.resume, primary=True)
        self.button("Stop", self.stop)
        self.button("New seed", self.reseed)
        self.replay = self.switch("replay buffer", True, self.reset)
        self.target = self.switch("target network", True, self.reset)
        self.double = self.switch("double", False, self.reset)
        self.reset()
        self.redraw()

    def reset(self) -> None:
        self.stop()
        settings = {"gamma": self.gamma.value, "double": self.double.value}
        if not self.replay.value:
            settings |= NO_REPLAY
        if not self.target.value:
            settings |= NO_TARGET_NETWORK
        self.training = self.train(self.seed, steps=self.steps, **settings)
        self.exact = value_iteration(self.grid, self.gamma.value)
        self.Q: NDArray = np.zeros_like(self.exact.Q)
        self.history: list[tuple[int, float, float]] = []  # step, estimate, true value
        self.finished = False
        self.show_up_to(16)

    def show_up_to(self, top: float) -> None:
        if top != self.top:
            self.top, self.stale_background = top, True

    def reseed(self) -> None:
        self.seed += 1
        self.reset()

    def resume(self) -> None:
        if self.finished:
            self.reset()
        self.start(fps=10)

    def tick(self) -> None:
        self.finished = True  # unless it yields again; an error also ends a generator
        snapshot = next(self.training, None)
        if snapshot is None:
            self.stop()
            return
        self.finished = False
        step, self.Q = snapshot
        V = self.Q.max(axis=1)[self.grid.free]
        earned = evaluate_policy(self.grid, self.Q.argmax(axis=1), self.gamma.value).start_value
        self.history.append((step, V.mean(), earned))
        if V.max() > self.top:
            self.show_up_to(1.5 * V.max())

    def pose(self) -> None:
        self.gamma.value = 0.97
        self.resume()
        self.finish()

    def background(self) -> None:
        policy, scatter, curves = self.axes
        draw.frame(policy, self.grid, "Greedy policy")
        draw.against_exact(scatter, self.top, "Every action value")
        curves.set(xlim=(0, self.steps), ylim=scatter.get_ylim(), xlabel="steps")
        curves.set_title("Value of the start")
        curves.set_xticks(np.linspace(0, self.steps, 3))
        curves.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        curves.plot([], [], color=BLUE, label="estimated")
        curves.plot([], [], color=ORANGE, label="really earned")
        optimum(curves, np.nan)
        legend_below(curves, ncols=2, fontsize=8, handlelength=1.5)

    def foreground(self) -> str:
        policy, scatter, curves = self.axes
        best = self.exact.start_value
        optimum(curves, best)
        draw.cells(policy, self.grid, self.Q)
        setting = f"Seed {self.seed}, γ = {self.gamma.value:.2f}"
        if not self.history:
            return f"{setting}: the optimum is {best:.2f}. Press Train."

        draw.pairs(scatter, self.exact.Q[self.grid.free], self.Q[self.grid.free])
        steps, estimates, earned = np.transpose(self.history)
        curves.plot(steps, estimates, color=BLUE)
        curves.plot(steps, earned, color=ORANGE)
        impossible = ", more than any episode pays" if estimates.max() > REWARDS["T"] else ""
        return (
            f"{setting}, step {steps[-1]:,.0f}: the greedy policy earns {earned[-1]:z.2f}, or "
            f"{earned[-1] / best:z.0%} of the optimum, {best:.2f}.\nThe network estimates "
            f"{estimates[-1]:.2f}. Its highest estimate was {estimates.max():.2f}{impossible}."
        )
