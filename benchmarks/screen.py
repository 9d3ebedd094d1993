"""What a learner feels: the time from a key press to the paint, in JupyterLab under Chromium."""

import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from tools.browser import jupyterlab

from .measure import report

OURS = "from rlcourse.labs import foundations, maze, queue\nlab = {}()\n"
# The peer draws the same picture with the same code, on a new pyplot figure each time.
PEER = """
import ipywidgets, matplotlib.pyplot as plt
original = next(iter(lab.controls.values()))
lab.redraw = lambda: None

def draw(value):
    original.value = value
    _, lab.axes = plt.subplots(ncols=2, figsize=lab.canvas.figure.get_size_inches())
    lab.background()
    lab.foreground()
    plt.show()

slider = ipywidgets.FloatSlider(original.value, min=original.min, max=original.max)
slider.step = original.step
ipywidgets.VBox([slider, ipywidgets.interactive_output(draw, {"value": slider})])
"""
PRESS_TO_PAINT = """async (key) => {
  const area = document.querySelector(".jp-OutputArea"), picture = () => area.querySelector("img");
  const before = picture().src, start = performance.now();
  area.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", { key }));
  await new Promise((changed) => {
    const watcher = new MutationObserver(() => {
      if (picture() && picture().src !== before) { watcher.disconnect(); changed(); }
    });
    watcher.observe(area, { subtree: true, childList: true, attributes: true });
  });
  await picture().decode();
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def press_to_paint(page: Page) -> float:
    page.locator(".jp-OutputArea img").wait_for()
    times = []
    for key in ["ArrowLeft", "ArrowRight"] * 12:
        page.wait_for_timeout(400)
        times.append(page.evaluate(PRESS_TO_PAINT, key))
    return median(times[2:])


def main() -> None:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        jupyterlab(Path(folder)) as run,
    ):
        for lab in ("foundations.ClipLab", "foundations.KLLab"):
            ours, peer = (press_to_paint(run(OURS.format(lab) + end)) for end in ("lab", PEER))
            measured = f"{ours:.0f} ms, {ours / peer:.2f} of `interactive_output`'s {peer:.0f} ms"
            report(f"{lab}, key to paint", measured, "≤ 1/3", ours <= peer / 3)
        for lab in ("foundations.CompareLab", "maze.CliffLab", "queue.QueueLab"):
            ours = press_to_paint(run(OURS.format(lab) + "lab"))
            report(f"{lab}, key to paint", f"{ours:.0f} ms", "≤ 250 ms", ours <= 250)


if __name__ == "__main__":
    main()
