"""The sweep of the labs' corners, and the arrowheads that the canvas draws at a panel's edge."""

import gc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlcourse.labs import cartpole, foundations, maze, optimization
from rlcourse.labs.canvas import Canvas
from rlcourse.labs.kit import Lab
from rlcourse.labs.mobile import SharingLab
from rlcourse.labs.queue import QueueLab
from rlcourse.labs.trucks import TruckLab
from rlcourse.plots.edges import SIGN
from rlcourse.plots.marks import write_cells
from tools.corners import corners, faults, sweep
from tools.geometry import findings
from tools.lesson_labs import lesson_labs


class Planted(Lab):
    """Sound, except at one corner of its two sliders and at the end of its animation."""

    def __init__(self, fault):
        super().__init__("A line.", 2)
        self.fault, self.frame = fault, 0
        self.a = self.slider("a", 5, 0, 10, 1, self.rewind)
        self.b = self.slider("b", 5, 0, 10, 1, self.rewind)
        self.button("Run", self.start)
        self.redraw()

    def rewind(self):
        self.frame = 0

    def tick(self):
        self.frame += 1
        if self.frame >= 7:
            self.stop()

    def background(self):
        self.axes[0].plot([], [], label="a legend")
        self.axes[0].legend(loc="upper left")
        self.axes[0].set(xlim=(0, 1), ylim=(0, 1))

    def foreground(self):
        self.axes[0].plot([0, 1], [0.1, 0.1])
        planted = (self.a.value, self.b.value, self.frame) == (0, 10, 7)
        caption = self.fault(self.axes[0]) if planted else ""
        return caption if isinstance(caption, str) else ""


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("off the axes", lambda ax: ax.bar(0.5, 2, 0.1)),
        ("off the axes", lambda ax: ax.scatter([0.5], [-1])),
        ("clipped text", lambda ax: ax.text(0.9, 0.5, "a label that is too long for the figure")),
        ("overlapping text", lambda ax: [ax.text(0.5, 0.5, word) for word in ("one", "two")]),
        ("overlapping text", lambda ax: write_cells(ax, [(0.5, 0.5), (0.51, 0.5)], ["10"] * 2, 9)),
        ("legend over data", lambda ax: ax.plot([0.1, 0.1], [0, 1])),
        ("line through text", lambda ax: ax.text(0.5, 0.1, "a note", va="center")),
        ("raw value in the caption", lambda ax: f"The mean is {np.nan}."),
    ],
)
def test_a_fault_planted_at_one_corner_is_found_there(kind, fault):
    ((finding, place),) = faults(sweep(Planted(fault))).items()
    assert (finding.kind, place) == (kind, "a = 0, b = 10; Run")


def test_a_curve_off_the_axes_is_a_fault_unless_the_canvas_marks_it(monkeypatch):
    def leave(ax):
        ax.plot([0.5, 0.6], [0.5, 3])

    assert [finding.kind for finding in sweep(Planted(leave))] == ["signed"]
    monkeypatch.setattr("rlcourse.labs.canvas.mark_exits", lambda ax, artists: [])
    assert [finding.kind for finding in sweep(Planted(leave))] == ["off the axes"]


def test_the_corners_are_every_combination_of_ends():
    visited = [tuple(corner.values()) for corner in corners(Planted(None), most=64)]
    assert sorted(visited) == [(0, 0), (0, 10), (5, 5), (10, 0), (10, 10)]


@pytest.fixture(scope="module")
def canvas():
    canvas = Canvas(3)
    canvas.paint_background(lambda: canvas.axes[0].set(xlim=(0, 1), ylim=(0, 1)))
    return canvas


def arrowheads(canvas, *data):
    """Each arrowhead's direction and place, for `ax.plot(*data)`."""
    (ax,) = canvas.axes
    with canvas.foreground(lambda: ax.plot(*data)):
        signs = [line for line in ax.lines if line.get_gid() == SIGN]
        to_data = ax.transData.inverted().transform
        return [(s.get_marker(), *xy) for s in signs for xy in to_data(s.get_xydata()).round(1)]


def test_an_arrowhead_stands_where_the_data_left(canvas):
    assert arrowheads(canvas, [0, 0.4, 0.8], [0, 2, 0]) == [("^", 0.2, 1), ("^", 0.6, 1)]
    assert arrowheads(canvas, [0.3, 0.7], [-5, 0.5], "o") == [("v", 0.3, 0)]
    assert arrowheads(canvas, [0.3, 0.7], [0.5, np.inf]) == [("^", 0.3, 1)]
    assert arrowheads(canvas, [0.1, 0.9], [7, 8]) == [("^", 0.9, 1)]
    assert arrowheads(canvas, [0, 0.5, 1], [0, np.nan, 1]) == arrowheads(canvas, [], []) == []
    assert not canvas.axes[0].lines


@given(st.lists(st.tuples(*[st.floats(-3, 4)] * 2), min_size=1, max_size=8), st.sampled_from("-o"))
def test_no_line_leaves_its_panel_unmarked(canvas, points, style):
    with canvas.foreground(lambda: canvas.axes[0].plot(*np.transpose(points), style)):
        assert "off the axes" not in {finding.kind for finding in findings(canvas.figure)}


def test_panels_move_only_to_make_room_for_wider_tick_labels():
    canvas, lefts = Canvas(2), []
    (ax,) = canvas.axes
    for top in (8, 6, 80_000, 8):
        canvas.paint_background(lambda top=top: ax.set(ylim=(0, top), ylabel="a label"))
        assert not list(findings(canvas.figure))
        lefts.append(ax.bbox.x0)
    assert lefts[0] == lefts[1] < lefts[2] == lefts[3]


def test_garbage_is_collected_between_frames_even_after_an_error(canvas):
    assert canvas.paint_foreground(gc.isenabled) is False
    with pytest.raises(ZeroDivisionError):
        canvas.paint_foreground(lambda: 1 / 0)
    assert gc.isenabled()


QUICK_LABS = [
    *(getattr(foundations, name) for name in foundations.__all__ if name.endswith("Lab")),
    optimization.TaxiLab,
    optimization.TrafficLab,
    cartpole.PlayLab,
    maze.PredictionLab,
    maze.RaceLab,
    maze.CliffLab,
    QueueLab,
    SharingLab,
    TruckLab,
]


@pytest.mark.parametrize("make", QUICK_LABS, ids=lambda make: make.__module__.split(".")[-1])
def test_a_lab_is_sound_at_three_corners(make):
    assert not faults(sweep(make(), most=3, max_ticks=150))


def test_a_lab_built_by_its_lesson_is_sound_at_every_corner():
    ((name, lab),) = lesson_labs(["Triad"])
    assert name == "deep_q_learning TriadLab"
    assert not faults(sweep(lab))
