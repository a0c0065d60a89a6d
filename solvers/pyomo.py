"""Any solver that Pyomo reaches, as `"pyomo:<name>"`."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf, isfinite
from typing import Any, ClassVar, NamedTuple

import numpy as np
import psutil
import pyomo.environ as pe
from pyomo.opt import SolverFactory

from optrank.errors import OptionError, SolverUnavailableError, unknown
from optrank.model import Problem, Status
from optrank.model.numbers import INFINITE

from .backend import MODEL_CLASSES, Answer, Backend, Task
from .pyomo_models import concrete


class Dialect(NamedTuple):
    """How one solver differs from Pyomo's common interface. `options` gives its names for our limits."""

    classes: tuple[str, ...] = ("LP", "MILP")
    options: Callable[[Problem, Task], dict[str, Any]] | None = None
    node_limits: bool = False
    local: bool = False  # it proves nothing about a non-convex model


def _cbc(problem: Problem, task: Task) -> dict[str, Any]:
    options = {"sec": min(task.remaining, 1e8), "timeMode": "elapsed", "maxNodes": task.node_limit or 2**31 - 1}
    options |= {"ratioGap": task.gap / 2, "allowableGap": task.gap / 2, "increment": min(1e-5, task.gap / 10)}
    options |= dict.fromkeys(("randomCbcSeed", "randomSeed"), task.seed + 1)  # 0 would mean the time of day
    options |= {"threads": task.threads} if task.threads > 1 else {}
    options["preprocess"] = "off"  # it can cut off the optimum, which no check of the answer would show
    # CBC prunes a node whose integers leak through a big M, and may then call a feasible model infeasible.
    options["integerTolerance"] = min(
        1e-9 if task.strict else 1e-7, 1e-3 / max(abs(problem.matrix.data).max(initial=0), 1)
    )
    tight = {
        "primalTolerance": 1e-9,
        "dualTolerance": 1e-9,
        "presolve": "off",
        "primalSimplex": "",
    }
    return options | (tight if task.strict else {})


def _glpk(problem: Problem, task: Task) -> dict[str, Any]:
    options: dict[str, Any] = {"tmlim": max(int(min(task.remaining, 1e6) + 0.2), 1), "mipgap": task.gap / 2}
    if problem.has_integers:
        options["nointopt"] = ""  # after its integer presolver, the simplex method can cycle on close tangents
    return options | ({"xcheck": "", "nopresol": ""} if task.strict else {})


def _ipopt(problem: Problem, task: Task) -> dict[str, Any]:
    options: dict[str, Any] = {"max_wall_time": min(task.remaining, 1e8), "acceptable_iter": 0, "tol": 1e-9}
    options |= {"constr_viol_tol": 1e-8, "compl_inf_tol": 1e-8, "bound_relax_factor": 1e-10}
    return options | ({"mu_strategy": "adaptive", "bound_relax_factor": 1e-8, "tol": 1e-8} if task.strict else {})


def _named(time: str, **names: str) -> Callable[[Problem, Task], dict[str, Any]]:
    def options(problem: Problem, task: Task) -> dict[str, Any]:
        given = {name: getattr(task, limit) for limit, name in names.items()} | {time: min(task.remaining, 1e8)}
        return {name: value for name, value in given.items() if value is not None}

    return options


