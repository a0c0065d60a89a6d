"""A table as the arrays of the category problem."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from optrank.errors import OptionError, unknown
from optrank.features import Category, Columns, Name, Table, as_table, check_rows, merge_duplicates, places
from optrank.formulations.categories.partition import kmeans
from optrank.formulations.categories.rules import ColumnRules, Rules, column_rules
from optrank.formulations.categories.solutions import Classifier, Clustering, Clusters, Relaxed


@dataclass(frozen=True, eq=False)
class Instance:
    """The data of the SVM and of CL, with equal rows merged and the categories of all columns numbered in one run.

    Categories that must link count as one.
    """

    columns: Columns
    codes: NDArray  # (rows, categorical columns): each row's categories
    numeric: NDArray  # (rows, numeric columns)
    sign: NDArray
    cost: NDArray  # C times the row's weight
    n_clusters: NDArray  # for each categorical column
    rules: list[ColumnRules]
    max_columns: int | None

    @classmethod
    def from_table(
        cls,
        X: Any,
        y: ArrayLike,
        C: float = 1.0,
        *,
        categorical: str | Iterable[Name] | None = "auto",
        n_clusters: int | Mapping[Name, int] = 2,
        sample_weight: ArrayLike | None = None,
        class_weight: Sequence[float] | NDArray = (1.0, 1.0),
        scale: str | None = None,
        rules: Rules | None = None,
        complete: bool = True,
    ) -> Self:
        """Read a table. `class_weight` is for the negative and the positive class; see `cl` for the rest.

        Unless the table is `complete`, the rules may name categories that it lacks.
        """
        if not (isinstance(C, Real) and 0 < float(C) < np.inf):
            raise OptionError(f"C must be a positive number, not {C!r}.")
        table, rules = as_table(X), rules or Rules()
        _, sign, weights = check_rows(len(table), y, sample_weight)
        columns = Columns.learn(table, categorical, scale, weights)
        _check_against_table(rules, table, columns, complete)
        codes, numeric = columns.codes(table), columns.numbers(table)
        kept, weights = merge_duplicates(weights, sign, numeric, codes)
        # One order of rows, however they came, gives one answer.
        order = np.lexsort([*numeric[kept].T, *codes[kept].T, sign[kept]])
        kept, weights = kept[order], weights[order]
        codes, wanted = codes[kept], _clusters_wanted(n_clusters, list(columns.categorical))

        compiled, units = [], 0
        for j, (name, categories) in enumerate(columns.categorical.items()):
            compiled.append(column_rules(rules, name, categories, np.bincount(codes[:, j], weights), wanted[j]))
            codes[:, j] = units + compiled[j].unit[codes[:, j]]
            units += len(compiled[j].rows)
        cost = C * weights * np.where(sign[kept] > 0, class_weight[1], class_weight[0])
        possible = np.minimum(wanted, [len(column.rows) for column in compiled]).astype(int)
        cap = rules.max_columns if rules.max_columns is not None and rules.max_columns < table.shape[1] else None
        return cls(columns, codes, numeric[kept], sign[kept], cost, possible, compiled, cap)

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.codes.size + self.numeric.size

    @cached_property
    def sizes(self) -> NDArray:
        """The number of categories in each column."""
        return np.array([len(column.rows) for column in self.rules], int)

    @cached_property
    def column(self) -> NDArray:
        """The column of each category."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def spans(self) -> list[slice]:
        """The categories of each column."""
        return [slice(end - size, end) for size, end in zip(self.sizes, np.cumsum(self.sizes), strict=True)]

    @cached_property
    def first(self) -> NDArray:
        """Where each column's clusters begin when those of all columns are numbered in one run, and their end."""
        return np.append(0, np.cumsum(self.n_clusters))

    @cached_property
    def dummies(self) -> sp.csr_array:
        """The 0/1 matrix of rows by categories."""
        rows, width = self.codes.shape
        starts = np.arange(rows + 1, dtype=np.int32) * width
        return sp.csr_array((np.ones(rows * width), self.codes.ravel(), starts), shape=(rows, len(self.column)))

    def slots(self, classifier: Classifier) -> NDArray:
        """The place of each category's cluster in `omega_bar`."""
        return classifier.first[self.column] + classifier.labels

    def omega(self, classifier: Classifier) -> NDArray:
        """Each category's weight."""
        return classifier.omega_bar[self.slots(classifier)]

    def scores(self, classifier: Classifier) -> NDArray:
        """Each row's score."""
        return self.dummies @ self.omega(classifier) + self.numeric @ classifier.w + classifier.intercept

    def shortfall(self, classifier: Classifier) -> NDArray:
        """By how much each row misses its margin."""
        return np.maximum(1 - self.sign * self.scores(classifier), 0)

    def objective(self, classifier: Classifier) -> float:
        """Half the squared weights plus the hinge loss."""
        squares = classifier.omega_bar @ classifier.omega_bar + classifier.w @ classifier.w
        return float(squares / 2 + self.cost @ self.shortfall(classifier))

    def relaxed(self, omega: NDArray, w: NDArray, intercept: float, bound: float = 0.0) -> Relaxed:
        """These weights as a point of CL's relaxation."""
        b = np.zeros(len(self.sizes))
        np.maximum.at(b, self.column, np.abs(omega))
        loss = self.cost @ np.maximum(1 - self.sign * (self.dummies @ omega + self.numeric @ w + intercept), 0)
        return Relaxed(omega, b, w, intercept, float(b @ b + w @ w / 2 + loss), bound)

    @property
    def ruled(self) -> bool:
        """Whether any rule remains once linked categories are merged."""
        return self.max_columns is not None or not all(column.free for column in self.rules)

    @cached_property
    def one_class_objective(self) -> float:
        """The objective of always predicting the heavier class, which every clustering can match."""
        return 2 * float(min(self.cost[self.sign > 0].sum(), self.cost[self.sign < 0].sum()))

    @property
    def largest_weight(self) -> float:
        """A bound on every weight of an optimal classifier."""
        return float(np.sqrt(2 * self.one_class_objective))

    def one_class(self, labels: NDArray) -> Classifier:
        """The classifier with these clusters that always predicts the heavier class."""
        intercept = 1.0 if self.cost @ self.sign > 0 else -1.0
        return Classifier(labels, np.zeros(self.first[-1]), self.first, np.zeros(self.numeric.shape[1]), intercept)

    def unclustered(self) -> Classifier:
        """The classifier without weights in which each category is a cluster."""
        first, count = np.append(0, np.cumsum(self.sizes)), len(self.column)
        return replace(self.one_class(np.arange(count) - first[self.column]), omega_bar=np.zeros(count), first=first)

    def in_order(self, classifier: Classifier) -> Classifier:
        """The same scores, with each column's clusters centred and numbered from the lowest weight."""
        classifier = classifier.centred(np.ones(len(classifier.omega_bar), bool))
        order, start = np.lexsort([classifier.omega_bar, classifier.owner]), classifier.first[self.column]
        labels = np.argsort(order)[start + classifier.labels] - start
        return replace(classifier, labels=labels, omega_bar=classifier.omega_bar[order])

    def clusters(self, classifier: Classifier) -> Clustering:
        """The clustering in the user's words."""
        clustering = Clustering({}, {}, classifier.w, classifier.intercept)
        for j, (name, categories) in enumerate(self.columns.categorical.items()):
            labels, levels = classifier.labels[self.spans[j]], classifier.levels(j)
            order = _cluster_order(labels, levels, self.rules[j])
            members: dict[int | None, list[Category]] = {cluster: [] for cluster in order}
            for k in np.argsort(self.rules[j].unit, kind="stable"):
                members[labels[self.rules[j].unit[k]]].append(categories[k])
            clustering[name] = [members[cluster] for cluster in order]
            clustering.weights[name] = [0.0 if cluster is None else float(levels[cluster]) for cluster in order]
        return clustering

    def classifier(self, clusters: Clusters, reduce: bool = True) -> Classifier:
        """A clustering in numbers, with its weights if it is a `Clustering`.

        A category that it leaves out joins the cluster whose weight is nearest 0. If the weights are known, too many
        clusters are reduced by k-means; with `reduce=False` each category stands alone.
        """
        if not isinstance(clusters, Mapping):
            raise OptionError(f"A clustering must look like {{'column': [['a', 'b'], ['c']]}}, not {clusters!r}.")
        known = self.columns.categorical
        start, omega = self.one_class(np.zeros(len(self.column), int)), np.zeros(len(self.column))
        if isinstance(clusters, Clustering) and len(clusters.w) == len(start.w):
            start = replace(start, w=clusters.w, intercept=clusters.intercept)
        for name, groups in clusters.items():
            if name not in known:
                raise OptionError(unknown("categorical column", name, known))
            if any(isinstance(group, str) or not isinstance(group, Iterable) for group in groups):
                raise OptionError(f"The clusters of column {name!r} must be lists of categories, not {groups!r}.")
            if not len(groups):
                continue
            j = list(known).index(name)
            weights = np.array(clusters.weights.get(name, ()) if isinstance(clusters, Clustering) else ())
            fitted = len(weights) == len(groups)
            weights = weights if fitted else np.zeros(len(groups))
            group_of = self._groups_of(j, groups, default=int(np.abs(weights).argmin()))
            omega[self.spans[j]], labels = weights[group_of], np.unique(group_of, return_inverse=True)[1]
            if labels.max() >= self.n_clusters[j]:
                if reduce and not fitted:
                    raise OptionError(f"Column {name!r} is given {labels.max() + 1} clusters, more than n_clusters.")
                labels = kmeans(weights[group_of], np.ones(len(labels)), self.n_clusters[j])
            start.labels[self.spans[j]] = labels
        start = start if reduce else replace(self.unclustered(), w=start.w, intercept=start.intercept)
        return self.averaged(start, omega)

    def _groups_of(self, j: int, groups: Sequence[Sequence[Category]], default: int) -> NDArray:
        """For each of a column's categories, the place of the group that lists it."""
        categories = list(self.columns.categorical.values())[j]
        found = places([category for group in groups for category in group], categories)
        listed = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        group_of = np.full(self.sizes[j], default)
        group_of[self.rules[j].unit[found[found >= 0]]] = listed[found >= 0]
        return group_of

    def averaged(self, classifier: Classifier, omega: NDArray) -> Classifier:
        """The classifier with each cluster at the mean of these weights of its categories."""
        slot, slots = self.slots(classifier), len(classifier.omega_bar)
        mean = np.bincount(slot, omega, slots) / np.maximum(np.bincount(slot, minlength=slots), 1)
        return replace(classifier, omega_bar=mean)


