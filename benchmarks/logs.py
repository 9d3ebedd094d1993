"""Estimates from logs: the coverage, width and time of intervals, and a log of a million rows."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlcourse.algorithms.contextual.estimates import (
    cross_fit,
    doubly_robust_terms,
    estimate_value,
    ips_terms,
)
from rlcourse.algorithms.contextual.learners import ContextTable
from rlcourse.algorithms.contextual.logs import Log
from rlcourse.algorithms.contextual.overlap import CannotEstimate
from rlcourse.envs.contextual import ContextualBandit
from rlcourse.envs.trucks import Trucks
from rlcourse.experiments import interval

from .measure import report, timed

SEEDS = range(10_000, 11_000)  # the method was chosen on seeds below 200
Bounds = tuple[float, float]


@dataclass
class Case:
    """A problem, a policy to judge, a maker of logs, and the largest weight that they can have."""

    problem: ContextualBandit
    pi: NDArray
    logs: Callable[[int], Log]
    largest: float


def simulated(problem: ContextualBandit, logger: NDArray, rows: int, seed: int) -> Log:
    """The log of a fixed logger. A problem with no noise pays clicks."""
    rng = np.random.default_rng(seed)
    x = rng.choice(len(logger), rows, p=problem.context_probs)
    a = (rng.random((rows, 1)) > logger.cumsum(axis=1)[x]).sum(axis=1)
    means = problem.means[x, a]
    noisy = means + np.float64(problem.noise) * rng.standard_normal(rows)  # type: ignore[arg-type]
    rewards = noisy if problem.noise else (rng.random(rows) < means).astype(float)
    return Log(problem, x, a, logger[x, a], rewards)


def fixed_logger(problem: ContextualBandit, odds: NDArray, rows: int) -> Case:
    logger = odds / odds.sum(axis=1, keepdims=True)
    pi = problem.action_probabilities(problem.best_action)
    return Case(problem, pi, partial(simulated, problem, logger, rows), (pi / logger).max())


def cases() -> dict[str, Case]:
    trucks, rng = Trucks(), np.random.default_rng(7)
    best = trucks.action_probabilities(trucks.best_action)
    rare = ContextualBandit(["new", "known"], range(34), lambda x, a: 0.005)
    rates, odds = rng.random((20, 5)), np.exp(2 * rng.normal(size=(20, 5)))
    common = ContextualBandit(range(20), range(5), lambda x, a: rates[x, a])
    return {
        "uniform logger": fixed_logger(trucks, np.ones(trucks.shape), 2500),
        "logger that learns": Case(
            trucks, best, lambda seed: ContextTable(trucks, 0.2, seed).learn(2500), 36 / 0.2
        ),
        "rare clicks": fixed_logger(rare, np.ones(rare.shape), 34 * 300),
        "heavy weights, trucks": fixed_logger(trucks, np.exp(-5 * trucks.means), 2500),
        "heavy weights, clicks": fixed_logger(common, odds, 2500),
    }


def ours(method: str, case: Case, log: Log) -> Bounds:
    try:
        estimate = estimate_value(log, case.pi, method)
    except CannotEstimate:  # counts as a miss
        return np.nan, np.nan
    return estimate.low, estimate.high


def student(method: str, case: Case, log: Log) -> Bounds:
    """The simple interval: the mean of the terms ± t standard errors."""
    columns = case.pi[log.context, log.action], log.probability, log.reward
    if method == "ips":
        result = interval(ips_terms(*columns))
    else:
        pi = case.problem.sparse_policy(case.pi, np.unique(log.context))
        result = interval(doubly_robust_terms(*columns, *cross_fit(log, pi)))
    return result.low, result.high


def peer(name: str, case: Case, log: Log) -> Bounds:
    """vw-estimators, told the true largest weight, and the range of the rewards."""
    from estimators.bandits import clopper_pearson, cressieread

    rewards = {"rmin": min(log.reward.min(), 0), "rmax": max(log.reward.max(), 1)}
    if case.problem.noise:
        rewards["rmin"] = log.reward.min()
    if name == "cressieread":
        estimator = cressieread.Interval(wmin=0, wmax=case.largest, **rewards)
    else:
        estimator = clopper_pearson.Interval(**rewards)
    columns = log.probability, log.reward, case.pi[log.context, log.action]
    for row in zip(*(column.tolist() for column in columns), strict=True):
        estimator.add_example(*row)
    low, high = estimator.get()
    return (np.nan, np.nan) if low is None else (low, high)


def score(case: Case, bounds: Iterable[Bounds]) -> tuple[float, float]:
    """The share of the intervals that hold the truth, and their mean width."""
    low, high = np.array(list(bounds)).T
    truth = case.problem.value(case.pi)
    return float(np.mean((low <= truth) & (truth <= high))), float(np.nanmean(high - low))


METHODS = {
    "IPS": partial(ours, "ips"),
    "doubly robust": partial(ours, "doubly_robust"),
    "IPS, Student's interval": partial(student, "ips"),
    "doubly robust, Student's interval": partial(student, "doubly_robust"),
    "vw-estimators, Cressie–Read": partial(peer, "cressieread"),
    "vw-estimators, Clopper–Pearson": partial(peer, "clopper_pearson"),
}


def judge_all(method: Callable, case: Case, logs: list[Log]) -> list[Bounds]:
    return [method(case, log) for log in logs]


def intervals() -> None:
    for title, case in cases().items():
        logs = [case.logs(seed) for seed in SEEDS]
        report(f"**{title}**, weights up to {case.largest:,.0f}", "coverage, width, time a log")
        for name, method in METHODS.items():
            seconds, bounds = timed(partial(judge_all, method, case, logs))
            share, width = score(case, bounds)
            report(name, f"{share:.1%}, {width:.3f}, {1e3 * seconds / len(logs):.1f} ms")
    case = fixed_logger(Trucks(), np.ones((2, 36)), 1_000_000)
    log = case.logs(0)
    for name, method in METHODS.items():
        report(f"{name}, 1,000,000 rows", f"{timed(partial(method, case, log))[0]:.2f} s")


READ_AND_JUDGE = """
import sys, time
import rlcourse as rl
from benchmarks.measure import peak_megabytes
log = rl.read_log(sys.argv[1], context=[f"x{i}" for i in range(30)])
read = time.process_time()
estimate = rl.estimate_value(log, lambda x: "item 1" if x["x0"] > 0 else "item 0")
peak = peak_megabytes() / 1000
print(f"{read:.1f} s to read, {time.process_time():.1f} s in all, {peak:.1f} GB; {estimate}")
"""


def long_log(rows: int = 1_000_000) -> None:
    """Each context is different. The policy's true value is 1 / √(2π) = 0.399."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 30)).round(6)).add_prefix("x")
    items = rng.integers(50, size=rows)
    table["action"] = np.array([f"item {i}" for i in range(50)])[items]
    table["probability"] = 1 / 50
    table["reward"] = table["x0"] * (items % 2) + rng.normal(size=rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        table.to_csv(path, index=False)
        command = [sys.executable, "-c", READ_AND_JUDGE, str(path)]
        result = subprocess.check_output(command, encoding="utf-8")
    report(f"{rows:,} rows, 30 features, 50 actions, doubly robust", result.strip())


def main() -> None:
    intervals()
    long_log()


if __name__ == "__main__":
    main()
