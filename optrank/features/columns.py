"""What is learned about a table's columns, and how another table is read in the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from optrank.errors import DataError, OptionError, unknown

Table: TypeAlias = "pd.DataFrame | NDArray"
Name: TypeAlias = str | int
Category: TypeAlias = str | int | float | bool | None

SCALES = ("standard", "minmax", None)
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


def as_table(X: Any) -> Table:
    """A numeric matrix or a DataFrame, with at least one row and one column. Neither is copied."""
    if hasattr(X, "toarray"):
        raise DataError("Sparse input is not supported: pass X.toarray(), or the table before it was one-hot encoded.")
    if not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else _as_array(X)
    if X.ndim != 2:
        raise DataError(f"X must be a table, but has shape {X.shape}. Reshape your data into rows and columns.")
    if 0 in X.shape:
        lacking = "feature(s)" if len(X) else "sample(s)"
        raise DataError(f"X has 0 {lacking} (shape={X.shape}) while a minimum of 1 is required.")
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X
    frame = pd.DataFrame(X)
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise DataError("Complex data not supported.")
    if frame.columns.has_duplicates:
        raise DataError(f"More than one column is named {frame.columns[frame.columns.duplicated()][0]!r}.")
    return frame


def _as_array(X: Any) -> NDArray:
    try:
        array = np.asarray(X)
    except ValueError:
        raise DataError("The rows of X differ in length.") from None
    # Rows that mix text and numbers must keep their numbers.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


@dataclass
class Columns:
    """A table's columns, as plain data: ``Columns(**dataclasses.asdict(columns))`` survives JSON.

    Attributes
    ----------
    names : list
        Every column in the table's order: a DataFrame's labels, or an array's positions.
    categories : list
        For each column its categories, or None if it is numeric. A missing value is the category None, last.
    fill, center, spread : list of float
        For each numeric column: what replaces a missing number, and the scaling ``(x - center) / spread``.
    """

    names: list[Name]
    categories: list[list[Category] | None]
    fill: list[float]
    center: list[float]
    spread: list[float]

    @classmethod
    def learn(
        cls,
        X: Any,
        categorical: str | Iterable[Name] | None = "auto",
        scale: str | None = "standard",
        weights: NDArray | None = None,
    ) -> Self:
        """Learn the columns of a training table. A row of weight 2 counts as two, and one of weight 0 as none.

        Columns of text and pandas categoricals are always categorical; `categorical` adds others, such as integer
        codes, by name, position or mask.
        """
        if scale not in SCALES:
            raise OptionError(unknown("scale", scale, SCALES))
        table = as_table(X)
        weights = np.ones(len(table)) if weights is None else weights
        if not weights.all():
            table, weights = table[weights > 0], weights[weights > 0]
        names = cls.names_of(table)
        chosen = set(positions(categorical, names, "categorical"))
        if isinstance(table, pd.DataFrame):
            chosen |= {j for j, (_, column) in enumerate(table.items()) if j not in chosen and _is_text(column)}
        categories = [_categories(_column(table, j)) if j in chosen else None for j in range(len(names))]
        columns = cls(names, categories, [], [], [])
        columns.fill, columns.center, columns.spread = _scaling(columns._raw_numbers(table), weights, scale)
        return columns

    @staticmethod
    def names_of(table: Table) -> list[Name]:
        """A DataFrame's labels, or an array's positions."""
        return [_name(label) for label in getattr(table, "columns", range(table.shape[1]))]

    @property
    def numeric(self) -> list[Name]:
        """The names of the numeric columns."""
        return [name for name, known in zip(self.names, self.categories, strict=True) if known is None]

    @property
    def categorical(self) -> dict[Name, list[Category]]:
        """The categories of each categorical column, by its name."""
        return {name: known for name, known in zip(self.names, self.categories, strict=True) if known is not None}

    def numbers(self, X: Any) -> NDArray[np.float64]:
        """The numeric columns, filled and scaled. Columns are matched by position."""
        numbers = self._raw_numbers(self._table(X))
        np.copyto(numbers, self.fill, where=np.isnan(numbers))
        numbers -= self.center
        numbers /= self.spread
        return numbers

    def codes(self, X: Any) -> NDArray[np.int32]:
        """For each categorical column, each row's place among its categories, or -1 for one not seen in training."""
        table = self._table(X)
        known = {j: categories for j, categories in enumerate(self.categories) if categories is not None}
        codes = np.empty((len(table), len(known)), np.int32, order="F")
        for out, (j, categories) in zip(codes.T, known.items(), strict=True):
            found, values = pd.factorize(_column(table, j))
            out[:] = places([*values.tolist(), None], categories)[found]
        return codes

    def matrix(self, X: Any) -> NDArray[np.float64]:
        """The scaled numeric columns, then a 0/1 dummy for each category. An unseen category sets none."""
        table = self._table(X)
        dummies = [
            code[:, None] == np.arange(len(known))
            for code, known in zip(self.codes(table).T, self.categorical.values(), strict=True)
        ]
        return np.hstack([self.numbers(table), *dummies]) if dummies else self.numbers(table)

    def _table(self, X: Any) -> Table:
        table = as_table(X)
        if table.shape[1] != len(self.names):
            raise DataError(f"X has {table.shape[1]} columns, but the training table had {len(self.names)}.")
        return table

    def _raw_numbers(self, table: Table) -> NDArray[np.float64]:
        numeric = [j for j, known in enumerate(self.categories) if known is None]
        if isinstance(table, np.ndarray):
            numbers = table.take(numeric, axis=1).astype(float, copy=False)
        else:
            numbers = np.empty((len(table), len(numeric)))
            for out, j in zip(numbers.T, numeric, strict=True):
                out[:] = floats(table.iloc[:, j])
        if np.isinf(numbers).any():
            raise DataError(f"Column {self.numeric[np.isinf(numbers).any(0).argmax()]!r} contains infinity.")
        return numbers


