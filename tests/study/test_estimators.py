"""Tables as instances: folds, grids, estimators and baselines."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from optrank import CLSVM, LPRanker, Study
from optrank.formulations.ranking import ranking_lp
from optrank.study import Report, Variant, folds
from optrank.study.lineup import planted

X, y = make_classification(45, 4, flip_y=0.2, random_state=0)


def test_folds_hold_each_row_out_once_a_repeat():
    parts = folds(np.arange(45)[:, None], y, 3, repeats=2, name="t")
    assert list(parts) == [f"t/{number}" for number in range(1, 7)]
    assert list(np.bincount(np.concatenate([part.X_test for part in parts.values()]).ravel())) == [2] * 45
    for part in parts.values():
        assert not set(part.X.ravel()) & set(part.X_test.ravel())
        assert list(part.y) == list(y[part.X.ravel()])


def test_a_cross_validation_matches_fitting_by_hand(tmp_path):
    def own(table, C=1):
        return ranking_lp(10 * table.X, table.y, C=C, gamma=1)

    svc = make_pipeline(StandardScaler(), SVC())
    formulations = {"dual": "dual", "generate": LPRanker(), "own": own, "svc": svc}
    formulations["size"] = Variant(lambda table: {"rows": len(table.y)}, solvers=[])
    parts = folds(X, y, 3)
    table = Study(parts, formulations, ["highs"], {"C": [0.1, 1]}, out=tmp_path, workers=1).run()
    assert table["formulation"].value_counts().to_dict() == {"dual": 6, "generate": 6, "own": 6, "svc": 3, "size": 3}
    assert not table["flagged"].any(), "a function's own scaling and gamma make another problem"
    assert set(table["rows"].dropna()) == {30}
    for row in table[table["formulation"].isin(["dual", "generate", "svc"])].itertuples():
        part = parts[row.instance]
        fitted = (svc if row.solver == "none" else LPRanker(C=row.C)).fit(*part)
        assert row.auc == pytest.approx(roc_auc_score(part.y_test, fitted.decision_function(part.X_test)), abs=0.02)
        if row.solver == "none":
            assert (row.status, row.vectors) == ("finished", len(svc[-1].support_))
        else:
            assert row.objective == pytest.approx(fitted.result_.objective, rel=2e-6)
    report = Report(tmp_path)
    assert [(sorted(r.summary.index), r.unchecked) for r in report.rankings] == [(["dual", "generate", "own"], ["own"])]
    assert "<h2>Metrics</h2>" in report.write().read_text()


def test_category_strategies_and_relaxations(tmp_path):
    data = planted(40)
    formulations = ["svm", "svm_c", "search", "cl_relaxation", CLSVM(C=5)]
    settings = [{}, {"start": "warm", "formulations": "search"}]
    table = Study([data], formulations, ["clarabel"], settings, out=tmp_path, workers=1).run()
    svm, svm_c, search, warm, relaxation, other = table.itertuples()
    assert list(table["problem"]) == ["SVM", "CL", "CL", "CL", "CL relaxation", "CL"]
    assert (other.parameters, warm.setting) == ("C=5", "start=warm")
    assert not table["flagged"].any()
    assert relaxation.objective - 1e-6 <= search.objective <= svm_c.objective + 1e-6
    fitted = CLSVM(strategy="svm_c").fit(*data)
    assert (svm_c.accuracy, svm_c.complexity) == (fitted.score(data.X_test, data.y_test), fitted.complexity_)
    assert svm.solved