def _cluster_order(labels: NDArray, levels: NDArray, rules: ColumnRules) -> list[int | None]:
    """The clusters as they are reported. None is an empty one that keeps a later one at its assigned number."""
    clusters, first = np.unique(labels, return_index=True)
    pinned = {place: labels[unit] for unit, place in rules.pinned.items()}
    rest = [l for l in clusters[np.argsort(first if rules.chain else levels[clusters])] if l not in pinned.values()]
    count = max(len(clusters), max(pinned, default=-1) + 1)
    return [pinned[place] if place in pinned else rest.pop(0) if rest else None for place in range(count)]


def _clusters_wanted(n_clusters: int | Mapping[Name, int], names: list[Name]) -> list[int]:
    given = n_clusters if isinstance(n_clusters, Mapping) else dict.fromkeys(names, n_clusters)
    for name in given:
        if name not in names:
            raise OptionError(unknown("categorical column", name, names))
    counts = n_clusters.values() if isinstance(n_clusters, Mapping) else [n_clusters]
    if not all(isinstance(count, Integral) and count >= 1 for count in counts):
        raise OptionError(f"n_clusters must be a whole number from 1, or one for each column, not {n_clusters!r}.")
    return [given.get(name, 2) for name in names]


def _check_against_table(rules: Rules, table: Table, columns: Columns, complete: bool) -> None:
    """Refuse a misspelt category, and an order that would silently be the alphabet's."""
    rules.check(columns.categorical)
    orders = rules.orders()
    for name, categories in columns.categorical.items():
        if not rules.named(name) and name not in orders:
            continue
        values = pd.DataFrame(table).iloc[:, columns.names.index(name)].astype("category").cat
        known = [*values.categories.tolist(), None]
        for category, place in zip(rules.named(name), places(rules.named(name), known), strict=True):
            if place < 0 and complete:
                hint = " If it is only absent from these rows, declare it in a pandas categorical."
                raise OptionError(unknown(f"category of column {name!r}:", category, known[:-1]) + hint)
        in_own_order = name in orders and orders[name] is None
        if in_own_order and not values.ordered and any(isinstance(category, str) for category in categories):
            raise OptionError(f"Column {name!r} has no order of its own: pass ordered={{{name!r}: [its categories]}}.")
