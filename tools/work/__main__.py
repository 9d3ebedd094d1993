"""Refresh your own copies of the lessons, in work/.

When a lesson has changed, the new copy takes over your answers and the cells that you added, and
the old copy is kept whole beside it.
"""

import argparse
import io
import sys
from pathlib import Path

from .versions import all_current

ROOT = Path(__file__).parents[2]
START_PAGE = "00_start_here.ipynb"


def main(root: Path = ROOT) -> int:
    """Fail only if there is no start page to open."""
    lessons = sorted((root / "notebooks").glob("*_*.ipynb"))
    work = root / "work"
    if not lessons:
        print("notebooks/ holds no lessons. `git restore notebooks` brings them back.")
    elif all_current(lessons, work):
        print("Your copies in work/ are up to date.")
    else:
        _refresh(lessons, work)
    return 0 if (work / START_PAGE).is_file() else 1


def _refresh(lessons: list[Path], work: Path) -> None:
    from .refresh import refresh  # it imports the course, which most starts can do without

    said = False
    try:
        work.mkdir(exist_ok=True)
        for line in refresh(lessons, work):
            print(line, flush=True)
            said = True
    except OSError as error:
        print(f"work/ cannot be refreshed, and nothing in it is lost: {error}")
    else:
        if not said:
            print("Your copies in work/ are up to date.")


if __name__ == "__main__":
    argparse.ArgumentParser("python run.py work", description=__doc__).parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe has no ε
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. Every copy is whole, and the same command will finish the rest.")
