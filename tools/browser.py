"""Real JupyterLab in headless Chromium, for tests and benchmarks."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Browser, Page, sync_playwright

from .notebooks import METADATA
from .relay import Network, relay

CHROMIUM = os.environ.get("RLCOURSE_BROWSER") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"


@dataclass
class JupyterLab:
    """Call it with the cells of a new notebook. It runs them, and gives the page.

    Each call closes the notebook before it. A `round_trip`, in seconds, slows the page's link.
    """

    folder: Path
    browser: Browser
    server: dict[str, Any]
    network: Network

    def __call__(self, *cells: str, round_trip: float = 0.0) -> Page:
        for context in self.browser.contexts:
            context.pages[0].evaluate(f"{SESSION}.shutdown()")
            context.close()
        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(metadata=METADATA)
        notebook.cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(notebook, self.folder / name)

        self.network.round_trip = 0.0  # JupyterLab itself may load at full speed
        port = self.network.port if round_trip else self.server["port"]
        page = self.browser.new_page(viewport={"width": 1100, "height": 1400})
        page.set_default_timeout(90_000)
        page.goto(f"http://127.0.0.1:{port}/doc/tree/{name}?token={self.server['token']}")
        page.wait_for_function(f"{SESSION}?.session?.kernel?.status === 'idle'")
        page.wait_for_timeout(1000)  # the widget manager attaches after the kernel
        self.network.round_trip = round_trip
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
        return page


@contextmanager
def jupyterlab(folder: Path, python: str = sys.executable) -> Iterator[JupyterLab]:
    with (
        _server(folder, python) as server,
        relay(server["port"]) as network,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield JupyterLab(folder, browser, server, network)


def on_picture(page: Page, x: float, y: float) -> tuple[float, float]:
    """The pixel at fractions of a lab's picture, from its lower left corner."""
    box = page.locator(".rl-stage").bounding_box()
    assert box is not None
    return box["x"] + x * box["width"], box["y"] + (1 - y) * box["height"]


@contextmanager
def _server(folder: Path, python: str) -> Iterator[dict[str, Any]]:
    for name, values in SETTINGS.items():
        path = folder / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    homes = ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JUPYTER_RUNTIME_DIR"]
    command = [python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--ContentsManager.pre_save_hook=rlcourse.saving.before_save"]
    command += [f"--port={20_000 + secrets.randbelow(10_000)}"]
    environment = os.environ | dict.fromkeys(homes, str(folder))
    with (folder / "server.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            while not any(folder.glob("jpserver-*.html")):
                if server.poll() is not None:
                    raise RuntimeError(f"JupyterLab did not start; see {log.name}.")
                time.sleep(0.1)
            yield json.loads(next(folder.glob("jpserver-*.json")).read_bytes())
        finally:
            server.terminate()
            server.wait()
