"""Gurobi, through gurobipy."""

from __future__ import annotations

from functools import cache
from math import inf
from typing import Any

import gurobipy
import numpy as np
from gurobipy import GRB

from optrank.errors import OptionError, SolverUnavailableError, TooLargeError
from optrank.model import Problem, Status
from optrank.model.result import Basis

from .backend import MODEL_CLASSES, Answer, Backend, Task
from .changes import Changes

_STATUS = {
    GRB.OPTIMAL: Status.OPTIMAL,
    GRB.INFEASIBLE: Status.INFEASIBLE,
    GRB.UNBOUNDED: Status.UNBOUNDED,
    GRB.INF_OR_UNBD: Status.INFEASIBLE_OR_UNBOUNDED,
    GRB.NODE_LIMIT: Status.NODE_LIMIT,
    GRB.ITERATION_LIMIT: Status.ITERATION_LIMIT,
    GRB.MEM_LIMIT: Status.MEMORY_LIMIT,
    GRB.INTERRUPTED: Status.INTERRUPTED,
    **dict.fromkeys((GRB.TIME_LIMIT, GRB.WORK_LIMIT), Status.TIME_LIMIT),
    **dict.fromkeys((GRB.SOLUTION_LIMIT, GRB.USER_OBJ_LIMIT, GRB.CUTOFF), Status.FEASIBLE),
}
_STRICT = {"FeasibilityTol": 1e-9, "OptimalityTol": 1e-9, "IntFeasTol": 1e-9, "IntegralityFocus": 1, "NumericFocus": 2}
_STRICT |= {"BarConvTol": 1e-10, "BarQCPConvTol": 1e-10, "BarHomogeneous": 1}
_LICENCE = (
    "Gurobi's size-limited licence allows 2,000 variables and 2,000 constraints, or 200 variables with quadratics"
)


def _environment() -> gurobipy.Env:
    try:
        return gurobipy.Env(params={"OutputFlag": 0})
    except gurobipy.GurobiError as error:
        raise SolverUnavailableError(f"Gurobi has no working licence: {error}") from None


