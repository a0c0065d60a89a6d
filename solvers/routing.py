"""Choosing the bridges from a problem to a backend, and the backend for "auto"."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from optrank.errors import UnsupportedError
from optrank.model import Problem

from .backend import Backend
from .bridges import REWRITES, Bridge, FixedVariables, OuterApproximation, Permutation, Squares
from .registry import backend_class, is_available, solver_names


def route(problem: Problem, backend: type[Backend], permute: int | None = None, cuts: bool = False) -> list[Bridge]:
    """The bridges to apply in turn. With `cuts`, outer approximation is used even where there is no need."""
    bridges: list[Bridge] = []
    for rewrite in REWRITES:
        if rewrite.needed(problem, backend):
            bridges.append(rewrite(problem))
            problem = bridges[-1].problem
    direct = not cuts and _takes(backend, problem)
    if not direct and not OuterApproximation.needed(problem, backend):
        raise UnsupportedError(f"{backend.name} cannot take {_obstacle(problem, backend)}.")
    if permute is not None:
        bridges.append(Permutation(problem, permute))
        problem = bridges[-1].problem
    if not direct:
        if not backend.uses_tangents and Squares.helps(problem):  # with tangents, it is among the rewrites above
            bridges.append(Squares(problem))
            problem = bridges[-1].problem
        bridges.append(OuterApproximation(problem))
        problem = bridges[-1].problem
    backend.check(problem)
    return bridges


def _takes(backend: type[Backend], problem: Problem) -> bool:
    # The widest class comes first, to spare the test of convexity.
    return ("MINLP" if problem.has_integers else "NLP") in backend.classes or problem.model_class in backend.classes


def _obstacle(problem: Problem, backend: type[Backend]) -> str:
    if problem.has_integers and not any(name.startswith("MI") for name in backend.classes):
        column = problem.column_name(int(np.argmax(problem.integer)))
        return f"integer variables, such as {column}"
    if problem.model_class.endswith("NLP"):
        forms = problem.forms
        term = np.flatnonzero(~forms.convex)[np.argmax((forms.first != forms.second)[~forms.convex])]
        row = forms.row[term]
        place = "the objective" if row == problem.n_rows else f"constraint {problem.row_name(row)}"
        product = " * ".join(problem.column_name(column[term]) for column in (forms.first, forms.second))
        return f"the non-convex quadratic terms in {place}, such as {product}"
    return f"a model of class {problem.model_class}"


def _takers(problem: Problem) -> Iterator[str]:
    for name in filter(is_available, solver_names()):
        try:
            route(problem, backend_class(name))
        except UnsupportedError:
            continue
        yield name


def with_alternatives(refusal: UnsupportedError, problem: Problem) -> UnsupportedError:
    """A refusal that goes on to name the solvers that would not refuse."""
    names = ", ".join(_takers(problem))
    advice = f"Installed solvers that can take this model: {names}." if names else "No installed solver can take it."
    return type(refusal)(f"{refusal} {advice}")


def automatic(problem: Problem) -> type[Backend]:
    """HiGHS for linear models, Clarabel for other convex continuous ones, and otherwise Gurobi or SCIP."""
    by_class = {"LP": ["highs"], "MILP": ["highs"], "QP": ["clarabel"], "QCP": ["clarabel"]}
    refusal = UnsupportedError("No solver is installed.")
    for name in [*by_class.get(_simplest(problem).model_class, []), "gurobi", "scip"]:
        try:
            backend = backend_class(name)
            if not backend.caveat():
                if problem.indicators or problem.model_class not in backend.classes:
                    route(problem, backend)
                return backend
        except UnsupportedError as error:
            refusal = error
    for name in _takers(problem):
        return backend_class(name)
    raise refusal


def _simplest(problem: Problem) -> Problem:
    return FixedVariables(problem).problem if FixedVariables.helps(problem) else problem
