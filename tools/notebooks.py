"""Run notebooks afresh and save them tidily: `python -m tools.notebooks [NAME ...]`."""

import base64
import io
import os
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image
from scipy.spatial import KDTree

from rlcourse.saving import keep_stills

from .setup_cell import ensure

FOLDER = Path(__file__).parents[1] / "notebooks"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def lessons(names: list[str] | None = None) -> list[Path]:
    """The course's notebooks, or those whose file names contain one of `names`."""
    paths = sorted(FOLDER.glob("*_*.ipynb"))
    chosen = [path for path in paths if not names or any(Path(n).stem in path.stem for n in names)]
    if not chosen:
        raise SystemExit(f"No notebook matches {names}.")
    return chosen


def code_cells(name: str) -> list[str]:
    """The source of each code cell of the lesson called `name`."""
    (path,) = lessons([name])
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def execute(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    ensure(notebook)
    client = NotebookClient(notebook, timeout=900, record_timing=False, coalesce_streams=True)
    return client.execute(cwd=path.parent, env=os.environ | {"RLCOURSE_POSE": "1"})


def tidy(notebook: nbformat.NotebookNode) -> None:
    notebook.metadata = nbformat.from_dict(METADATA)
    keep_stills(notebook)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.get("name") == "stderr":
                raise SystemExit(f"A cell wrote a warning:\n{output.text}\n{cell.source}")
            if "image/png" in output.get("data", {}):
                image = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"])))
                output.data["image/png"] = base64.b64encode(shrink(image.convert("RGB"))).decode()


def shrink(image: Image.Image) -> bytes:
    """A PNG with a palette of 256 colours, which makes a plot about a third of the size."""
    packed = np.asarray(image.convert("RGBX")).view(np.uint32)[..., 0]
    codes, pixels, counts = np.unique(packed, return_inverse=True, return_counts=True)
    colours = codes.view(np.uint8).reshape(-1, 4)[:, :3]
    # The commonest colours stay exact; the rest of the palette covers the rare ones.
    rare = np.reshape(image.quantize(128, Image.Quantize.MAXCOVERAGE).getpalette() or [], (-1, 3))
    palette = np.vstack([colours[np.argsort(-counts)[:128]], rare[:128]]).astype(np.uint8)
    image = Image.fromarray(KDTree(palette).query(colours)[1].astype(np.uint8)[pixels])
    image.putpalette(palette.tobytes())
    image.save(file := io.BytesIO(), format="png", optimize=True)
    return file.getvalue()


def main(names: list[str]) -> None:
    for path in lessons(names):
        start = time.perf_counter()
        notebook = execute(path)
        seconds = time.perf_counter() - start
        tidy(notebook)
        path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
        print(f"{path.name}: {seconds:.0f} s, {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(sys.argv[1:])
