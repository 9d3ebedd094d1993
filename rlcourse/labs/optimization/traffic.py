"""Set the traffic, choose who runs the signal, and watch the crossing."""

from collections.abc import Callable

from numpy.typing import NDArray

from ... import validate
from ...algorithms import signals
from ...algorithms.planning.planners import evaluate_policy, policy_iteration
from ...algorithms.signals import EPISODES, GAMMA
from ...envs.traffic import EAST, NORTH, Crossing, waiting_reward
from ...plots.optimization import cars, roads, signal_frame, signal_key, signal_policy
from ...plots.style import GREY
from ..kit import Lab

RULES = {"longest queue": signals.longest_queue, "clear the queue": signals.clear_the_queue}


class TrafficLab(Lab):
    """Q-learning learns from `reward`. Every controller is judged by how long cars wait."""

    def __init__(
        self,
        north: float = 0.35,
        east: float = 0.25,
        reward: Callable[[int, int, int], float] = waiting_reward,
        seed: int | None = 0,
    ) -> None:
        alt = "Queues at a crossing, and two maps of the queue lengths at which the light switches."
        super().__init__(alt, height=2.6, ncols=3, width_ratios=[1.15, 1, 1])
        self.reward, self.rng = reward, validate.generator(seed)
        self.rates = [
            self.slider(f"{name} arrivals", rate, 0.05, 0.9, 0.05, self.new_traffic)
            for name, rate in (("north", north), ("east", east))
        ]
        self.greens = [
            self.slider(f"{name} green", steps, 1, 20, 1, self.judge)
            for name, steps in (("north", 8), ("east", 6))
        ]
        self.who = self.choice("controller", ["Q-learning", *RULES, "timer", "optimum"], self.judge)
        self.button("Run", lambda: self.start(fps=8), primary=True)
        self.button("Stop", self.stop)
        self.button("Reset", self.new_traffic)
        self.new_traffic()
        self.agent.learn(0)  # compiles now, so that the first press answers at once
        self.redraw()

    def new_traffic(self) -> None:
        rates, seed = [slider.value for slider in self.rates], int(self.rng.integers(2**31))
        self.env = Crossing(rates, max_steps=10**9)
        self.best = policy_iteration(self.env, GAMMA)
        self.agent = signals.signal_learner(Crossing(rates, reward=self.reward), seed)
        self.env.reset(seed=seed)
        self.judge()

    def judge(self) -> None:
        """Value the chosen controller, and hand it an empty crossing."""
        self.state, self.clock, self.policy = self.env.reset()[0], 0, self.chosen_policy()
        greens = [slider.value for slider in self.greens]
        self.cycle = signals.timer(greens)
        for slider in self.greens:
            slider.disabled = self.policy is not None
        if self.policy is None:
            alone = signals.separate_roads(self.env)
            self.value = sum(signals.fixed_time_value(road, greens) for road in alone)
        else:
            self.value = evaluate_policy(self.env, self.policy, GAMMA).start_value

    def chosen_policy(self) -> NDArray | None:
        if self.who.value in RULES:
            return RULES[self.who.value](self.env)
        return {"Q-learning": self.agent.policy, "optimum": self.best.policy}.get(self.who.value)

    def tick(self) -> None:
        if self.who.value == "Q-learning" and self.agent.episodes < EPISODES:
            self.agent.learn(EPISODES // 40)
            self.policy = self.agent.policy
            self.value = evaluate_policy(self.env, self.policy, GAMMA).start_value
        timed = self.cycle[self.clock % len(self.cycle)]
        self.state = self.env.step(timed if self.policy is None else self.policy[self.state])[0]
        self.clock += 1

    def pose(self) -> None:
        for _ in range(1000):
            self.tick()
            if self.clock > 100 and min(self.env.states[self.state][:2]) >= 2:
                break

    def background(self) -> None:
        roads(self.axes[0], self.env.capacity)
        for road in (NORTH, EAST):
            signal_frame(self.axes[1 + road], self.env.capacity, road)
        signal_key(self.axes[2])

    def foreground(self) -> str:
        state, name = self.env.states[self.state], self.who.value
        cars(self.axes[0], state)
        for road, ax in enumerate(self.axes[1:]):
            if self.policy is None:
                ax.text(5, 5, "A timer ignores\nthe queues.", ha="center", va="center", color=GREY)
                continue
            signal_policy(ax, self.env, self.policy, road)
            if state.road == road:
                ax.plot(state.east, state.north, "ko", markersize=5)
        if name == "Q-learning":
            name += f" after {self.agent.episodes:,} of {EPISODES:,} episodes"
        gap = abs(100 * (self.value / self.best.start_value - 1))
        average = f"{-self.value * (1 - GAMMA):.2f} cars waiting on average"
        queues = f"{state.north} waiting from the north and {state.east} from the east"
        return (
            f"{name[0].upper()}{name[1:]}: {average}, {gap:.1f}% over the optimum.\n"
            f"Step {self.clock:,}: {queues}{'' if self.policy is None else ' (the dot)'}."
        )
