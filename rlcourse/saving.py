"""Keep saved labs readable without a kernel. Widgets that are not the course's stay as they are."""

import json
import re
from collections.abc import Iterable
from typing import Any

from .saved.files import Notebook

WIDGET = "application/vnd.jupyter.widget-view+json"
STATE = "application/vnd.jupyter.widget-state+json"


def keep_stills(notebook: Notebook) -> None:
    """Drop the course's live widgets, which would reopen as "model not found".

    A lab's picture stays. A progress bar leaves nothing.
    """
    saved = notebook.get("metadata", {}).get("widgets", {}).get(STATE, {})
    models = saved.get("state", saved)  # Colab leaves this level out
    ours = {name for name, model in models.items() if _is_lab_model(model)}
    theirs: set[str] = set()
    for cell in notebook["cells"]:
        for output in list(cell.get("outputs", ())):
            view = output.get("data", {}).get(WIDGET)
            if view is None:
                continue
            mark = output.get("metadata", {}).get("rlcourse", {})
            (ours if mark else theirs).add(view.get("model_id"))
            if mark.get("lab"):
                del output["data"][WIDGET]
            elif mark.get("bar"):
                cell["outputs"].remove(output)

    unwanted = _with_parts(ours, models) - _with_parts(theirs, models)
    for name in unwanted:
        del models[name]
    if unwanted and not models:
        del notebook["metadata"]["widgets"]


def before_save(model: dict[str, Any], **_: Any) -> None:
    """Jupyter's `pre_save_hook`."""
    if model["type"] == "notebook":
        keep_stills(model["content"])


def _is_lab_model(model: Any) -> bool:
    """A lab whose cell has been run again has no output left, but its state is still saved."""
    return isinstance(model, dict) and "rl-lab" in model.get("state", {}).get("_dom_classes", ())


def _with_parts(names: Iterable[str], models: dict[str, Any]) -> set[str]:
    """Those of `names` that have a saved state, and all the widgets that they are made of."""
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in models and name not in found:
            found.add(name)
            waiting += re.findall(r'"IPY_MODEL_([^"]+)"', json.dumps(models[name]))
    return found
