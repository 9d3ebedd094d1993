"""Tell quickly whether a copy is of today's lesson. Every start runs this, so it imports little."""

import hashlib
import json
from pathlib import Path
from typing import Any

KEY = "rlcourse"  # in a copy's metadata
GIVEN = ".editions.json"  # in the work folder


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def version_of(lesson: dict[str, Any]) -> str:
    """A lesson has changed if the text of its cells has. New outputs alone are no change."""
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in lesson["cells"]]
    return digest(json.dumps(cells))


def all_current(lessons: list[Path], work: Path) -> bool:
    """Whether there is surely nothing to do. Any doubt is left to the full refresh."""
    try:
        given = json.loads((work / GIVEN).read_bytes())
        if not set(given) <= {lesson.name for lesson in lessons}:
            return False
        for lesson in lessons:
            copy = json.loads((work / lesson.name).read_text(encoding="utf-8"))
            if copy["metadata"][KEY]["version"] != version_of(json.loads(lesson.read_bytes())):
                return False
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False
    return True
