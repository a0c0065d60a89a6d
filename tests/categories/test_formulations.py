from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optrank import OptionError, OptrankWarning, solve
from optrank.formulations.categories import Rules, cl, cl_bigm, cl_relaxation, cl_tight, randomized_rounding, svm
from optrank.formulations.categories.partition import cheapest, kmeans
from tests.categories.tables import enumerated, partitions, refitted, small_table, svm_objective
from tests.installed import solvers

X, y = small_table(1, sizes=(4, 2), rows=24)
MODELS = {"cl": partial(cl, M=10), "bigm": cl_bigm, "tight": cl_tight}


@cache
def optimum(n_clusters):
    return enumerated(X, y, n_clusters)


@pytest.mark.parametrize("solver", solvers("highs", "scip", "gurobi", "pyomo:cbc", "pyomo:glpk"))
@pytest.mark.parametrize("n_clusters", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_each_model_matches_enumeration(model, n_clusters, solver):
    f = MODELS[model](X, y, n_clusters=n_clusters)
    result = solve(f.model, solver)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum(n_clusters), rel=2e-4)
    assert refitted(X, y, f.read(result)) == pytest.approx(optimum(n_clusters), rel=2e-4)


@pytest.mark.parametrize("solver", solvers("scip", "gurobi"))
def test_cl_needs_no_bound_on_a_global_solver(solver):
    assert solve(cl(X, y).model, solver).objective == pytest.approx(optimum(2), rel=2e-4)


@pytest.mark.parametrize("n_clusters", [2, 3, {"c0": 3, "c1": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_the_tight_model_keeps_the_optimum_within_its_radius(seed, n_clusters):
    X, y = small_table(seed)
    best = enumerated(X, y, n_clusters)
    relaxation = cl_relaxation(X, y, n_clusters=n_clusters)
    f = cl_tight(X, y, n_clusters=n_clusters, relaxation=relaxation.read(solve(relaxation.model)), upper=best)
    assert solve(f.model, "scip").objective == pytest.approx(best, rel=2e-4)


@pytest.mark.parametrize("solver", solvers("clarabel", "highs", "scip"))
@pytest.mark.parametrize("n_clusters", [2, 3])
def test_no_relaxation_exceeds_the_optimum(n_clusters, solver):
    convex, bigm = (solve(cl_relaxation(X, y, form=f, n_clusters=n_clusters).model, solver) for f in ("convex", "bigm"))
    assert bigm.objective <= convex.objective + 1e-5 <= optimum(n_clusters) + 2e-5


@pytest.mark.parametrize("solver", solvers("pyomo:ipopt"))
def test_the_relaxation_as_written_has_the_convex_form_s_optimum(solver):
    literal, convex = cl_relaxation(X, y, form="literal"), cl_relaxation(X, y)
    start = literal.start(randomized_rounding(convex.read(relaxed := solve(convex.model)), 0))
    result = solve(literal.model, solver, start=start, gap=1e-4)
    assert result.objective == pytest.approx(relaxed.objective, rel=1e-3)
    assert literal.read(result)["c0"].sum(axis=1).tolist() == pytest.approx([1] * 4)


def test_the_svm_is_the_svm_on_dummies():
    expected = svm_objective(pd.get_dummies(X).to_numpy(float), y, C=3)
    assert solve(svm(X, y, C=3).model).objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("rules", [Rules(max_columns=1), Rules(min_rows=10)])
def test_the_svm_says_which_rules_it_ignores(rules):
    with pytest.warns(OptrankWarning, match="ignores min_rows and max_columns"):
        svm(X, y, rules=rules)


@pytest.mark.parametrize("seed", range(4))
def test_the_slides_propositions(seed):
    f = cl_bigm(*small_table(seed))
    weights = solve(f.model, "scip")["omega_bar"]
    assert (weights.prod(axis=1) <= 1e-6).all()
    f.model.constrain("one cluster for c0", f.model["z"][:4, 0] == 1)
    assert solve(f.model, "scip", gap=1e-7)["omega_bar"][0] == pytest.approx([0, 0], abs=5e-3)


@pytest.mark.parametrize("model", MODELS)
def test_one_variant_starts_another(model):
    first, second = cl_tight(X, y, n_clusters=3), MODELS[model](X, y, n_clusters=3)
    clusters = first.read(solve(first.model, "highs"))
    for name, values in second.start(clusters).items():
        second.model.fix(name, values)
    assert solve(second.model, "scip").objective == pytest.approx(optimum(3), rel=2e-4)
    result = solve(MODELS[model](X, y, n_clusters=3).model, "scip", start=second.start(dict(clusters)))
    assert result.start_used


def test_rounding_draws_with_the_relaxation_s_probabilities():
    f = cl_relaxation(*small_table(0))
    shares = f.read(solve(f.model))
    z = shares["c0"][1]
    top, draws = z.idxmax(), [randomized_rounding(shares, seed)["c0"] for seed in range(400)]
    together = [np.mean([any({top, k} <= set(group) for group in draw) for draw in draws]) for k in z.index]
    assert z.between(0.05, 0.95).any()
    assert together == pytest.approx(z.tolist(), abs=0.08)


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 3)), min_size=1, max_size=6), st.integers(1, 4))
def test_kmeans_is_exact(points, count):
    values, weights = np.array(points, float).T

    def spread(groups):
        return sum(weights[g] @ (values[g] - np.average(values[g], weights=weights[g])) ** 2 for g in groups)

    labels = kmeans(values, weights, count)
    assert labels.max() < count
    found = spread(np.flatnonzero(labels == l) for l in set(labels))
    assert found == pytest.approx(min(map(spread, partitions(list(range(len(values))), count))), abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_the_cheapest_contiguous_clusters(seed):
    costs = np.random.default_rng(seed).random((5, 3))
    every = [labels for labels in np.ndindex(*[3] * 5) if np.count_nonzero(np.diff(labels)) < len(set(labels))]
    assert tuple(cheapest(costs, 5)) == min(every, key=lambda labels: costs[range(5), labels].sum())


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: cl(X, y, C=0), "C must be"),
        (lambda: cl_bigm(X, y, M=-1), "M must be"),
        (lambda: cl(X, y, n_clusters={"x0": 2}), "Unknown categorical column 'x0'"),
        (lambda: cl(X, y, n_clusters=0), "n_clusters must be"),
        (lambda: cl_relaxation(X, y, form="convx"), "Did you mean 'convex'"),
        (lambda: cl(X, y).start({"c0": [["a"], ["b"], ["c", "d"]]}), "3 clusters"),
        (lambda: cl(X, y).start({"c0": ["a", "b"]}), "lists of categories"),
    ],
)
def test_wrong_arguments_are_named(action, message):
    with pytest.raises(OptionError, match=message):
        action()
