"""Labs on PPO's objectives and on the KL divergence."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from ...algorithms.objectives import clipped_objective, gaussian_kl, penalty_objective
from ...plots.edges import first_to_hold
from ...plots.objectives import FLOORS, RATIOS, filled, log_gaussian, objective_frame, push
from ...plots.style import BLUE, COLORS, GREY, ORANGE
from ..kit import Lab

XS = np.linspace(-16, 16, 641)


class ClipLab(Lab):
    """PPO's objective for one sample, as a function of the ratio."""

    def __init__(self, epsilon: float = 0.2, ratio: float = 1.1, beta: float = 3.0) -> None:
        alt = "PPO's objective against the probability ratio, for a good and for a bad action."
        super().__init__(alt, height=3.0, ncols=2)
        self.ratio = self.slider("ratio r", ratio, 0.1, 1.9, 0.01, self.fit_axes)
        self.epsilon = self.slider("clip ε", epsilon, 0.0, 0.8, 0.01)
        self.beta = self.slider("penalty β", beta, 0.0, 10.0, 0.1, self.fit_axes)
        self.button("Sweep", self.sweep, primary=True)
        self.button("Stop", self.stop)
        self.penalty = self.switch("penalty instead of clip", then=self.enable)
        self.deeper = 0.0
        self.enable()
        self.redraw()

    def enable(self) -> None:
        self.epsilon.disabled, self.beta.disabled = self.penalty.value, not self.penalty.value
        self.fit_axes()

    def fit_axes(self) -> None:
        """Reach down far enough to hold both dots, which a large penalty sends a long way."""
        r = self.ratio.value
        below = max(floor - float(self.objective(r, A)) for A, floor in FLOORS.items())
        deeper = first_to_hold(below + 0.3, [0, 2, 6, 15])
        if deeper != self.deeper:
            self.deeper, self.stale_background = deeper, True

    def sweep(self) -> None:
        self.ratio.value = self.ratio.min
        self.start()

    def tick(self) -> None:
        self.ratio.value = round(self.ratio.value + 0.02, 2)
        if self.ratio.value >= self.ratio.max:
            self.stop()

    def drag(self, ax: Axes, x: float, y: float) -> None:
        self.stop()
        self.ratio.value = round(x, 2)

    def objective(self, ratio: ArrayLike, advantage: float) -> NDArray:
        if self.penalty.value:
            return penalty_objective(ratio, advantage, self.beta.value)
        return clipped_objective(ratio, advantage, self.epsilon.value)

    def background(self) -> None:
        for ax, advantage in zip(self.axes, (1, -1), strict=True):
            objective_frame(ax, advantage, self.deeper)

    def foreground(self) -> str:
        r, epsilon, lines = self.ratio.value, self.epsilon.value, []
        color = COLORS["penalty" if self.penalty.value else "clip"]
        for ax, advantage in zip(self.axes, (1, -1), strict=True):
            if not self.penalty.value:
                ax.axvspan(1 - epsilon, 1 + epsilon, color=color, alpha=0.1, linewidth=0)
            ax.plot(RATIOS, self.objective(RATIOS, advantage), color=color, linewidth=2.4)
            # The slope on the side towards which the advantage pushes, so a corner counts as flat.
            value, beside = self.objective([r, r + 1e-7 * advantage], advantage)
            slope = round((beside - value) / (1e-7 * advantage), 2) + 0.0
            push(ax, r, value, slope, color)
            effect = "makes the action " + ("more" if slope > 0 else "less") + " likely"
            effect = effect if slope else "does nothing"
            numbers = f"A = {advantage:+}: objective {value:.2f}, slope {slope:.2f}"
            lines.append(f"{numbers}. The update {effect}.")
        return "\n".join(lines)


class KLLab(Lab):
    """Two Gaussians, and the KL divergence between them in both directions."""

    def __init__(self, p: tuple = (0.0, 1.0), q: tuple = (2.0, 1.5)) -> None:
        alt = "Two bell curves p and q, and the curves whose areas are the two KL divergences."
        super().__init__(alt, height=2.7, ncols=2)
        self.sliders = [
            slider
            for name, (mean, std) in (("p", p), ("q", q))
            for slider in (
                self.slider(f"mean of {name}", mean, -3.0, 3.0, 0.1, self.compute),
                self.slider(f"σ of {name}", std, 0.5, 2.5, 0.1, self.compute),
            )
        ]
        self.reach = self.top = 0.0
        self.compute()
        self.redraw()

    def compute(self) -> None:
        """Work out the curves, and axes that hold the whole of both areas."""
        values = [slider.value for slider in self.sliders]
        log_p, log_q = log_gaussian(XS, *values[:2]), log_gaussian(XS, *values[2:])
        self.densities = np.exp([log_p, log_q])
        self.terms = self.densities * [log_p - log_q, log_q - log_p]

        top = first_to_hold(1.2 * self.terms.max(), [2, 5, 10, 25, 75])  # 1.2 is for the legend
        visible = (self.densities > 0.002) | (self.terms > 0.002 * top)
        reach = first_to_hold(abs(XS[visible.any(axis=0)]).max(), [8, 12, 16])
        if (reach, top) != (self.reach, self.top):
            self.reach, self.top, self.stale_background = reach, top, True

    def background(self) -> None:
        left, right = self.axes
        left.set(ylim=(0, 0.95), ylabel="probability density", title="The two distributions")
        right.set(ylim=(-0.18 * self.top, self.top), ylabel="nats per unit of x")
        right.set_title("KL is the signed area")
        right.axhline(0, color=GREY, linewidth=0.6)
        for ax, names in ((left, ("p", "q")), (right, ("p ln(p/q)", "q ln(q/p)"))):
            ax.set(xlim=(-self.reach, self.reach), xlabel="x")
            ax.plot([], [], color=BLUE, label=names[0])
            ax.plot([], [], color=ORANGE, linestyle="--", label=names[1])
            ax.legend(loc="upper left", ncols=2, borderaxespad=0)

    def foreground(self) -> str:
        shown = abs(XS) <= self.reach + 1e-9
        for ax, (of_p, of_q) in zip(self.axes, (self.densities, self.terms), strict=True):
            filled(ax, XS[shown], of_p[shown], BLUE)
            filled(ax, XS[shown], of_q[shown], ORANGE, "--")
        values = [slider.value for slider in self.sliders]
        forward, backward = gaussian_kl(*values), gaussian_kl(*values[2:], *values[:2])
        return (
            f"KL(p ‖ q) = {forward:.3f} nats, the area under the solid curve on the right.\n"
            f"KL(q ‖ p) = {backward:.3f} nats, the area under the dashed one."
        )
