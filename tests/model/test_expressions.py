"""Expressions against numpy: the same code, run on variables and on their values."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from optrank import Model, ModelError, TooLargeError, concatenate, maximum, minimum, stack, sum_squares

RANDOM = np.random.default_rng(0)
A, B, C = RANDOM.normal(size=(5, 3)), RANDOM.normal(size=(4, 2)), RANDOM.normal(size=(3, 4))
S = sp.random_array((6, 3), density=0.4, rng=1)
POINT = RANDOM.normal(size=16)


def variables():
    m = Model()
    return m, (m.variable("t"), m.variable("x", 3), m.variable("z", (3, 4)))


def values():
    return POINT[0], POINT[1:4], POINT[4:].reshape(3, 4)


FORMULAS = [
    "2 - t / 4",
    "x[0] + 2 * x[-1] - np.float64(3) * x[1] + 1",
    "z[1:, ::2] - x[:2] + t",
    "z[[0, 2, 2], [1, 1, 3]] + z[C > 0].sum()",
    "(z + C)[..., None].T.reshape(2, -1)",
    "(x[:, None] * C + 1).sum(axis=0, keepdims=True)",
    "(z - 2).mean(axis=-1)",
    "A @ (x + 1) - 2",
    "A @ z @ B",
    "(x - t) @ C",
    "[1, 2, 3] @ z",
    "S @ x + S.tocsc() @ (2 * x + t)",
    "sp.csr_matrix(S) @ z",
    "x @ S.T + 1",
    "(S @ x)[[4, 0, 0]] + (S @ x)[1]",
    "(S @ z).sum(0)",
    "x * z[:, 0] + (x + 1) * (z.sum(1) - 2)",
    "(x[0] + 1) * (x[1] - 2) + t * t",
    "(S @ x) * (S @ z[:, 1] + 3)",
    "A @ (x * x + x * t)",
    "x @ (A.T @ A) @ x",
    "x @ A[:3] @ x - 2 * (x @ (A[2:] * [0, 1, 1]) @ x)",
    "-0.5 * (x @ (A[:3] @ x)) + t",
    "(3 * x) @ A[:3] @ (x * [1, 2, 3])",
    "z[1] @ C.T @ x",
    "x[::-1] @ A[:3] @ x[::-1]",
    "x[[0, 0, 2]] @ A[:3] @ x[[0, 0, 2]]",
    "(A[:3] @ (x * t)).sum() + (A[:3] @ abs(x))[1] + (A @ x) @ (A @ x)",
    "z.sum(0)[2:] + z.sum(0)[1:-1] - 2 * z.sum(0)[:-2]",
    "(A @ x - 1) @ (A @ z[:, 0] + 2)",
    "x @ z + z.T @ x",
    "z @ z.T",
    "(x - t) ** 2",
    "np.sum(z, axis=1) + np.dot(A, x)[:3] + np.diff(z)[:, 0]",
    "np.cumsum(z, axis=1) + np.cumsum(x)[:, None] + np.cumsum(z).reshape(3, 4)",
    "np.concatenate([x, [1, 2], z[0] * t])",
    "np.vstack([x, 2 * x]) + np.stack([x[0], t])[:, None]",
    "np.trace(np.outer(x, x + 1)) + np.roll(x, 1) + np.tile(t, 3)",
    "abs(x - 0.1).sum() + np.abs(t)",
    "np.maximum(z, x[:, None])[1] - np.minimum(np.maximum(t, 0.5), z[0]) + np.max(z)",
    "sum(x[k] * k for k in range(3)) + sum(z)",
    "x[:0].sum() + A[:, :0] @ x[:0]",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_means_what_it_means_in_numpy(formula):
    m, symbols = variables()
    written, expected = (
        eval(formula, globals() | dict(zip("txz", given, strict=True))) for given in (symbols, values())
    )
    assert written.shape == np.shape(expected)
    np.testing.assert_allclose(written.evaluate(POINT), expected, atol=1e-12)
    m.constrain(written <= 0)
    m.maximize(written.sum())
    problem = m.compile()
    assert pickle.loads(pickle.dumps(m)).fingerprint() == problem.fingerprint()
    point = problem.snapped(np.r_[POINT, np.zeros(problem.n_columns - 16)])
    rows = (problem.activity(point) - problem.row_upper)[: written.size]
    np.testing.assert_allclose(rows, np.ravel(expected), atol=1e-12)
    assert -problem.objective(point) == pytest.approx(np.sum(expected))


STEPS = {
    "transpose": lambda e, r: e.T,
    "scale": lambda e, r: e * r.normal(size=e.shape[-1:]),
    "shift": lambda e, r: r.normal(size=(2,) * (e.ndim < 2) + e.shape) - e,
    "double": lambda e, r: e + 0.5 * e,
    "sum": lambda e, r: e.sum(axis=int(r.integers(e.ndim))) if e.ndim else e.reshape(1),
    "pick": lambda e, r: e[r.integers(len(e), size=3)] if e.ndim else e,
    "entry": lambda e, r: e[0] if e.ndim else e,
    "dense": lambda e, r: r.normal(size=(2, len(e))) @ e if e.ndim else e,
    "sparse": lambda e, r: sp.random_array((4, len(e)), density=0.5, rng=r).tocsr() @ e if e.ndim else e,
    "join": lambda e, r: np.concatenate([e, -e[::-1]]) if e.ndim else np.stack([e, 1.0]),
}


@settings(max_examples=300)
@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=8), st.integers(0, 8), st.integers(0, 999))
def test_any_chain_of_operations_agrees_with_numpy(steps, squared_at, seed):
    results = []
    for t, x, z in (variables()[1], values()):
        random, e = np.random.default_rng(seed), z + x[:, None]
        for k, step in enumerate(steps):
            e = STEPS[step](e * (e - t) if k == squared_at else e, random)
        results.append(e)
    np.testing.assert_allclose(results[0].evaluate(POINT), results[1], atol=1e-8)


def test_our_own_names_for_functions():
    _, (t, x, z) = variables()
    tv, xv, zv = values()
    assert sum_squares(z - 1).evaluate(POINT) == pytest.approx(((zv - 1) ** 2).sum())
    assert minimum(x).evaluate(POINT) == xv.min()
    assert maximum(t, x[0], -9).evaluate(POINT) == max(tv, xv[0])
    np.testing.assert_allclose(concatenate([x, stack([t, 2])]).evaluate(POINT), [*xv, tv, 2])
    np.testing.assert_allclose(
        (pd.Series([1, 2, 3]) * x + x @ pd.DataFrame(A[:3].T)).evaluate(POINT), [1, 2, 3] * xv + A[:3] @ xv
    )


def test_sums_that_share_a_beginning_stay_apart():
    x = Model().variable("x", 400)
    base, point, totals = sum(x[k] for k in range(100)), np.arange(400.0), {}
    threads = [threading.Thread(target=lambda k=k: totals.update({k: sum(x[k::7], base)})) for k in range(100, 107)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert base.evaluate(point) == point[:100].sum()
    assert {k: total.evaluate(point) for k, total in totals.items()} == {
        k: 4950 + point[k::7].sum() for k in range(100, 107)
    }
    assert pickle.loads(pickle.dumps(base)).evaluate(point) == 4950


def test_compound_interest_does_not_double_the_terms():
    x = Model().variable("x", 200)
    balance, expected = 0, 0
    for k in range(200):
        balance, expected = balance + 0.01 * balance + x[k], 1.01 * expected + 1
    assert balance.evaluate(np.ones(200)) == pytest.approx(expected)


def test_the_user_may_change_an_array_afterwards():
    x, dense, sparse = Model().variable("x", 3), np.ones((1, 3)), sp.csr_array(np.ones((1, 3)))
    total = dense @ x + sparse @ x + (dense * x).sum()
    dense[:] = sparse.data[:] = 7
    assert total.evaluate(np.ones(3)) == 9


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("np.array([1, np.nan, 2]) * x", r"NaN at \[1\]"),
        ("np.inf * t", "infinite"),
        ("x + np.nan", "NaN"),
        ("sp.csr_array([[1, np.inf, 0]]) @ x", "infinite"),
        ("x <= np.nan", "NaN"),
        ("x >= np.inf", "infinite"),
        ("x + z", r"\(3,\) and \(3, 4\)"),
        ("x <= np.ones(4)", "do not match"),
        ("B @ x", r"\(4, 2\) and \(3,\)"),
        ("sp.eye_array(4) @ x", "do not match"),
        ("0 <= x <= 1", "chained comparison"),
        ("x < 1", "<="),
        ("max(t, 0)", "optrank.maximum"),
        ("x * x * t", "third"),
        ("x[0] * x[1] * x[2]", "third"),
        ("x ** 3", "at most two"),
        ("1 / x", "Dividing"),
        ("x / 0", "zero"),
        ("abs(x) * t", "cannot be multiplied"),
        ("np.exp(x)", "numpy.exp"),
        ("x * 'a'", "real number"),
        ("x * 1j", "real number"),
        ("x + [t, t, t]", "stack"),
        ("z.sum(axis=2)", "no axis"),
        ("x + Model().variable('y')", "another model"),
        ("t * Model().variable('t')", "another model"),
    ],
)
def test_a_mistake_is_named_where_it_is_written(formula, cause):
    with pytest.raises(ModelError, match=cause):
        eval(formula, globals() | dict(zip("txz", variables()[1], strict=True)))


def test_a_product_that_cannot_fit_is_refused_before_it_allocates():
    with pytest.raises(TooLargeError, match="variable of its own"):
        Model().variable("x", 100_000).sum() ** 2
