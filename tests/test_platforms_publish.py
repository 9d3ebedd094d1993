import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import setup_cell
from tools.notebooks import lessons
from tools.publish import (
    ROOT,
    START,
    Repository,
    in_notebook,
    in_reading_order,
    in_readme,
    parse,
    publish,
    published_at,
)

OURS, FORK = Repository("owner", "course", "main"), Repository("other", "rl.fork", "term/2")
README = "# Course ε\n\n<!-- badges -->\nNo public address yet.\n<!-- /badges -->\n\nMore.\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "README.md").write_text(README, encoding="utf-8")
    for name in (START, "notebooks/12_1_a.ipynb"):
        cells = [new_markdown_cell("# Title γ\n\nA question →"), new_code_cell("x = 1")]
        nbformat.write(new_notebook(cells=cells), tmp_path / name)
    return tmp_path


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/owner/course",
        "https://github.com/owner/course/",
        "https://github.com/owner/course.git",
        "https://github.com/owner/course.git/",
        " http://www.GitHub.com/owner/course\n",
        "https://github.com/owner/course?tab=readme-ov-file#lessons",
        "https://github.com/owner/course/tree/main",
        "https://name:secret@github.com/owner/course.git",
        "git+https://github.com/owner/course.git",
        "git@github.com:owner/course.git",
        "ssh://git@github.com/owner/course.git",
        "ssh://git@github.com:22/owner/course",
        "github.com/owner/course",
        "owner/course",
    ],
)
def test_an_address_is_read_as_people_type_it(address):
    assert parse(address) == OURS


@pytest.mark.parametrize(
    "address",
    [
        *("", "URL", "course", "https://github.com", "https://github.com/owner"),
        *("github.com/owner", "https://github.com/owner/", "https://github.com/owner/.."),
        *("https://github.com/owner/.git", "https://gitlab.com/owner/course", "/home/course"),
        *("https://github.com.example/owner/course", "../course", 'owner/co"urse', "owner/a b"),
        *("owner/cöurse", "https://github.com/owner/course/issues/3", "owner/course/tree/a%22b"),
    ],
)
def test_nonsense_is_refused(address):
    with pytest.raises(ValueError, match=r"not the address|name of a branch"):
        parse(address)


def test_a_branch_comes_from_the_option_or_else_from_the_address():
    assert parse("github.com/owner/course/tree/v1.0").branch == "v1.0"
    assert parse("github.com/other/rl.fork/tree/v1.0", "term/2") == FORK
    for branch in ("", "a b", "-x", "a..b", 'a"', "a\n"):
        with pytest.raises(ValueError, match="name of a branch"):
            parse("owner/course", branch)


@given(st.text(), st.text())
def test_whatever_is_accepted_stays_plain_text_in_code_and_links(name, branch):
    for arguments in ((f"owner/{name}",), ("owner/course", branch)):
        try:
            repository = parse(*arguments)
        except ValueError:
            continue
        assert re.fullmatch(r"[\w.+/-]+", "".join(repository), re.ASCII)


def test_badges_and_cells_get_the_address(root):
    assert len(publish(OURS, root)) == 3
    readme = (root / "README.md").read_text(encoding="utf-8")
    assert readme.startswith("# Course ε\n") and readme.endswith("\n\nMore.\n")
    assert "No public address" not in readme
    assert f"(https://mybinder.org/v2/gh/owner/course/main?urlpath=lab/tree/{START})" in readme
    notebook = nbformat.read(root / "notebooks/12_1_a.ipynb", 4)
    nbformat.validate(notebook)
    title, cell, code = (cell.source for cell in notebook.cells)
    assert title.startswith("# Title γ\n\n<!--") and title.endswith("-->\n\nA question →")
    assert "google.com/github/owner/course/blob/main/notebooks/12_1_a.ipynb)" in title
    assert 'COURSE_SOURCE = "git+https://github.com/owner/course.git@main"' in cell
    assert code == "x = 1"
    start = nbformat.read(root / START, 4).cells[0].source
    assert f"[`12_1_a`]({OURS.on_colab('notebooks/12_1_a.ipynb')})" in start


