"""A model from a flat listing of columns and rows, as files and other tools hold them."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from math import inf, isfinite
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from optrank.errors import ModelError

from .expression import Combination, Expression
from .functions import stack
from .model import Model
from .numbers import INFINITE
from .terms import Terms, pack

Linear = Sequence[tuple[int, float]]
Quadratic = Sequence[tuple[int, int, float]]


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the garbage collector, which would search the growing heap of small objects again and again."""
    if was_on := gc.isenabled():  # or another thread, just ending its own pause, could leave it off for good
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Array(NamedTuple):
    """Columns or rows that make one named array, by their listed names."""

    name: str
    shape: tuple[int, ...]
    members: Sequence[str]


class _Row(NamedTuple):
    linear: Linear
    quadratic: Quadratic
    lower: float
    upper: float
    when: tuple[int, bool] | None


class Listing:
    """Collects columns, rows and an objective. Terms refer to columns by the numbers that `column` returns."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.columns: dict[str, tuple[int, float, float, bool]] = {}
        self.rows: dict[str, _Row] = {}
        self.aim([], [], 0.0, False)

    def column(self, name: str, lower: float | None, upper: float | None, integer: bool) -> int:
        if name in self.columns:
            raise ModelError(f"Two variables are named {name!r}.")
        self.columns[name] = (len(self.columns), *_sides(lower, upper), integer)
        return len(self.columns) - 1

    def row(
        self,
        name: str,
        linear: Linear,
        quadratic: Quadratic,
        lower: Any,
        upper: Any,
        when: tuple[int, bool] | None = None,
    ) -> None:
        name = name or f"#{len(self.rows) + 1}"
        while name in self.rows:
            name += "'"
        self.rows[name] = _Row(linear, quadratic, *_sides(lower, upper), when)

    def aim(self, linear: Linear, quadratic: Quadratic, constant: float, maximize: bool) -> None:
        self.objective, self.constant, self.maximize = (linear, quadratic), constant, maximize

    def rename(self, new: Callable[[str], str]) -> None:
        self.columns = {new(name): column for name, column in self.columns.items()}
        self.rows = {new(name): row for name, row in self.rows.items()}

    def drop(self, name: str, value: float) -> None:
        """Take out a column that is in no row, with its cost at some value. Do it after the last `column`."""
        if name in self.columns:
            number, (linear, quadratic) = self.columns.pop(name)[0], self.objective
            self.constant += value * sum(cost for column, cost in linear if column == number)
            self.objective = [term for term in linear if term[0] != number], quadratic

    def model(self, variables: Sequence[Array] = (), constraints: Sequence[Array] = ()) -> Model:
        """Whatever is in none of the arrays is a scalar of its own name."""
        model = Model(self.name)
        self._place: dict[int, int] = {}
        for name, shape, listed in _grouped(variables, self.columns):
            if shape:
                numbers, lower, upper, integer = zip(*listed, strict=True) if listed else [()] * 4
                start = _add_variable(model, name, shape, _shaped(lower, shape), _shaped(upper, shape), any(integer))
                self._place.update(zip(numbers, count(start)))
            else:
                self._place[listed[0]] = _add_variable(model, name, (), *listed[1:])
        self._scope = (model.columns, len(model.columns) - 1) if model.columns else None
        for name, shape, listed in _grouped(constraints, self.rows):
            if not shape:
                self._add_row(model, name, listed)
            elif listed:
                self._add_rows(model, name, shape, listed)
        (model.maximize if self.maximize else model.minimize)(self._scalar(*self.objective, self.constant))
        return model

    def _add_row(self, model: Model, name: str, row: _Row) -> None:
        linear, quadratic, lower, upper, when = row
        constraint = self._scalar(linear, quadratic).between(lower, lower if lower == upper else upper)
        model.constrain(name, constraint, when=self._switch(*when) if when else None)

    def _add_rows(self, model: Model, name: str, shape: tuple[int, ...], rows: Sequence[_Row]) -> None:
        linear, quadratic, lower, upper, whens = zip(*rows, strict=True)
        if any(quadratic):
            body = stack(map(self._scalar, linear, quadratic))
        else:
            terms = Terms.of_rows(linear)
            terms.index = np.fromiter(map(self._place.__getitem__, terms.index.tolist()), np.int32)
            _check_finite(terms.value.sum())
            body = Combination((len(rows),), self._scope, [terms])
        switches, low = [self._switch(*when) for when in whens if when], _shaped(lower, shape)
        constraint = body.reshape(shape).between(low, low if lower == upper else _shaped(upper, shape))
        model.constrain(name, constraint, when=stack(switches).reshape(shape) if switches else None)

    def _switch(self, column: int, on: bool) -> Expression:
        return self._scalar([(column, 2 * on - 1)], (), 1 - on)

    def _scalar(self, linear: Linear, quadratic: Quadratic, constant: float = 0.0) -> Expression:
        place = self._place
        parts = [(place[k], float(value)) for k, value in linear]
        if quadratic:
            parts += [(int(pack(place[i], place[j])), float(value)) for i, j, value in quadratic if value]
        _check_finite(sum(map(itemgetter(1), parts)) + constant)
        return Combination((), self._scope, parts, float(constant))


def _add_variable(model: Model, name: str, shape: tuple[int, ...], lower: Any, upper: Any, integer: bool) -> int:
    """Returns its first column."""
    everywhere = np.all if shape else bool
    kind = "continuous" if not integer else "binary" if everywhere((lower >= 0) & (upper <= 1)) else "integer"
    if everywhere(lower <= upper):
        return model.variable(name, shape, lower, upper, kind).block.start
    # Such a model is infeasible, not wrong.
    variable = model.variable(name, shape, lower, None, kind.replace("binary", "integer"))
    model.constrain(f"upper bound of {name}", variable <= upper)
    return variable.block.start


def _check_finite(total: float) -> None:
    if not isfinite(total):
        raise ModelError("A coefficient is NaN or infinite.")


def _sides(lower: float | None, upper: float | None) -> tuple[float, float]:
    low = -inf if lower is None or lower <= -INFINITE else float(lower)
    return low, inf if upper is None or upper >= INFINITE else float(upper)


def _shaped(values: Sequence[float], shape: tuple[int, ...]) -> Any:
    return values[0] if len(set(values)) == 1 else np.reshape(values, shape)


def _grouped(known: Sequence[Array], listed: Mapping[str, Any]) -> Iterator[tuple[str, tuple[int, ...], Any]]:
    """The known arrays that are all there, and then what is left as scalars: each with its entries, or its one."""
    rest = dict(listed)
    for name, shape, members in known:
        if all(map(rest.__contains__, members)):
            yield name, shape, list(map(rest.pop, members)) if shape else rest.pop(members[0])
    for name, entry in rest.items():
        yield name, (), entry
