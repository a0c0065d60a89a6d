"""Building the lifted model, and local clustering. Run `python -m benchmarks.ranking_parts [name...]`."""

from functools import partial

import highspy
import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from benchmarks.datasets import instances
from benchmarks.harness import main, peak_megabytes, seconds
from optrank import LoadedModel, local_clustering
from optrank.formulations import ranking_lp


def signed_kernel(X, y):
    return np.exp(-0.01 * cdist(X, X, "sqeuclidean")) * (2 * y - 1)


def lifted_in_optrank(X, y):
    model = ranking_lp(X, y, C=1, gamma=0.01, form="lifted").model
    LoadedModel(model, "highs").load()
    return model


def lifted_by_hand(X, y):
    n, P, N = len(y), np.flatnonzero(y), np.flatnonzero(y == 0)
    pairs = len(P) * len(N)
    columns = np.column_stack([n + P.repeat(len(N)), n + np.tile(N, len(P)), 2 * n + np.arange(pairs)]).ravel()
    pair_rows = sp.csr_array((np.tile([1.0, -1.0, 1.0], pairs), columns, 3 * np.arange(pairs + 1)))
    score_rows = sp.hstack([sp.csr_array(signed_kernel(X, y)), -sp.eye_array(n, n + pairs, format="csr")], format="csr")
    A = sp.vstack([score_rows, pair_rows], format="csr")
    cost, lower = np.repeat([1.0, 0.0, 1.0], [n, n, pairs]), np.repeat([0.0, -np.inf, 0.0], [n, n, pairs])
    bounds = lower, np.full(len(cost), np.inf), np.repeat([0.0, 1.0], [n, pairs]), np.repeat([0.0, np.inf], [n, pairs])
    highs = highspy.Highs()
    highs.silent()
    matrix = A.indptr, A.indices, A.data, np.zeros(len(cost), np.int32)
    highs.passModel(*A.shape[::-1], A.nnz, int(highspy.MatrixFormat.kRowwise), 1, 0.0, cost, *bounds, *matrix)
    return highs.getNumNz()


def lifted_in_pyomo(X, y):
    import pyomo.environ as pyo
    from pyomo.contrib.solver.common.factory import SolverFactory

    G, points = signed_kernel(X, y).tolist(), range(len(y))
    P, N = np.flatnonzero(y).tolist(), np.flatnonzero(y == 0).tolist()
    m = pyo.ConcreteModel()
    m.alpha, m.s, m.z = pyo.Var(points, bounds=(0, None)), pyo.Var(points), pyo.Var(P, N, bounds=(0, None))
    m.scores = pyo.Constraint(points, rule=lambda m, i: pyo.quicksum(G[i][l] * m.alpha[l] for l in points) == m.s[i])
    m.pairs = pyo.Constraint(P, N, rule=lambda m, i, j: m.s[i] - m.s[j] + m.z[i, j] >= 1)
    m.cost = pyo.Objective(expr=pyo.quicksum(m.alpha.values()) + pyo.quicksum(m.z.values()))
    SolverFactory("highs").set_instance(m)


def lifted():
    """From the table to a model loaded in HiGHS, on 800 rows of magic."""
    X, y = instances().ranking("magic", 800)
    assert lifted_in_optrank(X, y).compile().matrix.nnz == lifted_by_hand(X, y)
    ours = seconds(partial(lifted_in_optrank, X, y), 15)
    for name, build in (("scipy.sparse and highspy", lifted_by_hand), ("Pyomo", lifted_in_pyomo)):
        theirs = seconds(partial(build, X, y), 15)
        yield {"peer": name, "optrank s": ours, "peer s": theirs, "peer / optrank": theirs / ours}


def gaussian(features, noise, rows=100_000):
    random = np.random.default_rng(features)
    X = random.normal(size=(rows, features))
    return X, X[:, 0] + noise * random.normal(size=len(X)) > 0


def clustering():
    """Against building a k-d tree and querying every row's nearest neighbour, on one thread."""
    tables = {f"normal, noise {noise}, {d} features": partial(gaussian, d, noise) for d, noise in SYNTHETIC}
    tables |= {
        "normal, noise 1, 30 features": partial(gaussian, 30, 1, 20_000),
        "skin": partial(instances().ranking, "skin", 100_000),
        "shuttle": partial(instances().ranking, "shuttle"),
    }
    for name, table in tables.items():
        X, y = table()
        query, ours = seconds(lambda X=X: KDTree(X).query(X, 2)), seconds(partial(local_clustering, X, y))
        yield {"table": name, "rows": len(X), "clustering s": ours, "query s": query, "ratio": ours / query}


def clustering_memory():
    """Peak memory of a whole process."""
    yield {
        "table": "normal, 10 features",
        "peak MB": round(peak_megabytes(partial(local_clustering, *gaussian(10, 1)))),
    }


SYNTHETIC = ((2, 1), (4, 0), (5, 1), (5, 0), (7, 1), (10, 1))

if __name__ == "__main__":
    main(lifted, clustering, clustering_memory)
