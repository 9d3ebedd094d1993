import numpy as np
import pytest
from matplotlib.figure import Figure

from rlcourse.algorithms.contextual.comparison import compare_learners
from rlcourse.algorithms.contextual.linucb import LinUCB, linucb_scores
from rlcourse.envs.trucks import Trucks
from rlcourse.exercises import trucks as ex
from rlcourse.experiments import Interval
from rlcourse.labs.trucks import TruckLab
from rlcourse.plots import trucks as plots
from tools.corners import painted
from tools.drive import press, ticks, work_every_control
from tools.geometry import findings


def test_every_control_works():
    work_every_control(TruckLab())


def test_learn_finds_both_trucks_and_then_starts_afresh():
    lab = TruckLab()
    lab.name.value = "LinUCB"
    press(lab, "Learn")
    assert 50 < ticks(lab) < 120
    assert "Round 2,500" in lab.screen.caption
    assert "small, electric, all-season; interstate: large, diesel, perf" in lab.screen.caption
    press(lab, "Step")
    assert len(lab.learner.log) == 2500
    assert "Finished; Learn starts again." in lab.screen.caption
    press(lab, "Learn")
    assert (len(lab.learner.log), lab.seed, lab.running) == (0, 1, True)


def test_stop_halts_and_the_next_run_uses_the_new_settings():
    lab = TruckLab()
    lab.name.value = "VW ε-greedy"
    press(lab, "Learn")
    ticks(lab, 3)
    press(lab, "Stop")
    assert ticks(lab) == 0
    press(lab, "Step")
    assert len(lab.learner.log) == 7
    lab.epsilon.value, lab.effect.value = 0.72, 0
    assert lab.learner.learn(100).probability.min() == pytest.approx(0.72 / 36)
    assert lab.learner.problem.blind_value == 1


def test_the_learners_own_functions_drive_the_lab():
    lab = TruckLab(explore=lambda q, epsilon: np.eye(36)[5], scores=lambda *_: np.eye(36)[7])
    assert set(lab.learner.learn(20).action) == {5}
    lab.name.value = "LinUCB"
    assert set(lab.learner.learn(20).action) == {7}


def test_each_truck_has_its_own_picture():
    lab, frames = TruckLab(), set()
    for parts in Trucks().actions.items:
        lab.canvas.paint_foreground(lambda parts=parts: plots.truck(lab.axes[0], parts, "red"))
        frames.add(lab.canvas.image.tobytes())
    assert len(frames) == 36


def test_the_ceiling_is_drawn_and_misses_are_counted():
    trucks, (left, right) = Trucks(), Figure().subplots(2)
    plots.reward_curves(left, trucks, compare_learners(trucks, {"LinUCB": LinUCB}, 60, 2))
    heights = {line.get_label(): line.get_ydata()[-1] for line in left.lines}
    assert heights["blind ceiling"] == pytest.approx(0.7335)
    plots.intervals(right, [Interval(1, 0.1, 9), Interval(2, 0.1, 9)], 1.05, "IPS")
    assert right.get_title("left") == "IPS: 1 of 2 hold the truth"


@pytest.mark.parametrize(
    ("label", "passes"),
    [
        (lambda r, p, b: "1:" + str(b - r) + ":" + str(p) + " ", True),
        (lambda r, p, b: f"0:{b - r:f}:{p:e}", True),
        (lambda r, p, b: f"0: {b - r}: {p}", False),
        (lambda r, p, b: (0, b - r, p), False),
    ],
)
def test_a_label_passes_if_vw_would_read_it_right(label, passes):
    assert ex.label.check(label).passed == passes


def test_the_ellipse_touches_the_line_where_the_score_is_linucbs():
    ax, A = Figure().subplots(), np.array([[9.0, 4], [4, 3]])
    theta, phi = np.array([0.5, 0.3]), np.array([1.0, 2])
    plots.confidence_ellipse(ax, theta, A, 0.7, phi)
    angles = np.linspace(0, 2 * np.pi, 2000)
    edge = ax.patches[0].get_patch_transform().transform(np.c_[np.cos(angles), np.sin(angles)])
    assert np.vecdot((edge - theta) @ A, edge - theta) == pytest.approx(0.7**2)
    (score,) = linucb_scores(phi[None], theta, np.linalg.inv(A), 0.7)
    assert (edge @ phi).max() == pytest.approx(score, abs=1e-5)
    assert ax.lines[1].get_xydata()[0] @ phi == pytest.approx(score)


def test_scalar_code_passes_and_can_drive_linucb():
    def scores(phi, theta, A_inv, alpha):
        return [f @ theta + alpha * (f @ A_inv @ f) ** 0.5 for f in phi]

    assert ex.linucb.check(scores).passed
    mine, ours = (LinUCB(Trucks(), seed=0, scores=f).learn(100) for f in (scores, linucb_scores))
    assert mine.action.tolist() == ours.action.tolist()


@pytest.mark.browser
def test_the_lab_learns_in_a_browser(notebook_page):
    page = notebook_page("from rlcourse.labs.trucks import TruckLab\nTruckLab()")
    page.get_by_role("button", name="Learn").click()
    page.locator(".rl-caption", has_text="Round 2,500").wait_for(timeout=60_000)
    assert "interstate: large, diesel" in page.locator(".rl-caption").inner_text()


def test_a_learners_curve_stays_for_comparison_until_the_problem_changes():
    lab = TruckLab()
    press(lab, "Step")
    lab.name.value = "context-blind"
    press(lab, "Step")
    assert list(lab.curves) == ["table per context", "context-blind"]
    lab.foreground()
    assert [text.get_text() for text in lab.axes[2].texts] == list(lab.curves)
    lab.effect.value = 0
    assert not lab.curves


def test_the_key_names_all_five_curves_and_none_runs_through_it():
    lab = TruckLab()
    for name in lab.name.options:
        lab.name.value = name
        lab.pose()
        lab.redraw()
    with painted(lab):
        assert [text.get_text() for text in lab.axes[2].texts] == list(lab.name.options)
        assert {finding.kind for finding in findings(lab.canvas.figure)} <= {"signed"}
