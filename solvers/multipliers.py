"""Duals for a solver that gives none, from one linear program."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem, Status
from optrank.model.numbers import INFINITE

from .backend import Answer, Task


def multipliers(
    problem: Problem, x: np.ndarray, task: Task, solve: Callable[[Problem, Task], Answer]
) -> np.ndarray | None:
    """The duals at an optimum `x` of a continuous convex problem.

    This is the dual of the problem made linear at `x` and kept within a box around it: find multipliers that
    balance the gradient, paying for each by the slack of its row or bound.
    """
    n, terms, squares = problem.n_columns, problem.products, problem.quadratic
    gradient = problem.cost.copy()
    jacobian = problem.matrix
    for own, other in ((1, 2), (2, 1)):
        gradient += np.bincount(squares[own], squares.value * x[squares[other]], n)
        jacobian = jacobian + sp.csr_array((terms.value * x[terms[other]], (terms.row, terms[own])), jacobian.shape)
    activity, box = problem.activity(x), np.maximum(abs(x), 1)
    slack = np.concatenate(
        [
            activity - problem.row_lower,
            problem.row_upper - activity,
            np.minimum(x - problem.lower, box),
            np.minimum(problem.upper - x, box),
        ]
    )
    balance = sp.hstack([jacobian.T, -jacobian.T, sp.eye_array(n), -sp.eye_array(n)], "csr")
    real = slack < INFINITE
    size = len(slack)
    dual = Problem(
        np.maximum(np.where(real, slack, 0), 0),
        0.0,
        np.zeros(size),
        np.where(real, np.inf, 0),
        np.zeros(size, bool),
        balance,
        gradient,
        gradient,
    )
    answer = solve(dual, task.aside())
    if answer.status != Status.OPTIMAL or answer.point is None:
        return None
    return answer.point[: problem.n_rows] - answer.point[problem.n_rows : 2 * problem.n_rows]
