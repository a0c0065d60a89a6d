"""Convex quadratic objectives and rows on a linear solver.

The quadratic terms come as squares `u_k²` of single, scaled variables. Each square becomes a variable `t_k`, held up
by tangents `t_k >= 2 a u_k - a²`. Every such master problem gives a valid bound, and its solution says where
more tangents are needed. With integers, each new choice of them is first solved out as a linear program, so
that few of the costly searches are needed.
"""

from __future__ import annotations

from math import inf

import numpy as np

from optrank.model import Problem, Status

from ..backend import Answer, Backend, Task
from ..incumbent import verified
from ..recession import has_improving_ray
from ..tracker import within
from .bridge import Bridge, Solve, rows_of, with_terms, without_products

_FARTHEST = 1e9  # for a tangent: its side is the square of this
_FAN_ROWS = 2000


class OuterApproximation(Bridge):
    name = "outer approximation"

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        convex = problem.model_class.endswith(("QP", "QCP"))
        return convex and ("MILP" if problem.has_integers else "LP") in backend.classes

    def rewritten(self, source: Problem) -> Problem:
        forms, count = source.forms, len(source.forms.row)
        self.column, self.scale = forms.first, np.sqrt(abs(forms.value))
        self.t = source.n_columns + np.arange(count)
        master = without_products(source, np.ones(count, bool)).with_columns(np.zeros(count), np.full(count, inf))
        return with_terms(master, forms.row, self.t, np.sign(forms.value))

    def u(self, point: np.ndarray) -> np.ndarray:
        return self.scale * point[self.column]

    def forward(self, point: np.ndarray) -> np.ndarray:
        return np.concatenate([point, self.u(point) ** 2])

    def tangents(self, master: Problem, which: np.ndarray, at: np.ndarray) -> Problem:
        at = np.clip(at, -_FARTHEST, _FARTHEST)
        size = np.maximum(abs(at) / 100, 1)  # or a far tangent's side would be beyond the solver's tolerances
        slope = -2 * at * self.scale[which] / size
        rows = rows_of(master.n_columns, (self.column[which], slope), (self.t[which], 1 / size))
        return master.with_rows(rows, -at * at / size, inf)

    def solve(self, inner: Solve, source: Problem, task: Task) -> Answer:
        task = task.but(gap=task.gap * (0.25 if task.strict else 0.9))  # the way back may cost the point a little
        search = _Search(self, inner, task)
        status = search.mixed() if source.has_integers else search.continuous(search.no_fixing, task.gap)
        message = f"{search.rounds} master problems"
        return Answer(status, search.point, search.bound, start_used=search.start_used, message=message)


