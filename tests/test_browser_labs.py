"""Labs in real JupyterLab: keys, drags, small windows, and a kernel or network that fails."""

import pytest
from playwright.sync_api import expect

from tools.browser import SESSION, on_picture

pytestmark = pytest.mark.browser
KERNEL = f"{SESSION}.session.kernel"

GRID = """
import rlcourse as rl
from rlcourse.labs.foundations import GridLab
lab = GridLab(rl.GridWorld(["...T", ".#F.", "S..."]))
lab
"""
COUNTER = """
import time
from rlcourse.labs.kit import Lab

class Counter(Lab):
    def __init__(self):
        super().__init__("A counter.", height=0.5, hotkeys=["Enter", "ArrowUp"])
        self.ticks, self.keys = 0, []
        self.level = self.slider("level", 0, 0, 100, 1, self.compute)
        self.kind = self.choice("kind", ["one", "two"])
        self.button("Go", self.start)
        self.button("Stop", self.stop)
        self.redraw()

    def compute(self):
        if self.level.value == 100:
            time.sleep(60)

    def tick(self):
        self.ticks += 1
        time.sleep(self.level.value / 100)

    def key(self, name):
        self.keys.append(name)

    def foreground(self):
        return f"{self.ticks} ticks, level {self.level.value}, {self.kind.value}, keys {self.keys}"

Counter()
"""
# Counts the ticks that are sent, and can lose the next message that holds a word.
WIRETAP = f"""() => {{
  const socket = {KERNEL}._ws, send = socket.send, receive = socket.onmessage;
  const text = (data) => typeof data === "string" ? data : new TextDecoder().decode(data);
  window.tap = {{ ticks: 0, lose: null }};
  const lost = (data) => tap.lose && text(data).includes(tap.lose) && !(tap.lose = null);
  socket.send = (data) => {{
    tap.ticks += text(data).includes('"tick"');
    if (!lost(data)) send.call(socket, data);
  }};
  socket.onmessage = (event) => lost(event.data) || receive(event);
}}"""


def ticks_shown(page):
    return int(page.locator(".rl-caption").inner_text().split()[0])


def wait_for_ticks(page, count):
    page.wait_for_function(f"parseInt(document.querySelector('.rl-caption').innerText) >= {count}")


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def counter(notebook_page, *cells, **options):
    page = notebook_page(COUNTER, *cells, **options)
    expect(page.locator(".rl-caption")).to_contain_text("0 ticks")
    page.evaluate(WIRETAP)
    return page


def test_plain_keys_stay_in_the_lab_and_the_notebook_keeps_its_shortcuts(notebook_page):
    page = counter(notebook_page, "'below'")
    caption, cells = page.locator(".rl-caption"), page.locator(".jp-CodeCell")
    page.locator(".rl-lab select").press("ArrowDown")
    expect(caption).to_contain_text("two")
    for key in ("a", "b", "ArrowUp"):
        page.get_by_role("button", name="Stop").press(key)
    expect(caption).to_contain_text("['ArrowUp']")
    press(page, "Stop")
    page.keyboard.press("Enter")
    expect(caption).to_contain_text("['ArrowUp', 'Enter']")
    expect(cells).to_have_count(2)

    page.locator(".rl-stage").click()
    page.keyboard.press("Control+s")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    page.keyboard.press("Shift+Enter")
    expect(cells.first.locator(".jp-InputPrompt")).to_have_text("[3]:")
    expect(caption).to_contain_text("one, keys []")


def test_the_start_and_the_goal_are_dragged_over_a_slow_link(notebook_page):
    page = notebook_page(GRID, round_trip=0.16)
    caption = page.locator(".rl-caption")
    expect(caption).to_contain_text("the optimum is 7.77")
    for start, end, optimum in [((0.05, 0.3), (0.05, 0.7), 8.83), ((0.34, 0.7), (0.15, 0.7), 10)]:
        page.mouse.move(*on_picture(page, *start))
        page.mouse.down()
        page.mouse.move(*on_picture(page, *end), steps=20)
        page.mouse.up()
        expect(caption).to_contain_text(f"the optimum is {optimum:.2f}")
    expect(page.locator(".rl-stage img")).to_have_js_property("naturalWidth", 1520)


