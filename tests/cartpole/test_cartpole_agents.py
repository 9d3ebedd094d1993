"""A2C and PPO as a user meets them."""

import io
import pickle
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TransformReward
from torch import nn

from rlcourse.algorithms.deep import diagnostics
from rlcourse.algorithms.deep import equations as pg
from rlcourse.algorithms.deep.actor_critic import A2C, PPO
from rlcourse.algorithms.deep.diagnostics import CHECKS, diagnose
from rlcourse.algorithms.deep.distributions import Categorical, Gaussian
from rlcourse.algorithms.mobile.agent import MobileAgent

CARTPOLE = "CartPole-v1"
SMALL = {"copies": 4, "rollout": 16, "seed": 0}
both = pytest.mark.parametrize("algorithm", [A2C, PPO])


class Count(gym.Env):
    """Observes 0, 1, 2, 3 and ends there, paying 1 a step, or 1 for each part equal to `best`."""

    def __init__(self, actions=None, start=0, best=None, observations=None):
        self.observation_space = observations or spaces.Discrete(4, start=start)
        self.action_space, self.start, self.best = actions or spaces.Discrete(2), start, best

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.start, {}

    def step(self, action):
        assert action in self.action_space
        self.t += 1
        reward = 1 if self.best is None else np.sum(action == self.best)
        return self.start + self.t, reward, self.t == 3, False, {}


def weights(agent):
    return torch.cat([x.flatten().double() for x in agent.network.state_dict().values()]).tolist()


@both
def test_defaults_solve_cartpole(algorithm):
    agent = algorithm(CARTPOLE, seed=2000)
    agent.learn()
    assert agent.evaluate(seed=0).mean() >= 475


@pytest.mark.parametrize("seed", [21, 29])
def test_a2c_keeps_its_policy_to_the_end(seed):
    """On these seeds, the settings that A2C uses for Box actions end below the bar."""
    agent = A2C(CARTPOLE, seed=seed)
    agent.learn()
    assert agent.evaluate(20, seed).mean() >= 475


def test_a2c_swings_the_pendulum_up():
    agent = A2C("Pendulum-v1", seed=2000)
    agent.learn()
    assert agent.evaluate(20, 0).mean() > -500  # a pendulum left hanging scores about −1,200


@both
def test_every_probe_passes(algorithm):
    assert diagnose(algorithm, seed=0).passed.all()


@pytest.mark.parametrize(
    ("first", "bug"),
    [
        ("value", {"critic_loss": lambda V, G: pg.critic_loss(V[:, None], G)}),
        ("discount", {"gae": lambda *x: pg.gae(*x[:5], 1, x[6])}),
        ("policy", {"actor_loss": lambda *x: -pg.actor_loss(*x)}),
        ("termination", {"gae": lambda r, v, n, a, b, *x: pg.gae(r, v, n, a & False, a | b, *x)}),
        ("truncation", {"gae": lambda r, v, n, a, b, *x: pg.gae(r, v, n, a | b, b, *x)}),
    ],
)
def test_each_bug_first_fails_its_own_probe(first, bug):
    table = diagnose(A2C, seed=0, **bug)
    assert table.index[~table.passed][0] == first


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("name", CHECKS)
def test_probes_are_gymnasium_environments(name):
    check_env(CHECKS[name].probe(), skip_render_check=True)


@pytest.mark.parametrize(("rollout", "minibatch"), [(65, 64), (2, 1), (2, None)])
def test_a_lone_sample_leaves_the_weights_finite(rollout, minibatch):
    agent = PPO(Count, seed=0, copies=1, rollout=rollout, minibatch=minibatch, epochs=2)
    agent.learn(4 * rollout)
    assert all(p.isfinite().all() for p in agent.network.parameters())


def test_minibatches_hold_every_sample_once():
    agent = PPO(CARTPOLE, minibatch=20, **SMALL)
    batch = agent.compute_advantages(agent.collect())[0]
    parts = [part.advantages for part in agent.minibatches(batch)]
    assert max(map(len, parts)) <= 20
    assert sorted(torch.cat(parts).tolist()) == sorted(batch.advantages.tolist())


