"""Train a policy for the pendulum, watch it beside other controllers, and shove it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from ...envs.control import DT, MAX_SPEED, MAX_TORQUE, Pendulums, observation_of, wrapped
from ...plots import control as plots
from ...plots.control import Act
from ...plots.curves import earlier_key, legend_below
from ...plots.style import BLUE
from ..kit import Lab

SHOVES = {"ArrowLeft": 1.0, "ArrowRight": -1.0}  # rad/s added to an upright rod
COPIES, UPDATES, TRAIL = 96, 120, 100
MAX_STEPS = 1200  # a minute without a shove, so that a forgotten lab does not run for ever


class PendulumLab(Lab):
    """`ppo` is the lesson's training loop. `controllers` are policies to compare with it."""

    def __init__(self, ppo: Callable[..., Iterable], controllers: Mapping[str, Act]) -> None:
        alt = "A pendulum, a map of the policy's torque with its trajectory, and a learning curve."
        super().__init__(alt, 3.15, list(SHOVES), ncols=3, width_ratios=[1, 1.35, 1])
        self.ppo, self.controllers = ppo, dict(controllers)
        self.env: Any = gym.make("Pendulum-v1").unwrapped
        self.controller = self.choice("controller", ["PPO", *controllers], self.hang)
        self.tau = self.slider("bonus τ", 0.02, 0.0, 0.1, 0.01, self.forget)
        self.seed = self.slider("seed", 0, 0, 20, 1, self.forget)
        self.button("Train", self.train, primary=True)
        self.button("Stop", self.stop)
        self.button("Play", self.play)
        self.button("← Shove", lambda: self.key("ArrowLeft"))
        self.button("Shove →", lambda: self.key("ArrowRight"))
        self.reports: list[dict] = []
        self.earlier: list[list[float]] = []
        self.forget()
        self.redraw()

    @property
    def act(self) -> Act:
        if self.controller.value != "PPO":
            return self.controllers[self.controller.value]
        return self.reports[-1]["act"] if self.reports else lambda rows: np.zeros((len(rows), 1))

    @property
    def curve(self) -> list[float]:
        return [report["reward"] for report in self.reports]

    def forget(self) -> None:
        """Drop what PPO has learned. The last few curves stay, faintly."""
        if self.reports:
            self.earlier = [*self.earlier[-4:], self.curve]
        self.reports = []
        self.run: Iterator | None = None
        self.hang()

    def hang(self) -> None:
        """Put the pendulum at the bottom, at rest, and map the chosen controller."""
        self.stop()
        self.env.state = np.array([np.pi, 0.0])
        self.states = [self.env.state.copy()]
        self.torque, self.total, self.playing = 0.0, 0.0, False
        self.table = plots.torque_table(self.act)

    def train(self) -> None:
        self.controller.value = "PPO"
        if self.run is None:
            self.forget()
            settings = {"tau": self.tau.value, "updates": UPDATES}
            self.run = iter(self.ppo(Pendulums(COPIES), self.seed.value, **settings))
        self.hang()
        self.start(10)

    def play(self) -> None:
        self.hang()
        self.resume()

    def resume(self) -> None:
        self.playing, self.steps_left = True, MAX_STEPS
        self.start(1 / DT)

    def key(self, name: str) -> None:
        angle, velocity = self.env.state
        velocity += SHOVES[name] * np.cos(angle)  # the shove is horizontal
        self.env.state[1] = np.clip(velocity, -MAX_SPEED, MAX_SPEED)
        self.resume()

    def tick(self) -> None:
        if self.playing:
            self.step()
        else:
            self.update()

    def step(self) -> None:
        action = self.act(observation_of(*self.env.state))[0]
        self.total += self.env.step(action)[1]
        self.torque = float(np.clip(action[0], -MAX_TORQUE, MAX_TORQUE))
        self.states.append(self.env.state.copy())
        self.steps_left -= 1
        if not self.steps_left:
            self.stop()

    def update(self) -> None:
        report = next(self.run or iter(()), None)
        if report is not None:
            self.reports.append(report)
            self.table = plots.torque_table(self.act)
        if report is None or len(self.reports) == UPDATES:
            self.run = None
            self.stop()

    def pose(self) -> None:
        self.train()
        self.finish()
        self.play()
        for _ in range(52):
            self.tick()
        self.stop()

    def background(self) -> None:
        scene, phase, curve = self.axes
        plots.pendulum_frame(scene)
        plots.phase_frame(phase)
        phase.set_title("Torque: blue +2, orange −2")
        curve.set(title="PPO in training", xlabel="update", ylabel="mean reward per step")
        curve.set(xlim=(0, UPDATES), ylim=(-8, 0))
        curve.plot([], [], color=BLUE, label="this run")
        earlier_key(curve, BLUE)
        legend_below(curve, ncols=2, fontsize=8, handlelength=1)

    def foreground(self) -> str:
        scene, phase, curve = self.axes
        angle, velocity = self.env.state
        plots.pendulum(scene, angle, self.torque)
        plots.torque_map(phase, self.table)
        plots.phase_path(phase, *np.transpose([*self.states[-TRAIL:], self.env.state]))
        for rewards in self.earlier:
            curve.plot(rewards, color=BLUE, alpha=0.35, linewidth=1)
        curve.plot(self.curve, color=BLUE)

        training = "PPO is untrained, and applies no torque. Press Train."
        if self.reports:
            last = self.reports[-1]
            training = (
                f"PPO after {len(self.reports)} of {UPDATES} updates: mean reward per step "
                f"{last['reward']:.2f}, σ = {last['sigma']:.3g}."
            )
        if not self.playing:
            return f"{training}\nPlay starts from the bottom. Click the picture, and ← or → shoves."
        return (
            f"{training}\nPlaying {self.controller.value}, step {len(self.states) - 1}: angle "
            f"{np.degrees(wrapped(angle)):+z.0f}°, {velocity:+z.1f} rad/s, torque "
            f"{self.torque:+z.1f}, return {self.total:.0f}."
        )