def places(values: Iterable[object], categories: Sequence[Category]) -> NDArray[np.int32]:
    """Each value's place among the categories, or -1. The codes 7, 7.0 and "7" are one category; "007" is another."""
    place = {_spelling(category): k for k, category in enumerate(categories)}
    return np.array([place.get(_spelling(_plain(value)), -1) for value in values], np.int32)


def _spelling(category: Category) -> str | None:
    return None if category is None else str(category)


def _plain(value: Any) -> Category:
    """The value as one of JSON's types."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, str | int):
        return value
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and np.isfinite(value):
        return int(value) if value.is_integer() else value
    return str(value)


def _name(label: object) -> Name:
    return int(label) if isinstance(label, Integral) else str(label)


def _column(table: Table, position: int) -> pd.Series:
    return pd.Series(table[:, position]) if isinstance(table, np.ndarray) else table.iloc[:, position]


def positions(columns: Name | Iterable[Name] | None, names: list[Name], parameter: str) -> list[int]:
    """The places of the columns that a parameter gives by name, position or mask."""
    if columns is None or (isinstance(columns, str) and columns == "auto"):
        return []
    given = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    if given and all(isinstance(entry, bool | np.bool_) for entry in given):
        if len(given) != len(names):
            raise OptionError(f"{parameter} is a mask of {len(given)} columns, but X has {len(names)}.")
        return np.flatnonzero(given).tolist()
    place: dict[Name, int] = {j: j for j in range(len(names))} | {name: j for j, name in enumerate(names)}
    for entry in given:
        if _name(entry) not in place:
            raise OptionError(unknown("column", entry, names))
    return [place[_name(entry)] for entry in given]


def _is_text(column: pd.Series) -> bool:
    kind = infer_dtype(column)
    if kind in _TIMES:
        raise DataError(
            f"Column {column.name!r} holds dates or times: turn it into numbers, or name it in categorical."
        )
    return kind not in _NUMBERS and not (kind.startswith("mixed") and all(isinstance(v, Real) for v in column.dropna()))


def _categories(column: pd.Series) -> list[Category]:
    """The categories that occur: in a pandas categorical's own order, otherwise numbers and then text, sorted."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, values = pd.factorize(column, sort=declared)
    except TypeError:
        raise DataError(f"Column {column.name!r} holds lists or other values that cannot be categories.") from None
    found: list[Any] = [_plain(value) for value in values.tolist()]
    if not declared:
        found.sort(key=lambda category: (isinstance(category, str), category))
    return list({_spelling(category): category for category in found}.values()) + [None] * bool((codes < 0).any())


def floats(column: pd.Series) -> NDArray[np.float64]:
    """A numeric column, with NaN for what is missing."""
    try:
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"Column {column.name!r} was numeric in training, but now is not: {error}.") from None


def _scaling(numbers: NDArray, weights: NDArray, scale: str | None) -> tuple[list[float], list[float], list[float]]:
    """Each column's weighted mean, and its centre and spread once that mean stands in for missing numbers."""
    missing = np.isnan(numbers)
    numbers[missing] = 0
    present = weights @ ~missing
    mean = weights @ numbers / np.where(present > 0, present, 1)
    np.copyto(numbers, mean, where=missing)
    if scale == "standard":
        center, spread = mean, np.sqrt(weights @ (numbers - mean) ** 2 / weights.sum())
    elif scale == "minmax":
        center, spread = numbers.min(0), np.ptp(numbers, axis=0)
    else:
        center, spread = np.zeros_like(mean), np.zeros_like(mean)
    # A constant column has a spread of rounding error, which must not be blown up.
    return mean.tolist(), center.tolist(), np.where(spread > 1e-12 * np.abs(mean), spread, 1).tolist()
