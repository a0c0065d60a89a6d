from functools import cache

import numpy as np
import pandas as pd
import pytest

from optrank import CLSVM, CLSVMCV, OptionError, OptrankWarning, UnsupportedError, solve
from optrank.formulations.categories import Rules, cl_bigm, cl_tight
from tests.categories.tables import as_sets, enumerated, refitted, small_table

X, y = small_table(3, sizes=(5, 3), rows=41)
ORDER = list("cadbe")


def place(groups, category):
    return next(k for k, group in enumerate(groups) if category in group)


def contiguous(groups):
    return all(np.ptp([ORDER.index(k) for k in group]) == len(group) - 1 for group in groups if group)


def large(groups, name="c0"):
    return all(X[name].isin(group).sum() >= 17 for group in groups if group)


# Each rule, and a test of one column's clusters that is written apart from it.
RULES = {
    "must_link": ({"must_link": {"c0": [["a", "b"], ["b", "e"]]}}, lambda g: len({place(g, k) for k in "abe"}) == 1),
    "cannot_link": (
        {"cannot_link": {"c0": [["a", "c"], ["c", "d"], ["b", "e"], ["a", "e"]]}},
        lambda g: place(g, "a") != place(g, "c") != place(g, "d") and place(g, "b") != place(g, "e") != place(g, "a"),
    ),
    "assign": ({"assign": {"c0": {"a": 1, "b": 1, "c": 0}}}, lambda g: place(g, "a") == place(g, "b") != place(g, "c")),
    "min_rows": ({"min_rows": {"c0": 17}}, large),
    "ordered": ({"ordered": {"c0": ORDER}}, contiguous),
    "max_columns": ({"max_columns": 1}, lambda g: True),
    "together": (
        {"ordered": {"c0": ORDER}, "min_rows": {"c0": 17}, "cannot_link": {"c0": [["c", "e"]]}},
        lambda g: contiguous(g) and large(g) and place(g, "c") != place(g, "e"),
    ),
}


@cache
def optimum(rule, count):
    settings, obeys = RULES[rule]
    return enumerated(X, y, count, 1, lambda name, g: name != "c0" or obeys(g), settings.get("max_columns"))


def used_columns(model):
    weights = model.cluster_weights_ | {"x0": model.coef_}
    return [name for name in X.columns if any(weights[name])]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("strategy", ["search", "exact"])
def test_each_rule_matches_enumeration(strategy, rule, count):
    settings, obeys = RULES[rule]
    model = CLSVM(count, strategy=strategy, scale=None, patience=None if strategy == "search" else 0, **settings)
    model.fit(X, y)
    assert obeys(model.clusters_["c0"])
    assert model.result_.objective == pytest.approx(optimum(rule, count), rel=2e-4)
    assert model.result_.bound <= optimum(rule, count) * (1 + 1e-6)
    assert strategy == "search" or model.result_.status == "optimal"


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("formulation", "count"), [(cl_bigm, 2), (cl_tight, 3)])
def test_the_formulations_obey_each_rule(formulation, count, rule):
    f = formulation(X, y, n_clusters=count, rules=Rules(**RULES[rule][0]))
    result = solve(f.model, "scip")
    assert result.objective == pytest.approx(optimum(rule, count), rel=2e-4)
    for name, values in f.start(f.read(result)).items():
        f.model.fix(name, values)
    assert solve(f.model, "scip").objective == pytest.approx(result.objective, rel=2e-4)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("strategy", ["svm_c", "cl_rr", "clm_rr", "cl"])
@pytest.mark.filterwarnings("ignore::optrank.OptrankWarning")
def test_the_other_strategies_obey_each_rule(strategy, rule):
    settings, obeys = RULES[rule]
    model = CLSVM(strategy=strategy, scale=None, n_draws=2, **settings).fit(X, y)
    assert obeys(model.clusters_["c0"])
    assert len(used_columns(model)) <= settings.get("max_columns", 3)
    assert model.result_.objective == pytest.approx(refitted(X, y, model.clusters_, columns=used_columns(model)))


def test_the_rules_here_do_bind():
    free = enumerated(X, y, 3)
    assert all(optimum(rule, 3) > free * 1.001 for rule in RULES)


@pytest.mark.filterwarnings("ignore::optrank.OptrankWarning")
def test_rules_hold_when_there_is_no_time():
    settings, obeys = RULES["together"]
    assert obeys(CLSVM(time_limit=1e-6, **settings).fit(X, y).clusters_["c0"])


