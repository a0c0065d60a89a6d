"""The ways to find a clustering. Each offers what it finds to the `Fitting`, which refits the best."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optrank.categories import convex
from optrank.categories.fitting import Fitting
from optrank.categories.search import search
from optrank.categories.solver_options import flat_options, proof_options
from optrank.errors import OptionError, UnsupportedError
from optrank.formulations.base import Formulation
from optrank.formulations.categories.models import CL, Assignment, BigM, Tight
from optrank.formulations.categories.relaxations import Continuous, Shares
from optrank.formulations.categories.solutions import Classifier


def svm(fitting: Fitting) -> None:
    """The baseline, which clusters nothing."""
    data = fitting.data
    solved = fitting.svm(data.unclustered(), fitting.run.solver, "SVM", fitting.hurried)
    fitting.conclude(convex.prune(data, solved, fitting.hurried).classifier)
    fitting.prove(solved.bound)


def svm_c(fitting: Fitting) -> None:
    """Cluster the SVM's weights."""
    data = fitting.data
    solved = fitting.svm(data.unclustered(), fitting.run.solver, "SVM", _roughly(fitting))
    omega = solved.classifier.omega_bar
    labels = fitting.grouping.by_value(omega, np.ones(len(omega)))
    clustered = replace(data.one_class(labels), w=solved.classifier.w, intercept=solved.classifier.intercept)
    _choose(fitting, [data.averaged(clustered, omega)])
    if solved.multipliers is not None:
        fitting.prove(convex.relaxed_bound(data, solved.multipliers))


def cl_rr(fitting: Fitting) -> None:
    """Round the relaxation of CL."""
    relaxed = fitting.relax(fitting.best or fitting.by_rate, fitting.run.solver, _roughly(fitting))
    _round(fitting, Shares.interpolated(fitting.data, relaxed))


def clm_rr(fitting: Fitting) -> None:
    """Round the relaxation of CL-bigM."""
    with fitting.run.building():
        formulation = Continuous(BigM(fitting.data))
    options = {**flat_options(formulation.model, fitting.run.solver), **(fitting.run.options or {})}
    result = fitting.solve(formulation.model, None, "relaxation", options=options)
    if result.has_solution:
        _round(fitting, formulation.read(result))
    fitting.prove(min(result.bound, _beyond(formulation.whole)))


def clm(fitting: Fitting) -> None:
    """Solve CL-bigM as printed."""
    _solve(fitting, lambda: BigM(fitting.data))


def cl(fitting: Fitting) -> None:
    """Solve CL, with bounds on the weights that no optimum exceeds."""
    _solve(fitting, lambda: CL(fitting.data, min(fitting.data.largest_weight, 1.001 * np.sqrt(2 * fitting.objective))))


def exact(fitting: Fitting) -> None:
    """Search, then prove or improve its answer with the tight MIQP."""
    relaxed = search(fitting, fitting.subsolver)
    if not fitting.closed and not fitting.hurried():
        fitting.limit = None
        _solve(fitting, lambda: Tight(fitting.data, relaxed, fitting.objective), proof=True)


def own(fitting: Fitting, build: Callable[[], Formulation[Any]]) -> None:
    """Solve a user's formulation. Its answer stands even if the start was better: it may have rules of its own."""
    data, start = fitting.data, fitting.best
    with fitting.run.building():
        formulation = build()
    if not isinstance(formulation, Formulation):
        raise OptionError(f"A strategy must return a formulation, not this {type(formulation).__name__}.")
    values = formulation.start(data.clusters(start)) if start else None
    result = fitting.solve(formulation.model, None, "clustering", start=values, report=formulation.problem == "CL")
    if not result.has_solution:
        raise UnsupportedError(f"The strategy's model gave no clustering: {result.solver} ended with {result.status}.")
    fitting.best, fitting.objective = None, np.inf
    if isinstance(solution := formulation.read(result), Shares):
        _round(fitting, solution)
    else:
        fitting.offer(fitting.grouping.lawful(data.classifier(solution)))
    if formulation.problem in ("CL", "CL relaxation"):
        fitting.prove(min(result.bound, _beyond(formulation)))


STRATEGIES: dict[str, Callable[[Fitting], object]] = {
    strategy.__name__: strategy for strategy in (svm, svm_c, cl_rr, clm_rr, clm, cl, search, exact)
}


def _roughly(fitting: Fitting) -> convex.Enough:
    """When a solution that is only to be rounded will do."""
    accuracy = 1e-3 if fitting.large or fitting.wide else 1e-9
    return lambda objective, bound: objective - bound <= accuracy * objective or fitting.hurried()


def _round(fitting: Fitting, shares: Shares) -> None:
    draws = [fitting.grouping.by_cost(shares.random_costs(fitting.random)) for _ in range(fitting.draws)]
    _choose(fitting, [fitting.data.one_class(labels) for labels in {draw.tobytes(): draw for draw in draws}.values()])


def _choose(fitting: Fitting, candidates: list[Classifier]) -> None:
    """Offer the candidates, refitted as far as it takes to tell the best."""
    if len(candidates) == 1 and fitting.best is None:
        fitting.offer(fitting.capped(candidates[0])[0])
        return
    for candidate in candidates:
        fitting.refit(candidate, fitting.settled)
        if fitting.hurried():
            break


def _solve(fitting: Fitting, build: Callable[[], Assignment], proof: bool = False) -> None:
    with fitting.run.building():
        formulation = build()
        start = formulation.values(fitting.best) if fitting.best else None
        options = proof_options(formulation.model, fitting.run.solver) if proof else {}
    options = {**options, **(fitting.run.options or {})}
    gap = 0.99 * fitting.gap  # leaves room for the refit's own error
    result = fitting.solve(formulation.model, None, "clustering", start=start, gap=gap, options=options, report=True)
    if result.has_solution:
        _choose(fitting, [formulation.classifier(result)])
    fitting.prove(min(result.bound, _beyond(formulation)))


def _beyond(formulation: Formulation[Any]) -> float:
    """The least objective of what a guessed M cuts off."""
    return formulation.M**2 / 2 if isinstance(formulation, BigM | CL) else np.inf
