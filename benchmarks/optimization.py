"""Lesson 12.2: the router, the taxi and the signal, against their rivals and the optimum.

Settings were chosen on training seeds 100 to 105 and on other maps than these.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

import rlcourse as rl
from rlcourse.algorithms import signals
from rlcourse.algorithms.routing.router import Router
from rlcourse.algorithms.routing.tour_trial import Trial
from rlcourse.algorithms.routing.tours import MAX_EXACT

from ._long_two_opt import with_kicks, with_restarts
from .measure import report, timed

SEEDS = range(10, 15)
HEURISTICS: dict[str, Callable] = {
    "nearest neighbour": rl.nearest_neighbour,
    "farthest insertion": rl.farthest_insertion,
    "2-opt": rl.two_opt,
}
LONG_TWO_OPT = {"restarts": with_restarts, "kicks": with_kicks}
# For each number of cities: the number of maps, and the router's numbers of starts.
SIZES = {20: (200, (1, 20)), 50: (50, (1, 50)), 100: (30, (1, 100)), 1000: (5, (1,))}


def span(values: list[float], spec: str = ".2f") -> str:
    return f"{min(values):{spec}} to {max(values):{spec}}"


def trained_routers() -> list[Router]:
    seconds, routers = zip(*(timed(partial(rl.train_router, seed)) for seed in SEEDS), strict=True)
    report("train_router, 5 seeds", f"{span(list(seconds), '.1f')} s", "≤ 30 s", max(seconds) <= 30)
    return list(routers)


def against_heuristics(routers: list[Router]) -> None:
    rivals = HEURISTICS | {"router (append)": rl.train_router(SEEDS[0], move="append").tour}
    maps = np.random.default_rng(1).random((200, 20, 2))
    exact = rl.tour_trial(rl.optimal_tour, maps)
    report("20 cities, exact", f"{rl.interval(exact.lengths):.2f}, {exact.milliseconds:.1f} ms")
    for starts, target in ((1, 4), (20, 0.3)):
        label = f"20 cities, best of {starts}"
        others = {name: rl.tour_trial(f, maps, starts=starts) for name, f in rivals.items()}
        for name, trial in others.items():
            gap = rl.interval(trial.over(exact))
            report(f"{label}, {name}", f"{gap:.2f}% over, {trial.milliseconds:.2f} ms")
        trials = [rl.tour_trial(router.tour, maps, starts=starts) for router in routers]
        gaps = [trial.over(exact).mean() for trial in trials]
        measured = f"{span(gaps)}% over, {trials[0].milliseconds:.2f} ms"
        report(f"{label}, router", measured, f"≤ {target}%", max(gaps) <= target)
        paired = [rl.interval(trial.over(others["farthest insertion"])) for trial in trials]
        worst = max(paired, key=lambda difference: difference.mean)
        what = f"{label}, worst router against farthest insertion"
        report(what, f"{worst:+.2f}%", "below 0", worst.mean < 0)


def mean_trial(trials: list[Trial]) -> Trial:
    """The mean length on each map, and the mean time."""
    lengths = np.mean([trial.lengths for trial in trials], axis=0)
    return Trial(lengths, float(np.mean([trial.milliseconds for trial in trials])))


def given_time(method: Callable, maps: NDArray, milliseconds: float) -> tuple[int, Trial]:
    """The number of searches that takes about this long on a map, and their trial."""
    searches = 20
    for _ in range(2):  # the second round corrects for the time that is spent outside the searches
        taken = rl.tour_trial(method, maps, searches=searches).milliseconds
        searches = max(1, round(searches * milliseconds / taken))
    return searches, rl.tour_trial(method, maps, searches=searches)


def equal_time(routers: list[Router], maps: NDArray, starts: int, exact: Trial | None) -> None:
    """The routers beside 2-opt, first with as many starts and then with as much time."""
    label = f"{maps.shape[1]} cities, best of {starts}"

    def summary(trial: Trial) -> str:
        gap = f", {rl.interval(trial.over(exact)):.2f}% over the optimum" if exact else ""
        return f"{trial.milliseconds:.2f} ms{gap}"

    trials = [rl.tour_trial(router.tour, maps, starts=starts) for router in routers]
    ours = mean_trial(trials)
    report(f"{label}, mean of the routers", summary(ours))
    rivals = {"as many starts": rl.tour_trial(rl.two_opt, maps, starts=starts)}
    for name, method in LONG_TWO_OPT.items():
        searches, trial = given_time(method, maps, ours.milliseconds)
        rivals[f"equal time, {searches:,} {name}"] = trial
    for name, rival in rivals.items():
        by_seed = span([trial.over(rival).mean() for trial in trials], "+.2f")
        longer = f"routers {rl.interval(ours.over(rival)):+.2f}% (by seed, {by_seed})"
        report(f"{label}, 2-opt, {name}", f"{summary(rival)}; {longer}")


def against_two_opt(routers: list[Router]) -> None:
    for n, (count, all_starts) in SIZES.items():
        maps = np.random.default_rng(n + 1).random((count, n, 2))
        exact = rl.tour_trial(rl.optimal_tour, maps) if n <= MAX_EXACT else None
        if exact:
            report(f"{n} cities, {count} maps, exact", f"{exact.milliseconds:.0f} ms")
        for starts in all_starts:
            equal_time(routers, maps, starts, exact)


def dispatch() -> None:
    values = []
    for seed in range(20):
        agent = rl.QLearning("Taxi-v4", gamma=0.99, alpha=0.1, seed=seed)
        agent.learn(10_000)
        values.append(rl.finite_horizon("Taxi-v4", 200, policy=agent).start_value)
    report(
        "Taxi, exact value, 20 seeds", span(values, ".3f"), "≥ 7.851", min(values) >= 0.99 * 7.93
    )


def traffic() -> None:
    env = rl.Crossing()
    best = rl.value_iteration(env, signals.GAMMA).start_value

    def excess(policy: object) -> float:
        return 100 * (rl.evaluate_policy(env, policy, signals.GAMMA).start_value / best - 1)

    greens = signals.best_fixed_time(env, longest=20)
    timer = 100 * (signals.fixed_time_value(env, greens) / best - 1)
    report(f"signal, best timer {greens}", f"{timer:.1f}% over")
    for rule in (signals.longest_queue, signals.clear_the_queue):
        report(f"signal, {rule.__name__.replace('_', ' ')}", f"{excess(rule(env)):.2f}% over")
    gaps = []
    for seed in range(20):
        agent = signals.signal_learner(env, seed)
        agent.learn(signals.EPISODES)
        gaps.append(excess(agent))
    report("signal, Q-learning, 20 seeds", f"{span(gaps)}% over", "≤ 2%", max(gaps) <= 2)


def main() -> None:
    routers = trained_routers()
    against_heuristics(routers)
    against_two_opt(routers)
    dispatch()
    traffic()


if __name__ == "__main__":
    main()
