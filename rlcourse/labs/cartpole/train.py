"""Train A2C or PPO on CartPole, and watch the agent play."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...algorithms.deep.actor_critic import A2C, PPO, ActorCritic
from ...algorithms.deep.history import TrainingHistory
from ...algorithms.deep.settings import PPOSettings
from ...plots import cartpole as plots
from ...plots.cartpole import TIME_LIMIT
from ...plots.curves import earlier_key, legend_below, optimum
from ...plots.style import COLORS, INK, RED
from ..kit import Lab
from .episode import ARROWS, CARTPOLE, FPS, Game

METHODS = {
    "PPO, clip": "clip",
    "PPO, KL penalty": "penalty",
    "PPO, no constraint": "none",
    "A2C": "A2C",
}
STEPS, SHOVE = 102_400, 0.5  # a shove adds this to the pole's angular velocity, in rad/s


class TrainLab(Lab):
    """Train an agent, stop it, and watch it play. `pieces` are your own `gae` and losses."""

    def __init__(self, **pieces: Callable) -> None:
        alt = "A learning curve and a map of the policy, above the cart that the agent steers."
        ratios = {"height_ratios": [1.1, 1], "width_ratios": [1.5, 1]}
        super().__init__(alt, 4.7, list(ARROWS), mosaic="CP;SS", **ratios)
        self.pieces, self.played = pieces, 0
        self.earlier: list[tuple[TrainingHistory, str]] = []
        self.method = self.choice("method", list(METHODS), self.change_method)
        self.rate = self.slider(
            "learning rate", PPOSettings.learning_rate, 0.001, 0.1, 0.001, self.reset
        )
        self.epochs = self.slider("epochs", PPOSettings.epochs, 1, 40, 1, self.reset)
        self.seed = self.slider("seed", 0, 0, 20, 1, self.reset)
        self.button("Train", self.train, primary=True)
        self.button("Stop", self.stop)
        self.button("Replay", self.replay)
        self.button("← Shove", lambda: self.key("ArrowLeft"))
        self.button("Shove →", lambda: self.key("ArrowRight"))
        self.new_agent()
        self.redraw()

    def new_agent(self) -> None:
        self.kind = METHODS[self.method.value]
        self.epochs.disabled = self.kind == "A2C"
        algorithm = A2C if self.kind == "A2C" else PPO
        unused = "ppo_loss" if algorithm is A2C else "actor_loss"
        settings: dict[str, Any] = {k: f for k, f in self.pieces.items() if k != unused}
        if algorithm is PPO:
            settings |= {"constraint": self.kind, "epochs": self.epochs.value}
        self.agent: ActorCritic = algorithm(
            CARTPOLE, seed=self.seed.value, learning_rate=self.rate.value, **settings
        )
        self.episode, self.replaying = Game(0), False

    def change_method(self) -> None:
        """A2C takes far fewer gradient steps than PPO, so each begins at its own learning rate."""
        if (self.kind == "A2C") != (self.method.value == "A2C"):
            algorithm = A2C if self.method.value == "A2C" else PPO
            self.rate.value = algorithm.settings_class.learning_rate
        self.reset()

    def reset(self) -> None:
        """Start afresh with the settings as they are now. The last few curves stay, faintly."""
        self.stop()
        if self.agent.steps:
            self.earlier = [*self.earlier[-4:], (self.agent.history, COLORS[self.kind])]
        self.new_agent()

    def train(self) -> None:
        if self.agent.steps >= STEPS:
            self.reset()
        self.episode, self.replaying = Game(0), False
        self.start(10)

    def replay(self) -> None:
        self.played += 1
        self.episode, self.replaying = Game(self.played), True
        self.start(FPS)

    def key(self, name: str) -> None:
        if not self.replaying or self.episode.over:
            self.replay()
        self.episode.env.unwrapped.state[3] += SHOVE * (2 * ARROWS[name] - 1)
        self.start(FPS)

    def tick(self) -> None:
        if self.replaying:
            for _ in range(50 // FPS):  # real time is 50 steps a second
                self.episode.step(self.agent.act(self.episode.observations[-1]))
        else:
            self.agent.learn(1)
        if self.episode.over if self.replaying else self.agent.steps >= STEPS:
            self.stop()

    def pose(self) -> None:
        self.agent.learn(STEPS)
        self.replay()
        for _ in range(60):
            self.tick()
        self.key("ArrowRight")
        self.tick()
        self.stop()

    def background(self) -> None:
        curve, policy, scene = self.axes
        plots.returns_frame(curve, STEPS)
        curve.set_title("Mean of the latest 32 episodes")
        optimum(curve, TIME_LIMIT, "_limit")
        for name, kind in METHODS.items():
            curve.plot([], [], color=COLORS[kind], label=name.removeprefix("PPO, "))
        earlier_key(curve)
        legend_below(curve, ncols=5, fontsize=8, handlelength=1)
        plots.policy_frame(policy)
        plots.track(scene)

    def foreground(self) -> str:
        (curve, policy, scene), h = self.axes, self.agent.history
        for history, color in self.earlier:
            curve.plot(history.steps, history.mean_return, color=color, alpha=0.35, linewidth=1)
        curve.plot(h.steps, h.mean_return, color=COLORS[self.kind])
        x, velocity, *pole = self.episode.observations[-1]
        plots.policy_map(policy, self.agent.probabilities, x, velocity)
        policy.plot(*np.degrees(pole), "o", color=RED if self.episode.failed else INK)
        playing = self.episode.show(scene)
        if not self.replaying:
            playing = (
                "Replay runs the greedy policy. Click the picture, and ← or → shoves the pole."
            )
        if not h.steps:
            return f"Untrained: both pushes are equally likely everywhere. Press Train.\n{playing}"
        return (
            f"{h.steps[-1]:,} steps: mean return {h.mean_return[-1]:.0f}, "
            f"entropy {h.entropy[-1]:.2f}, KL {h.kl[-1]:.3f}, "
            f"clip fraction {h.clip_fraction[-1]:.0%}.\n{playing}"
        )
