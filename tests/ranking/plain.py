"""The definitions, written the slow and obvious way, and small data to try them on."""

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist


def blobs(rows=40, features=3, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    y = (X[:, 0] + X[:, -1] ** 2 + noise * random.normal(size=rows) > 1).astype(int)
    y[:2] = 0, 1
    return X, y


def rbf(A, B, gamma):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def objective(scores, alpha, y, C, weights=None):
    w = np.ones(len(y)) if weights is None else weights
    return alpha.sum() + C * w[y > 0] @ np.maximum(1 - scores[y > 0, None] + scores[y <= 0], 0) @ w[y <= 0]


def optimum(K, y, C, weights=None):
    """Of the LP as the paper prints it, by scipy."""
    w = np.ones(len(y)) if weights is None else weights
    G = K * np.where(y > 0, 1, -1)
    rows = (G[y > 0, None] - G[y <= 0]).reshape(-1, len(y))
    cost = np.r_[np.ones(len(y)), C * np.outer(w[y > 0], w[y <= 0]).ravel()]
    return linprog(cost, -np.c_[rows, np.eye(len(rows))], -np.ones(len(rows))).fun


def clustering(X, y, weights=None):
    """Local clustering by a search of all pairs at every step: the steps, and the centres with their weights."""
    X, w = X.astype(float), np.ones(len(y)) if weights is None else weights.astype(float)
    for j in range(len(y)):
        equal = np.flatnonzero((X[:j] == X[j]).all(1) & (y[:j] == y[j]) & (w[:j] > 0))
        if len(equal):
            w[equal[0]], w[j] = w[equal[0]] + w[j], 0
    flagged, same, steps = np.zeros(len(y), bool), y[:, None] == y, []
    D = np.sqrt(((X[:, None] - X) ** 2).sum(2))
    while True:
        barred = np.where(same, flagged[:, None] | flagged, flagged[:, None] & flagged)
        eligible = np.triu(~barred & np.outer(w > 0, w > 0), 1)
        if not eligible.any():
            return steps, X[w > 0], w[w > 0]
        i, j = divmod(int(np.where(eligible, D, np.inf).argmin()), len(y))
        steps.append((D[i, j], i, j))
        if same[i, j]:
            X[i] = (w[i] * X[i] + w[j] * X[j]) / (w[i] + w[j])
            w[i], w[j] = w[i] + w[j], 0
            D[i] = D[:, i] = np.sqrt(((X - X[i]) ** 2).sum(1))
        else:
            flagged[[i, j]] = True