class Gurobi(Backend):
    name = "gurobi"
    classes = frozenset(MODEL_CLASSES)
    indicators = True

    @classmethod
    def version(cls) -> str:
        cls.caveat()
        return ".".join(map(str, gurobipy.gurobi.version()))

    @classmethod
    @cache
    def caveat(cls) -> str:
        with _environment() as environment, gurobipy.loadModel(env=environment, numvars=2001, numconstrs=0) as probe:
            try:
                probe.optimize()
            except gurobipy.GurobiError:
                return _LICENCE
        return ""

    @classmethod
    def check(cls, problem: Problem) -> None:
        most = 200 if problem.quadratic or problem.products else 2000
        if cls.caveat() and (problem.n_columns > most or problem.n_rows - len(problem.indicators.row) > 2000):
            raise _too_large(problem)

    def __init__(self) -> None:
        self.environment = _environment()  # its own, so that threads do not share one
        self.gurobi: Any = None

    def load(self) -> None:
        p = self.problem
        linear = np.ones(p.n_rows, bool)
        linear[p.products.row] = linear[p.indicators.row] = False
        # Gurobi's rows have one side each, so a range becomes two. Row k of Gurobi's is row `origin[k]` of ours.
        self.origin, senses, sides = _one_sided(p, np.flatnonzero(linear))
        self.plain = np.array_equal(self.origin, np.arange(p.n_rows))
        matrix = (p.matrix if self.plain else p.matrix[self.origin]).tocsc()
        self.gurobi = gurobipy.loadModel(
            env=self.environment,
            numvars=p.n_columns,
            numconstrs=len(self.origin),
            objcon=p.offset,
            obj=p.cost,
            lb=p.lower,
            ub=p.upper,
            vtype=_kinds(p),
            constr_csc=(matrix.data, matrix.indices, matrix.indptr),
            sense=senses,
            rhs=sides,
            qobj_coo=(p.quadratic.value, (p.quadratic.first, p.quadratic.second)) if p.quadratic else None,
        )
        self.curved: list[int] = []
        if not linear.all():
            self._add_special(np.flatnonzero(~linear))

    def _add_special(self, rows: np.ndarray) -> None:
        p, x = self.problem, self.gurobi.getVars()
        for row, sense, side in zip(*_one_sided(p, rows), strict=True):
            span = slice(*p.matrix.indptr[row : row + 2])
            body = gurobipy.LinExpr(p.matrix.data[span].tolist(), [x[k] for k in p.matrix.indices[span]])
            if terms := p.products.of_row(row):
                body = gurobipy.QuadExpr(body)
                body.addTerms(terms.value.tolist(), [x[k] for k in terms.first], [x[k] for k in terms.second])
                self.gurobi.addQConstr(body, str(sense), side)
                self.curved.append(row)
            else:
                k = np.searchsorted(p.indicators.row, row)
                self.gurobi.addGenConstrIndicator(
                    x[p.indicators.column[k]], bool(p.indicators.active[k]), body, str(sense), side
                )

    def update(self, changes: Changes) -> bool:
        gurobi, p, old = self.gurobi, self.problem, changes.old
        origin, senses, sides = _one_sided(p, np.arange(p.n_rows))
        if not self.plain or len(origin) > p.n_rows:
            return False
        rows, columns, kinds = gurobi.getConstrs(), changes.new_columns, _kinds(p)
        for k in range(old.n_columns, p.n_columns):
            span = slice(*columns.indptr[k - old.n_columns :][:2])
            entries = gurobipy.Column(columns.data[span].tolist(), [rows[row] for row in columns.indices[span]])
            gurobi.addVar(p.lower[k], p.upper[k], p.cost[k], str(kinds[k]), column=entries)
        gurobi.update()
        x = gurobi.getVars()
        if p.n_rows > old.n_rows:
            gurobi.addMConstr(changes.new_rows, x, senses[old.n_rows :], sides[old.n_rows :])
        for targets, where, attributes in (
            (x, changes.costs, {"Obj": p.cost}),
            (x, np.union1d(changes.bounds, changes.kinds), {"LB": p.lower, "UB": p.upper, "VType": kinds}),
            (rows, changes.sides, {"Sense": senses, "RHS": sides}),
        ):
            for name, values in attributes.items():
                gurobi.setAttr(name, [targets[k] for k in where], values[where].tolist())
        gurobi.ObjCon, self.origin = p.offset, origin
        return True

    def solve(self, task: Task) -> Answer:
        gurobi, p = self.gurobi, self.problem
        gurobi.update()
        convex = not p.has_integers and p.model_class != "NLP"
        self._configure(task)
        if task.strict:
            gurobi.reset()
        start_used = self._start(task, convex)
        try:
            self._optimize(task, convex)
        except gurobipy.GurobiError as error:
            if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
                raise _too_large(p) from None
            return Answer(
                Status.MEMORY_LIMIT if error.errno == GRB.Error.OUT_OF_MEMORY else Status.ERROR, message=str(error)
            )
        if gurobi.Status == GRB.INTERRUPTED and not task.stop.is_set():
            raise KeyboardInterrupt  # Gurobi has taken the signal for itself

        answer = Answer(_STATUS.get(gurobi.Status, Status.NUMERICAL_ERROR), message=f"Gurobi status {gurobi.Status}")
        answer.start_used, answer.nodes = start_used, int(gurobi.NodeCount)
        answer.iterations = int(gurobi.IterCount + gurobi.BarIterCount)
        if gurobi.SolCount:
            answer.point = np.array(gurobi.getAttr("X"))
        if not convex:
            answer.bound = _finite(getattr(gurobi, "ObjBound", gurobi.ObjVal if answer.status == "optimal" else -inf))
        elif answer.status == Status.OPTIMAL:
            answer.bound = gurobi.ObjVal
            answer.duals = self._duals() if task.duals else None
            answer.basis = self._basis()
        return answer

    def _configure(self, task: Task) -> None:
        self.gurobi.resetParams()
        options: dict[str, Any] = {
            "LogToConsole": 0,
            "OutputFlag": int(task.log is not None),
            "Threads": task.threads,
            "Seed": task.seed,
        }
        options |= {"MIPGap": task.gap, "MIPGapAbs": task.gap, "NodeLimit": task.node_limit or inf}
        options |= {"TimeLimit": task.remaining, "QCPDual": int(task.duals), "BarQCPConvTol": 1e-8}
        for name, value in (options | (_STRICT if task.strict else {}) | dict(task.options)).items():
            try:
                if name in task.options and self.gurobi.getParamInfo(name) is None:
                    raise TypeError
                self.gurobi.setParam(name, value)
            except (gurobipy.GurobiError, TypeError, ValueError):
                raise OptionError(f"Gurobi has no parameter {name!r} that takes the value {value!r}.") from None

    def _start(self, task: Task, convex: bool) -> bool:
        gurobi, p = self.gurobi, self.problem
        if task.start is None or (convex and p.model_class != "LP"):
            return False
        if convex and task.basis is not None and self.plain:
            columns, rows = task.basis.places(p, task.start)
            gurobi.setAttr("VBasis", gurobi.getVars(), np.array([-1, -2, -3, 0])[columns].tolist())
            gurobi.setAttr("CBasis", gurobi.getConstrs(), np.where(rows == 3, 0, -1).tolist())
        else:
            gurobi.setAttr("PStart" if convex else "Start", gurobi.getVars(), task.start.tolist())
        return True

    def _optimize(self, task: Task, convex: bool) -> None:
        at = GRB.Callback
        x = [] if convex else self.gurobi.getVars()

        def listen(gurobi: Any, where: int) -> None:
            if where == at.MIPSOL:
                task.report(np.array(gurobi.cbGetSolution(x)), -inf)
            elif where == at.MIP:
                task.report(None, _finite(gurobi.cbGet(at.MIP_OBJBND)))
            elif task.log:
                task.log(gurobi.cbGet(at.MSG_STRING))
            if task.stop.is_set():
                gurobi.terminate()

        wheres = ([] if convex else [at.MIP, at.MIPSOL]) + ([at.MESSAGE] if task.log else [])
        self.gurobi.optimize(*((listen, wheres) if wheres else ()))

    def _duals(self) -> np.ndarray | None:
        try:
            values = self.gurobi.getAttr("Pi") + (self.gurobi.getAttr("QCPi") if self.curved else [])
        except (gurobipy.GurobiError, AttributeError):  # it gives up on some degenerate cones
            return None
        return np.bincount(np.array([*self.origin, *self.curved], int), values, self.problem.n_rows)

    def _basis(self) -> Basis | None:
        if not self.plain or self.problem.quadratic:
            return None
        try:
            return Basis(*(np.array(self.gurobi.getAttr(name)) == GRB.BASIC for name in ("VBasis", "CBasis")))
        except (gurobipy.GurobiError, AttributeError):  # a barrier solve with no crossover
            return None

    def interrupt(self) -> None:
        if self.gurobi is not None:
            self.gurobi.terminate()


def _one_sided(p: Problem, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some rows and then again those that are ranges, with a sense and a side for each."""
    lower, upper = p.row_lower[rows], p.row_upper[rows]
    floor, ranged = (lower > -inf) & (upper == inf), (lower > -inf) & (upper < inf) & (lower != upper)
    senses = np.concatenate([np.where(floor, ">", np.where(lower == upper, "=", "<")), np.full(ranged.sum(), ">")])
    return np.concatenate([rows, rows[ranged]]), senses, np.concatenate([np.where(floor, lower, upper), lower[ranged]])


def _kinds(p: Problem) -> np.ndarray:
    return np.array(["C", "I", "B"]).take(p.integer.view(np.uint8) + p.binary if p.has_integers else p.integer)


def _finite(bound: float) -> float:
    return bound if abs(bound) < GRB.INFINITY else -inf


def _too_large(p: Problem) -> TooLargeError:
    return TooLargeError(f"{_LICENCE}; this model has {p.n_columns:,} variables and {p.n_rows:,} constraints.")