_CONVEX = ("LP", "MILP", "QP", "MIQP", "QCP", "MIQCP")
_DIALECTS = {
    "cbc": Dialect(options=_cbc, node_limits=True),
    "glpk": Dialect(options=_glpk),
    "ipopt": Dialect(("LP", "QP", "QCP", "NLP"), _ipopt, local=True),
    "bonmin": Dialect(MODEL_CLASSES, _named("bonmin.time_limit", gap="bonmin.allowable_fraction_gap"), local=True),
    "baron": Dialect(MODEL_CLASSES, _named("MaxTime", gap="EpsR", threads="threads")),
    "cplex": Dialect(_CONVEX, _named("timelimit", gap="mip_tolerances_mipgap", threads="threads", seed="randomseed")),
    "gurobi": Dialect(MODEL_CLASSES, _named("TimeLimit", gap="MIPGap", threads="Threads", seed="Seed")),
    "highs": Dialect(options=_named("time_limit", gap="mip_rel_gap", seed="random_seed")),
}
_STATUS = {
    **dict.fromkeys(("optimal", "globallyOptimal", "locallyOptimal"), Status.OPTIMAL),
    "feasible": Status.FEASIBLE,
    "infeasible": Status.INFEASIBLE,
    "unbounded": Status.UNBOUNDED,
    "infeasibleOrUnbounded": Status.INFEASIBLE_OR_UNBOUNDED,
    "maxTimeLimit": Status.TIME_LIMIT,
    "maxIterations": Status.ITERATION_LIMIT,
    "maxEvaluations": Status.NODE_LIMIT,
    "userInterrupt": Status.INTERRUPTED,
}
# What Pyomo loses of the way that CBC, GLPK and Ipopt end. The first that their log matches counts.
_LOGGED = {
    r"Stopped on time|TIME LIMIT EXCEEDED|Maximum wallclock time exceeded": Status.TIME_LIMIT,
    r"Stopped on node limit": Status.NODE_LIMIT,
    r"HAS NO (PRIMAL |INTEGER )?FEASIBLE SOLUTION": Status.INFEASIBLE,
    r"HAS NO DUAL FEASIBLE SOLUTION|HAS UNBOUNDED (PRIMAL )?SOLUTION": Status.INFEASIBLE_OR_UNBOUNDED,
    r"within gap tolerance|RELATIVE MIP GAP TOLERANCE REACHED": Status.OPTIMAL,
}
_BAD_OPTION = r"No match for .*|Invalid option .*|Unknown keyword .*|.* is not a valid .*|.*valid range is .*"
_quiet = threading.local()


def _not_ours(record: logging.LogRecord) -> bool:
    return not getattr(_quiet, "on", False)


@contextmanager
def _silence() -> Iterator[None]:
    """Pyomo logs what is a status or an error to us. Other threads' messages still get through."""
    for name in ("pyomo.core", "pyomo.opt", "pyomo.solvers", "pyomo.common"):
        logging.getLogger(name).addFilter(_not_ours)
    _quiet.on = True
    try:
        yield
    finally:
        _quiet.on = False


