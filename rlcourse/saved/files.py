"""Read a notebook's file, or say what is wrong with it."""

import json
import re
from pathlib import Path
from typing import Any

Notebook = dict[str, Any]
Cell = dict[str, Any]
Output = dict[str, Any]

CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
OLD_COPY = re.compile(r"\.before-\d{4}-\d\d-\d\d(-\d+)?(?=\.ipynb$)")


class Damaged(ValueError):
    """The message completes "This notebook cannot be read: ..."."""


def parse(data: bytes) -> Notebook:
    """The notebook in `data`. Each cell has `metadata`, and its source as one string."""
    if not data.strip():
        raise Damaged("the file is empty")
    if CONFLICT.search(data):
        raise Damaged("it holds the marks of a git conflict (<<<<<<<)")
    try:
        notebook = json.loads(data)
    except json.JSONDecodeError as error:
        raise Damaged(f"it is cut short or is not JSON, at line {error.lineno}") from error
    except (ValueError, RecursionError) as error:
        raise Damaged("it is not JSON text") from error
    if not isinstance(notebook, dict) or not _is_list_of(dict, notebook.get("cells")):
        raise Damaged("it has no list of cells")
    if not isinstance(notebook.setdefault("metadata", {}), dict):
        raise Damaged("its metadata is not in Jupyter's format")
    for number, cell in enumerate(notebook["cells"], 1):
        if not _is_cell(cell):
            raise Damaged(f"cell {number} is not in Jupyter's format")
        cell["source"] = "".join(cell["source"])
        cell.setdefault("metadata", {})
    return notebook


def shown_as(output: Output, kind: str) -> str:
    """An output's text of one kind, such as "text/html"; empty if it has none."""
    text = output.get("data", {}).get(kind)
    return "".join(text) if _is_text(text) else ""


def is_old_copy(path: Path) -> bool:
    """Whether this is a copy that a refresh set aside, with the newer one beside it."""
    newer = path.with_name(OLD_COPY.sub("", path.name) or path.name)
    return newer != path and newer.exists()


def _is_cell(cell: Cell) -> bool:
    outputs = cell.get("outputs", [])
    return (
        cell.get("cell_type") in ("code", "markdown", "raw")
        and _is_text(cell.get("source"))
        and isinstance(cell.get("metadata", {}), dict)
        and _is_list_of(dict, outputs)
        and all(isinstance(output.get("data", {}), dict) for output in outputs)
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or _is_list_of(str, value)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
