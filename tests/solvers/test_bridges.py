from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from optrank import Model, UnsupportedError, available_solvers, maximum, minimum, solve, sum_squares
from optrank.solvers.support import support_table
from tests.installed import EVERY, INTEGER, solvers


def switched(upper=5):
    m = Model()
    x, z = m.variable("flow", 2, lower=0, upper=[3, upper]), m.variable("z", 2, kind="binary")
    m.constrain("total", x.sum() <= 6)
    m.maximize(x @ z - 2 * z.sum())
    return m


def test_the_route_is_shown():
    assert solve(switched(), "highs").route == ("binary products as rows",)
    assert solve(switched(), "scip").route == ()


def test_m_is_never_guessed():
    with pytest.raises(UnsupportedError, match=r"flow\[1\] has no finite upper bound.*z\[1\].*scip"):
        solve(switched(np.inf), "highs")
    m = switched(np.inf)
    m.maximize(m["flow"][1] + 9 * m["z"][0])
    m.constrain("shut", m["flow"][1] <= 1, when=m["z"][0])
    with pytest.raises(UnsupportedError, match=r"flow\[1\] has no finite upper bound.*shut.*scip"):
        solve(m, "highs")
    assert solve(m).objective == pytest.approx(10)


@pytest.mark.parametrize("solver", solvers("highs", "clarabel", "pyomo:cbc"))
def test_a_non_convex_model_is_refused_by_name(solver):
    m = Model()
    x = m.variable("x", 2, lower=0, upper=1)
    m.constrain("area", x[0] * x[1] >= 0.5)
    with pytest.raises(UnsupportedError, match=r"non-convex.*area.*x\[0\] \* x\[1\].*scip"):
        solve(m, solver)


@pytest.mark.parametrize("solver", solvers("clarabel", "pyomo:ipopt"))
def test_integrality_is_never_dropped_but_fixed_integers_are_numbers(solver):
    m = switched()
    with pytest.raises(UnsupportedError, match=r"integer.*z\[0\].*highs"):
        solve(m, solver)
    m.fix("z", 1)
    result = solve(m, solver, duals=True)
    assert (result.objective, result.dual("total")) == pytest.approx((2, 1), abs=1e-5)


@pytest.mark.parametrize(
    "write",
    [
        lambda m, x: m.maximize(abs(x)),
        lambda m, x: m.constrain(maximum(x, 0) >= 1),
        lambda m, x: m.constrain(abs(x) == 1),
        lambda m, x: m.minimize(abs(abs(x) - 1)),
    ],
)
def test_abs_in_a_non_convex_position_is_refused(write):
    m = Model()
    write(m, m.variable("x", lower=-2, upper=2))
    with pytest.raises(UnsupportedError, match="convex position"):
        solve(m)


@pytest.mark.parametrize("solver", EVERY)
def test_nested_and_quadratic_maxima(solver):
    m = Model()
    x = m.variable("x")
    m.maximize(minimum(-maximum(abs(x - 6), x * x), 1))
    result = solve(m, solver)
    assert (result.objective, result["x"]) == pytest.approx((-4, 2), abs=1e-4)
    assert list(result.values) == ["x"]


@pytest.mark.parametrize("solver", EVERY)
def test_an_svm_matches_libsvm(solver):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 4))
    y = np.sign(X @ [1, -2, 0, 1] + random.normal(size=60))
    m = Model()
    w, b = m.variable("w", 4), m.variable("b")
    m.minimize(0.5 * sum_squares(w) + maximum(0, 1 - y * (X @ w + b)).sum())
    peer = SVC(kernel="linear", tol=1e-9).fit(X, y)
    best = 0.5 * (peer.coef_**2).sum() + np.maximum(0, 1 - y * peer.decision_function(X)).sum()
    result = solve(m, solver)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1e-5)
    assert result.bound <= best * (1 + 1e-7)


@pytest.mark.parametrize("solver", INTEGER)
def test_outer_approximation_keeps_the_deadline_and_a_true_bound(solver):
    random, m = np.random.default_rng(0), Model()
    A, planted = random.normal(size=(30, 60)), random.integers(0, 2, 60)
    m.minimize(sum_squares(A @ m.variable("z", 60, kind="binary") - A @ planted) + 1)
    result = solve(m, solver, time_limit=1, start={"z": np.zeros(60)})
    assert result.status in ("time_limit", "optimal")
    assert result.bound <= 1 + 1e-4
    assert 1 - 1e-6 <= result.objective <= ((A @ planted) ** 2).sum() + 1 + 1e-6


@pytest.mark.parametrize("solver", EVERY)
def test_unbounded_along_a_curve(solver):
    m = Model()
    x, y = m.variable("x"), m.variable("y")
    m.constrain(x * x <= y)
    m.maximize(x)
    assert solve(m, solver, time_limit=60).status == "unbounded"


@pytest.mark.parametrize("solver", INTEGER)
def test_a_relaxed_indicator_is_its_big_m_row(solver):
    m = Model()
    x, z = m.variable("x", lower=0, upper=10), m.variable("z", kind="binary", lower=0)
    m.constrain(x <= 2, when=z)
    m.constrain(z >= 0.5)
    m.maximize(x)
    assert [solve(model, solver).objective for model in (m, m.relaxed())] == pytest.approx([2, 6])
    assert solve(m, solver, start={"x": 1, "z": 1}, permute=1).objective == pytest.approx(2)


def test_the_table_in_the_docs_is_the_registrys():
    if len(available_solvers()) != 7:
        pytest.skip("the table lists the seven built-in solvers, and not just those are installed")
    assert support_table() in (Path(__file__).parents[2] / "docs" / "solvers.md").read_text()


@pytest.mark.parametrize("constant", [0, -(123456.4**2)])
@pytest.mark.parametrize("solver", INTEGER)
def test_a_square_centred_far_away(solver, constant):
    m = Model()
    x = m.variable("x", kind="integer")
    m.minimize((x - 123456.4) ** 2 + constant)
    result = solve(m, solver)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(0.16 + constant, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("solver", EVERY)
def test_least_squares_with_large_targets(solver):
    random, m = np.random.default_rng(0), Model()
    A, b = random.normal(size=(30, 8)), 1e3 * random.normal(size=30)
    m.minimize(sum_squares(A @ m.variable("x", 8) - b))
    result = solve(m, solver, time_limit=60)
    assert (result.status, result.objective) == ("optimal", pytest.approx(np.linalg.lstsq(A, b)[1][0]))


@pytest.mark.parametrize("solver", EVERY)
def test_a_tiny_coefficient_is_not_taken_for_unboundedness(solver):
    m = Model()
    x = m.variable("x", 2, lower=0)
    m.constrain(1e-10 * x[0] + x[1] <= 1)
    m.maximize(x[0])
    result = solve(m, solver)
    assert result.status != "unbounded"
    assert result.bound >= 1e10 * (1 - 1e-6)


@pytest.mark.parametrize("solver", solvers("scip", "gurobi"))
def test_an_unbounded_product_is_not_called_optimal(solver):
    m = Model()
    m.minimize(m.variable("x") * m.variable("y"))
    result = solve(m, solver, time_limit=1)
    assert (result.status != "optimal", result.bound) == (True, -np.inf)
