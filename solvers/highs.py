"""HiGHS, through highspy."""

from __future__ import annotations

from math import inf
from typing import Any

import highspy
import numpy as np

from optrank.errors import OptionError, UnsupportedError
from optrank.model import Status
from optrank.model.result import Basis

from .backend import Answer, Backend, Task
from .changes import Changes

_Ended, _Event, _Place = highspy.HighsModelStatus, highspy.cb.HighsCallbackType, highspy.HighsBasisStatus
_ERROR = highspy.HighsStatus.kError
_STATUS = {
    _Ended.kOptimal: Status.OPTIMAL,
    _Ended.kInfeasible: Status.INFEASIBLE,
    _Ended.kUnbounded: Status.UNBOUNDED,
    _Ended.kUnboundedOrInfeasible: Status.INFEASIBLE_OR_UNBOUNDED,
    _Ended.kTimeLimit: Status.TIME_LIMIT,
    _Ended.kIterationLimit: Status.ITERATION_LIMIT,
    _Ended.kSolutionLimit: Status.NODE_LIMIT,
    _Ended.kMemoryLimit: Status.MEMORY_LIMIT,
    _Ended.kInterrupt: Status.INTERRUPTED,
    _Ended.kObjectiveBound: Status.FEASIBLE,
    _Ended.kObjectiveTarget: Status.FEASIBLE,
}
_STRICT = {
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "mip_feasibility_tolerance": 1e-9,
    "ipm_optimality_tolerance": 1e-10,
}
_INTERRUPTS = (_Event.kCallbackSimplexInterrupt, _Event.kCallbackIpmInterrupt, _Event.kHighsCallbackQpInterrupt)
_FEASIBLE, _BY_ROW, _MINIMIZE, _TRIANGLE = 2, 2, 1, 1


