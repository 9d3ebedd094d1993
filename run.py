"""Set the course up and run it. All that this needs is Python 3.11, 3.12 or 3.13.

python run.py                   open your own copy of the course in JupyterLab
python run.py work [ARGS]       refresh your copies in work/, and open nothing
python run.py book [ARGS]       build the course as a web site
python run.py test [ARGS]       run every test and every notebook
python run.py notebooks [NAME]  run the notebooks afresh and save them
python run.py bench [NAME]      measure speed and many-seed results
python run.py colab [ARGS]      try the course on a copy of Colab's package versions
python run.py publish URL       write the repository's address into badges and set-up cells
"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "rlcourse-installed.txt"
CPU_TORCH = "https://download.pytorch.org/whl/cpu"
COMMANDS = {
    "lab": [
        *("jupyterlab", "work/00_start_here.ipynb", "--ServerApp.root_dir=.", "--allow-root"),
        "--ContentsManager.pre_save_hook=rlcourse.saving.before_save",
    ],
    "work": ["tools.work"],
    "book": ["tools.book"],
    "test": ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope"],
    "notebooks": ["tools.notebooks"],
    "bench": ["benchmarks"],
    "colab": ["tools.colab"],
    "publish": ["tools.publish"],
}


def python(*arguments: str, capture: bool = False) -> str:
    """Run the virtual environment's Python."""
    output = subprocess.PIPE if capture else None
    done = subprocess.run([str(PYTHON), *arguments], cwd=ROOT, check=True, stdout=output)
    return (done.stdout or b"").decode(errors="replace")


def index_options(pip_config: str, platform: str) -> list[str]:
    """PyPI's PyTorch for Linux brings gigabytes of CUDA. The user's own sources come first."""
    own = re.search(r"\.((extra-)?index-url|find-links|no-index)=", pip_config)
    return ["--extra-index-url", CPU_TORCH] if platform == "linux" and not own else []


def set_up() -> None:
    """Install, unless the stamp shows that exactly this has been installed, to the end."""
    files = (ROOT / name for name in ("requirements.txt", "pyproject.toml"))
    wanted = hashlib.sha256(os.fsencode(ROOT) + b"".join(map(Path.read_bytes, files))).hexdigest()
    if not PYTHON.exists():
        if not (3, 11) <= sys.version_info[:2] <= (3, 13):
            sys.exit(f"This is Python {sys.version.split()[0]}; the course needs 3.11 to 3.13.")
        subprocess.run([sys.executable, "-m", "venv", "--clear", str(VENV)], check=True)
    stamp = STAMP.read_text(encoding="utf-8") if STAMP.exists() else ""
    if stamp == wanted:
        return
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    STAMP.write_text("unfinished", encoding="utf-8")
    python("-m", "ensurepip", capture=True)
    options = index_options(python("-m", "pip", "config", "list", capture=True), sys.platform)
    if stamp == "unfinished":  # pip would take a half-written package for a whole one
        options.append("--force-reinstall")
    python("-m", "pip", "install", "-r", "requirements.txt", *options)
    STAMP.write_text(wanted, encoding="utf-8")


def main(arguments: list[str]) -> int:
    if {"-h", "--help", "help"} & set(arguments[:1]):
        print(__doc__)
        return 0
    if not arguments or arguments[0].startswith("-"):
        arguments = ["lab", *arguments]
    name, *rest = arguments
    if name not in COMMANDS:
        sys.exit(f"There is no command {name!r}.\n\n{__doc__}")
    interpreter = sys.executable
    if name != "publish":  # that one only edits files
        try:
            set_up()
        except (subprocess.CalledProcessError, KeyboardInterrupt):
            sys.exit("\nThe set-up did not finish; see above. The same command will try again.")
        interpreter = str(PYTHON)
    path = {"PATH": f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the command to answer
    if name == "lab":
        subprocess.run([interpreter, "-m", *COMMANDS["work"]], cwd=ROOT)
    command = [interpreter, "-m", *COMMANDS[name], *rest]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, **path}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
