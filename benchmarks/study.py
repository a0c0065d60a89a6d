"""What a study costs beyond its solves. `two_workers` and `front_door` need two idle cores."""

import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import main, peak_megabytes, seconds
from optrank import Model, Study, available_solvers, solve
from optrank.study import Report
from optrank.study.store import open_store


def knapsack(seed, items=5, rows=1, kind="continuous"):
    weights = np.random.default_rng(seed).integers(1, 100, (rows, items))
    m = Model()
    take = m.variable("take", items, lower=0, upper=1, kind=kind)
    m.constrain(weights @ take <= weights.sum(axis=1) // 2)
    m.maximize((weights.sum(axis=0) + 50) @ take)
    return m


def timed_study(runs, build, workers):
    """Wall seconds, start-up included, and those of the same command again."""
    with TemporaryDirectory() as out:
        study = Study(range(runs), build, ["highs"], out=out, workers=workers)
        first = seconds(study.run, repeats=1)
        assert study.run()["solved"].all()
        return first, seconds(study.run, repeats=1)


def overhead():
    """Tiny runs on one worker, against a plain loop that isolates and stores nothing."""
    for runs in (100, 1_000, 5_000):
        loop = seconds(lambda: [solve(knapsack(seed), "highs") for seed in range(runs)], repeats=1)  # noqa: B023
        first, again = timed_study(runs, knapsack, workers=1)
        added = 1000 * (first - loop) / runs
        yield {"runs": runs, "loop s": loop, "study s": first, "added ms a run": added, "all stored s": again}


def two_workers():
    build = partial(knapsack, items=30, rows=5, kind="integer")
    one, two = (timed_study(60, build, workers)[0] for workers in (1, 2))
    yield {"runs": 60, "one worker s": one, "two workers s": two, "speed-up": one / two}


def fill(folder, runs):
    """A store of made-up runs: 10 contenders, 5 seeds, 10 steps in each trace and 2 kB of log."""
    random, rows = np.random.default_rng(0), []
    for number in range(runs):
        instance, contender, seed = number // 50, number % 10, number // 10 % 5
        spent = min(60.0, random.lognormal(contender / 5 + instance % 4))
        trace = [[spent * step / 10, 110.0 - step, 90.0 + step - (spent == 60)] for step in range(1, 11)]
        rows.append(
            {"key": str(number), "instance": f"model {instance}", "formulation": f"variant {contender // 5}"}
            | {"solver": f"solver {contender % 5}", "seed": seed, "problem": "p", "comparable": True}
            | {"status": "time_limit" if spent == 60 else "optimal", "objective": 100.0, "bound": trace[-1][2]}
            | {"seconds": spent, "solve_seconds": spent, "nodes": number, "time_limit": 60, "threads": 1}
            | {"sense": "minimize", "trace": trace, "arguments": {}, "metrics": {"auc": random.random()}}
            | {"log": "a line of a log\n" * 128}
        )
    with open_store(Path(folder), create=True) as store:
        store.plan("Made-up runs", ((row["key"], row["instance"]) for row in rows))
        store.add(rows)


def opening(page):
    """Seconds until Chromium shows the table of runs."""
    if not shutil.which("chromium"):
        return "no chromium"
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*quiet, "--no-first-run"])
        tab, began = browser.new_page(offline=True), time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#runs tbody tr")
        return time.perf_counter() - began


def command(*arguments):
    run = partial(subprocess.run, [sys.executable, "-m", "optrank", *arguments], check=True, capture_output=True)
    return seconds(run, repeats=1)


def report():
    """`optrank report`, imports included."""
    for runs in (5_000, 50_000):
        with TemporaryDirectory() as folder:
            fill(folder, runs)
            spent, page = command("report", folder), Path(folder, "report.html")
            yield {
                "runs": runs,
                "report s": spent,
                "peak MB": peak_megabytes(lambda: Report(folder).write()),
                "page MB": page.stat().st_size / 1e6,
                "opens in s": opening(page),
            }


def front_door():
    """`optrank compare` without input. Gurobi is left out, since its licence forbids publishing timings."""
    for solvers in (["highs", "scip", "clarabel"], [name for name in available_solvers() if name != "gurobi"]):
        yield {"solvers": len(solvers), "seconds": command("compare", "--solvers", ",".join(solvers))}


if __name__ == "__main__":
    main(overhead, two_workers, report, front_door)
