"""The labs of the lesson on language models: the exact optimum, and training towards it."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor, nn

from .. import validate
from ..algorithms import language as exact
from ..envs import language as reviews
from ..plots import language as plots
from ..plots.curves import legend_below
from ..plots.style import BLUE, GREEN, GREY, INK
from ..snapshot import snapshot
from .kit import Action, Lab, nothing

LOWEST_BETA, HIGHEST_BETA = 0.02, 5.0
UPDATES, UPDATES_PER_TICK, LEARNING_RATE = 200, 4, 0.001


class ReviewLab(Lab):
    """What both labs share: exact tables, a slider for β, and samples beside a plot."""

    LARGEST_SCALE = 1  # of the reward; the frontier must reach that much further

    def __init__(self, alt: str, reference: nn.Module, reward_model: Callable) -> None:
        super().__init__(alt, height=3.4, ncols=2, width_ratios=[1.45, 1])
        self.log_ref = exact.list_policy(reference)
        self.rewards = exact.tabulate(reward_model)
        if not np.ptp(self.rewards, axis=1).any():
            raise ValueError("The reward is the same for every output. Fit the reward model first.")
        self.true = exact.tabulate(reviews.hidden_score)
        self.outputs = reviews.every_output()
        self.grammatical = reviews.is_grammatical(self.outputs).numpy()
        betas = np.geomspace(100, LOWEST_BETA / self.LARGEST_SCALE, 70)
        self.frontier = exact.frontier(self.log_ref, self.rewards, betas, true=self.true)
        self.rng = np.random.default_rng(0)
        self.draw_again()

    def beta_slider(self, beta: float, then: Action) -> Any:
        validate.number("beta", beta, LOWEST_BETA, HIGHEST_BETA)
        low, high = np.log10([LOWEST_BETA, HIGHEST_BETA])
        low = high - round(high - low, 1)  # so that 0.5 and 0.05 are among the slider's steps
        slider = widgets.FloatLogSlider(beta, min=low, max=high, step=0.02, readout_format=".2g")
        return self._field("β", slider, then)

    def draw_again(self) -> None:
        """The random numbers are kept, so that samples change only when the policy does."""
        self.quantiles = self.rng.random(plots.SAMPLES)

    def show_samples(self, ax: Axes, log_pi: exact.Table, prompt: int) -> None:
        cumulative = np.exp(log_pi[prompt]).cumsum()
        rows = cumulative.searchsorted(self.quantiles * cumulative[-1])
        texts = [reviews.decode(self.outputs[row]) for row in rows]
        scores = self.rewards[prompt, rows], self.true[prompt, rows]
        plots.samples(ax, texts, *scores, self.grammatical[rows])

    def measure(self, log_pi: exact.Table) -> tuple[float, float, float]:
        """The KL to the reference, the mean proxy reward and the mean true score."""
        proxy, true = (exact.expectation(log_pi, table) for table in (self.rewards, self.true))
        return exact.kl(log_pi, self.log_ref), proxy, true


class OptimumLab(ReviewLab):
    """π* for any β: its proxy reward, its true score, and what it writes."""

    def __init__(
        self,
        reference: nn.Module,
        reward_model: Callable,
        optimal_policy: Callable = exact.optimal_policy,
        beta: float = 0.5,
    ) -> None:
        alt = (
            "As the KL from the reference grows, the proxy reward keeps rising, while the true "
            "score rises and then falls. Beside the curves are sampled reviews."
        )
        super().__init__(alt, reference, reward_model)
        self.optimal_policy = snapshot(optimal_policy)
        self.beta = self.beta_slider(beta, then=nothing)
        self.prompt = self.choice("prompt", reviews.PROMPTS)
        self.button("Draw again", self.draw_again)
        self.redraw()

    def pose(self) -> None:
        self.beta.value = 0.06

    def background(self) -> None:
        curves, texts = self.axes
        kl = self.frontier["kl"]
        curves.axhline(0, color=GREY, linewidth=0.6)
        curves.plot(kl, self.frontier["reward"], color=BLUE, label="proxy: the reward model")
        curves.plot(kl, self.frontier["true"], color=GREEN, label="true: the hidden score")
        plots.kl_axis(curves, 1.05 * kl.max())
        curves.set(title="The exact optimum π*, for every β", ylabel="mean score")
        curves.legend(loc="lower left")
        plots.samples_frame(texts, "Samples from π*")

    def foreground(self) -> str:
        curves, texts = self.axes
        log_best = np.asarray(self.optimal_policy(self.log_ref, self.rewards, self.beta.value))
        kl, proxy, true = self.measure(log_best)
        curves.plot([kl, kl], [proxy, true], color=GREY, linewidth=0.8)
        curves.plot(kl, proxy, "o", color=BLUE, mec=INK)
        curves.plot(kl, true, "o", color=GREEN, mec=INK)
        self.show_samples(texts, log_best, self.prompt.index)
        likeliest = log_best[self.prompt.index].argmax()
        return (
            f"β = {self.beta.value:.2g}: KL {kl:.2f}, proxy {proxy:.2f}, true score {true:.2f}; "
            f"{exact.expectation(log_best, self.grammatical):.0%} of outputs are grammatical.\n"
            f"Likeliest: “{self.prompt.value} {reviews.decode(self.outputs[likeliest])}”, with "
            f"probability {np.exp(log_best[self.prompt.index, likeliest]):.3f}."
        )


class TrainingLab(ReviewLab):
    """Train copies of the reference. `methods` names functions with the arguments of `grpo`."""

    LARGEST_SCALE = 10

    def __init__(
        self,
        reference: nn.Module,
        reward_model: Callable,
        methods: Mapping[str, Callable],
        beta: float = 0.5,
    ) -> None:
        alt = (
            "Paths of training in the plane of KL and reward, below the exact frontier. Only the "
            "path with the KL in the reward ends at π*. Beside them are sampled reviews."
        )
        super().__init__(alt, reference, reward_model)
        if not methods:
            raise ValueError("methods is empty; give a name and a training function for each.")
        self.reference, self.reward_model = reference, snapshot(reward_model)
        self.methods = {name: snapshot(method) for name, method in methods.items()}
        self.earlier: list[tuple[list, str]] = []
        self.runs = 0
        self.largest_kl = 0.0
        self.method = self.choice("method", list(methods), self.reset)
        self.beta = self.beta_slider(beta, then=self.reset)
        self.button("Train", self.train, primary=True)
        self.button("Stop", self.stop)
        self.button("Reset", self.clear)
        self.scaled = self.switch("multiply the reward by 10", then=self.reset)
        self.new_policy()
        self.fit_axis()
        self.redraw()

    @property
    def scale(self) -> int:
        return self.LARGEST_SCALE if self.scaled.value else 1

    def reward(self, prompts: Tensor, outputs: Tensor) -> Tensor:
        return self.scale * self.reward_model(prompts, outputs)

    def new_policy(self) -> None:
        self.policy = copy.deepcopy(self.reference).requires_grad_()
        self.optimizer = torch.optim.Adam(self.policy.parameters(), lr=LEARNING_RATE)
        self.color = plots.COLORS.get(self.method.value, GREEN)
        self.log_pi, self.updates = self.log_ref, 0
        self.path = [self.measure(self.log_pi)]
        log_best = exact.optimal_policy(self.log_ref, self.scale * self.rewards, self.beta.value)
        self.best = self.measure(log_best)

    def reset(self) -> None:
        """Start afresh with the settings as they are now. The last few paths stay."""
        self.stop()
        if self.updates:
            self.earlier = [*self.earlier[-3:], (self.path, self.color)]
        self.new_policy()

    def clear(self) -> None:
        self.stop()
        self.earlier = []
        self.runs += 1
        self.new_policy()
        self.fit_axis()

    def fit_axis(self) -> None:
        """Widen or narrow the KL axis, to hold all that is drawn. Too slow for a moving slider."""
        paths = [self.path, [self.best], *(path for path, _ in self.earlier)]
        furthest = max(kl for path in paths for kl, _, _ in path)
        largest = 2.0
        while largest < 1.05 * furthest:
            largest *= 2
        if largest != self.largest_kl:
            self.largest_kl, self.stale_background = largest, True

    def train(self) -> None:
        self.start(15)

    def tick(self) -> None:
        method, prompts = self.methods[self.method.value], torch.arange(len(reviews.PROMPTS))
        models = self.policy, self.reference, self.optimizer
        with torch.random.fork_rng(devices=[]):  # leave the notebook's random numbers alone
            torch.manual_seed(1_000_000 * self.runs + self.updates)
            method(*models, self.reward, prompts, self.beta.value, UPDATES_PER_TICK)
        self.updates += UPDATES_PER_TICK
        self.log_pi = exact.list_policy(self.policy)
        self.path.append(self.measure(self.log_pi))
        self.fit_axis()
        if self.updates % UPDATES == 0:
            self.stop()

    def pose(self) -> None:
        for name in reversed(self.methods):
            self.method.value = name
            self.train()
            self.finish()

    def background(self) -> None:
        plane, texts = self.axes
        kl, reward = self.frontier["kl"], self.frontier["reward"]
        plane.plot(kl, reward, color=INK, label="frontier", **plots.DASHED)
        plane.plot([], [], "*", color=INK, mfc="none", ms=11, label="π* for this β")
        for name in self.methods:
            plane.plot([], [], color=plots.COLORS.get(name, GREEN), label=name)
        plane.plot([], [], color=GREY, linewidth=1, alpha=0.7, label="thin: earlier runs")
        plots.kl_axis(plane, self.largest_kl)
        greatest = self.rewards.max(axis=1).mean()
        lowest, highest = reward[0], np.interp(self.largest_kl, kl, reward, right=greatest)
        margin = 0.08 * (highest - lowest) + 1e-6
        plane.set(ylim=(lowest - margin, highest + margin), ylabel="mean proxy reward")
        plane.set_title("No policy lies above the frontier")
        legend_below(plane, ncols=3, fontsize=8, handlelength=1.5)
        plots.samples_frame(texts, f"Samples: {reviews.PROMPTS[0]} …")

    def foreground(self) -> str:
        plane, texts = self.axes
        for path, color in [*self.earlier, (self.path, self.color)]:
            kls, rewards, _ = np.transpose(path)
            current = path is self.path
            style = {"linewidth": 1.8, "mec": INK} if current else {"linewidth": 1, "alpha": 0.7}
            plane.plot(kls, rewards, "o-", color=color, markevery=[-1], ms=5, **style)
        if self.best[0] <= self.largest_kl:
            plane.plot(*self.best[:2], "*", color=INK, mfc="none", ms=15, zorder=3)
        else:
            note = f"π* is further out, at KL {self.best[0]:.1f}. Train zooms out."
            plane.text(0.02, 0.97, note, va="top", transform=plane.transAxes)
        self.show_samples(texts, self.log_pi, 0)
        kl, proxy, true = self.path[-1]
        scaled = self.scale * self.rewards
        closed = exact.gap_closed(self.log_pi, self.log_ref, scaled, self.beta.value)
        advice = "" if self.running else f" Train runs to update {self.next_stop}."
        return (
            f"{self.method.value}, {self.updates} updates: KL {kl:.2f}, proxy {proxy:.2f}, "
            f"true score {true:.2f} (π* has {self.best[2]:.2f}).\n"
            f"Gap to π* closed: {closed:z.1%}.{advice}"
        )

    @property
    def next_stop(self) -> int:
        return (self.updates // UPDATES + 1) * UPDATES
