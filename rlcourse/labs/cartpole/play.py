"""Balance the pole by hand."""

import numpy as np

from ...plots import cartpole as plots
from ...plots.cartpole import ANGLE_LIMIT
from ...plots.style import BLUE, FAINT
from ..kit import Lab
from .episode import ARROWS, FPS, Game


class PlayLab(Lab):
    """Balance the pole yourself, with the arrow keys or the buttons."""

    def __init__(self, speed: int = 5) -> None:
        alt = "A cart with a pole on a track, above a trace of the pole's angle."
        super().__init__(alt, 3.6, [*ARROWS, "Enter"], nrows=2, height_ratios=[1.9, 1])
        self.speed = self.slider("steps a second", speed, 1, 50, 1, self.pace)
        self.button("← Left", lambda: self.push(0), primary=True)
        self.button("Right →", lambda: self.push(1), primary=True)
        self.button("Stop", self.stop)
        self.button("New episode", self.restart)
        self.stepwise = self.switch("one step per key", then=self.stop)
        self.episode, self.played, self.best, self.direction = Game(0), 0, 0, 0
        self.redraw()

    @property
    def steps_per_frame(self) -> int:
        return -(-self.speed.value // FPS)

    def pace(self) -> None:
        if self.running:
            self.start(self.speed.value / self.steps_per_frame)

    def restart(self) -> None:
        self.stop()
        self.played += 1
        self.episode = Game(self.played)

    def key(self, name: str) -> None:
        if name in ARROWS:
            self.push(ARROWS[name])
        else:
            self.restart()

    def push(self, direction: int) -> None:
        self.direction = direction
        if self.stepwise.value:
            self.advance(1)
        elif not self.episode.over:
            self.episode.action = direction
            self.start()
            self.pace()

    def tick(self) -> None:
        self.advance(self.steps_per_frame)

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self.episode.step(self.direction)
        self.best = max(self.best, self.episode.steps)
        if self.episode.over:
            self.stop()

    def pose(self) -> None:
        for _ in range(28):
            self.episode.step(int(self.episode.observations[-1][2] > 0))

    def background(self) -> None:
        scene, trace = self.axes
        plots.track(scene)
        trace.set(xlim=(-100, 0), ylim=(-18, 18), yticks=[-ANGLE_LIMIT, 0, ANGLE_LIMIT])
        trace.set(xlabel="steps ago", ylabel="angle, degrees")
        trace.set_xticks(range(-100, 1, 20), map(str, range(100, -1, -20)))
        trace.axhspan(-ANGLE_LIMIT, ANGLE_LIMIT, color=FAINT, alpha=0.6, linewidth=0)

    def foreground(self) -> str:
        angles = np.degrees(np.array(self.episode.observations[-101:])[:, 2])
        self.axes[1].plot(np.arange(1 - len(angles), 1), angles, color=BLUE)
        if self.episode.over:
            advice = f"Your best is {self.best}. Press Enter for a new episode."
        elif self.running:
            advice = "The cart is pushed the same way until you choose the other."
        else:
            advice = "Click the picture, then press ← or →."
            if self.best:
                advice += f" Your best is {self.best}."
        return f"{self.episode.show(self.axes[0])}\n{advice}"
