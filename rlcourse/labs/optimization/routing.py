"""Place cities, and watch the router and a rival build their tours."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ... import validate
from ...algorithms.routing.router import Router
from ...algorithms.routing.tours import optimal_tour, tour_length, two_opt
from ...envs.routing import FEATURES, Tours
from ...plots.optimization import TOUR_COLORS, chances, map_frame, tour
from ...plots.style import INK
from ..editor import ARROWS
from ..kit import Lab

MAX_CITIES = 30
FEWEST_RANDOM = 4  # a smaller map has only one tour
REACH = 0.03  # from a city, within which a press is on it
HOW_TO_EDIT = "Click to add or remove a city, or drag one. Keys: arrows, Enter, and Space to carry."
# These two heuristics are policies in the router's own MDP: (insert, feature, sign of the score).
RULES = {"farthest insertion": (True, "to tour", 1), "nearest neighbour": (False, "leg", -1)}


class RoutingLab(Lab):
    """Both sides start from the square city. The keys do all that the pointer does."""

    def __init__(self, router: Router, cities: int = 20, seed: int | None = 0) -> None:
        if not isinstance(router, Router):
            raise TypeError(f"router is {router!r}; it must come from rl.train_router().")
        alt = "The same cities twice: the router's tour on the left, and a rival's on the right."
        super().__init__(alt, height=3.9, ncols=2, hotkeys=[*ARROWS, "Enter", " "])
        self.router, self.rng = router, validate.generator(seed)
        self.cursor: NDArray | None = None
        self.held: int | None = None  # the city that is being carried
        self.cities = max(cities, FEWEST_RANDOM)
        self.size = self.slider("cities", cities, 0, MAX_CITIES, 1, self.resize)
        self.rival = self.choice("rival", [*RULES, "2-opt", "optimum"], self.new_rival)
        self.button("Build", self.build, primary=True)
        self.button("Stop", self.stop)
        self.button("Step", self.step)
        self.button("New map", self.new_map)
        self.button("Clear", lambda: self.solve(np.zeros((0, 2))))
        self.new_map()
        self.redraw()

    def new_map(self) -> None:
        cities = self.size.value if self.size.value >= FEWEST_RANDOM else self.cities
        self.solve(self.rng.random((cities, 2)))

    def resize(self) -> None:
        if self.size.value != len(self.points):  # or else the slider has only followed the map
            self.held = None
            self.solve(self.rng.random((self.size.value, 2)))

    def new_rival(self) -> None:
        self.stale_background = True
        self.solve(self.points)

    def solve(self, points: NDArray) -> None:
        """Work out every stage of both tours, and show the last."""
        self.stop()
        stages: list[list[NDArray]] = [[], []]
        policies: list[NDArray] = []
        if len(points) > 1:
            tours = Tours(points[None], np.arange(1), self.router.insert)
            for pi in self.router.greedy_steps(tours):
                policies.append(pi[0])
                stages[0].append(tours.order[0, : tours.size].copy())
            stages = [[*stages[0], tours.order[0]], self.rival_stages(points)]

        # The lab changes only now, so an interrupt above leaves the old map whole.
        self.stages, self.pi = stages, policies
        self.points, self.shown, self.note = points, len(points), ""
        if self.size.value != len(points):
            self.size.value, self.held = len(points), None

    def rival_stages(self, points: NDArray) -> list[NDArray]:
        name = self.rival.value
        if name not in RULES:  # these have no half-built tour to show
            whole = two_opt(points, starts=1) if name == "2-opt" else optimal_tour(points, 5)
            return [whole] * len(points)
        insert, feature, sign = RULES[name]
        tours, stages = Tours(points[None], np.arange(1), insert), [np.arange(1)]
        while len(stages) < len(points):
            scores = sign * tours.observe()[:, list(FEATURES).index(feature)]
            tours.step(np.flatnonzero(~tours.visited)[[scores.argmax()]])
            stages.append(tours.order[0, : tours.size].copy())
        return stages

    def build(self) -> None:
        if self.shown == len(self.points):
            self.shown = min(1, len(self.points))
        self.start(fps=3)

    def step(self) -> None:
        self.stop()
        self.shown = self.shown % len(self.points) + 1 if len(self.points) else 0

    def tick(self) -> None:
        self.shown = min(self.shown + 1, len(self.points))
        if self.shown == len(self.points):
            self.stop()

    def city_at(self, x: float, y: float) -> int | None:
        distances = np.hypot(*(self.points - [x, y]).T)
        return int(distances.argmin()) if (distances < REACH).any() else None

    def click(self, ax: Axes, x: float, y: float) -> None:
        if (city := self.city_at(x, y)) is not None:
            self.solve(np.delete(self.points, city, axis=0))
        elif len(self.points) < MAX_CITIES:
            self.solve(np.vstack([self.points, np.clip([x, y], 0, 1)]))
        else:
            self.note = f"The lab holds at most {MAX_CITIES} cities; click one to remove it."

    def grab(self, ax: Axes, x: float, y: float) -> None:
        self.cursor = None
        if self.city_at(x, y) is None:
            self.click(ax, x, y)  # a drag from an empty place carries a new city
        self.held = self.city_at(*np.clip([x, y], 0, 1))

    def drag(self, ax: Axes, x: float, y: float) -> None:
        if self.held is not None:
            points = self.points.copy()
            points[self.held] = np.clip([x, y], 0, 1)
            self.solve(points)

    def key(self, name: str) -> None:
        if self.cursor is None:  # the keys take over from the pointer
            self.cursor, self.held = np.full(2, 0.5), None
        if name in ARROWS:
            down, right = ARROWS[name]
            self.cursor = np.clip(self.cursor + 0.04 * np.array([right, -down]), 0, 1)
            self.drag(self.axes[0], *self.cursor)
        elif self.held is not None:
            self.held = None
        elif name == " ":
            self.held = self.city_at(*self.cursor)
        else:
            self.click(self.axes[0], *self.cursor)

    def pose(self) -> None:
        self.shown = len(self.points) // 2

    def background(self) -> None:
        for ax, name in zip(self.axes, ("router", self.rival.value), strict=True):
            map_frame(ax, name.capitalize())
            ax.set(xlim=(-0.06, 1.06), ylim=(-0.06, 1.06))

    def foreground(self) -> str:
        n, names = len(self.points), ("router", self.rival.value)
        orders = [stages[self.shown - 1] if stages else np.arange(0) for stages in self.stages]
        for ax, name, order in zip(self.axes, names, orders, strict=True):
            tour(ax, self.points, order, TOUR_COLORS[name])
        if self.cursor is not None:
            mark = "+" if self.held is None else "o"
            self.axes[0].plot(*self.cursor, mark, color=INK, markersize=14, fillstyle="none")
        hint = self.note or HOW_TO_EDIT
        if n < 2:
            return f"A tour needs at least two cities.\n{hint}"
        if self.shown < n:
            chances(self.axes[0], self.points, self.pi[self.shown - 1])
            gold = "The area of a gold disc is the router's probability of taking that city next."
            return f"{self.shown} of {n} cities visited. {gold}\n{hint}"
        mine, theirs = (tour_length(self.points, order) for order in orders)
        gap = round(100 * (mine / theirs - 1), 1)
        verdict = f"{abs(gap)}% {'longer' if gap > 0 else 'shorter'}" if gap else "just as long"
        lengths = f"router {mine:.3f}, {names[1]} {theirs:.3f}"
        return f"{n} cities: {lengths}. The router's tour is {verdict}.\n{hint}"
