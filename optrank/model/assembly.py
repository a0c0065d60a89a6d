"""A model from a flat listing of columns and rows, as files and other tools hold them."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from math import inf, isfinite
from operator import gt
from typing import Any, NamedTuple

import numpy as np

from optrank.errors import ModelError

from .expression import Combination, Expression
from .functions import stack
from .model import Model
from .numbers import INFINITE
from .terms import pack

Linear = Iterable[tuple[int, float]]
Quadratic = Iterable[tuple[int, int, float]]


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the garbage collector, which would search the growing heap of small objects again and again."""
    was_on = gc.isenabled()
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
        for array in _arrays(variables, self.columns):
            self._add_variable(model, *array)
        self._scope = (model.columns, len(model.columns) - 1) if model.columns else None
        for array in _arrays(constraints, self.rows):
            self._add_constraint(model, *array)
        (model.maximize if self.maximize else model.minimize)(self._scalar(*self.objective, self.constant))
        return model

    def _add_variable(self, model: Model, name: str, shape: tuple[int, ...], members: Sequence[str]) -> None:
        numbers, lower, upper, integer = list(zip(*map(self.columns.__getitem__, members), strict=True)) or [()] * 4
        kind = "continuous" if not any(integer) else "binary" if min(lower) >= 0 and max(upper) <= 1 else "integer"
        if any(map(gt, lower, upper)):  # such a model is infeasible, not wrong
            variable = model.variable(name, shape, _shaped(lower, shape), None, kind.replace("binary", "integer"))
            model.constrain(f"upper bound of {name}", variable <= _shaped(upper, shape))
        else:
            variable = model.variable(name, shape, _shaped(lower, shape), _shaped(upper, shape), kind)
        self._place.update(zip(numbers, count(variable.block.start)))

    def _add_constraint(self, model: Model, name: str, shape: tuple[int, ...], members: Sequence[str]) -> None:
        if members:
            linear, quadratic, lower, upper, whens = zip(*map(self.rows.__getitem__, members), strict=True)
            switches = [self._scalar([(k, 2 * on - 1)], (), 1 - on) for k, on in filter(None, whens)]
            body, low = _joined(list(map(self._scalar, linear, quadratic)), shape), _shaped(lower, shape)
            constraint = body.between(low, low if lower == upper else _shaped(upper, shape))
            model.constrain(name, constraint, when=_joined(switches, shape) if switches else None)

    def _scalar(self, linear: Linear, quadratic: Quadratic, constant: float = 0.0) -> Expression:
        place = self._place
        parts = [(place[k], float(value)) for k, value in linear]
        parts += [(int(pack(place[i], place[j])), float(value)) for i, j, value in quadratic if value]
        if not isfinite(sum(value for _, value in parts) + constant):
            raise ModelError("A coefficient is NaN or infinite.")
        return Combination((), self._scope, parts, float(constant))


def _sides(lower: float | None, upper: float | None) -> tuple[float, float]:
    low = -inf if lower is None or lower <= -INFINITE else float(lower)
    return low, inf if upper is None or upper >= INFINITE else float(upper)


def _joined(scalars: list[Expression], shape: tuple[int, ...]) -> Expression:
    return stack(scalars).reshape(shape) if shape else scalars[0]


def _shaped(values: Sequence[float], shape: tuple[int, ...]) -> Any:
    return values[0] if not shape or len(set(values)) == 1 else np.reshape(values, shape)


def _arrays(known: Sequence[Array], listed: Mapping[str, object]) -> list[Array]:
    """The known arrays that are all there, and a scalar for each entry left over."""
    whole = [array for array in known if all(member in listed for member in array.members)]
    taken = {member for array in whole for member in array.members}
    return whole + [Array(name, (), [name]) for name in listed if name not in taken]