@pytest.mark.filterwarnings("ignore:.*multi-dimensional MultiDiscrete")
@pytest.mark.parametrize(
    ("actions", "best"),
    [
        (spaces.Discrete(3, start=-1), -1),
        (spaces.MultiDiscrete([2, 5], start=[1, -2]), np.array([2, 1])),
        (spaces.MultiDiscrete([[2, 3], [4, 2]], dtype=np.int32), np.array([[1, 2], [3, 0]])),
    ],
)
def test_it_learns_in_spaces_of_any_start_and_shape(actions, best):
    agent = PPO(partial(Count, actions, 5, best), minibatch=32, **SMALL)
    agent.learn(1500)
    assert agent.act(6) in actions
    assert np.array_equal(agent.act([5, 6, 7]), [best] * 3)


def test_an_environment_object_is_copied_and_left_alone():
    env = gym.make(CARTPOLE)
    assert PPO(env, **SMALL).learn(200).returns
    assert env.unwrapped.state is None


@both
def test_slices_and_evaluations_do_not_change_a_run(algorithm):
    whole, sliced, other = (algorithm(CARTPOLE, **SMALL | {"seed": seed}) for seed in (1, 1, 2))
    whole.learn(256)
    other.learn(256)
    for _ in range(4):
        sliced.learn(64)
        sliced.evaluate(2)
    assert weights(whole) == weights(sliced) != weights(other)


