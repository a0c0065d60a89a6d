"""The clock, the settings and the ledger of a procedure of several solves."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import inf
from threading import Event
from typing import Any

from optrank.model import Call, Model, Outcome, Progress, Result, Status

from .limits import Limits
from .loaded import LoadedModel
from .registry import Solver, check_solver
from .tracker import Tracker, within


class Run:
    """One deadline and one trace over a procedure that solves several models, such as a decomposition.

    It takes the keywords of `solve`, and its clock starts when it is made. `options` go only to `solver`.

    Examples
    --------
    >>> from optrank import Model, Run
    >>> m = Model()
    >>> m.minimize(m.variable("x", lower=0.5, kind="integer"))
    >>> run = Run("highs", time_limit=10)
    >>> run.improve(bound=run.solve(m, purpose="bound").bound, objective=1.0)
    >>> run.finish("my problem").status
    'optimal'
    """

    def __init__(
        self,
        solver: Solver = "auto",
        *,
        time_limit: float | None = None,
        gap: float | None = None,
        threads: int = 1,
        seed: int = 0,
        node_limit: int | None = None,
        options: Mapping[str, Any] | None = None,
        callback: Callable[[Progress], object] | None = None,
        log: bool | Callable[[str], object] = False,
        permute: int | None = None,
        sense: str = "minimize",
    ) -> None:
        self.solver, self.time_limit, self.gap, self.threads, self.seed = solver, time_limit, gap, threads, seed
        self.node_limit, self.options, self.callback, self.log = node_limit, options, callback, log
        self.permute, self.sense = permute, sense
        Limits.of({name: value for name, value in vars(self).items() if name not in ("solver", "sense")})
        check_solver(solver)
        self.calls: list[Call] = []
        self.timings = dict.fromkeys(("build", "load", "solve", "check"), 0.0)
        self._tracker = Tracker(time.monotonic(), 1.0 if sense == "minimize" else -1.0, callback, Event())

    @property
    def seconds(self) -> float:
        """Since the run began."""
        return time.monotonic() - self._tracker.began

    @property
    def remaining(self) -> float:
        """Seconds left, infinite without a limit."""
        return inf if self.time_limit is None else max(self.time_limit - self.seconds, 0.0)

    @property
    def stopped(self) -> bool:
        """Whether time is up or the callback has asked to stop."""
        return self._tracker.stop.is_set() or not self.remaining

    @property
    def closed(self) -> bool:
        """Whether the gap is met."""
        return within(1e-6 if self.gap is None else self.gap, self._tracker.objective, self._tracker.bound)

    @property
    def objective(self) -> float | None:
        return self._tracker.shown().objective

    @property
    def bound(self) -> float:
        return self._tracker.shown().bound

    def improve(self, objective: float | None = None, bound: float | None = None) -> None:
        """Record an objective that is attained or a bound that is proven. The best of each is kept."""
        sign = self._tracker.sign
        self._tracker.improve(
            None if objective is None else sign * float(objective), -inf if bound is None else sign * bound
        )
        if self._tracker.failure is not None:
            raise self._tracker.failure

    @contextmanager
    def building(self) -> Iterator[None]:
        """Count the time inside as building models."""
        began = time.monotonic()
        yield
        self.timings["build"] += time.monotonic() - began

    def solve(
        self,
        model: Model | LoadedModel,
        solver: Solver | None = None,
        *,
        purpose: str = "",
        report: bool = False,
        **limits: Any,
    ) -> Result:
        """Solve under the run's deadline and settings, which `limits` override. A `time_limit` can only shorten it.

        With `report`, the model is the run's own problem, and its progress is the run's.
        """
        loaded = model if isinstance(model, LoadedModel) else LoadedModel(model, solver or self.solver)

        def relay(progress: Progress) -> bool:
            if report:
                self.improve(progress.objective, progress.bound if abs(progress.bound) < inf else None)
            return self._tracker.stop.is_set()

        shared = {name: getattr(self, name) for name in ("gap", "threads", "seed", "log", "permute")}
        if loaded.solver == self.solver:
            shared |= {"options": self.options, "node_limit": self.node_limit}
        own = inf if limits.get("time_limit") is None else limits["time_limit"]
        seconds = 0.0 if self.stopped else min(self.remaining, own)
        result = loaded.solve(**shared | {"callback": relay} | limits | {"time_limit": seconds})
        for step, spent in result.timings.items():
            self.timings[step] += spent
        self.calls.append(
            Call(result.solver, purpose, result.status, result.seconds, result.route, result.nodes, result.iterations)
        )
        return result

    def finish(self, problem: str, status: Status | None = None, message: str = "") -> Outcome:
        """The outcome so far. Its status is `optimal` if the gap is met, and otherwise why the run ended."""
        if status is None and self.closed:
            status = Status.OPTIMAL
        elif status is None:
            ended = Status.INTERRUPTED if self._tracker.stop.is_set() else Status.TIME_LIMIT
            status = ended if self.stopped else Status.FEASIBLE
        last = self._tracker.conclude(self._tracker.objective, self._tracker.bound)
        named = self.solver if isinstance(self.solver, str) else self.solver.name
        return Outcome(
            problem=problem,
            status=Status(status),
            objective=last.objective,
            bound=last.bound,
            sense=self.sense,
            solver=self.calls[-1].solver if named == "auto" and self.calls else named,
            route=tuple(dict.fromkeys(step for call in self.calls for step in call.route)),
            trace=self._tracker.trace.copy(),
            timings=self.timings | {"outside": max(last.seconds - sum(self.timings.values()), 0.0)},
            nodes=sum(call.nodes for call in self.calls),
            iterations=sum(call.iterations for call in self.calls),
            calls=self.calls.copy(),
            message=message,
        )