def test_assigned_categories_keep_their_cluster_s_number():
    clusters = CLSVM(3, assign={"c0": {"a": 2, "b": 0}, "c1": {"c": 2}}).fit(X, y).clusters_
    assert (place(clusters["c0"], "a"), place(clusters["c0"], "b"), place(clusters["c1"], "c")) == (2, 0, 2)


def test_a_link_passes_through_a_category_without_rows():
    declared = X.assign(c0=pd.Categorical(X.c0, list("abcdez")))
    groups = CLSVM(must_link={"c0": [["a", "z"], ["z", "b"], ["z", "e"]]}, scale=None).fit(declared, y).clusters_["c0"]
    assert RULES["must_link"][1](groups)


def test_an_ordered_categorical_brings_its_order():
    declared = X.assign(c0=pd.Categorical(X.c0, ORDER, ordered=True))
    groups = CLSVM(3, ordered=["c0"], scale=None).fit(declared, y).clusters_["c0"]
    assert [k for group in groups for k in group] == ORDER


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"must_link": {"c0": [["a", "b"], ["b", "c"]]}, "cannot_link": {"c0": [["a", "c"]]}},
            "'a' cannot link 'c', which must link 'b', which must link 'a'",
        ),
        ({"cannot_link": {"c0": [["a", "b"], ["b", "c"], ["c", "a"]]}}, "with 2 clusters: ('.' cannot|.*which cannot)"),
        ({"n_clusters": 3, "cannot_link": {"c0": [list("abcd")]}}, "with 3 clusters"),
        (
            {"assign": {"c0": {"a": 0, "b": 1}}, "must_link": {"c0": [["a", "b"]]}},
            "assigned apart from 'b', which must",
        ),
        (
            {"ordered": {"c0": ORDER}, "must_link": {"c0": [["c", "d"]]}, "cannot_link": {"c0": [["a", "d"]]}},
            "is ordered beside",
        ),
        ({"cannot_link": {"c0": [["a", "b"]]}, "min_rows": 21}, "No 2 clusters of column 'c0'"),
        ({"min_rows": 42}, "only 41 rows"),
        ({"must_link": {"c0": [["a", "q"]]}}, "Unknown category of column 'c0': 'q'"),
        ({"must_link": {"x0": [[1, 2]]}}, "Unknown categorical column 'x0'"),
        ({"must_link": {"c0": ["a", "b"]}}, "must look like"),
        ({"assign": {"c0": {"a": 2}}}, "clusters 0 to 1"),
        ({"ordered": ["c0"]}, "no order of its own"),
        ({"ordered": {"c0": list("abcd")}}, "leaves out 'e'"),
        ({"max_columns": -1}, "max_columns must be"),
        ({"discretize": ["c0"]}, "is categorical"),
    ],
)
def test_impossible_rules_are_explained(settings, message):
    with pytest.raises(OptionError, match=message):
        CLSVM(**settings).fit(X, y)


def test_the_plain_svm_refuses_rules():
    with pytest.raises(UnsupportedError, match="cannot honour min_rows, discretize"):
        CLSVM(strategy="svm", min_rows=5, discretize=["x0"]).fit(X, y)


def planted(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "job": random.choice(list("abcdefghijkl"), rows),
            "noise": random.choice(list("pqrs"), rows),
            "age": random.integers(18, 80, rows).astype(float),
            "dose": random.uniform(0, 10, rows),
        }
    )
    votes = 1 * X.job.isin(list("adehl")) + X.age.between(30, 55) + (X.dose > 6.5)
    return X, ((votes >= 2) ^ (random.random(rows) < 0.03)).to_numpy()


@pytest.mark.parametrize("seed", range(2))
def test_planted_groups_and_cut_points_are_recovered(seed):
    X, y = planted(1500, seed)
    model = CLSVM(discretize={"age": 3, "dose": 2}, patience=5).fit(X, y)
    assert as_sets(model.clusters_["job"]) == as_sets(["adehl", "bcfgijk"])
    assert model.cut_points_["age"] == [29.5, 55.5]
    assert model.cut_points_["dose"] == pytest.approx([6.5], abs=0.11)
    assert "age, cut at 29.5, 55.5" in model.summary()
    assert "(29.5, 55.5]" in model.summary()
    assert "Irrelevant columns: noise." in model.summary()
    assert model.score(*planted(1000, 9)) > 0.95


