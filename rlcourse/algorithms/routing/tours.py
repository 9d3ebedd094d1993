"""Tours without learning: three heuristics, and the exact optimum.

Each function takes cities as rows of (x, y), in any one unit, and returns their order.
"""

import time
from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from ... import validate
from ...envs.routing import distances

MAX_CITIES, MAX_EXACT = 1000, 60
USUAL_WORK, MAX_WORK = 10**8, 4 * 10**9  # in starts × cities³, which the router's time follows


def tour_length(points: ArrayLike, order: ArrayLike) -> float:
    """The length of the closed tour that visits `points` in this order."""
    xy, index = as_points(points), np.asarray(order)
    if index.ndim != 1 or not np.array_equal(np.sort(index), np.arange(len(xy))):
        raise ValueError(f"order must list each city from 0 to {len(xy) - 1} exactly once.")
    return float(_lengths(xy, index.astype(int)))


def nearest_neighbour(points: ArrayLike, starts: int | None = None) -> NDArray[np.int64]:
    """Always drive to the nearest unvisited city. See `best_tour` for `starts`."""
    return best_tour(points, starts, _from_each(nearest_tour))


def farthest_insertion(points: ArrayLike, starts: int | None = None) -> NDArray[np.int64]:
    """Take the city farthest from the tour, and put it where it adds least."""
    return best_tour(points, starts, _from_each(_farthest))


def two_opt(points: ArrayLike, starts: int | None = None) -> NDArray[np.int64]:
    """Begin with nearest neighbour; reverse a stretch of the tour for as long as that helps."""

    def search(D: NDArray, start: int) -> NDArray:
        return improved_by_two_opt(D, nearest_tour(D, start))

    return best_tour(points, starts, _from_each(search))


def optimal_tour(points: ArrayLike, seconds: float = 30) -> NDArray[np.int64]:
    """A shortest tour, by integer programming. It gives up after `seconds`."""
    deadline = time.monotonic() + validate.positive("seconds", seconds)
    return best_tour(points, 1, lambda xy, _: _exact(distances(xy), deadline)[None], MAX_EXACT)


def as_points(points: ArrayLike) -> NDArray[np.float64]:
    """A checked n × 2 array."""
    xy = validate.finite("points", points)
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy):
        raise ValueError(f"points has shape {xy.shape}; it must have one row (x, y) for each city.")
    validate.number("the largest coordinate", abs(xy).max(), high=1e150)
    return xy


