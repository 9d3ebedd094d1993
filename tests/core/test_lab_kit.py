import gc
import subprocess
import sys
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.artist import Artist
from PIL import Image

from rlcourse.labs import screen
from rlcourse.labs.foundations import ClipLab, GridLab
from tools.drive import press, ticks, work_every_control


def test_many_slider_moves_leak_nothing():
    def artists():
        gc.collect()
        return sum(issubclass(type(thing), Artist) for thing in gc.get_objects())

    lab, figures = ClipLab(), plt.get_fignums()
    lab.ratio.value = 0.5
    before, frame = artists(), lab.screen.frame
    for value in np.linspace(1.9, 0.5, 200):
        lab.ratio.value = value
    assert artists() <= before
    assert (plt.get_fignums(), lab.screen.frame) == (figures, frame)


def test_an_error_in_a_callback_is_shown_and_logged(caplog):
    lab = ClipLab()
    lab.tick = lambda: 1 / 0
    press(lab, "Sweep")
    assert ticks(lab) == 1
    assert lab.screen.error == "ZeroDivisionError: division by zero"
    lab.ratio.value = 1
    assert not lab.screen.error
    with pytest.raises(AssertionError, match="Sweep: ZeroDivisionError"):
        work_every_control(lab)
    assert [record.name for record in caplog.records] == ["rlcourse"] * 2
    caplog.clear()


def test_a_tick_that_arrives_after_stop_does_nothing():
    lab = ClipLab()
    press(lab, "Sweep")
    press(lab, "Stop")
    lab.receive({"kind": "tick"})
    assert lab.ratio.value == lab.ratio.min


def interrupt(*_):
    raise KeyboardInterrupt


def test_work_cut_short_by_an_interrupt_is_announced_and_then_made_up(monkeypatch):
    lab, expected = GridLab(), GridLab()
    with monkeypatch.context() as patch:
        patch.setattr("rlcourse.labs.foundations.gridworld.value_iteration", interrupt)
        lab.gamma.value = 0.8
    assert "out of date" in lab.screen.error
    lab.alpha.value = 0.25
    expected.gamma.value = 0.8
    assert (lab.screen.error, lab.screen.caption) == ("", expected.screen.caption)


def from_the_page(lab, kind, sent=0.0, draft=False, **details):
    lab.screen.answer_event({"kind": kind, "number": 1, "sent": sent, "draft": draft, **details})
    return lab.screen.answer


def test_a_slow_kernel_skips_the_ticks_that_waited_but_no_other_event(monkeypatch):
    lab, clock = ClipLab(), [0.0]
    monkeypatch.setattr(screen, "perf_counter", lambda: clock[0])
    lab.tick = lambda: clock.append(clock.pop() + 0.3)
    press(lab, "Sweep")
    times = range(5000, 5600, 50)
    done = [sent for sent in times if not from_the_page(lab, "tick", sent)["skipped"]]
    assert done == [5000, 5300]
    assert not from_the_page(lab, "tick", 10)["skipped"]  # from a reloaded page
    from_the_page(lab, "press", 20, label="Stop")
    assert not lab.running


def test_a_draft_is_small_and_a_refresh_sharpens_it():
    lab = GridLab()
    lab.pose()
    from_the_page(lab, "set", draft=True, label="step size α", trait="value", value=0.25)
    assert lab.alpha.value == 0.25
    assert Image.open(BytesIO(lab.screen.frame)).width == 760
    assert len(lab.screen.frame) < 30_000
    from_the_page(lab, "refresh")
    assert Image.open(BytesIO(lab.screen.frame)).width == 1520


def test_a_lab_in_a_plain_script_starts_no_shell():
    code = "import IPython, rlcourse.labs.foundations as l; l.KLLab(); print(IPython.get_ipython())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None\n"