@pytest.mark.parametrize("strategy", ["search", "exact"])
@pytest.mark.parametrize("count", [2, 3])
def test_cut_points_match_enumeration(strategy, count):
    rounded = X.assign(x0=X.x0.round()).drop(columns="c0")
    values = sorted(set(rounded.x0))
    best = enumerated(
        rounded.rename(columns={"x0": "cut"}),
        y,
        count,
        allowed=lambda name, groups: (
            name != "cut" or all(np.ptp([values.index(v) for v in g]) < len(g) for g in groups)
        ),
    )
    model = CLSVM(count, strategy=strategy, discretize=["x0"]).fit(rounded, y)
    assert model.result_.objective == pytest.approx(best, rel=2e-4)
    squares = sum(np.square(weights).sum() for weights in model.cluster_weights_.values())
    loss = np.maximum(1 - (2 * y - 1) * model.decision_function(rounded), 0).sum()
    assert squares / 2 + loss == pytest.approx(model.result_.objective)


def test_cut_points_are_part_of_a_start():
    X, y = planted(300)
    first = CLSVM(discretize={"age": 3, "dose": 2}, patience=2).fit(X, y)
    second = CLSVM(discretize={"age": 3, "dose": 2}, start=first.clusters_, time_limit=1e-6).fit(X, y)
    assert second.cut_points_ == first.cut_points_
    assert second.result_.objective == pytest.approx(first.result_.objective)


def test_a_missing_number_joins_an_interval():
    age = np.tile([1, 2, 3, 4, np.nan], 10)
    model = CLSVM(discretize=[0]).fit(age[:, None], ~(age > 2))
    assert model.clusters_ == {0: [["(-inf, 2.5]", None], ["(2.5, inf)"]]}
    assert model.transform([[2.5], [2.6], [np.nan]]).ravel().tolist() == [0, 1, 0]


def test_chunks_reach_the_fit_of_the_whole_table():
    X, y = planted(900)
    order = np.argsort(X.job.to_numpy(), kind="stable")  # so that later chunks bring new categories
    model = CLSVM(must_link={"job": [["a", "l"]]}, patience=5)
    whole = CLSVM(**model.get_params()).fit(X, y)
    for chunk in np.array_split(order, 3):
        model.partial_fit(X.iloc[chunk].astype({"job": "category"}), y[chunk])
    assert as_sets(model.clusters_["job"]) == as_sets(whole.clusters_["job"])
    assert model.result_.objective == pytest.approx(whole.result_.objective, rel=2e-3)


def test_chunks_are_remembered_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("optrank.categories.stream.MOST_ROWS", 600)
    model = CLSVM(discretize={"age": 3, "dose": 2}, patience=1)
    for seed in range(6):
        model.partial_fit(*planted(500, seed))
        assert len(model._rows.sign) < 700
    assert model._rows.weights.sum() == pytest.approx(3000, rel=0.15)
    assert as_sets(model.clusters_["job"]) == as_sets(["adehl", "bcfgijk"])


def test_a_first_chunk_of_one_class_is_kept():
    model = CLSVM(scale=None).partial_fit(X[y == 0], y[y == 0], classes=[0, 1]).partial_fit(X[y == 1], y[y == 1])
    assert model.result_.objective == pytest.approx(enumerated(X, y), rel=2e-4)


def test_a_chunk_that_turns_numbers_into_categories_is_said():
    model = CLSVM().partial_fit(X, y)
    with pytest.warns(OptrankWarning, match="'x0' held no text until this chunk"):
        model.partial_fit(X.assign(x0=["unknown", *X.x0[1:]]), y)


def test_columns_may_be_given_by_position_or_in_arrays():
    frame = X.assign(c0=pd.Categorical(X.c0, ordered=True), c1=pd.Categorical(X.c1, ordered=True))
    plain = CLSVM(ordered=["c0", "c1"], discretize={"x0": 3}).fit(frame, y)
    assert CLSVM(ordered=frame.columns[:2], discretize={2: 3}).fit(frame, y).clusters_ == plain.clusters_
    assert CLSVMCV(np.arange(1, 3), Cs=[1], cv=2).fit(X, y).scores_.shape == (2, 1, 2)
