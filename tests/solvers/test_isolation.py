"""Hard limits, crashes and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time

import cloudpickle
import numpy as np
import pytest

from optrank import OptionError, solve
from optrank.solvers.conformance import market_split
from optrank.solvers.highs import Highs
from tests.installed import INTEGER, solvers

cloudpickle.register_pickle_by_value(sys.modules[__name__])


def failing(failure):
    """HiGHS, which reports some points and then fails."""

    class Failing(Highs):
        def solve(self, task):
            super().solve(task.but(node_limit=1))
            failure()

    return Failing


@pytest.mark.parametrize(
    ("failure", "limits", "status", "words"),
    [
        (os.abort, {}, "error", "SIGABRT"),
        (lambda: 1 / 0, {}, "error", "ZeroDivisionError"),
        (lambda: time.sleep(600), {"time_limit": 4}, "time_limit", "Stopped"),
        (
            lambda: [np.ones(10**7) for _ in range(50)] and time.sleep(60),
            {"memory_limit": 4e8},
            "memory_limit",
            "400 MB",
        ),
    ],
)
def test_the_last_point_survives(failure, limits, status, words):
    m = market_split(slack=True)
    assert solve(m, node_limit=1, isolate=True).has_solution  # whatever happened to the worker before
    result = solve(m, failing(failure), isolate=True, **limits)
    assert (result.status, result.has_solution) == (status, True)
    assert words in result.message
    assert result.value(m.objective) == pytest.approx(result.objective)


def test_isolation_changes_no_answer():
    m, log, seen = market_split(slack=True), [], []
    here, there = (
        solve(m, "scip", node_limit=50),
        solve(m, "scip", node_limit=50, isolate=True, log=log.append, callback=seen.append),
    )
    assert (here.status, here.objective, here.bound, here.nodes) == (
        there.status,
        there.objective,
        there.bound,
        there.nodes,
    )
    assert "SCIP Status" in "".join(log)
    assert seen[-1].objective == there.objective
    assert solve(m, isolate=True, callback=lambda progress: progress.objective is not None).status == "interrupted"
    assert solve(m, isolate=True, start=here, time_limit=0).objective == here.objective
    assert solve(m.relaxed(), isolate=True, duals=True).dual("split").shape == (6,)
    with pytest.raises(OptionError, match="nonsense"):
        solve(m, isolate=True, options={"nonsense": 1})


UNGUARDED = """
import signal, sys
from optrank import solve
from optrank.solvers.conformance import market_split

signal.signal(signal.SIGINT, signal.default_int_handler)
m, solver = market_split(slack=True), sys.argv[1]
solve(m.relaxed(), solver)
start = {"x": 0} if solver.startswith("pyomo") else None
announce = lambda progress: progress.objective and print("point", flush=True)
try:
    solve(m, solver, start=start, isolate=len(sys.argv) > 2, callback=announce)
except KeyboardInterrupt as interrupt:
    print(interrupt.result.status, interrupt.result.has_solution)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "arguments",
    [*(pytest.param(list(s.values), marks=s.marks, id=s.values[0]) for s in INTEGER), ["highs", "isolated"]],
)
def test_ctrl_c_stops_the_solver_and_keeps_the_point(arguments, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py", *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "point\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0].splitlines()[-1] == "interrupted True"
            assert process.returncode == 0
        finally:
            process.kill()


@pytest.mark.parametrize("solver", solvers("highs", "scip", "clarabel"))
def test_a_long_linear_program_stops_when_asked(solver):
    from threading import Timer

    from optrank import Model
    from optrank.solvers import Task
    from optrank.solvers.engine import Engine
    from optrank.solvers.registry import backend_class

    random, m = np.random.default_rng(0), Model()
    x = m.variable("x", 900, lower=0)
    m.constrain(random.random((900, 900)) @ x <= 1)
    m.constrain(random.normal(size=(600, 900)) @ x <= 0.01)
    m.maximize(x.sum())
    engine, task, problem = Engine(backend_class(solver)), Task(), m.compile()
    engine.load(problem)
    Timer(0.1, lambda: (task.stop.set(), engine.backend.interrupt())).start()
    assert engine.run(problem, task).status == "interrupted"
