"""A backend with a problem in it, and the way there through the bridges."""

from __future__ import annotations

import time
from functools import partial
from math import inf

import numpy as np

from optrank.errors import UnsupportedError
from optrank.model import Problem, Status
from optrank.model.problem import TOLERANCE

from .backend import Answer, Backend, Task
from .changes import Changes
from .multipliers import multipliers
from .routing import route


class Engine:
    """Solves one problem after another, sending the backend only what has changed."""

    def __init__(self, backend: type[Backend]) -> None:
        self.backend = backend()
        self.loaded: Problem | None = None
        self.begin(None)

    def begin(self, permute: int | None) -> None:
        """Start the accounts of one `solve`."""
        self.permute = permute
        self.route: list[str] = []
        self.seconds = {"load": 0.0, "solve": 0.0, "check": 0.0}
        self.nodes = self.iterations = 0

    def note(self, *steps: str) -> None:
        self.route += [step for step in steps if step not in self.route]

    def run(self, problem: Problem, task: Task, cuts: bool = False) -> Answer:
        """The backend's answer, unchecked, in the problem's own columns and rows."""
        began = time.monotonic()
        bridges = route(problem, type(self.backend), self.permute, cuts)
        self.seconds["load"] += time.monotonic() - began
        if task.node_limit is not None and problem.has_integers and not self.backend.node_limits:
            raise UnsupportedError(f"{self.backend.name} has no node limit.")
        self.note(*(bridge.name for bridge in bridges))
        solve = self._call
        for bridge in reversed(bridges):
            solve = partial(bridge.solve, solve)
        return solve(problem, task)

    def load(self, problem: Problem) -> None:
        began, old, self.loaded = time.monotonic(), self.loaded, None
        if problem is not old:
            self.backend.problem = problem
            changes = None if old is None else Changes.between(old, problem)
            if changes is None or not self.backend.update(changes):
                self.backend.load()
        self.loaded = problem
        self.seconds["load"] += time.monotonic() - began

    def _call(self, problem: Problem, task: Task) -> Answer:
        if obvious := _obvious(problem):
            return obvious
        if not task.ended:
            self.load(problem)
        if task.ended:
            return Answer(task.ended)
        began = time.monotonic()
        try:
            answer = self.backend.solve(task)
            lacks_duals = task.duals and answer.duals is None and answer.status == Status.OPTIMAL
            if lacks_duals and answer.point is not None and problem.model_class in ("LP", "QP", "QCP"):
                answer.duals = multipliers(problem, answer.point, task, Engine(type(self.backend)).run)
        except BaseException:
            self.loaded = None
            raise
        finally:
            self.seconds["solve"] += time.monotonic() - began
        self.nodes += answer.nodes
        self.iterations += answer.iterations
        return answer


def _obvious(problem: Problem) -> Answer | None:
    """The answer where bounds cross or there is nothing to choose, on which solvers disagree."""
    empty = problem.matrix.indptr[1:] == problem.matrix.indptr[:-1]
    broken = problem.row_lower > problem.row_upper
    if empty.any():
        empty[problem.products.row] = False
        broken |= empty & ((problem.row_lower > TOLERANCE) | (problem.row_upper < -TOLERANCE))
    broken[problem.indicators.row] = False
    if broken.any() or (problem.lower > problem.upper).any():
        return Answer(Status.INFEASIBLE, bound=inf, message="A row or a variable can take no value within its bounds.")
    if not problem.n_columns:
        return Answer(Status.OPTIMAL, np.empty(0), problem.offset, np.zeros(problem.n_rows))
    return None
