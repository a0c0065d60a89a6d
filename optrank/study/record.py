"""The row that is made of a run, however that ends."""

import platform
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from optrank.solvers.worker import Reply

LONGEST_LOG = 1_000_000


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

    def finish(self, reply: Reply, memory_limit: int) -> dict[str, Any]:
        row, seconds = self.row, time.perf_counter() - self.began
        if reply.ended != "returned":
            status, reason = {
                "time_limit": ("time_limit", f"It did not stop by itself, and was killed after {seconds:.1f} s."),
                "memory_limit": ("memory_limit", f"It was killed at its memory cap of {memory_limit / 1e6:,.0f} MB."),
            }.get(reply.ended, ("error", reply.message))
            stage = row["stage"]
            self.notes.append(reason if stage == "running" else f"While {stage}: {reason}")
            if stage != "computing metrics":
                row |= {"status": status, "seconds": seconds if stage == "running" else 0.0}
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
