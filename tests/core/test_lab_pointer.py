"""Carrying things about in the labs, by pointer and by keyboard."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcourse as rl
from rlcourse.labs.foundations import ClipLab, GridLab
from rlcourse.labs.maze import RaceLab
from rlcourse.labs.mobile import SharingLab
from rlcourse.labs.optimization import RoutingLab
from tools.drive import drag, point, press

SMALL = ["...T", ".#F.", "S..."]


def keys(lab, *names):
    for name in names:
        lab.receive({"kind": "key", "key": name})


@pytest.mark.parametrize("kind", [GridLab, RaceLab])
def test_the_start_and_the_goal_are_dragged_over_walls_and_leave_them(kind):
    lab = kind(rl.GridWorld(SMALL))
    drag(lab, lab.axes[0], (0.5, 2.5), (1.5, 1.5), (1.5, 0.5))
    assert lab.env.layout == (".S.T", ".#F.", "....")
    drag(lab, lab.axes[0], (3.5, 0.5), (3.5, 1.5), (9.0, 9.0))
    assert lab.env.layout == (".S..", ".#F.", "...T")
    drag(lab, lab.axes[0], (3.5, 2.5), (1.5, 0.5))
    assert lab.env.layout == (".S..", ".#F.", "...T")


def test_a_dragged_start_keeps_what_was_learned_and_gets_its_own_optimum():
    lab = GridLab(rl.GridWorld(SMALL))
    lab.pose()
    Q = lab.agent.Q.copy()
    drag(lab, lab.axes[1], (0.5, 2.5), (0.5, 0.5), (2.5, 0.5))
    assert (lab.agent.Q == Q).all()
    assert "the optimum is 10.00" in lab.screen.caption


def test_a_drag_from_another_cell_is_one_click():
    lab = GridLab(rl.GridWorld(SMALL))
    drag(lab, lab.axes[0], (0.5, 0.5), (0.7, 0.5), (1.5, 0.5))
    assert lab.env.layout == ("#..T", ".#F.", "S...")


def test_the_keys_carry_the_start():
    lab = GridLab(rl.GridWorld(SMALL))
    keys(lab, "Enter", "ArrowRight", "ArrowUp", "ArrowUp", "Enter", "ArrowRight", "Enter")
    assert lab.env.layout == (".S#T", ".#F.", "....")


PLACES = st.tuples(st.floats(0.1, 3.9), st.floats(0.1, 2.9))
GESTURES = st.lists(PLACES, min_size=1, max_size=3) | st.sampled_from(["Enter", "ArrowUp"])


@settings(max_examples=10)
@given(st.lists(GESTURES, min_size=3, max_size=6))
def test_no_gesture_loses_or_copies_the_start_or_the_goal(gestures):
    lab = GridLab(rl.GridWorld(SMALL), height=1.5)
    for gesture in gestures:
        keys(lab, gesture) if isinstance(gesture, str) else drag(lab, lab.axes[0], *gesture)
        assert ["".join(lab.env.layout).count(kind) for kind in "ST"] == [1, 1]


@pytest.mark.parametrize("seed", [10, 20, 30])
def test_a_detour_that_stays_gets_advice_that_works(seed):
    lab = GridLab(rl.GridWorld(["S...T", ".###.", "....."]), seed=seed)

    def learn():
        lab.pose()
        lab.redraw()
        return lab.screen.caption

    point(lab, lab.axes[0], 2.5, 0.5)
    assert "Raise ε" not in learn()
    for _ in range(2):
        point(lab, lab.axes[0], 2.5, 0.5)
    lab.epsilon.value = 0
    assert "Raise ε" in learn()
    lab.epsilon.value = 0.8
    assert "worth 8.29; the optimum is 8.29" in learn()
    assert "Raise ε" not in lab.screen.caption


@pytest.fixture(scope="module")
def router():
    return rl.train_router(updates=1, seed=0)


def test_a_city_is_dragged_across_another_and_stays_on_the_map(router):
    lab = RoutingLab(router, cities=6)
    before = lab.points.copy()
    drag(lab, lab.axes[1], before[2], before[4], (0.5, 3.0))
    assert lab.points[2] == pytest.approx([0.5, 1.0])
    assert (np.delete(lab.points, 2, 0) == np.delete(before, 2, 0)).all()


def test_the_keys_carry_a_city_and_the_slider_counts_a_map_made_by_hand(router):
    lab = RoutingLab(router)
    press(lab, "Clear")
    assert lab.size.value == 0
    keys(lab, "Enter", " ", "ArrowUp", " ", "ArrowUp", "Enter")
    assert lab.points == pytest.approx(np.array([[0.5, 0.54], [0.5, 0.58]]))
    assert lab.size.value == 2
    press(lab, "New map")
    assert lab.size.value == len(lab.points) == 20


def test_a_map_that_was_interrupted_is_made_again_in_full(router, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    lab = RoutingLab(router, cities=6)
    with monkeypatch.context() as patch:
        patch.setattr(lab, "rival_stages", interrupt)
        lab.size.value = 9
    press(lab, "Stop")
    assert lab.screen.caption.startswith("9 cities")
    assert [len(stages[-1]) for stages in lab.stages] == [9, 9]


def test_a_quick_drag_across_another_user_keeps_hold_of_the_first():
    lab = SharingLab()
    before = lab.positions.copy()
    drag(lab, lab.axes[0], before[4], before[1], (300, 100))
    assert lab.positions.tolist() == [*before[:4].tolist(), [200, 100]]


def test_a_drag_that_leaves_its_panel_stays_with_it():
    lab = ClipLab()
    drag(lab, lab.axes[0], (1.0, 0.0), (3.5, 0.0))
    assert lab.ratio.value == lab.ratio.max
