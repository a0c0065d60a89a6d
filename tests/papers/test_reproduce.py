import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from optrank import CLSVM, OptrankWarning, local_clustering
from optrank.papers import categories, peers, ranking
from optrank.papers.comparison import by_set
from optrank.study import Dataset, holdout, read_results
from tests.cli.conftest import invoke


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Made-up files under the names of two sets. In careval, the label is a rule on two clusters a column."""
    folder, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    X = random.normal(size=(60, 3)).round(3)
    pd.DataFrame(X, columns=list("abc")).assign(target=1 * (X[:, 0] + random.normal(size=60) > 0.3)).to_csv(
        folder / "glass.csv", index=False
    )
    cars = pd.DataFrame({"doors": random.integers(2, 6, 144), "persons": random.choice(["two", "four", "more"], 144)})
    cars["target"] = 1 * (cars["doors"].isin([2, 4]) & (cars["persons"] != "two"))
    cars.to_csv(folder / "careval.csv", index=False)
    return folder


def test_ranking_tables_match_a_plain_loop_and_resume(data, tmp_path):
    command = f"reproduce ranking '{data}' --sets glass --out '{tmp_path}' --workers 1 --time-limit 60"
    tables = json.loads(invoke(f"{command} --json").stdout)

    frame = pd.read_csv(data / "glass.csv")
    X, y = frame[list("abc")].to_numpy(), frame["target"].to_numpy()
    aucs, centres = [], []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        scaled = MinMaxScaler().fit(X[train]).transform(X)
        aucs.append(
            roc_auc_score(y[test], SVC(gamma=0.01).fit(scaled[train], y[train]).decision_function(scaled[test]))
        )
        centres.append(len(local_clustering(scaled[train], y[train])))
    reduction, times, auc = (tables[name]["rows"][0] for name in ("reduction", "times", "auc"))
    assert reduction["% fewer points"] == pytest.approx(100 * (1 - np.mean(centres) / 54))
    assert reduction["paper: points"] == pytest.approx(86.60, abs=0.01)
    assert auc["SVM"] == pytest.approx(np.mean(aucs))
    assert (auc["paper: ranker"], times["paper: full"]) == (0.9753, 1.12)
    assert all(times[f"{size} {form}"] > 0 for size in ("full", "reduced") for form in ("dual", "generate"))

    again = invoke(command)
    assert again.stderr.count("Runs: 0 to make") == 2
    assert "Table 3" in again.stdout
    assert f"{np.mean(aucs):.4f}" in again.stdout
    assert pd.read_csv(tmp_path / "auc.csv")["SVM"][0] == pytest.approx(np.mean(aucs))
    assert json.loads(invoke(f"{command} --slow-repeats 1 --dry-run --json").stdout)["to_make"] == 20


def test_every_strategy_runs_and_planted_clusters_are_found(data, tmp_path):
    methods = ",".join([*categories.STRATEGIES, "target_encoding"])
    options = f"--sets careval --methods {methods} --repeats 2 --time-limit 60 --out '{tmp_path}' --workers 1 --json"
    tables = json.loads(invoke(f"reproduce categories '{data}' {options}").stdout)
    accuracy, complexity = ({row["method"]: row for row in tables[name]["rows"]} for name in ("accuracy", "complexity"))
    for method in ("svm", "clm", "search"):
        assert accuracy[method]["mean"] == 100
    assert complexity["search"]["median"] == pytest.approx(100 * 4 / 21)
    assert (accuracy["search"]["splits"], accuracy["clm"]["splits"]) == (2, 1)
    assert (accuracy["clm"]["slides: mean"], complexity["clm"]["slides: std"]) == (94.17, 3.81)
    assert accuracy["search"]["slides: mean"] is None
    runs = read_results(tmp_path)
    assert set(runs.loc[runs["time_limit"] == 60, "formulation"]) == {"clm"}


def test_a_slow_strategy_can_run_alone(data, tmp_path):
    options = f"--preset smaller --sets careval --methods clm_rr --out '{tmp_path}' --dry-run --json"
    assert json.loads(invoke(f"reproduce categories '{data}' {options}").stdout)["to_make"] == len(categories.GRID)


def test_both_ends_of_the_grid_agree_across_strategies(data, tmp_path):
    protocol = categories.Protocol(1, 1, 20, [1e-6, 1e6], ["svm_c", "cl_rr", "clm", "search"], ["careval"])
    with pytest.warns(OptrankWarning, match="144 usable rows"):
        (study,) = categories.studies(data, protocol, tmp_path, workers=1)
    runs = study.run()
    assert not runs["flagged"].any()
    objectives = runs.pivot(index="C", columns="formulation", values="objective")
    assert objectives.notna().all(axis=None)
    assert objectives["search"].to_numpy() == pytest.approx(objectives.min(axis=1).to_numpy(), rel=1e-3)
    # Separating the planted rule takes cluster weights of ±1 in both columns.
    assert objectives.loc[1e6, "search"] == pytest.approx(2, rel=1e-4)


def test_C_is_chosen_on_one_half_and_reported_on_the_other():
    runs = pd.DataFrame(
        {"C": [10, 1, 0.1, 100], "validation": [80, 80, 70, np.nan], "test": [90, 60, 99, np.nan], "weights": 7}
    ).assign(instance="careval/1", formulation="svm")
    best = categories.chosen(by_set(runs))
    assert best[["C", "accuracy", "complexity"]].to_numpy().tolist() == [[1, 60, 100 / 3]]


def test_the_halves_are_disjoint_and_keep_the_classes_proportion():
    y = np.random.default_rng(0).permutation([0] * 14 + [1] * 6)
    split = Dataset(None, None, None, y)
    assert peers.accuracies(split, np.zeros(20)) == {"validation": 70, "test": 70}
    for wrong in range(20):
        assert sorted(peers.accuracies(split, y ^ (np.arange(20) == wrong)).values()) == [90, 100]


def test_a_stand_in_and_a_failure_are_stated_and_get_no_mean():
    X = pd.DataFrame({"job": ["cook", "nurse", "pilot", "vet"] * 5})
    hurried = CLSVM(strategy="clm", solver="scip", time_limit=1e-9).fit(X, [0, 1, 0, 1] * 5).result_
    runs = pd.DataFrame(
        {
            "formulation": ["clm", "svm", "search"],
            "status": ["time_limit", "error", "optimal"],
            "reason": [hurried.message, "It crashed.", ""],
            "validation": [70, np.nan, 72],
            "test": [71, np.nan, 73],
        }
    ).assign(instance="german/1", flagged=False)
    accuracy, _, means, ended = categories.tables(runs)
    assert accuracy.rows[["splits", "stand-ins"]].to_numpy().tolist() == [[1, 1], [0, 0], [1, 0]]
    assert means.rows["accuracy"].fillna(0).tolist() == [0, 0, 73]
    assert ended.notes[-1] == "svm on german/1: It crashed."


def test_the_tuned_svc_beats_the_default_where_the_default_is_too_smooth():
    X = np.random.default_rng(0).uniform(-1, 1, (240, 2))
    split = holdout(X, 1 * (np.sin(6 * X[:, 0]) > 0), 0.5)
    scaler = StandardScaler().fit(split.X)
    default = SVC().fit(scaler.transform(split.X), split.y).score(scaler.transform(split.X_test), split.y_test)
    assert ranking.tuned_svc(split).score(split.X_test, split.y_test) > default + 0.05


def test_optbinning_finds_planted_groups():
    pytest.importorskip("optbinning")
    random = np.random.default_rng(0)
    codes = random.integers(0, 6, 2000)
    y = 1 * (random.random(2000) < np.where(codes % 2, 0.9, 0.1))
    split = holdout(pd.DataFrame({"job": pd.Categorical(codes.astype(str))}), y)
    found = peers.optimal_binning(split, [1.0], bins=2)
    assert found["weights"] == 2
    assert found["test"] == peers.accuracies(split, split.X_test["job"].astype(int).to_numpy() % 2)["test"]


def test_without_optbinning_it_is_a_stated_skip(data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optbinning", None)
    result = invoke(
        f"reproduce categories '{data}' --sets careval --methods svm,optbinning --out '{tmp_path}' --dry-run"
    )
    assert "optbinning is not installed" in result.stderr
    assert result.stdout.split()[-5:] == ["runs", "3", "to", "make", "3"]


@pytest.mark.parametrize(
    ("paper", "options", "message"),
    [
        ("categories", "--sets careval --methods serch", "Did you mean 'search'"),
        ("categories", "--solvers highs", "--solvers does not apply to categories"),
        ("categories", "--sets careval --methods clm --slow-repeats 0", "No method is left"),
        ("categories", "--sets careval --methods clm --time-limit -1", "time_limit"),
        ("ranking", "--sets glass --forms duel", "Did you mean 'dual'"),
        ("ranking", "--sets glass --solvers hihgs", "Did you mean 'highs'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(data, tmp_path, paper, options, message):
    assert message in invoke(f"reproduce {paper} '{data}' {options} --out '{tmp_path}/out'", code=2).stderr
    assert not (tmp_path / "out").exists()
