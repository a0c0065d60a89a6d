"""The scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from optrank.categories import binning, strategies
from optrank.categories.fitted import ONE_CLASS
from optrank.categories.fitting import Fitting
from optrank.categories.settings import Settings
from optrank.categories.stream import Rows
from optrank.errors import OptionError, OptrankWarning, UnsupportedError, unknown
from optrank.features import Columns, Name, Table, as_table, check_weights, encode_labels
from optrank.features.columns import positions
from optrank.features.estimators import labels
from optrank.formulations.categories import Clustering, Rules
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.solutions import Classifier, Clusters
from optrank.solvers import Run, check_solver


@dataclass(eq=False, repr=False)
class CLSVM(Settings):
    """A linear SVM that puts each column's categories into a few clusters, with one weight a cluster.

    Parameters
    ----------
    n_clusters : int or dict, default 2
        The most clusters in a column: one number, or ``{column: number}`` with 2 for the others.
    C : float, default 1
        The cost of each unit of hinge loss, against half the squared weights.
    strategy : str or callable, default "search"
        "search" (local search with a proven gap), "exact" (search, then a tight MIQP), the slides' "svm_c", "cl_rr",
        "clm_rr" and "clm", "cl" (the MINLP as written), or the baseline "svm", which clusters nothing. A callable
        is called like `optrank.formulations.cl`, with the scaled table, and returns a formulation.
    categorical : "auto" or list, default "auto"
        Columns of text and pandas categoricals are always categorical. Name others here, such as integer codes.
    class_weight : dict or "balanced", optional
    solver : str, default "auto"
        The solver of the strategy's main model. With "auto", an SVM or the relaxation of CL goes to a built-in
        interior-point method, which takes starts and can stop early with a bound.
    subsolver : str, default "auto"
        The same for the auxiliary QPs: the last refit, and the relaxation in "exact".
    time_limit : float or None, default 300
        Seconds for the whole fit. A fit that runs out returns its best model so far.
    gap : float, default 1e-4
        The relative gap at which a clustering counts as optimal.
    scale : {"standard", "minmax", None}, default "standard"
        How numeric columns are scaled.
    random_state : int or RandomState, optional
        The seed of the search, the rounding and the solver. None means 0.
    patience : int, optional
        How many kicks in a row may fail before "search" moves on. By default 10 to 50, by the table's size.
    n_draws : int, default 10
        The roundings of which "cl_rr" and "clm_rr" keep the best.
    start : dict, optional
        A clustering to begin from, such as another model's `clusters_`. The answer is no worse than it.
    warm_start : bool, default False
        Begin from this estimator's last fit.
    must_link, cannot_link, assign, min_rows, ordered, max_columns : optional
        Domain knowledge; see `optrank.formulations.Rules`. Every strategy but "svm" obeys it.
    discretize : list or dict, optional
        Numeric columns to cut into intervals, as many as `n_clusters` allows, or ``{column: intervals}``.
    max_bins : int, default 100
        The cuts are chosen among this many quantiles.
    threads, options, callback, log
        As in `solve`. `options` go to `solver`; `callback` is given the progress of the whole fit, and may stop it.

    Attributes
    ----------
    clusters_ : dict
        ``{column: [the categories of each cluster]}``, from the lowest weight up. None is the missing value.
    cluster_weights_ : dict
        ``{column: [the weight of each cluster]}``.
    cut_points_ : dict
        ``{column: [cuts]}`` for the discretized columns. A value on a cut belongs to the interval below.
    coef_, intercept_
        The weights of the scaled numeric columns `columns_.numeric`, and the constant.
    complexity_ : float
        The number of non-zero cluster weights over the number of categories.
    one_class_ : bool
        Whether every training row gets the same class.
    result_ : Outcome
        Status, objective, bound, gap and solver calls, for the problem "CL" or "SVM".

    Examples
    --------
    >>> import pandas as pd
    >>> from optrank import CLSVM
    >>> X = pd.DataFrame({"job": ["cook", "nurse", "pilot", "vet"] * 5})
    >>> CLSVM().fit(X, [0, 1, 0, 1] * 5).clusters_
    {'job': [['cook', 'pilot'], ['nurse', 'vet']]}
    """

    n_clusters: int | Mapping[Name, int] = 2
    C: float = 1.0
    warm_start: bool = field(default=False, kw_only=True)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, run: Run | None = None) -> Self:
        """Find the clusters and their weights.

        Parameters
        ----------
        X : DataFrame or array
        y : array of two labels
        sample_weight : array, optional
            A row of weight 2 counts as two rows, and one of weight 0 as none.
        run : Run, optional
            Replaces `solver`, `time_limit`, `random_state`, the parameters that `solve` shares, and its `gap` if set.
        """
        run, start = run or self._run(), self._start(X, self.warm_start)
        self._fit(*self._training_table(X, y, sample_weight), run, start)
        self._rows: Rows | None = None
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        run: Run | None = None,
    ) -> Self:
        """Add a chunk of rows and fit again, starting from the last clusters. `time_limit` is for each call.

        The estimator keeps the rows of earlier chunks. Past 100,000 it keeps a weighted sample that favours those
        near or beyond the margin, and `result_` is then about that sample. Chunks may bring new categories.

        Parameters
        ----------
        classes : array of two labels, optional
            Needed only if the first chunk lacks a class. There is no model until both have been seen.
        """
        run, fitted = run or self._run(), hasattr(self, "result_")
        rows: Rows | None = getattr(self, "_rows", None)
        table = self._new_table(X) if fitted else self._checked_table(X, reset=rows is None)
        if fitted and rows is None:
            message = "The earlier fit kept no rows: partial_fit starts from its clusters, on the new rows only."
            warnings.warn(message, OptrankWarning, stacklevel=2)
        classes, sign = encode_labels(labels(y), self.classes_ if fitted or rows else classes)
        chunk = Rows.of(table, sign, check_weights(sample_weight, len(table)))
        rows = rows.extended(chunk) if rows else chunk
        self.classes_ = classes
        if np.ptp(rows.sign) > 0:
            numeric = self.columns_.numeric if fitted else []
            self._fit(rows.table, rows.sign, rows.weights, run, self._start(table, True), complete=False)
            for name in numeric:
                if name in self.clusters_ and name not in self.cut_points_:
                    message = f"Column {name!r} held no text until this chunk. Each of its values is now a category."
                    warnings.warn(message, OptrankWarning, stacklevel=2)
            rows = rows.thinned(self, np.random.default_rng(run.seed))
        self._rows = rows
        return self

    def _start(self, X: Any, warm: bool) -> Clusters | None:
        """The last fit if it is wanted and was on the same columns, or else the user's start."""
        if warm and hasattr(self, "result_") and Columns.names_of(as_table(X)) == self.columns_.names:
            return Clustering(self.clusters_, self.cluster_weights_, self.coef_, self.intercept_)
        return self.start

    def _fit(
        self, table: Table, sign: NDArray, weights: NDArray, run: Run, start: Clusters | None, complete: bool = True
    ) -> None:
        """Fit on checked input. Unless the table is `complete`, rules may name categories that it lacks."""
        rules = Rules(**{rule.name: getattr(self, rule.name) for rule in fields(Rules)})
        self._check_parameters(rules)
        cuts, n_clusters = self._discretization(table, weights)
        if cuts:
            table = binning.binned(table, cuts, named=False)
            rules = replace(rules, ordered=rules.orders() | dict.fromkeys(cuts))
        class_weight = self._class_weights(sign, weights)
        shared: dict[str, Any] = {"C": self.C, "categorical": self.categorical, "n_clusters": n_clusters}
        shared |= {"rules": rules} if rules.given() else {}
        data = Instance.from_table(
            table, sign, sample_weight=weights, class_weight=class_weight, scale=self.scale, complete=complete, **shared
        )

        gap = next(gap for gap in (run.gap, self.gap, Settings.gap) if gap is not None)
        fitting = Fitting(data, run, self.subsolver, gap, self.n_draws, self.patience)
        if callable(self.strategy):
            costs = weights * np.where(sign > 0, class_weight[1], class_weight[0])
            shared |= {"sample_weight": costs} if (costs != 1).any() else {}
            build = partial(self.strategy, _scaled(table, data.columns), sign, **shared)
            best = fitting.perform(partial(strategies.own, build=build), self._first(data, start, cuts))
        elif self.strategy == "svm" or not (len(data.sizes) or data.ruled):
            best = fitting.perform(strategies.svm, None, refit=False)
        else:
            best = fitting.perform(strategies.STRATEGIES[self.strategy], self._first(data, start, cuts))
        self._keep(data, best, cuts)
        self.result_ = fitting.outcome("SVM" if self.strategy == "svm" else "CL")
        if self.one_class_:
            warnings.warn(ONE_CLASS, OptrankWarning, stacklevel=3)

    def _first(self, data: Instance, start: Clusters | None, cuts: dict[Name, NDArray]) -> Classifier | None:
        """The start in numbers. The last fit may have had other categorical columns; the user's start may not."""
        if not isinstance(start, Mapping):
            return None if start is None else data.classifier(start)
        groups = {name: start[name] for name in start if start is self.start or name in data.columns.categorical}
        groups |= {name: binning.as_bins(groups[name], cuts[name]) for name in groups.keys() & cuts.keys()}
        if isinstance(start, Clustering):
            return data.classifier(Clustering(groups, start.weights, start.w, start.intercept))
        return data.classifier(groups)

    def _check_parameters(self, rules: Rules) -> None:
        if not callable(self.strategy) and self.strategy not in list(strategies.STRATEGIES):
            raise OptionError(unknown("strategy", self.strategy, strategies.STRATEGIES))
        for name, least in (("n_draws", 1), ("max_bins", 2), ("patience", 0)):
            value = getattr(self, name)
            if name == "patience" and value is None:
                continue
            if not (isinstance(value, Integral) and int(value) >= least):
                raise OptionError(f"{name} must be a whole number from {least}, not {value!r}.")
        if self.strategy == "svm" and (given := rules.given() + ["discretize"] * (self.discretize is not None)):
            raise UnsupportedError(f"The strategy 'svm' clusters nothing, so it cannot honour {', '.join(given)}.")
        check_solver(self.subsolver)

    def _discretization(self, table: Table, weights: NDArray) -> tuple[dict[Name, NDArray], int | Mapping[Name, int]]:
        """The candidate cuts of each column to discretize, and `n_clusters` with their numbers of intervals."""
        if self.discretize is None:
            return {}, self.n_clusters
        columns, cuts = Columns.learn(table, self.categorical, None, weights), {}
        names = [columns.names[j] for j in positions(self.discretize, columns.names, "discretize")]
        for name in sorted(names, key=columns.names.index):
            if name in columns.categorical:
                raise OptionError(f"Column {name!r} is categorical: use `ordered` to cut it into runs.")
            cuts[name] = binning.candidate_cuts(binning.numbers(table, name), weights, self.max_bins)
        if not isinstance(self.discretize, Mapping):
            return cuts, self.n_clusters
        given = self.n_clusters
        counts = given if isinstance(given, Mapping) else dict.fromkeys(columns.categorical, given)
        return cuts, {**counts, **dict(zip(names, self.discretize.values(), strict=True))}

    def _class_weights(self, sign: NDArray, weights: NDArray) -> NDArray:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return weights.sum() / (2 * np.bincount(sign > 0, weights))
        given, classes = {} if self.class_weight is None else self.class_weight, self.classes_.tolist()
        if not isinstance(given, Mapping):
            raise OptionError(f"class_weight must be None, 'balanced' or a dict, not {given!r}.")
        for label, weight in given.items():
            if label not in classes:
                raise OptionError(unknown("class", label, classes))
            if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
                raise OptionError(f"The weight of class {label!r} must be a positive number, not {weight!r}.")
        return np.array([given.get(label, 1.0) for label in classes], float)

    def _keep(self, data: Instance, classifier: Classifier, cuts: dict[Name, NDArray]) -> None:
        """Set the fitted attributes."""
        clustering, categories = data.clusters(classifier), list(data.columns.categories)
        self.cut_points_ = {}
        for name, candidates in cuts.items():
            clustering[name], self.cut_points_[name] = binning.as_intervals(clustering[name], candidates)
            categories[data.columns.names.index(name)] = [word for group in clustering[name] for word in group]
        self.columns_ = replace(data.columns, categories=categories)
        self.clusters_, self.cluster_weights_ = clustering, clustering.weights
        self.coef_, self.intercept_ = classifier.w, float(classifier.intercept)
        count = sum(map(len, self.columns_.categorical.values()))
        self.complexity_ = float(np.count_nonzero(classifier.omega_bar) / max(count, 1))
        self.one_class_ = len(np.unique(data.scores(classifier) > 0)) == 1


def _scaled(table: Table, columns: Columns) -> pd.DataFrame:
    frame = pd.DataFrame(table, copy=True)
    for name, values in zip(columns.numeric, columns.numbers(table).T, strict=True):
        frame.isetitem(columns.names.index(name), values)
    return frame
