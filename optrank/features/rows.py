"""Labels, weights and duplicates: what belongs to a table's rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from optrank.errors import DataError


def encode_labels(y: ArrayLike, classes: ArrayLike | None = None) -> tuple[NDArray, NDArray[np.float64]]:
    """The two classes in sorted order, and each row's sign: +1 for `classes[1]`, -1 for `classes[0]`."""
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise DataError(f"y must hold one label a row, but has shape {labels.shape}.")
    if (missing := pd.isna(labels)).any():
        raise DataError(f"y has {missing.sum()} missing labels, the first in row {missing.argmax()}.")
    try:
        found = np.unique(pd.unique(labels) if classes is None else np.asarray(classes))
    except TypeError:
        raise DataError("y mixes text and numbers.") from None
    if len(found) > 2:
        raise DataError(f"Only binary classification is supported. y has {len(found)} classes: {found[:5].tolist()}.")
    if len(found) < 2:
        raise DataError(f"Two classes are needed, but y has {len(found)} class: {found.tolist()}.")
    positive = labels == found[1]
    if (other := ~positive & (labels != found[0])).any():
        raise DataError(f"y has the label {labels[other].tolist()[0]!r}, which is not one of {found.tolist()}.")
    return found, np.where(positive, 1.0, -1.0)


def check_length(rows: int, y: NDArray) -> None:
    if len(y) != rows:
        raise DataError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")


def check_weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    """A fresh array of one finite, non-negative weight a row. None means 1 for each."""
    try:
        weights = np.array(1.0 if sample_weight is None else sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must hold numbers: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise DataError("Every sample weight is zero; at least one must be non-zero.")
    return weights


def check_rows(
    rows: int, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[NDArray, NDArray[np.float64], NDArray[np.float64]]:
    """The classes, signs and weights of a table with this many rows. Both classes must carry weight."""
    classes, sign = encode_labels(y)
    check_length(rows, sign)
    weights = check_weights(sample_weight, rows)
    if np.ptp(sign[weights > 0]) == 0:
        raise DataError("Two classes are needed, but only one class has rows of non-zero weight.")
    return classes, sign, weights


def merge_duplicates(weights: NDArray, *arrays: NDArray) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Drop rows of weight 0, and merge those that are equal in all the arrays (vectors or matrices).

    Returns the first row of each group, in rising order, and the group's total weight.
    """
    kept = np.flatnonzero(weights)
    group = np.zeros(len(kept), np.intp)
    for column in (column for array in arrays for column in np.atleast_2d(array.T)):
        codes, values = pd.factorize(column[kept], use_na_sentinel=False)
        group, groups = pd.factorize(group * len(values) + codes)
        if len(groups) == len(kept):
            break
    # Groups are numbered as they first appear, so a group's first row raises the running maximum.
    first = np.diff(np.maximum.accumulate(group), prepend=-1) > 0
    return kept[first], np.bincount(group, weights[kept]).astype(float)
