"""Clarabel, which solves `min ½ x'Px + q'x` with `b - Ax` in a product of cones."""

from __future__ import annotations

from typing import Any

import clarabel
import numpy as np
import scipy.sparse as sp

from optrank.errors import OptionError
from optrank.model import Problem, Status
from optrank.model.numbers import INFINITE

from .backend import Answer, Backend, Task

_STATUS = {
    "Solved": Status.OPTIMAL,
    "PrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
    "MaxIterations": Status.ITERATION_LIMIT,
    "MaxTime": Status.TIME_LIMIT,
    "CallbackTerminated": Status.INTERRUPTED,
}
_STRICT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11, "max_iter": 500}
_STRICT |= {"max_step_fraction": 0.9, "tol_infeas_abs": 1e-12, "tol_infeas_rel": 1e-12}


class Clarabel(Backend):
    name = "clarabel"
    classes = frozenset({"LP", "QP", "QCP"})

    @classmethod
    def version(cls) -> str:
        return clarabel.__version__

    def load(self) -> None:
        p, n = self.problem, self.problem.n_columns
        lower, upper = np.concatenate([p.row_lower, p.lower]), np.concatenate([p.row_upper, p.upper])
        lower[p.products.row], upper[p.products.row] = -np.inf, np.inf
        equal = lower == upper
        groups = [np.flatnonzero(rows) for rows in (equal, ~equal & (upper < INFINITE), ~equal & (lower > -INFINITE))]
        # Cone row k is `sign[k]` times row `origin[k]`, where the bounds count as further rows.
        self.origin, self.sign = np.concatenate(groups), np.repeat([1.0, 1.0, -1.0], [len(rows) for rows in groups])
        self.b = np.where(self.sign > 0, upper[self.origin], -lower[self.origin])
        self.cones = [clarabel.ZeroConeT(len(groups[0])), clarabel.NonnegativeConeT(len(groups[1]) + len(groups[2]))]
        rows, columns = p.matrix, np.arange(n, dtype=p.matrix.indices.dtype)
        arrays = (rows.data, np.ones(n)), (rows.indices, columns), (rows.indptr, rows.nnz + 1 + columns)
        matrix = sp.csr_array(tuple(map(np.concatenate, arrays)), (p.n_rows + n, n))[self.origin]
        matrix.data *= self.sign.repeat(np.diff(matrix.indptr))
        if p.products:
            matrix = self._with_cones(matrix, p)
        self.A = matrix.tocsc()
        self.P = p.quadratic.hessian(n).tocsc()

    def _with_cones(self, linear: sp.csr_array, p: Problem) -> sp.csr_array:
        """Add each convex row `‖Fx‖² <= r`, for `r = b - a'x`, as `‖(r/s - s, 2Fx)‖ <= r/s + s`."""
        squares = p.forms.squares
        factor, owner = squares.factor[squares.row < p.n_rows], squares.row[squares.row < p.n_rows]
        rows, counts = np.unique(owner, return_counts=True)
        sign = np.where(p.row_upper[rows] < np.inf, 1.0, -1.0)
        b = np.where(sign > 0, p.row_upper[rows], -p.row_lower[rows])
        constant = (np.diff(p.matrix.indptr)[rows] == 0) & (b > 0)
        s = np.sqrt(np.where(constant, b, np.maximum(abs(b), 1)))  # so that the two factors are alike in size
        slope = sp.diags_array(sign / s) @ p.matrix[rows]
        order = np.argsort(np.concatenate([rows, rows, owner]), kind="stable")
        none = np.zeros(len(owner))
        self.origin = np.concatenate([self.origin, np.concatenate([rows, rows, owner])[order]])
        self.sign = np.concatenate([self.sign, np.concatenate([sign / s, sign / s, none])[order]])
        self.b = np.concatenate([self.b, np.concatenate([b / s + s, b / s - s, none])[order]])
        self.cones += [clarabel.SecondOrderConeT(count + 2) for count in counts]
        return sp.vstack([linear, sp.vstack([slope, slope, -2 * factor], "csr")[order]], "csr")

    def solve(self, task: Task) -> Answer:
        p, settings = self.problem, clarabel.DefaultSettings()
        options: dict[str, Any] = {
            "verbose": task.log is not None,
            "max_threads": task.threads,
            "time_limit": task.remaining,
        }
        if not task.strict:  # with its default of 1e-8, the last step often fails on SVMs and dense programs
            options["static_regularization_constant"] = 1e-7
        options |= dict.fromkeys(("tol_gap_abs", "tol_gap_rel"), min(1e-8, max(task.gap / 10, 1e-12)))
        for name, value in (options | (_STRICT if task.strict else {}) | dict(task.options)).items():
            try:
                setattr(settings, name, value)
            except (AttributeError, TypeError, OverflowError):
                raise OptionError(f"Clarabel has no setting {name!r} that takes the value {value!r}.") from None
        try:
            solver = clarabel.DefaultSolver(self.P, p.cost, self.A, self.b, self.cones, settings)
        except Exception as error:  # Clarabel has no class of its own for them
            raise OptionError(f"Clarabel refuses its settings: {error}") from None
        solver.print_to_buffer()
        solver.set_termination_callback(lambda _: task.stop.is_set())
        found = solver.solve()
        if task.log:
            task.log(solver.get_print_buffer())

        ended = str(found.status)
        answer = Answer(_STATUS.get(ended, Status.NUMERICAL_ERROR), iterations=found.iterations, message=ended)
        # Short of the tightest tolerances, it may still be well within ours.
        if ended == "AlmostSolved" and found.r_dual < 1e-7:
            answer.status = Status.OPTIMAL
        if "Infeasible" not in ended:
            answer.point = np.array(found.x)
        if answer.status == Status.OPTIMAL:
            answer.bound = min(found.obj_val_dual, found.obj_val) + p.offset
            if task.duals:
                answer.duals = np.bincount(self.origin, -self.sign * np.array(found.z), p.n_rows)[: p.n_rows]
        return answer
