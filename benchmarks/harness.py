"""Timing, peak memory and tables for the benchmarks."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def seconds(function: Callable[[], object], repeats: int = 3, budget: float = 3.0) -> float:
    """The least wall time of some calls. Repeats stop once they have used the budget."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def peak_megabytes(function: Callable[[], object]) -> float:
    """The peak resident memory of a fresh process that calls the function, imports included."""
    from optrank.solvers.worker import Worker

    with Worker() as worker:
        return worker.call(function).peak_memory / 1e6


def record(title: str, rows: Iterable[dict]) -> list[dict]:
    """Print rows as a Markdown table, saving each to results/<title>.jsonl as it comes."""
    RESULTS.mkdir(exist_ok=True)
    kept: list[dict] = []
    print(f"\n### {title}\n")
    with (RESULTS / f"{title}.jsonl").open("w") as file:
        for row in rows:
            if not kept:
                print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
            cells = (f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values())
            print("| " + " | ".join(cells) + " |", flush=True)
            print(json.dumps(row, default=float), file=file, flush=True)
            kept.append(row)
    return kept


def main(*benchmarks: Callable[[], Iterable[dict]]) -> None:
    """Run the benchmarks named on the command line, or all. Each is a generator of rows."""
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            record(benchmark.__name__, benchmark())