class Highs(Backend):
    name = "highs"
    classes = frozenset({"LP", "MILP", "QP"})

    @classmethod
    def version(cls) -> str:
        return highspy.Highs().version()

    def __init__(self) -> None:
        self.highs = highspy.Highs()
        self._set: dict[str, Any] = {}
        self._configure({})

    def _configure(self, options: dict[str, Any]) -> None:
        # By default HiGHS drops entries below 1e-9 and refuses those from 1e15.
        options = {"output_flag": False, "small_matrix_value": 1e-12, "large_matrix_value": 1e20} | options
        if self._set.keys() - options.keys():
            self.highs.resetOptions()
        for name, value in options.items():
            self._set[name] = value
            if self.highs.setOptionValue(name, value) == _ERROR:
                raise OptionError(f"HiGHS has no option {name!r} that takes the value {value!r}.")

    def load(self) -> None:
        p, rows = self.problem, self.problem.matrix
        sizes = p.n_columns, p.n_rows, rows.nnz
        arrays = p.cost, p.lower, p.upper, p.row_lower, p.row_upper, rows.indptr, rows.indices, rows.data
        if self.highs.passModel(*sizes, _BY_ROW, _MINIMIZE, p.offset, *arrays, p.integer.astype(np.int32)) == _ERROR:
            raise UnsupportedError("highs cannot take this model: it has a number of 1e20 or more.")
        if p.quadratic:
            upper = p.quadratic.hessian(p.n_columns)  # by rows, which is the lower triangle by columns
            self.highs.passHessian(p.n_columns, upper.nnz, _TRIANGLE, upper.indptr, upper.indices, upper.data)

    def update(self, changes: Changes) -> bool:
        highs, p, (old, columns, rows, costs, bounds, kinds, sides) = self.highs, self.problem, changes
        if p.quadratic:
            return False
        n, m, done = old.n_columns, old.n_rows, [highs.changeObjectiveOffset(p.offset)]
        if p.n_columns > n:
            entries = columns.nnz, columns.indptr, columns.indices, columns.data
            done.append(highs.addCols(p.n_columns - n, p.cost[n:], p.lower[n:], p.upper[n:], *entries))
            kinds = np.concatenate([kinds, n + np.flatnonzero(p.integer[n:])])
        if p.n_rows > m:
            entries = rows.nnz, rows.indptr, rows.indices, rows.data
            done.append(highs.addRows(p.n_rows - m, p.row_lower[m:], p.row_upper[m:], *entries))
        for change, where, arrays in (
            (highs.changeColsCost, costs, [p.cost]),
            (highs.changeColsBounds, bounds, [p.lower, p.upper]),
            (highs.changeColsIntegrality, kinds, [p.integer.view(np.uint8)]),
            (highs.changeRowsBounds, sides, [p.row_lower, p.row_upper]),
        ):
            if len(where):
                done.append(change(len(where), where, *(array[where] for array in arrays)))
        return _ERROR not in done

    def solve(self, task: Task) -> Answer:
        highs, p = self.highs, self.problem
        options: dict[str, Any] = {"threads": task.threads, "random_seed": task.seed}
        if p.has_integers:
            options |= {"mip_rel_gap": task.gap, "mip_abs_gap": task.gap, "mip_max_nodes": task.node_limit or 2**31 - 1}
        if p.quadratic:  # the active-set method is unreliable, and so only the second try
            options["solver"] = "qpasm" if task.strict else "hipo"
        if p.quadratic and highs.getNumCol() == p.n_columns:
            # HiPO crashes the process on a QP in which no row binds a variable, so there is always one.
            highs.addCol(0, 0, 1, 0, [], [])
            highs.addRow(-inf, 2, 1, [p.n_columns], [1])
        if task.log:
            options |= {"output_flag": True, "log_to_console": False}
        # The clock of a linear program runs on over re-solves; that of a search starts anew.
        options["time_limit"] = task.remaining + (0 if p.has_integers else highs.getRunTime())
        self._configure(options | (_STRICT if task.strict else {}) | dict(task.options))
        if task.strict:
            highs.clearSolver()
        start_used = self._start(task)
        self._listen(task)
        highs.resetThreadScheduler(True)  # or the thread's first solve would fix the number of threads
        highs.run()
        highs.resetThreadScheduler(True)

        ended, info = highs.getModelStatus(), highs.getInfo()
        answer = Answer(_STATUS.get(ended, Status.NUMERICAL_ERROR), message=highs.modelStatusToString(ended))
        answer.start_used, answer.nodes = start_used, max(info.mip_node_count, 0)
        counts = info.simplex_iteration_count, info.ipm_iteration_count, info.qp_iteration_count
        answer.iterations = sum(max(count, 0) for count in counts)
        if info.primal_solution_status == _FEASIBLE or answer.status == Status.OPTIMAL:
            solution = highs.getSolution()
            answer.point = np.array(solution.col_value)[: p.n_columns]
        if p.has_integers:
            answer.bound = info.mip_dual_bound if info.valid and answer.status != Status.NUMERICAL_ERROR else -inf
        elif answer.status == Status.OPTIMAL:
            answer.bound = info.objective_function_value
            answer.duals = np.array(solution.row_dual)[: p.n_rows] if task.duals else None
            answer.basis = self._basis() if info.basis_validity and not p.quadratic else None
        return answer

    def _start(self, task: Task) -> bool:
        p = self.problem
        if task.start is None or p.quadratic:
            return False
        if task.basis is None:
            return self.highs.setSolution(p.n_columns, np.arange(p.n_columns), task.start) != _ERROR
        basis, places = highspy.HighsBasis(), np.array([_Place.kLower, _Place.kUpper, _Place.kZero, _Place.kBasic])
        basis.col_status, basis.row_status = (places[codes].tolist() for codes in task.basis.places(p, task.start))
        basis.alien = True  # HiGHS then repairs a basis that is singular or of the wrong size
        return self.highs.setBasis(basis) != _ERROR

    def _basis(self) -> Basis | None:
        p = self.problem
        if not p.matrix.nnz:
            return None
        status, basic = self.highs.getBasicVariables()
        basis = Basis(np.zeros(p.n_columns, bool), np.zeros(p.n_rows, bool))
        basis.columns[basic[basic >= 0]] = basis.rows[-1 - basic[basic < 0]] = True
        return None if status == _ERROR else basis

    def _listen(self, task: Task) -> None:
        def listen(event: int, text: str, progress: Any, request: Any, _: object) -> None:
            if event == int(_Event.kCallbackLogging):
                if task.log:
                    task.log(text)
            elif event == int(_Event.kCallbackMipImprovingSolution):
                task.report(np.array(progress.mip_solution), -inf)
            else:
                if event == int(_Event.kCallbackMipInterrupt):
                    task.report(None, progress.mip_dual_bound)
                request.user_interrupt = task.stop.is_set()

        self.highs.setCallback(listen, None)
        if task.log:
            self.highs.startCallback(_Event.kCallbackLogging)
        if self.problem.has_integers:
            self.highs.startCallback(_Event.kCallbackMipImprovingSolution)
            self.highs.startCallback(_Event.kCallbackMipInterrupt)

    def interrupt(self) -> None:
        for event in _INTERRUPTS:  # only now: a call into Python at every pivot would slow the simplex method
            self.highs.startCallback(event)
