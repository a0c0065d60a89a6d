import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks import datasets
from optrank import CLSVM, CLSVMCV, OptionError, OptrankWarning, load
from optrank.categories.strategies import STRATEGIES
from optrank.formulations.categories import cl_bigm, cl_relaxation
from tests.categories.tables import as_sets, enumerated, refitted, small_table, svm_objective
from tests.installed import solvers

X, y = small_table(0)
pytestmark = pytest.mark.filterwarnings("ignore:This model predicts the same class")


@cache
def optimum(n_clusters=2, C=1.0):
    return enumerated(X, y, n_clusters, C)


@parametrize_with_checks([CLSVM(), CLSVMCV(Cs=(0.1, 1), cv=2)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_clusters", [2, 3])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_objective_is_that_of_an_svm_on_the_clusters(strategy, n_clusters):
    model = CLSVM(n_clusters, strategy=strategy, scale=None).fit(X, y)
    result = model.result_
    assert result.objective == pytest.approx(refitted(X, y, model.clusters_), rel=1e-7)
    assert result.trace[-1].objective == pytest.approx(result.objective)
    if strategy == "svm":
        assert (result.problem, result.status) == ("SVM", "optimal")
        return
    assert result.bound <= optimum(n_clusters) * (1 + 1e-6)
    assert max(map(len, model.clusters_.values())) <= n_clusters
    if strategy in ("clm", "cl", "exact"):
        assert result.status == "optimal"
    if strategy in ("clm", "cl", "exact", "search"):
        assert result.objective == pytest.approx(optimum(n_clusters), rel=2e-4)


@pytest.mark.parametrize("seed", range(12))
def test_search_matches_enumeration_on_random_tables(seed):
    X, y = small_table(100 + seed, sizes=[(5, 3), (3, 3, 3), (4, 3)][seed % 3], rows=20 + 5 * seed, numeric=seed % 2)
    n_clusters, C = 2 + (seed % 3 == 2), [0.1, 1, 10, 100][seed % 4]
    found = CLSVM(n_clusters, C, scale=None).fit(X, y).result_
    assert found.bound <= (best := enumerated(X, y, n_clusters, C)) * (1 + 1e-7)
    assert found.objective == pytest.approx(best, rel=2e-4)


@pytest.mark.parametrize("C", [1e-6, 1e-3, 1e3, 1e6])
@pytest.mark.parametrize("strategy", [strategy for strategy in STRATEGIES if strategy != "svm"])
def test_solves_stay_sound_at_both_ends_of_C(strategy, C):
    model = CLSVM(C=C, strategy=strategy, scale=None, time_limit=20).fit(X, y)
    assert model.result_.objective == pytest.approx(refitted(X, y, model.clusters_, C), rel=1e-6)
    assert model.result_.bound <= optimum(2, C) * (1 + 1e-5)
    assert not model.result_.message
    if strategy in ("search", "exact"):
        assert model.result_.objective == pytest.approx(optimum(2, C), rel=2e-4)


@pytest.mark.parametrize("C", [1e5, 1e6])
def test_separable_rows_at_a_large_C(C):
    X, _ = small_table(0, sizes=(5, 4, 3), rows=60, numeric=0)
    y = (X.c0.isin(["a", "d"]) & X.c1.isin(["b", "c"])).to_numpy()
    assert CLSVM(C=C).fit(X, y).result_.objective == pytest.approx(2)


@pytest.mark.parametrize("solver", solvers("clarabel", "highs", "scip", "gurobi"))
@pytest.mark.parametrize("strategy", ["svm", "svm_c"])
def test_neither_objective_nor_complexity_depends_on_the_solver(strategy, solver):
    X, y = small_table(5, sizes=(4, 3, 3, 5))
    y = y | X.c0.isin(["a", "b"]).to_numpy()
    built_in = CLSVM(strategy=strategy).fit(X, y)
    named = CLSVM(strategy=strategy, solver=solver, subsolver=solver).fit(X, y)
    assert named.complexity_ == built_in.complexity_
    assert named.result_.objective == pytest.approx(built_in.result_.objective, rel=1e-5)
    assert {call.solver for call in named.result_.calls} == {solver}


def test_each_solver_is_credited_with_its_own_work():
    result = CLSVM(strategy="exact", solver="highs", subsolver="clarabel").fit(X, y).result_
    calls = [(call.solver, call.purpose) for call in result.calls]
    assert calls == [("clarabel", "relaxation"), ("highs", "clustering"), ("clarabel", "refit")]


def test_a_column_that_adds_nothing_is_irrelevant():
    X = pd.DataFrame({"key": list("aabb") * 10, "noise": list("pq") * 20, "same": "s", "flat": 1.0})
    model = CLSVM().fit(X, X.key == "b")
    assert model.clusters_ == {"key": [["a"], ["b"]], "noise": [["p", "q"]], "same": [["s"]]}
    assert model.complexity_ == 2 / 5
    assert "Irrelevant columns: noise, same, flat." in model.summary()


def test_the_summary_adds_up_to_the_score():
    frame = X.assign(x0=50 + 10 * X.x0)
    model = CLSVM().fit(frame, np.where(y, "yes", "no"))
    row, total, column = frame.iloc[0], 0.0, None
    for line in model.summary().split("\n\n")[1].splitlines():
        if not line.startswith(" "):
            column = line
        elif column in ("start from", "x0") or row[column] in line.replace(",", "").split():
            total += float(line.split()[0]) * (row.x0 if column == "x0" else 1)
    assert total == pytest.approx(model.decision_function(frame)[0], abs=5e-3)
    assert "above 0 predicts 'yes'" in model.summary()


def test_the_summary_shows_no_rounding_error_as_a_weight():
    random = np.random.default_rng(0)
    cities = pd.DataFrame({"city": random.choice(list("abcd"), 300), "age": random.normal(40, 9, 300)})
    model = CLSVM().fit(cities, cities.city.isin(["b", "d"]) ^ (random.random(300) < 0.1))
    assert model.summary().split("start from")[1].split()[0] == "+0"


def test_tables_as_they_come():
    codes = X.c1.map({"a": 10, "b": 20, "c": np.nan})
    frame = X.assign(c0=X.c0.where(X.c0 != "d").astype("category"), c1=codes)
    model, plain = CLSVM(categorical=["c1"]).fit(frame, y), CLSVM().fit(X, y)
    assert model.decision_function(frame) == pytest.approx(plain.decision_function(X), abs=1e-5)
    assert {k for group in model.clusters_["c1"] for k in group} == {10, 20, None}
    unseen = frame.assign(c0="new", c1=99, x0=np.nan).head(1)
    assert model.decision_function(unseen) == pytest.approx(model.intercept_)
    assert model.transform(unseen)[["c0", "c1"]].to_numpy().tolist() == [[-1, -1]]


def test_thousands_of_categories():
    random = np.random.default_rng(0)
    codes = np.tile(np.arange(3200), 2)
    good = random.random(3200) < 0.4
    model = CLSVM(categorical=[0]).fit(codes[:, None], good[codes])
    assert model.clusters_[0][1] == np.flatnonzero(good).tolist()
    assert model.result_.objective == pytest.approx(1)
    assert "more" in model.summary()


@pytest.mark.parametrize(("rows", "C"), [(300, 0.01), (300, 1), (300, 1e4), (1200, 1e3)])
def test_an_svm_with_about_as_many_categories_as_rows(rows, C):
    random = np.random.default_rng(0)
    columns = {300: 5, 1200: 1}[rows]
    X = pd.DataFrame(random.integers(1500, size=(rows, columns)).astype(str), columns=list("abcde")[:columns])
    X = X.assign(kind=random.zipf(1.5, rows).clip(0, 200).astype(str), x=random.normal(size=rows))
    y = 1 * (X.x + random.normal(size=rows) > 0.5).to_numpy()
    result = CLSVM(strategy="svm", C=C, scale=None).fit(X, y).result_
    expected = svm_objective(pd.get_dummies(X).to_numpy(float), y, C)
    assert (result.objective, result.bound) == pytest.approx((expected, expected), rel=1e-7)


def test_weights_count_as_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (X.c0 != "d").to_numpy()
    weighted = CLSVM(class_weight="balanced").fit(X, y, weights)
    repeated = CLSVM(class_weight="balanced").fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.clusters_ == repeated.clusters_
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(X), abs=1e-5)
    assert "d" not in [k for group in weighted.clusters_["c0"] for k in group]


def test_class_weights_multiply_the_loss():
    model = CLSVM(strategy="svm", class_weight={1: 5}, scale=None).fit(X, y)
    assert model.result_.objective == pytest.approx(svm_objective(pd.get_dummies(X).to_numpy(float), y, 1, 1 + 4 * y))


def test_predicting_one_class_is_said():
    rare = y * (np.arange(len(y)) % 4 == 0)
    with pytest.warns(OptrankWarning, match="balanced"):
        model = CLSVM(C=0.01).fit(X, rare)
    assert "same class" in model.summary()
    assert not CLSVM(C=1, class_weight="balanced").fit(X, rare).one_class_


def test_the_clustered_table_serves_other_models():
    model = CLSVM().fit(X, y)
    clustered = model.transform(X)
    assert all(category in model.clusters_["c0"][k] for category, k in zip(X.c0, clustered.c0, strict=True))
    assert clustered.x0.equals(X.x0)
    assert make_pipeline(CLSVM(), OneHotEncoder(), LogisticRegression()).fit(X[["c0", "c1"]], y).classes_.size == 2


def test_the_same_seed_gives_the_same_answer_in_any_order_of_rows():
    X, y = small_table(2, sizes=(8, 8, 8, 8), rows=200)
    first, second = (CLSVM(patience=3, random_state=4).fit(X[::step], y[::step]) for step in (1, -1))
    assert first.clusters_ == second.clusters_


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_fit_without_time_returns_a_usable_model(strategy):
    model = CLSVM(strategy=strategy, time_limit=1e-6, scale=None).fit(X, y)
    assert model.result_.status == "time_limit"
    assert 0 < model.result_.gap <= 1
    assert strategy == "svm" or model.result_.objective == pytest.approx(refitted(X, y, model.clusters_))


def test_a_callback_sees_progress_and_can_stop():
    seen = []
    model = CLSVM(callback=lambda progress: seen.append(progress) or True).fit(X, y)
    assert model.result_.status == "interrupted"
    assert seen[0].objective >= model.result_.objective


@pytest.mark.parametrize("strategy", ["svm_c", "cl_rr", "clm_rr", "clm", "search"])
def test_a_start_is_never_lost(strategy):
    best = CLSVM(strategy="exact", scale=None).fit(X, y).clusters_
    for start in (best, dict(best)):
        model = clone(CLSVM(strategy=strategy, start=start, scale=None, n_draws=1, time_limit=1e-6)).fit(X, y)
        assert model.result_.objective == pytest.approx(optimum(), rel=2e-4)


def test_a_warm_start_crosses_strategies_and_numbers_of_clusters():
    model = CLSVM(strategy="svm", warm_start=True, scale=None).fit(X, y)
    for count in (3, 2):
        model.set_params(strategy="search", n_clusters=count).fit(X, y)
        assert model.result_.objective == pytest.approx(optimum(count), rel=2e-4)
    assert list(model.fit(X[["c1"]], y).clusters_) == ["c1"]


def test_a_user_s_own_formulation():
    def apart(X, y, **settings):
        f = cl_bigm(X, y, M=20, **settings)
        f.model.constrain("a apart from b", f.model["z"][0] + f.model["z"][1] <= 1)
        f.model.constrain("b apart from c", f.model["z"][1] + f.model["z"][2] <= 1)
        return f

    expected = CLSVM(cannot_link={"c0": [["a", "b"], ["b", "c"]]}).fit(X, y)
    model = CLSVM(strategy=apart).fit(X, y)
    assert model.result_.objective == pytest.approx(expected.result_.objective, rel=2e-4)
    assert model.result_.status == "optimal"
    assert CLSVM(strategy=cl_relaxation, scale=None).fit(X, y).result_.bound <= optimum()


@pytest.mark.parametrize("estimator", [CLSVM(discretize=["x0"], min_rows=3), CLSVMCV(Cs=[1, 10], cv=2)])
def test_a_saved_model_scores_the_same(estimator, tmp_path):
    model = clone(estimator).fit(X, y)
    model.save(tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (copy.decision_function(X) == model.decision_function(X)).all()
        assert copy.summary() == model.summary()


def test_tuning_agrees_with_scikit_learn_s_cross_validation():
    X, y = small_table(4, rows=90)
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    tuned = CLSVMCV([1, 2], Cs=[1, 0.1], cv=cv, scoring="roc_auc").fit(X, y)
    expected = [[cross_val_score(CLSVM(n, C), X, y, cv=cv, scoring="roc_auc") for C in (0.1, 1)] for n in (1, 2)]
    assert tuned.scores_ == pytest.approx(np.array(expected), abs=0.01)
    assert tuned.best_params_["n_clusters"] == 2
    assert as_sets(tuned.clusters_["c0"]) == as_sets(CLSVM(**tuned.best_params_).fit(X, y).clusters_["c0"])


def test_tuning_without_time_says_so():
    with pytest.warns(OptrankWarning, match="Time ran out after 0 of 5 folds"):
        assert CLSVMCV(time_limit=1e-6).fit(X, y).best_params_["C"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "serch"}, "Did you mean 'search'"),
        ({"subsolver": "higs"}, "higs"),
        ({"class_weight": {2: 1}}, "Unknown class 2"),
        ({"class_weight": "equal"}, "class_weight must be"),
        ({"class_weight": {1: "2"}}, "weight of class 1 must be"),
        ({"discretize": [True]}, "discretize is a mask of 1 columns"),
        ({"n_draws": 0}, "n_draws must be"),
        ({"start": {"job": [["a"]]}}, "Unknown categorical column 'job'"),
        ({"strategy": lambda *_, **__: None}, "must return a formulation"),
    ],
)
def test_wrong_parameters_are_named(settings, message):
    with pytest.raises(OptionError, match=message):
        CLSVM(**settings).fit(X, y)


