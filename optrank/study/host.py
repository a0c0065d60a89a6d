"""A machine's side of a study: the isolated workers in which its runs are made."""

import errno
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT
from filelock import FileLock, Timeout

from optrank.solvers.worker import Worker
from optrank.study.attempt import PATIENCE, attempt
from optrank.study.record import Record

IDLE_SECONDS = 120
LEAN = 500e6  # bytes, above which a worker is replaced


def places(threads: int) -> int:
    """How many runs fit on this machine at once."""
    return max(1, CPU_COUNT // threads)


class Host:
    """The workers that this process keeps for one study, whose widest run has `threads` threads."""

    def __init__(self, study: str, threads: int) -> None:
        self.places = places(threads)
        # Processes that share cores share this folder, and a run holds one of its locks.
        cores: list[int] = getattr(psutil.Process(), "cpu_affinity", list)()
        self.locks = Path(gettempdir(), f"optrank-{study}-{min(cores, default=0)}")
        self.workers: list[Worker] = []
        self.idle: dict[int, list[Worker]] = {}
        self.guard = threading.Lock()
        self.closed, self.last_used = threading.Event(), time.monotonic()
        threading.Thread(target=self._expire, daemon=True).start()

    def _expire(self) -> None:
        """A study that is killed cannot close its workers on a cluster."""
        while not self.closed.wait(IDLE_SECONDS):
            with self.guard:
                if time.monotonic() - self.last_used > IDLE_SECONDS:
                    for workers in self.idle.values():
                        while workers:
                            self.workers.remove(workers[-1])
                            workers.pop().close()

    @contextmanager
    def _place(self) -> Iterator[None]:
        for place in cycle(range(self.places)):
            with ExitStack() as held:
                if self.closed.is_set():
                    raise InterruptedError("The study has stopped.")
                try:
                    held.enter_context(FileLock(self.locks / str(place), timeout=0))
                except Timeout:
                    time.sleep(0.02 * (place == self.places - 1))
                else:
                    yield
                    return

    @contextmanager
    def worker(self, threads: int) -> Iterator[Worker]:
        """A worker with cores to itself."""
        with self._place():
            with self.guard:
                idle = self.idle.setdefault(threads, [])
                if not idle:
                    idle.append(Worker(preload=("optrank.study.attempt",), threads=threads))
                    self.workers.append(idle[-1])
                worker = idle.pop()
            try:
                yield worker
            finally:
                self.last_used = time.monotonic()
                idle.append(worker)
                if self.closed.is_set():
                    worker.close()

    def close(self) -> None:
        self.closed.set()
        with self.guard:
            for worker in self.workers:
                worker.close()
        shutil.rmtree(self.locks, ignore_errors=True)


HOSTS: dict[str, Host] = {}
HOSTS_GUARD = threading.Lock()


def leave(study: str) -> None:
    """End a study's workers in this process, and the runs in them."""
    if study in HOSTS:
        HOSTS[study].close()


def execute(study: str, widest: int, row: dict[str, Any], memory_limit: int | None, *parcels: bytes) -> dict[str, Any]:
    """Run a trial in isolation and complete its row. The user's objects stay pickled in this process."""
    with HOSTS_GUARD:
        host = HOSTS[study] = HOSTS.get(study) or Host(study, widest)
    memory_limit = memory_limit or int(0.9 * MEMORY_LIMIT / host.places)
    record = Record(row)
    with host.worker(row["threads"]) as worker, TemporaryDirectory(prefix="optrank-") as folder:
        limits = {"time_limit": PATIENCE, "memory_limit": memory_limit}
        reply = worker.call(attempt, Path(folder), *parcels, on_message=record.hear, **limits)
        if reply.peak_memory > LEAN:
            worker.close()  # what it still holds would count against the next run
    row = record.finish(reply, memory_limit)
    if os.strerror(errno.ENOSPC) in row["reason"]:
        raise OSError(errno.ENOSPC, row["reason"])  # no fault of the run, which must be made again
    return row
