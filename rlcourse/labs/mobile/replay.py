"""Two policies side by side in the real mobile-env, while the users take the same walk."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ...algorithms.mobile.planner import best_mobile_episode
from ...algorithms.mobile.scoring import TEST_SEEDS, MobileEpisode, MobilePolicy, play_mobile
from ...plots.mobile import coverage, network
from ...plots.style import BLUE, GREY, INK
from ..kit import Lab


class ReplayLab(Lab):
    """`policies` maps names to policies for the small scenario. The optimum is added to them."""

    def __init__(self, policies: Mapping[str, MobilePolicy]) -> None:
        if not isinstance(policies, Mapping) or not policies:
            raise TypeError('policies must map names to policies, as in {"PPO": agent.act}.')
        alt = "Two maps of the same moving users under two policies, and the second one's lead."
        super().__init__(alt, height=3.0, ncols=3, width_ratios=(1, 1, 0.62))
        self.policies = {str(name): policy for name, policy in policies.items()}
        self.played: dict[tuple[str, int], MobileEpisode] = {}
        names = list(dict.fromkeys([*self.policies, "optimum"]))
        self.left = self.choice("left", names, self.rescale)
        self.right = self.choice("right", [*names[1:], names[0]], self.rescale)
        self.walk = self.slider(
            "walk", TEST_SEEDS[0], TEST_SEEDS[0], TEST_SEEDS[-1], 1, self.rescale
        )
        self.walk.continuous_update = False  # each new walk is played in the real environment
        self.time = self.slider("step", 1, 1, 100, 1)
        self.button("Play", self.play, primary=True)
        self.button("Stop", self.stop)
        self.redraw()

    def episode(self, name: str) -> MobileEpisode:
        if (key := (name, seed := self.walk.value)) not in self.played:
            if name in self.policies:
                self.played[key] = play_mobile(self.policies[name], "small", seed)
            else:
                self.played[key] = best_mobile_episode(seed)
        return self.played[key]

    def rescale(self) -> None:
        self.stale_background = True

    def play(self) -> None:
        if self.time.value == self.time.max:
            self.time.value = 1
        self.start(fps=12)

    def tick(self) -> None:
        self.time.value += 1
        if self.time.value == self.time.max:
            self.stop()

    def drag(self, ax: Axes, x: float, y: float) -> None:
        if ax is self.axes[2]:
            self.stop()
            self.time.value = round(x)

    def pose(self) -> None:
        left, right = self.episode(self.left.value), self.episode(self.right.value)
        self.time.value = int(np.argmax(right.rewards - left.rewards)) + 1

    def background(self) -> None:
        *maps, lead = self.axes
        names = self.left.value, self.right.value
        for ax, name in zip(maps, names, strict=True):
            coverage(ax)
            ax.set_title(name[:28], parse_math=False)
        left, right = map(self.episode, names)
        lead.plot(np.cumsum([0, *(right.rewards - left.rewards)]), color=BLUE)
        lead.update_datalim([(0, -0.01), (0, 0.01)])  # equal policies still get a scale
        lead.axhline(0, color=GREY, linewidth=0.6)
        lead.set(xlim=(0, 100), xlabel="step", ylabel="reward so far", title="Right minus left")
        lead.locator_params(axis="y", nbins=5)

    def foreground(self) -> str:
        t, lines = self.time.value - 1, []
        for ax, name in zip(self.axes, (self.left.value, self.right.value), strict=False):
            played = self.episode(name)
            labels = [
                f"{u:.1f}".replace("-0.0", "0.0").replace("-", "−") for u in played.utilities[t]
            ]
            network(ax, "small", played.positions[t], played.links[t], played.utilities[t], labels)
            lines.append(
                f"{name}: reward {played.rewards[t]:+.3f} at step {t + 1}, "
                f"return {played.total:+.2f} over the whole walk."
            )
        self.axes[2].axvline(t + 1, color=INK, linewidth=1)
        return "\n".join(lines)
