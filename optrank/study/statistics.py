"""The statistics of solver comparisons, on plain arrays. A table of times has a column for each contender."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def shifted_geometric_mean(times: ArrayLike, shift: float) -> Floats:
    """exp(mean(log(t + shift))) - shift, down the first axis."""
    return np.exp(np.log(np.add(times, shift)).mean(axis=0)) - shift


def performance_ratios(times: ArrayLike) -> Floats:
    """Each time over the least in its row. An infinite time, which stands for a failure, has an infinite ratio."""
    table = np.asarray(times, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        best = table.min(axis=1, keepdims=True)
        return np.where(np.isinf(table), np.inf, np.where(table == best, 1.0, table / best))


def performance_profile(times: ArrayLike, factors: ArrayLike) -> Floats:
    """Dolan and Moré's profile: for each factor, the share of rows on which a contender is within it of the best."""
    ratios = np.sort(performance_ratios(times), axis=0)
    return np.column_stack([np.searchsorted(column, factors, side="right") for column in ratios.T]) / len(ratios)


def primal_gap(objective: ArrayLike, best: ArrayLike) -> Floats:
    """Berthold's primal gap, from 0 to 1. It is 1 without a point (NaN) and between values of opposite sign."""
    distance = np.abs(np.subtract(objective, best))
    with np.errstate(invalid="ignore"):
        gap = np.minimum(distance / np.maximum(np.abs(objective), np.abs(best)), 1)
    return np.where(distance <= 1e-9, 0.0, np.nan_to_num(gap, nan=1.0))


def falls(run: NDArray[np.intp], values: Floats) -> Floats:
    """How far each step lowers its run's step function, which starts at 1. Steps are ordered by run, then time."""
    first = np.diff(run, prepend=-1) != 0
    return np.where(first, 1.0, np.roll(values, 1)) - values


def integrals(run: NDArray[np.intp], seconds: Floats, values: Floats, horizons: Floats) -> Floats:
    """The area under each run's step function, from 0 to the run's horizon."""
    saved = falls(run, values) * np.maximum(horizons[run] - seconds, 0)
    return horizons - np.bincount(run, saved, len(horizons))


def mean_over_time(run: NDArray[np.intp], seconds: Floats, values: Floats, runs: int, times: Floats) -> Floats:
    """The mean of some runs' step functions at each of the ascending times."""
    fallen = np.bincount(np.searchsorted(times, seconds), falls(run, values), len(times) + 1)
    return np.clip(1 - np.cumsum(fallen[:-1]) / runs, 0, 1)


def bootstrap(times: ArrayLike, shift: float, resamples: int = 2000, seed: int = 0) -> Floats:
    """The shifted geometric means of tables whose rows are drawn with replacement, which keeps the pairing."""
    logs = np.log(np.add(times, shift))
    rows, random = len(logs), np.random.default_rng(seed)
    sums = [np.bincount(random.integers(rows, size=rows), minlength=rows) @ logs for _ in range(resamples)]
    return np.exp(np.array(sums) / rows) - shift


def interval(samples: ArrayLike) -> Floats:
    """The ends of the central 95% of some samples, down the first axis."""
    return np.quantile(np.asarray(samples), [0.025, 0.975], axis=0)


def paired_test(first: ArrayLike, second: ArrayLike, shift: float) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test on the logarithms of shifted times."""
    from scipy.stats import wilcoxon

    differences = np.log(np.add(first, shift) / np.add(second, shift)).round(12)
    differences = differences[differences != 0]
    return float(wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0


def holm(p_values: ArrayLike) -> Floats:
    """p-values adjusted for their number by Holm's method."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