def test_a_city_is_dragged_and_another_is_clicked_away(notebook_page):
    page = notebook_page(
        "import numpy as np, rlcourse as rl\n"
        "from rlcourse.labs.optimization import RoutingLab\n"
        "lab = RoutingLab(rl.train_router(updates=1, seed=0))\n"
        "lab.solve(np.array([[0.5, 0.5], [0, 0], [1, 0]])); lab.redraw()\n"
        "to_picture = lab.axes[0].transData + lab.canvas.figure.transFigure.inverted()\n"
        "print(*to_picture.transform([(0.5, 0.5), (0, 1), (1, 0)]).ravel())\n"
        "lab"
    )
    caption = page.locator(".rl-caption")
    expect(caption).to_contain_text("3 cities: router 2.414")
    numbers = [*map(float, page.locator("[data-mime-type$=stdout]").inner_text().split())]
    middle, corner, other = (on_picture(page, *numbers[i : i + 2]) for i in (0, 2, 4))
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(corner[0] - 10, corner[1] - 10, steps=10)
    page.mouse.up()
    expect(caption).to_contain_text("3 cities: router 3.414")
    page.mouse.click(*other)
    expect(caption).to_contain_text("2 cities: router 2.000")
    expect(page.locator(".widget-readout")).to_have_text("2")


def test_an_interrupt_and_then_a_restart_are_told_in_words(notebook_page):
    page = counter(notebook_page)
    notice, handle = page.locator(".rl-error"), page.locator(".noUi-handle")
    handle.press("End")
    expect(notice).to_contain_text("has not answered yet")
    page.evaluate(f"{KERNEL}.interrupt()")
    expect(notice).to_contain_text("the picture is out of date")
    expect(page.locator(".rl-stage")).to_have_css("opacity", "0.4")
    handle.press("ArrowLeft")
    expect(page.locator(".rl-caption")).to_contain_text("level 99")
    expect(notice).to_be_hidden()

    page.evaluate(f"{KERNEL}.restart()")
    expect(notice).to_contain_text("Run All Above Selected Cell")
    expect(page.locator(".rl-row").first).to_have_js_property("inert", True)
    icon = "(slider) => getComputedStyle(slider, '::before').display"
    assert page.locator(".widget-slider").evaluate(icon) == "none"


def test_no_lost_message_freezes_a_lab(notebook_page):
    page = counter(notebook_page, round_trip=0.16)
    caption, readout = page.locator(".rl-caption"), page.locator(".widget-readout")

    def lose(word):
        page.evaluate("(word) => { tap.lose = word; }", word)

    lose('"set"')  # a slider's move: the slider goes back, and still works
    page.locator(".noUi-handle").press("ArrowRight")
    page.wait_for_function("tap.lose === null")
    expect(readout).to_have_text("0")
    page.locator(".noUi-handle").press("ArrowRight")
    expect(caption).to_contain_text("level 1,")

    lose('"interval"')  # the answer to Go
    press(page, "Go")
    wait_for_ticks(page, 5)
    for word in ('"tick"', '"answer"'):
        lose(word)
        page.wait_for_function("tap.lose === null")
        wait_for_ticks(page, ticks_shown(page) + 20)

    lose('"interval"')  # the answer to Stop
    press(page, "Stop")
    expect(caption).to_have_attribute("aria-live", "polite")
    assert page.evaluate("tap.lose") is None


def test_ticks_overlap_on_a_slow_link_but_never_pile_up(notebook_page):
    page = counter(notebook_page, round_trip=0.6)
    ahead = "tap.ticks - parseInt(document.querySelector('.rl-caption').innerText)"
    press(page, "Go")
    page.wait_for_function(f"{ahead} >= 4")

    page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
    sent = page.evaluate("tap.ticks")
    page.wait_for_timeout(1500)
    assert page.evaluate("tap.ticks") == sent
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")

    readout = page.locator(".widget-readout")
    readout.fill("90")  # each tick now takes 0.9 s
    readout.press("Enter")
    expect(page.locator(".rl-caption")).to_contain_text("level 90")
    wait_for_ticks(page, ticks_shown(page) + 2)
    before = ticks_shown(page)
    press(page, "Stop")
    expect(page.locator(".rl-caption")).to_have_attribute("aria-live", "polite")
    assert ticks_shown(page) - before <= 3


@pytest.mark.parametrize(("width", "height"), [(600, 1000), (900, 720)])
def test_a_small_window_shows_the_whole_caption(notebook_page, width, height):
    page = notebook_page("from rlcourse.labs.cartpole import TrainLab\nTrainLab()")
    caption = page.locator(".rl-caption")
    expect(caption).to_contain_text("Untrained")
    page.set_viewport_size({"width": width, "height": height})
    page.wait_for_function("document.querySelector('.rl-lab').offsetHeight <= innerHeight - 150")
    page.locator(".rl-lab").evaluate("(lab) => lab.scrollIntoView()")
    expect(caption).to_be_in_viewport(ratio=1)
    assert caption.evaluate("(text) => text.scrollHeight <= text.clientHeight")
