"""Building a tiny course that has no public address, and what stops a build."""

import base64
import io
import re
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from myst_parser.slugs import github_slugify
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from book import cells, links
from tools.book import ROOT, build
from tools.notebooks import METADATA
from tools.publish import START

ALT = 'Where x < 1 & "y" is <b>large</b>.'


def figure(**details):
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), format="png")
    data = {"image/png": base64.b64encode(file.getvalue()).decode()}
    return new_output("display_data", data, metadata={"image/png": details})


def write(path, *contents):
    nbformat.write(new_notebook(cells=list(contents), metadata=METADATA), path)


@pytest.fixture
def root(tmp_path):
    for folder in ("book", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "notebooks").mkdir()
    readme = "# Course\n\n<!-- badges -->\nNo address.\n<!-- /badges -->\n"
    (tmp_path / "README.md").write_text(readme, encoding="utf-8")
    write(tmp_path / START, new_markdown_cell("# Start\n\n[The lesson](a_a.ipynb#1.-Why-ε?)"))
    old = tmp_path / "build" / "book" / "old.html"
    old.parent.mkdir(parents=True)
    old.touch()
    return tmp_path


def test_an_unpublished_course_is_built_from_its_saved_outputs_alone(root):
    two_pictures = [figure(), figure(alt="A lab.")]
    write(
        root / "notebooks/a_a.ipynb",
        new_markdown_cell("# Lesson\n\n## 1. Why ε?"),
        new_code_cell("raise SystemExit", outputs=two_pictures, metadata={"alt": ALT}),
        new_code_cell("progress", outputs=[figure()], metadata={"tags": ["remove-cell"]}),
    )
    site = build(root).parent
    lesson = BeautifulSoup((site / "notebooks/a_a.html").read_bytes(), "html.parser").article
    assert [image["alt"] for image in lesson.select("img")] == [ALT, "A lab."]
    assert [link.text for link in lesson.select(".lab-note a")] == ["Run on your computer"]
    assert "progress" not in lesson.text
    assert not any(re.search(b"Colab|Binder", page.read_bytes()) for page in site.rglob("*.html"))
    assert not (site / "old.html").exists()
    assert list(site.parent.iterdir()) == [site]


def test_each_fault_is_named_and_the_last_book_stays(root, capfd):
    write(
        root / "notebooks/a_a.ipynb",
        new_markdown_cell("# Lesson\n\n$\\gama$ [page](../docs/gone.md) [part](#No-such-part)"),
        new_code_cell("plot()", outputs=[figure()]),
    )
    with pytest.raises(ValueError, match="Fix the problems above"):
        build(root)
    messages = capfd.readouterr().err
    for fault in ("\\gama", "gone", "no-such-part", "1-why-", "cell 2: A picture has no alt text"):
        assert fault in messages
    assert [path.name for path in (root / "build").rglob("*")] == ["book", "old.html"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notebooks/a_a.ipynb", b"<<<<<<< HEAD"),
        ("notebooks/a_a.ipynb", b"[]"),
        ("notebooks/a_a.ipynb", b'{"nbformat": 4, "nbformat_minor": 5}'),
        ("README.md", "# Café".encode("cp1252")),
    ],
)
def test_a_file_that_cannot_be_read_is_named(root, name, content):
    (root / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        build(root)


@given(st.from_regex(r"[\w.,:?★·'-]+( [\w.,:?★·'-]+)*", fullmatch=True))
def test_jupyterlabs_link_to_a_heading_becomes_the_books(heading):
    markdown = "[here](#{0}) [there](../a_b.ipynb#{0})"
    in_jupyterlab = markdown.format(heading.replace(" ", "-"))
    assert links.with_book_anchors(in_jupyterlab) == markdown.format(github_slugify(heading))


def test_a_link_to_a_notebook_elsewhere_keeps_its_anchor():
    markdown = "[theirs](https://example.org/a_b.ipynb#Part-1.)"
    assert links.with_book_anchors(markdown) == markdown


@pytest.mark.parametrize(
    ("source", "own", "expected"),
    [
        ("plot()\n" * 11, [], ["hide-input"]),
        ("plot()\n" * 10, [], []),
        ("def learn(): ...\n" + "plot()\n" * 11, [], []),
        ("plot()\n" * 11, ["hide-output"], ["hide-output"]),
    ],
)
def test_only_long_code_that_merely_draws_is_folded(source, own, expected):
    assert cells.tags(new_code_cell(source, outputs=[figure()], metadata={"tags": own})) == expected
