"""Models to and from Pyomo."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
import pyomo.environ as pe
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from pyomo.repn import generate_standard_repn

from optrank.errors import ModelError, UnsupportedError
from optrank.model import Model, Problem, Products, Result
from optrank.model.assembly import Listing, in_bulk
from optrank.model.names import Block
from optrank.model.numbers import INFINITE

from .bridges.epigraph import Epigraphs
from .bridges.indicators import BigM

_REFUSED = ("SOSConstraint", "Disjunction", "LogicalConstraint", "Complementarity", "DerivativeVar")


def to_pyomo(model: Model) -> pe.ConcreteModel:
    """A Pyomo model with a component for each variable and constraint, indexed from 0.

    Indicators become big-M rows, and `abs` and `maximum` become variables and rows. A name that Pyomo has a use
    for gets an underscore at its end.
    """
    problem = Epigraphs(model.compile()).problem
    rewritten = BigM(problem).problem if problem.indicators else problem
    added = [Block("big_m", problem.n_rows, (rewritten.n_rows - problem.n_rows,))] if problem.indicators else []
    exported, _, _ = concrete(rewritten, problem.columns, [*problem.rows, *added], problem.sign)
    exported.name = model.name or "optrank"
    return exported


@in_bulk()
def concrete(
    problem: Problem, columns: Sequence[Block] | None = None, rows: Sequence[Block] | None = None, sign: float = 1.0
) -> tuple[pe.ConcreteModel, list[Any], list[Any]]:
    """A problem in Pyomo, with its columns, and its rows or None for those that say nothing."""
    model, matrix = pe.ConcreteModel(), problem.matrix
    x: list[Any] = []
    constraints: list[Any] = []

    def add(name: str, kind: Any, shape: tuple[int, ...] = (), **keywords: Any) -> tuple[Any, list[Any]]:
        while hasattr(model, name):
            name += "_"
        model.add_component(name, component := kind(*map(range, shape), **keywords))
        return component, [index[0] if len(index) == 1 else index or None for index in np.ndindex(shape)]

    def x_of(where: np.ndarray) -> list[Any]:
        return [x[k] for k in where.tolist()]

    def body(where: np.ndarray, values: np.ndarray, terms: Products, constant: float = 0.0) -> Any:
        linear = [MonomialTermExpression(term) for term in zip(values.tolist(), x_of(where), strict=True)]
        total = LinearExpression([constant, *linear] if constant else linear)
        if not terms:
            return total
        products = zip(terms.value.tolist(), x_of(terms.first), x_of(terms.second), strict=True)
        return sum((value * first * second for value, first, second in products), total)

    for block in [Block("x", 0, (problem.n_columns,))] if columns is None else columns:
        variable, keys = add(block.name, pe.Var, block.shape)
        x += [variable[key] for key in keys]
    domains = np.array([pe.Reals, pe.Integers, pe.Binary, None], object)[problem.integer * 1 + problem.binary]
    for column, domain, lower, upper in zip(x, domains, problem.lower.tolist(), problem.upper.tolist(), strict=True):
        column.domain, column.bounds = domain, (_finite(lower), _finite(upper))

    for block in [Block("rows", 0, (problem.n_rows,))] if rows is None else rows:
        component, keys = add(block.name, pe.Constraint, block.shape)
        for row, key in enumerate(keys, block.start):
            span, terms = slice(*matrix.indptr[row : row + 2]), problem.products and problem.products.of_row(row)
            lower, upper = float(problem.row_lower[row]), float(problem.row_upper[row])
            if (lower, upper) == (-inf, inf) or (span.start == span.stop and not terms and lower <= 1e-6 >= -upper):
                constraints.append(None)
                continue
            written = body(matrix.indices[span], matrix.data[span], terms)
            component[key] = (written, upper) if lower == upper else (_finite(lower), written, _finite(upper))
            constraints.append(component[key])

    used, squares = np.flatnonzero(problem.cost), problem.quadratic._replace(value=sign * problem.quadratic.value)
    objective = body(used, sign * problem.cost[used], squares, sign * problem.offset)
    add("objective", pe.Objective, expr=objective, sense=pe.minimize if sign > 0 else pe.maximize)
    return model, x, constraints


def _finite(side: float) -> float | None:
    return side if abs(side) < INFINITE else None


def from_pyomo(model: Any) -> Model:
    """A linear or quadratic Pyomo model, with a scalar variable or constraint for each of its own, such as `"x[2,a]"`.

    Fixed variables and parameters count as the numbers that they hold now.
    """
    return _imported(model)[0]


@in_bulk()
def _imported(model: Any) -> tuple[Model, list[Any], list[Any]]:
    if not hasattr(model, "component_data_objects") or not model.is_constructed():
        raise ModelError("Expected a concrete Pyomo model. An abstract one needs `create_instance` first.")
    for component in model.component_objects(active=True):
        if component.ctype.__name__ in _REFUSED:
            raise UnsupportedError(f"optrank cannot hold the {component.ctype.__name__} {component.name!r}.")
    objectives = list(model.component_data_objects(pe.Objective, active=True))
    if len(objectives) > 1:
        raise ModelError(f"The Pyomo model has several active objectives: {', '.join(o.name for o in objectives)}.")
    listing, columns = Listing(model.name), []
    numbers: dict[int, int] = {}  # by identity, since comparing Pyomo's variables makes a constraint

    def column(variable: Any) -> int:
        if id(variable) not in numbers:
            if not (variable.is_continuous() or variable.is_integer()):
                raise UnsupportedError(f"optrank cannot hold the domain of {variable.name!r}.")
            numbers[id(variable)] = listing.column(variable.name, variable.lb, variable.ub, variable.is_integer())
            columns.append(variable)
        return numbers[id(variable)]

    def terms(expression: Any, name: str) -> tuple[list, list, float]:
        try:
            form = generate_standard_repn(expression, quadratic=True)
        except ValueError as error:
            raise ModelError(f"{name!r} cannot be evaluated: {error}") from None
        if form.nonlinear_expr is not None:
            raise UnsupportedError(f"{name!r} is neither linear nor quadratic.")
        linear = [(column(x), value) for x, value in zip(form.linear_vars, form.linear_coefs, strict=True)]
        pairs = zip(form.quadratic_vars, form.quadratic_coefs, strict=True)
        return linear, [(column(x), column(y), value) for (x, y), value in pairs], form.constant

    for variable in model.component_data_objects(pe.Var, active=True):
        if not variable.fixed:
            column(variable)
    rows = list(model.component_data_objects(pe.Constraint, active=True))
    for row in rows:
        name, (lower, body, upper) = row.name, row.to_bounded_expression(evaluate_bounds=True)
        linear, products, constant = terms(body, name)
        listing.row(name, linear, products, *(None if side is None else side - constant for side in (lower, upper)))
    for objective in objectives:
        listing.aim(*terms(objective.expr, objective.name), maximize=objective.sense == pe.maximize)
    return listing.model(), columns, rows


def solve_in_place(model: Any, solve: Callable[..., Result], limits: Mapping[str, Any]) -> Result:
    """Solve a Pyomo model, and write back its values, and its duals if it has the suffix `dual`."""
    ours, columns, rows = _imported(model)
    suffix = model.component("dual")
    imports_duals = isinstance(suffix, pe.Suffix) and suffix.import_enabled()
    result = solve(ours, duals=limits["duals"] or imports_duals)
    if result.point is not None:
        for column, value in zip(columns, result.point.tolist(), strict=True):
            column.set_value(value, skip_validation=True)
    if imports_duals:
        suffix.clear()
        if not isinstance(result.duals, str):
            suffix.update(zip(rows, result.duals.tolist(), strict=True))
    return result
