import ast
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import run
from tools import wheels

LINUX = wheels.Machine((3, 14), "linux", "x86_64", (2, 28))
REPOSITORY = run.ROOT


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "book").mkdir()
    for name in ("requirements.txt", "pyproject.toml", "book/requirements.txt"):
        (tmp_path / name).touch()
    monkeypatch.setattr(run, "PYTHON", tmp_path / run.PYTHON.relative_to(run.ROOT))
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(wheels, "this_machine", lambda: LINUX)
    handler = signal.getsignal(signal.SIGINT)
    yield tmp_path
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def answers():
    """What the pretend .venv says about itself, by the last argument of the question."""
    return {"import sys; print(sys.version_info[:2])": "(3, 14)"}


@pytest.fixture
def installs(checkout, answers, monkeypatch):
    """A pretend .venv. Lists each `pip install` of a list, which fails while `fail` exists."""
    run.VENV.mkdir()
    calls = []

    def python(*arguments, capture=False):
        if "--requirement=requirements.txt" in arguments:
            calls.append(arguments)
            if (checkout / "fail").exists():
                raise subprocess.CalledProcessError(1, "pip")
        return answers.get(arguments[-1], "")

    monkeypatch.setattr(run, "python", python)
    return calls


def test_a_second_start_installs_nothing_until_the_requirements_change(installs):
    run.set_up("lab")
    run.set_up("work")
    assert len(installs) == 1
    (run.ROOT / "requirements.txt").write_text("numpy", encoding="utf-8")
    run.set_up("lab")
    assert len(installs) == 2


def test_an_interrupted_install_is_done_again_in_full(installs):
    (run.ROOT / "fail").touch()
    with pytest.raises(SystemExit, match="try again"):
        run.main(["test"])
    (run.ROOT / "fail").unlink()
    run.set_up("lab")
    assert ["--force-reinstall" in call for call in installs] == [False, True]


@pytest.mark.parametrize("command", ["book", "test"])
def test_the_books_tools_are_installed_once_and_only_when_needed(installs, command):
    for name in ("lab", "bench", command, "lab", command):
        run.set_up(name)
    assert ["--requirement=book/requirements.txt" in call for call in installs] == [False, True]


def test_the_course_still_opens_offline_after_the_books_tools_failed_to_install(installs):
    run.set_up("lab")
    (run.ROOT / "fail").touch()
    with pytest.raises(SystemExit, match="try again"):
        run.main(["book"])
    run.set_up("lab")
    assert len(installs) == 2


def test_a_python_that_was_upgraded_under_the_venv_gets_its_own_packages(installs, answers):
    run.set_up("lab")
    answers.update(dict.fromkeys(answers, "(3, 13)"))
    run.set_up("lab")
    assert len(installs) == 2


def test_a_venv_of_an_unfit_python_is_named_and_left_alone(installs, answers):
    answers["tools.wheels"] = wheels.obstacle(LINUX._replace(python=(3, 9)))
    with pytest.raises(SystemExit, match=r"(?s)Python 3\.9.*Delete .*\.venv"):
        run.main([])
    assert not installs and not list(run.VENV.iterdir())


def test_a_working_venv_is_used_whichever_python_starts_the_file(installs, monkeypatch):
    monkeypatch.setattr(wheels, "this_machine", lambda: LINUX._replace(python=(3, 9)))
    run.set_up("lab")
    assert len(installs) == 1


def test_a_venv_whose_python_is_gone_is_made_again(checkout, monkeypatch, capsys):
    run.PYTHON.parent.mkdir(parents=True)
    run.PYTHON.write_text("what a removed Python leaves", encoding="utf-8")
    versions = []
    monkeypatch.setattr(run, "install", lambda stamp, lists, version: versions.append(version))
    run.set_up("lab")
    assert [version.strip() for version in versions] == [str(sys.version_info[:2])]
    assert "Making .venv again" in capsys.readouterr().out


def test_a_machine_without_wheels_is_told_before_anything_is_made(checkout, monkeypatch):
    intel_mac = wheels.Machine((3, 13), "darwin", "x86_64", (15, 1))
    monkeypatch.setattr(wheels, "this_machine", lambda: intel_mac)
    with pytest.raises(SystemExit, match="conda env create"):
        run.main([])
    assert not run.VENV.exists()


@pytest.mark.parametrize(
    ("machine", "cause", "way"),
    [
        (((3, 10), "linux", "x86_64", (2, 35)), "Python 3.10", "conda env create"),
        (((3, 15), "linux", "x86_64", (2, 41)), "Python 3.15", "conda env create"),
        (((3, 15), "win32", "win-amd64"), "Python 3.15", "64-bit Python 3.14"),
        (((3, 9), "darwin", "arm64", (15, 1)), "Python 3.9", "64-bit Python 3.14"),
        (((3, 9), "darwin", "x86_64", (15, 1)), "Intel Macs", "conda env create"),
        (((3, 13), "darwin", "x86_64", (26, 0)), "Rosetta", "64-bit Python 3.14"),
        (((3, 13), "darwin", "arm64", (13, 7)), "macOS 14", "conda env create"),
        (((3, 13), "win32", "win-arm64"), "Windows on Arm", "installer (64-bit)"),
        (((3, 13), "win32", "win32", (), "CPython", 32), "32-bit", "64-bit Python"),
        (((3, 13), "win32", "mingw_x86_64"), "mingw", "python.org"),
        (((3, 11), "linux", "aarch64", (2, 36), "PyPy"), "PyPy", "standard Python"),
        (((3, 13), "linux", "x86_64", ()), "musl", "Colab"),
        (((3, 13), "linux", "x86_64", (2, 17)), "glibc 2.28", "Colab"),
        (((3, 13), "linux", "armv7l", (2, 36)), "armv7l", "Colab"),
        (((3, 13), "freebsd14", "amd64"), "freebsd", "Colab"),
    ],
)
def test_each_obstacle_names_its_cause_and_a_way_that_works(machine, cause, way):
    message = wheels.obstacle(wheels.Machine(*machine))
    assert cause in message and way in message and message.isascii()


