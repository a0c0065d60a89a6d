"""A machine's side of a study: its isolated workers, and the row that it makes of each run, however that ends."""

import errno
import os
import platform
import re
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT
from filelock import FileLock, Timeout

from optrank.solvers.worker import Worker
from optrank.study.trial import PATIENCE, attempt

IDLE_SECONDS = 120
LEAN = 500e6  # bytes
LONGEST_LOG = 1_000_000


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
                    idle.append(Worker(preload=("optrank.study.trial",), threads=threads))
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


class Record:
    """A row, put together from a worker's messages."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.planned = row
        self._begin()

    def _begin(self, **known: Any) -> None:
        self.row: dict[str, Any] = self.planned | {"stage": "starting", "trace": [], "metrics": {}} | known
        self.notes: list[str] = []
        self.log = bytearray()
        self.began = time.perf_counter()

    def hear(self, message: tuple[str, Any]) -> None:
        match message:
            case "row", values:
                self.row |= values
                if "stage" in values:
                    self.began = time.perf_counter()
                elif "status" in values and self.row["stage"] == "running":
                    self.row.setdefault("seconds", time.perf_counter() - self.began)
            case "again", _:
                self._begin(versions=self.row["versions"])
            case "step", step:
                self.row["trace"].append(step)
            case "metrics", values:
                self.row["metrics"] |= values
            case "note", text:
                self.notes.append(text.strip())
            case "log", text:
                self.log += text.encode(errors="replace")
                if len(self.log) > LONGEST_LOG:
                    self.log[LONGEST_LOG // 4 : -LONGEST_LOG // 4] = b"\n[the middle of this log is left out]\n"

    def finish(self, reply: Any, memory_limit: int) -> dict[str, Any]:
        row, seconds = self.row, time.perf_counter() - self.began
        if reply.ended != "returned":
            status, reason = {
                "time_limit": ("time_limit", f"It did not stop by itself, and was killed after {seconds:.1f} s."),
                "memory_limit": ("memory_limit", f"It was killed at its memory cap of {memory_limit / 1e6:,.0f} MB."),
            }.get(reply.ended, ("error", reply.message))
            stage = row["stage"]
            self.notes.append(reason if stage == "running" else f"While {stage}: {reason}")
            if stage != "computing metrics":
                row |= {"status": status, "seconds": seconds * (stage == "running")}
        return row | {
            "reason": " ".join(filter(None, [row.get("reason"), *self.notes])),
            "log": self.log.decode(errors="replace"),
            "peak_memory": reply.peak_memory,
            "host": platform.node(),
            "machine": machine(),
            "finished": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }


@cache
def machine() -> str:
    """Such as "AMD EPYC 7763, 2 cores, 24 GiB, Linux-6.1-x86_64"."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{processor}, {CPU_COUNT} cores, {MEMORY_LIMIT / 2**30:.0f} GiB, {platform.platform()}"
