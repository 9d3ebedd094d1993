"""Where the packages in requirements.txt have wheels, and what to do everywhere else.

`run.py` asks before it installs anything, so this file uses only the standard library, and runs
on Python 3.7. Run as a program, it prints the obstacle for that Python, or an empty line.
"""

from __future__ import annotations

import platform
import re
import sys
import sysconfig
from typing import NamedTuple

OLDEST, NEWEST = (3, 11), (3, 14)
MACOS, GLIBC = (14,), (2, 28)  # the oldest that PyTorch has wheels for


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


PYTHONS = f"{dotted(OLDEST)} to {dotted(NEWEST)}"
INSTALL = f"Install the standard 64-bit Python {dotted(NEWEST)} from https://www.python.org."
CONDA = """\
Conda works here, and brings its own Python. Install Miniforge from https://conda-forge.org, then:

    conda env create -f environment.yml
    conda activate rlcourse
    python run.py --no-venv"""
ONLINE = "Google Colab needs nothing on this computer: see docs/platforms.md."


class Machine(NamedTuple):
    """A computer as one Python sees it. Under emulation, the processor is the emulated one."""

    python: tuple[int, ...]
    system: str  # as in sys.platform
    processor: str
    release: tuple[int, ...] = ()  # of macOS, or of Linux's glibc
    kind: str = "CPython"
    bits: int = 64


def this_machine() -> Machine:
    processor, release = platform.machine(), ""
    if sys.platform == "win32":  # there, machine() names the real processor
        processor = sysconfig.get_platform()
    elif sys.platform == "darwin":
        release = platform.mac_ver()[0]
    else:
        library, version = platform.libc_ver()
        release = version if library == "glibc" else ""
    free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    return Machine(
        python=sys.version_info[:2],
        system=sys.platform,
        processor=processor,
        release=tuple(int(number) for number in re.findall(r"\d+", release)),
        kind="free-threaded Python" if free_threaded else platform.python_implementation(),
        bits=64 if sys.maxsize > 2**32 else 32,
    )


def obstacle(machine: Machine) -> str:
    """Why pip cannot install the course there, and the way that works. Empty if it can."""
    # The computer comes first: another Python would not help with that.
    return _computer_obstacle(machine) or _python_obstacle(machine)


def _computer_obstacle(machine: Machine) -> str:
    system, processor = machine.system, machine.processor
    if system == "darwin" and processor != "arm64":
        return (
            f"PyTorch and Numba have no current wheels for Intel Macs.\n{CONDA}\n\n"
            "If this Mac has an Apple chip, this Python is an Intel program, run by Rosetta.\n"
            f"Then conda is not needed. {INSTALL}"
        )
    if system == "darwin" and machine.release < MACOS:
        return f"PyTorch's wheels need macOS {dotted(MACOS)} or newer.\n{CONDA}"
    if system == "win32" and processor == "win-arm64":
        return (
            "Vowpal Wabbit and other packages have no wheels for Windows on Arm.\n"
            f"Windows 11 can run Python for x86-64 instead. {INSTALL}\n"
            'Choose "Windows installer (64-bit)", not "(ARM64)", and run this file with it.\n'
            f"{ONLINE}"
        )
    if system == "linux" and processor not in ("x86_64", "aarch64"):
        return f"PyTorch has no wheels for Linux on {processor} processors.\n{ONLINE}"
    if system == "linux" and machine.release < GLIBC:
        return (
            f"PyTorch and Vowpal Wabbit need a Linux with glibc {dotted(GLIBC)} or newer.\n"
            "This one has an older glibc, or has musl, as Alpine does.\n"
            f"Use Debian 10, Ubuntu 20.04 or newer; a container will do.\n{ONLINE}"
        )
    if system not in ("darwin", "linux", "win32"):
        return f"PyTorch has wheels for Linux, macOS and Windows, but not for {system}.\n{ONLINE}"
    return ""


def _python_obstacle(machine: Machine) -> str:
    if not OLDEST <= machine.python <= NEWEST:
        fault = f"This is Python {dotted(machine.python)}; the course needs {PYTHONS}."
    elif machine.kind != "CPython":
        fault = f"This is {machine.kind}, for which some of the course's packages have no wheels."
    elif machine.bits != 64:
        fault = "This is a 32-bit Python, for which PyTorch has no wheels."
    elif machine.system == "win32" and machine.processor != "win-amd64":
        fault = f"This Python is built for {machine.processor}, for which PyTorch has no wheels."
    else:
        return ""
    if machine.system == "linux":  # python.org has no installer for Linux
        return f"{fault}\nIf you have a standard Python {PYTHONS}, run this file with it.\n{CONDA}"
    return f"{fault}\n{INSTALL}\nIt can stay beside this one. Then run this file with it."


if __name__ == "__main__":
    print(obstacle(this_machine()))
