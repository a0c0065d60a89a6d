"""From a model's expressions to the arrays of a `Problem`."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from optrank.errors import ModelError

from .constraint import Constraint
from .expression import Expression
from .functions import Maximum
from .names import Block
from .numbers import is_finite
from .problem import NO_INDICATORS, NO_PRODUCTS, Epigraph, Indicators, Problem, Products
from .terms import LINEAR, QUADRATIC, Dense, Terms, added, unpack

if TYPE_CHECKING:
    from .model import Model


class _Rows:
    """Rows in the making. Each maximum met on the way is given its columns."""

    def __init__(self, columns: list[Block]) -> None:
        self.columns, self.width = columns, columns[-1].stop if columns else 0
        self.blocks: list[Block] = []
        self.count = 0
        self.maxima: dict[Hashable, int] = {}
        self.products: list[tuple[np.ndarray, Terms]] = []
        self.indicators: list[tuple[np.ndarray, ...]] = []
        self._runs: list[tuple[int, Any, Any, Any, Any, Any]] = []  # size, lengths, index, value, lower, upper
        self._scalars: list[Constraint] = []

    def add(self, name: str, constraint: Constraint) -> None:
        body = constraint.body
        self.blocks.append(Block(name, self.count, body.shape))
        if constraint.when is None and body.is_plain:
            self._scalars.append(constraint)
            self.count += 1
            return
        self._flush()
        linear, quadratic = self.split(body)
        if quadratic is not None:
            self.products.append((self.count + quadratic.rows, quadratic))
        if constraint.when is not None:
            switch = constraint.when.blocks[LINEAR]
            self.indicators.append((self.count + np.arange(body.size), switch.index, switch.values > 0))
        self._runs.append((body.size, linear.lengths, linear.index, linear.value, constraint.lower, constraint.upper))
        self.count += body.size

    def _flush(self) -> None:
        """Turn the scalar constraints met in a row into one run."""
        if self._scalars:
            rows = Terms.of_rows([constraint.body.parts for constraint in self._scalars])
            lower, upper = [c.lower for c in self._scalars], [c.upper for c in self._scalars]
            self._runs.append((rows.size, rows.lengths, rows.index, rows.value, lower, upper))
            self._scalars = []

    def split(self, body: Expression) -> tuple[Terms, Terms | None]:
        """The linear terms, maxima among them, and the quadratic ones."""
        blocks = body.blocks
        quadratic = blocks.pop(QUADRATIC, None)
        linear = []
        for source, terms in blocks.items():
            if isinstance(source, Maximum):
                if source not in self.maxima:
                    self.maxima[source] = self.width
                    self.columns.append(Block(f"abs/maximum/minimum #{len(self.maxima)}", self.width, (source.size,)))
                    self.width += source.size
                terms = Terms(LINEAR, terms.size, terms.layout, terms.index + self.maxima[source], terms.value)
            linear.append(terms)
        return added(linear) if linear else Terms(LINEAR, body.size, 0, np.empty(0, np.int32), 1.0), quadratic

    def add_epigraphs(self) -> tuple[Epigraph, ...]:
        """Add `piece <= t` for each piece of each maximum, which may bring more maxima to light."""
        epigraphs: dict[Hashable, Epigraph] = {}
        while waiting := [source for source in self.maxima if source not in epigraphs]:
            for source in waiting:
                assert isinstance(source, Maximum)
                epigraphs[source] = Epigraph(self.maxima[source], source.size, self.count, len(source.pieces))
                for piece in source.pieces:
                    self.add(f"a piece of a maximum, row {self.count}", piece <= source.entries(piece.shape))
        return tuple(epigraphs[source] for source in sorted(epigraphs, key=lambda source: source.depth))  # type: ignore[attr-defined]

    def arrays(self) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
        self._flush()
        total = sum(len(run[2]) for run in self._runs)
        offsets, index, value = np.zeros(self.count + 1, np.int32), np.empty(total, np.int32), np.empty(total)
        lower, upper, row, entry = np.empty(self.count), np.empty(self.count), 0, 0
        for size, lengths, columns, coefficients, low, high in self._runs:
            rows, entries = slice(row, row + size), slice(entry, entry + len(columns))
            offsets[1:][rows], lower[rows], upper[rows] = lengths, low, high
            index[entries], value[entries] = columns, coefficients
            row, entry = rows.stop, entries.stop
        matrix = sp.csr_array((value, index, offsets.cumsum(out=offsets)), (self.count, self.width))
        matrix.sum_duplicates()
        if not matrix.data.all():
            matrix.eliminate_zeros()
        return matrix, lower, upper


def _domains(model: Model, columns: list[Block], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's bounds, and whether it is an integer, whose bounds are made whole."""
    lower, upper, integer = np.empty(n), np.empty(n), np.zeros(n, bool)
    for block in columns:
        low, high, kind = model.domains[block.name] if block.token else (-inf, inf, "continuous")
        place = block.span if block.shape else block.start
        if kind != "continuous":
            integer[place], low, high = True, np.ceil(low - 1e-9) + 0.0, np.floor(high + 1e-9)
        lower[place], upper[place] = low, high
    return lower, upper, integer


def _form(terms: Terms, n: int) -> Products:
    """One row of quadratic terms. The usual `x @ Q @ x` is folded as a matrix."""
    if isinstance(terms, Dense) and np.array_equal(terms.down, terms.across) and (np.diff(terms.across) > 0).all():  # type: ignore[arg-type]
        folded = np.add(terms.matrix, terms.matrix.T, order="C")
        np.fill_diagonal(folded, terms.matrix.diagonal())
        return Products.of_triangle(folded, terms.across)
    return Products.collected(None, *unpack(terms.index), terms.values, n)


def compiled(model: Model) -> Problem:
    rows = _Rows(model.columns.copy())
    for name, constraint in model.constraints.items():
        rows.add(name, constraint)
    linear, quadratic = rows.split(model.objective)
    epigraphs = rows.add_epigraphs()
    matrix, row_lower, row_upper = rows.arrays()

    n, sign = rows.width, 1.0 if model.sense == "minimize" else -1.0
    lower, upper, integer = _domains(model, rows.columns, n)
    cost = np.bincount(linear.index, linear.values, n).astype(float, copy=False)
    if sign < 0:
        cost *= sign

    objective, products, indicators = NO_PRODUCTS, NO_PRODUCTS, NO_INDICATORS
    if quadratic is not None:
        objective = _form(quadratic if sign > 0 else quadratic.scaled(sign), n)
    if rows.products:
        row, pair, value = map(np.concatenate, zip(*((at, t.index, t.values) for at, t in rows.products), strict=True))
        products = Products.collected(row, *unpack(pair), value, n)
    if rows.indicators:
        indicators = Indicators(*map(np.concatenate, zip(*rows.indicators, strict=True)))
    if not all(map(is_finite, (cost, matrix.data, objective.value, products.value))):
        raise ModelError("A coefficient has grown to 1e20 or more, which solvers take for infinite.")
    return Problem(
        cost=cost,
        offset=sign * model.objective.constant,
        lower=lower,
        upper=upper,
        integer=integer,
        matrix=matrix,
        row_lower=row_lower,
        row_upper=row_upper,
        quadratic=objective,
        products=products,
        indicators=indicators,
        epigraphs=epigraphs,
        sign=sign,
        columns=rows.columns,
        rows=rows.blocks,
    )
