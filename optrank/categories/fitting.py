"""What the strategies share: the clock, the best classifier so far, and the steps that all of them take."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from optrank.categories import convex
from optrank.categories.convex import Enough, Fit
from optrank.categories.grouping import Grouping
from optrank.categories.newton import MOST_FACTORIZED
from optrank.categories.smoothed import Smoothed
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.models import SVM
from optrank.formulations.categories.relaxations import ConvexRelaxation
from optrank.formulations.categories.solutions import Classifier, Relaxed
from optrank.model import Model, Outcome, Progress, Result, Status, relative_gap
from optrank.solvers import Run
from optrank.solvers.registry import Solver

LARGE = 500_000  # cells of a table, past which even one refit takes seconds
QP_GAP = 1e-7
STOOD_IN = "a built-in method stood in"
_libraries = cache(ThreadpoolController)


class Fitting:
    """One fit in progress. With a solver named "auto", convex problems go to the built-in interior-point method."""

    def __init__(
        self, data: Instance, run: Run, subsolver: Solver, gap: float, draws: int, patience: int | None
    ) -> None:
        self.data, self.run, self.subsolver, self.gap, self.draws = data, run, subsolver, gap, draws
        self.patience = patience
        self.random = np.random.default_rng(run.seed)
        self.best: Classifier | None = None
        self.objective, self.bound = np.inf, 0.0
        self.reserve = min(run.remaining / 4, 0.02 + 2e-6 * data.size)  # seconds kept back for the last refit
        self.limit: Status | None = None  # what cut the fit short
        self.message = ""
        self.large, self.wide = data.size > LARGE, len(data.column) > MOST_FACTORIZED
        self.grouping = Grouping(data, run)

    def perform(self, strategy: Callable[[Self], object], start: Classifier | None, refit: bool = True) -> Classifier:
        """Run a strategy from a start."""
        with _libraries().limit(limits=self.run.threads):
            if self.data.ruled:
                self.grouping.lawful(self.by_rate)  # so that impossible rules are reported before any solve
            if start is not None:
                self.refit(self.grouping.lawful(start), self.settled)
            strategy(self)
            if refit:
                self.finish()
        assert self.best is not None
        return self.best

    @cached_property
    def by_rate(self) -> Classifier:
        """A clustering to begin from or fall back on, by each category's share of positive rows."""
        data, rows = self.data, self.data.cost @ self.data.dummies
        return data.one_class(self.grouping.by_value((data.cost * data.sign) @ data.dummies / rows, rows))

    @property
    def remaining(self) -> float:
        """The seconds that a strategy may still use."""
        return 0.0 if self.run.stopped else max(self.run.remaining - self.reserve, 0.0)

    @property
    def closed(self) -> bool:
        """Whether the gap is met, in proportion to the objective however small that is."""
        return self.objective - self.bound <= self.gap * self.objective < np.inf

    def hurried(self, objective: float = 0.0, bound: float = 0.0) -> bool:
        """Whether a strategy must stop."""
        if self.remaining <= 0:
            self.limit = Status.INTERRUPTED if self.run.stopped and self.run.remaining else Status.TIME_LIMIT
        return self.remaining <= 0

    def settled(self, objective: float, bound: float) -> bool:
        """Whether a refit has shown how its clustering compares with the best."""
        return bound > self.objective or objective - bound < 1e-7 * objective or self.hurried()

    def offer(self, classifier: Classifier) -> None:
        """Keep a classifier that obeys the rules, if it is the best so far."""
        if (objective := self.data.objective(classifier)) < self.objective:
            self.best, self.objective = classifier, objective
            self.run.improve(objective=objective)

    def prove(self, bound: float) -> None:
        self.bound = max(self.bound, min(bound, self.objective))
        self.run.improve(bound=self.bound)

    def solve(self, model: Model, solver: Solver | None, purpose: str, report: bool = False, **limits: Any) -> Result:
        """Solve within the time left, noting a limit that was met or an answer that did not come."""
        # A solver's tolerances are absolute below 1, so a small objective is scaled up. Only the bound is scaled back.
        if (unit := min(1.0, self.data.one_class_objective)) < 1:
            model = model.copy()
            model.minimize(model.objective / unit)

        def relay(progress: Progress) -> bool:
            if report:
                self.run.improve(progress.objective and unit * progress.objective, unit * max(progress.bound, 0))
            return self.run.stopped

        limits |= {"time_limit": self.remaining, "callback": relay}
        result = self.run.solve(model, solver, purpose=purpose, **limits)
        result.bound *= unit
        # Predicting one class is always feasible, and no objective is below 0.
        if result.status in (Status.INFEASIBLE, Status.UNBOUNDED, Status.INFEASIBLE_OR_UNBOUNDED):
            self.limit, result.bound = Status.NUMERICAL_ERROR, 0.0
        elif result.status not in (Status.OPTIMAL, Status.LOCAL_OPTIMUM, Status.FEASIBLE):
            self.limit = result.status
        if not result.has_solution:
            self.message = f"{result.solver} gave no {purpose} ({result.status}), so {STOOD_IN}."
        return result

    def svm(self, start: Classifier, solver: Solver, purpose: str, enough: Enough, free: NDArray | None = None) -> Fit:
        """The SVM with a dummy for each of the start's clusters."""
        if solver != "auto":
            with self.run.building():
                formulation = SVM(self.data, start)
                if free is not None:
                    fixed = np.split(np.where(free, np.nan, 0), [len(start.omega_bar)])
                    formulation.model.fix("omega", fixed[0])
                    formulation.model.fix("omega_prime", fixed[1])
            if (result := self.solve(formulation.model, solver, purpose, gap=QP_GAP)).has_solution:
                classifier = formulation.classifier(result)
                return Fit(classifier, self.data.objective(classifier), max(result.bound, 0.0))
        return convex.fit(self.data, start, free, enough)

    def relax(self, start: Classifier, solver: Solver, enough: Enough) -> Relaxed:
        """The relaxation of CL, whose bound is kept."""
        point = None
        if solver != "auto":
            with self.run.building():
                formulation = ConvexRelaxation(self.data)
            if (result := self.solve(formulation.model, solver, "relaxation", gap=QP_GAP)).has_solution:
                point = formulation.read(result).point
        point = point or convex.relax(self.data, start, enough)
        self.prove(point.bound)
        return replace(point, bound=max(point.bound, 0.0))

    def capped(self, classifier: Classifier) -> tuple[Classifier, NDArray | None]:
        """The classifier within the cap on columns, and which of its weights may be non-zero."""
        cap, used = self.data.max_columns, classifier.used()
        if cap is None:
            return classifier, None
        if not 0 < used.sum() <= cap:
            smoothed = Smoothed(self.data, 0.5)
            state = smoothed.trimmed(smoothed.state(classifier))
            classifier, used = smoothed.classifier(state), state.used
        return classifier, np.append(used[classifier.owner], used[len(self.data.sizes) :])

    def refit(self, classifier: Classifier, enough: Enough = convex.never) -> Fit:
        """Solve the SVM on this clustering, and offer it."""
        solved = convex.fit(self.data, *self.capped(classifier), enough)
        self.offer(solved.classifier)
        return solved

    def finish(self) -> None:
        """Solve the best clustering's SVM in full, and make its zeros exact."""
        data, self.reserve = self.data, self.reserve / 5
        classifier, free = self.capped(self.best or self.by_rate)
        # Only on a large table is this last step long enough to be cut short.
        enough = self.hurried if self.large else convex.never
        solved = convex.prune(data, self.svm(classifier, self.subsolver, "refit", enough, free), enough)
        if self.best is not None and solved.objective > self.objective * (1 + 1e-6):
            self.message = "The last refit was cut short, so the weights are not quite the best for these clusters."
            return
        # A column without weight needs no more than one cluster.
        labels = classifier.labels.copy()
        for span, rules, used in zip(data.spans, data.rules, solved.classifier.used(), strict=False):
            if not used and not len(rules.apart):
                labels[span] = 0
        self.conclude(replace(solved.classifier, labels=labels))

    def conclude(self, classifier: Classifier) -> None:
        self.objective = np.inf
        self.offer(classifier)

    def outcome(self, problem: str) -> Outcome:
        """The run's outcome, with the objective of the classifier that is returned."""
        bound = min(self.bound, self.objective)
        met = relative_gap(self.objective, bound) <= self.gap
        outcome = self.run.finish(problem, Status.OPTIMAL if met else self.limit or Status.FEASIBLE, self.message)
        # What a solver reported on its way may have leaned on its tolerances.
        trace = [
            Progress(seconds, None if upper is None else max(upper, self.objective), min(lower, bound))
            for seconds, upper, lower in outcome.trace
        ]
        return replace(outcome, objective=self.objective, bound=bound, trace=trace)
