"""The lessons' labs in JupyterLab under Chromium, on a direct link and on a slow one."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page

from tools.browser import SESSION, JupyterLab, jupyterlab

from .measure import report

ROUND_TRIP = 0.16
# Each lab, the button that starts it, and a slider to move.
LABS = [
    ("12_1_foundations GridLab", "Learn", "discount γ"),
    ("12_1_foundations ClipLab", "Sweep", "ratio r"),
    ("maze_experiments RaceLab", "Race", "step limit"),
    ("12_3_cartpole TrainLab", "Train", "learning rate"),
    ("12_4_mobile_network IdeasLab", "Learn", None),
    ("12_5_truck_selection TruckLab", "Learn", "exploration ε"),
    ("deep_q_learning SwitchesLab", "Train", None),
    ("continuous_control PendulumLab", "Train", None),
    ("language_models TrainingLab", "Train", None),
    ("12_2_optimization TaxiLab", "Learn", None),
    ("continuous_control LandscapeLab", "Learn", None),
]
# Labs that compute everything again at each move of a slider.
HEAVY_SLIDERS = [
    ("maze_experiments CliffLab", "step size α"),
    ("maze_experiments PredictionLab", "P(right)"),
    ("12_1_foundations CompareLab", "noise"),
    ("queue_experiments QueueLab", "servers"),
]
CELL = """
import sys
sys.path.insert(0, {root!r})
from tools.lesson_labs import lesson_labs
next(lesson_labs([{name!r}]))[1]
"""
HELPERS = """() => {
  const lab = document.querySelector(".rl-lab");
  window.picture = lab.querySelector("img");
  window.sleep = (ms) => new Promise((done) => setTimeout(done, ms));
  window.named = (selector, label) =>
    [...lab.querySelectorAll(selector)].find((part) => part.innerText.startsWith(label));
  window.running = () => lab.querySelector(".rl-caption").ariaLive === "off";
  window.until = async (condition) => { while (!condition()) await sleep(4); };
  window.painted = async () => {
    await picture.decode().catch(() => 0);
    await new Promise(requestAnimationFrame);
  };
}"""
RUN = """async (label) => {
  const start = performance.now(), times = [];
  picture.onload = () => times.push(performance.now());
  named("button", label).click();
  await until(running);
  await until(() => !running());
  const rate = 1000 * (times.length - 2) / (times.at(-1) - times[1]);
  return [(performance.now() - start) / 1000, rate];
}"""
STOP = """async (label) => {
  named("button", "Clear")?.click(); // one lab keeps its finished runs until then
  named("button", label).click();
  await until(running);
  await sleep(350 + 100 * Math.random());
  if (!running()) return 0;
  const start = performance.now();
  named("button", "Stop").click();
  await until(() => !running());
  await painted();
  return performance.now() - start;
}"""
# Eight moves, 30 ms apart, as in a drag. The time runs from the last to the answer's picture.
SLIDE = f"""async ([label, key]) => {{
  const kernel = {SESSION}.session.kernel;
  const slider = named(".widget-slider", label), handle = slider.querySelector(".noUi-handle");
  let sent, answered;
  const listen = (_, {{ msg }}) => {{
    const {{ content, state }} = msg.content.data ?? {{}};
    if (content?.kind === "set") sent = content;
    if (state?.answer) answered = state.answer.number;
  }};
  kernel.anyMessage.connect(listen);
  for (let move = 0; move < 8; move++) {{
    await sleep(30);
    handle.dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
  }}
  const start = performance.now();
  const value = slider.querySelector(".noUi-target").noUiSlider.get(true);
  const atItsEnd = !sent;
  await until(() => atItsEnd || (Math.abs(sent.value - value) < 1e-6 && answered >= sent.number));
  await painted();
  kernel.anyMessage.disconnect(listen);
  return performance.now() - start;
}}"""


@dataclass
class Trial:
    seconds: float
    frame_rate: float
    megabytes_per_second: float
    stop: float  # the worst of five, in milliseconds
    slider: float | None


def worst(page: Page, script: str, arguments: list) -> float:
    times = []
    for argument in arguments:
        page.wait_for_timeout(700)
        times.append(page.evaluate(script, argument))
    if not any(times):
        raise RuntimeError("The lab had always finished before Stop could be pressed.")
    return max(times)


def slider_delay(page: Page, slider: str) -> float:
    keys = ["ArrowLeft", "ArrowRight"] * 3
    return worst(page, SLIDE, [[slider, key] for key in keys])


def open_lab(run: JupyterLab, name: str, round_trip: float) -> Page:
    root = str(Path(__file__).parents[1])
    page = run(CELL.format(root=root, name=name), round_trip=round_trip)
    page.locator(".rl-stage img").wait_for()
    page.wait_for_timeout(2000)
    page.evaluate(HELPERS)
    return page


def trial(run: JupyterLab, name: str, button: str, slider: str | None, round_trip: float) -> Trial:
    page = open_lab(run, name, round_trip)
    before = run.network.carried
    seconds, frame_rate = page.evaluate(RUN, button)
    megabytes = (run.network.carried - before) / 1e6
    stop = worst(page, STOP, [button] * 5)
    slide = slider_delay(page, slider) if slider else None
    return Trial(seconds, frame_rate, megabytes / seconds, stop, slide)


def main() -> None:
    limit = 1000 * ROUND_TRIP + 200
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        jupyterlab(Path(folder)) as run,
    ):
        for lab in LABS:
            name = lab[0]
            near, far = trial(run, *lab, 0.0), trial(run, *lab, ROUND_TRIP)
            share, ratio = far.frame_rate / near.frame_rate, far.seconds / near.seconds
            rates = f"{far.frame_rate:.1f} frames/s, {share:.0%} of {near.frame_rate:.1f}"
            report(f"{name}, animation", rates, "≥ 80%", share >= 0.8)
            times = f"{far.seconds:.2f} s, {ratio:.2f} of {near.seconds:.2f} s"
            report(f"{name}, a whole run", times, "≤ 1.2", ratio <= 1.2)
            traffic = far.megabytes_per_second
            report(f"{name}, traffic", f"{traffic:.2f} MB/s", "≤ 1", traffic <= 1)
            for what, delay in (("Stop", far.stop), ("slider", far.slider)):
                if delay is not None:
                    report(f"{name}, {what}", f"{delay:.0f} ms", f"≤ {limit:.0f}", delay <= limit)
        for name, slider in HEAVY_SLIDERS:
            delay = slider_delay(open_lab(run, name, ROUND_TRIP), slider)
            report(f"{name}, slider", f"{delay:.0f} ms", f"≤ {limit:.0f}", delay <= limit)


if __name__ == "__main__":
    main()
