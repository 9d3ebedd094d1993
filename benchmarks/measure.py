"""The clock and the report that all benchmarks share."""

import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeVar

T = TypeVar("T")
# Windows counts processor time in steps of 16 ms, so short work would take none.
clock = time.perf_counter if sys.platform == "win32" else time.process_time


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Median processor seconds of `work`, which is its time on one free core, and its result."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return median(seconds), result


def megabytes(work: Callable[[], object]) -> float:
    """The peak of what Python and NumPy allocate during `work`."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def peak_megabytes() -> float:
    """The most memory that this process has held at one time."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # Linux's getrusage would count the peak of the process that started this one.
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def report(what: str, measured: str, target: str = "", met: bool | None = None) -> None:
    """Print one row of a Markdown table."""
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"| {what} | {measured} | {target} | {verdict} |", flush=True)
