"""What `tools.colab` runs inside a notebook's kernel, before and after the notebook's cells."""

import gc
import importlib.metadata
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace as Module
from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"


def pose_as_colab(upload: str) -> None:
    """Stand in for the two parts of `google.colab` that the course touches."""
    from IPython import get_ipython

    manager = Module(_installed_url=None)

    def mark(message: dict[str, Any]) -> dict[str, Any]:
        if WIDGET in message["content"].get("data", {}):
            colab = {"custom_widget_manager": {"url": manager._installed_url}}
            message["content"]["metadata"][WIDGET] = {"colab": colab}
        return message

    def enable() -> None:
        """As on Colab, this marks what goes through `display`, but not a cell's last value."""
        manager._installed_url = "stand-in"
        get_ipython().display_pub.register_hook(mark)

    files = Module(upload=lambda: {Path(upload).name: Path(upload).read_bytes()})
    output = Module(enable_custom_widget_manager=enable, _widgets=manager)
    colab = Module(files=files, output=output)
    modules: Any = {"google.colab": colab, "google.colab.output": output}
    sys.modules.update(modules)


def state() -> dict[str, Any]:
    """The kernel's CPU time and peak memory so far, and the versions that it would import."""
    measure = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "measure.py"))
    path = [p for p in sys.path if not p.endswith("_vendor")]  # setuptools adds its own copies
    packages = reversed(list(importlib.metadata.distributions(path=path)))
    return {
        "seconds": time.process_time(),
        "megabytes": measure["peak_megabytes"](),
        "versions": {package.name.lower(): package.version for package in packages},
    }


def work_labs() -> int:
    """Move every control of every lab that the notebook made, and return how many labs."""
    drive = runpy.run_path(str(Path(__file__).with_name("drive.py")))
    labs = [thing for thing in gc.get_objects() if issubclass(type(thing), drive["Lab"])]
    for lab in labs:
        drive["work_every_control"](lab)
    return len(labs)
