"""Two states, one weight, and the three ingredients that make it diverge."""

from collections.abc import Callable

import numpy as np
from matplotlib.ticker import FormatStrFormatter, NullLocator
from numpy.typing import NDArray

from ...plots.curves import legend_below
from ...plots.deep_q import STATES
from ...plots.style import GREY, INK, RED
from ..kit import Lab

UPDATES = 150


class TriadLab(Lab):
    """`update(w, x, reward, next_x, terminated, alpha, gamma)` returns the new weights."""

    def __init__(self, update: Callable) -> None:
        alt = "The settings at which a shared weight diverges, and the estimates of two states."
        super().__init__(alt, height=3.05, ncols=2, width_ratios=[1, 1.5])
        self.update = update
        self.share = self.slider("share d", 0.5, 0.5, 1.0, 0.01)
        self.gamma = self.slider("γ", 0.9, 0.3, 1.0, 0.01)
        self.alpha = self.slider("α", 0.1, 0.01, 0.3, 0.01)
        self.shared = self.switch("one shared weight", True)
        self.bootstrap = self.switch("bootstrap", True)
        self.redraw()

    def estimates(self) -> NDArray[np.float64]:
        """V(A) and V(B), from 1 and 2, after each expected update."""
        if self.shared.value:
            features, w = np.array([[1.0], [2.0]]), np.array([1.0])
        else:
            features, w = np.eye(2), np.array([1.0, 2.0])
        A, B = features
        d, alpha, gamma = self.share.value, self.alpha.value, self.gamma.value
        # A's whole return is 0, so its Monte Carlo update is that of a step which terminates.
        monte_carlo = not self.bootstrap.value

        history = [features @ w]
        for _ in range(UPDATES):
            after_A = self.update(w, A, 0.0, B, monte_carlo, alpha, gamma)
            after_B = self.update(w, B, 0.0, B, True, alpha, gamma)
            w = d * np.asarray(after_A) + (1 - d) * np.asarray(after_B)
            history.append(features @ w)
        return np.array(history)

    def pose(self) -> None:
        self.share.value = 0.9

    def background(self) -> None:
        settings, curves = self.axes
        settings.set(xlim=(0.48, 1.02), ylim=(0.28, 1.02), title="Where it diverges")
        settings.set(xlabel="share d of updates in A", ylabel="γ")
        settings.axvline(0.5, color=GREY, linewidth=0.8)
        settings.text(0.512, 0.31, "on-policy", color=GREY, rotation=90, size=8.5)
        curves.set(xlim=(0, UPDATES), yscale="log", ylim=(0.01, 1000), xlabel="updates")
        curves.set(title="Estimates (both true values are 0)", ylabel="estimate, log scale")
        curves.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        curves.yaxis.set_minor_locator(NullLocator())
        for name, color in STATES.items():
            curves.plot([], [], color=color, label=f"V({name})")
        legend_below(curves, ncols=2)

    def foreground(self) -> str:
        settings, curves = self.axes
        if self.shared.value and self.bootstrap.value:
            gammas = np.linspace(0.5, 1, 30)
            settings.fill_betweenx(gammas, 4 / (3 + 2 * gammas), 1, color=RED, alpha=0.25, lw=0)
            settings.text(0.985, 0.8, "diverges", color=RED, ha="right", size=8.5)
        else:
            settings.text(0.76, 0.65, "nowhere", color=GREY, ha="center")
        settings.plot(self.share.value, self.gamma.value, "o", color=INK)

        V = self.estimates()
        for column, color in zip(V.T, STATES.values(), strict=True):
            curves.plot(column, color=color)
        caption = f"After {UPDATES} updates, V(A) = {V[-1, 0]:.3g} and V(B) = {V[-1, 1]:.3g}. "
        if not self.shared.value:
            return caption + "With a weight for each state, an update in A cannot raise V(B)."
        factor = round(V[1, 0] / V[0, 0], 9)
        outcome = "diverges" if factor > 1 else "stays" if factor == 1 else "converges to 0"
        return caption + f"Each update multiplies w by {factor:.4f}, so w {outcome}."
