"""Run All for each notebook, then the slowest answer of each lab that it shows."""

import ast
import json
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tools.notebooks import FOLDER, lessons

from .measure import report

# Seconds and megabytes, by the start of a lesson's name. The others get 45 and 600, and no PyTorch.
LIMITS = dict.fromkeys(["12_2", "12_3", "12_4"], (90, 1000))
LIMITS |= dict.fromkeys(["deep", "cont", "lang"], (60, 1000))
USAGE = """
import sys, time
sys.path.append({root!r})
from benchmarks.measure import peak_megabytes
time.process_time(), peak_megabytes(), "torch" in sys.modules
"""
LABS = """
import functools, json, statistics
from benchmarks.measure import timed
from rlcourse.labs.kit import Lab
from tools.drive import moves, ticks

def profile(lab):
    answers, frames = [], []
    tick = functools.partial(ticks, lab, 1)
    for name, move in moves(lab):
        answers.append((timed(move)[0], name))
        frames += [seconds for seconds, n in (timed(tick) for _ in range(4)) if n]
    return type(lab).__name__, *max(answers), statistics.median(frames or [0])

print(json.dumps([profile(shown) for shown in list(Out.values()) if isinstance(shown, Lab)]))
"""


def run(path: Path) -> tuple[tuple, list]:
    notebook = nbformat.read(path, as_version=4)
    probes = [USAGE.format(root=str(FOLDER.parent)), LABS]
    notebook.cells += map(nbformat.v4.new_code_cell, probes)
    client = NotebookClient(notebook, timeout=900)
    *_, usage, labs = client.execute().cells
    printed = "".join(output.text for output in labs.outputs if output.get("name") == "stdout")
    return ast.literal_eval(usage.outputs[0].data["text/plain"]), json.loads(printed)


def main(names: list[str] | None = None) -> None:
    total = 0.0
    labs: list[tuple] = []
    for path in lessons(names):
        (seconds, memory, torch), shown = run(path)
        most_seconds, most_memory = LIMITS.get(path.stem[:4], (45, 600))
        met = seconds <= most_seconds and memory <= most_memory and torch <= (most_seconds > 45)
        measured = f"{seconds:.0f} s, {memory:.0f} MB{', no PyTorch' * (not torch)}"
        report(path.stem, measured, f"≤ {most_seconds} s, {most_memory:,} MB", met)
        total, labs = total + seconds, labs + [(path.stem, *lab) for lab in shown]
    report("all of them", f"{total:.0f} s", "≤ 360 s", total <= 360)
    for lesson, name, slowest, control, frame in labs:
        measured = f"{1e3 * slowest:.0f} ms ({control})" + f", {1e3 * frame:.0f} ms a frame" * (
            frame > 0
        )
        report(f"{lesson}, {name}", measured, "≤ 250 ms", slowest <= 0.25)


if __name__ == "__main__":
    main(sys.argv[1:])
