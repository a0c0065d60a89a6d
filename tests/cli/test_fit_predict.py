import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

from optrank import CLSVM, LPRanker, load
from optrank.tables import delimited

KINDS = {"ranker": LPRanker, "clsvm": CLSVM}


def leads(name="leads.csv"):
    frame = pd.read_csv(name)
    return frame.drop(columns=["lead_id", "bought"]), frame.bought


def output(result):
    return pd.read_csv(io.BytesIO(result.stdout_bytes), converters={"score": float})


@pytest.mark.parametrize("kind", KINDS)
def test_fit_reports_what_it_read_and_true_quality(optrank, kind):
    result = optrank(f"fit {kind} leads.csv --target bought --folds 3 --out m.json --json")
    report, (X, y) = json.loads(result.stdout), leads()
    assert result.stderr == ""
    assert (report["rows"], report["positive"], report["positives"]) == (150, "yes", sum(y == "yes"))
    assert (report["numeric"], report["categorical"]) == (list(X)[3:], list(X)[:3])
    assert report["left_out"] == {"lead_id": "it is an identifier"}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    ours, logistic, constant = report["quality"]
    assert ours["auc"] == pytest.approx(cross_val_score(KINDS[kind](), X, y, cv=folds, scoring="roc_auc").mean())
    assert logistic["auc"] > 0.7
    assert constant["accuracy"] == pytest.approx(np.mean(y == "no"))


@pytest.mark.parametrize(("kind", "grid"), [("ranker", "--set gammas=[0.1]"), ("clsvm", "")])
def test_tune(optrank, kind, grid):
    text = optrank(
        f"fit {kind} leads.csv --target bought --tune --set Cs=[1e-9,0.5] --set cv=2 {grid} --folds 2 --out m.json"
    ).stdout
    assert all(
        part in text for part in ["bought = yes", "Left out 'lead_id'", "logistic regression", "C=0.5", "optimistic"]
    )
    assert (
        output(optrank("predict m.json new.csv")).score.tolist()
        == load("m.json").decision_function(leads("new.csv")[0]).tolist()
    )


def test_a_fold_that_cannot_be_fitted_does_not_cost_the_model(optrank):
    result = optrank("""fit clsvm leads.csv --target bought --set 'min_rows={"city": 140}' --out m.json""")
    assert "a fold cannot be fitted" in result.stderr
    assert "city" in load("m.json").clusters_


def test_a_time_limit_still_gives_a_model(optrank):
    result = optrank("fit ranker leads.csv --target bought --time-limit 0 --out m.json")
    assert "time_limit" in result.stdout
    assert "The time limit stopped 5 of 5 folds" in result.stderr
    assert load("m.json").time_limit is None


@pytest.mark.parametrize("kind", KINDS)
def test_predict_keeps_the_rows_and_matches_python(optrank, kind, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 500)
    new = pd.read_csv("new.csv").iloc[:, ::-1]
    new.to_csv("reversed.csv", sep=";", index=False)
    result = optrank(f"predict {kind}.json reversed.csv")
    scored, model = output(result), KINDS[kind]().fit(*leads())
    assert result.stderr == ""
    pd.testing.assert_frame_equal(scored.iloc[:, :-3], new)
    assert scored.score.tolist() == pytest.approx(model.decision_function(leads("new.csv")[0]).tolist())
    assert scored["rank"].tolist() == scored.score.rank(method="min", ascending=False).tolist()
    assert scored.predicted.tolist() == model.predict(leads("new.csv")[0]).tolist()


def test_top_json_and_out(optrank):
    best = output(optrank("predict ranker.json new.csv")).nlargest(3, "score")
    assert optrank("predict ranker.json new.csv --top 3 --json --out best.json").stdout == ""
    rows = json.loads(Path("best.json").read_text())
    assert [(row["lead_id"], row["score"]) for row in rows] == list(zip(best.lead_id, best.score, strict=True))


def test_unseen_and_missing_values_are_scored_and_reported(optrank):
    new = pd.read_csv("new.csv").head(2).assign(city=["=1+1", "Lyon"], minutes_on_site=[None, 3], lead_id=["007", "7"])
    new.to_csv("odd.csv", index=False)
    result = optrank("predict ranker.json odd.csv")
    assert np.isfinite(output(result).score).all()
    assert "\n007," in result.stdout and ",'=1+1," in result.stdout
    assert "has not seen '=1+1'" in result.stderr and "1 in 'minutes_on_site'" in result.stderr


def test_a_bad_last_row_prints_nothing(optrank, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 500)
    with open("new.csv", "a") as file:
        file.write("L9,retail,advert,Lyon,long,3,no\n")
    result = optrank("predict ranker.json new.csv", 1)
    assert result.stdout == "" and "line 152 has 'long'" in result.stderr
    assert len(output(optrank("predict ranker.json new.csv --missing long"))) == 151


def test_models_fitted_in_python(optrank):
    X, y = leads()
    X = X.assign(code=np.arange(len(X)) % 3, big=X.minutes_on_site > 20)
    numbers = X.select_dtypes("number")
    cases = [
        (CLSVM(categorical=["code", "big"], discretize=["minutes_on_site"]), X, X),
        (LPRanker(), numbers.to_numpy(), numbers),
    ]
    for model, rows, frame in cases:
        model.fit(rows, y).save("m.json")
        frame.to_csv("rows.csv", index=False)
        scored = output(optrank("predict m.json rows.csv"))
        assert scored.score.tolist() == pytest.approx(model.decision_function(rows).tolist())
        assert scored.predicted.tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize(
    "command",
    [
        "scores leads.csv --target bought --columns Minutes_on_site,days_since_contact",
        "clustering leads.csv --target bought",
        "curves ranker.json clsvm.json new.csv",
        "groups clsvm.json --columns city",
        "progress ranker.json",
    ],
)
def test_plot(optrank, command):
    import matplotlib.pyplot as plt

    assert json.loads(optrank(f"plot {command} --out picture.png --json").stdout) == {"out": "picture.png"}
    plt.close("all")
    assert plt.imread("picture.png")[..., :3].std() > 0.05


def test_a_first_row_is_never_taken_for_names(optrank):
    numbers, y = leads()[0].select_dtypes("number"), leads()[1]
    LPRanker().fit(numbers.to_numpy(), y).save("m.json")
    numbers.to_csv("rows.csv", index=False, header=False)
    assert "needs a line of names" in optrank("predict m.json rows.csv", 1).stderr