@pytest.mark.parametrize("name", ["australian", "german", "careval", "solar_c", "abalone"])
def test_the_known_optima(name, instances):
    known = next(case for case in datasets.references("categories") if case["name"] == name)
    X, y, categorical = instances.categories(name)
    svm, rounded, found = (
        CLSVM(strategy=strategy, categorical=categorical, scale=None).fit(X, y).result_
        for strategy in ("svm", "cl_rr", "search")
    )
    assert (svm.objective, rounded.bound) == pytest.approx((known["svm"], known["relaxation"]), rel=1e-6)
    assert found.objective == pytest.approx(known["best"], rel=1e-3)


@pytest.mark.parametrize("C", [10, 1e3, 1e5])
def test_clarabel_proves_the_big_m_relaxation(C, instances):
    X, y, _ = instances.categories("german")
    result = CLSVM(C=C, strategy="clm_rr", solver="clarabel", scale=None).fit(X, y).result_
    assert result.calls[0].status == "optimal"
    # With so large an M, the categories' weights go free of charge, as they nearly do if their dummies are large.
    free = pd.get_dummies(X.select_dtypes(exclude="number")) * 1e3
    expected = svm_objective(np.c_[free, X.select_dtypes("number")], y, C)
    assert result.bound == pytest.approx(min(expected, 1000**2 / 2), rel=1e-5)
