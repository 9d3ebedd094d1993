"""A policy that builds tours, trained by REINFORCE on random maps.

Several starts on each map, with their mean as the baseline, follow POMO (Kwon et al., 2020).
"""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from ... import validate
from ...envs.routing import N_FEATURES, Tours
from ...waiting import progress
from ..deep.equations import actor_loss
from ..deep.isolation import adam, own_torch
from .tours import best_tour

UPDATES, MAPS, STARTS, CITIES, HIDDEN = 300, 16, 8, 20, 32


def city_probabilities(scores: Tensor, visited: Tensor) -> Tensor:
    """π(city | s): in each row, a softmax of the scores over the unvisited cities alone."""
    return scores.masked_fill(visited, -torch.inf).softmax(dim=-1)


def shared_baseline(returns: NDArray) -> NDArray:
    """A[map, start] = G[map, start] − the mean of G over the starts on that map."""
    return returns - returns.mean(axis=1, keepdims=True)


class Router:
    """One small network scores each unvisited city, so it serves maps of any size.

    `move` is "insert" or "append": where a chosen city goes. `probabilities` and `advantages`
    replace the two functions above with your own.
    """

    def __init__(
        self,
        seed: int | None = None,
        move: str = "insert",
        probabilities: Callable[[Tensor, Tensor], Tensor] = city_probabilities,
        advantages: Callable[[NDArray], NDArray] = shared_baseline,
    ) -> None:
        self.insert = validate.one_of("move", move, ("insert", "append")) == "insert"
        self.probabilities, self.advantages = probabilities, advantages
        self.rng = validate.generator(seed)
        self.lengths: list[float] = []  # for each update, the mean length of its sampled tours
        with own_torch(self.rng):
            self.network = nn.Sequential(
                nn.Linear(N_FEATURES, HIDDEN),
                nn.ReLU(inplace=True),
                nn.Linear(HIDDEN, HIDDEN),
                nn.ReLU(inplace=True),
                nn.Linear(HIDDEN, 1, bias=False),
            )
        self.optimizer = adam(self.network)

    def __repr__(self) -> str:
        return f"Router({'insert' if self.insert else 'append'}, {len(self.lengths):,} updates)"

    def learn(self, updates: int = UPDATES) -> "Router":
        """Go on learning. Each update plays `STARTS` tours on each of `MAPS` new maps."""
        updates = validate.count("updates", updates, 0, 100_000)
        with own_torch(np.random.default_rng(0)):
            for _ in progress(range(updates), "Router"):
                tours = Tours(self.rng.random((MAPS, CITIES, 2)), np.arange(STARTS), self.insert)
                returns, log_probs = np.zeros(MAPS * STARTS), torch.zeros(MAPS * STARTS)
                for _ in range(CITIES - 1):
                    pi = self.policy(tours)
                    # The largest π / noise is a draw from π, when the noise is exponential.
                    noise = self.rng.standard_exponential(pi.shape) + 1e-30
                    cities = (pi.detach().numpy() / noise).argmax(axis=1)
                    returns += tours.step(cities)
                    log_probs = log_probs + pi.gather(1, torch.tensor(cities)[:, None]).log()[:, 0]
                G = returns.reshape(MAPS, STARTS)
                advantages = validate.finite("advantages", self.advantages(G))
                if advantages.shape != G.shape:
                    raise ValueError(f"advantages has shape {advantages.shape}, not {G.shape}.")
                self.optimizer.param_groups[0]["lr"] = 0.01 / (1 + len(self.lengths) / 100)
                self.optimizer.zero_grad()
                actor_loss(log_probs, torch.tensor(advantages).reshape(-1)).backward()
                self.optimizer.step()
                self.lengths.append(-float((G * tours.unit).mean()))
        return self

    def policy(self, tours: Tours) -> Tensor:
        """π(city | s) for each episode. A square root tames the features' large values."""
        visited = torch.tensor(tours.visited)
        scores = self.network(torch.from_numpy(2 * np.sqrt(tours.observe()) - 1.6))
        everyone = torch.zeros(visited.shape).masked_scatter(~visited, scores)
        return self.probabilities(everyone, visited)

    def tour(self, points: ArrayLike, starts: int | None = None) -> NDArray[np.int64]:
        """The order of the cities in the best of its greedy tours. See `best_tour` for `starts`."""

        def build(xy: NDArray, start_cities: NDArray) -> NDArray:
            tours = Tours(xy[None], start_cities, self.insert)
            for _ in self.greedy_steps(tours):
                pass
            return tours.order

        with own_torch(np.random.default_rng(0)):
            return best_tour(points, starts, build)

    @torch.no_grad()
    def greedy_steps(self, tours: Tours) -> Iterator[NDArray]:
        """Finish the tours with the likeliest cities, and yield π before each step."""
        while not tours.visited.all():
            pi = self.policy(tours).numpy()
            yield pi
            tours.step(pi.argmax(axis=1))


def train_router(seed: int | None = None, updates: int = UPDATES, move: str = "insert") -> Router:
    """A trained `Router`. An interrupt ends the training early and keeps what was learned."""
    router = Router(seed, move)
    try:
        router.learn(updates)
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted: {router} goes on with .learn().", stacklevel=2)
    return router