def test_a_fresh_process_repeats_the_run():
    code = (
        "from rlcourse import PPO; print(PPO('CartPole-v1', seed=3, minibatch=512).learn(5000).kl)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(PPO(CARTPOLE, seed=3, minibatch=512).learn(5000).kl)


def test_global_state_is_left_as_found():
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        rngs = torch.get_rng_state().tolist(), legacy[1].tolist(), legacy[2], random.getstate()
        return rngs, torch.get_num_threads(), torch.is_grad_enabled()

    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        with torch.no_grad():
            before = state()
            agent = PPO(CARTPOLE, **SMALL)
            agent.learn(64)
            agent.evaluate(2)
            assert state() == before
    finally:
        torch.set_num_threads(threads)


def test_the_state_dict_holds_all_that_acting_needs():
    trained, fresh, file = PPO(CARTPOLE, seed=0), PPO(CARTPOLE, seed=9), io.BytesIO()
    trained.learn(6000)
    torch.save(trained.network.state_dict(), file)
    fresh.network.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    x = np.random.default_rng(0).normal(0, 0.1, (50, 4))
    assert np.array_equal(fresh.probabilities(x), trained.probabilities(x))
    assert np.array_equal(fresh.value(x), trained.value(x))
    assert [fresh.act(row) for row in x] == trained.act(x).tolist()


def test_an_entropy_bonus_keeps_the_policy_open():
    env = partial(Count, best=1)
    plain, bonus = (PPO(env, entropy_bonus=c, **SMALL).learn(1000).entropy[-1] for c in (0, 2))
    assert plain < 0.2 < 0.5 < bonus


def test_an_interrupt_in_mid_step_keeps_what_was_learned():
    calls = iter(range(10**6))

    class Interrupted(Count):
        def step(self, action):
            if next(calls) == 110:
                raise KeyboardInterrupt
            return super().step(action)

    agent, twin = PPO(Interrupted, **SMALL), PPO(Count, **SMALL)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(10_000)
    twin.learn(agent.steps)
    assert agent.steps == 128 and weights(agent) == weights(twin)
    assert set(agent.learn(200).returns) == {3}


@pytest.mark.parametrize(
    ("env", "settings", "error"),
    [
        (lambda: TransformReward(Count(), lambda r: np.nan), {}, ValueError),
        (Count, {"ppo_loss": lambda x, *_: x.mean() * np.nan}, FloatingPointError),
    ],
)
def test_a_nan_never_reaches_the_weights(env, settings, error):
    agent = PPO(env, **SMALL, **settings)
    with pytest.raises(error, match=r"finite|nan"):
        agent.learn(64)
    assert all(p.isfinite().all() for p in agent.network.parameters())


ONE = Count()


class Columns(nn.Linear):
    def forward(self, x):
        return super().forward(x).split(2, dim=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PPO(Count(spaces.MultiBinary(2))), "actions are MultiBinary.*TransformAction"),
        (lambda: PPO(Count(observations=spaces.Tuple([spaces.Text(3)]))), "hold Text"),
        (lambda: PPO(Count(observations=spaces.Box(0, 1, (3,)))).learn(1), "does not fit"),
        (lambda: PPO(Count(observations=spaces.Discrete(2))).learn(1), "2, which is not in"),
        (lambda: PPO(TransformReward(Count(), lambda r: [r, r])).learn(1), r"\(2,\).*one number"),
        (lambda: PPO(gym.make_vec(CARTPOLE, 4), copies=8), "vector environment of 4"),
        (lambda: PPO(lambda: ONE, copies=1).evaluate(1), "same environment twice"),
        (lambda: PPO(CARTPOLE, network=Columns(4, 3)), r"values have shape \(3, 1\).*\(3,\)"),
        (lambda: PPO(CARTPOLE, network=Columns(4, 4)), r"values have shape \(3, 2\)"),
        (lambda: PPO("Acrobot-v1", network=Columns(6, 3)), r"logits.*\(3, 2\).*\(3, 3\)"),
        (lambda: PPO(CARTPOLE, network=nn.Linear(4, 2)), "two tensors"),
        (lambda: PPO(CARTPOLE, network=Columns(4, 3), hidden=[8]), "default network"),
        (lambda: PPO(CARTPOLE, hidden=64), "list widths"),
        (lambda: PPO("Pendulum-v1").probabilities([1, 0, 0]), "density"),
        (lambda: PPO("Pendulum-v1").act([1, 0, 0], mask=[1]), "needs Discrete"),
        (lambda: PPO(Count).act(0, mask=[0, 0]), "allows no action"),
        (lambda: PPO(Count).act(0, mask=[1, 0, 1]), "3 entries.*must have 2"),
        (lambda: PPO(Count).act(0, mask=[0, -np.inf]), "1 for each legal action"),
        (lambda: PPO(Count).act([0, 1], mask=[[1, 0]]), "1 rows, for 2"),
        (lambda: PPO("Blackjack-v1").act((14, 3)), "must fit Tuple"),
        (lambda: PPO("Blackjack-v1").act((14, -1, 0)), "-1, which is not in"),
        (lambda: PPO(Count(observations=spaces.Box(0, 1, (200, 200)))), "40,000 numbers"),
        (lambda: PPO(7), "env gives 7"),
        (lambda: PPO(lambda: ONE), "same environment twice"),
        (lambda: PPO(gym.vector.SyncVectorEnv([Count], autoreset_mode="SameStep")), "NEXT_STEP"),
        (lambda: PPO(CARTPOLE, n_steps=32), "'n_steps'.*'rollout'"),
        (lambda: A2C(CARTPOLE, constraint="clip"), "'constraint'"),
        (lambda: PPO(CARTPOLE, constraint="kl"), "'clip', 'penalty', 'none'"),
        (lambda: PPO(CARTPOLE, gamma=1.5), "gamma is 1.5"),
        (lambda: PPO(CARTPOLE, gae=0.95), "gae is 0.95"),
        (lambda: PPO(CARTPOLE, copies=10_000, rollout=1000), "copies × rollout"),
        (lambda: PPO(CARTPOLE).learn(-1), "steps is -1"),
        (lambda: PPO(CARTPOLE).act([0, 0, 0]), r"shape \(3,\)"),
        (lambda: PPO(CARTPOLE).act([0, 0, 0, np.nan]), r"observation\[3\] is nan"),
        (lambda: PPO(Count).act(4), "observation is 4"),
        (lambda: PPO(CARTPOLE).act(gym.make(CARTPOLE).reset(seed=0)), "only numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize(
    ("probe", "kind", "method", "bug"),
    [
        ("continuous", Gaussian, "for_environment", lambda self, actions: actions.clip(10, 14)),
        ("mask", Categorical, "masked", lambda self, logits, masks: logits),
    ],
)
def test_the_last_two_probes_notice_their_bugs(monkeypatch, probe, kind, method, bug):
    monkeypatch.setattr(kind, method, bug)
    monkeypatch.setattr(diagnostics, "CHECKS", {probe: CHECKS[probe]})
    table = diagnose(A2C, seed=0)
    assert table.index[~table.passed].tolist() == [probe]


@pytest.mark.parametrize("make", [partial(A2C, CARTPOLE), partial(PPO, CARTPOLE), MobileAgent])
def test_with_no_seed_every_run_and_every_evaluation_is_new(make):
    agents = [make() for _ in range(3)]
    assert len({agent.learn(1).kl[0] for agent in agents}) == 3
    assert agents[0].evaluate(20).tolist() != agents[0].evaluate(20).tolist()
    assert agents[0].evaluate(5, seed=1).tolist() == agents[0].evaluate(5, seed=1).tolist()


@pytest.mark.parametrize(
    ("name", "value"),
    [("gamma", 0.5), ("rollout", 8), ("epochs", 2), ("learning_rate", 0.1), ("constraint", "none")],
)
def test_an_assigned_setting_acts_like_the_keyword(name, value):
    direct, nested, unchanged = (PPO(CARTPOLE, **SMALL) for _ in range(3))
    setattr(direct, name, value)
    setattr(nested.settings, name, value)
    keyword = PPO(CARTPOLE, **SMALL | {name: value})
    for agent in (direct, nested, unchanged, keyword):
        agent.learn(256)
    assert weights(direct) == weights(nested) == weights(keyword) != weights(unchanged)
    assert getattr(nested, name) == value


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("gama", 0.9, "no setting 'gama'.*gamma"),
        ("constraint", "none", "no setting 'constraint'"),
        ("seed", 1, "no setting 'seed'"),
        ("gamma", 2, "gamma is 2"),
        ("rollout", 10**6, "copies × rollout"),
        ("copies", 8, "fixed"),
        ("hidden", [8], "fixed"),
        ("scale_observations", False, "fixed"),
        ("env", "Acrobot-v1", "fixed|no setting"),
        ("network", nn.Identity(), "fixed|no setting"),
    ],
)
def test_an_assignment_that_cannot_take_effect_raises(name, value, message):
    agent = A2C(CARTPOLE)
    for target in (agent, agent.settings):
        with pytest.raises((AttributeError, ValueError), match=message):
            setattr(target, name, value)
    assert agent.settings == A2C(CARTPOLE).settings