class _Search:
    """The state of one solve: the master with its tangents, the best point and the bound."""

    def __init__(self, bridge: OuterApproximation, inner: Solve, task: Task) -> None:
        self.bridge, self.inner, self.task = bridge, inner, task
        self.source, self.master = bridge.source, bridge.problem
        self.point: np.ndarray | None = None
        self.objective: float | None = None
        self.bound, self.reach, self.rounds, self.nodes = -inf, 0.0, 0, 0
        self.strict, self.start_used = task.strict, False
        self.no_fixing = self.last = np.zeros(0)
        self.all, self.cut_at = np.arange(len(bridge.t)), np.full(len(bridge.t), np.nan)
        self.offer(task.start)

    def offer(self, point: np.ndarray | None, bound: float = -inf) -> None:
        point = verified(self.source, None if point is None else self.bridge.back(point))
        if point is not None and (self.objective is None or self.source.objective(point) < self.objective):
            self.point, self.objective = point, self.source.objective(point)
        else:
            point = None
        self.bound = max(self.bound, bound if bound < inf else -inf)
        self.task.report(point, self.bound)

    @property
    def closed(self) -> bool:
        return within(self.task.gap, self.objective, self.bound)

    def solve_master(self, master: Problem, **changes: object) -> Answer:
        self.rounds += 1
        return self.inner(master, self.task.aside(strict=self.strict, **changes))

    def cut(self, point: np.ndarray) -> bool:
        """Add tangents where a master's point lies well below the squares. Returns whether any are new."""
        bridge = self.bridge
        u = bridge.u(point)
        shortfall = u * u - point[bridge.t]
        least = (2e-9 if self.strict else 2e-7) + 1e-13 * u * u
        which = np.flatnonzero(shortfall > np.maximum(least, 1e-4 * shortfall.max(initial=0)))
        # The point is at a kink. Tangents halfway to its neighbours too make the error fall 16 times a round.
        half = np.sqrt(shortfall[which]) / 2
        self.master = bridge.tangents(
            self.master, np.tile(which, 3), np.concatenate([u[which] + k * half for k in (0, -1, 1)])
        )
        repeated, self.cut_at = np.allclose(u, self.cut_at, 1e-7, 1e-9), u  # as it is at the solver's precision
        return len(which) > 0 and not repeated

    def fan(self, point: np.ndarray) -> None:
        """Add tangents around a point, ever wider apart: near it they must be exact, and far from it need not."""
        u, count = self.bridge.u(point), len(self.all)
        finest = np.sqrt(max(self.task.gap, 1e-7) * max(1, abs(self.source.objective(point))) / count)
        widest = max(2 * abs(u).max(), 1.0, 2 * finest)
        steps = np.geomspace(
            finest, widest, min(int(np.log(widest / finest) / np.log(1.7)) + 2, _FAN_ROWS // (2 * count))
        )
        offsets = np.concatenate([[0], steps, -steps])
        self.master = self.bridge.tangents(self.master, np.tile(self.all, len(offsets)), (u + offsets[:, None]).ravel())

    def widen(self) -> Status | None:
        """Answer an unbounded master with tangents farther out, unless the problem itself has no optimum."""
        if not self.reach and has_improving_ray(self.source, self.task, self.inner):
            return Status.INFEASIBLE_OR_UNBOUNDED
        self.reach = 10 * self.reach or 1.0
        if self.reach > _FARTHEST:
            return Status.INFEASIBLE_OR_UNBOUNDED if self.point is None else Status.NUMERICAL_ERROR
        self.master = self.bridge.tangents(
            self.master, np.tile(self.all, 2), np.repeat([-self.reach, self.reach], len(self.all))
        )
        return None

    def tighten(self) -> bool:
        was, self.strict, self.cut_at = self.strict, True, self.cut_at * np.nan
        return not was

    def continuous(self, integers: np.ndarray, gap: float) -> Status:
        """Solve with the integers relaxed or, where their values are given, fixed."""
        whole, fixing = self.master.integer, len(integers) > 0
        relaxed = self.source.but(integer=np.zeros(self.source.n_columns, bool))
        best, values = None, np.zeros(len(whole))
        if fixing:
            values[whole] = integers
        while True:
            master = self.master.fixed(whole & fixing, values).but(integer=np.zeros(len(whole), bool))
            answer = self.solve_master(master)
            if answer.status in (Status.UNBOUNDED, Status.INFEASIBLE_OR_UNBOUNDED, Status.INFEASIBLE):
                bounded = master.bound_from_bounds() > -inf
                if answer.status != Status.UNBOUNDED and (bounded or self.infeasible(master)):
                    return Status.INFEASIBLE
                if status := self.widen():
                    return status
                continue
            if answer.status != Status.OPTIMAL or answer.point is None:
                return answer.status
            self.last = self.bridge.back(answer.point)
            self.offer(answer.point, -inf if fixing else answer.bound)
            if verified(relaxed, self.last) is not None:
                best = min(relaxed.objective(self.last), inf if best is None else best)
            if self.closed or within(gap, best, answer.bound) or within(0, self.objective, answer.bound):
                return Status.OPTIMAL
            if not self.cut(answer.point) and not self.tighten():
                return Status.NUMERICAL_ERROR

    def infeasible(self, master: Problem) -> bool:
        return self.solve_master(master.without_objective()).status == Status.INFEASIBLE

    def mixed(self) -> Status:
        task, integer, tried = self.task, self.source.integer, set()
        status = self.continuous(self.no_fixing, max(task.gap, 1e-4))
        if status not in (Status.OPTIMAL, Status.NUMERICAL_ERROR) or not len(self.last):
            return status
        self.fan(self.last)
        found, gap = [] if self.point is None else [self.point], task.gap / 2

        def report(point: np.ndarray | None, bound: float) -> None:
            found.extend([] if point is None else [point])
            self.offer(point, bound)

        while True:
            best, news = self.point, False
            for point in found[::-1][:3]:
                choice = np.round(point[: len(integer)][integer]) + 0.0
                if choice.tobytes() not in tried and not self.closed:
                    tried.add(choice.tobytes())
                    self.continuous(choice, task.gap / 10)
                    news = True
            if self.closed:
                return Status.OPTIMAL
            if self.point is not None and (self.point is not best or len(tried) == 1) and news:
                self.fan(self.point)
            if task.node_limit is not None and self.nodes >= task.node_limit:
                return Status.NODE_LIMIT
            found.clear()
            start = None if self.point is None else self.bridge.forward(self.point)
            limit = task.node_limit and task.node_limit - self.nodes
            answer = self.solve_master(self.master, gap=gap, start=start, node_limit=limit, report=report)
            self.nodes += max(answer.nodes, 1)
            self.start_used |= answer.start_used and task.start is not None
            report(answer.point, answer.bound)
            if answer.status != Status.OPTIMAL or answer.point is None:
                return Status.OPTIMAL if self.closed else answer.status
            repeated = (np.round(answer.point[: len(integer)][integer]) + 0.0).tobytes() in tried
            if not self.closed and not self.cut(answer.point) and repeated and not self.tighten():
                self.point = self.bridge.back(answer.point)  # an integer has leaked: the referee branches on it
                return Status.NUMERICAL_ERROR
