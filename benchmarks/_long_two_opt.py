"""Two ways for 2-opt to use as much time as the router takes. Both loops are compiled."""

from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlcourse.algorithms.routing.tours import best_tour, improved_by_two_opt, nearest_tour
from rlcourse.envs.routing import distances


def with_restarts(points: ArrayLike, searches: int) -> NDArray:
    """The best of many searches, each from a nearest-neighbour tour."""
    return _search(points, searches, _restart)


def with_kicks(points: ArrayLike, searches: int) -> NDArray:
    """Iterated local search: each search begins from the best tour so far, slightly changed."""
    return _search(points, searches, _kick)


def _search(points: ArrayLike, searches: int, begin: Callable) -> NDArray:
    def build(xy: NDArray, _: NDArray) -> NDArray:
        places = np.random.default_rng(0).integers(1, len(xy), (searches, 3))
        return _best_of(distances(xy), begin, places)[None]

    return best_tour(points, 1, build)


@numba.njit
def _best_of(D: NDArray, begin: Callable, places: NDArray) -> NDArray:
    """One search for each row of `places`, which holds three random places in a tour."""
    best = improved_by_two_opt(D, nearest_tour(D, 0))
    shortest = _length(D, best)
    for search in range(1, len(places)):
        tour = improved_by_two_opt(D, begin(D, best, search, places[search]))
        length = _length(D, tour)
        if length < shortest:
            best, shortest = tour, length
    return best


@numba.njit
def _restart(D: NDArray, best: NDArray, search: int, places: NDArray) -> NDArray:
    """Start from each city in turn. After that, turn the tour, so that 2-opt scans it anew."""
    tour = nearest_tour(D, search % len(D))
    return tour if search < len(D) else np.roll(tour, places[0])


@numba.njit
def _kick(D: NDArray, best: NDArray, search: int, places: NDArray) -> NDArray:
    """Swap two neighbouring stretches of the tour."""
    a, b, c = np.sort(places)
    return np.concatenate((best[:a], best[b:c], best[a:b], best[c:]))


@numba.njit
def _length(D: NDArray, tour: NDArray) -> float:
    length = 0.0
    for i in range(len(tour)):
        length += D[tour[i - 1], tour[i]]
    return length
