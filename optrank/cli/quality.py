"""How good a model is on rows that it has not seen, beside plain baselines."""

import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from optrank.cli.output import say
from optrank.errors import OptrankError
from optrank.features import Columns
from optrank.tables import Table
from optrank.terminal import progress


def cross_validate(estimator: Any, table: Table, folds: int, seed: int, deadline: float) -> list[dict[str, Any]]:
    """The mean AUC and accuracy over stratified folds, which share the time left until the monotonic deadline."""
    X, y = table.X, np.asarray(table.y)
    if folds < 2:
        return []
    if (folds := min(folds, np.bincount(y).min())) < 2:
        say("Quality cannot be measured: one label has a single row.")
        return []

    figures: dict[str, list[tuple[float, float]]] = {}
    cut_short = 0
    with progress("Cross-validating", folds) as update, warnings.catch_warnings(action="ignore"):
        for done, (train, test) in enumerate(StratifiedKFold(folds, shuffle=True, random_state=seed).split(X, y)):
            share = max(deadline - time.monotonic(), 0) / (folds - done)
            model = clone(estimator).set_params(time_limit=share)
            try:
                model.fit(X.iloc[train], y[train])
            except OptrankError as error:  # such as a rule on a rare category, which must not cost the fitted model
                say(f"Quality cannot be measured: a fold cannot be fitted. {error}")
                return []
            cut_short += model.result_.status == "time_limit"
            scores = {
                type(model).__name__: model.decision_function(X.iloc[test]),
                "logistic regression": _logistic(X.iloc[train], y[train], X.iloc[test]),
                "always the commoner label": np.full(len(test), y[train].mean() - 0.5),
            }
            for name, score in scores.items():
                figures.setdefault(name, []).append((roc_auc_score(y[test], score), np.mean((score > 0) == y[test])))
            update(advance=1)
    if cut_short:
        say(f"The time limit stopped {cut_short} of {folds} folds, so the saved model may be better than they show.")
    return [
        {"model": name, "folds": folds, "auc": auc.mean(), "auc_spread": auc.std(ddof=1), "accuracy": accuracy.mean()}
        for name, pairs in figures.items()
        for auc, accuracy in [np.transpose(pairs)]
    ]


def _logistic(X: Any, y: np.ndarray, new: Any) -> np.ndarray:
    """Logistic regression's scores, on the same scaled numbers and on sparse dummies."""
    columns = Columns.learn(X)

    def matrix(table: Any) -> Any:
        # The code -1, of an unseen category, picks the last row, which is empty.
        dummies = [
            sparse.eye_array(len(known) + 1, len(known), format="csr")[codes]
            for codes, known in zip(columns.codes(table).T, columns.categorical.values(), strict=True)
        ]
        numbers = columns.numbers(table)
        return sparse.hstack([sparse.csr_array(numbers), *dummies], format="csr") if dummies else numbers

    return LogisticRegression(max_iter=300).fit(matrix(X), y).decision_function(matrix(new))
