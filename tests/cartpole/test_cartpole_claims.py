"""What the prose of lesson 12.3 says, tried with the lesson's own code on seeds it does not use."""

import ast
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import poisson

import rlcourse as rl
from rlcourse.algorithms.deep import equations as pg
from rlcourse.algorithms.deep.isolation import one_thread
from rlcourse.exercises import cartpole as ex
from tools.notebooks import code_cells

LESSON = "12_3_cartpole.ipynb"
CARTPOLE, SEEDS = "CartPole-v1", range(500, 505)


@pytest.fixture(scope="module")
def cells():
    return code_cells(LESSON)


@pytest.fixture(scope="module")
def lesson(cells):
    """The functions and classes that the lesson defines, with none of its experiments run."""
    names = {"gym": gym, "np": np, "rl": rl, "torch": torch, "nn": torch.nn}
    names |= {"returns_of": pg.discounted_returns, "loss_of": pg.actor_loss}
    nodes = [node for cell in cells for node in ast.parse(cell).body]
    kept = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    exec(compile(ast.Module(kept, []), LESSON, "exec"), names)
    with one_thread(), torch.random.fork_rng():
        yield names


def run_cell(cells, lesson, text):
    (cell,) = (cell for cell in cells if text in cell)
    exec(cell, names := dict(lesson))
    return names


def test_the_rules_of_the_game():
    env = gym.make(CARTPOLE)
    env.reset(seed=0)
    rewards, terminated = [], False
    while not terminated:
        state, reward, terminated, *_ = env.step(1)
        rewards.append(reward)
    assert set(rewards) == {1} and abs(state[2]) > np.radians(12)
    assert (env.unwrapped.x_threshold, env.unwrapped.tau) == (2.4, 1 / 50)
    assert (env.spec.max_episode_steps, env.spec.reward_threshold) == (500, 475)


def test_the_three_rules(cells, lesson):
    rules = run_cell(cells, lesson, "look half a second ahead")["rules"].values()
    means = [rl.episode_returns(CARTPOLE, rule, 3000, seed=500).mean() for rule in rules]
    assert means == pytest.approx([22, 42, 500], abs=1)


def test_fine_bins_leave_most_states_unseen(lesson):
    old, new = map(lesson["random_states"], (500, 501))
    assert len(np.unique(np.vstack([old, new]), axis=0)) == 20_000
    assert lesson["share_unseen"](old, new, 3) < 0.01 < 0.5 < lesson["share_unseen"](old, new, 100)
    left, right = (np.array([[0, 0, np.radians(angle), 0]]) for angle in (-3, 3))
    assert lesson["share_unseen"](left, right, 3) == 0


def test_a_baseline_keeps_the_mean_and_cuts_the_noise_forty_times(cells, lesson):
    c = run_cell(cells, lesson, "exact gradient")
    samples = np.array([(c["pay"] - b) * c["log_slopes"] for b in (0, 11)])
    assert samples @ [1 - c["p_right"], c["p_right"]] == pytest.approx(c["exact"], abs=1e-5)
    plain, steadied = samples[:, c["drawn"]].std(axis=1)
    assert plain > 40 * steadied


def test_reinforce_needs_its_baseline(lesson):
    plain, steadied = (
        np.median([np.mean(lesson["reinforce"](seed, baseline)[-40:]) for seed in SEEDS])
        for baseline in (False, True)
    )
    assert steadied > 250 and steadied > plain + 100


def test_only_the_truncation_probe_notices_one_flag(lesson):
    lesson["a2c_pieces"] = {"gae": pg.gae}
    table = rl.diagnose(rl.A2C, 500, gae=lesson["gae_with_one_flag"])
    assert table.index[~table.passed].tolist() == ["truncation"]
    assert table.learned["truncation"] == pytest.approx(1.25, abs=0.05)


def test_ppo_climbs_sooner(lesson):
    a2c, ppo = (
        np.array([lesson["curve"](algorithm, seed, 30_720) for seed in SEEDS])
        for algorithm in (rl.A2C, rl.PPO)
    )
    assert ppo[:, 5:].mean() > a2c[:, 5:].mean() + 25


def test_a_wrong_learning_rate_shows_in_the_kl():
    default, high, low = (
        pd.concat(
            rl.PPO(CARTPOLE, seed=s, learning_rate=rate).learn(15_000).to_frame() for s in SEEDS[:2]
        )
        for rate in (0.003, 0.1, 0.000003)
    )
    assert default.kl.between(0.002, 0.05).mean() > 0.8 and default.critic_error.median() < 0.6
    assert (high.kl > 0.05).mean() > 0.25
    assert low.kl.max() < 1e-5 and low.critic_error.min() > 0.9
    assert low.entropy.to_numpy() == pytest.approx(np.log(2), abs=1e-3)


def test_on_the_cliff_small_steps_and_no_bonus_stop_exploring_and_the_defaults_arrive():
    cautious = rl.PPO("CliffWalking-v1", seed=500, learning_rate=0.0003, entropy_bonus=0)
    history = cautious.learn(81_920)
    assert len(history.returns) < 10 and history.entropy[-1] < history.entropy[0] - 0.2
    assert np.median(history.critic_error) == pytest.approx(1, abs=0.03)
    agent = rl.PPO("CliffWalking-v1", seed=500)
    assert (agent.learning_rate, agent.entropy_bonus) == (0.01, 0.1)
    assert np.median(agent.learn(122_880).critic_error[-10:]) < 0.8
    assert agent.evaluate(1, max_steps=100)[0] in (-13, -15, -17)  # at most two rows from the edge


