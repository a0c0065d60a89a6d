"""What a user would pick instead of clustering categories: an encoder, and then a logistic regression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler, TargetEncoder

from optrank.study import Dataset


def accuracies(split: Dataset, predicted: NDArray) -> dict[str, float]:
    """The accuracy in percent on two halves of the held-out rows, which have the classes in the same proportion."""
    right = (predicted == split.y_test)[np.argsort(split.y_test, kind="stable")]
    return {"validation": 100 * right[::2].mean(), "test": 100 * right[1::2].mean()}


def target_encoding(split: Dataset, Cs: Sequence[float]) -> dict[str, float]:
    """scikit-learn's `TargetEncoder`, which is cross-fitted on the training rows."""
    training, held_out = _categories(split)
    encoder = TargetEncoder(target_type="binary", cv=StratifiedKFold(5, shuffle=True, random_state=0))
    encoded = encoder.fit_transform(training, split.y)
    weights = _values(encoder.transform(training))
    return _regression(split, encoded, encoder.transform(held_out), Cs) | {"weights": weights}


def optimal_binning(split: Dataset, Cs: Sequence[float], bins: int | None = None) -> dict[str, float]:
    """optbinning's groups of categories, encoded by their weight of evidence."""
    from optbinning import BinningProcess

    training, held_out = _categories(split)
    names = list(training)
    process = BinningProcess(names, categorical_variables=names, max_n_bins=bins).fit(training, split.y)
    encoded, new = (process.transform(rows).to_numpy() for rows in (training, held_out))
    return _regression(split, encoded, new, Cs) | {"weights": _values(encoded)}


def _categories(split: Dataset) -> list[pd.DataFrame]:
    """The categorical columns of the training and of the held-out rows, with a missing value as one more category."""
    return [X.select_dtypes("category").apply(lambda column: column.cat.codes) for X in (split.X, split.X_test)]


def _values(encoded: NDArray) -> int:
    """How many values the encoded columns take, leaving out the constant ones."""
    return sum(count for column in encoded.T if (count := len(np.unique(column))) > 1)


def _regression(split: Dataset, encoded: NDArray, held_out: NDArray, Cs: Sequence[float]) -> dict[str, float]:
    """The figures of the least C that does best on the validation half."""
    X, X_test = (
        np.hstack([part, rows.select_dtypes("number")]) for part, rows in ((encoded, split.X), (held_out, split.X_test))
    )
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    model = LogisticRegression(max_iter=1000, warm_start=True)
    tried = [
        {"chosen": C} | accuracies(split, model.set_params(C=C).fit(X, split.y).predict(X_test)) for C in sorted(Cs)
    ]
    return max(tried, key=lambda figures: figures["validation"])
