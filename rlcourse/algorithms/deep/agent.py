"""What a user does with A2C or PPO besides training it: make it, set it, ask it, evaluate it."""

from copy import deepcopy
from typing import Any, ClassVar

import gymnasium as gym
import torch
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from torch import Tensor, nn

from ... import validate
from ...envs.copying import copy_of
from . import spaces
from .collecting import episode_returns
from .distributions import Categorical, Gaussian, distribution_for
from .environments import Copies, EnvSource, make_copies
from .history import TrainingHistory
from .isolation import adam, one_thread, own_torch
from .networks import MLP, Network
from .settings import Settings


class NeuralAgent:
    """A network, its optimiser, and copies of an environment that are the agent's alone.

    `network` is a module, or a function from the observation and action spaces to one. It maps a
    batch of observations to logits (batch, …parts of the action, choices) and values (batch,).
    For Box actions it gives means in place of logits, with −1 and 1 standing for the bounds.
    Other keywords are settings. Each can be read or assigned later, as in `agent.gamma = 0.9`.
    """

    settings_class: ClassVar[type[Settings]] = Settings
    built_from: ClassVar[tuple[str, ...]] = (
        *("settings", "env", "envs", "observation_space", "action_space"),
        *("rng", "network", "history"),
    )

    settings: Settings
    envs: Copies
    observation_space: Any
    action_space: Any
    optimizer: torch.optim.Optimizer

    def __init__(
        self, env: EnvSource, *, seed: int | None = None, network: Any = MLP, **settings: Any
    ) -> None:
        wanted = self.settings_class.from_keywords(settings)
        if "hidden" in settings and network is not MLP:
            raise ValueError("hidden shapes the default network; leave it out beside network=.")

        self.rng = validate.generator(seed)
        self.env = copy_of(env) if isinstance(env, gym.Env | VectorEnv) else env
        self.envs = make_copies(self.env, wanted.copies)
        if "copies" in settings and wanted.copies != self.envs.size:
            raise ValueError(
                f"copies is {wanted.copies}, but env is a vector environment of {self.envs.size}; "
                "leave copies out."
            )
        self.observation_space = self.envs.observation_space
        self.action_space = self.envs.action_space
        self.envs.reward_shape = self.reward_shape()
        defaults = self.settings_class.suited_to(self.observation_space, self.action_space)
        settings["copies"] = self.envs.size
        self.settings = self.settings_class(**defaults | settings)

        self.network = self._make_network(network)
        # Little momentum: each update changes the data, so old gradients soon point the wrong way.
        self.optimizer = adam(self.network, betas=(0.5, 0.999), eps=1e-5, fused=True)
        self.history = TrainingHistory()

    def distribution(self) -> Categorical | Gaussian:
        """The kind of policy."""
        return distribution_for(self.action_space)

    def reward_shape(self) -> tuple[int, ...]:
        """The shape of one reward, and of one value."""
        return ()

    @property
    def task(self) -> str:
        """The environment's name."""
        env = self.envs.envs[0]
        return env.spec.id if env.spec else type(env.unwrapped).__name__

    @property
    def steps(self) -> int:
        """The steps of training so far."""
        return self.history.steps[-1] if self.history.steps else 0

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The likeliest action, for one observation or a batch. `mask` is 1 for legal actions."""
        outputs, _, single = self._predict(observation)
        masks = self._masks(mask, len(outputs), single)
        policy = self.network.policy
        actions = policy.for_environment(policy.greedy(outputs, masks))
        if not single:
            return actions
        discrete = isinstance(self.action_space, gym.spaces.Discrete)
        return int(actions[0]) if discrete else actions[0, ...]

    @one_thread()
    def probabilities(self, observation: Any, mask: Any = None) -> NDArray:
        """π(· | s), for one observation or a batch."""
        policy = self.network.policy
        if isinstance(policy, Gaussian):
            raise TypeError("Box actions have a density, not probabilities; `act` gives its mean.")
        logits, _, single = self._predict(observation)
        masks = torch.from_numpy(self._masks(mask, len(logits), single))
        pi = policy.masked(logits, masks).softmax(-1).numpy()
        return pi[0] if single else pi

    def value(self, observation: Any) -> Any:
        """The critic's V(s), for one observation or a batch."""
        _, values, single = self._predict(observation)
        return values.numpy()[0] if single else values.numpy()

    def evaluate(
        self, episodes: int = 100, seed: int | None = None, max_steps: int | None = None
    ) -> NDArray:
        """The returns of the greedy policy in new episodes. Training is not disturbed."""
        return episode_returns(self.env, self, episodes, seed, max_steps)

    def __repr__(self) -> str:
        summary = f"{self.task}, γ = {self.gamma:g}, {self.steps:,} steps"
        if self.history.returns:
            summary += f", recent training return {self.history.mean_return[-1]:.4g}"
        return f"{type(self).__name__}({summary})"

    def __getattr__(self, name: str) -> Any:
        if name not in self.settings_class.__dataclass_fields__:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        return getattr(self.settings, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """An assignment takes effect or raises. A subclass declares its attributes in its body."""
        if name == "steps":
            raise AttributeError(
                "steps counts the training so far; to add more, call learn(steps)."
            )
        if name in self.built_from and name in vars(self):
            raise AttributeError(f"{name} is fixed once an agent is made; make a new agent.")
        declared = any(name in getattr(cls, "__annotations__", ()) for cls in type(self).__mro__)
        if declared or name in self.built_from or hasattr(type(self), name) or name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self.settings, name, value)

    def _make_network(self, body: Any) -> Network:
        both = self.observation_space, self.action_space
        policy = self.distribution()
        spaces.encoded_shape(self.observation_space)  # refuses what no network could take
        with own_torch(self.rng):
            if body is MLP:
                body = MLP(*both, self.hidden)
            elif not isinstance(body, nn.Module) and callable(body):
                body = body(*both)
            if not isinstance(body, nn.Module):
                raise TypeError(f"network gives {body!r}; it must be a torch.nn.Module.")
            network = Network(body, self.observation_space, policy)
            self._check_shapes(network)
        return network

    @torch.no_grad()
    def _check_shapes(self, network: Network) -> None:
        """Values of shape (n, 1) would meet targets of shape (n,) in n × n pairs, silently."""
        space, rows = self.observation_space, 3
        example = deepcopy(space)
        example.seed(0)
        answer = network.body(network.scaled(spaces.stack(space, [example.sample()] * rows)))
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise TypeError("The network must return two tensors: logits or means, and values.")
        shapes = {
            "logits or means": (rows, *spaces.every_action(self.action_space).shape),
            "values": (rows, *self.reward_shape()),
        }
        for (name, shape), tensor in zip(shapes.items(), answer, strict=True):
            if tensor.shape != shape:
                raise ValueError(
                    f"For {rows} observations, the network's {name} have shape "
                    f"{tuple(tensor.shape)}; they must have shape {shape}."
                )

    @torch.no_grad()
    @one_thread()
    def _predict(self, observation: Any) -> tuple[Tensor, Tensor, bool]:
        batch, single = spaces.as_batch(self.observation_space, observation)
        outputs, values = self.network(batch)
        return outputs, values, single

    def _masks(self, mask: Any, rows: int, single: bool) -> NDArray:
        if mask is None:
            return spaces.no_masks(self.action_space, rows)
        masks = spaces.stack_masks(self.action_space, [mask] if single else mask)
        if len(masks) != rows:
            raise ValueError(f"mask has {len(masks)} rows, for {rows} observations.")
        return masks
