"""The labs, checks and quizzes in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tools.browser import on_picture

pytestmark = pytest.mark.browser
IMPORT = "from rlcourse.labs import foundations as labs\n"


def test_a_slider_and_a_drag(notebook_page):
    page = notebook_page(IMPORT + "labs.ClipLab(ratio=1.1)", "'below'")
    caption, pictures = page.locator(".rl-caption"), page.locator(".jp-OutputArea img")
    expect(caption).to_contain_text("objective 1.10")
    below = page.locator(".jp-Cell").nth(1).bounding_box()
    handle = page.locator(".noUi-handle").first
    handle.press("ArrowRight")
    expect(caption).to_contain_text("objective 1.11")

    page.mouse.move(*on_picture(page, 0.3, 0.5))
    page.mouse.down()
    page.mouse.move(*on_picture(page, 0.47, 0.5), steps=30)
    page.mouse.up()
    expect(caption).to_contain_text("A = +1: objective 1.20, slope 0.00")
    expect(pictures).to_have_count(1)
    expect(pictures).to_have_js_property("naturalWidth", 1520)
    assert page.locator(".jp-Cell").nth(1).bounding_box()["y"] == below["y"]


def test_a_cell_click_then_learn_and_stop(notebook_page):
    page = notebook_page(IMPORT + "labs.GridLab()")
    caption = page.locator(".rl-caption")
    expect(caption).to_contain_text("the optimum is 5.56")
    page.mouse.click(*on_picture(page, 0.31, 0.74))  # the cell below the treasure
    expect(caption).to_contain_text("walled off")

    page.get_by_role("button", name="Learn").click()
    expect(caption).not_to_contain_text("After 0 episodes")
    page.get_by_role("button", name="Stop").click()
    expect(caption).to_have_attribute("aria-live", "polite")
    stopped = caption.inner_text()
    page.wait_for_timeout(500)
    assert caption.inner_text() == stopped
    assert "After 500 " not in stopped


def test_a_quiz_answer_a_hint_and_a_planted_error(notebook_page):
    page = notebook_page(
        "from rlcourse.exercises import foundations as ex, foundations_quiz\nfoundations_quiz.mdps",
        "ex.expected_value.check(lambda x, p: x.mean())",
        IMPORT + "labs.GridLab(rule=lambda *_: 1 / 0)",
    )
    why = page.get_by_text("An expectation is a long-run average")
    expect(why).to_be_hidden()
    page.get_by_text("The mean of many trips approaches 72.5.").click()
    expect(why).to_be_visible()
    expect(why).to_contain_text("✓ Right.")

    expect(page.get_by_text("This is the plain average.")).to_be_visible()
    page.get_by_text("Hint 1").click()
    expect(page.get_by_text("Hint 2")).to_be_visible()
    expect(page.get_by_text("Solution", exact=True)).to_be_hidden()

    page.get_by_role("button", name="Step").click()
    expect(page.locator(".rl-error")).to_contain_text("ZeroDivisionError")


def test_a_saved_lab_reopens_as_a_picture(notebook_page):
    page = notebook_page(IMPORT + "labs.KLLab()")
    expect(page.locator(".rl-caption")).to_contain_text("1.017")
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.context.revert()")
    expect(page.locator(".jp-RenderedImage img")).to_be_visible()
    expect(page.get_by_text("model not found")).to_have_count(0)
