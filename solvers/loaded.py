"""`solve`, and a model that stays in its solver between solves."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Mapping
from math import inf
from typing import Any

import numpy as np

from optrank.errors import ModelError, OptrankWarning, TooLargeError, UnsupportedError
from optrank.model import Model, Problem, Progress, Result, Status

from .attempt import Verdict, accept_start, attempt, concluded, verdict
from .backend import Answer, Task
from .bridges import OuterApproximation
from .engine import Engine
from .incumbent import Incumbent
from .interrupts import interruptibly
from .limits import Limits
from .registry import Solver, backend_class, check_solver
from .routing import automatic, route, with_alternatives
from .starts import start_columns
from .tracker import Tracker

_INSTANT = 2000  # rows, columns and entries of a linear program that ends before Ctrl-C could matter


def solve(
    model: Model | Any,
    solver: Solver = "auto",
    *,
    time_limit: float | None = None,
    gap: float | None = None,
    start: Mapping[str, Any] | Result | None = None,
    threads: int = 1,
    seed: int = 0,
    node_limit: int | None = None,
    options: Mapping[str, Any] | None = None,
    duals: bool = False,
    callback: Callable[[Progress], object] | None = None,
    log: bool | Callable[[str], object] = False,
    isolate: bool = False,
    memory_limit: float | None = None,
    permute: int | None = None,
    **unknown: Any,
) -> Result:
    """Solve a model and check the answer.

    Parameters
    ----------
    model : Model, or a linear or quadratic Pyomo model
        A Pyomo model gets the values written back.
    solver : str, default "auto"
        A name from `available_solvers()`, `"pyomo:<name>"`, or a `Backend` class.
    time_limit : float, optional
        Seconds of wall time for everything, from compiling to checking.
    gap : float, optional
        `|objective - bound| / max(1, |objective|)` at which to stop: 1e-6, or 1e-4 with integers.
    start : mapping or Result, optional
        Values by variable name, for all variables or some; NaN leaves an entry open. A feasible start is never lost.
    threads, seed, node_limit : int
    options : mapping, optional
        The solver's own options, set after ours.
    duals : bool
        Make `Result.dual` available, for a continuous convex model.
    callback : function, optional
        Called with each new `Progress`, possibly on another thread. A true return value stops the solve.
    log : bool or function
        Send the solver's log to standard error, or to this function.
    isolate : bool
        Solve in another process, which makes the time limit hard and a crash a status.
    memory_limit : float, optional
        Bytes that the solving process may use. It implies `isolate`.
    permute : int, optional
        Shuffle rows and columns with this seed, to measure a solver's variability.

    Raises
    ------
    OptrankError
        For a wrong model, option or name, or a solver that cannot take the model.
    KeyboardInterrupt
        On Ctrl-C, with the best point so far in its `result`.
    """
    given = locals()
    limits = {name: given[name] for name in Limits.__dataclass_fields__} | unknown
    if isinstance(model, Model) or not hasattr(model, "component_data_objects"):
        return LoadedModel(model, solver).solve(**limits)
    from .pyomo_models import solve_in_place

    return solve_in_place(model, lambda ours, **changed: LoadedModel(ours, solver).solve(**limits | changed), limits)


class LoadedModel:
    """A model that stays in its solver.

    Edit `model` as usual between solves. New rows and columns, bounds and costs are sent as edits, and a linear
    program goes on from its basis. After any other edit, or on a backend that cannot edit, it is loaded anew.
    """

    def __init__(self, model: Model, solver: Solver = "auto") -> None:
        if not isinstance(model, Model):
            raise ModelError(f"Expected a Model, not this {type(model).__name__}. A formulation's is its `.model`.")
        check_solver(solver)
        self.model, self.solver = model, solver
        self._engine: Engine | None = None

    def _engine_for(self, problem: Problem) -> Engine:
        backend = automatic(problem) if self.solver == "auto" else backend_class(self.solver)
        if self._engine is None or type(self._engine.backend) is not backend:
            self._engine = Engine(backend)
        return self._engine

    def load(self) -> None:
        """Send the model to the solver now. `solve` does so by itself."""
        problem = self.model.compile()
        engine = self._engine_for(problem)
        bridges = route(problem, type(engine.backend))
        engine.load(bridges[-1].problem if bridges else problem)

    def solve(self, **keywords: Any) -> Result:
        """Solve the model as it now stands. Takes the keywords of `optrank.solve`."""
        began = time.monotonic()
        limits = Limits.of(keywords)
        problem = self.model.compile()
        task = limits.task(began, problem.has_integers)
        task.duals |= self.model.needs_duals
        task.start, task.basis = start_columns(limits.start, problem)
        engine = self._engine_for(problem)
        engine.begin(limits.permute)
        tracker = Tracker(began, problem.sign, limits.callback, task.stop)
        incumbent = Incumbent(problem, tracker)
        complaint = accept_start(incumbent, task)
        built = time.monotonic() - began
        try:
            found = self._attempt(engine, incumbent, task, limits)
        except UnsupportedError as refusal:
            raise with_alternatives(refusal, problem) from None
        except MemoryError:
            raise TooLargeError("The model does not fit in memory.") from None
        except KeyboardInterrupt as interrupt:
            self._engine = None  # its solver may still be running
            tracker.callback, tracker.failure = None, interrupt
            found = verdict(engine, Answer(Status.INTERRUPTED, bound=tracker.bound))
        except BaseException:
            self._engine = None
            raise
        result = self._result(found, incumbent, task, built)
        if complaint := complaint or found.complaint:
            warnings.warn(complaint := f"The start is infeasible: {complaint}.", OptrankWarning, stacklevel=3)
            result.message = f"{complaint} {result.message}"
        result.solver = self.solver if isinstance(self.solver, str) and self.solver != "auto" else engine.backend.name
        if tracker.failure is not None:
            tracker.failure.result = result  # type: ignore[attr-defined]
            raise tracker.failure
        return result

    def _attempt(self, engine: Engine, incumbent: Incumbent, task: Task, limits: Limits) -> Verdict:
        problem = incumbent.problem
        if limits.isolate or limits.memory_limit is not None:
            from .isolation import isolated

            return isolated(engine, incumbent, task, limits.memory_limit)
        hard = problem.has_integers or problem.quadratic or problem.products
        if not hard and problem.n_columns + problem.n_rows + problem.matrix.nnz < _INSTANT:
            return attempt(engine, incumbent, task)
        return interruptibly(lambda: attempt(engine, incumbent, task), task.stop, engine.backend.interrupt)

    def _result(self, found: Verdict, incumbent: Incumbent, task: Task, built: float) -> Result:
        problem, answer = incumbent.problem, found.answer
        status, point, objective, bound = concluded(answer, incumbent, task.gap)
        last = incumbent.tracker.conclude(objective, inf if status == Status.INFEASIBLE else bound)
        timings = {"build": built, "load": 0.0, "solve": 0.0, "check": 0.0} | found.seconds
        timings["solve"] += max(last.seconds - sum(timings.values()), 0)  # the work of bridges between solves
        return Result(
            status=status,
            objective=last.objective,
            bound=last.bound,
            sense=self.model.sense,
            route=tuple(found.route),
            trace=incumbent.tracker.trace.copy(),
            timings=timings,
            nodes=answer.nodes,
            iterations=answer.iterations,
            message=answer.message,
            start_used=answer.start_used,
            columns=problem.columns,
            rows=problem.rows,
            point=point,
            duals=_duals(problem, found, status, task),
            basis=answer.basis if point is not None else None,
        )


def _duals(problem: Problem, found: Verdict, status: Status, task: Task) -> np.ndarray | str:
    """The duals in the user's sense, or why there are none."""
    if not task.duals:
        return "solve with duals=True"
    if status != Status.OPTIMAL:
        return f"the solve ended with status {status!r}"
    if (problem.integer & (problem.lower < problem.upper)).any():
        return "the model has integer variables; fix or relax them first"
    if OuterApproximation.name in found.route:
        return "outer approximation gives none; use a solver that takes the model as it is, such as clarabel"
    if found.answer.duals is None:
        return "the model is not convex" if problem.model_class == "NLP" else "the solver gave none; try clarabel"
    return problem.sign * found.answer.duals + 0.0
