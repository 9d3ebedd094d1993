"""Everything that A2C and PPO accept as a keyword."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from ... import validate
from . import equations

FIXED = ("copies", "hidden", "scale_observations")  # the agent is built from these
MAX_ROLLOUT = 1_000_000


@dataclass
class Settings:
    """What both algorithms have, with PPO's values. An assignment is checked like a keyword."""

    steps: int = 204_800  # what `learn()` takes when given no number
    copies: int = 32  # environments stepped side by side
    rollout: int = 32  # steps of each copy between updates
    epochs: int = 4  # passes over each rollout
    minibatch: int | None = 256  # most samples in one gradient step; None takes them all
    gamma: float = 0.99
    lam: float = 0.95
    learning_rate: float = 0.003
    decay: float | None = 100  # rollout k learns at learning_rate / (1 + k / decay)
    entropy_bonus: float = 0.01
    critic_weight: float = 0.5
    epsilon: float = 0.2  # PPO's clip, and the range for the history's clip fraction
    hidden: Sequence[int] = (64, 64)  # the widths of the default network's layers
    scale_observations: bool = True
    gae: Callable = equations.gae
    critic_loss: Callable = equations.critic_loss

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @classmethod
    def suited_to(cls, observation_space: Space, action_space: Space) -> dict[str, Any]:
        """The defaults that differ for some spaces."""
        return {}

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        for name in keywords:
            validate.one_of("A keyword", name, cls.names())
        return cls(**keywords)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.names():
            raise AttributeError(
                f"There is no setting {name!r}; choose from {', '.join(self.names())}."
            )
        if name in FIXED and name in vars(self):
            raise AttributeError(f"{name} is fixed once an agent is made; make a new agent.")
        value = checked(name, value)
        if name == "rollout":
            validate.count("copies × rollout", self.copies * value, high=MAX_ROLLOUT)
        super().__setattr__(name, value)


@dataclass
class A2CSettings(Settings):
    steps: int = 143_360
    # One gradient step on each rollout leaves the critic rough. Long rollouts let real rewards show
    # a slow danger, such as a cart that drifts off its track.
    rollout: int = 64
    epochs: int = 1
    minibatch: int | None = None
    lam: float = 1.0
    learning_rate: float = 0.02
    decay: float | None = 20
    hidden: Sequence[int] = (32,)
    actor_loss: Callable = equations.actor_loss

    @classmethod
    def suited_to(cls, observation_space: Space, action_space: Space) -> dict[str, Any]:
        if isinstance(action_space, Box):
            # Giving an amount takes a finer network than choosing among a few actions.
            return {"rollout": 32, "learning_rate": 0.004, "decay": 50, "hidden": (64, 64)}
        return {}


@dataclass
class PPOSettings(Settings):
    constraint: str = "clip"  # or "penalty", or "none"
    target_kl: float = 0.01  # the penalty's β adapts to keep the KL of an update near this
    ppo_loss: Callable = equations.ppo_loss

    @classmethod
    def suited_to(cls, observation_space: Space, action_space: Space) -> dict[str, Any]:
        if isinstance(observation_space, Discrete) and not isinstance(action_space, Box):
            # Numbered states teach little about one another, so each must be explored for itself,
            # and a large step for one does little harm to the rest.
            return {
                "steps": 307_200,
                "rollout": 64,
                "minibatch": 512,
                "lam": 0.9,
                "learning_rate": 0.01,
                "entropy_bonus": 0.1,
                "decay": 50,
            }
        return {}


def checked(name: str, value: Any) -> Any:
    """The clean value of one setting."""
    match name:
        case "minibatch" | "decay" if value is None:
            return None
        case "steps" | "minibatch":
            return validate.count(name, value)
        case "copies":
            return validate.count(name, value, high=10_000)
        case "rollout":
            return validate.count(name, value, low=2)  # one step may be a restart
        case "epochs":
            return validate.count(name, value, high=1000)
        case "gamma" | "lam" | "epsilon":
            return validate.fraction(name, value)
        case "entropy_bonus" | "critic_weight":
            return validate.number(name, value, 0)
        case "learning_rate" | "decay" | "target_kl":
            return validate.positive(name, value)
        case "constraint":
            return validate.one_of(name, value, ("clip", "penalty", "none"))
        case "hidden":
            if np.ndim(value) != 1 or len(value) == 0:
                raise ValueError(f"hidden is {value!r}; it must list widths, such as [64, 64].")
            return tuple(validate.count("A width in hidden", n, high=4096) for n in value)
        case "scale_observations" if value not in (True, False):
            raise TypeError(f"{name} is {value!r}; it must be True or False.")
        case "gae" | "actor_loss" | "critic_loss" | "ppo_loss" if not callable(value):
            raise TypeError(f"{name} is {value!r}; it must be a function.")
    return value
