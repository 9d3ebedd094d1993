"""The labs of lesson 12.3, and learners' own answers driving them."""

import numpy as np
import pytest
import torch

from rlcourse.algorithms.deep.actor_critic import PPO
from rlcourse.algorithms.deep.settings import A2CSettings, PPOSettings
from rlcourse.exercises import cartpole as ex
from rlcourse.labs.cartpole import AdvantageLab, PlayLab, TrainLab
from tools.drive import press, ticks, work_every_control


def key(lab, name):
    lab.receive({"kind": "key", "key": name})


@pytest.mark.parametrize("lab", [PlayLab, AdvantageLab, TrainLab])
def test_every_control_works(lab):
    work_every_control(lab())


def test_a_held_push_ends_in_a_fall_and_further_keys_do_not_restart():
    lab = PlayLab()
    key(lab, "ArrowRight")
    assert lab.screen.interval == 200
    steps = ticks(lab)
    assert f"passed 12°: terminated with a return of {steps}" in lab.screen.caption
    assert lab.episode.observations[-1][0] > 0 > lab.episode.observations[-1][2]
    key(lab, "ArrowLeft")
    assert not lab.running and lab.episode.steps == steps
    key(lab, "Enter")
    assert lab.episode.steps == 0 and lab.best == steps


def test_an_episode_that_is_ended_with_enter_counts_towards_the_best():
    lab = PlayLab()
    lab.stepwise.value = True
    for _ in range(60):
        _, _, theta, spin = lab.episode.observations[-1]
        lab.push(int(theta + 0.5 * spin > 0))
    key(lab, "Enter")
    assert "Step 0:" in lab.screen.caption and "Your best is 60." in lab.screen.caption


def test_the_speed_applies_at_once():
    lab = PlayLab()
    press(lab, "← Left")
    lab.speed.value = 50
    ticks(lab, 1)
    assert lab.episode.steps * 1000 / lab.screen.interval == 50


def test_one_step_per_key_can_reach_the_time_limit():
    lab = PlayLab()
    lab.stepwise.value = True
    for step in range(500):
        assert lab.episode.steps == step and not lab.running
        _, _, theta, spin = lab.episode.observations[-1]
        lab.push(int(theta + 0.5 * spin > 0))
    lab.redraw()
    assert "truncated with a return of 500" in lab.screen.caption


@pytest.mark.parametrize("seed", range(3))
def test_the_advantage_lab_shows_what_the_lesson_says(seed):
    lab = AdvantageLab(seed=seed)
    G = np.cumsum(0.99 ** np.arange(len(lab.V) - 1))[::-1]
    assert lab.V[:-1] + lab.advantages(1) == pytest.approx(G, abs=1e-3)
    delta = lab.advantages(0)
    assert delta[-1] < -5 and delta.argmin() == len(delta) - 1
    lab.cut.value = True
    assert lab.advantages(0)[:-1] == pytest.approx(delta[:-1])
    assert lab.advantages(0)[-1] > delta[-1] + 5


def test_training_stops_goes_on_and_takes_new_settings():
    lab = TrainLab()
    press(lab, "Train")
    ticks(lab, 2)
    press(lab, "Stop")
    assert ticks(lab) == 0 and lab.agent.steps == 2048
    press(lab, "Train")
    ticks(lab, 1)
    assert lab.agent.history.kl == PPO("CartPole-v1", seed=0).learn(3072).kl
    lab.rate.value = 0.005
    assert lab.agent.settings.learning_rate == 0.005
    assert lab.agent.steps == 0 and len(lab.earlier) == 1 and not lab.running


def test_a_replay_can_be_shoved_over():
    lab = TrainLab()
    lab.agent.learn(30_000)
    press(lab, "Replay")
    ticks(lab, 30)
    assert lab.episode.steps == 60
    for _ in range(12):
        key(lab, "ArrowRight")
    ticks(lab)
    assert "The pole passed 12°" in lab.screen.caption and lab.episode.observations[-1][2] > 0


