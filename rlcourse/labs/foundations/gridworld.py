"""Q-learning on a grid that you can edit, beside the exact optimum."""

from collections.abc import Callable

import numpy as np

from ...algorithms.planning.planners import evaluate_policy, value_iteration
from ...algorithms.tabular.agents import QLearning
from ...envs.grid import Cell, GridWorld
from ...plots import grid
from ...plots.curves import optimum
from ...plots.marks import board, icon
from ...plots.style import COLORS
from ..editor import MOVABLE, WALLED_OFF, GridEditor

EPISODES, MAX_STEPS = 500, 200
HOW_TO_EDIT = (
    "The line is the latest episode. Click a cell: empty → wall → fire. Drag S or the treasure."
)
STUCK = "It has not explored enough to find the best route. Raise ε and press Learn, or Reset."
SLOW = "Moving at random, it is slow to find the best route. Press Learn again."


class GridLab(GridEditor):
    """`rule` is the Q-learning update to use. Editing the grid keeps what has been learned."""

    def __init__(
        self,
        env: GridWorld | None = None,
        rule: Callable | None = None,
        seed: int = 0,
        height: float = 3.0,
    ) -> None:
        alt = "A grid's learned values and moves, the exact ones, and the start's value over time."
        super().__init__(alt, env or GridWorld(), height=height, ncols=3, width_ratios=[3, 3, 1.7])
        self.rule, self.seed = rule, seed
        self.scale = max(map(abs, self.env.rewards)) or 1.0
        self.alpha = self.slider("step size α", 0.5, 0.05, 1.0, 0.05)
        self.gamma = self.slider("discount γ", 0.95, 0.5, 1.0, 0.01, self.solve)
        self.epsilon = self.slider("exploration ε", 0.1, 0.0, 1.0, 0.05)
        self.button("Learn", self.learn, primary=True)
        self.button("Stop", self.stop)
        self.button("Step", self.step)
        self.button("Reset", self.reset)
        self.solve()
        self.reset()
        self.agent.learn(0)  # compiles now, so that the first press answers at once
        self.redraw()

    def solve(self) -> None:
        self.best = value_iteration(self.env, self.gamma.value)

    def reset(self) -> None:
        self.stop()
        self.agent, self.note = self._new_agent(), ""
        self.curve: list[tuple[int, float]] = []

    def edited(self, cell: Cell) -> None:
        Q, self.agent, self.curve = self.agent.Q, self._new_agent(), []
        self.agent.Q = Q
        if self.env.cells[cell] not in MOVABLE:  # a drag must not wipe the cells that it crosses
            self.agent.Q[self.env.index[cell]] = 0
        self.note = "The world has changed, but the agent's table has not. Press Learn."
        self.solve()

    def learn(self) -> None:
        if self.curve and self.curve[-1][0] == EPISODES:
            self.curve = []
        self.start()

    def tick(self) -> None:
        done = self.curve[-1][0] if self.curve else 0
        more = min(1 + done // 40, EPISODES - done)  # slowly at first, when most is happening
        self._tuned().learn(more)
        self.curve.append((done + more, self.agent.V[self.env.index[self.env.start]]))
        self.note = ""
        if done + more == EPISODES:
            self.stop()

    def step(self) -> None:
        self.stop()
        before = self.agent.Q.copy()
        states, actions, rewards = self._tuned().step()
        s, a, after = states[-2], actions[-1], states[-1]
        self.note = (
            f"From {self.env.states[s]} {self.env.actions[a]}: r = {rewards[-1]:g}, "
            f"max Q(s′, ·) = {before[after].max():.2f}. "
            f"Q(s, a) went from {before[s, a]:.2f} to {self.agent.Q[s, a]:.2f}."
        )

    def pose(self) -> None:
        self.learn()
        self.finish()

    def background(self) -> None:
        for ax, title in zip(self.axes, ("Learned", "Exact optimum"), strict=False):
            board(ax, *self.env.shape[::-1], title)
        curve = self.axes[2]
        curve.set(xlim=(0, EPISODES), xlabel="episodes in this run", title="Value of S")
        curve.set_ylim(-0.2 * self.scale, 1.25 * self.scale)  # the legend is above any value
        curve.plot([], [], color=COLORS["Q-learning"], label="learned")
        optimum(curve, np.nan, "exact")
        tight: dict = {"borderaxespad": 0, "columnspacing": 0.7, "handletextpad": 0.3}
        curve.legend(loc="upper left", ncols=2, fontsize=8, handlelength=1.1, **tight)

    def foreground(self) -> str:
        learned, exact, curve = self.axes
        grid.cells(learned, self.env, self.agent.Q, self.scale)
        grid.cells(exact, self.env, self.best.Q, self.scale)
        states = self.agent.trace.states
        if len(states) > 1:
            grid.route(learned, self.env, states)
            icon(learned, "agent", grid.centres(self.env, states[-1:]) - (0, 0.15), 0.45)
        self.draw_cursor(learned)
        curve.plot(*np.reshape(self.curve, (-1, 2)).T, color=COLORS["Q-learning"])
        optimum(curve, self.best.start_value)
        worth = evaluate_policy(self.env, self.agent, self.gamma.value).start_value
        values = (
            f"the greedy policy is worth {worth:.2f}; the optimum is {self.best.start_value:.2f}"
        )
        finished = self.curve and self.curve[-1][0] == EPISODES
        short = worth < self.best.start_value - 1e-6
        advice = STUCK if self.epsilon.value < self.epsilon.max else SLOW
        note = self.note or (advice if finished and short else HOW_TO_EDIT)
        summary = f"After {self.agent.episodes:,} episodes {values}.".replace("-inf", "−∞")
        return f"{summary}\n{note if self.env.solvable else WALLED_OFF}"

    def _new_agent(self) -> QLearning:
        self.seed += 1
        return QLearning(self.env, seed=self.seed, max_steps=MAX_STEPS, rule=self.rule)

    def _tuned(self) -> QLearning:
        self.agent.alpha, self.agent.gamma = self.alpha.value, self.gamma.value
        self.agent.epsilon = self.epsilon.value
        return self.agent
