"""The labs of lesson 12.4, worked as a learner would."""

import numpy as np
import pytest

from rlcourse.algorithms.mobile.agent import contribution
from rlcourse.algorithms.mobile.scoring import play_mobile
from rlcourse.algorithms.mobile_rules import each_user, need_rule, strongest_cell
from rlcourse.exercises import mobile as ex
from rlcourse.labs.mobile import IdeasLab, ReplayLab, SharingLab
from tools.corners import faults, sweep
from tools.drive import drag, point, press, ticks, work_every_control


def replay():
    return ReplayLab({"strongest cell": each_user(strongest_cell), "need rule": need_rule()})


def looped_rates(peak, links):
    users, towers = peak.shape
    return [
        sum(peak[u, c] / links[:, c].sum() for c in range(towers) if links[u, c])
        for u in range(users)
    ]


@pytest.mark.parametrize("make", [SharingLab, IdeasLab, replay])
def test_every_control_works(make):
    work_every_control(make())


def test_the_sharing_lab_tells_the_story_that_the_lesson_tells():
    lab = SharingLab()
    start = lab.utilities(lab.links)
    assert lab.user.index == 2 and lab.links.sum(axis=0).tolist() == [3, 0, 2]
    lab.controls["link to B"].value = True
    both = lab.utilities(lab.links)
    assert (both > start).tolist() == [False, False, True, False, False]
    lab.controls["link to A"].value = False
    moved = lab.utilities(lab.links)
    assert moved[2] < both[2] and moved.mean() > both.mean() + 0.002
    press(lab, "Join all")
    assert lab.utilities(lab.links).mean() < start.mean() - 0.002
    press(lab, "Best")
    assert lab.utilities(lab.links).mean() >= moved.mean()
    assert "No set of links does better" in lab.screen.caption


def test_dragging_picks_up_a_user_and_breaks_links_that_go_out_of_range():
    lab = SharingLab()
    drag(lab, lab.axes[0], lab.positions[4], (205, 205))
    assert (lab.user.index, lab.east.value, lab.north.value) == (4, 200, 200)
    assert lab.links.any(axis=1).tolist() == [True, True, True, True, False]
    assert all(switch.disabled for switch in lab.towers)


def test_a_learners_loops_pass_the_check_and_drive_the_sharing_lab():
    assert ex.shared_rates.check(looped_rates).passed
    assert SharingLab(looped_rates).screen.caption == SharingLab().screen.caption
    assert SharingLab(lambda peak, links: np.ones(5)).screen.caption.count("links: +0.000") == 1


def test_the_ideas_lab_stops_carries_on_and_trains_with_the_given_reward():
    calls = []
    lab = IdeasLab(lambda *both: calls.append(1) or contribution(*both))
    press(lab, "Learn")
    ticks(lab, 3)
    press(lab, "Stop")
    assert ticks(lab) == 0 and len(calls) == 3 * 16
    lab.budget = 10 * 2048
    press(lab, "Learn")
    ticks(lab)
    ((agent, curve, _),) = lab.runs.values()
    assert agent.steps == lab.budget and [steps for steps, _ in curve] == [10.24, 20.48]
    assert f"{abs(curve[-1][1]):.2f}." in lab.screen.caption


def test_the_ideas_lab_uses_the_new_settings_and_keeps_four_curves_of_different_colours():
    lab = IdeasLab()
    for gamma in (0.1, 0.2, 0.3, 0.4, 0.5):
        lab.gamma.value = gamma
        assert not lab.running
        press(lab, "Learn")
    assert [agent.settings.gamma for agent, _, _ in lab.runs.values()] == [0.2, 0.3, 0.4, 0.5]
    assert len({color for _, _, color in lab.runs.values()}) == 4


def test_the_replay_shows_real_returns_and_plays_to_the_end():
    lab = replay()
    lab.walk.value = 1003
    assert f"return −{-play_mobile(need_rule(), seed=1003).total:.2f}" in lab.screen.caption
    point(lab, lab.axes[2], 95, 0)
    press(lab, "Play")
    assert ticks(lab) == 5 and "at step 100" in lab.screen.caption


def test_the_replay_needs_named_policies_and_keeps_the_names_as_text():
    with pytest.raises(TypeError, match="map names to policies"):
        ReplayLab(need_rule())
    assert ReplayLab({r"$\oops$": need_rule()}).screen.caption.startswith(r"$\oops$: reward")


def test_a_policy_against_itself_has_a_plain_scale():
    lab = replay()
    lab.right.value = lab.left.value
    assert lab.axes[2].get_ylim() == pytest.approx((-0.011, 0.011))
    assert not faults(sweep(lab, most=0))
