"""scikit-learn's conventions for input, shared by the estimators."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from optrank.errors import DataError, OptionError
from optrank.features.columns import Table, as_table
from optrank.features.rows import check_rows


class TableInputMixin:
    """For an estimator of two classes that takes tables with text and missing values. List it before the others."""

    classes_: NDArray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
        return tags

    def _training_table(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Table, NDArray[np.float64], NDArray[np.float64]]:
        """The table, signs and weights. Sets `classes_`, `n_features_in_` and `feature_names_in_`."""
        table = self._checked_table(X, reset=True)
        self.classes_, sign, weights = check_rows(len(table), labels(y), sample_weight)
        return table, sign, weights

    def _new_table(self, X: Any) -> Table:
        """A table to score, once the estimator is known to be fitted on the same columns."""
        check_is_fitted(self)
        return self._checked_table(X, reset=False)

    def _checked_table(self, X: Any, reset: bool) -> Table:
        table = as_table(X)
        try:
            return validate_data(self, table, reset=reset, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise DataError(str(error)) from None


def labels(y: ArrayLike | None) -> NDArray:
    """The labels as a vector, refusing what scikit-learn's classifiers refuse."""
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    vector = np.asarray(y)
    if vector.shape[1:] == (1,):
        vector = column_or_1d(vector, warn=True)
    if vector.dtype == object and vector.ndim == 1:
        vector = np.asarray(pd.Series(vector, dtype=object).infer_objects())
    if vector.dtype.kind == "f" and (np.isinf(vector).any() or (vector % 1 > 0).any()):
        raise DataError("Unknown label type: y is continuous, but must hold two classes.")
    return vector


def folds(cv: Any, table: Table, sign: NDArray, weights: NDArray, seed: Any) -> list[tuple[NDArray, NDArray]]:
    """The splits for tuning, without rows of weight 0, and leaving out those that lack a class on either side.

    A number means shuffled, stratified folds, but no more than the smaller class has rows.
    """
    from sklearn.model_selection import StratifiedKFold, check_cv

    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise OptionError(f"cv must be at least 2, not {cv}.")
        fewest = int(np.bincount(sign[weights > 0] > 0).min())
        cv = StratifiedKFold(max(2, min(int(cv), fewest)), shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about small classes, handled here
        splits = list(check_cv(cv, sign, classifier=True).split(table, sign * (weights > 0))) if len(sign) > 3 else []
    sides = [[np.asarray(rows)[weights[rows] > 0] for rows in split] for split in splits]
    usable = [(train, test) for train, test in sides if len(set(sign[train])) == len(set(sign[test])) == 2]
    if not usable:
        raise DataError(
            "Cross-validation needs rows of each class on both sides of a split, but one class has too few."
        )
    return usable
