"""Whether a convex quadratic problem is unbounded, from linear programs over its directions."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from optrank.model import Problem, Status

from .backend import Answer, Task


def has_improving_ray(problem: Problem, task: Task, solve: Callable[[Problem, Task], Answer]) -> bool | None:
    """Whether the objective falls without end, given that there is a point. None if a limit comes first.

    Along a ray no square may grow. A row that such a ray slackens at no cost can be met whatever else happens,
    so it is dropped and the search repeats: `min -x` with `x² <= y` is unbounded, though on no straight line.
    """
    if problem.bound_from_bounds() > -np.inf:
        return False
    squares, n = problem.forms.squares, problem.n_columns
    curved = np.unique(problem.products.row)
    side = np.where(problem.row_upper[curved] < np.inf, 1.0, -1.0)
    kept = np.ones(problem.n_rows + 1, bool)
    cost = problem.cost / max(abs(problem.cost).max(), 1e-300)
    while True:
        cone = Problem(
            cost=cost,
            offset=0.0,
            lower=np.where(problem.lower > -np.inf, 0.0, -1.0),
            upper=np.where(problem.upper < np.inf, 0.0, 1.0),
            integer=np.zeros(n, bool),
            matrix=problem.matrix,
            row_lower=np.where(kept[:-1] & (problem.row_lower > -np.inf), 0.0, -np.inf),
            row_upper=np.where(kept[:-1] & (problem.row_upper < np.inf), 0.0, np.inf),
        ).with_rows(squares.factor[kept[squares.row]], 0.0, 0.0)
        steepest = solve(cone, task.aside(strict=True))
        if steepest.status != Status.OPTIMAL or steepest.point is None:
            return None
        if cost @ steepest.point < -1e-7:
            return _holds(cone, steepest.point)
        slopes = sp.diags_array(side * kept[curved]) @ problem.matrix[curved]
        if not slopes.count_nonzero():
            return False
        slackest = solve(cone.with_rows(cost[None], -np.inf, 0.0).but(cost=slopes.sum(0)), task.aside(strict=True))
        if slackest.status != Status.OPTIMAL or slackest.point is None:
            return None
        slackened = curved[slopes @ slackest.point < -1e-6]
        if not len(slackened):
            return False
        kept[slackened] = False


def _holds(cone: Problem, ray: np.ndarray) -> bool:
    """Whether a ray meets each row relative to the row's own terms: however small, an excess grows without end."""
    ray = np.where(abs(ray) > 1e-7, ray, 0)
    activity = cone.matrix @ ray
    excess = np.maximum(cone.row_lower - activity, activity - cone.row_upper)
    return bool((excess <= 1e-5 * (abs(cone.matrix) @ abs(ray))).all())
