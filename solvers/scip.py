"""SCIP, through PySCIPOpt."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise, repeat
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt import SCIP_PARAMSETTING, Expr, ExprCons
from pyscipopt.scip import Term

from optrank.errors import OptionError
from optrank.model import Products, Status
from optrank.model.assembly import in_bulk
from optrank.model.numbers import INFINITE

from .backend import MODEL_CLASSES, Answer, Backend, Task
from .changes import Changes
from .scip_instances import Instance

_STATUS = {
    **dict.fromkeys(("optimal", "gaplimit"), Status.OPTIMAL),
    **dict.fromkeys(("nodelimit", "totalnodelimit", "stallnodelimit"), Status.NODE_LIMIT),
    **dict.fromkeys(("sollimit", "bestsollimit", "restartlimit", "primallimit", "duallimit"), Status.FEASIBLE),
    "infeasible": Status.INFEASIBLE,
    "unbounded": Status.UNBOUNDED,
    "inforunbd": Status.INFEASIBLE_OR_UNBOUNDED,
    "timelimit": Status.TIME_LIMIT,
    "memlimit": Status.MEMORY_LIMIT,
    "userinterrupt": Status.INTERRUPTED,
}
_IPOPT_OPTIONS = Path(__file__).with_name("scip_ipopt.opt")


@cache
def _nonlinear_threads(process: int) -> ThreadPoolExecutor:
    """SCIP's differentiation numbers each thread that ever calls it, and crashes the process at about the 64th."""
    return ThreadPoolExecutor(32, "optrank scip")


