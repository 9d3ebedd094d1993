"""A Gaussian policy as a point on the regulator's exact landscape, and its path as it learns."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
from matplotlib.axes import Axes

from ...algorithms.control import episode_cost, gain_cost, riccati
from ...envs.control import Regulator
from ...plots import control as plots
from ...plots.control import GAINS, SIGMAS
from ...plots.curves import earlier_key, legend_below
from ...plots.style import FAINT, INK, PAPER, PURPLE
from ..kit import Lab

UPDATES, UPDATES_PER_TICK, LEARNING_RATE = 200, 4, 0.05
EPISODES_SHOWN, X_LIMIT = 12, 4


class LandscapeLab(Lab):
    """Choose a gain and σ, and let `policy_gradient`, the lesson's program, learn from there."""

    def __init__(self, policy_gradient: Callable[..., Iterable]) -> None:
        alt = "Contours of cost over the gain and σ, with a path, beside episodes of the policy."
        super().__init__(alt, 3.45, ncols=2, width_ratios=[1.45, 1])
        self.policy_gradient = policy_gradient
        self.regulator = Regulator()
        self.gain = self.slider("first K", 1.7, *GAINS, 0.05, self.restart)
        self.sigma = self.slider("first σ", 1.0, 0.05, 1.25, 0.05, self.restart)
        self.tau = self.slider("bonus τ", 0.2, 0.0, 0.4, 0.05, self.restart)
        self.seed = self.slider("seed", 0, 0, 20, 1, self.restart)
        self.button("Learn", self.learn, primary=True)
        self.button("Stop", self.stop)
        self.path: list[tuple[float, float]] = []
        self.earlier: list[list[tuple[float, float]]] = []
        self.restart()
        self.redraw()

    def restart(self) -> None:
        """Go to the start that the sliders give. The last few paths stay, faintly."""
        self.stop()
        if len(self.path) > 1:
            self.earlier = [*self.earlier[-4:], self.path]
        self.path = [(self.gain.value, self.sigma.value)]
        self.run: Iterator | None = None

    def click(self, ax: Axes, x: float, y: float) -> None:
        if ax is self.axes[0]:
            self.gain.value = round(x * 20) / 20
            self.sigma.value = round(y * 20) / 20
            self.restart()

    def learn(self) -> None:
        if self.run is None:
            self.restart()
            start = np.array([[self.gain.value]]), self.sigma.value
            settings = self.tau.value, LEARNING_RATE, UPDATES, self.seed.value
            self.run = iter(self.policy_gradient(Regulator(), *start, *settings))
        self.start(20)

    def tick(self) -> None:
        updates = list(islice(self.run or (), UPDATES_PER_TICK))
        self.path += [(np.asarray(K).item(), float(sigma)) for K, sigma in updates]
        if not updates or len(self.path) > UPDATES:
            self.run = None
            self.stop()

    def pose(self) -> None:
        for self.gain.value, self.sigma.value in [(0.0, 0.6), (1.7, 1.0)]:
            self.learn()
            self.finish()

    def background(self) -> None:
        landscape, episodes = self.axes
        plots.landscape(landscape, self.regulator)
        landscape.set_title("Exact cost of an episode; ★ is Riccati's optimum")
        landscape.plot([], [], color=PURPLE, label="this run")
        earlier_key(landscape, PURPLE)
        legend_below(landscape, ncols=2)
        episodes.axhline(0, color=FAINT, linewidth=1)
        episodes.set(xlim=(0, self.regulator.horizon), ylim=(-X_LIMIT, X_LIMIT))
        episodes.set(title="Episodes of this policy", xlabel="step", ylabel="position x")

    def foreground(self) -> str:
        landscape, episodes = self.axes
        gain, sigma = self.path[-1]
        for path in self.earlier:
            landscape.plot(*np.transpose(path), color=PURPLE, alpha=0.4, linewidth=1)
        landscape.plot(*np.transpose(self.path), color=PURPLE)
        on_map = GAINS[0] <= gain <= GAINS[1] and SIGMAS[0] <= sigma <= SIGMAS[1]
        # On the map's edge the dot is drawn whole. Beyond it, an arrowhead points to it.
        landscape.plot(gain, sigma, "o", color=INK, mec=PAPER, ms=7, zorder=5, clip_on=not on_map)
        episodes.plot(self.positions(gain, sigma), color=PURPLE, alpha=0.6, linewidth=1)

        where = f"Update {len(self.path) - 1}" if len(self.path) > 1 else "Start"
        outside = "" if on_map else " (outside the map)"
        cost = episode_cost(self.regulator, gain, sigma)
        return (
            f"{where}: K = {gain:.3f}, σ = {sigma:.2f}{outside}. An episode costs {cost:.2f} on "
            f"average.\n{self.without_noise(gain)}"
        )

    def positions(self, gain: float, sigma: float) -> np.ndarray:
        """Steps × episodes. The same random numbers serve every policy, so only it changes."""
        rng = np.random.default_rng(0)
        x = [np.linspace(-2, 2, EPISODES_SHOWN)[:, None]]
        for _ in range(self.regulator.horizon):
            u = -gain * x[-1] + sigma * rng.standard_normal(x[-1].shape)
            x.append(self.regulator.move(x[-1], u)[0])
        return np.array(x)[..., 0]

    def without_noise(self, gain: float) -> str:
        cost = gain_cost(self.regulator, gain)
        if cost == np.inf:
            return "This gain is not stable: even without noise, x never returns to 0."
        excess = cost / riccati(self.regulator)[1].item() - 1
        return f"Without noise or time limit it costs {cost:.3f}, {excess:.1%} above the optimum."
