"""Starts: from the user's names to columns, checked, and completed where they are partial."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np

from optrank.errors import ModelError, OptionError, unknown
from optrank.model import Problem, Result, Status, Variable
from optrank.model.names import Block
from optrank.model.numbers import flat, numbers
from optrank.model.problem import TOLERANCE
from optrank.model.result import Basis

from .backend import Task
from .conflicts import conflict_in
from .engine import Engine
from .incumbent import Incumbent

_NODES_TO_COMPLETE = 1000


def start_columns(start: Any, problem: Problem) -> tuple[np.ndarray | None, Basis | None]:
    """A value or NaN for each column, and the basis of an earlier result."""
    if start is None or (isinstance(start, Result) and start.point is None):
        return None, None
    values, basis = np.full(problem.n_columns, np.nan), None
    variables = {block.name: block for block in problem.columns if block.token}
    if isinstance(start, Result):
        _carry(start.point, [block for block in start.columns if block.token], values, problem.columns)
        if start.basis is not None and not problem.has_integers:
            basis = Basis(np.zeros(problem.n_columns, bool), np.ones(problem.n_rows, bool))
            _carry(start.basis.columns, start.columns, basis.columns, problem.columns)
            _carry(start.basis.rows, start.rows, basis.rows, problem.rows)
    elif isinstance(start, Mapping):
        for key, value in start.items():
            name = key.name if isinstance(key, Variable) else key
            if name not in variables:
                raise OptionError("In the start: " + unknown("variable", name, variables))
            what, block = f"The start of {name!r}", variables[name]
            try:
                values[block.span] = flat(numbers(value, what, missing=True), block.shape, what)
            except ModelError as error:
                raise OptionError(str(error)) from None
    else:
        raise OptionError(f"start must map variables' names to values or be a Result, not a {type(start).__name__}.")
    if np.isnan(values).all():
        return None, None
    for epigraph in problem.epigraphs:  # these follow from the rest
        values[epigraph.columns] = 0
    return values, basis


def _carry(source: Any, old: Sequence[Block], target: np.ndarray, new: Sequence[Block]) -> None:
    spans = {(block.name, block.shape): block.span for block in old}
    for block in new:
        if (block.name, block.shape) in spans:
            target[block.span] = source[spans[block.name, block.shape]]


def objection(problem: Problem, values: np.ndarray) -> str:
    """What the given values break by themselves, in the user's names."""
    given = ~np.isnan(values)
    point = problem.snapped(np.nan_to_num(values))
    off = given & (abs(point - values) > TOLERANCE * np.maximum(1, abs(point)) * np.where(problem.integer, 10, 1))
    for epigraph in problem.epigraphs:
        off[epigraph.columns] = False
        given[epigraph.columns] = given.all()
    if off.any():
        column = int(np.argmax(off))
        inside = problem.lower[column] <= values[column] <= problem.upper[column]
        return f"{problem.column_name(column)} = {values[column]:g} is {'not whole' if inside else 'out of bounds'}"
    settled = abs(problem.matrix) @ ~given == 0
    settled[problem.products.row[~(given[problem.products.first] & given[problem.products.second])]] = False
    settled[problem.indicators.row[~given[problem.indicators.column]]] = False
    for row in problem.broken_rows(point):
        if settled[row]:
            activity = problem.activity(point)[row]
            excess = max(problem.row_lower[row] - activity, activity - problem.row_upper[row])
            return f"it breaks constraint {problem.row_name(row)} by {excess:.3g}"
    return ""


def complete(values: np.ndarray, engine: Engine, incumbent: Incumbent, task: Task) -> str:
    """Search briefly for a point that has the given values. Returns why there is none, if that is proven."""
    problem = incumbent.problem
    given = ~np.isnan(values)
    for epigraph in problem.epigraphs:
        given[epigraph.columns] = False
    rest = problem.fixed(given, problem.snapped(np.nan_to_num(values)))
    brief = task.aside(
        deadline=time.monotonic() + task.remaining / 2,
        node_limit=_NODES_TO_COMPLETE if engine.backend.node_limits else None,
        report=lambda point, _: incumbent.report(point, -inf),
    )
    route, engine.route = engine.route, []
    try:
        answer = engine.run(rest, brief)
        incumbent.offer(answer.point)
        if answer.status != Status.INFEASIBLE:
            return ""
        conflict = conflict_in(rest, engine, brief.aside(deadline=min(brief.deadline, time.monotonic() + 1)))
        return "no point has its values and meets " + ", ".join(conflict.constraints[:10] or ["the constraints"])
    finally:
        engine.route = route
