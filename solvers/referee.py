"""Checking a solver's answer, and putting a wrong one right."""

from __future__ import annotations

import heapq
import time
from dataclasses import replace
from math import inf

import numpy as np

from optrank.model import Problem, Status, relative_gap

from .backend import Answer, Task
from .bridges import OuterApproximation
from .engine import Engine
from .incumbent import Incumbent, verified
from .recession import has_improving_ray
from .tracker import within

LIMITS = {Status.TIME_LIMIT, Status.NODE_LIMIT, Status.ITERATION_LIMIT, Status.MEMORY_LIMIT, Status.INTERRUPTED}
_NO_OPTIMUM = {Status.UNBOUNDED, Status.INFEASIBLE_OR_UNBOUNDED}
_SLACK = 1e-4  # how far a point that uses up the tolerances may beat a true bound, relatively
_FAR = 1e4  # past this, an "optimum" may be a solver that has given up on an unbounded model
_MOST_BRANCHES = 500


class Referee:
    """Solves a problem until the answer holds up. Points go to the incumbent; the rest comes back as an `Answer`."""

    def __init__(self, engine: Engine, incumbent: Incumbent) -> None:
        self.engine, self.incumbent, self.problem = engine, incumbent, incumbent.problem

    def solve(self, task: Task) -> Answer:
        if self.engine.backend.uses_tangents and self._curved and self._ray(task):
            first = Answer(Status.INFEASIBLE_OR_UNBOUNDED)
        else:
            first = self._attempt(self.problem, task)
        if task.options and first.status == Status.OPTIMAL and first.point is not None:
            own_gap_met = within(2 * task.gap, self.problem.objective(first.point), first.bound)
            first.status = Status.OPTIMAL if own_gap_met else Status.FEASIBLE  # those options may have widened it
        answer = self._settled(first, task)
        if not self._holds(answer, task):
            answer = self._settled(self._repaired(answer, task), task)
        return replace(answer, start_used=first.start_used)

    def _attempt(self, problem: Problem, task: Task, cuts: bool = False) -> Answer:
        answer = self.engine.run(problem, task, cuts)
        began = time.monotonic()
        self.incumbent.offer(answer.point)
        if answer.status == Status.OPTIMAL and answer.point is not None and self._curved:
            # A global solver may put a box of its own around free factors, and call the edge of it optimal.
            far = (abs(answer.point) > _FAR) & np.isinf(np.where(answer.point > 0, problem.upper, problem.lower))
            if far.any():
                self.incumbent.offer(np.where(far, 2, 1) * answer.point)
        self.engine.seconds["check"] += time.monotonic() - began
        if answer.status == Status.INFEASIBLE:
            answer.bound = inf
        elif answer.status in _NO_OPTIMUM or not answer.bound < inf:
            answer.bound = -inf
        return answer

    def _refuted(self, bound: float, task: Task) -> bool:
        objective = self.incumbent.objective
        return objective is not None and bound > objective and relative_gap(objective, bound) > max(_SLACK, task.gap)

    def _holds(self, answer: Answer, task: Task) -> bool:
        if self._refuted(answer.bound, task) or answer.status in (Status.NUMERICAL_ERROR, Status.ERROR):
            return False
        if answer.status == Status.OPTIMAL:
            far = self._curved and answer.point is not None and abs(answer.point).max() > _FAR
            return within(task.gap, self.incumbent.objective, answer.bound) and not (far and self._ray(task))
        if answer.status in _NO_OPTIMUM:
            return self._ray(task) is not False
        if answer.status == Status.ITERATION_LIMIT and not task.options:
            return False  # the user set no such limit: the solver has stalled
        return answer.point is None or verified(self.problem, answer.point) is not None

    @property
    def _curved(self) -> bool:
        return bool(self.problem.quadratic or self.problem.products)

    def _ray(self, task: Task) -> bool | None:
        """Whether a convex objective falls without end, if there is a point; None where that is unknown."""
        if self.problem.model_class.endswith("NLP") or self.problem.indicators:
            return None
        return has_improving_ray(self.problem.but(epigraphs=()), task, self.engine.run)

    def _settled(self, answer: Answer, task: Task) -> Answer:
        """Tell infeasible from unbounded, which presolve can confuse, by solving without the objective."""
        doubtful = answer.status == Status.INFEASIBLE and self.problem.bound_from_bounds() == -inf
        if (answer.status in _NO_OPTIMUM or doubtful) and self.incumbent.point is None:
            if not (self.problem.cost.any() or self.problem.quadratic):
                return replace(answer, status=Status.INFEASIBLE, bound=inf)
            plain = Incumbent(self.problem.without_objective(), self.incumbent.tracker.silent())
            found = Referee(self.engine, plain).solve(task.aside())
            if found.status == Status.INFEASIBLE:
                return found
            self.incumbent.offer(plain.point)
        if answer.status not in _NO_OPTIMUM:
            return answer
        status = Status.INFEASIBLE_OR_UNBOUNDED if self.incumbent.point is None else Status.UNBOUNDED
        return replace(answer, status=status)

    def _repaired(self, answer: Answer, task: Task) -> Answer:
        if self._ray(task):
            return Answer(Status.INFEASIBLE_OR_UNBOUNDED, message=answer.message)
        if self._polish(answer, task) and self._holds(replace(answer, point=None), task):
            return answer
        bound = -inf if self._refuted(answer.bound, task) else answer.bound
        if answer.status in LIMITS - {Status.ITERATION_LIMIT}:
            return replace(answer, bound=bound)
        approximable = OuterApproximation.needed(self.problem, type(self.engine.backend))
        cuts_are_new = approximable and OuterApproximation.name not in self.engine.route
        for cuts in (False, True) if cuts_are_new else (False,):
            self.engine.note("tighter tolerances")
            again = self._attempt(self.problem, task.but(strict=True, start=self.incumbent.point, basis=None), cuts)
            self._polish(again, task)
            if self._refuted(bound, task):
                bound = -inf
            if not self._refuted(again.bound, task):
                again.bound = bound = max(bound, again.bound)
            if self._holds(again, task) or self._holds(replace(again, status=Status.OPTIMAL), task):
                return again
            answer = again if again.point is not None else answer
        if self.problem.has_integers and answer.point is not None and not task.ended:
            return self._branched(replace(answer, bound=bound), task)
        failure = Status.ERROR if answer.status == Status.ERROR else Status.NUMERICAL_ERROR
        message = f"The answer did not pass the check: {answer.message}"
        return Answer(task.ended or failure, bound=bound, message=message)

    def _polish(self, answer: Answer, task: Task) -> bool:
        """Where rounding has spoilt a point, fix its integers and solve for the rest."""
        problem, before = self.problem, self.incumbent.objective
        if answer.point is None or not problem.has_integers or problem.integer.all():
            return False
        if within(task.gap, before, answer.bound) or not np.isfinite(answer.point).all():
            return False
        self.engine.note("integers fixed")
        self._attempt(problem.fixed(problem.integer, problem.snapped(answer.point)), task.aside(strict=True, gap=1e-8))
        return self.incumbent.objective != before

    def _branched(self, root: Answer, task: Task) -> Answer:
        """Branch and bound on the integers that the solver lets leak through its tolerance."""
        self.engine.note("branching on leaks")
        waiting, closed = [(root.bound, 0, self.problem, root.point)], inf
        for count in range(_MOST_BRANCHES):
            if not waiting or within(task.gap, self.incumbent.objective, waiting[0][0]) or task.ended:
                break
            bound, _, problem, point = heapq.heappop(waiting)
            children = [] if point is None else _children(problem, point)
            if not children:
                closed = min(closed, bound)
            for k, child in enumerate(children):
                answer = self._attempt(child, task.aside(strict=True))
                self._polish(answer, task)
                if answer.status != Status.INFEASIBLE:
                    heapq.heappush(waiting, (max(bound, answer.bound), -2 * count - k - 1, child, answer.point))
        bound = min(closed, waiting[0][0] if waiting else inf)
        if self.incumbent.point is None and bound == inf:
            return Answer(Status.INFEASIBLE, bound=inf)
        if self._refuted(bound, task):
            bound = -inf
        if within(task.gap, self.incumbent.objective, bound):
            return Answer(Status.OPTIMAL, bound=bound)
        message = "The solver's answers did not pass the check, even with tighter tolerances and branching."
        return Answer(task.ended or Status.NUMERICAL_ERROR, bound=bound, message=message)


def _children(problem: Problem, point: np.ndarray) -> list[Problem]:
    """The two halves of the problem, split on the integer whose rounding moves a row the most."""
    free = problem.integer & (problem.lower < problem.upper)
    leak, broken_rows = abs(point - np.round(point)), problem.broken_rows(problem.snapped(point))
    if not free.any() or (leak[free].max() < 1e-14 and not len(broken_rows)):
        return []
    entries, reach = problem.matrix.tocoo(), np.ones(problem.n_columns)
    broken = np.isin(entries.row, broken_rows)
    np.maximum.at(reach, entries.col, abs(entries.data) * np.where(broken, 1, 1e-3))
    column = np.argmax(free * reach * (leak + 1e-15))
    split = min(max(np.floor(point[column]), problem.lower[column]), problem.upper[column] - 1)
    upper, lower = problem.upper.copy(), problem.lower.copy()
    upper[column], lower[column] = split, split + 1
    return [problem.but(upper=upper), problem.but(lower=lower)]