def scalar_gae(rewards, values, next_values, terminated, truncated, gamma, lam):
    advantages, A = [], 0
    for t in range(len(rewards) - 1, -1, -1):
        delta = rewards[t] - values[t] + (0 if terminated[t] else gamma * next_values[t])
        A = delta if terminated[t] or truncated[t] else delta + gamma * lam * A
        advantages.insert(0, A)
    return advantages


def test_an_answer_that_writes_on_its_arguments_does_no_harm():
    def in_place(rewards, values, next_values, *rest):
        advantages = scalar_gae(rewards, values, next_values, *rest)
        values *= 0
        return advantages

    kl = [
        PPO("CartPole-v1", seed=0, gae=ex.each_copy(f)).learn(4096).kl
        for f in (in_place, scalar_gae)
    ]
    assert kl[0] == kl[1]
    assert AdvantageLab(in_place).V.all()


def ppo_by_cases(log_probs, old_log_probs, A, epsilon):
    r = log_probs.exp() / old_log_probs.exp()
    return -torch.where(A > 0, r.clamp(max=1 + epsilon), r.clamp(min=1 - epsilon)).dot(A) / len(A)


def mse(values, targets):
    return torch.nn.functional.mse_loss(values, targets.detach())


def test_other_formulations_pass_and_train_the_real_agent():
    answers = {"gae": scalar_gae, "ppo_loss": ppo_by_cases, "critic_loss": mse}
    called = set()

    def watched(name):
        return lambda *arguments: called.add(name) or answers[name](*arguments)

    for name, answer in answers.items():
        assert getattr(ex, name).check(answer).passed
    pieces = {name: watched(name) for name in answers}
    lab = TrainLab(**pieces | {"gae": ex.each_copy(pieces["gae"])})
    assert lab.agent.learn(30_000).mean_return[-1] > 150
    assert called == set(answers)
    assert AdvantageLab(scalar_gae).advantages(0.5) == pytest.approx(
        AdvantageLab().advantages(0.5), abs=1e-4
    )


@pytest.mark.browser
def test_arrow_keys_push_the_cart_and_leave_the_cell_selection_alone(notebook_page):
    from playwright.sync_api import expect

    page = notebook_page("1", "from rlcourse.labs.cartpole import PlayLab\nPlayLab(speed=2)", "2")
    caption, selected = page.locator(".rl-caption"), "jupyterapp.shell.currentWidget.content"
    caption.wait_for()
    page.get_by_label("one step per key").check()
    page.locator(".rl-stage").click()
    selection = f"[{selected}.activeCellIndex, {selected}.mode, {selected}.selectedCells.length]"
    before = page.evaluate(selection)
    for name in ["ArrowRight"] * 3:
        page.keyboard.press(name)
    expect(caption).to_contain_text("Step 3:", timeout=30_000)
    assert "velocity +0.5" in caption.inner_text()
    for name in ["ArrowLeft"] * 5:
        page.keyboard.press(name)
    expect(caption).to_contain_text("Step 8:", timeout=30_000)
    assert "m, velocity −0." in caption.inner_text()
    page.keyboard.press("Enter")
    expect(caption).to_contain_text("Step 0:", timeout=30_000)
    assert page.evaluate(selection) == before
    assert before[0] == 1

    page.get_by_label("one step per key").uncheck()
    page.locator(".rl-stage").click()
    page.keyboard.press("ArrowLeft")  # one key, and the cart goes on by itself
    expect(caption).to_contain_text("terminated", timeout=30_000)
    assert page.evaluate(selection) == before


def test_each_method_starts_at_its_own_learning_rate():
    lab = TrainLab()
    for method, settings in [("A2C", A2CSettings), ("PPO, clip", PPOSettings)]:
        lab.method.value = method
        assert lab.agent.learning_rate == lab.rate.value == settings.learning_rate
