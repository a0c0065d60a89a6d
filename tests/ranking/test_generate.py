import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from benchmarks import datasets
from optrank import LPRanker, OptrankWarning
from optrank.formulations.ranking import Kernel, RankingProblem
from optrank.ranking.newton import Newton, least_quadratic
from optrank.ranking.prices import Prices
from tests.installed import solvers
from tests.ranking import plain

CASES = datasets.references("ranking") if datasets.available() else [{"name": "absent", "rows": None}]
METHODS = ("generate", "dual", "lifted", "literal")


def lopsided(A, B):
    """Neither symmetric nor semidefinite."""
    return np.tanh(0.3 * A @ B.T + 0.2 * A[:, :1] - 0.5)


def assert_proven(ranker, X, y, gap):
    """The objective is the model's own, by every pair, and the bound is near."""
    scores = plain.rbf(ranker.columns_.matrix(X), ranker.ranking_vectors_, ranker.gamma_) @ (
        ranker.alpha_ * ranker.signs_
    )
    assert ranker.result_.objective == pytest.approx(plain.objective(scores, ranker.alpha_, y, ranker.C_), rel=1e-8)
    assert ranker.result_.gap <= gap


@pytest.mark.filterwarnings("ignore:The optimum is the all-zero")
@given(
    st.integers(3, 35), st.integers(0, 999), st.floats(-3, 4), st.floats(-2.5, 1), st.booleans(),
    st.sampled_from(["rbf", "rbf", "linear", "poly", lopsided]),
)  # fmt: skip
def test_reaches_the_printed_optimum(rows, seed, log_C, log_gamma, ties, kernel):
    X, y = plain.blobs(rows, seed=seed)
    X, weights, C, gamma = X.round() if ties else X, np.arange(rows) % 3 + 0.5, 10**log_C, 10**log_gamma
    result = LPRanker(C, gamma, kernel, scale=None).fit(X, y, weights).result_
    best = plain.optimum(Kernel(kernel, gamma)(X, X), y, C, weights)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best, rel=1.1e-6, abs=1e-6)
    assert result.bound <= best + 1e-7 * max(1, best)


@pytest.mark.parametrize("solver", solvers("highs", "scip", "clarabel"))
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['name']}-{case['rows']}")
def test_reaches_the_reference_optima(instances, case, solver):
    X, y = instances.ranking(case["name"], case["rows"])
    result = LPRanker(1, 0.01, solver=solver, scale=None).fit(X, y).result_
    assert result.status == "optimal"
    assert result.objective == pytest.approx(case["optimum"], rel=1e-6)
    assert result.bound <= case["optimum"] * (1 + 1e-9)
    assert {call.solver for call in result.calls} <= {solver}


@pytest.mark.parametrize("formulation", ["full", "reduced"])
@pytest.mark.parametrize("solver", solvers("highs", "scip", "clarabel", "gurobi"))
def test_every_method_agrees_on_80_rows(solver, formulation):
    X, y = plain.blobs(80, 5)
    expected = LPRanker(formulation=formulation, method="dual", solver="highs").fit(X, y)
    for method in METHODS:
        ranker = LPRanker(formulation=formulation, method=method, solver=solver).fit(X, y)
        assert ranker.result_.status == "optimal"
        assert ranker.result_.objective == pytest.approx(expected.result_.objective, rel=1e-6)
        assert abs(len(ranker.alpha_) - len(expected.alpha_)) <= 1
        assert {call.solver for call in ranker.result_.calls} == {solver}


@pytest.mark.parametrize(
    "kernel", [Kernel("rbf", 0.1), Kernel("rbf", 5), Kernel("poly"), Kernel("linear"), Kernel(lopsided)]
)
def test_proven_prices_are_exact_wherever_they_exceed_one(kernel):
    X, y = plain.blobs(1500)
    signs, K, random = 2.0 * y - 1, kernel(X, X), np.random.default_rng(0)
    prices, u = (
        Prices(RankingProblem(X, signs, np.ones(1500), 1e-3, kernel), lambda: False),
        signs * random.random(1500) * (random.random(1500) < 0.7),
    )
    for top in (50, 1.01, 1.02, 0.5):
        prices.rescale(1e-3 * top)
        u = u * (1 + 0.01 * random.normal(size=1500))
        u *= top / (signs * (u @ K)).max()
        proven = prices.prove(u, np.inf, lambda: False)
        assert np.maximum(proven, 1) == pytest.approx(np.maximum(signs * (u @ K), 1))


