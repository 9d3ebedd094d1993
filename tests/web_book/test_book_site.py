"""The whole course, published on a copy and built once, as a reader meets it."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from threading import Thread
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tools.book import ROOT, build
from tools.browser import CHROMIUM, QUIET
from tools.notebooks import lessons
from tools.publish import START, Repository, prose, publish

OURS = Repository("owner", "course", "term/2")
each_lesson = pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("book") / "cours é"
    shutil.copytree(ROOT, root, ignore=shutil.ignore_patterns(".*", "build", "work", "__pycache__"))
    publish(OURS, root)
    return build(root).parent


@pytest.fixture(scope="module")
def pages(site):
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}


@pytest.fixture
def article(site, pages, path):
    return pages[site / "notebooks" / f"{path.stem}.html"].article


def follow(page, address):
    name = unquote(urlsplit(address).path)
    return (page.parent / name).resolve() if name else page


def test_every_internal_link_leads_to_a_file_and_an_anchor(site, pages):
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    checked = 0
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            address = tag.get("href") or tag.get("src")
            parts = urlsplit(address)
            if parts.scheme or parts.netloc:
                assert tag.name == "a", f"{path.name} loads {address} from another host"
                continue
            target = follow(path, address)
            assert target.is_file() and target.is_relative_to(site), (path.name, address)
            assert target.suffix not in (".md", ".ipynb"), (path.name, address)
            if parts.fragment:
                assert unquote(parts.fragment) in anchors[target], (path.name, address)
                checked += target != path
    assert checked > 100  # the glossary alone has more


def test_next_leads_through_the_lessons_in_the_start_pages_order_and_then_the_docs(site, pages):
    route = [site / "index.html"]
    while link := pages[route[-1]].select_one("a.next-page"):
        route.append(follow(route[-1], link["href"]))
    start = prose(nbformat.read(ROOT / START, 4))
    order = ["00_start_here", *re.findall(r"^\|.*\((\w+)\.ipynb\)", start, re.MULTILINE)]
    assert [page.stem for page in route[1 : len(order) + 1]] == order
    assert set(order) == {path.stem for path in lessons()}
    assert {path.stem for path in ROOT.glob("docs/*.md")} <= {page.stem for page in route}
    for before, page in pairwise(route[1:]):
        assert follow(page, pages[page].select_one("a.prev-page")["href"]) == before


def shown_cells(path):
    cells = nbformat.read(path, 4).cells
    return [cell for cell in cells if "remove-cell" not in cell.metadata.get("tags", ())]


@each_lesson
def test_every_picture_is_there_with_its_own_alt_text(path, article):
    alts, labs = [], 0
    for cell in shown_cells(path):
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if "image/png" in data:
                own = output.metadata.get("image/png", {}).get("alt")
                alts.append(own or cell.metadata.alt)
                labs += bool(own)
            else:
                html = BeautifulSoup(data.get("text/html", ""), "html.parser")
                alts += [image["alt"] for image in html.select("img")]
    assert alts and all(alts)
    assert [image["alt"] for image in article.select("img")] == alts
    assert len(article.select(".lab-note")) == labs


def test_animations_keep_their_frames(site):
    animations = list(site.rglob("*.gif"))
    assert animations
    for path in animations:
        with Image.open(path) as animation:
            assert animation.n_frames > 1


@each_lesson
def test_every_formula_is_typeset(path, article):
    source = re.sub(r"```.*?```|`.*?`", "", prose({"cells": shown_cells(path)}), flags=re.DOTALL)
    formulas = re.findall(r"\$\$.+?\$\$|\$.+?\$", source, re.DOTALL)
    assert len(article.select("math")) == len(formulas) > 0
    texts = [text for text in article.strings if not text.find_parent(["pre", "code"])]
    assert [text for text in texts if re.search(r"\$|\\[a-z]|\*\*", text)] == []


@each_lesson
def test_a_lesson_has_its_own_buttons_and_no_colab_cell(path, article):
    name = f"notebooks/{path.name}"
    for place in article.select(".launch, .lab-note"):
        addresses = [link["href"] for link in place.select("a")]
        assert addresses == [OURS.on_colab(name), OURS.on_binder(name), "../README.html"]
    assert article.select(".launch")
    assert "COURSE_SOURCE" not in article.text


def test_the_reminders_of_unsolved_exercises_are_left_out(pages):
    reminder = "Running on the course"
    assert any(reminder in path.read_text(encoding="utf-8") for path in lessons())
    assert not any(reminder in page.text for page in pages.values())


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def browse(site):
    """`browse(visit, width)` calls `visit(page)`. As on GitHub Pages, the book is in a folder."""
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("RLCOURSE_REQUIRE_BROWSER") else pytest.skip
        stop("No Chromium or Chrome on PATH.")

    def run(visit, width):
        errors = []
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
            address = f"http://127.0.0.1:{server.server_port}/{site.name}/"
            page = browser.new_page(base_url=address, viewport={"width": width, "height": 800})
            page.on("pageerror", lambda error: errors.append(error.message))
            visit(page)
        assert errors == []

    handler = partial(QuietHandler, directory=site.parent)
    # A thread can hold only one Playwright, and the JupyterLab tests keep theirs in the main one.
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, ThreadPoolExecutor(1) as thread:
        Thread(target=server.serve_forever).start()
        yield lambda visit, width=1280: thread.submit(run, visit, width).result()
        server.shutdown()


@pytest.mark.browser
def test_contents_hints_solutions_quizzes_folded_code_and_printing_work(browse):
    def visit(page):
        page.goto("notebooks/12_1_foundations.html")
        page.emulate_media(reduced_motion="reduce")
        page.locator(".cell_output a", has_text="Q-learning").first.click()
        expect(page.locator("h2", has_text="Q-learning").first).to_be_in_viewport(timeout=30_000)

        exercise = page.locator(".cell_output", has_text="Hint 1").first
        for summary in exercise.locator("summary").all():
            expect(exercise.locator("pre")).to_be_hidden()
            summary.click()
        expect(exercise.locator("pre")).to_be_visible()

        option = page.locator("details", has_text="✓ Right.").first
        expect(option.get_by_text("✓ Right.")).to_be_hidden()
        option.locator("summary").click()
        expect(option.get_by_text("✓ Right.")).to_be_visible()

        folded = page.locator("details.hide").first
        expect(folded.locator("pre")).to_be_hidden()
        folded.get_by_text("Show the code").click()
        expect(folded.locator("pre")).to_be_visible()

        page.emulate_media(media="print")
        expect(folded.locator("pre")).to_be_visible()
        printed = "(part) => part.checkVisibility() && !part.closest('article')"
        links = page.locator("a").evaluate_all(f"(all) => all.filter({printed}).map((a) => a.text)")
        assert links == []

    browse(visit)


@pytest.mark.browser
def test_search_finds_a_term_in_its_lesson_and_in_the_glossary(browse):
    def visit(page):
        page.goto("")
        page.get_by_placeholder("Search").fill("deadly triad")
        page.keyboard.press("Enter")
        results = page.locator("ul.search")
        expect(results.locator('a[href*="glossary"]').first).to_be_visible(timeout=30_000)
        expect(results.locator('a[href*="truck"]')).to_have_count(0)
        results.locator('a[href*="deep_q_learning"]').first.click()
        expect(page.locator("article .highlighted").first).to_be_attached(timeout=30_000)

    browse(visit)


# Whatever reaches past the screen's edge must be inside something that scrolls to show all of it.
OUT_OF_REACH = """async () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  await document.fonts.ready;
  const scrolls = (box) => box && (
    (box.scrollWidth > box.clientWidth && getComputedStyle(box).overflowX === "auto")
    || scrolls(box.parentElement));
  const lost = (part) => {
    const {left, right} = part.getBoundingClientRect();
    return left < 0 || (right > innerWidth && !scrolls(part.parentElement));
  };
  const parts = [...document.querySelectorAll("article *")];
  return [document.documentElement.scrollWidth, parts.filter(lost).map((part) => part.outerHTML)];
}"""


@pytest.mark.browser
def test_on_a_phone_no_page_scrolls_sideways_or_cuts_anything_off(browse, site):
    def visit(page):
        for path in [site / "index.html", *site.glob("notebooks/*"), *site.glob("docs/*")]:
            page.goto(path.relative_to(site).as_posix())
            assert page.evaluate(OUT_OF_REACH) == [375, []], path.name

    browse(visit, width=375)
