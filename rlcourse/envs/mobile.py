"""The mobile network of `mobile-env` (Schneider et al., 2022): the real one, and its equations.

Arrays about links have the shape (..., users, cells). An action holds one number per user:
0 changes nothing, and c + 1 toggles that user's link to cell c. Functions whose arguments are
typed `Any` take NumPy arrays or tensors alike.
"""

import contextlib
import functools
import importlib.util
import warnings
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from .. import validate

SCENARIOS = ("small", "medium", "large")


def mobile_env(scenario: str = "small", seed: int = 0) -> gym.Env:
    """The real `mobile-SCENARIO-central-v0`, whose first episode is fixed by `seed`.

    The seed has to go in here: that package's `reset(seed=)` does not reach the users' movement.
    """
    name = f"mobile_env:mobile-{validate.one_of('scenario', scenario, SCENARIOS)}-central-v0"
    config = {"seed": validate.count("seed", seed, 0)}
    if importlib.util.find_spec("mobile_env") is None:
        raise ModuleNotFoundError(
            "mobile-env is not installed. On Python 3.14, pip cannot bring it with the course. "
            "Run this in a cell, then try again:\n    %pip install --no-deps mobile-env==2.1.0"
        )
    # When it is imported, pygame prints a greeting and, beside some setuptools, a warning.
    with contextlib.redirect_stdout(None), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*pkg_resources")
        return gym.make(name, config=config)


def shared_rates(peak: NDArray, links: NDArray) -> NDArray:
    """rate[u] = Σ_c links[u, c] · peak[u, c] / load[c]: a cell splits its time evenly."""
    links = links.astype(peak.dtype)
    load = np.einsum("...uc->...c", links)  # einsum is several times faster than sum on short axes
    return np.einsum("...uc,...c->...u", links * peak, 1 / np.maximum(load, 1))


def toggle(links: NDArray, actions: NDArray, peak: NDArray) -> NDArray:
    """The links after each user's action. No link can exist out of range, where `peak` is 0."""
    cells = links.shape[-1]
    switches = np.eye(cells + 1, cells, k=-1, dtype=bool)  # row 0 is empty; row c + 1 marks cell c
    return (links ^ switches.take(actions, axis=0)) & (peak > 0)


def split_observation(obs: Any, cells: int) -> tuple[Any, Any, Any]:
    """An observation's links and signals, (..., users, cells), and utilities, (..., users, 1).

    A signal is an SNR divided by that user's best SNR.
    """
    if obs.shape[-1] % (2 * cells + 1):
        raise ValueError(
            f"The observation has {obs.shape[-1]} numbers, which is not {2 * cells + 1} for each "
            "user; the policy and the environment must be of the same scenario."
        )
    rows = obs.reshape(*obs.shape[:-1], obs.shape[-1] // (2 * cells + 1), 2 * cells + 1)
    return rows[..., :cells], rows[..., cells:-1], rows[..., -1:]


def link_need(links: Any, signals: Any) -> Any:
    """The part of its user's data rate that each link carries, or would carry if switched on."""
    others = links.sum(-2, keepdims=True) - links
    rate = signals / (others + 1)  # true up to a factor that is the same for all of a user's links
    elsewhere = (rate * links).sum(-1, keepdims=True) - rate * links
    return rate / (rate + elsewhere + 1e-12)


def link_harm(links: Any, need: Any) -> Any:
    """About how large a part of their rates the cell's other users lose to each link, summed."""
    others = links.sum(-2, keepdims=True) - links
    return ((need * links).sum(-2, keepdims=True) - need * links) / (others + 1)


@dataclass(frozen=True, eq=False)
class Radio:
    """One scenario's constants. mobile-env rounds positions down to whole metres, so all that
    depends on distance fits in two tables, each indexed by [x, y, cell]."""

    users: int
    cells: int
    towers: NDArray  # (cells, 2), in metres
    area: tuple[int, int]  # where the users walk
    speed: float  # metres a step
    steps: int  # of an episode
    peak: NDArray  # the data rate of a user who has the cell alone; 0 out of range
    signal: NDArray  # the SNR, as a fraction of the best at that spot
    model: Any  # mobile-env's utility settings: `coeffs`, `lower` and `upper`

    def at(self, positions: NDArray) -> tuple[NDArray, NDArray]:
        """The peak rates and the signals, (..., cells), at positions of shape (..., 2)."""
        metres = positions.astype(np.intp)
        spots = metres[..., 0] * self.peak.shape[1] + metres[..., 1]
        peak, signal = (table.reshape(-1, self.cells) for table in (self.peak, self.signal))
        return peak.take(spots, axis=0), signal.take(spots, axis=0)

    def utility(self, rates: NDArray) -> NDArray:
        """The logarithm of a data rate, cut and scaled to [−1, 1]: ½ log₁₀(rate) by default."""
        (weight, offset, base), low, high = self.model.coeffs, self.model.lower, self.model.upper
        raw = np.log(np.maximum(offset + rates, 1e-30)) * float(weight / np.log(base))
        return (raw.clip(low, high) - low) * (2 / (high - low)) - 1


def radio(scenario: str = "small") -> Radio:
    """The constants of a scenario, worked out from the real environment's parameters."""
    return _radio(validate.one_of("scenario", scenario, SCENARIOS))


@functools.cache
def _radio(scenario: str) -> Radio:
    real: Any = mobile_env(scenario).unwrapped
    cell, user = real.stations[0], real.users[0]  # in these scenarios, all are built alike
    towers = np.array([(station.x, station.y) for station in real.stations.values()])
    area = real.movement.width, real.movement.height
    x, y = np.indices((area[0] + 1, area[1] + 1))[..., None]
    distance = np.hypot(x - towers[:, 0], y - towers[:, 1]) + 1e-16

    # The Okumura–Hata path loss in decibels, the SNR that is left, and Shannon's capacity.
    log_f, log_h = np.log10(cell.frequency), np.log10(cell.height)
    antenna = (1.1 * log_f - 0.7) * user.height - (1.56 * log_f - 0.8)
    slope = 44.9 - 6.55 * log_h
    loss = 69.55 + 26.16 * log_f - 13.82 * log_h - antenna + slope * np.log10(distance)
    snr = 10 ** ((cell.tx_power - loss) / 10) / user.noise
    peak = np.where(snr > user.snr_threshold, cell.bw * np.log2(1 + snr), 0).astype(np.float32)
    signal = (snr / snr.max(axis=-1, keepdims=True)).astype(np.float32)

    for shared in (towers, peak, signal):
        shared.flags.writeable = False
    sizes = real.NUM_USERS, real.NUM_STATIONS
    return Radio(*sizes, towers, area, user.velocity, real.EP_MAX_TIME, peak, signal, real.utility)
