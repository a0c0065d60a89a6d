import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel

from optrank import DataError, OptionError, TooLargeError, local_clustering, solve
from optrank.formulations import ranking_lp, reduced_lp
from optrank.formulations.ranking import Kernel
from optrank.formulations.ranking.pairs import Pairs
from tests.installed import solvers
from tests.ranking import plain

FORMS = ("literal", "lifted", "dual")


@given(st.integers(2, 40), st.integers(0, 999), st.sampled_from([0.1, 1, 7]), st.booleans(), st.sampled_from([0, 0.3]))
def test_pair_sums_match_the_listed_pairs(n, seed, width, ties, damping):
    random = np.random.default_rng(seed)
    s, w, G = random.normal(size=n), random.uniform(0.5, 2, n), random.normal(size=(n, 3))
    s = s.round() if ties else s
    P, N = np.split(random.permutation(n), [random.integers(1, n)])
    t, ww = 1 - s[P, None] + s[N], np.outer(w[P], w[N])
    pairs = Pairs(s, w, P, N)
    band, inside = pairs.band(width), np.abs(t) < width / 2
    assert pairs.loss == pytest.approx((ww * np.maximum(t, 0)).sum())
    assert sorted(zip(*band.listed(), strict=True)) == sorted((P[i], N[j]) for i, j in np.argwhere(inside))
    for flows, share in ((band.above(), t > width / 2), (band.pull(width), np.clip(0.5 + t / width, 0, 1))):
        assert flows[P] == pytest.approx((ww * share).sum(1), abs=1e-9)
        assert flows[N] == pytest.approx(-(ww * share).sum(0), abs=1e-9)
    D = G[P, None] - G[N]
    expected = np.einsum("ij,ijk,ijl->kl", ww * inside, D, D) + damping * G.T @ G
    np.testing.assert_allclose(band.curvature(G, damping), expected, atol=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e9), (30, 0), (1e8, 0)])
def test_the_radial_kernel_keeps_its_digits(scale, offset):
    X = plain.blobs()[0] * scale + offset
    np.testing.assert_allclose(Kernel("rbf", 0.3)(X, X[:7]), plain.rbf(X, X[:7], 0.3), atol=1e-10)


def test_other_kernels_match_scikit_learn():
    X, v = plain.blobs(3000)[0], np.arange(100.0)
    assert Kernel("linear")(X[:9], X[:5]) == pytest.approx(linear_kernel(X[:9], X[:5]))
    assert Kernel("poly", 0.2, 4, 0.5).times(X, X[:100], v) == pytest.approx(
        polynomial_kernel(X, X[:100], 4, 0.2, 0.5) @ v
    )


@pytest.mark.parametrize("solver", solvers("highs", "scip", "clarabel", "gurobi"))
@pytest.mark.parametrize("form", FORMS)
def test_each_form_has_the_printed_optimum(form, solver):
    X, y = plain.blobs(30)
    weights, K = np.arange(30) % 3 + 0.5, plain.rbf(X, X, 0.2)
    formulation = ranking_lp(X, y, C=0.3, gamma=0.2, form=form, sample_weight=weights)
    result, best = solve(formulation.model, solver), plain.optimum(K, y, 0.3, weights)
    alpha = formulation.read(result)
    assert result.objective == pytest.approx(best, rel=1e-6)
    assert plain.objective(K @ (alpha * (2 * y - 1)), alpha, y, 0.3, weights) == pytest.approx(best, rel=1e-6)
    assert best * (1 - 1e-6) <= formulation.bound(result) <= best * (1 + 1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_any_alpha_gives_a_feasible_start(form):
    X, y = plain.blobs(20)
    formulation, alpha = ranking_lp(X, y, gamma=0.2, form=form), np.arange(20) % 2 / 3
    for name, values in formulation.start(alpha).items():
        formulation.model.fix(name, values)
    result = solve(formulation.model, "highs")
    assert result.status == "optimal"
    if form != "dual":
        assert result.objective == pytest.approx(formulation.data.objective(alpha))


def test_the_reduced_lp_is_the_weighted_lp_on_the_centres():
    found = local_clustering(*plain.blobs(60))
    formulation = reduced_lp(found, C=0.5, gamma=0.2)
    best = plain.optimum(plain.rbf(found.centres, found.centres, 0.2), found.signs, 0.5, found.weights)
    assert solve(formulation.model).objective == pytest.approx(best)
    assert formulation.problem != ranking_lp(*plain.blobs()).problem


@pytest.mark.parametrize(("form", "rows"), [("literal", 10_000), ("lifted", 500_000), ("dual", 500_000)])
def test_a_model_too_large_for_memory_is_refused_before_it_is_built(form, rows):
    X = np.random.default_rng(0).normal(size=(rows, 1))
    with pytest.raises(TooLargeError, match=f"'{form}' form.*GB.*'generate'"):
        ranking_lp(X, X[:, 0] > 0, form=form)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"form": "duel"}, OptionError, "Did you mean 'dual'"),
        ({"C": 0}, OptionError, "C must be a positive"),
        ({"gamma": np.nan}, OptionError, "gamma must be a positive"),
        ({"kernel": "sigmoid"}, OptionError, "Unknown kernel"),
        ({"kernel": lambda a, b: 1.0}, OptionError, "expected shape"),
        ({"kernel": lambda a, b: np.nan * a @ b.T}, DataError, "NaN or infinite"),
        ({"X": [[0], [np.inf], [1]]}, DataError, "infinite in row 1"),
        ({"X": [["a"], ["b"], ["c"]]}, DataError, "numbers only"),
        ({"y": [1, 1, 1]}, DataError, "Two classes"),
        ({"y": [0, 1]}, DataError, "inconsistent numbers"),
        ({"sample_weight": [1, 1, 0]}, DataError, "Row 2 has weight 0"),
    ],
)
def test_bad_input_is_named(change, error, message):
    with pytest.raises(error, match=message):
        ranking_lp(**{"X": [[0], [1], [2]], "y": [0, 1, 0]} | change)
