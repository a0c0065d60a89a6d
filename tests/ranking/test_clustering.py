import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from optrank import DataError, OptionError, local_clustering
from optrank.ranking import neighbours, phases
from optrank.ranking.lookup import Scan, Tree
from tests.ranking import plain

SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "skewed": lambda random, size: np.exp(3 * random.normal(size=size)),
    "grid": lambda random, size: random.integers(0, 4, size).astype(float),
    "crowds": lambda random, size: random.integers(0, 2, size) + 1e-12 * random.normal(size=size),
}


def table(shape, rows, features, seed, noise=1.0):
    random = np.random.default_rng(seed)
    X = SHAPES[shape](random, (rows, features))
    y = (X[:, 0] - np.median(X[:, 0]) + noise * random.normal(size=rows) > 0).astype(int)
    y[:2] = 0, 1
    return X, y


def assert_plain(X, y, weights=None):
    found = local_clustering(X, y, weights)
    steps, centres, totals = plain.clustering(X, y, weights)
    assert found.steps[-len(steps) :].tolist() == steps
    np.testing.assert_allclose(found.centres, centres, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(found.weights, totals)


@pytest.fixture(params=[Tree, Scan], scope="class")
def each_lookup(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "quicker", lambda tree, points: request.param)
        yield


@pytest.mark.usefixtures("each_lookup")
@given(st.sampled_from(sorted(SHAPES)), st.integers(2, 90), st.integers(1, 12), st.integers(0, 999), st.booleans())
def test_takes_the_steps_of_the_plain_algorithm(shape, rows, features, seed, weighted):
    X, y = table(shape, rows, features, seed)
    assert_plain(X, y, np.r_[1, 2, np.random.default_rng(seed).integers(0, 4, rows - 2)] if weighted else None)


@pytest.mark.usefixtures("each_lookup")
@pytest.mark.parametrize("group", [1, 40])
@pytest.mark.parametrize(("shape", "features"), [("normal", 2), ("normal", 30), ("grid", 5), ("skewed", 3)])
def test_long_runs_of_merges_match_too(shape, features, group, monkeypatch):
    monkeypatch.setattr(phases, "GROUP", group)
    assert_plain(*table(shape, 400, features, 0, noise=0.1))


@pytest.mark.parametrize("lookup", [Tree, Scan])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_lookup_finds_what_all_distances_show(shape, lookup):
    points = table(shape, 1200, 7, 0)[0]
    distances = cdist(points, points)
    nearest, radius = np.sort(distances)[:, 1], 1.001 * np.quantile(distances, 0.005) + 1e-100
    reach, found = lookup(points, 1).second_nearest(points), lookup(points, 1).within(points, radius)
    assert (0.99 * nearest <= reach).all() and (reach <= nearest).all()
    assert sorted(zip(found.asker, found.place, strict=True)) == list(map(tuple, np.argwhere(distances <= radius)))
    np.testing.assert_allclose(found.distance, distances[found.asker, found.place])


@pytest.mark.usefixtures("each_lookup")
def test_threads_change_nothing():
    X, y = table("normal", 5000, 3, 0)
    assert (local_clustering(X, y, threads=2).steps == local_clustering(X, y).steps).all()


def test_members_and_forest_describe_the_centres():
    X, y = table("grid", 120, 4, 1)
    weights = np.r_[0, 0, np.arange(118) % 3 + 1.0]
    found = local_clustering(X, y, weights)
    assert found.assignment[:2].tolist() == [-1, -1]
    assert nx.is_branching(found.forest)
    roots = {data["centre"]: node for node, data in found.forest.nodes(data=True) if "centre" in data}
    assert len(roots) == len(found) == nx.number_weakly_connected_components(found.forest)
    for k, rows in enumerate(found.members):
        assert (found.assignment[rows] == k).all()
        assert (2 * y[rows] - 1 == found.signs[k]).all()
        assert found.centres[k] == pytest.approx(np.average(X[rows], 0, weights[rows]))
        assert found.weights[k] == weights[rows].sum() == found.forest.nodes[roots[k]]["weight"]
        assert sorted(node for node in nx.dfs_preorder_nodes(found.forest, roots[k]) if node < 120) == rows.tolist()


@pytest.mark.parametrize("shape", ["normal", "grid"])
def test_cuts_have_the_size_asked_for_and_nest(shape):
    X, y = table(shape, 200, 4, 2)
    whole, distinct = local_clustering(X, y), len(np.unique(np.c_[X, y], axis=0))
    finer = whole.cut(10_000)
    assert len(finer) == distinct
    for size in (distinct - 1, len(whole) + 1, len(whole), len(whole) - 1, 40, 7, 2):
        cut = whole.cut(size)
        assert len(cut) == size
        assert (cut.signs[cut.assignment] == 2 * y - 1).all()
        assert all(len(set(cut.assignment[rows])) == 1 for rows in finer.members)
        assert cut.weights @ cut.centres == pytest.approx(X.sum(0))
        finer = cut
    assert len(local_clustering(X, y, size=0.1)) == 20


@pytest.mark.parametrize("size", [1, 0, -3, 2.5, "ten", np.nan])
def test_a_bad_size_is_named(size):
    with pytest.raises(OptionError, match="size must be"):
        local_clustering(*plain.blobs(), size=size)


def test_bad_tables_are_named():
    with pytest.raises(DataError, match="NaN or infinite in row 1"):
        local_clustering([[0.0], [np.nan]], [0, 1])
    with pytest.raises(DataError, match="Two classes"):
        local_clustering([[0.0], [1.0]], [1, 1])
    with pytest.raises(DataError, match="too large"):
        local_clustering([[0.0], [1e200]], [0, 1])
