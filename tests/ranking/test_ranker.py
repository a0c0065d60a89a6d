import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from optrank import DataError, LPRanker, LPRankerCV, OptionError, OptrankWarning, Run, TooLargeError, local_clustering
from optrank.formulations import ranking_lp
from optrank.ranking import reduction_curve
from tests.ranking import plain

X, y = plain.blobs(120)


@pytest.mark.filterwarnings("ignore::optrank.OptrankWarning")
@parametrize_with_checks([LPRanker(), LPRankerCV(Cs=[0.3, 1], gammas=[0.2], cv=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_defaults_scores_and_threshold_follow_their_definitions():
    weights = np.arange(120) % 3
    ranker = LPRanker().fit(X, np.array(["no", "yes"])[y], weights)
    assert ranker.gamma_ == 0.5 / 3
    assert pytest.approx(3 / np.bincount(y, weights).min()) == ranker.C_
    mean = np.average(X, 0, weights)
    Z = (X - mean) / np.sqrt(np.average((X - mean) ** 2, 0, weights))
    f = plain.rbf(Z, Z[ranker.support_], ranker.gamma_) @ (ranker.alpha_ * (2 * y[ranker.support_] - 1))
    assert ranker.decision_function(X) == pytest.approx(f - ranker.threshold_)
    assert ranker.score(X, np.array(["no", "yes"])[y], weights) == pytest.approx(
        roc_auc_score(y, f, sample_weight=weights)
    )
    assert weights @ ((ranker.predict(X) == "yes") == y) == max(weights @ ((f > cut) == y) for cut in f)


def test_the_default_gamma_follows_unscaled_data():
    small, large = (LPRanker(scale=None).fit(X * factor, y) for factor in (1, 1000))
    assert large.decision_function(X * 1000) == pytest.approx(small.decision_function(X), abs=1e-5)


def test_categories_and_missing_values_are_dummies_and_means():
    kind = np.where(y ^ (np.arange(120) % 5 == 0), "a", "b").astype(object)
    kind[::7] = None
    frame = pd.DataFrame({"x": np.where(np.arange(120) % 9, X[:, 0], np.nan), "kind": kind})
    x = frame["x"].fillna(frame["x"].mean())
    by_hand = np.column_stack([(x - x.mean()) / x.std(ddof=0), pd.get_dummies(frame["kind"], dummy_na=True)])
    ranker, expected = LPRanker().fit(frame, y), LPRanker(gamma=0.25, scale=None).fit(by_hand, y)
    assert ranker.decision_function(frame) == pytest.approx(expected.decision_function(by_hand), abs=1e-5)
    unseen = ranker.decision_function(pd.DataFrame({"x": [np.nan], "kind": ["new"]}))
    assert unseen == pytest.approx(expected.decision_function(np.zeros((1, 4))), abs=1e-5)


@pytest.mark.parametrize("method", ["generate", "dual"])
def test_says_when_the_optimum_is_all_zero(method):
    with pytest.warns(OptrankWarning, match="all-zero model.*Raise C"):
        ranker = LPRanker(C=1e-4, gamma=0.01, method=method).fit(X, y)
    assert ranker.result_.status == "optimal"
    assert ranker.score(X, y) == 0.5
    assert (ranker.predict(X) == np.bincount(y).argmax()).all()


@pytest.mark.parametrize(("method", "formulation"), [("generate", "full"), ("generate", "reduced"), ("lifted", "full")])
def test_warm_starts_reach_the_cold_optimum_whatever_changed(method, formulation):
    rows = 1000 if method == "generate" else 40
    A, b = plain.blobs(rows)
    warm = LPRanker(method=method, formulation=formulation, warm_start=True)
    for change, data in [
        ({}, (A, b)),
        ({"C": 1}, (A, b)),
        ({"gamma": 0.05}, (A, b)),
        ({}, (A, 1 - b)),
        ({}, (A, b, np.arange(rows) % 2 + 1)),
        ({}, (A[: rows // 2, :2], b[: rows // 2])),
    ]:
        warm.set_params(**change).fit(*data)
        cold = LPRanker(**warm.get_params() | {"warm_start": False}).fit(*data)
        assert warm.result_.status == "optimal"
        assert warm.result_.objective == pytest.approx(cold.result_.objective, rel=1.1e-6)


def test_a_warm_start_begins_near_the_optimum_and_is_not_pickled():
    ranker = LPRanker(C=0.1, warm_start=True).fit(X, y)
    trace = ranker.set_params(C=0.11).fit(X, y).result_.trace
    assert min(step.objective for step in trace[:3]) < 1.01 * trace[-1].objective
    assert len(pickle.dumps(ranker)) < 10_000


def test_takes_a_users_formulation():
    def only_positive_vectors(X, y, C, gamma):
        formulation = ranking_lp(X, y, C, gamma, form="lifted")
        formulation.model.constrain(formulation.model["alpha"][y < 0] == 0)
        return formulation

    own, free = LPRanker(method=only_positive_vectors).fit(X[:50], y[:50]), LPRanker().fit(X[:50], y[:50])
    assert (own.signs_ > 0).all()
    assert own.result_.status == "optimal"
    assert own.result_.objective == pytest.approx(own.full_objective_)
    assert own.result_.bound > free.result_.objective
    with pytest.raises(OptionError, match="sample_weight"):
        own.fit(X, y, np.full(120, 2))
    reduced = [LPRanker(formulation="reduced", method=m).fit(X, y).result_ for m in ("generate", partial(ranking_lp))]
    assert reduced[1].objective == pytest.approx(reduced[0].objective)
    assert reduced[1].problem == reduced[0].problem == "reduced ranking"


def test_the_reduced_models_gap_is_measured_on_the_full_lp():
    A, b = X[:50], y[:50]
    ranker = LPRanker(0.2, 0.3, formulation="reduced", size=12, scale=None).fit(A, b)
    centres = local_clustering(A, b, size=12)
    assert ranker.n_points_ == 12
    expected = plain.optimum(plain.rbf(centres.centres, centres.centres, 0.3), centres.signs, 0.2, centres.weights)
    assert ranker.result_.objective == pytest.approx(expected)
    value = plain.objective(ranker.decision_function(A), ranker.alpha_, b, 0.2)
    assert ranker.full_objective_ == pytest.approx(value)
    assert ranker.full_gap(A, b) == pytest.approx(1 - plain.optimum(plain.rbf(A, A, 0.3), b, 0.2) / value, abs=2e-6)


def test_the_curve_ends_at_the_full_lp():
    curve = reduction_curve(X, y, [10, 0.5, 1.0])
    assert curve["points"].tolist() == [10, 42, 84, 84]
    assert curve["full_gap"].tolist()[2:] == pytest.approx([0, 0], abs=2e-6)
    assert curve["auc"][2] == pytest.approx(curve["auc"][3])
    assert curve["full_gap"][0] > 0.01


@pytest.mark.filterwarnings("ignore:The optimum is the all-zero")
def test_tuning_matches_a_grid_search(monkeypatch):
    monkeypatch.setattr("optrank.ranking.tuning.SEARCH_GAP", 1e-7)
    folds, Cs, gammas = StratifiedKFold(3), [1e-5, 0.05, 0.5], [0.02, 0.3]
    tuned = LPRankerCV(Cs, gammas, folds).fit(X, y)
    search = GridSearchCV(LPRanker(), {"C": Cs, "gamma": gammas}, cv=folds).fit(X, y)
    assert tuned.scores_.mean(2).T.ravel() == pytest.approx(search.cv_results_["mean_test_score"], abs=1e-3)
    assert tuned.best_params_ == search.best_params_
    assert tuned.decision_function(X) == pytest.approx(search.decision_function(X))


def test_tuning_without_time_falls_back_on_the_defaults():
    with pytest.warns(OptrankWarning) as caught:
        tuned = LPRankerCV().fit(X, y, run=Run(time_limit=1e-9))
    assert "after 0 of" in str(caught[0].message)
    assert tuned.best_params_ == pytest.approx({"C": 3 / np.bincount(y).min(), "gamma": 0.5 / 3})


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        (LPRanker(method="generat"), "Did you mean 'generate'"),
        (LPRanker(formulation="dual"), "Unknown formulation"),
        (LPRanker(solver="hihgs"), "Did you mean 'highs'"),
        (LPRanker(C="big"), "C must be a positive"),
        (LPRanker(gamma=-1), "gamma must be a positive"),
        (LPRanker(kernel="poly", degree=0), "degree"),
        (LPRanker(size=10), "formulation='reduced'"),
        (LPRanker(threads=0), "threads"),
        (LPRanker(gap=-1), "gap"),
        (LPRanker(method=lambda X, y, C, gamma: 3), "must return a formulation"),
        (LPRankerCV(Cs=5), "list of positive numbers"),
        (LPRankerCV(gammas=[1, 0]), "Each of gammas"),
        (LPRankerCV(cv=1), "at least 2"),
    ],
)
def test_a_bad_parameter_is_named(ranker, message):
    with pytest.raises(OptionError, match=message):
        ranker.fit(X, y)


def test_bad_labels_are_named():
    with pytest.raises(DataError, match="1 class"):
        LPRanker().fit(X, np.ones(120))
    with pytest.raises(DataError, match="too few"):
        LPRankerCV().fit(X, np.arange(120) == 0)
    with pytest.raises(DataError, match="both classes"):
        LPRanker().fit(X, y).score(X, np.ones(120))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("ranker", [LPRanker(C=1e250), LPRanker(kernel="poly", gamma=1e45)])
def test_numbers_that_overflow_are_named(ranker):
    with pytest.raises(DataError, match="too large"):
        ranker.fit(X, y)


def test_a_column_of_too_many_categories_is_refused_by_name():
    frame = pd.DataFrame({"id": np.arange(200_000)})
    with pytest.raises(TooLargeError, match="'id' has 200,000 categories"):
        LPRanker(categorical=["id"]).fit(frame, frame["id"] % 2)