@pytest.mark.parametrize("size", [5, 150])
def test_the_quadratic_step_is_optimal_over_the_entries_in_use(size):
    random = np.random.default_rng(size)
    A, b, at = random.normal(size=(2 * size, size)), random.normal(size=2 * size), random.random(size)
    assert least_quadratic(A.T @ A, A.T @ (A @ at - b), at) == pytest.approx(nnls(A, b)[0], abs=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "linear", lopsided])
def test_the_factored_prices_give_the_optimum_of_the_whole_matrix(kernel, monkeypatch):
    X, y = plain.blobs(1200, 4)
    factored = LPRanker(kernel=kernel).fit(X, y).result_
    monkeypatch.setattr("optrank.ranking.prices.FEW_POINTS", 2000)
    whole = LPRanker(kernel=kernel).fit(X, y).result_
    assert factored.status == whole.status == "optimal"
    assert max(factored.bound, whole.bound) <= min(factored.objective, whole.objective) * (1 + 1e-9)


def test_a_warm_path_in_steps_of_many_turns_has_the_optima_of_single_turns(monkeypatch):
    (X, y), Cs = plain.blobs(3000, 3), (1e-3, 3e-3, 0.1, 2e-4)
    path = LPRanker(warm_start=True)
    warm = [path.set_params(C=C).fit(X, y).result_ for C in Cs]
    assert_proven(path, X, y, 1e-6)
    monkeypatch.setattr("optrank.ranking.newton.MOST_TURNS", 1)
    monkeypatch.setattr("optrank.ranking.prices.FEW_POINTS", 3000)
    for C, result in zip(Cs, warm, strict=True):
        cold = LPRanker(C).fit(X, y).result_
        assert result.status == cold.status == "optimal"
        assert max(result.bound, cold.bound) <= min(result.objective, cold.objective) * (1 + 1e-9)


def test_a_start_from_a_far_smaller_C_takes_about_as_many_steps_as_none(instances, monkeypatch):
    X, y = instances.ranking("mammography", 4000)
    ranker, steps, step = LPRanker(0.01, 0.01, gap=1e-4, scale=None, warm_start=True).fit(X, y), [], Newton.step
    monkeypatch.setattr(Newton, "step", lambda *given: steps.append(1) or step(*given))
    cold = LPRanker(1000, 0.01, gap=1e-4, scale=None).fit(X, y).result_
    cold_steps = len(steps)
    assert ranker.set_params(C=1000).fit(X, y).result_.objective == pytest.approx(cold.objective, rel=2e-4)
    assert len(steps) - cold_steps < 3 * cold_steps


@pytest.mark.parametrize(("C", "gamma"), [("auto", 0.1), (1, 0.01), (1, 0.1), ("auto", 10)])
def test_hundreds_of_vectors_and_ties_do_not_stall_it(C, gamma):
    X, y = plain.blobs(300, 50)
    ranker = LPRanker(C, gamma).fit(X, y)
    assert_proven(ranker, X, y, 1e-6)
    assert len(ranker.alpha_) > 100


def test_holds_neither_the_kernel_matrix_nor_the_pairs_and_threads_change_nothing():
    X, y = plain.blobs(16_000, 4)
    tracemalloc.start()
    ranker = LPRanker(gap=1e-4, threads=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ranker.result_.status == "optimal"
    assert peak < 8 * len(y) ** 2 / 15
    assert (LPRanker(gap=1e-4, threads=2).fit(X, y).alpha_ == ranker.alpha_).all()


def test_a_stopped_fit_keeps_its_best_model_and_an_honest_gap():
    X, y = plain.blobs(1500)
    best = LPRanker().fit(X, y).result_.objective
    ranker = LPRanker(callback=lambda progress: progress.gap < 0.5).fit(X, y)
    assert ranker.result_.status == "interrupted"
    assert 0 < ranker.result_.bound <= best <= ranker.result_.objective
    assert_proven(ranker, X, y, 0.5)


@pytest.mark.parametrize("method", METHODS)
def test_no_time_at_all_leaves_the_zero_model_and_says_so(method):
    with pytest.warns(OptrankWarning, match="'time_limit' before it found"):
        ranker = LPRanker(method=method, time_limit=1e-9).fit(*plain.blobs())
    assert (ranker.result_.status, ranker.result_.bound, len(ranker.alpha_)) == ("time_limit", 0, 0)
