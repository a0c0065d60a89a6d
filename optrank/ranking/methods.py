"""Ways to solve the ranking LP on a training set."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optrank.errors import OptionError, unknown
from optrank.features import merge_duplicates
from optrank.formulations.base import Formulation
from optrank.formulations.ranking import Kernel, RankingLP, RankingProblem
from optrank.formulations.ranking.forms import FORMS
from optrank.formulations.ranking.problem import FULL, REDUCED
from optrank.model import Outcome, Result, Status
from optrank.ranking.clustering import local_clustering
from optrank.ranking.generate import generate
from optrank.ranking.newton import nearest
from optrank.ranking.prices import Prices
from optrank.solvers import Run

Method: TypeAlias = str | Callable[..., Formulation]
METHODS = ("generate", *FORMS)


class Training:
    """The LP's points, and what else a later fit on the same rows can use again.

    Parameters
    ----------
    reduction : {"none", "merged", "reduced"}
        The points are the rows of non-zero weight, the distinct ones among them, or the centres of a clustering.

    Attributes
    ----------
    rows : ndarray
        For each point, the lowest row that it stands for.
    """

    def __init__(self, X: NDArray, signs: NDArray, weights: NDArray, reduction: str, size: Any, threads: int) -> None:
        self.given: tuple[Any, ...] = X, signs, weights, reduction, size
        self.name = REDUCED if reduction == "reduced" else FULL
        self.prices: Prices | None = None
        if reduction == "reduced":
            found = local_clustering(X, signs, weights, size=size, threads=threads)
            self.rows, self.points, self.weights = found.rows, found.centres, found.weights
        else:
            kept = np.flatnonzero(weights), weights[weights > 0]
            self.rows, self.weights = merge_duplicates(weights, X, signs) if reduction == "merged" else kept
            self.points = X[self.rows]
        self.signs = signs[self.rows]

    def matches(self, *given: Any) -> bool:
        return all(np.array_equal(old, new) for old, new in zip(self.given, given, strict=True))

    def start(self, vectors: NDArray, signs: NDArray, alpha: NDArray) -> NDArray | None:
        """An earlier model's weights, each moved to the nearest point of its class."""
        if not len(alpha) or vectors.shape[1] != self.points.shape[1]:
            return None
        start = np.zeros(len(self.points))
        for sign in (-1, 1):
            own = np.flatnonzero(self.signs == sign)
            np.add.at(start, own[nearest(vectors[signs == sign], self.points[own])], alpha[signs == sign])
        return start

    def solve(
        self, method: Method, C: float, kernel: Kernel, run: Run, start: NDArray | None
    ) -> tuple[NDArray, Outcome]:
        """`α`, and how far it is from the optimum."""
        problem = RankingProblem(self.points, self.signs, self.weights, C, kernel, self.name)
        if callable(method):
            return _own(method, problem, run, start)
        if method not in METHODS:
            raise OptionError(unknown("method", method, METHODS))
        if method != "generate":
            return _listed(FORMS[method], problem, run, start)
        if self.prices is None or self.prices.kernel != kernel:
            self.prices = Prices(problem, lambda: run.stopped)
        return generate(problem, run, self.prices, start)


def _listed(form: type[RankingLP], problem: RankingProblem, run: Run, start: NDArray | None) -> tuple[NDArray, Outcome]:
    """Give a solver the whole model. The objective and the bound are recomputed from its answer."""
    if str(run.solver).startswith(("scip", "pyomo:")):  # they keep an object for every row and column
        form.check_memory(problem, factor=4)
    with run.building():
        formulation = form(problem)
    result = _solved(formulation, run, start, gap=None)
    alpha, bound = np.zeros(len(problem)), 0.0
    if result.status in (Status.OPTIMAL, Status.LOCAL_OPTIMUM):
        alpha, bound = formulation.read(result), formulation.bound(result)
    elif result.has_solution and "alpha" in formulation.model:
        alpha = min(alpha, formulation.read(result), key=problem.objective)
    run.improve(problem.objective(alpha), bound)
    ended = None if run.closed or result.status == Status.OPTIMAL else result.status
    return alpha, run.finish(problem.name, ended, result.message)


def _own(
    method: Callable[..., Formulation], problem: RankingProblem, run: Run, start: NDArray | None
) -> tuple[NDArray, Outcome]:
    """A user's formulation may be another problem, so the objective and the bound are its model's."""
    keywords: dict[str, Any] = {"C": problem.C, "gamma": problem.kernel.gamma}
    if problem.kernel.function != "rbf":
        keywords["kernel"] = problem.kernel
    if (problem.weights != 1).any():
        keywords["sample_weight"] = problem.weights
    try:
        inspect.signature(method).bind(problem.points, problem.signs, **keywords)
    except TypeError as error:
        raise OptionError(f"method is called as method(X, y, {'=..., '.join(keywords)}=...), but {error}.") from None
    with run.building():
        formulation = method(problem.points, problem.signs, **keywords)
    if not isinstance(formulation, Formulation):
        raise OptionError(
            f"method must return a formulation, as ranking_lp does, not this {type(formulation).__name__}."
        )
    result = _solved(formulation, run, start)
    alpha = np.asarray(formulation.read(result), float)
    if alpha.shape != (len(problem),):
        raise OptionError(f"method's formulation must read {len(problem)} weights, one a row, not shape {alpha.shape}.")
    assert result.objective is not None  # or there would have been nothing to read
    # The dual form maximizes, so its solver's bound is on the other side.
    run.improve(result.objective, min(result.objective, result.bound))
    name = problem.name if formulation.problem == FULL else formulation.problem
    return alpha, run.finish(name, result.status, result.message)


def _solved(formulation: Formulation, run: Run, start: NDArray | None, **limits: Any) -> Result:
    values = None if start is None else formulation.start(start)
    return run.solve(formulation.model, purpose="ranking LP", start=values, **limits)
