"""Tables as instances: rows to train on, and rows held out to score the answer."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from optrank.errors import DataError


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with two labels, as an instance of a study. It unpacks as ``X, y = dataset``.

    Parameters
    ----------
    X, y : array-like
        The rows to train on, and their labels.
    X_test, y_test : array-like, optional
        Held-out rows, on which metrics such as "auc" are measured.
    categorical : sequence of column names, optional
        Given to an estimator whose `categorical` is "auto".
    """

    X: Any
    y: Any
    X_test: Any = None
    y_test: Any = None
    categorical: Sequence[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    def sample(self, rows: int, seed: int = 0) -> "Dataset":
        """The same table with at most this many training rows, drawn in proportion to the labels."""
        if rows >= len(self.y):
            return self
        from sklearn.utils import resample

        X, y = resample(self.X, self.y, n_samples=rows, replace=False, stratify=self.y, random_state=seed)
        return replace(self, X=X, y=y)


def read_dataset(path: Path, target: str, **options: Any) -> Dataset:
    """A table file, with what the reader chose or left out said on standard error."""
    from optrank.tables import read_table

    table = read_table(path, target, **options)
    for note in table.notes:
        print(f"{path.name}: {note}", file=sys.stderr)
    return Dataset(table.X, table.y)


def holdout(X: Any, y: Any, share: float = 0.25, *, seed: int = 0, categorical: Sequence[Any] | None = None) -> Dataset:
    """Split a table once, in proportion to its labels.

    Parameters
    ----------
    X, y : array-like
    share : float, default 0.25
        The share of the rows to hold out. With 0, all are trained on.
    seed : int, default 0
    categorical : sequence of column names, optional

    Returns
    -------
    Dataset
    """
    from sklearn.model_selection import StratifiedShuffleSplit

    if not share:
        return Dataset(X, y, categorical=categorical)
    return _split(X, y, StratifiedShuffleSplit(1, test_size=share, random_state=seed), categorical)[0]


def folds(
    X: Any,
    y: Any,
    splits: int = 5,
    *,
    repeats: int = 1,
    name: str = "table",
    seed: int = 0,
    categorical: Sequence[Any] | None = None,
) -> dict[str, Dataset]:
    """The folds of a stratified cross-validation, each an instance.

    Parameters
    ----------
    X, y : array-like
    splits : int, default 5
    repeats : int, default 1
        How often the table is shuffled and split.
    name : str, default "table"
        The folds are named "table/1", "table/2" and so on.
    seed : int, default 0
    categorical : sequence of column names, optional

    Returns
    -------
    dict of Dataset
    """
    from sklearn.model_selection import RepeatedStratifiedKFold

    parts = _split(X, y, RepeatedStratifiedKFold(n_splits=splits, n_repeats=repeats, random_state=seed), categorical)
    return {f"{name}/{number}": part for number, part in enumerate(parts, 1)}


def _split(X: Any, y: Any, splitter: Any, categorical: Sequence[Any] | None) -> list[Dataset]:
    rows, y = X.iloc if hasattr(X, "iloc") else np.asarray(X), np.asarray(y)
    try:
        parts = list(splitter.split(X, y))
    except ValueError as error:
        raise DataError(f"Cannot hold out rows of this table: {error}") from error
    return [Dataset(rows[train], y[train], rows[test], y[test], categorical) for train, test in parts]
