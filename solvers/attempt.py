"""One solve of a compiled problem, from its start to its final answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf

import numpy as np

from optrank.model import Status

from .backend import Answer, Task
from .engine import Engine
from .incumbent import Incumbent
from .referee import Referee
from .starts import complete, objection
from .tracker import within


@dataclass
class Verdict:
    """A final answer, with the engine's accounts and anything wrong with the start."""

    answer: Answer
    route: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    complaint: str = ""


def accept_start(incumbent: Incumbent, task: Task) -> str:
    """Keep a whole, feasible start, before anything can go wrong. Returns what is wrong with one that is not."""
    if task.start is None:
        return ""
    complaint = objection(incumbent.problem, task.start)
    if not complaint:
        incumbent.offer(task.start)
    # A basis is useful whether or not its point is still feasible.
    return complaint if task.basis is None else ""


def attempt(engine: Engine, incumbent: Incumbent, task: Task) -> Verdict:
    problem, start, complaint = incumbent.problem, task.start, ""
    if start is not None and incumbent.point is None and problem.has_integers:
        for values in start, np.where(problem.integer, start, np.nan):  # its integers alone may still lead to a point
            if not np.isnan(values).all() and not objection(problem, values):
                complaint = complete(values, engine, incumbent, task)
                break
    if incumbent.point is not None:
        start = incumbent.point
    elif start is not None:  # of use to a basis or a local solver
        start = None if problem.has_integers else problem.snapped(np.nan_to_num(start))
    answer = Referee(engine, incumbent).solve(task.but(start=start, report=incumbent.report))
    return verdict(engine, answer, complaint)


def verdict(engine: Engine, answer: Answer, complaint: str = "") -> Verdict:
    answer.nodes, answer.iterations = engine.nodes, engine.iterations
    return Verdict(answer, engine.route.copy(), engine.seconds.copy(), complaint)


def concluded(
    answer: Answer, incumbent: Incumbent, gap: float
) -> tuple[Status, np.ndarray | None, float | None, float]:
    """The status, point, objective and bound to show."""
    status, bound, (point, objective) = answer.status, answer.bound, incumbent.best
    if status == Status.UNBOUNDED:
        return status, None, None, -inf
    if status not in (Status.OPTIMAL, Status.INFEASIBLE, Status.LOCAL_OPTIMUM):
        bound = bound if incumbent.problem.quadratic else max(bound, incumbent.problem.bound_from_bounds())
        if status != Status.ERROR and within(gap, objective, bound):
            status = Status.OPTIMAL
    return status, point, objective, bound
