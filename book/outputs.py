"""A cell's saved outputs, as the book shows them."""

import base64
import hashlib
import mimetypes
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup
from nbformat import NotebookNode

from .links import anchor

PICTURES = "_pictures"
PHONE_WIDTH = 480  # pixels, as in book.css


def adapt(cell: NotebookNode, lab_note: str, site: Path) -> None:
    """Change the outputs in place. `lab_note` is the HTML to put below a lab's still picture."""
    if {"remove-cell", "remove-output"} & set(cell.metadata.tags):
        cell.outputs = []
    cell.outputs = [output for output in cell.outputs if not is_reminder(output)]
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            details = output.metadata.get("image/png", {})
            alt = details.get("alt", cell.metadata.get("alt", ""))
            html = picture(data["image/png"], alt, details)
            if "alt" in details:  # only a lab describes itself
                html += f'<p class="lab-note">{lab_note}</p>'
            output.data = {"text/html": for_the_site(html, site)}
        elif is_code(data):
            output.data = {"text/markdown": f"````python\n{data['text/plain']}\n````"}
        elif "text/html" in data:
            output.data = {"text/html": for_the_site(data["text/html"], site)}


def is_reminder(output: NotebookNode) -> bool:
    """Whether it only says that the course's function stands in for the learner's."""
    return "until yours passes." in output.get("data", {}).get("text/html", "")


def is_code(data: dict[str, str]) -> bool:
    """Whether this is IPython's `Code`, which brings colours that suit only a light page."""
    return ".output_html" in data.get("text/html", "")


def picture(png: str, alt: str, details: dict[str, int]) -> str:
    size = " ".join(f'{side}="{details[side]}"' for side in ("width", "height") if side in details)
    image = f'<img src="data:image/png;base64,{png}" alt="{escape(alt)}" {size}>'
    kind = "wide picture" if details.get("width", 0) > PHONE_WIDTH else "picture"
    return f'<div class="{kind}">{image}</div>'


def for_the_site(html: str, site: Path) -> str:
    """Move the pictures into files of their own, and give links the book's anchors."""
    fragment = BeautifulSoup(html, "html.parser")
    for image in fragment.select('img[src^="data:"][src*=";base64,"]'):
        if not image.get("alt"):
            raise ValueError('A picture has no alt text. Add "alt" to the cell\'s metadata.')
        image["src"] = f"../{PICTURES}/{save(str(image['src']), site / PICTURES)}"
    for link in fragment.select('a[href^="#"]'):
        link["href"] = anchor(str(link["href"]).removeprefix("#"))
    return str(fragment)


def save(data_url: str, folder: Path) -> str:
    """Write the picture, and return the name of its file."""
    kind, _, encoded = data_url.removeprefix("data:").partition(";base64,")
    content = base64.b64decode(encoded)
    name = f"{hashlib.sha256(content).hexdigest()[:16]}{mimetypes.guess_extension(kind)}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name