@pytest.mark.parametrize("minor", [11, 12, 13, 14])
def test_machines_with_wheels_have_no_obstacle(minor):
    places = [
        ("linux", "x86_64", (2, 28)),
        ("linux", "aarch64", (2, 41)),
        ("darwin", "arm64", (14, 0)),
        ("win32", "win-amd64"),
    ]
    assert {wheels.obstacle(wheels.Machine((3, minor), *place)) for place in places} == {""}


def test_an_emulated_python_on_windows_on_arm_is_accepted(monkeypatch):
    wheels.this_machine()  # sysconfig reads its files while the platform is still the real one
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(wheels.platform, "machine", lambda: "ARM64")
        patch.setattr(wheels.sysconfig, "get_platform", lambda: "win-amd64")
        machine = wheels.this_machine()
    assert wheels.obstacle(machine) == ""


def test_a_free_threaded_python_is_recognised(monkeypatch):
    monkeypatch.setattr(wheels.sysconfig, "get_config_var", {"Py_GIL_DISABLED": 1}.get)
    machine = LINUX._replace(kind=wheels.this_machine().kind)
    assert "free-threaded" in wheels.obstacle(machine)


@pytest.mark.parametrize("name", ["run.py", "tools/__init__.py", "tools/wheels.py"])
def test_an_old_python_can_read_the_files_that_refuse_it(name):
    source = (REPOSITORY / name).read_text(encoding="utf-8")
    assert ast.parse(source, feature_version=(3, 7)).body


@pytest.fixture
def started(checkout, monkeypatch):
    """Lists the commands that are started. Each does what `started.does` holds for its name."""

    class Started(list):
        def __call__(self, interpreter, name, arguments):
            self.append((interpreter, name, arguments))
            return self.does.get(name, int)()

    commands = Started()
    commands.does = {}
    monkeypatch.setattr(run, "start", commands)
    (checkout / "work").mkdir()
    (checkout / run.START_PAGE).touch()
    return commands


@pytest.mark.parametrize("status", [0, 1])
def test_the_copies_are_refreshed_and_then_opened(installs, started, status):
    started.does["work"] = lambda: status
    assert run.main(["--port=9000"]) == 0
    assert started == [(run.PYTHON, "work", []), (run.PYTHON, "lab", ["--port=9000"])]


def test_nothing_opens_after_an_interrupt_or_without_a_start_page(installs, started):
    for fault in (lambda: signal.raise_signal(signal.SIGINT), (run.ROOT / run.START_PAGE).unlink):
        started.does["work"] = fault
        assert run.main([]) == 1
    assert [name for _, name, _ in started] == ["work", "work"]


def test_every_address_that_jupyter_prints_leads_to_the_start_page(tmp_path):
    command = [sys.executable, "-m", *run.COMMANDS["lab"], "--no-browser"]
    command.append(f"--port={20_000 + secrets.randbelow(10_000)}")
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "PYTHONUTF8": "1"}
    options = {"cwd": tmp_path, "env": environment, "encoding": "utf-8"}
    printed = ""
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as server:
        try:
            for line in server.stderr:
                printed += line
                if "Control-C" in line:
                    break
        finally:
            server.terminate()
    assert set(re.findall(r"http://[^/]+(/\S*)\?token", printed)) == {f"/lab/tree/{run.START_PAGE}"}


def test_no_venv_uses_this_python_as_it_is(started):
    run.main(["--no-venv", "work", "a"])
    assert started == [(Path(sys.executable), "work", ["a"])]
    assert not run.VENV.exists()


@pytest.mark.parametrize(
    ("config", "platform", "cpu_index"),
    [
        ("", "linux", True),
        ("global.timeout='60'", "linux", True),
        ("", "darwin", False),
        ("", "win32", False),
        ("global.index-url='x'", "linux", False),
        ("install.extra-index-url='x'", "linux", False),
        (":env:.find-links='x'", "linux", False),
        (":env:.no-index='1'", "linux", False),
    ],
)
def test_the_users_own_package_sources_come_first(config, platform, cpu_index):
    assert (run.CPU_TORCH in run.index_options(config, platform)) == cpu_index


def test_an_unknown_command_is_refused_before_any_install(installs):
    with pytest.raises(SystemExit, match="no command 'tset'"):
        run.main(["tset"])
    assert not installs
