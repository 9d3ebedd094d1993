"""One moment of the small network, with the links set by hand."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ...algorithms.mobile.planner import link_sets
from ...envs.mobile import radio, shared_rates
from ...plots.mobile import coverage, network
from ...plots.style import DIVERGING, GREY, INK, RED
from ..kit import Lab

START = [(144, 92), (104, 158), (81, 120), (136, 67), (146, 20)]
USERS, TOWERS = "01234", "ABC"
REACH = 10  # metres from a user, within which a press takes hold of it


class SharingLab(Lab):
    """Move the users and choose their links. `rates(peak, links)` shares out the towers."""

    def __init__(self, rates: Callable = shared_rates) -> None:
        alt = "A map of five users linked to three towers, and a bar for each user's utility."
        super().__init__(alt, height=3.2, ncols=2, width_ratios=(1, 1.25))
        self.rates, self.radio, self.sets = rates, radio("small"), link_sets(5, 3)[1]
        self.positions = np.array(START)
        self.links, self.showing = self.strongest(), False
        self.user = self.choice("user", USERS, self.show_user)
        self.east = self.slider("east (m)", 0, 0, 200, 1, self.edit_user)
        self.north = self.slider("north (m)", 0, 0, 200, 1, self.edit_user)
        presets = {"Strongest only": self.strongest, "Join all": self.reachable, "Best": self.best}
        for label, links in presets.items():
            self.button(label, partial(self.set_links, links))
        self.towers = [self.switch(f"link to {name}", then=self.edit_user) for name in TOWERS]
        self.user.index = 2
        self.redraw()

    def reachable(self) -> NDArray:
        return self.radio.at(self.positions)[0] > 0

    def strongest(self) -> NDArray:
        return np.eye(3, dtype=bool)[self.radio.at(self.positions)[1].argmax(1)] & self.reachable()

    def best(self) -> NDArray:
        sets = self.sets[~(self.sets & ~self.reachable()).reshape(len(self.sets), -1).any(1)]
        return sets[self.utilities(sets).mean(axis=-1).argmax()]

    def utilities(self, links: NDArray, rates: Callable = shared_rates) -> NDArray:
        peak = self.radio.at(self.positions)[0]
        return self.radio.utility(np.asarray(rates(peak, links.astype(int)), dtype=float))

    def set_links(self, links: Callable[[], NDArray]) -> None:
        self.links = links().copy()
        self.show_user()

    def show_user(self) -> None:
        """Make the controls describe the chosen user."""
        user, reachable = self.user.index, self.reachable()
        self.links &= reachable
        self.showing = True  # the controls are being set, not edited
        self.east.value, self.north.value = self.positions[user].tolist()
        for switch, on, near in zip(self.towers, self.links[user], reachable[user], strict=True):
            switch.value, switch.disabled = bool(on), not near
        self.showing = False

    def edit_user(self) -> None:
        if not self.showing:
            self.positions[self.user.index] = self.east.value, self.north.value
            self.links[self.user.index] = [switch.value for switch in self.towers]
            self.show_user()

    def grab(self, ax: Axes, x: float, y: float) -> None:
        """Choose the user under the pointer. Anywhere else, the chosen user stays so."""
        distances = np.hypot(*(self.positions - (x, y)).T)
        if ax is self.axes[0] and distances.min() < min(REACH, distances[self.user.index]):
            self.user.index = int(distances.argmin())

    def drag(self, ax: Axes, x: float, y: float) -> None:
        if ax is self.axes[0]:
            self.positions[self.user.index] = np.clip(np.round((x, y)), 0, 200)
            self.show_user()

    def background(self) -> None:
        left, right = self.axes
        coverage(left)
        left.set_title("Drag a user")
        right.set(xlim=(-0.6, 4.6), ylim=(-1.05, 1.5), xticks=range(5), xlabel="user")
        right.set(ylabel="utility", yticks=[-1, -0.5, 0, 0.5, 1], title="What each user gets")
        right.axhline(0, color=GREY, linewidth=0.6)
        right.plot([], [], "_", color=RED, ms=14, mew=2, label="with the strongest tower only")
        right.legend(loc="upper center", borderaxespad=0)

    def foreground(self) -> str:
        left, right = self.axes
        yours, usual = self.utilities(self.links, self.rates), self.utilities(self.strongest())
        order = np.roll(range(len(USERS)), -1 - self.user.index)  # the chosen user is drawn on top
        names = [USERS[user] for user in order]
        network(left, "small", self.positions[order], self.links[order], yours[order], names)
        ring: dict = {"ms": 22, "mfc": "none", "mec": RED, "mew": 1.5, "zorder": 9}
        left.plot(*self.positions[self.user.index], "o", clip_on=False, **ring)
        right.bar(range(5), yours, 0.6, color=DIVERGING((yours + 1) / 2), edgecolor=INK, lw=0.7)
        right.plot(range(5), usual, "_", color=RED, ms=36, mew=2)
        for user, utility in enumerate(yours):
            right.text(user, 1.13, f"{utility:+.2f}".replace("-", "−"), ha="center", va="center")
        best = self.utilities(self.best()).mean()
        verdict = (
            "No set of links does better." if yours.mean() > best - 1e-6 else "Can you match it?"
        )
        return (
            f"Mean utility with these links: {yours.mean():+.3f}. "
            f"With the strongest tower only: {usual.mean():+.3f}.\n"
            f"The best possible here: {best:+.3f}. {verdict}"
        )