class Scip(Backend):
    name = "scip"
    classes = frozenset(MODEL_CLASSES)
    indicators = uses_tangents = True

    @classmethod
    def version(cls) -> str:
        scip = pyscipopt.Model(defaultPlugins=False)
        return f"{scip.getMajorVersion()}.{scip.getMinorVersion()}.{scip.getTechVersion()}"

    def __init__(self, column_names: Sequence[str] = (), row_names: Sequence[str] = ()) -> None:
        self.column_names, self.row_names = column_names, row_names  # only a file needs them
        self.instance: Instance | None = None

    @in_bulk()
    def load(self, maximize: bool = False) -> None:
        self.instance = None  # so that the old one can be used again at once
        self.instance = Instance()
        p, self.scip = self.problem, (scip := self.instance.scip)
        self.columns: list[Any] = []
        self.rows: list[Any] = []
        self._add_columns(0)
        self._add_rows(0)
        scip.addObjoffset(p.offset)
        if maximize:
            scip.setMaximize()
        self.epigraph = None
        if p.quadratic:
            self.epigraph = scip.addVar("quadobjvar", lb=None, obj=1)
            excess = self._quadratic(p.quadratic)
            excess += -self.epigraph
            scip.addCons(ExprCons(excess, lhs=0) if maximize else ExprCons(excess, rhs=0), "quadobj")

    def _add_columns(self, first: int) -> None:
        p, add = self.problem, self.scip.addVar
        kinds = np.where(p.integer[first:], "I", "C").tolist()
        numbers = (np.clip(array[first:], -INFINITE, INFINITE).tolist() for array in (p.lower, p.upper, p.cost))
        self.columns += map(add, self.column_names or repeat(""), kinds, *numbers)

    def _quadratic(self, products: Products) -> Expr:
        first, second, values = (field.tolist() for field in products[1:])
        x = {column: Term(self.columns[column]) for column in {*first, *second}}
        return Expr({x[i] * x[j]: value for i, j, value in zip(first, second, values, strict=True)})

    def _add_rows(self, first: int) -> None:
        p, column, add = self.problem, self.columns.__getitem__, self.scip.addConsLinear
        matrix = p.matrix[first:] if first else p.matrix
        special = {*p.products.row.tolist(), *p.indicators.row.tolist()}
        lower, upper = (np.clip(side[first:], -INFINITE, INFINITE).tolist() for side in (p.row_lower, p.row_upper))
        spans = pairwise(matrix.indptr.tolist())
        for row, low, high, (begin, end) in zip(range(first, p.n_rows), lower, upper, spans, strict=True):
            x, values = list(map(column, matrix.indices[begin:end].tolist())), matrix.data[begin:end].tolist()
            name = self.row_names[row] if self.row_names else ""
            if row in special:
                self._add_special(row, Expr(dict(zip(map(Term, x), values, strict=True))), low, high, name)
                self.rows.append(None)
            else:
                self.rows.append(add(x, values, low, high, name))

    def _add_special(self, row: int, body: Expr, lower: float, upper: float, name: str) -> None:
        products, indicators = self.problem.products, self.problem.indicators
        if terms := products.of_row(row):
            self.scip.addCons(ExprCons(body + self._quadratic(terms), lower, upper), name)
            return
        k = np.searchsorted(indicators.row, row)
        switch, active = self.columns[indicators.column[k]], bool(indicators.active[k])
        if switch.vtype() != "BINARY":
            self.scip.chgVarType(switch, "B")
        for sign, side in ((1, upper), (-1, -lower)):
            if side < INFINITE:
                self.scip.addConsIndicator(sign * body <= side, switch, activeone=active, name=name)
                name += name and "_lower"

    def update(self, changes: Changes) -> bool:
        scip, p, old = self.scip, self.problem, changes.old
        if p.products or p.indicators or len(changes.kinds):
            return False
        self._add_columns(old.n_columns)
        entries = changes.new_columns.tocoo()
        for row, column, value in zip(entries.row, entries.col, entries.data, strict=True):
            scip.addCoefLinear(self.rows[row], self.columns[old.n_columns + column], value)
        self._add_rows(old.n_rows)
        for targets, where, change_lower, change_upper, lower, upper in (
            (self.columns, changes.bounds, scip.chgVarLb, scip.chgVarUb, p.lower, p.upper),
            (self.rows, changes.sides, scip.chgLhs, scip.chgRhs, p.row_lower, p.row_upper),
        ):
            for k in where:
                change_lower(targets[k], None)  # so that the sides never cross
                change_upper(targets[k], min(upper[k], INFINITE))
                change_lower(targets[k], max(lower[k], -INFINITE))
        if len(changes.costs):
            objective = Expr({Term(self.columns[k]): p.cost[k] for k in np.flatnonzero(p.cost)})
            scip.setObjective(objective if self.epigraph is None else objective + self.epigraph)
        scip.addObjoffset(p.offset - scip.getObjoffset())
        return True

    def solve(self, task: Task) -> Answer:
        if self.problem.quadratic or self.problem.products:
            return _nonlinear_threads(os.getpid()).submit(self._solve, task).result()
        return self._solve(task)

    def _solve(self, task: Task) -> Answer:
        scip, p = self.scip, self.problem
        # SCIP turns a row with one variable into a bound, and loses track of its dual.
        duals = task.duals and p.model_class == "LP" and not (np.diff(p.matrix.indptr) == 1).any()
        self._configure(task, duals)
        if task.start is not None:
            start = scip.createSol()
            for column, value in zip(self.columns, task.start.tolist(), strict=True):
                scip.setSolVal(start, column, value)
            if self.epigraph is not None:
                scip.setSolVal(start, self.epigraph, p.quadratic.at(task.start).sum())
            self._set_slacks(start, task.start)
            scip.addSol(start)
        try:
            self._optimize(task)
        except Exception as error:  # PySCIPOpt has no class of its own for them
            self.load()
            return Answer(Status.NUMERICAL_ERROR, message=str(error))

        ended = scip.getStatus()
        answer = Answer(_STATUS.get(ended, Status.ERROR), bound=self.bound(), message=ended)
        answer.start_used = task.start is not None
        if scip.getStage() >= pyscipopt.SCIP_STAGE.SOLVING:
            answer.nodes, answer.iterations = scip.getNTotalNodes(), scip.getNLPIterations()
        if scip.getNSols():
            answer.point = self.best_point()
        if duals and ended == "optimal":
            answer.duals = np.array([scip.getDualSolVal(row) for row in self.rows], float)
        scip.freeTransform()
        return answer

    def _set_slacks(self, start: Any, point: np.ndarray) -> None:
        """Give the variables that SCIP adds for indicators the values that make a start whole."""
        for indicator in self.scip.getConss(False) if self.problem.indicators else ():
            if indicator.getConshdlrName() == "indicator":
                row = self.scip.getLinearConsIndicator(indicator)
                terms = zip(self.scip.getConsVars(row), self.scip.getConsVals(row), strict=True)
                excess = sum(value * self.scip.getSolVal(start, x) for x, value in terms) - self.scip.getRhs(row)
                self.scip.setSolVal(start, self.scip.getSlackVarIndicator(indicator), max(excess, 0))

    def _configure(self, task: Task, duals: bool) -> None:
        scip = self.scip
        scip.resetParams()
        gap = task.gap if self.problem.model_class != "LP" else 0.0
        options: dict[str, Any] = {"misc/catchctrlc": False, "limits/gap": 0.9 * gap, "limits/absgap": 0.9 * gap}
        options |= {"randomization/randomseedshift": task.seed, "limits/totalnodes": task.node_limit or -1}
        options |= {"limits/time": min(task.remaining, INFINITE), "nlpi/ipopt/optfile": str(_IPOPT_OPTIONS)}
        if task.strict:  # any tighter, and its LP solver complains on the console
            options["numerics/feastol"] = 1e-7
        if duals:
            scip.setPresolve(SCIP_PARAMSETTING.OFF)
            scip.setHeuristics(SCIP_PARAMSETTING.OFF)
            scip.disablePropagation()
            options |= {"misc/transorigsols": False}  # a point known from before could end the solve with no LP
        for name, value in (options | dict(task.options)).items():
            try:
                scip.setParam(name, value)
            except (KeyError, ValueError, TypeError):
                raise OptionError(f"SCIP has no parameter {name!r} that takes the value {value!r}.") from None

    def _optimize(self, task: Task) -> None:
        assert self.instance is not None
        with _following_log(self.scip, task.log) as pass_on_log:

            def listen(found: bool) -> None:
                task.report(*((self.best_point(), -inf) if found else (None, self.bound())))
                pass_on_log()
                if task.stop.is_set():
                    self.interrupt()

            self.instance.optimize(listen)

    def bound(self) -> float:
        bound = self.scip.getDualbound()
        return bound if abs(bound) < INFINITE else -inf

    def best_point(self) -> np.ndarray:
        best = self.scip.getBestSol()
        return np.array([self.scip.getSolVal(best, column) for column in self.columns])

    def interrupt(self) -> None:
        if self.instance is not None:
            self.instance.interrupt()


@contextmanager
def _following_log(scip: Any, log: Callable[[str], object] | None) -> Iterator[Callable[[], object]]:
    """SCIP logs only to the console or to a file. This gives a function that passes on what is new in the file."""
    if log is None:
        yield lambda: None
        return
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+", errors="replace") as file:
        scip.setLogfile(file.name)
        try:
            yield lambda: (text := file.read()) and log(text)
        finally:
            scip.setLogfile(None)
            log(file.read())
