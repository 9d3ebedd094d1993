"""Set the course up and run it. All that this needs is Python 3.11 to 3.14.

python run.py                   open your own copy of the course in JupyterLab
python run.py work [ARGS]       refresh your copies in work/, and open nothing
python run.py book [ARGS]       build the course as a web site
python run.py test [ARGS]       run every test and every notebook
python run.py notebooks [NAME]  run the notebooks afresh and save them
python run.py bench [NAME]      measure speed and many-seed results
python run.py colab [ARGS]      try the course on a copy of Colab's package versions
python run.py publish URL       write the repository's address into badges and set-up cells

The first start installs the packages into .venv. In an environment that already has them, such
as conda's, add --no-venv to any of these commands.
"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tools import wheels

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "https://download.pytorch.org/whl/cpu"
MOBILE_ENV = "mobile-env==2.1.0"
START_PAGE = "work/00_start_here.ipynb"
COMMANDS = {
    "lab": [
        *("jupyterlab", "--ServerApp.root_dir=.", "--allow-root"),
        f"--LabApp.default_url=/lab/tree/{START_PAGE}",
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


def venv_version() -> str:
    """The version of the virtual environment's Python. Empty if there is none that starts."""
    try:
        return python("-c", "import sys; print(sys.version_info[:2])", capture=True)
    except (OSError, subprocess.CalledProcessError):
        return ""


def check_wheels() -> None:
    """Stop if the Python that runs this file could not install the course."""
    obstacle = wheels.obstacle(wheels.this_machine())
    if obstacle:
        sys.exit(obstacle)


def make_venv() -> None:
    check_wheels()
    if VENV.exists():
        print("The Python in .venv does not start any more. Making .venv again.", flush=True)
    subprocess.run([sys.executable, "-m", "venv", "--clear", str(VENV)], check=True)


def check_venv() -> None:
    """Stop if .venv was made by a Python that cannot install the course."""
    obstacle = python("-m", "tools.wheels", capture=True).strip()
    if obstacle:
        check_wheels()
        sys.exit(
            "The folder .venv was made by another Python, which says:\n"
            f"    {obstacle.splitlines()[0]}\n"
            f"Delete {VENV}, and run this command again."
        )


def install(stamp: Path, lists: list[str], version: str) -> None:
    """Install, unless the stamp shows that exactly this has been installed, to the end."""
    contents = [(ROOT / name).read_bytes() for name in [*lists, "pyproject.toml"]]
    wanted = hashlib.sha256(b"".join([os.fsencode(ROOT), version.encode(), *contents])).hexdigest()
    found = stamp.read_text(encoding="utf-8") if stamp.exists() else ""
    if found == wanted:
        return
    check_venv()
    print(f"Installing {lists[-1]} into .venv. This takes a few minutes, once.", flush=True)
    stamp.write_text("unfinished", encoding="utf-8")
    python("-m", "ensurepip", capture=True)
    options = index_options(python("-m", "pip", "config", "list", capture=True), sys.platform)
    if found == "unfinished":  # pip would take a half-written package for a whole one
        options.append("--force-reinstall")
    python("-m", "pip", "install", *(f"--requirement={name}" for name in lists), *options)
    # mobile-env asks for pygame, which Python 3.14 lacks. There, pygame-ce has taken its place.
    python("-m", "pip", "install", "--quiet", "--no-deps", MOBILE_ENV, *options)
    stamp.write_text(wanted, encoding="utf-8")


def set_up(command: str) -> None:
    """Make .venv hold what `command` needs."""
    version = venv_version()
    if not version:
        make_venv()
        version = venv_version()
    lists = ["requirements.txt"]
    install(VENV / "rlcourse-installed.txt", lists, version)
    if command in ("book", "test"):
        install(VENV / "rlcourse-book-installed.txt", [*lists, "book/requirements.txt"], version)


def start(interpreter: Path, name: str, arguments: list[str]) -> int:
    """Run one of the `COMMANDS`, and return its exit status."""
    path = f"{interpreter.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(interpreter), "-m", *COMMANDS[name], *arguments]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": path}).returncode


def main(arguments: list[str]) -> int:
    use_venv = "--no-venv" not in arguments
    arguments = [argument for argument in arguments if argument != "--no-venv"]
    if {"-h", "--help", "help"} & set(arguments[:1]):
        print(__doc__)
        return 0
    if not arguments or arguments[0].startswith("-"):
        arguments = ["lab", *arguments]
    name, *rest = arguments
    if name not in COMMANDS:
        sys.exit(f"There is no command {name!r}.\n\n{__doc__}")
    interpreter = Path(sys.executable)
    if use_venv and name != "publish":  # that one only edits files
        try:
            set_up(name)
        except (subprocess.CalledProcessError, KeyboardInterrupt):
            sys.exit("\nThe set-up did not finish; see above. The same command will try again.")
        interpreter = PYTHON
    interrupts = []  # Ctrl+C is for the command to answer
    signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    if name == "lab":
        # One copy that cannot be refreshed must not keep the learner from all the others.
        status = start(interpreter, "work", [])
        if interrupts or not (ROOT / START_PAGE).exists():
            return status or 1
    return start(interpreter, name, rest)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
