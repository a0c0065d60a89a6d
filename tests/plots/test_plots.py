"""What is drawn is checked against figures worked out separately."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from optrank import CLSVM, DataError, LPRanker, Model, OptionError, local_clustering, plots, solve

POINTS, y = make_moons(80, noise=0.2, random_state=0)
X = pd.DataFrame(POINTS * [10, 1000] + 5, columns=["cost in $ or $", "size"])


@pytest.fixture(autouse=True)
def offscreen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def drawn(ax, label):
    return next(artist for artist in [*ax.collections, *ax.lines] if artist.get_label().startswith(label))


def test_scores_and_vectors_are_in_the_columns_own_units():
    ranker = LPRanker().fit(X, y)
    display = plots.IsoScoreDisplay.from_estimator(ranker, X, y, grid_resolution=20)
    ours, svm = display.ax_
    np.testing.assert_allclose(drawn(ours, "vector").get_offsets(), X.iloc[ranker.support_])
    np.testing.assert_allclose(drawn(svm, "vector").get_offsets(), X.iloc[SVC().fit(scale(X), y).support_])
    np.testing.assert_allclose(drawn(ours, "1").get_offsets(), X[y == 1])
    point = pd.DataFrame([[display.grid[0][3], display.grid[1][7]]], columns=X.columns)
    assert display.surfaces[0].scores.reshape(20, 20)[7, 3] == pytest.approx(ranker.decision_function(point)[0])
    peer = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    assert display.surfaces[1].scores.reshape(20, 20)[7, 3] == pytest.approx(peer.decision_function(point)[0])


@pytest.mark.filterwarnings("ignore:The optimum is the all-zero model")
def test_the_all_zero_model_on_given_axes():
    _, ax = plt.subplots()
    ranker = LPRanker(C=1e-9).fit(POINTS, y)
    assert plots.IsoScoreDisplay.from_estimator(ranker, POINTS, y, svm=False, ax=ax).ax_ is ax
    assert "0 ranking vectors" in ax.get_title("left")
    with pytest.raises(OptionError, match="needs 2 axes"):
        plots.IsoScoreDisplay.from_estimator(ranker, POINTS, y, ax=ax)


def test_planes_need_two_numeric_columns():
    wide = X.assign(third=y)
    with pytest.raises(DataError, match="two numeric columns"):
        plots.IsoScoreDisplay.from_estimator(LPRanker().fit(wide, y), wide, y)
    with pytest.raises(DataError, match="two numeric columns"):
        plots.LocalClusteringDisplay.from_data(wide, y)


def test_clustering_runs_from_the_rows_to_the_means_of_their_clusters():
    first, *_, last = plots.LocalClusteringDisplay.from_data(X, y).ax_
    np.testing.assert_allclose(drawn(first, "0").get_offsets(), X[y == 0])
    means = [X.iloc[rows].mean() for rows in local_clustering(scale(X), y).members if y[rows[0]] == 1]
    np.testing.assert_allclose(drawn(last, "1").get_offsets(), means)


def test_curves():
    display = plots.RankingCurvesDisplay.from_predictions([1, 0, 1, 0, 0], [5, 4, 3, 2, 1], name="first")
    gain = drawn(display.ax_[1], "first").get_data()
    assert np.interp([0.2, 0.4, 0.6, 1], *gain) == pytest.approx([0.5, 0.5, 1, 1])
    weights, scores = 1 + np.arange(80) % 3, POINTS[:, 0].round()
    second = plots.RankingCurvesDisplay.from_predictions(y, scores, sample_weight=weights, ax=display.ax_)
    assert second.auc == pytest.approx(roc_auc_score(y, scores, sample_weight=weights))
    assert len(display.ax_[0].lines) == 3


def test_groups_keep_names_as_text(tmp_path):
    frame = pd.DataFrame({"price": [r"$\bad{$", "$5 to $10", "<b>", None] * 6, "idle": ["a"] * 12 + ["b"] * 12})
    model = CLSVM().fit(frame, [0, 1, 0, 1] * 6)
    display = plots.CategoryGroupsDisplay.from_estimator(model)
    display.save(tmp_path / "groups.svg")
    assert [bar.get_width() for bar in display.ax_.patches] == pytest.approx([1, -1], abs=1e-3)
    texts = {text.get_text().replace("\u00a0", " ") for text in display.ax_.texts}
    assert {"$5 to $10, (missing)", r"$\bad{$, <b>", "Columns without effect", "idle"} <= texts
    with pytest.raises(OptionError, match="picture format"):
        display.save(tmp_path / "groups.doc")
    with pytest.raises(OptionError, match="Did you mean 'price'"):
        plots.CategoryGroupsDisplay.from_estimator(model, columns=["prize"])


def test_progress_ends_at_the_optimum():
    model = Model()
    take = model.variable("take", 3, kind="binary")
    model.constrain(np.array([3, 4, 5]) @ take <= 8)
    model.maximize(np.array([4, 5, 7]) @ take)
    ax = plots.ProgressDisplay.from_result(solve(model)).ax_
    assert [drawn(ax, name).get_ydata()[-1] for name in ("objective", "bound")] == pytest.approx([11, 11])
    with pytest.raises(DataError, match="no progress"):
        plots.ProgressDisplay([(0.1, None, -np.inf)])
