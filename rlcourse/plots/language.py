"""Pictures for the lesson on language models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from ..envs.language import PROMPTS, WORDS
from .marks import write_cells
from .style import BLUE, DIVERGING, FAINT, GREEN, GREY, INK, ORANGE, PURPLE, RED

COLORS = {"KL in the reward": BLUE, "k3 as a loss": ORANGE, "k3, divided by σ": PURPLE}
DISHES = [prompt.split()[1] for prompt in PROMPTS]
DASHED: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 1.1}
KL_TICKS = np.array([0, 0.25, 1, 2, 5, 10, 20, 40, 80])
SAMPLES = 7


def next_tokens(axes: Sequence[Axes], prompt: int, output: ArrayLike, pi: ArrayLike) -> None:
    """One panel for each step of an episode: the state, the policy there, and the action taken."""
    tokens, pi = np.asarray(output), np.asarray(pi)
    for t, ax in enumerate(axes):
        colors = [BLUE if token == tokens[t] else FAINT for token in range(len(WORDS))]
        ax.barh(WORDS, pi[t], color=colors)
        taken = f" {pi[t, tokens[t]]:.2f}"
        ax.text(pi[t, tokens[t]], tokens[t], taken, color=BLUE, va="center", size=8.5)
        written = " ".join([*(WORDS[token] for token in tokens[:t]), "…"])
        ax.set_title(f"{PROMPTS[prompt]}\n{written}", size=9.5)
        ax.set(xlim=(0, 0.7), ylim=(len(WORDS) - 0.4, -0.6), xlabel="π(token | state)")
        ax.tick_params(axis="y", length=0, labelcolor=INK)


def word_weights(ax: Axes, weights: ArrayLike) -> None:
    """A weight for each prompt and word."""
    weights = np.asarray(weights)
    limit = abs(weights).max()
    ax.imshow(weights, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    places = [(word, prompt) for prompt, word in np.ndindex(weights.shape)]
    write_cells(ax, places, [f"{weight:z.1f}" for weight in weights.flat], 9)
    ax.set_xticks(range(len(WORDS)), WORDS, color=INK)
    ax.set_yticks(range(len(DISHES)), DISHES, color=INK)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def kl_axis(ax: Axes, largest: float) -> None:
    """An x axis of KL on a square-root scale, which leaves room for the small values."""
    ax.set_xscale("function", functions=(lambda kl: np.sqrt(np.maximum(kl, 0)), np.square))
    crowded = (0 < KL_TICKS) & (KL_TICKS < largest / 200)  # too close to 0 for a label
    ticks = KL_TICKS[(KL_TICKS <= largest) & ~crowded]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(xlim=(0, largest), xlabel="KL(π ‖ reference), in nats; square-root scale")


def samples_frame(ax: Axes, title: str) -> None:
    """The headings of a list of sampled outputs."""
    ax.set(xlim=(0, 1), ylim=(SAMPLES + 0.5, -0.6), title=title)
    ax.set_axis_off()
    ax.text(0.8, 0, "proxy", color=GREY, ha="right", va="center")
    ax.text(0.985, 0, "true", color=GREY, ha="right", va="center")
    ax.axhline(0.45, color=FAINT, linewidth=0.8)


def samples(
    ax: Axes, texts: Sequence[str], proxy: NDArray, true: NDArray, grammatical: NDArray
) -> None:
    """Outputs and their scores. Those outside the grammar get a cross."""
    for row, text in enumerate(texts):
        color, sign = (INK, "") if grammatical[row] else (RED, "✗ ")
        ax.text(0, row + 1, sign + text, color=color, va="center")
    for x, scores in ((0.74, proxy), (0.925, true)):
        places = [(x, row + 1) for row in range(len(texts))]
        write_cells(ax, places, [f"{score:+z.1f}" for score in scores], 9.5)


def arms(ax: Axes, name: str, learned: ArrayLike, predicted: ArrayLike, best: ArrayLike) -> None:
    """A bandit policy as bars, with the policy that theory predicts and the optimum π*."""
    learned = np.asarray(learned)
    places = np.arange(len(learned))
    ax.bar(places, learned, color=COLORS[name], alpha=0.75, width=0.7)
    ax.hlines(best, places - 0.45, places + 0.45, color=INK, label="π*", **DASHED)
    ax.plot(places, predicted, "D", color="white", mec=INK, ms=5, label="predicted")
    ax.set(title=name, xticks=places)


def success(ax: Axes, updates: ArrayLike, rates: NDArray, best: NDArray | None = None) -> None:
    """Success rates by seed, update and prompt: a line for each seed, a colour for each prompt."""
    for x, (dish, color) in enumerate(zip(DISHES, (RED, GREEN, BLUE), strict=True)):
        lines = ax.plot(updates, rates[:, :, x].T, color=color, linewidth=1.2, alpha=0.85)
        lines[0].set_label(dish)
        if best is not None:
            ax.axhline(best[x], color=color, **DASHED)
    ax.set(xlabel="update", ylim=(-0.03, 1.03))
