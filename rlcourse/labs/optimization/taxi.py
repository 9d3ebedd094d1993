"""Train a taxi, and send it on a job at any stage."""

import gymnasium as gym

from ... import validate
from ...algorithms.planning.planners import finite_horizon
from ...algorithms.playing import rollout
from ...algorithms.tabular.agents import QLearning
from ...plots.curves import optimum
from ...plots.optimization import ride, town
from ...plots.style import COLORS, GREY
from ..kit import Lab

EPISODES, SLICE, HORIZON = 4000, 100, 200


class TaxiLab(Lab):
    """Q-learning on Gymnasium's Taxi, with the exact value of its greedy policy."""

    def __init__(self, alpha: float = 0.1, seed: int | None = 0) -> None:
        alt = "A taxi in a town of five by five cells, and the value of its policy as it learns."
        super().__init__(alt, height=3.0, ncols=2, width_ratios=[1, 1.7])
        self.env, self.rng = gym.make("Taxi-v4"), validate.generator(seed)
        self.best = finite_horizon(self.env, HORIZON).start_value
        self.alpha = self.slider("step size α", alpha, 0.05, 1.0, 0.05, self.reset)
        self.button("Learn", self.learn, primary=True)
        self.button("Stop", self.stop)
        self.button("New job", self.drive)
        self.button("Reset", self.reset)
        self.values: list[float] = []
        self.earlier_alpha = self.run_alpha = alpha
        self.earlier: list[float] = []  # the last run's curve, which stays for comparison
        self.reset()
        self.agent.learn(0)  # compiles now, so that the first press answers at once
        self.redraw()

    def reset(self) -> None:
        self.stop()
        seed, self.job = self.rng.integers(2**31, size=2).tolist()
        self.agent = QLearning(self.env, gamma=0.99, epsilon=0.1, alpha=self.alpha.value, seed=seed)
        if len(self.values) > 1:
            self.earlier, self.earlier_alpha = self.values, self.run_alpha
        self.values, self.run_alpha = [], self.alpha.value
        self.learning = False
        self.measure()

    def measure(self) -> None:
        self.values.append(finite_horizon(self.env, HORIZON, policy=self.agent).start_value)
        self.episode = rollout(self.env, self.agent, seed=self.job)
        self.shown = len(self.episode)

    def learn(self) -> None:
        if self.agent.episodes >= EPISODES:
            self.reset()
        self.learning = True
        self.start(fps=8)

    def drive(self) -> None:
        self.job, self.learning, self.shown = self.job + 1, False, 0
        self.episode = rollout(self.env, self.agent, seed=self.job)
        self.start(fps=4)

    def tick(self) -> None:
        if self.learning:
            self.agent.learn(SLICE)
            self.measure()
        else:
            self.shown += 1
        if self.agent.episodes >= EPISODES if self.learning else self.shown >= len(self.episode):
            self.stop()

    def pose(self) -> None:
        self.learn()
        self.finish()

    def background(self) -> None:
        left, right = self.axes
        town(left, self.env.unwrapped)
        right.set(xlim=(0, EPISODES), ylim=(-220, 35), title="Exact value of the greedy policy")
        right.set(xlabel="episodes of training", ylabel="mean return per job")
        optimum(right, self.best)
        right.text(40, self.best + 9, f"optimum {self.best:.2f}", size=8.5)

    def foreground(self) -> str:
        ride(self.axes[0], self.env.unwrapped, self.episode.states[: self.shown + 1])
        for values, alpha in ((self.earlier, 0.25), (self.values, 1)):
            episodes = range(0, SLICE * len(values), SLICE)
            self.axes[1].plot(episodes, values, ".-", color=COLORS["Q-learning"], alpha=alpha)
        if self.earlier:
            key = f"faint: the run before, with α = {self.earlier_alpha:.2g}"
            self.axes[1].text(EPISODES, self.best + 9, key, color=GREY, ha="right", size=8.5)
        if self.shown < len(self.episode):
            job = f"move {self.shown}"
        elif self.episode.ending == "terminated":
            job = f"delivered in {self.shown} moves"
        else:
            job = "the taxi is stuck, repeating the same moves"
        return (
            f"After {self.agent.episodes:,} episodes the mean return is {self.values[-1]:.2f}. "
            f"This job: {job}.\n"
            "The square is the taxi, the disc the passenger, and the ring the destination."
        )
