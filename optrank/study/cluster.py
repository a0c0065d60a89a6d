"""Runs on Dask: a cluster inside this process by default, or the user's own."""

import errno
import logging
import queue
import secrets
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

import dask
import distributed
from distributed.comm import inproc

from optrank.errors import DataError
from optrank.study import host
from optrank.study.store import RESUME

Row = dict[str, Any]
Task = tuple[Row, int | None, list[bytes]]

QUIET = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.low-level-log-length": 0,  # those logs would hold on to every run's instance
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def connect(scheduler: Any, workers: int = 1) -> Iterator[distributed.Client]:
    """A client of an address, a cluster or a client, or of a new local cluster."""
    with ExitStack() as stack:
        # Instances travel inside their tasks, so that any worker can take any run and none is lost with a worker.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        if scheduler is None:
            stack.enter_context(dask.config.set(QUIET))
            logger = logging.getLogger("distributed")
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
            scheduler = stack.enter_context(_local_cluster(workers))
        if not isinstance(scheduler, distributed.Client):
            try:
                scheduler = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise DataError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
        yield scheduler


def _local_cluster(workers: int) -> distributed.SpecCluster:
    """Threads that talk in memory, so that no port takes tasks. Each waits on a run in a process of its own."""
    inproc.global_manager._ip = "127.0.0.1"  # or Dask looks for its address by opening a socket to 8.8.8.8
    options = {"protocol": "inproc://", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.SpecCluster(
        scheduler={"cls": distributed.Scheduler, "options": options},
        workers={0: {"cls": distributed.Worker, "options": options | {"nthreads": workers, "memory_limit": 0}}},
    )


def ask(client: distributed.Client, function: Callable[..., Any], *arguments: Any) -> Any:
    """What a function returns on one of the cluster's workers."""
    if not client.nthreads():
        print("Waiting for a worker to join the cluster.", file=sys.stderr)
    return client.submit(function, *arguments, pure=False).result()


def rows(client: distributed.Client, tasks: Iterable[Task], widest: int) -> Generator[list[Row], None, None]:
    """Run the tasks, and yield the rows that have finished about every second or sooner. Closing this ends the runs."""
    study, waiting = secrets.token_hex(8), iter(tasks)
    running: dict[distributed.Future, Row] = {}
    finished: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
    room, counted = 0, 0.0
    try:
        while True:
            if time.monotonic() > counted + 1:
                room, counted = 2 * sum(client.nthreads().values()) + 2, time.monotonic()
            for row, memory_limit, parcels in islice(waiting, max(0, room - len(running))):
                key = f"run-{row['key']}{study}"
                future = client.submit(_Execute(study, widest, row, memory_limit, *parcels), key=key)
                running[future] = row
                future.add_done_callback(finished.put)
            if not running:
                return
            batch = []
            with suppress(queue.Empty):
                batch = [finished.get(timeout=1), *(finished.get() for _ in range(finished.qsize()))]
            yield [_row(future, running.pop(future)) for future in batch]
    except (CancelledError, OSError, RuntimeError) as error:
        cause = "A worker's disk is full" if getattr(error, "errno", 0) == errno.ENOSPC else "The cluster has failed"
        raise DataError(f"{cause}: {error}. {RESUME}") from error
    finally:
        with suppress(Exception):  # the cluster may be gone
            client.cancel(list(running))
            client.run(host.leave, study)


class _Execute:
    """A call whose arguments Dask does not search for keys of its own."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self) -> Row:
        return host.execute(*self.arguments)


def _row(future: distributed.Future, planned: Row) -> Row:
    try:
        return future.result()
    except distributed.KilledWorker:
        return planned | {"status": "error", "reason": "Each Dask worker that took this run was lost."}
