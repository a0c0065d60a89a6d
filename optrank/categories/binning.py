"""Numeric columns as ordered categories, so that their clusters give cut points."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optrank.features import Category, Columns, Name, Table
from optrank.features.columns import floats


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


def numbers(table: Table, name: Name) -> NDArray:
    """One numeric column."""
    return floats(pd.DataFrame(table).iloc[:, Columns.names_of(table).index(name)])


def binned(table: Table, cuts: Mapping[Name, NDArray | list[float]], named: bool) -> pd.DataFrame:
    """The table with these columns replaced by their bins: numbered, or named as intervals."""
    frame = pd.DataFrame(table).copy(deep=False)
    for name, points in cuts.items():
        values, bins = numbers(table, name), intervals(points) if named else range(len(points) + 1)
        codes = np.where(np.isnan(values), -1, np.searchsorted(points, values))
        frame.isetitem(Columns.names_of(table).index(name), pd.Categorical.from_codes(codes, bins))
    return frame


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


def as_bins(clusters: Sequence[Sequence[Category]], candidates: NDArray) -> list[list[Category]]:
    """The reverse of `as_intervals`. A bin goes with the interval that holds its upper end."""
    tops = np.append(candidates, np.inf)

    def inside(category: Category) -> list:
        if ends := re.fullmatch(r"\(([-+.\de]+|-inf), ([-+.\de]+|inf)[])]", str(category)):
            return np.flatnonzero((tops > float(ends[1])) & (tops <= float(ends[2]))).tolist()
        return [None] * (category is None)

    return [[k for category in cluster for k in inside(category)] for cluster in clusters]
