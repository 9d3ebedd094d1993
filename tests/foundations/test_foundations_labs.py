import numpy as np
import pytest

import rlcourse as rl
from rlcourse.algorithms.bandits import ucb_scores
from rlcourse.labs import foundations as labs
from tools.corners import painted
from tools.drive import point, press, ticks, work_every_control
from tools.geometry import findings


@pytest.mark.parametrize("name", [name for name in labs.__all__ if name.endswith("Lab")])
def test_every_control_at_its_ends(name):
    lab = getattr(labs, name)()
    frames = set()
    lab.screen.observe(lambda change: frames.add(change.new), "frame")
    work_every_control(lab)
    assert len(frames) > 3
    assert lab.screen.alt
    assert "nan" not in lab.screen.caption


def test_the_opening_links_to_parts_and_animates():
    html = labs.opening({"1. A <b> part": 5}).data
    assert 'href="#1.-A-&lt;b&gt;-part"' in html
    assert "data:image/gif" in html


@pytest.mark.parametrize(
    ("mode", "stochastic", "minutes"),
    [("car", True, 72.5), ("train", True, 124.2), ("bike", True, 196), ("train", False, 108)],
)
def test_the_commute_approaches_its_expectation(mode, stochastic, minutes):
    lab = labs.CommuteLab()
    lab.mode.value, lab.stochastic.value = mode, stochastic
    press(lab, "One trip")
    ticks(lab)
    assert len(lab.minutes) == 1
    lab.pose()
    assert f"expected time is {minutes} minutes" in lab.screen.caption
    assert np.mean(lab.minutes) == pytest.approx(minutes, abs=2)


def test_the_treasure_tree_and_real_episodes():
    lab = labs.TreasureLab()
    assert "sums to 5.728. Never cut, the policy is worth 4.000" in lab.screen.caption
    press(lab, "Play 1,000")
    assert np.mean(lab.returns) == pytest.approx(4, abs=0.5)
    for slider, left in zip(lab.left, (1, 0, 1), strict=True):  # back and forth for ever
        slider.value = left
    press(lab, "Play one")
    ticks(lab)
    assert "worth 10.000" in lab.screen.caption
    assert not lab.running


def test_the_grid_is_edited_by_click_and_by_key():
    lab, seen = labs.GridLab(), []
    for _ in range(3):
        point(lab, lab.axes[0], 2.5, 4.5)
        seen.append(lab.env.layout[4][2])
    assert seen == ["#", "F", "."]
    for key in ("ArrowRight", "ArrowDown", "Enter", "ArrowLeft", "ArrowUp", " "):
        lab.receive({"kind": "key", "key": key})
    assert lab.env.layout[4:] == ("#F.F#.", "S#....")
    lab.gamma.value = 1
    assert "walled off" in lab.screen.caption
    assert "optimum is −∞" in lab.screen.caption


def test_the_learners_rule_drives_the_grid_with_the_current_sliders():
    calls = []

    def rule(*arguments):
        calls.append(arguments[-2:])
        return rl.QLearning.default_rule(*arguments)

    lab = labs.GridLab(rule=rule)
    lab.alpha.value = 0.25
    press(lab, "Step")
    assert calls == [(0.25, 0.95)]
    lab.alpha.value = 0.5
    lab.pose()
    lab.redraw()
    assert "After 500 episodes the greedy policy is worth 5.56" in lab.screen.caption


def test_the_actor_follows_the_sign_of_the_advantage():
    lab, verdicts = labs.ActorCriticLab(), set()
    for _ in range(30):
        press(lab, "Step")
        states, actions, _ = lab.agent.trace
        change = np.sign((lab.agent.policy - lab.before)[states[-2], actions[-1]])
        assert ["As", "Better than", "Worse than"][int(change)] in lab.screen.caption
        verdicts.add(change)
    assert {-1, 1} <= verdicts


def test_dragging_the_ratio():
    lab = labs.ClipLab()
    point(lab, lab.axes[1], 1.5, -1)
    assert "A = +1: objective 1.20, slope 0.00" in lab.screen.caption
    assert "A = −1: objective −1.50, slope −1.00" in lab.screen.caption
    lab.beta.value, lab.penalty.value = 6, True
    assert "slope −1.00. The update makes the action less likely.\n" in lab.screen.caption


def test_the_kl_lab():
    caption = labs.KLLab().screen.caption
    assert "KL(p ‖ q) = 1.017" in caption
    assert "KL(q ‖ p) = 2.220" in caption


