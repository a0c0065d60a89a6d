import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from optrank import Model, ModelError, NoSolutionError, Run, solve, sum_squares
from optrank.model import Outcome


@pytest.fixture
def knapsack():
    m = Model("knapsack")
    z = m.variable("z", 3, kind="binary")
    m.constrain("weight", [5, 4, 3] @ z <= 8)
    m.maximize([10, 7, 4] @ z)
    return m


def test_a_copy_is_edited_on_its_own(knapsack):
    z, twin = knapsack["z"], knapsack.copy()
    twin.remove("weight")
    twin.fix("z", [0, np.nan, np.nan])
    extra = twin.variable("extra", upper=1)
    twin.maximize(twin.objective + extra + z[1])
    assert (solve(twin).objective, solve(knapsack).objective) == (13, 14)
    knapsack.variable("extra")
    with pytest.raises(ModelError, match="another model"):
        knapsack.constrain(extra <= z[0])
    with pytest.raises(ModelError, match="another model"):
        solve(knapsack).value(extra)


def test_relaxing_keeps_the_bounds_and_the_variables(knapsack):
    result = solve(knapsack.relaxed())
    assert result.objective == pytest.approx(10 + 0.75 * 7)
    assert result.value(knapsack["z"].sum()) == pytest.approx(1.75)
    assert knapsack.statistics()["class"] == "MILP"


def test_models_and_results_pickle(knapsack):
    twin, result = pickle.loads(pickle.dumps(knapsack)), pickle.loads(pickle.dumps(solve(knapsack)))
    assert twin.fingerprint() == knapsack.fingerprint()
    assert result.value(twin.objective) == 14
    twin.bound("z", upper=[1, 1, 0])
    assert twin.fingerprint() != knapsack.fingerprint()


def test_statistics_and_summary(knapsack):
    statistics = knapsack.statistics()
    assert [statistics[key] for key in ("variables", "binaries", "constraints", "nonzeros")] == [3, 3, 1, 3]
    assert (statistics["matrix_range"], statistics["objective_range"]) == ((3, 5), (4, 10))
    assert "weight  1  5 z[0] + 4 z[1] + 3 z[2] <= 8" in str(knapsack)
    assert "optimal" in str(solve(knapsack))
    knapsack.variable("<script>")
    assert "&lt;script&gt;" in knapsack._repr_html_()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda m: m.variable("z"), "already has a variable"),
        (lambda m: m.constrain("weight", m["z"] <= 1), "already has a constraint"),
        (lambda m: m.variable(3), "name"),
        (lambda m: m.variable("y", -1), "shape"),
        (lambda m: m.variable("y", 2.5), "shape"),
        (lambda m: m.variable("y", kind="binry"), "Did you mean 'binary'"),
        (lambda m: m.variable("y", 2, lower=[1, 2, 3]), "shape"),
        (lambda m: m.variable("y", lower=np.nan), "NaN"),
        (lambda m: m.variable("y", lower=2, upper=1), "lower <= upper"),
        (lambda m: m.fix("z", 0.5), "whole"),
        (lambda m: m.constrain("rule", True), "comparison"),
        (lambda m: m.constrain(m["z"] <= 1, when=2 * m["z"]), "binary"),
        (lambda m: m.constrain(m["z"] <= 1, when=m.variable("y")), "binary"),
        (lambda m: m.minimize(m["z"]), "sum"),
        (lambda m: m.minimize(Model().variable("z")), "another model"),
        (lambda m: m.remove("wieght"), "Did you mean 'weight'"),
        (lambda m: m["y"], "Unknown"),
    ],
)
def test_a_wrong_edit_is_named(knapsack, mistake, cause):
    with pytest.raises(ModelError, match=cause):
        mistake(knapsack)


def test_no_duals_says_why(knapsack):
    with pytest.raises(NoSolutionError, match="duals=True"):
        solve(knapsack.relaxed()).dual("weight")
    with pytest.raises(NoSolutionError, match="integer"):
        solve(knapsack, duals=True).dual("weight")


def test_a_dual_keeps_its_sign_when_the_right_side_is_a_variable():
    m = Model()
    x, y = m.variable("x", upper=1), m.variable("y")
    m.constrain("below", 2 * y <= x)
    m.maximize(y)
    assert solve(m, duals=True).dual("below") == pytest.approx(0.5)


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 40]), st.sampled_from([0.05, 0.3, 1.0]), st.booleans())
def test_convexity_agrees_with_eigenvalues(seed, n, density, spoil):
    random, m = np.random.default_rng(seed), Model()
    F = sp.random_array((n // 2 + 1, n), density=density, rng=random).toarray() * 10.0 ** random.integers(-1, 2, n)
    Q = F.T @ F - spoil * 0.1 * np.outer(*random.normal(size=(2, n)))
    x = m.variable("x", n)
    m.constrain(-(x @ Q @ x) >= -1)
    m.minimize(x @ Q @ x)
    problem, point = m.compile(), random.normal(size=n)
    convex = np.linalg.eigvalsh(Q + Q.T)[0] > -1e-9
    assert problem.model_class.endswith("NLP") != convex
    if convex:
        row, sign, factor = problem.forms.squares
        np.testing.assert_allclose(
            np.bincount(row, sign * (factor @ point) ** 2, 2), np.array([-1, 1]) * (point @ Q @ point)
        )


@pytest.mark.parametrize(("weight", "name"), [(0, "QP"), (-1e-3, "NLP")])
def test_convexity_of_a_long_sparse_form(weight, name):
    m = Model()
    x = m.variable("x", 20_000)
    m.minimize(sum_squares(np.diff(x)) + weight * sum_squares(x))
    problem, point = m.compile(), np.random.default_rng(0).normal(size=20_000)
    assert problem.model_class == name
    if name == "QP":
        assert ((problem.forms.squares.factor @ point) ** 2).sum() == pytest.approx(problem.objective(point))


def test_a_run_keeps_one_ledger_and_survives_json(knapsack):
    run = Run("highs", time_limit=60, sense="maximize")
    run.improve(bound=run.solve(knapsack.relaxed(), "clarabel", purpose="bound").bound)
    assert run.finish("knapsack").status == "feasible"
    run.solve(knapsack, report=True)
    outcome = run.finish("knapsack")
    assert (outcome.status, outcome.objective, [call.solver for call in outcome.calls]) == (
        "optimal",
        14,
        ["clarabel", "highs"],
    )
    assert Outcome.from_dict(json.loads(json.dumps(outcome.to_dict(), allow_nan=False))) == outcome


def test_solving_imports_no_heavy_library():
    script = (
        "import sys; from optrank import Model, solve; m = Model(); m.minimize(m.variable('x', lower=1)); solve(m);"
    )
    script += "print({'sklearn', 'pandas', 'pyomo', 'dask', 'matplotlib', 'networkx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
