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
    for own, other in (squares.first, squares.second), (squares.second, squares.first):
        gradient += np.bincount(own, squares.value * x[other], n)
    for own, other in (terms.first, terms.second), (terms.second, terms.first):
        jacobian = jacobian + sp.csr_array((terms.value * x[other], (terms.row, own)), jacobian.shape)
    activity, box = problem.activity(x), np.maximum(abs(x), 1)
    in_rows = activity - problem.row_lower, problem.row_upper - activity
    slack = np.concatenate([*in_rows, np.minimum(x - problem.lower, box), np.minimum(problem.upper - x, box)])
    real = slack < INFINITE
    dual = Problem(
        cost=np.maximum(np.where(real, slack, 0), 0),
        offset=0.0,
        lower=np.zeros(len(slack)),
        upper=np.where(real, np.inf, 0),
        integer=np.zeros(len(slack), bool),
        matrix=sp.hstack([jacobian.T, -jacobian.T, sp.eye_array(n), -sp.eye_array(n)], "csr"),
        row_lower=gradient,
        row_upper=gradient,
    )
    answer = solve(dual, task.aside())
    if answer.status != Status.OPTIMAL or answer.point is None:
        return None
    return answer.point[: problem.n_rows] - answer.point[problem.n_rows : 2 * problem.n_rows]
