"""The lab of lesson 12.5."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..algorithms.contextual.comparison import Learners
from ..algorithms.contextual.learners import ContextBlind, ContextTable
from ..algorithms.contextual.linucb import LinUCB, linucb_scores
from ..algorithms.contextual.vowpal import BOOK_FLAGS, VowpalWabbit
from ..algorithms.policies import epsilon_greedy_probabilities
from ..envs.trucks import ROUTES, Trucks
from ..plots.curves import smooth
from ..plots.style import COLORS, GREY
from ..plots.trucks import ceilings, garage, key, part_shares, truck
from .kit import Lab

ROUNDS, RECENT = 2500, 50


class TruckLab(Lab):
    """A learner finds a truck for each route. `explore` and `scores` can be your own functions."""

    def __init__(
        self, explore: Callable = epsilon_greedy_probabilities, scores: Callable = linucb_scores
    ) -> None:
        alt = "The favourite truck on each of two routes, and the reward earned while learning."
        super().__init__(alt, height=3.05, ncols=3, width_ratios=(1, 1, 0.9))
        self.explore, self.scores, self.seed = explore, scores, 0
        self.curves: dict[str, NDArray] = {}  # each learner's latest, on the problem as it is now
        names = ["table per context", "context-blind", "LinUCB", "VW ε-greedy", "VW SquareCB"]
        self.name = self.choice("learner", names, self.restart)
        self.effect = self.slider("route effect", 1.0, 0.0, 1.0, 0.05, self.rebuild)
        self.epsilon = self.slider("exploration ε", 0.1, 0.0, 1.0, 0.01, self.restart)
        self.alpha = self.slider("optimism α", 0.5, 0.0, 2.0, 0.05, self.restart)
        self.button("Learn", self.learn, primary=True)
        self.button("Stop", self.stop)
        self.button("Step", self.step)
        self.button("Reset", self.reset)
        self.rebuild()
        self.redraw()

    def rebuild(self) -> None:
        self.problem, self.stale_background = Trucks(self.effect.value), True
        self.curves.clear()
        self.restart()

    def restart(self) -> None:
        """Begin again on the same seed, so that only the changed setting differs."""
        name, epsilon = self.name.value, self.epsilon.value
        flags = BOOK_FLAGS.replace("--epsilon 0.2", f"--epsilon {epsilon}")
        learners: Learners = {
            "table per context": partial(ContextTable, epsilon=epsilon, explore=self.explore),
            "context-blind": partial(ContextBlind, epsilon=epsilon, explore=self.explore),
            "LinUCB": partial(LinUCB, alpha=self.alpha.value, scores=self.scores),
            "VW ε-greedy": partial(VowpalWabbit, flags=flags, baseline=0),
            "VW SquareCB": VowpalWabbit,
        }
        self.learner = learners[name](self.problem, seed=self.seed)
        self.epsilon.disabled = name in ("LinUCB", "VW SquareCB")
        self.alpha.disabled = name != "LinUCB"

    def reset(self) -> None:
        self.stop()
        self.seed += 1
        self.restart()

    def learn(self) -> None:
        if len(self.learner.log) >= ROUNDS:
            self.reset()
        self.start(20)

    def step(self) -> None:
        self.stop()
        self.learner.learn(min(1, ROUNDS - len(self.learner.log)))

    def tick(self) -> None:
        done = len(self.learner.log)
        # Slowly at first, since that is when the favourites change.
        if len(self.learner.learn(min(2 + done // 20, ROUNDS - done))) >= ROUNDS:
            self.stop()

    def pose(self) -> None:
        self.learner.learn(ROUNDS - len(self.learner.log))

    def background(self) -> None:
        for x, ax in enumerate(self.axes[:2]):
            garage(ax, self.problem, x)
        ax = self.axes[2]
        ceilings(ax, self.problem)
        ax.set(xscale="log", xlim=(1, ROUNDS), ylim=(0.3, 1.12), xlabel="round (log scale)")
        ax.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
        ax.minorticks_off()
        ax.set_title(f"Mean of last {RECENT} rewards")
        ax.legend(loc="upper left", ncols=2, fontsize=7.5, borderpad=0, columnspacing=1)

    def foreground(self) -> str:
        log, color, favourites = self.learner.log, COLORS[self.name.value], []
        if len(log):
            self.curves[self.name.value] = recent = smooth(log.reward, RECENT)
        for name, curve in self.curves.items():  # those of earlier runs stay, faintly
            alpha = 1 if len(log) and name == self.name.value else 0.3
            rounds = np.arange(1, len(curve) + 1)
            self.axes[2].plot(rounds, curve, color=COLORS[name], linewidth=1.2, alpha=alpha)
        key(self.axes[2], list(self.curves))
        if not len(log):
            for ax in self.axes[:2]:
                ax.text(
                    0.5, 0.7, "no favourite yet", ha="center", color=GREY, transform=ax.transAxes
                )
            return (
                "Press Learn, or Step for one delivery.\nFrames mark the parts of the best truck."
            )
        for x, (ax, route) in enumerate(zip(self.axes[:2], ROUTES, strict=True)):
            favourite = self.learner.act(route)
            truck(ax, favourite, color)
            part_shares(ax, log.action[log.context == x][-RECENT:])
            favourites.append(f"{route}: {', '.join(favourite.values())}")
        advice = " Finished; Learn starts again." if len(log) >= ROUNDS else ""
        return (
            f"Round {len(log):,}. Recent reward {recent[-1]:.2f}, total regret "
            f"{log.regret[-1]:.1f}. The favourites are worth "
            f"{self.problem.value(self.learner.act):.2f} of a possible "
            f"{self.problem.best_value:.2f}.\n{'; '.join(favourites).capitalize()}.{advice}"
        )