def test_the_repr_and_the_history_say_how_things_stand():
    agent = PPO(Count, gamma=0.9, **SMALL)
    assert repr(agent) == "PPO(Count, γ = 0.9, 0 steps)"
    frame = agent.learn(128).to_frame()
    assert repr(agent) == "PPO(Count, γ = 0.9, 128 steps, recent training return 3)"
    assert frame.index.tolist() == [64, 128] and frame.mean_return.tolist() == [3, 3]
    assert list(frame) == ["mean_return", "entropy", "kl", "clip_fraction", "critic_error"]


def test_a_pickled_agent_goes_on_as_the_original_does():
    agent = PPO(CARTPOLE, **SMALL)
    agent.learn(128)
    twin = pickle.loads(pickle.dumps(agent))
    assert twin.learn(128).kl == agent.learn(128).kl


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("cartpole", partial(PPO, CARTPOLE, hidden=[32])),
        ("frozenlake", partial(A2C, "FrozenLake-v1")),
        ("mobile", MobileAgent),
        ("mobile_flat", partial(MobileAgent, features=None)),
    ],
)
def test_weights_saved_by_0_1_1_act_as_they_did(name, make):
    """The files hold briefly trained agents of commit 3b7fb7a, and what each answered there."""
    folder = Path(__file__).parent / "saved_by_0_1_1"
    then, agent = torch.load(folder / "answers.pt")[name], make()
    agent.network.load_state_dict(torch.load(folder / f"{name}.pt"))
    x = then["observations"].numpy()
    assert agent.act(x).tolist() == then["actions"].tolist()
    assert agent.probabilities(x) == pytest.approx(then["probabilities"].numpy(), abs=1e-5)
    assert agent.value(x) == pytest.approx(then["values"].numpy(), rel=1e-4, abs=1e-4)
    assert np.isfinite(agent.learn(1).kl[0])


def test_old_weights_in_the_new_default_network_name_the_upgrade():
    saved = torch.load(Path(__file__).parent / "saved_by_0_1_1" / "cartpole.pt")
    with pytest.raises(ValueError, match=r"hidden=\[32\]"):
        PPO(CARTPOLE).network.load_state_dict(saved)
