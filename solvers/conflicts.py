"""Why a model is infeasible."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from optrank.errors import ModelError, NoSolutionError, UnsupportedError
from optrank.model import Model, Problem, Status

from .backend import Task
from .engine import Engine
from .incumbent import Incumbent
from .interrupts import interruptibly
from .limits import Limits
from .referee import Referee
from .registry import Solver, backend_class
from .routing import automatic
from .tracker import Tracker


@dataclass(frozen=True)
class Conflict:
    """Constraints and bounds that cannot hold together, given which variables are whole numbers.

    Attributes
    ----------
    constraints : list of str
        Rows, such as `"capacity[2]"`.
    bounds : list of str
        Such as `"x[0] >= 0"`.
    minimal : bool
        Whether dropping any one of them is known to leave the rest feasible. A time limit can prevent that.
    """

    constraints: list[str]
    bounds: list[str]
    minimal: bool

    def __iter__(self) -> Any:
        return iter(self.constraints + self.bounds)

    def __len__(self) -> int:
        return len(self.constraints) + len(self.bounds)

    def __str__(self) -> str:
        title = "These cannot hold together" + ("" if self.minimal else " (some may not be needed)")
        return "\n  ".join([title + ":", *self])


def explain_infeasible(model: Model, solver: Solver = "auto", **limits: Any) -> Conflict:
    """A minimal set of an infeasible model's constraints and bounds that conflict.

    It works on any solver, by solving with parts of the model left out, and takes the limits of `solve`.
    """
    began, problem = time.monotonic(), model.compile().without_objective()
    engine = Engine(automatic(problem) if solver == "auto" else backend_class(solver))
    task = Limits.of(limits).task(began, problem.has_integers)

    def explain() -> Conflict:
        status = _status(problem, engine, task)
        if status in (Status.OPTIMAL, Status.LOCAL_OPTIMUM):
            raise ModelError("The model is feasible, so there is no conflict to explain.")
        if status != Status.INFEASIBLE:
            raise NoSolutionError(f"The model was not proven infeasible: the solve ended with status {status!r}.")
        return conflict_in(problem, engine, task)

    return interruptibly(explain, task.stop, engine.backend.interrupt)


def _status(problem: Problem, engine: Engine, task: Task) -> Status:
    return Referee(engine, Incumbent(problem, Tracker(0.0, 1.0, None, task.stop))).solve(task).status


def conflict_in(problem: Problem, engine: Engine, task: Task) -> Conflict:
    """Drop ever smaller runs of rows and bounds for as long as what is left stays infeasible."""
    problem, m, n = problem.without_objective(), problem.n_rows, problem.n_columns
    sides = np.concatenate([np.zeros(m), problem.lower, problem.upper])
    # The rows that define a maximum, and a binary's 0 and 1, are part of what the model means.
    fixed = np.concatenate(
        [np.zeros(m, bool), *(problem.binary & (b == v) for b, v in [(problem.lower, 0), (problem.upper, 1)])]
    )
    for epigraph in problem.epigraphs:
        fixed[epigraph.rows] = True
    kept, minimal = np.isfinite(sides), True

    def only(kept: np.ndarray) -> Problem:
        rows, lower, upper = np.split(kept, [m, m + n])
        return problem.but(
            row_lower=np.where(rows, problem.row_lower, -np.inf),
            row_upper=np.where(rows, problem.row_upper, np.inf),
            products=problem.products.where(rows[problem.products.row]),
            lower=np.where(lower, problem.lower, np.where(problem.binary, 0, -np.inf)),
            upper=np.where(upper, problem.upper, np.where(problem.binary, 1, np.inf)),
        )

    candidates = np.flatnonzero(kept & ~fixed)
    runs = [run for run in (candidates[candidates >= m], candidates[candidates < m]) if len(run)]
    while runs and not task.ended:
        run = runs.pop()
        kept[run] = False
        try:
            status = _status(only(kept), engine, task)
        except UnsupportedError:  # a bridge needs those bounds
            status = Status.ERROR
        if status != Status.INFEASIBLE:
            kept[run] = True
            if len(run) > 1:
                runs += np.array_split(run, 2)
            elif status not in (Status.OPTIMAL, Status.LOCAL_OPTIMUM):
                minimal = False
    found = np.flatnonzero(kept & ~fixed).tolist()
    bounds = [f"{problem.column_name((k - m) % n)} {'>=' if k < m + n else '<='} {sides[k]:g}" for k in found if k >= m]
    return Conflict([problem.row_name(k) for k in found if k < m], bounds, minimal and not runs)