def test_the_learners_ucb_plays_the_machines():
    lab = labs.PlayLab(ucb=lambda Q, *rest: ucb_scores(-Q, *rest))
    point(lab, lab.axes[0], 8, 1)
    assert "machine B paid" in lab.screen.caption
    press(lab, "Let it play")
    assert ticks(lab) == 89
    assert lab.machines.tally.N.argmax() == 2


def test_the_comparison_in_slices_equals_one_whole_experiment():
    lab = labs.CompareLab()
    assert "Lowest mean regret: greedy" in lab.screen.caption
    lab.noise.value, lab.c.value, lab.pulls.value = 3, 4, 500
    ticks(lab)
    whole = rl.play_bandit(rl.UCB(4), stds=3, pulls=500, seed=0)
    assert lab.experiments["UCB"].mean[-1] == pytest.approx(whole.total_regret.mean)
    assert "Lowest mean regret: greedy" not in lab.screen.caption


def test_the_comparison_names_no_single_winner_while_the_intervals_overlap():
    caption = labs.CompareLab(epsilon=0).screen.caption  # which makes ε-greedy greedy
    assert "greedy and ε-greedy, too close to call" in caption


def test_the_penalty_has_its_peak_within_reach_of_the_slider():
    lab = labs.ClipLab(ratio=1.9)
    lab.penalty.value = True
    assert lab.screen.caption.count("less likely") == 2


@pytest.mark.parametrize(("beta", "r"), [(10, 0.1), (10, 1.9), (3, 0.3), (0.5, 0.1)])
def test_the_dots_stand_at_the_objective_and_inside_their_panels(beta, r):
    lab = labs.ClipLab(ratio=r, beta=beta)
    lab.penalty.value = True
    with painted(lab):
        for ax, A in zip(lab.axes, (1, -1), strict=True):
            (dot,) = (line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o")
            assert dot == pytest.approx([r, r * A - beta * (r - 1 - np.log(r))])
            assert ax.viewLim.contains(*dot)


@pytest.mark.parametrize(
    ("p", "q", "divergences"),
    [((-3, 0.5), (3, 0.5), [72, 72]), ((3, 2.5), (-3, 0.5), [82.391, 4.009])],
)
def test_the_areas_on_show_are_the_divergences(p, q, divergences):
    lab = labs.KLLab()
    for slider, value in zip(lab.sliders, p + q, strict=True):
        slider.value = value
    ax = lab.axes[1]
    with painted(lab):
        outlines = [np.clip(area.get_xy(), ax.viewLim.min, ax.viewLim.max) for area in ax.patches]
    areas = [np.trapezoid(y, x) for x, y in map(np.transpose, outlines)]
    assert areas == pytest.approx(divergences, rel=0.002)


def test_after_the_last_pull_the_machines_say_so_until_a_new_game():
    lab = labs.PlayLab()
    for _ in range(90):
        assert not lab.controls["Pull A"].disabled
        lab.pull(0)
    press(lab, "Stop")
    assert "No pulls are left: press Reset." in lab.screen.caption
    assert all(lab.controls[f"Pull {name}"].disabled for name in "ABC")
    press(lab, "Reset")
    assert not lab.controls["Pull A"].disabled


@pytest.mark.parametrize("pulls", [10, 1000])
def test_the_comparisons_labels_fit_and_its_curves_reach_the_last_pull(pulls):
    lab = labs.CompareLab()
    lab.pulls.value = pulls
    lab.finish()
    with painted(lab):
        assert {finding.kind for finding in findings(lab.canvas.figure)} == {"signed"}
        ucb = lab.axes[0].lines[0].get_xydata()[-1]
    assert ucb.tolist() == [pulls, lab.experiments["UCB"].mean[pulls]]


@pytest.mark.parametrize("move_reward", [-0.1, -3.3, -1e4])
def test_a_value_that_falls_for_ever_still_fits_its_cell(move_reward):
    lab = labs.GridLab(rl.GridWorld(move_reward=move_reward))
    lab.gamma.value = 1
    for wall in (4, 0), (5, 1):
        lab.change(wall)
    lab.pose()
    assert lab.agent.V.min() < -1000
    with painted(lab):
        assert {finding.kind for finding in findings(lab.canvas.figure)} == {"signed"}


def test_the_grid_does_not_advise_more_exploring_than_its_slider_has():
    lab = labs.GridLab()
    lab.epsilon.value = 1
    lab.pose()
    lab.redraw()
    assert lab.screen.caption.endswith("Press Learn again.")
