"""Solving in another process."""

from __future__ import annotations

import atexit
import time
from math import inf
from queue import Empty, LifoQueue
from threading import Event
from typing import Any

import numpy as np

from optrank.errors import OptrankError
from optrank.model import Problem, Status

from .attempt import Verdict, accept_start, attempt
from .backend import Answer, Backend, Task, ignore
from .engine import Engine
from .incumbent import Incumbent
from .routing import route
from .tracker import Tracker
from .worker import Worker, send

GRACE = 0.25  # seconds after the deadline in which a solver may still end by itself
_idle: LifoQueue[Worker] = LifoQueue()


class _Stopped(Exception):
    pass


def isolated(engine: Engine, incumbent: Incumbent, task: Task, memory_limit: float | None) -> Verdict:
    """Like `attempt`. Points are sent back as they are found, so that they outlive a kill or a crash."""
    backend = type(engine.backend)
    engine.note(*(bridge.name for bridge in route(incumbent.problem, backend, engine.permute)))

    def receive(message: str | tuple[np.ndarray | None, float]) -> None:
        if not isinstance(message, str):
            incumbent.report(*message)
        elif task.log:
            task.log(message)
        if task.stop.is_set():
            raise _Stopped

    def cut_short(status: Status, message: str = "") -> Verdict:
        return Verdict(Answer(status, bound=incumbent.tracker.bound, message=message), engine.route)

    try:
        worker = _idle.get_nowait()
    except Empty:
        worker = Worker(preload=[__name__])
        atexit.register(worker.close)
    try:
        if not worker.start(task.remaining) or task.ended:
            return cut_short(task.ended or Status.TIME_LIMIT)
        portable = vars(task) | {"log": task.log and send, "report": ignore}
        del portable["stop"]
        arguments = backend, incumbent.problem, portable, engine.permute
        reply = worker.call(
            _solve, *arguments, time_limit=task.remaining + GRACE, memory_limit=memory_limit, on_message=receive
        )
    except _Stopped:
        return cut_short(Status.INTERRUPTED)
    finally:
        _idle.put(worker)
    if reply.ended == "returned":
        return reply.value
    if isinstance(reply.value, OptrankError):
        raise reply.value
    ended = "memory_limit" if isinstance(reply.value, MemoryError) else reply.ended
    return cut_short(Status(ended) if ended.endswith("limit") else Status.ERROR, reply.message)


class _Sender(Incumbent):
    def offer(self, point: np.ndarray | None, bound: float = -inf) -> None:
        best, steps = self.best, len(self.tracker.trace)
        super().offer(point, bound)
        if self.best is not best or len(self.tracker.trace) > steps:
            send((None if self.best is best else self.point, self.tracker.bound))


def _solve(backend: type[Backend], problem: Problem, portable: dict[str, Any], permute: int | None) -> Verdict:
    task, engine = Task(**portable, stop=Event()), Engine(backend)
    engine.begin(permute)
    incumbent = _Sender(problem, Tracker(time.monotonic(), 1.0, None, task.stop))
    accept_start(incumbent, task)
    return attempt(engine, incumbent, task)
