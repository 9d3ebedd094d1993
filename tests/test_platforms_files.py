"""The lists of packages for Colab, conda and Binder agree with pyproject.toml."""

import importlib.metadata
import json
import os
import subprocess
import sys
import tomllib
from pkgutil import resolve_name
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

import rlcourse as rl
import run
from rlcourse.labs.foundations import ClipLab
from tools import colab, wheels
from tools.publish import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LINES = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
PINS = [line for line in LINES if line[:1].isalpha()]


def needed(lines, python):
    """The versions that those requirements allow on that Python, by name."""
    needs = map(Requirement, lines)
    on = {"python_version": python}
    return {
        need.name: need.specifier for need in needs if not need.marker or need.marker.evaluate(on)
    }


RANGES = needed(PROJECT["dependencies"], colab.PYTHON)


def listed(name):
    *conda, pip = yaml.safe_load((ROOT / name).read_bytes())["dependencies"]
    return conda + pip["pip"]


def test_the_ranges_admit_every_version_that_colab_has():
    has = dict(pin.split("==") for pin in [colab.TORCH, *colab.PREINSTALLED])
    assert RANGES.keys() - has.keys() == {"clevercsv", "mobile-env", "vowpalwabbit"}
    assert [name for name in RANGES.keys() & has.keys() if has[name] not in RANGES[name]] == []


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_each_range_has_a_pin_and_no_python_gets_two_pygames(python):
    ranges, pins = needed(PROJECT["dependencies"], python), needed(PINS, python)
    for name, allowed in ranges.items():
        assert next(iter(pins[name])).version in allowed, name
    for names in (ranges.keys(), pins.keys()):  # mobile-env brings pygame
        assert names & {"mobile-env", "pygame-ce"} == {
            "pygame-ce" if python == "3.14" else "mobile-env"
        }


def test_python_3_14_gets_all_that_mobile_env_asks_for_but_pygame():
    asked = [line for line in importlib.metadata.requires("mobile-env") if "extra" not in line]
    assert needed(asked, "3.14").keys() - needed(PROJECT["dependencies"], "3.14").keys() == {
        "pygame"
    }


def test_without_mobile_env_the_error_gives_the_command_that_run_py_uses(monkeypatch):
    assert run.MOBILE_ENV in [pin.partition(";")[0] for pin in PINS]
    monkeypatch.setitem(sys.modules, "mobile_env", None)
    with pytest.raises(ModuleNotFoundError, match=f"install --no-deps {run.MOBILE_ENV}"):
        rl.mobile_env()


def test_pip_and_run_py_accept_the_same_pythons():
    pythons = [(3, minor) for minor in range(7, 20)]
    allowed = SpecifierSet(PROJECT["requires-python"])
    by_pip = [python for python in pythons if wheels.dotted(python) in allowed]
    assert (by_pip[0], by_pip[-1]) == (wheels.OLDEST, wheels.NEWEST)


def test_no_list_lets_pip_compile():
    for lines in (LINES, listed("environment.yml")):
        assert any(line.startswith("--only-binary=:all:") for line in lines)


def test_conda_and_binder_have_one_list():
    root, binder = listed("environment.yml"), listed("binder/environment.yml")
    assert root[:-1] == binder[:-1]
    assert (root[-1], binder[-1]) == ("-e .", "-e ..")


def test_pip_has_no_reason_to_replace_what_conda_installs():
    """A PyTorch from conda outside the project's range would make pip fetch the CUDA build."""
    names = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}
    conda = [Requirement(line) for line in listed("environment.yml") if ">=" in line]
    ranges = {names.get(need.name, need.name): need.specifier for need in conda}
    assert RANGES.keys() - ranges.keys() == {"clevercsv", "gymnasium", "mobile-env", "vowpalwabbit"}
    for name in RANGES.keys() & ranges.keys():
        assert next(iter(ranges[name])).version in RANGES[name], name


@pytest.mark.skipif(os.name == "nt", reason="Binder runs Linux")
def test_binder_starts_jupyter_with_one_thread_and_the_saving_hook():
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    command = ["bash", "binder/start", sys.executable, "-c", show]
    variables = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert variables["OMP_NUM_THREADS"] == "1"
    config = ROOT / variables["JUPYTER_CONFIG_PATH"] / "jupyter_server_config.json"
    hook = json.loads(config.read_bytes())["ContentsManager"]["pre_save_hook"]
    assert resolve_name(hook).__name__ == "before_save"


def test_a_lab_passes_on_what_colab_needs_to_show_a_custom_widget(monkeypatch):
    """Colab adds this to what goes through `display`, but not to a cell's last value."""
    manager = SimpleNamespace(_installed_url="manager.js")
    output = SimpleNamespace(enable_custom_widget_manager=lambda: None, _widgets=manager)
    monkeypatch.setitem(sys.modules, "google.colab.output", output)
    _, metadata = ClipLab()._repr_mimebundle_()
    assert metadata[colab.WIDGET] == {"colab": {"custom_widget_manager": {"url": "manager.js"}}}
