"""Run every benchmark, or those named: `python run.py bench [NAME ...]`."""

import subprocess
import sys
from pathlib import Path

NAMES = sorted({p.stem for p in Path(__file__).parent.glob("[a-z]*.py")} - {"measure", "problems"})

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)!r}; choose from {', '.join(NAMES)}.")
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        sys.exit(
            f"\nThese did not finish: {', '.join(failed)}. If a module was missing, install the "
            f'rivals:\n    {sys.executable} -m pip install -e ".[compare,bench]"'
        )