class PyomoBackend(Backend):
    program: ClassVar[str]
    dialect: ClassVar[Dialect]
    solver: Any = None

    @classmethod
    def version(cls) -> str:
        with _silence():
            solver = SolverFactory(cls.program)
            try:
                usable = solver.available(exception_flag=False)
            except Exception:  # each of Pyomo's interfaces fails in its own way
                usable = False
            if not usable and cls.program not in {*SolverFactory, *_DIALECTS}:
                raise OptionError(unknown("Pyomo solver", cls.program, sorted(n for n in SolverFactory if n[0] != "_")))
            if not usable:
                raise SolverUnavailableError(f"Pyomo does not find {cls.program}: install it, and put it on the PATH.")
            return ".".join(map(str, solver.version() or ())) or "unknown"

    def load(self) -> None:
        p = self.problem
        equal, used = p.row_lower == p.row_upper, np.bincount(p.matrix.indices, minlength=p.n_columns) > 0
        if self.program == "ipopt" and equal.sum() > (used & (p.lower < p.upper)).sum():
            p = p.but(row_upper=p.row_upper + 1e-9 * equal)  # it gives up on more equations than unknowns
        self.model, self.columns, self.rows = concrete(p)

    def solve(self, task: Task) -> Answer:
        p, model = self.problem, self.model
        rest = np.clip(0, p.lower, p.upper)  # for the variables that appear nowhere, which Pyomo leaves out
        if not (p.cost.any() or p.quadratic or any(row is not None for row in self.rows)):
            return Answer(Status.OPTIMAL, rest, p.offset, np.zeros(p.n_rows))
        for column, value in zip(
            self.columns, [None] * len(rest) if task.start is None else task.start.tolist(), strict=True
        ):
            column.set_value(value, skip_validation=True)
        model.del_component("dual")
        if task.duals and not p.has_integers:
            model.dual = pe.Suffix(direction=pe.Suffix.IMPORT)
        with _silence():
            self.solver = solver = SolverFactory(self.program)
            warm = task.start is not None and p.has_integers and getattr(solver, "warm_start_capable", bool)()
            keywords: dict[str, Any] = {"warmstart": True} if warm else {}
            if self.dialect.options is None and task.deadline < inf:
                keywords["timelimit"] = max(task.remaining, 1)
            options = (self.dialect.options(p, task) if self.dialect.options else {}) | dict(task.options)
            try:
                results, failure = solver.solve(model, options=options, load_solutions=False, **keywords), ""
            except Exception as error:
                results, failure = None, f"{type(error).__name__}: {error}"
            log = getattr(solver, "_log", None) or ""
            if task.log:
                task.log(log)
            if task.options and (complaint := re.search(_BAD_OPTION, log)):
                raise OptionError(f"{self.program} refuses one of the options {list(task.options)}: {complaint[0]}")
            if results is None:
                return Answer(task.ended or Status.ERROR, message=failure)
            answer = self._answer(results, log, rest, task)
        answer.start_used = warm or (self.dialect.local and task.start is not None)
        return answer

    def _answer(self, results: Any, log: str, rest: np.ndarray, task: Task) -> Answer:
        p, ended = self.problem, str(results.solver.termination_condition)
        logged = next((status for pattern, status in _LOGGED.items() if re.search(pattern, log)), None)
        answer = Answer(logged or _STATUS.get(ended, Status.NUMERICAL_ERROR), message=ended)
        answer.nodes = _last_number(r"Enumerated nodes: +(\d+)|\(\d+; (\d+)\)", log)
        answer.iterations = _last_number(
            r"Total iterations: +(\d+)|Number of Iterations\.+: (\d+)|\n[*+ ] *(\d+): ", log
        )
        if len(results.solution) and answer.status not in (Status.INFEASIBLE, Status.UNBOUNDED):
            stated = [entry["Value"] for entry in results.solution(0).objective.values()]
            results.solver.status = pe.SolverStatus.ok  # or Pyomo would not hand over the point
            self.model.solutions.load_from(results)
            values = np.array([column.value for column in self.columns], float)
            answer.point = np.where(np.isnan(values), rest, values)
        if self.dialect.local and p.model_class.endswith("NLP"):
            guesses = {Status.OPTIMAL: Status.LOCAL_OPTIMUM, Status.INFEASIBLE: Status.NUMERICAL_ERROR}
            answer.status = guesses.get(answer.status, answer.status)
        elif answer.status == Status.OPTIMAL and answer.point is not None:
            # CBC gives its point to eight figures, and its objective to eight decimals.
            answer.bound = objective = stated[0] if self.program == "cbc" else p.objective(answer.point)
            if p.has_integers and (logged or self.program not in ("cbc", "glpk")):  # it may have stopped at the gap
                answer.bound = min(max(objective - task.gap / 2 * max(1, abs(objective)), _bound(results)), objective)
            elif task.duals and not p.has_integers:
                answer.duals = np.array([0.0 if row is None else self.model.dual.get(row, 0.0) for row in self.rows])
        elif p.has_integers and answer.status in (Status.TIME_LIMIT, Status.NODE_LIMIT):
            answer.bound = _bound(results)
        return answer

    def interrupt(self) -> None:
        files = getattr(self.solver, "_problem_files", None) or ()
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if set(files) & set(child.cmdline()):
                    child.kill()


class Cbc(PyomoBackend):
    def solve(self, task: Task) -> Answer:
        answer, free = super().solve(task), np.isinf(self.problem.lower) & np.isinf(self.problem.upper)
        if answer.status == Status.INFEASIBLE and free.any() and not task.strict:
            return self.solve(task.but(strict=True))  # its dual simplex method can give up on free variables
        if answer.status == Status.ERROR:  # without preprocessing, it crashes on some plainly infeasible models
            second = super().solve(task.but(options={**task.options, "preprocess": "sos"}))
            return second if second.status == Status.INFEASIBLE else answer
        return answer


def _bound(results: Any) -> float:
    """The bound, which Pyomo may have read from a log with three decimals or six figures."""
    bound = results.problem.lower_bound
    return (
        bound - max(5e-4, 5e-6 * abs(bound))
        if isinstance(bound, float | int) and isfinite(bound) and abs(bound) < INFINITE
        else -inf
    )


def _last_number(pattern: str, log: str) -> int:
    return int("".join(found[-1])) if (found := re.findall(pattern, log)) else 0


def backend_for(program: str) -> type[Backend]:
    """The backend for one of Pyomo's solver names. One that is not known here is taken to solve LPs and MILPs."""
    family = program.removeprefix("appsi_").removesuffix("_direct").removesuffix("_persistent").removesuffix("_v2")
    dialect = _DIALECTS.get(family, Dialect())
    declared = {"classes": frozenset(dialect.classes), "node_limits": dialect.node_limits}
    return type(
        "PyomoBackend",
        (Cbc if program == "cbc" else PyomoBackend,),
        {"name": f"pyomo:{program}", "program": program, "dialect": dialect} | declared,
    )
