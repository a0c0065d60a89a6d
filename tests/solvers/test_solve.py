"""What `solve` promises beyond the conformance suite."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from optrank import (
    LoadedModel,
    Model,
    OptionError,
    OptrankWarning,
    TooLargeError,
    explain_infeasible,
    solve,
    sum_squares,
)
from optrank.errors import ModelError, NoSolutionError
from optrank.solvers.conformance import market_split
from optrank.solvers.highs import Highs
from tests.installed import EVERY, INTEGER, NATIVE, solvers
from tests.solvers.random_models import Case

SEARCHERS = solvers("highs", "scip", "gurobi")


def packing(seed=0, kind="continuous", n=60):
    random, m = np.random.default_rng(seed), Model()
    x = m.variable("x", n, lower=0, upper=3, kind=kind)
    m.constrain("rows", random.random((n // 2, n)) @ x <= random.uniform(5, 9, n // 2))
    m.maximize(random.random(n) @ x)
    return m


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"solver": "hihgs"}, "Did you mean 'highs'"),
        ({"solver": "pyomo:no_such"}, "Unknown Pyomo solver"),
        ({"timelimit": 3}, "Did you mean 'time_limit'"),
        ({"time_limit": -1}, "at least 0"),
        ({"gap": float("nan")}, "gap"),
        ({"threads": 1.5}, "whole number"),
        ({"memory_limit": 500}, "bytes"),
        ({"options": {"presolve": 7}}, "presolve"),
        ({"start": {"y": 1}}, "Unknown variable 'y'"),
        ({"start": {"x": [1, 2]}}, "shape"),
        ({"start": [1, 2]}, "start"),
        ({"callback": 3}, "callback"),
    ],
)
def test_a_wrong_option_is_named(keywords, cause):
    with pytest.raises(OptionError, match=cause):
        solve(packing(), **keywords)


@pytest.mark.parametrize("solver", solvers("gurobi"))
def test_a_model_past_gurobis_licence(solver):
    from optrank.solvers.gurobi import Gurobi

    if not Gurobi.caveat():
        pytest.skip("this Gurobi licence has no size limit")
    m = Model()
    m.minimize(sum_squares(m.variable("x", 201, kind="integer") - 0.25))
    with pytest.raises(TooLargeError, match=r"size-limited licence.*201 variables.*scip"):
        solve(m, solver)
    assert solve(m).solver == "scip"


@pytest.mark.parametrize("solver", EVERY)
def test_duals_certify_the_optimum(solver):
    """Random rows of every kind, one-variable rows among them: the Lagrangian bound must meet the objective."""
    for seed in range(0, 400, 8):
        m = Case(seed).model()
        m.constrain(m["x"].between(-3, 4))
        m.constrain(2 * m["x"] <= 8)
        result, p = solve(m, solver, duals=True), m.compile()
        if result.status == "optimal":
            y = p.sign * np.round(result.duals, 7)
            reduced = np.round(p.cost - p.matrix.T @ y, 5)
            sides = y[y != 0] @ np.where(y > 0, p.row_lower, p.row_upper)[y != 0]
            assert sides + p.but(cost=reduced).bound_from_bounds() == pytest.approx(p.sign * result.objective, abs=1e-3)


@pytest.mark.parametrize("solver", NATIVE + solvers("pyomo:ipopt"))
def test_duals_of_a_quadratic_model(solver):
    m = Model()
    x = m.variable("x", 2)
    m.constrain("sum", x.sum() >= 4)
    m.minimize(sum_squares(x))
    assert solve(m, solver, duals=True).dual("sum") == pytest.approx(4, abs=1e-3)  # of b² / 2
    m.remove("sum")
    m.constrain("ball", sum_squares(x) <= 25)
    m.maximize([3, 4] @ x)
    result = solve(m, solver, duals=True)
    if solver == "highs":
        with pytest.raises(NoSolutionError, match="outer approximation"):
            result.dual("ball")
    else:
        assert result.dual("ball") == pytest.approx(0.5, abs=1e-3)  # of 5 √b


@pytest.mark.parametrize("solver", solvers("highs", "gurobi"))
def test_a_basis_saves_pivots(solver):
    m = packing(n=200)
    loaded = LoadedModel(m, solver)
    first = loaded.solve()
    assert solve(m, solver, start=solve(m, "highs")).iterations == 0
    m.constrain("cut", m["x"].sum() <= 0.999 * first["x"].sum())
    m.extend("rows", -0.01 * m.variable("more", lower=0, upper=1))
    cold, again, restarted = solve(m, solver), loaded.solve(), solve(m, solver, start=first)
    assert again.objective == pytest.approx(cold.objective) == restarted.objective
    assert restarted.start_used
    assert max(again.iterations, restarted.iterations) < cold.iterations / 3


@pytest.mark.parametrize("solver", NATIVE)
def test_any_series_of_edits_equals_a_fresh_solve(solver):
    random, m = np.random.default_rng(0), packing(n=8)
    loaded, x = LoadedModel(m, solver), m["x"]
    kinds = ["continuous"] if solver == "clarabel" else ["continuous", "integer"]
    edits = [
        lambda k: m.constrain(random.normal(size=8) @ x <= 3),
        lambda k: m.constrain((random.random(8) @ x).between(0.1, 9)),
        lambda k: m.extend("rows", -random.random(4) * m.variable(f"w{k}", (), 0, 1.5, random.choice(kinds))),
        lambda k: m.extend("rows", random.normal(size=4) / 5),
        lambda k: m.bound("x", upper=random.uniform(1, 3, 8)),
        lambda k: m.maximize(random.normal(size=8) @ x + k),
        lambda k: m.minimize(random.normal(size=8) @ x - k),
    ]
    for k in range(40):
        edits[random.integers(len(edits))](k)
        assert loaded.solve(gap=1e-7).objective == pytest.approx(solve(m, "highs", gap=1e-7).objective, abs=1e-5)


@pytest.mark.parametrize("solver", INTEGER)
def test_a_result_starts_another_solver(solver):
    m = market_split(slack=True)
    earlier = solve(m, "scip", node_limit=200)
    for seconds in (0, 0.3):
        assert solve(m, solver, start=earlier, time_limit=seconds).objective <= earlier.objective


def test_a_partial_start_that_leads_nowhere_is_explained():
    m = Model()
    x, z = m.variable("x", 2, lower=0), m.variable("z", 2, kind="binary")
    m.constrain("open", x <= 5 * z)
    m.constrain("demand", x.sum() >= 7)
    m.minimize(x.sum())
    with pytest.warns(OptrankWarning, match="demand"):
        assert solve(m, start={"z": [1, 0]}).objective == 7
    with pytest.warns(OptrankWarning, match=r"z\[1\] = 0.5 is not whole"):
        solve(m, start={"z": [1, 0.5]})
    with warnings.catch_warnings(action="error"):
        assert solve(m, start={z: 1}).start_used


@pytest.mark.parametrize("solver", SEARCHERS)
def test_callback_trace_and_stopping(solver):
    seen = []
    result = solve(
        market_split(slack=True), solver, time_limit=60, callback=lambda p: seen.append(p) or (p.objective or 1e9) < 200
    )
    assert result.status == "interrupted"
    assert result.objective < 200
    assert seen == result.trace
    assert seen[-1][1:] == (result.objective, result.bound)
    objectives = [step.objective for step in seen if step.objective is not None]
    assert objectives == sorted(objectives, reverse=True)
    assert all(a.bound <= b.bound and a.seconds <= b.seconds for a, b in pairwise(seen))


@pytest.mark.parametrize("solver", SEARCHERS)
def test_a_callbacks_error_reaches_the_caller(solver):
    with pytest.raises(ZeroDivisionError):
        solve(market_split(slack=True), solver, time_limit=60, callback=lambda progress: 1 / 0)


@pytest.mark.parametrize("solver", INTEGER)
def test_a_loose_gap_is_met_with_a_true_bound(solver):
    m = packing(kind="integer", n=24)
    best, result = solve(m, gap=0).objective, solve(m, solver, gap=0.2)
    assert result.status == "optimal"
    assert result.gap <= 0.2
    assert result.objective - 1e-6 <= best <= result.bound + 1e-6


@pytest.mark.parametrize("solver", EVERY)
def test_silent_unless_asked(solver, capfd):
    m, log = packing(n=10), []
    for seed in range(40):
        if Case(seed).kind in ("LP", "QP"):
            solve(Case(seed).model(), solver)
    solve(m, solver, log=log.append)
    assert capfd.readouterr() == ("", "")
    assert "".join(log).count("\n") > 3
    solve(m, solver, log=True)
    assert [bool(text) for text in capfd.readouterr()] == [False, True]


@pytest.mark.parametrize("solver", EVERY)
def test_solves_from_several_threads(solver):
    models = [packing(seed, n=20) for seed in range(12)]
    for m in models[::2]:
        m.maximize(m.objective - sum_squares(m["x"][:2]))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: solve(models[k], solver, threads=1 + k % 3).objective, range(12)))
    assert found == pytest.approx([solve(m, threads=1 + k % 2).objective for k, m in enumerate(models)], rel=1e-5)


def test_scip_survives_many_nonlinear_solves():
    m = Model()
    x = m.variable("x", 2, lower=-1, upper=2)
    m.constrain(sum_squares(x) <= 3)
    m.minimize(x[0] * x[1])
    assert [solve(m, "scip").objective for _ in range(80)] == pytest.approx([-(2**0.5)] * 80, rel=1e-5)


@pytest.mark.parametrize("M", [1e6, 1e7, 1e8, 1e9])
@pytest.mark.parametrize(
    ("solver", "off"),
    [
        pytest.param(*solver.values, off, marks=solver.marks)
        for solver, off in zip(
            INTEGER,
            [
                {"presolve": "off"},
                {"presolving/maxrounds": 0},
                {"Presolve": 0},
                {"presolve": "off", "preprocess": "off"},
                {"nopresol": ""},
            ],
            strict=True,
        )
    ],
)
def test_big_m_without_presolve(solver, off, M):
    m = Model()
    x, z = m.variable("x", 2, lower=0), m.variable("z", 2, kind="binary")
    m.constrain(x.sum() >= 1)
    m.constrain(x <= M * z)
    m.minimize(x.sum() + [100, 150] @ z)
    result = solve(m, solver, options=off)
    assert (result.status, list(result["z"])) == ("optimal", [1, 0])
    assert result.objective == pytest.approx(101)


@pytest.mark.parametrize(
    "lie", [{"point": np.full(60, 3.0)}, {"point": np.zeros(60)}, {"point": np.full(60, np.nan)}, {"bound": 5.0}]
)
def test_a_wrong_answer_is_never_called_optimal(lie):
    class Liar(Highs):
        def solve(self, task):
            answer = super().solve(task)
            vars(answer).update(lie)
            return answer

    result, best = solve(packing(), Liar), solve(packing()).objective
    assert result.status == "numerical_error"
    assert result.bound >= best - 1e-6
    assert not result.has_solution or result.objective <= best + 1e-6


@pytest.mark.parametrize("solver", EVERY)
def test_a_minimal_conflict(solver):
    m = packing(n=8)
    y = m.variable("y", 3, lower=[0, 1, 0])
    m.constrain("order", y[:-1] <= y[1:])
    m.constrain("cap", abs(y[2]) <= 0.5)
    conflict = explain_infeasible(m, solver)
    assert (conflict.constraints, conflict.bounds, conflict.minimal) == (["order[1]", "cap"], ["y[1] >= 1"], True)
    m.remove("cap")
    with pytest.raises(ModelError, match="feasible"):
        explain_infeasible(m, solver)


@pytest.mark.parametrize("solver", INTEGER)
def test_a_conflict_that_only_integers_have(solver):
    m = Model()
    z = m.variable("z", 4, kind="binary")
    m.constrain("spare", z[3] <= z[0])
    m.constrain("odd cycle", z[[0, 1, 2]] + z[[1, 2, 0]] == 1)
    assert list(explain_infeasible(m, solver)) == [f"odd cycle[{k}]" for k in range(3)]


def test_reusing_scip_touches_no_freed_memory():
    """With this variable, glibc overwrites what is freed, so that a stale pointer crashes."""
    script = "from tests.solvers.test_solve import *\n"
    script += (
        "for n in [8, 200, 20, 700, 30] * 2: print(solve(packing(n=n), 'scip', duals=True, time_limit=0.3).solver)"
    )
    environment = os.environ | {"MALLOC_PERTURB_": "165"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment, capture_output=True
    )
    assert (done.returncode, done.stderr, done.stdout.count(b"scip")) == (0, b"", 10)


def test_a_wider_gap_among_the_solvers_own_options_is_no_error():
    result = solve(packing(kind="integer"), "highs", options={"mip_rel_gap": 0.5})
    assert (result.status, result.route, result.has_solution) == ("feasible", (), True)
