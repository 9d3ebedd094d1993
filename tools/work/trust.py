"""Jupyter strips the styles from the hints and quizzes of a notebook that it does not trust.

The course's own outputs can be trusted, since the learner runs its code anyway. Outputs from an
old copy can be if Jupyter trusted that copy, or if they cannot hold a script.
"""

import json
import sqlite3
from contextlib import closing, suppress

from rlcourse.saved.files import Notebook, Output

INERT = {"text/plain", "image/png", "image/jpeg", "image/gif"}
# Trust only changes how outputs look, so a failure here must not stop a refresh.
FAILURES = (OSError, sqlite3.Error, ValueError, TypeError, AttributeError)


def is_inert(output: Output) -> bool:
    return set(output.get("data", ())) <= INERT


def is_trusted(notebook: Notebook) -> bool:
    from nbformat import sign, v4  # slow to import, and not needed if no copy changes

    with suppress(*FAILURES), closing((notary := sign.NotebookNotary()).store):
        return notary.check_signature(v4.reads(json.dumps(notebook)))
    return False


def trust(notebook: Notebook) -> None:
    from nbformat import sign, v4

    with suppress(*FAILURES), closing((notary := sign.NotebookNotary()).store):
        notary.sign(v4.reads(json.dumps(notebook)))
