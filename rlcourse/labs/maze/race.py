"""Draw a maze, and race four learners through it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...algorithms.planning.planners import value_iteration
from ...algorithms.playing import rollout
from ...algorithms.tabular.agents import SARSA, ExpectedSARSA, MonteCarlo, QLearning
from ...algorithms.tabular.controller import Controller
from ...algorithms.tabular.schedules import ByVisits, Decay
from ...envs.grid import Cell, GridWorld, Maze2D
from ...plots import grid
from ...plots.curves import legend_below, optimum, smooth
from ...plots.marks import board
from ...plots.style import COLORS
from ..editor import WALLED_OFF, GridEditor

EPISODES = 1000


class RaceLab(GridEditor):
    """`first_visit` and `sarsa` replace the rules of Monte Carlo and of SARSA."""

    cycle = ".#"

    def __init__(
        self,
        env: GridWorld | None = None,
        first_visit: Callable | None = None,
        sarsa: Callable | None = None,
        seed: int = 0,
    ) -> None:
        alt = "A maze with each learner's greedy route, and the length of their episodes."
        super().__init__(alt, env or Maze2D(), height=3.65, ncols=2, width_ratios=[1, 1.25])
        self.first_visit, self.sarsa, self.seed = first_visit, sarsa, seed
        self.floor = 0.0  # of the axis, which is lower for a short route
        self.limit = self.slider("step limit", 1000, 100, 1000, 100, self.reset)
        self.button("Race", self.race, primary=True)
        self.button("Stop", self.stop)
        self.button("Reset", self.reset)
        self.button("Random maze", self.shuffle)
        self.reset()
        self.redraw()

    def reset(self) -> None:
        self.stop()
        self.seed += 1
        self.best = rollout(self.env, value_iteration(self.env))
        floor = 8 if len(self.best) >= 10 or not self.env.solvable else 0.8
        if floor != self.floor:
            self.floor, self.stale_background = floor, True
        shared: dict[str, Any] = {"gamma": 0.99, "epsilon": Decay(0.75, 0.95, every=10)}
        shared |= {"env": self.env, "seed": self.seed, "max_steps": self.limit.value}
        self.agents: dict[str, Controller] = {
            "Monte Carlo": MonteCarlo(alpha=ByVisits(1), rule=self.first_visit, **shared),
            "SARSA": SARSA(alpha=0.3, rule=self.sarsa, **shared),
            "Expected SARSA": ExpectedSARSA(alpha=0.3, **shared),
            "Q-learning": QLearning(alpha=0.3, **shared),
        }
        self.done, self.longest = 0, self.limit.value
        self.advance(0)  # compiles now, so that the first press answers at once

    def edited(self, cell: Cell) -> None:
        self.reset()

    def shuffle(self) -> None:
        self.env = Maze2D.random(*self.env.shape, seed=self.seed)
        self.reset()

    def race(self) -> None:
        if self.done == EPISODES:
            self.reset()
        if self.env.solvable:
            self.start()

    def advance(self, episodes: int) -> None:
        runs = [agent.learn(episodes).lengths for agent in self.agents.values()]
        self.done, self.longest = self.done + episodes, np.max(runs, initial=10)

    def tick(self) -> None:
        # Few enough steps for one frame, even when a learner's rule runs uncompiled.
        self.advance(min(1 + self.done // 25, 1 + 2000 // self.longest, EPISODES - self.done))
        if self.done == EPISODES:
            self.stop()

    def pose(self) -> None:
        self.advance(EPISODES - self.done)

    def background(self) -> None:
        maze, curves = self.axes
        board(maze, *self.env.shape[::-1], "Greedy routes")
        curves.set(yscale="log", xlabel="episodes", title="Moves per episode (mean of the last 10)")
        ticks = [1, 3, 10, 30, 100, 300, 1000]
        curves.set_yticks(ticks, [f"{tick:,}" for tick in ticks])
        curves.set(xlim=(0, EPISODES), ylim=(self.floor, 1300))
        curves.minorticks_off()
        for name in self.agents:
            curves.plot([], [], color=COLORS[name], label=name)
        optimum(curves, np.nan, "shortest route")
        legend_below(curves, ncols=3, fontsize=8, handlelength=1.5)

    def foreground(self) -> str:
        (maze, curves), results = self.axes, []
        grid.cells(maze, self.env)
        self.draw_cursor(maze)
        if not self.env.solvable:
            return WALLED_OFF
        optimum(curves, len(self.best))
        caption = f"The shortest route takes {len(self.best)} moves. "
        if not self.done:
            return caption + "Click cells to add or remove walls, then press Race."
        for lane, (name, agent) in enumerate(self.agents.items()):
            walk = rollout(self.env, agent)
            grid.route(maze, self.env, walk.states, COLORS[name], 1.0, 0.17 * (lane - 1.5))
            curves.plot(smooth(agent.history.lengths, 10), color=COLORS[name], linewidth=1.2)
            results.append(f"{name} {len(walk) if walk.ending == 'terminated' else 'circles'}")
        return (
            f"{caption}After {self.done:,} episodes, the greedy routes take:\n{', '.join(results)}."
        )
