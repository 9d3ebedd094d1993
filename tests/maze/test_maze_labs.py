import re
from functools import partial

import numpy as np
import pytest

import rlcourse as rl
from rlcourse.labs import maze as labs
from tools.corners import painted
from tools.drive import point, press, ticks, work_every_control
from tools.geometry import findings


def noisy(seed, a, b):
    return np.random.default_rng([seed, a, b]).normal()


def sweep_lab():
    return labs.SweepLab(rl.sweep(noisy, 3, a=range(6), b=range(8)), noisy)


@pytest.mark.parametrize("make", [labs.PredictionLab, labs.RaceLab, labs.CliffLab, sweep_lab])
def test_every_control_at_its_ends(make):
    lab = make()
    first = lab.screen.frame
    work_every_control(lab)
    assert lab.screen.frame != first


def test_the_learners_rules_drive_the_prediction_lab():
    lab = labs.PredictionLab(first_visit=lambda *_: {3: -1.0}, td=lambda *_: -2.0)
    assert "start is −7.86" in lab.screen.caption
    assert "Monte Carlo −1.00, TD(0) −2.00" in lab.screen.caption


def test_a_race_with_the_learners_sarsa_and_a_short_limit():
    lab = labs.RaceLab(sarsa=partial(rl.SARSA.default_rule))
    lab.limit.value = 100
    press(lab, "Race")
    ticks(lab)
    assert "Monte Carlo circles, SARSA 36, Expected SARSA 36, Q-learning 36" in lab.screen.caption


def test_drawing_a_maze():
    lab = labs.RaceLab()
    point(lab, lab.axes[0], 9.5, 4.5)
    press(lab, "Race")
    assert "walled off" in lab.screen.caption
    assert not lab.running
    point(lab, lab.axes[0], 0.5, 4.5)
    assert "takes 18 moves" in lab.screen.caption
    with pytest.raises(ValueError, match="up to 20 cells a side"):
        labs.RaceLab(rl.Maze2D(21, 3))


def test_the_best_cell_of_pure_noise_does_not_hold_up():
    lab = sweep_lab()
    assert lab.means[tuple(lab.cell)] > 1.5 > 0.5 > lab.confirmed.interval.mean
    assert not set(lab.confirmed.seeds) & set(lab.sweep.seeds)
    point(lab, lab.axes[0], 7, 2)
    assert lab.chosen == {"a": 2, "b": 7}


def test_the_cliff_lab_shows_that_on_policy_learners_keep_their_distance():
    assert re.search(
        r"Q-learning 13, Expected SARSA 15, SARSA 1[57]\.", labs.CliffLab().screen.caption
    )


def test_the_cliff_lab_counts_the_runs_that_arrive():
    lab = labs.CliffLab(alpha=0.8)
    agents = [rl.SARSA(lab.env, 1.0, 0.1, 0.8, seed) for seed in range(20)]
    for agent in agents:
        agent.learn(500)
    arrived = sum(rl.rollout(lab.env, agent).ending == "terminated" for agent in agents)
    assert 0 < arrived < 20
    assert re.search(rf", SARSA \d+ \({arrived} of 20 runs arrive\)\.", lab.screen.caption)


def test_the_cliff_lab_shows_where_each_curve_ends_at_its_worst_settings():
    lab = labs.CliffLab()
    lab.epsilon.value, lab.alpha.value = 0.3, 1
    with painted(lab):
        ends = {line.get_label(): line.get_ydata()[-1] for line in lab.axes[1].lines}
    assert lab.axes[1].get_ylim()[0] < ends["SARSA"] < -1000


@pytest.mark.parametrize("layout", [["ST"], ["S..", "..T"], ["S......T"]])
def test_a_race_on_a_short_route_stays_on_its_axes(layout):
    lab = labs.RaceLab(rl.GridWorld(layout))
    lab.pose()
    with painted(lab):
        assert not list(findings(lab.canvas.figure))
