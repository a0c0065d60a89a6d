"""Small tables, and answers that owe nothing to optrank's own code."""

from itertools import combinations, product

import clarabel
import numpy as np
import pandas as pd
import scipy.sparse as sp


def small_table(seed, sizes=(4, 3), rows=40, numeric=1):
    """Columns c0, c1, ... with categories a, b, ..., and x0, ..., all of which matter, with noise."""
    random = np.random.default_rng(seed)
    X, score = {}, random.normal(0, 0.7, rows)
    for j, size in enumerate(sizes):
        codes = random.permutation(np.arange(rows) % size)
        X[f"c{j}"] = np.array(list("abcdefgh"))[codes]
        score += random.normal(0, 1.5, size)[codes]
    for j in range(numeric):
        X[f"x{j}"] = random.normal(size=rows)
        score += 0.7 * X[f"x{j}"]
    return pd.DataFrame(X), (score > np.median(score)).astype(int)


def svm_objective(features, y, C=1.0, weights=1.0):
    """The linear SVM's optimum, straight from Clarabel."""
    (n, p), sign = features.shape, np.where(y == y.max(), 1.0, -1.0)
    rows = np.block([[-sign[:, None] * np.c_[features, np.ones(n)], -np.eye(n)], [np.zeros((n, p + 1)), -np.eye(n)]])
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel = False, 1e-10, 1e-10
    scale = C if C < 1 else np.sqrt(C)
    squares = sp.diags(np.r_[np.ones(p), np.zeros(n + 1)] / scale, format="csc")
    linear, sides = np.r_[np.zeros(p + 1), C * weights * np.ones(n)] / scale, np.r_[-np.ones(n), np.zeros(n)]
    cones = [clarabel.NonnegativeConeT(2 * n)]
    return scale * clarabel.DefaultSolver(squares, linear, sp.csc_matrix(rows), sides, cones, settings).solve().obj_val


def refitted(X, y, clusters, C=1.0, weights=1.0, columns=None):
    """The objective of a plain SVM with a dummy for each cluster."""
    parts = [np.empty((len(X), 0))]
    for name in X.columns if columns is None else columns:
        parts += [X[name].isin(group) for group in clusters[name]] if name in clusters else [X[name]]
    return svm_objective(np.column_stack(parts).astype(float), y, C, weights)


def partitions(items, most):
    """Every way to split the items into at most this many groups."""
    if not items:
        yield []
        return
    for rest in partitions(items[1:], most):
        for k in range(len(rest)):
            yield [*rest[:k], [items[0], *rest[k]], *rest[k + 1 :]]
        if len(rest) < most:
            yield [[items[0]], *rest]


def enumerated(X, y, n_clusters=2, C=1.0, allowed=lambda name, groups: True, max_columns=None):
    """The least objective over all clusterings that are allowed."""
    best = np.inf
    for columns in combinations(X.columns, max_columns or X.shape[1]):
        names = [name for name in columns if name.startswith("c")]
        most = n_clusters if isinstance(n_clusters, dict) else dict.fromkeys(names, n_clusters)
        options = [[g for g in partitions(sorted(set(X[name])), most[name]) if allowed(name, g)] for name in names]
        for choice in product(*options):
            best = min(best, refitted(X, y, dict(zip(names, choice, strict=True)), C, columns=columns))
    return best


def as_sets(groups):
    return {frozenset(group) for group in groups}
