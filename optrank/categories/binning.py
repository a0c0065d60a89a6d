"""Numeric columns as ordered categories, so that their clusters give cut points."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optrank.features import Category


def candidate_cuts(values: NDArray, weights: NDArray, most_bins: int) -> NDArray:
    """Cuts between neighbouring values: all of them, or those nearest to evenly spaced quantiles."""
    seen = ~np.isnan(values) & (weights > 0)
    distinct, inverse = np.unique(values[seen], return_inverse=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > most_bins:
        share = np.cumsum(np.bincount(inverse, weights[seen])) / weights[seen].sum()
        reached = np.searchsorted(share, np.arange(1, most_bins) / most_bins - 1e-12)
        # A value so common that it spans quantiles gets a cut on both sides.
        common = reached[1:][np.diff(reached) == 0]
        below = np.intersect1d(below, np.append(reached, common - 1))
    return np.array([_plainest(distinct[k], distinct[k + 1]) for k in below])


def _plainest(low: float, high: float) -> float:
    """The number with the fewest digits in the middle half of the way between two values."""
    middle = low + (high - low) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((cut for cut in rounded if abs(cut - middle) <= (high - low) / 4 and cut < high), low)


def binned(table: pd.DataFrame, cuts: dict[int, NDArray | list[float]], named: bool) -> pd.DataFrame:
    """The table with the columns at these positions replaced by their bins: numbered, or named as intervals."""
    table = table.copy(deep=False)
    for position, points in cuts.items():
        values = table.iloc[:, position].to_numpy(float, na_value=np.nan)
        codes = np.where(np.isnan(values), -1, np.searchsorted(points, values))
        table.isetitem(
            position, pd.Categorical.from_codes(codes, intervals(points) if named else range(len(points) + 1))
        )
    return table


def intervals(cuts: NDArray | list[float]) -> list[str]:
    """The names of the bins between the cuts."""
    edges = ["-inf", *(repr(float(cut)).removesuffix(".0") for cut in cuts), "inf"]
    return [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(edges)]


def as_intervals(clusters: list[list], candidates: NDArray) -> tuple[list[list[Category]], list[float]]:
    """Clusters of numbered bins, which are contiguous and in order, as named intervals and the cuts between them."""
    runs = [[k for k in cluster if k is not None] for cluster in clusters]
    cuts = [float(candidates[max(run)]) for run in [run for run in runs if run][:-1]]
    names = iter(intervals(cuts))
    return [
        [next(names) for _ in run[:1]] + [None] * (None in cluster) for run, cluster in zip(runs, clusters, strict=True)
    ], cuts
