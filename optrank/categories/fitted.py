"""What a fitted classifier does: scoring, the clustered table, and its summary."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from optrank.categories.scoring import Scorer
from optrank.features import Category, Table
from optrank.features.estimators import TableInputMixin
from optrank.model import Outcome
from optrank.savable import Savable

ONE_CLASS = "This model predicts the same class for every training row: try class_weight='balanced' or a larger C."


class Text(str):
    """Text that shows as it is at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


class ClusteredClassifier(
    Scorer, Savable, TableInputMixin, OneToOneFeatureMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """A linear classifier over clustered categories. Subclasses fit it."""

    complexity_: float
    one_class_: bool
    result_: Outcome

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Each row's score, positive for `classes_[1]`. A category not seen in training adds 0."""
        return super().decision_function(self._new_table(X))

    def predict(self, X: Any) -> NDArray:
        """Each row's class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def transform(self, X: Any) -> Table:
        """The table with each category replaced by its cluster's place in `clusters_`, or -1 if it was not seen.

        Numeric columns stay as they are. A DataFrame gives a DataFrame, and anything else an array of floats.
        """
        table = self._new_table(X)
        clustered = pd.DataFrame(table, copy=True)
        for name, codes in zip(self.columns_.categorical, self.columns_.codes(self._binned(table)).T, strict=True):
            clustered.isetitem(self.columns_.names.index(name), self._cluster_of(name)[codes])
        return clustered if isinstance(X, pd.DataFrame) else clustered.to_numpy(float, na_value=np.nan, copy=True)

    def summary(self, most_listed: int | None = 12) -> str:
        """The model in words: each column's groups and weights, and the columns that proved irrelevant.

        Parameters
        ----------
        most_listed : int or None, default 12
            How many categories of a cluster to name. None names all.
        """
        check_is_fitted(self)
        result, (negative, positive), columns = self.result_, self.classes_.tolist(), self.columns_
        lines = [f"Add up the weights below: a total above 0 predicts {positive!r}, any other {negative!r}."]
        if self.one_class_:
            lines.append(ONE_CLASS)
        slopes = dict(zip(columns.numeric, self.coef_ / columns.spread, strict=True))
        start = self.intercept_ - np.dot(list(slopes.values()), columns.center)
        noise = 1e-9 * np.abs(np.concatenate([self.coef_, *self.cluster_weights_.values()])).max(initial=0)
        lines += ["", "start from", f"  {start if abs(start) > noise else 0:+12.6g}"]
        irrelevant = []
        for name in columns.names:
            if slopes.get(name):
                lines += [str(name), f"  {slopes[name]:+12.6g}  for each unit"]
            elif any(weights := self.cluster_weights_.get(name, ())):
                cuts = ", ".join(f"{cut:.15g}" for cut in self.cut_points_.get(name, ()))
                lines.append(f"{name}, cut at {cuts}" if cuts else str(name))
                groups = zip(weights, self.clusters_[name], strict=True)
                lines += [f"  {weight:+12.6g}  {_listed(group, most_listed)}" for weight, group in groups if group]
            else:
                irrelevant.append(str(name))
        lines += ["", f"Irrelevant columns: {', '.join(irrelevant) or 'none'}."]
        lines.append(
            f"Complexity {self.complexity_:.1%}. Objective {result.objective:.6g}, bound {result.bound:.6g}, "
            f"gap {result.gap:.2%} ({result.status})."
        )
        return Text("\n".join(lines))


def _listed(group: list[Category], most: int | None) -> str:
    words = ["(missing)" if category is None else str(category) for category in group[:most]]
    return ", ".join(words) + (f" and {len(group) - len(words):,} more" if len(words) < len(group) else "")