def best_tour(
    points: ArrayLike, starts: int | None, build: Callable, limit: int = MAX_CITIES
) -> NDArray[np.int64]:
    """The shortest of the tours `build(xy, start_cities)`, turned to begin at city 0.

    The first `starts` cities each start one tour. By default all do, up to 100 cities, and fewer
    beyond that. Cities at the same place count as one, and are visited together.
    """
    xy = as_points(points)
    _, first, place = np.unique(xy[:, 0] + 1j * xy[:, 1], return_index=True, return_inverse=True)
    n = validate.count("the number of distinct cities", len(first), high=limit)
    starts = max(1, USUAL_WORK // n**3) if starts is None else validate.count("starts", starts)
    starts = validate.count(f"starts, with {n:,} cities,", min(starts, n), high=MAX_WORK // n**3)
    order = np.sort(first)
    if n > 3:
        distinct = xy[order] - xy[0]
        distinct /= abs(distinct).max()
        tours = build(distinct, np.arange(starts))
        order = order[tours[_lengths(distinct, tours).argmin()]]
    rank = np.empty(len(xy), np.int64)
    rank[order] = (np.arange(n) - order.argmin()) % n
    return np.argsort(rank[first[place]], kind="stable")


def _lengths(xy: NDArray, tours: NDArray) -> NDArray:
    z = (xy[:, 0] + 1j * xy[:, 1])[tours]
    return abs(z - np.roll(z, 1, axis=-1)).sum(axis=-1)


def _from_each(heuristic: Callable) -> Callable:
    def build(xy: NDArray, starts: NDArray) -> NDArray:
        D = distances(xy)
        return np.array([heuristic(D, start) for start in starts])

    return build


def nearest_city(D: NDArray, current: int, visited: NDArray) -> int:
    """The unvisited city with the smallest distance D[current, city]."""
    return int(np.where(visited, np.inf, D[current]).argmin())


_nearest_city = numba.njit(nearest_city)


@numba.njit
def nearest_tour(D: NDArray, start: int) -> NDArray:
    """Nearest neighbour's tour from `start`, given the distances D."""
    tour, visited = np.full(len(D), start), np.zeros(len(D), np.bool_)
    for t in range(1, len(D)):
        visited[tour[t - 1]] = True
        tour[t] = _nearest_city(D, tour[t - 1], visited)
    return tour


@numba.njit
def _farthest(D: NDArray, start: int) -> NDArray:
    tour, to_tour = np.full(len(D), start), D[start].copy()
    to_tour[start] = -1  # marks a visited city
    for size in range(1, len(D)):
        city, position, best = to_tour.argmax(), 0, np.inf
        for i in range(size):
            a, b = tour[i], tour[(i + 1) % size]
            detour = D[city, a] + D[city, b] - D[a, b]
            if detour < best:
                position, best = i + 1, detour
        for i in range(size, position, -1):
            tour[i] = tour[i - 1]
        tour[position], to_tour[city] = city, -1
        for other in range(len(D)):
            to_tour[other] = min(to_tour[other], D[city, other])
    return tour


@numba.njit
def improved_by_two_opt(D: NDArray, tour: NDArray) -> NDArray:
    """Reverse stretches of `tour`, in place, until no reversal shortens it."""
    improved = True
    while improved:
        improved = False
        for i in range(len(D) - 2):
            for j in range(i + 2, len(D)):
                a, b, c, d = tour[i], tour[i + 1], tour[j], tour[(j + 1) % len(D)]
                if D[a, c] + D[b, d] < D[a, b] + D[c, d] - 1e-12:
                    for k in range((j - i) // 2):
                        tour[i + 1 + k], tour[j - k] = tour[j - k], tour[i + 1 + k]
                    improved = True
    return tour.copy()  # on returning an argument, Numba turns an interrupt into a SystemError


def _exact(D: NDArray, deadline: float) -> NDArray:
    """Choose two edges at each city. Where they form separate loops, forbid those and try again.

    Fractions of edges are allowed for as long as that finds loops, since it is much quicker.
    """
    i, j = np.triu_indices(n := len(D), 1)
    city = np.arange(n)[:, None]
    rules, whole = [LinearConstraint(csr_array((city == i) | (city == j), dtype=float), 2, 2)], 0
    guess = improved_by_two_opt(D, _farthest(D, 0))
    cost = 1e4 * D[i, j]  # the solver's tolerances are absolute; large costs make them negligible
    while (left := deadline - time.monotonic()) > 0:
        options = {"mip_rel_gap": 0, "presolve": False, "time_limit": left}
        result = milp(cost, integrality=whole, bounds=(0, 1), constraints=rules, options=options)
        if not result.success:
            break
        if 1e4 * D[guess, np.roll(guess, 1)].sum() <= result.fun + 1e-6:
            return guess  # it meets the lower bound, which spares a search among many ties
        used = result.x > 1e-5
        edges = csr_array((result.x[used], (i[used], j[used])), shape=D.shape)
        loops, loop_of = connected_components(edges, directed=False)
        if loops > 1:
            inside = loop_of == np.arange(loops)[:, None]
            # Forbid unions of loops too, from one end of the map: cities in a row need these.
            by_distance = np.where(inside, D[D[0].argmax()], np.inf).min(axis=1).argsort()
            inside = np.vstack([inside, inside[by_distance].cumsum(axis=0)[1:-2] > 0])
            within = csr_array(inside[:, i] & inside[:, j], dtype=float)
            rules.append(LinearConstraint(within, ub=inside.sum(axis=1) - 1))
        elif used.sum() == n:
            return depth_first_order(edges, 0, directed=False)[0]
        else:
            whole = 1
    raise TimeoutError("No tour was proved shortest in time; raise `seconds`, or use fewer cities.")