def test_the_start_page_links_to_colab_in_its_own_order():
    cells = [new_markdown_cell("# Start"), new_markdown_cell("[1](c_c.ipynb) [2](b_b.ipynb)")]
    others = ["a_a.ipynb", "b_b.ipynb", "c_c.ipynb"]
    text = in_notebook(nbformat.writes(new_notebook(cells=cells)), OURS, START, others)
    assert re.findall(r"\[`(\w+)`\]", text) == ["c_c", "b_b", "a_a"]


def test_reading_order_counts_only_links_to_the_whole_name():
    page = "b.md, [0](https://example.org/b.md), [1](docs/ab.md#part), [2](c.md), [3](b.md)"
    paths = ["docs/z.md", "docs/y.md", "docs/b.md", "docs/c.md", "docs/ab.md"]
    assert in_reading_order(paths, page) == [f"docs/{n}.md" for n in ("ab", "c", "b", "y", "z")]


@pytest.mark.parametrize(
    ("address", "book"),
    [
        ("Owner/RL.course", "https://owner.github.io/RL.course/"),
        ("Owner/Owner.github.io", "https://owner.github.io/"),
    ],
)
def test_the_readme_links_to_the_book(address, book):
    assert f"web book]({book})" in in_readme(README, parse(address))


@given(st.from_regex(r"[a-z][\w+-]*(/[a-z][\w+-]*)*", fullmatch=True, alphabet="abZ1_+-/"))
def test_the_address_can_be_read_back_from_the_readme(branch):
    repository = parse("other/rl.fork", branch)
    assert published_at(README) is None
    assert published_at(in_readme(README, repository)) == repository


def test_a_fork_leaves_no_trace_of_the_first_address(root):
    publish(FORK, root)
    direct = contents(root)
    assert publish(FORK, root) == []
    publish(OURS, root)
    assert not any(b"rl.fork" in text for text in contents(root).values())
    publish(FORK, root)
    assert contents(root) == direct


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "# No markers"),
        ("notebooks/99_z.ipynb", "<<<<<<< HEAD"),
        ("notebooks/99_z.ipynb", '{"cells": []}'),
    ],
)
def test_one_bad_file_is_named_and_nothing_changes(root, name, text):
    (root / name).write_text(text, encoding="utf-8")
    before = contents(root)
    with pytest.raises(ValueError, match=name):
        publish(OURS, root)
    assert contents(root) == before


def test_the_command_needs_only_the_standard_library(root):
    shutil.copytree(ROOT / "tools", root / "tools")
    command = [sys.executable, "-S", "-B", "-m", "tools.publish"]
    before = contents(root)
    refused = subprocess.run([*command, "oops"], cwd=root, capture_output=True, text=True)
    assert refused.returncode == 1 and "Nothing was changed" in refused.stderr
    assert contents(root) == before
    subprocess.run([*command, "git@github.com:owner/course.git"], cwd=root, check=True)
    assert publish(OURS, root) == []


def test_the_real_readme_can_be_published():
    assert OURS.badges(START) in in_readme((ROOT / "README.md").read_text(encoding="utf-8"), OURS)
    assert (ROOT / START).exists()


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_a_real_lesson_has_the_current_cell_and_can_be_published(path):
    text = path.read_text(encoding="utf-8")
    notebook = nbformat.reads(text, 4)
    saved = [(cell.source, cell.metadata) for cell in notebook.cells]
    setup_cell.ensure(notebook)
    stale = saved != [(cell.source, cell.metadata) for cell in notebook.cells]
    assert not stale, f"Run: python run.py notebooks {path.stem}"
    published = in_notebook(text, OURS, path.name)
    assert json.loads(published)["cells"][2:] == json.loads(text)["cells"][2:]
    assert published == nbformat.writes(nbformat.reads(published, 4)) + "\n"
