"""Lead links to a notebook's headings. JupyterLab and the book name a heading differently."""

import re
from urllib.parse import unquote

from myst_parser.slugs import github_slugify

LINK_TO_A_HEADING = re.compile(r"(?P<page>\]\((?:[^\s:#)]+\.ipynb)?)#(?P<heading>[^\s)]+)")


def anchor(heading: str) -> str:
    """JupyterLab's `3b.-Q-learning` is the book's `#3b-q-learning`."""
    return "#" + github_slugify(unquote(heading))


def with_book_anchors(markdown: str) -> str:
    return LINK_TO_A_HEADING.sub(lambda link: link["page"] + anchor(link["heading"]), markdown)
