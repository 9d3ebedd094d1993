"""Build the web book, in build/book, from the saved notebooks and the pages. No cell is run."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]


def check_sources(root: Path) -> None:
    """Name a file that cannot be read. Sphinx would stop with a traceback that does not."""
    for path in [*root.glob("*.md"), *root.glob("docs/*.md"), *root.glob("notebooks/*_*.ipynb")]:
        try:
            text = path.read_text(encoding="utf-8-sig")
            if path.suffix == ".ipynb":
                nbformat.validate(nbformat.reads(text, as_version=4))
        except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
            reason = str(error).partition("\n")[0]
            name = path.relative_to(root).as_posix()
            raise ValueError(f"{name} cannot be read: {reason}") from error


def build(root: Path = ROOT) -> Path:
    """Return the book's first page. The last book stays unless the new one has no warning."""
    check_sources(root)
    book = root / "build" / "book"
    book.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="book-", dir=book.parent) as drafts:
        draft = Path(drafts, "html")
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning"]
        folders = ["--conf-dir", "book", "--doctree-dir", f"{drafts}/doctrees", ".", str(draft)]
        if subprocess.run([*sphinx, *folders], cwd=root).returncode:
            raise ValueError("Fix the problems above, then run the same command again.")
        shutil.copy(draft / "README.html", draft / "index.html")
        if book.exists():
            book.rename(Path(drafts, "last"))
        draft.rename(book)
    return book / "index.html"


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser("python run.py book", description=__doc__).parse_args(arguments)
    print("Building the book.", flush=True)
    try:
        first_page = build()
    except (OSError, ValueError) as error:
        sys.exit(f"{error}\nThe book was not built.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The book was not built.")
    print(f"Open {first_page.as_uri()}")


if __name__ == "__main__":
    main(sys.argv[1:])
