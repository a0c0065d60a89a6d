"""The best point that has passed the check."""

from __future__ import annotations

from math import inf, isfinite

import numpy as np

from optrank.model import Problem
from optrank.model.problem import TOLERANCE

from .tracker import Tracker


def verified(problem: Problem, point: np.ndarray | None) -> np.ndarray | None:
    """The point with its integers rounded and within its bounds, if it then meets every row."""
    if point is None or np.shape(point) != (problem.n_columns,) or not isfinite(np.sum(point)):
        return None
    if not len(problem.broken_rows(inside := problem.snapped(point))):
        return inside
    # Many moves of a hair each can add up to break a row, so bounds too have their tolerance.
    near = problem.snapped(point, TOLERANCE * ~problem.integer)
    return None if np.array_equal(near, inside) or len(problem.broken_rows(near)) else near


class Incumbent:
    def __init__(self, problem: Problem, tracker: Tracker) -> None:
        self.problem, self.tracker = problem, tracker
        self.best: tuple[np.ndarray, float] | tuple[None, None] = None, None  # one field: two threads read it

    @property
    def point(self) -> np.ndarray | None:
        return self.best[0]

    @property
    def objective(self) -> float | None:
        return self.best[1]

    def offer(self, point: np.ndarray | None, bound: float = -inf) -> None:
        """Keep a point if it is feasible and no worse."""
        point, objective = verified(self.problem, point), None
        if point is not None:
            objective = self.problem.objective(point)
            if self.objective is None or objective <= self.objective:
                self.best = point, objective
        self.tracker.improve(objective, bound)

    def report(self, point: np.ndarray | None, bound: float) -> None:
        self.offer(point, bound if bound < inf else -inf)
