import os

import pytest
from hypothesis import settings
from playwright.sync_api import expect

from tools import browser

# The tests run side by side. Threads that wait for a busy core would spend a check's time limit.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("course", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("course")
expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def no_error_vanishes_in_a_lab(caplog):
    """Widgets swallow errors in callbacks. Labs log them, and any such record fails the test."""
    yield
    errors = [record for record in caplog.get_records("call") if record.name == "rlcourse"]
    assert not errors, errors[0].exc_text


@pytest.fixture(scope="session")
def notebook_page(tmp_path_factory):
    """`notebook_page(cell, ...)` runs the cells in real JupyterLab and returns the page."""
    if not browser.CHROMIUM:
        stop = pytest.fail if os.environ.get("RLCOURSE_REQUIRE_BROWSER") else pytest.skip
        stop("No Chromium or Chrome on PATH; install one, or name it in RLCOURSE_BROWSER.")
    with browser.jupyterlab(tmp_path_factory.mktemp("jupyterlab")) as run:
        yield run