def test_the_constraint_matters(lesson):
    clip, penalty, none = (
        {
            k: runs.values
            for k, runs in rl.run_seeds(lambda s, c=c: lesson["constrained"](c, s), SEEDS).items()
        }
        for c in ("clip", "penalty", "none")
    )
    for held in (clip, penalty):
        assert 0.004 < np.median(held["kl"]) < 0.02
        assert np.median(none["kl"]) > 30 * np.median(held["kl"])
        assert np.median(held["return"][:, -1]) > np.median(none["return"][:, -1]) + 150
    assert none["return"][:, 1:4].mean() > clip["return"][:, 1:4].mean()
    assert np.median(none["kl"][:, 0]) > 0.05
    assert 0.05 < clip["clip_fraction"].mean() < 0.18


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_the_border_of_the_policy_slopes_down(seed):
    agent = rl.PPO(CARTPOLE, seed=seed)
    agent.learn(30_000)
    poles = np.radians([[3, 0], [3, -80], [-3, 0], [-3, 80]])
    assert agent.act(np.hstack([np.zeros((4, 2)), poles])).tolist() == [1, 0, 0, 1]


def test_ppo_comes_within_a_few_per_cent_of_the_shops_rule(lesson):
    shop = lesson["Shop"]
    agent = rl.PPO(shop, seed=500, gamma=0.9, lam=0.5)
    agent.learn(100_000)
    best = max(rl.episode_returns(shop, lesson["top_up_to"](n), 300, 0).mean() for n in range(4, 9))
    assert 0.95 * best < agent.evaluate(300, 0).mean() < 1.01 * best


def test_the_program_solves_cartpole_only_with_scaled_rewards(lesson):
    lesson["own_ppo"] = ex.ppo.reference
    scaled = [lesson["greedy_return"](seed) for seed in SEEDS[:3]]
    unscaled = [lesson["greedy_return"](seed, reward_scale=1) for seed in SEEDS[:3]]
    assert np.median(unscaled) < 475 <= min(scaled)


def test_the_challenge_fails_without_velocities_and_its_solution_passes():
    def blind():
        box = gym.spaces.Box(-5, 5, (2,))
        return gym.wrappers.TransformObservation(gym.make(CARTPOLE), lambda s: s[::2], box)

    agent = rl.PPO(blind, seed=500)
    agent.learn(60_000)
    assert agent.evaluate(20, 0).mean() == pytest.approx(40, abs=15)
    assert ex.challenge.check(agent).status == "unsolved"
    assert "true velocities" in ex.challenge.check(rl.PPO(CARTPOLE)).message
    exec(ex.challenge.solution, names := {"gym": gym, "rl": rl})
    assert ex.challenge.check(names["my_agent"]).passed


def test_pushing_towards_the_lean_swings_the_pole_further_each_time():
    env, growth = gym.make(CARTPOLE), []
    for seed in range(500, 530):
        angles, terminated = [env.reset(seed=seed)[0][2]], False
        while not terminated:
            state, _, terminated, *_ = env.step(int(angles[-1] > 0))
            angles.append(state[2])
        swings = np.split(np.abs(angles), np.flatnonzero(np.diff(np.greater(angles, 0))) + 1)
        growth.extend(np.diff([swing.max() for swing in swings]))
    assert len(growth) > 60 and min(growth) > 0


def test_the_actor_has_a_few_hundred_weights(lesson):
    assert sum(weights.numel() for weights in lesson["new_actor"]().parameters()) == 226


def test_with_no_constraint_and_40_epochs_the_kl_is_far_past_the_rule_of_thumb():
    history = rl.PPO(CARTPOLE, seed=500, constraint="none", epochs=40).learn(3 * 1024)
    assert np.median(history.kl) > 10 * 0.05


def test_topping_up_to_a_fixed_level_is_the_best_policy_for_the_shop(lesson):
    demand = poisson(4).pmf(range(40))

    def outcomes(stock, order):
        for customers, chance in enumerate(demand):
            shop.stock, shop.day = stock, 0
            shop.np_random = SimpleNamespace(poisson=lambda _, n=customers: n)
            _, profit, *_ = shop.step(order)
            yield chance, shop.stock, profit, False

    shop = lesson["Shop"]()
    best = rl.average_reward(rl.FiniteMDP(outcomes, 0, range(9), range(21), max_steps=30)).policy
    assert best.tolist() == lesson["top_up_to"](6)(np.arange(21)[:, None]).tolist()


def test_our_ppo_first_passes_475_within_a_third_of_its_steps():
    def first_pass(seed):
        agent = rl.PPO(CARTPOLE, seed=seed)
        while agent.steps < 40_960:
            agent.learn(2048)
            if agent.evaluate(20, 0).mean() >= 475:
                break
        return agent.steps

    assert np.median([first_pass(seed) for seed in range(500, 509)]) / 40_960 < 0.36


def test_the_challenges_acrobat_is_solved():
    acrobat = rl.PPO("Acrobot-v1", seed=500)
    acrobat.learn(100_000)
    assert acrobat.evaluate(seed=0).mean() > -100
