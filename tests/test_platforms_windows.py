"""The benchmarks in processes that lack what Windows lacks."""

import os
import re
import subprocess
import sys

import nbformat
import pytest

from run import ROOT

# Every Python that the test starts runs this first, kernels too.
AS_ON_WINDOWS = """
import sys, time, types
import psutil

sys.modules["resource"] = None
psutil.Process.memory_info = lambda self: types.SimpleNamespace(peak_wset=2_500_000_000)
exact = time.process_time
time.process_time = lambda: exact() // 0.015625 * 0.015625

real, sys.platform = sys.platform, "win32"
import benchmarks.measure
sys.platform = real
benchmarks.measure.sys = types.SimpleNamespace(platform="win32")
"""
POSIX_ONLY = re.compile(
    r"import .*\b(resource|fcntl|pwd|termios)\b|/proc/|/dev/|/tmp\b"
    r"|os\.(fork|getloadavg|killpg|nice|sched_|setsid|uname)|SIG(ALRM|KILL|STOP)|setitimer"
)


@pytest.fixture
def windows(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_WINDOWS, encoding="utf-8")
    variables = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}", "PYTHONIOENCODING": "cp1252"}

    def python(code):
        command = [sys.executable, "-c", code]
        options = {"cwd": ROOT, "env": os.environ | variables, "encoding": "utf-8"}
        return subprocess.check_output(command, **options)

    return python


def test_a_lesson_is_measured_and_reported(windows, tmp_path):
    cell = nbformat.v4.new_code_cell("from rlcourse.labs.foundations import ClipLab\nClipLab()")
    path = tmp_path / "λ lesson.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path)
    printed = windows(
        "import pathlib\n"
        "from benchmarks import lessons\n"
        f"lessons.lessons = lambda names: [pathlib.Path({str(path)!a})]\n"
        "lessons.main()"
    )
    assert "2500 MB" in printed and "| λ lesson, ClipLab |" in printed


def test_a_log_is_judged_in_a_process_of_its_own(windows):
    printed = windows("from benchmarks import logs; logs.long_log(2000)")
    assert "2.5 GB" in printed


def test_short_work_can_be_divided_by(windows):
    printed = windows(
        "from benchmarks.measure import report, timed\n"
        "seconds, _ = timed(lambda: sum(range(1000)), 9)\n"
        "report(chr(0x2264), seconds / seconds)"
    )
    assert printed.startswith("| ≤ | 1.0 |")


def test_only_the_measure_of_memory_depends_on_the_system():
    files = (ROOT / "benchmarks").glob("*.py")
    found = [path.name for path in files if POSIX_ONLY.search(path.read_text(encoding="utf-8"))]
    assert found == ["measure.py"]
