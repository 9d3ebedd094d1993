"""What parts 1 and 2 of lesson 12.2 say about routing, on maps and seeds that they do not use.

Claims about time are in benchmarks/optimization.py.
"""

from functools import cache

import numpy as np
import pytest
import torch
from matplotlib import pyplot as plt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import rlcourse as rl
from benchmarks._long_two_opt import with_kicks, with_restarts
from rlcourse.envs.routing import Tours
from tools.notebooks import code_cells

MAPS = np.random.default_rng(7000).random((200, 20, 2))


@pytest.fixture(scope="module")
def exact():
    return rl.tour_trial(rl.optimal_tour, MAPS)


@pytest.fixture(scope="module")
def gap(exact):
    @cache
    def mean_gap(method, starts=1):
        return rl.tour_trial(method, MAPS, starts=starts).over(exact).mean()

    return mean_gap


@pytest.fixture(scope="module")
def router():
    return rl.train_router(seed=500)


def test_the_heuristics_have_their_known_gaps(exact, gap):
    assert 3.83 in rl.interval(exact.lengths)
    # Each margin is the 95% interval of a mean over 200 maps.
    assert gap(rl.nearest_neighbour) == pytest.approx(18, abs=1.4)
    assert gap(rl.farthest_insertion) == pytest.approx(2.3, abs=0.4)
    assert gap(rl.two_opt) == pytest.approx(2.9, abs=0.5)
    assert gap(rl.farthest_insertion, 20) == pytest.approx(0.14, abs=0.06)


def test_the_router_beats_farthest_insertion_start_for_start(router, gap):
    assert gap(router.tour) == pytest.approx(0.6, abs=0.2)
    assert gap(router.tour, 20) < min(0.1, gap(rl.farthest_insertion, 20) / 2)


def test_2_opt_from_all_starts_is_close_to_the_router_and_beats_its_single_tour(router, gap):
    assert gap(rl.two_opt, 20) < gap(router.tour)
    assert gap(rl.two_opt, 20) - gap(router.tour, 20) < 0.1


def test_the_framing_sets_the_limit(router, gap):
    appending = gap(rl.train_router(seed=500, move="append").tour)
    assert appending == pytest.approx(8, abs=1)
    assert appending > 10 * gap(router.tour)


def test_a_baseline_matters_and_the_same_map_adds_less(gap):
    def after(**options):
        return np.mean([gap(rl.Router(seed, **options).learn(30).tour) for seed in range(500, 508)])

    none, overall = after(advantages=lambda G: G), after(advantages=lambda G: G - G.mean())
    shared = after()
    assert none > 3 * shared
    assert shared < overall < 1
    assert overall - shared < (none - overall) / 5


def test_the_router_takes_outlying_cities_first(router):
    tours = Tours(MAPS, np.arange(1))
    chosen = [pi.argmax(axis=1) for pi in router.greedy_steps(tours)]
    radii = np.take_along_axis(tours.radii, np.transpose(chosen), axis=1)
    assert radii[:, :3].mean() > 1.15 * radii[:, 3:].mean()


@pytest.mark.parametrize("n", [50, 100, 200])
def test_the_router_beats_2_opt_on_larger_maps(router, n):
    maps = np.random.default_rng(7000 + n).random((30, n, 2))
    mine, theirs = (rl.tour_trial(f, maps, starts=5) for f in (router.tour, rl.two_opt))
    assert mine.over(theirs).mean() == pytest.approx(-2, abs=0.8)
    assert abs(mine.over(rl.tour_trial(rl.two_opt, maps, starts=n)).mean()) < 1


@pytest.mark.parametrize(("n", "searches"), [(20, 150), (50, 90), (100, 55)])
def test_the_restarts_that_fit_in_the_time_of_one_tour_beat_it(router, n, searches):
    maps = np.random.default_rng(7100 + n).random((100, n, 2))
    mine = rl.tour_trial(router.tour, maps, starts=1)
    longer = rl.interval(mine.over(rl.tour_trial(with_restarts, maps, searches=searches)))
    assert 0 < longer.low < 2 and longer.high > 0.5


def test_from_all_100_starts_the_router_beats_restarts_and_loses_to_kicks(router):
    maps = np.random.default_rng(7300).random((15, 100, 2))
    mine = rl.tour_trial(router.tour, maps, starts=100)
    assert mine.over(rl.tour_trial(with_restarts, maps, searches=1300)).mean() < 0
    assert mine.over(rl.tour_trial(with_kicks, maps, searches=1900)).mean() > 0


def test_one_restart_for_each_city_is_2_opt_from_all_starts():
    restarted = rl.tour_trial(with_restarts, MAPS, searches=20)
    assert restarted.lengths == pytest.approx(rl.tour_trial(rl.two_opt, MAPS, starts=20).lengths)


def test_nearest_neighbour_sets_out_well_and_pays_at_the_end():
    routes = np.array([points[rl.nearest_neighbour(points, starts=1)] for points in MAPS])
    legs = np.linalg.norm(np.roll(routes, -1, axis=1) - routes, axis=-1).mean(axis=0)
    assert legs[-3:].mean() > 2 * legs[:10].mean()


def test_more_starts_help_every_method_and_the_router_can_still_lose(router, gap):
    for method in (rl.nearest_neighbour, rl.farthest_insertion, rl.two_opt, router.tour):
        assert 0 < gap(method, 20) < gap(method) / 2


def test_both_routers_have_ten_features_and_two_layers_of_32_units():
    for move in ("insert", "append"):
        weights = [p.shape for p in rl.Router(500, move).network.parameters() if p.ndim == 2]
        assert weights == [(32, 10), (32, 32), (1, 32)]


def run_cells(*texts, **names):
    """Run the lesson's set-up, and then the cell that holds each text."""
    for text in ("use_style()", *texts):
        exec(next(cell for cell in code_cells("12_2") if text in cell), names)
    return names


def test_two_edges_at_each_city_give_subtours_that_are_shorter_than_any_tour(monkeypatch):
    monkeypatch.setattr(plt, "show", plt.close)
    lesson = run_cells("examples = {", "milp(")
    used = lesson["edges"][lesson["answer"].x > 0.5]
    loops, _ = connected_components(csr_array((np.ones(20), used.T), (20, 20)), directed=False)
    assert loops > 1
    assert lesson["answer"].fun < rl.tour_length(lesson["points"], lesson["shortest"])


@pytest.fixture(scope="module")
def gaps_around(exact):
    """The mean gap before and after the lesson's own training loop, with these settings."""
    lesson = run_cells("import torch", "def city_policy", "def train(", maps=MAPS, exact=exact)
    evaluation = next(cell for cell in code_cells("12_2") if "def greedy_gaps" in cell)
    exec(evaluation.partition("torch.manual_seed")[0], lesson)

    def run(**settings):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(500)
            network = lesson["new_network"]()
            before = lesson["greedy_gaps"](network).mean()
            lesson["train"](network, **settings)
            return before, lesson["greedy_gaps"](network).mean()

    return run


def test_the_lessons_own_loop_does_as_well_as_the_router(gaps_around, router, gap):
    _, after = gaps_around()
    assert after == pytest.approx(gap(router.tour), abs=0.2)
    assert after < gap(rl.farthest_insertion) / 3


def test_ten_cities_teach_most_of_it_and_one_start_teaches_nothing(gaps_around):
    assert gaps_around(n_cities=10)[1] < 1
    before, after = gaps_around(n_starts=1, updates=10)
    assert after == before
