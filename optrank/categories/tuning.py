"""Choosing `C` and the number of clusters by cross-validation, along warm-started paths."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import check_scoring

from optrank.categories.estimator import CLSVM
from optrank.categories.settings import Settings
from optrank.errors import OptionError, OptrankWarning
from optrank.features import Name, Table
from optrank.features.estimators import folds
from optrank.solvers import Run

TUNING_SHARE = 0.8  # of a time limit; the rest is for the last fit
TUNING_PATIENCE = 2  # a path hands its clusters on, so each step needs little search


@dataclass(eq=False, repr=False)
class CLSVMCV(Settings):
    """`CLSVM` with `C` and the number of clusters chosen by cross-validation, and then fitted on all rows.

    On each fold `C` rises step by step, each fit starting from the last. The other parameters are those of `CLSVM`.

    Parameters
    ----------
    n_clusters : int, dict or list of them, default 2
        A list holds the values to try.
    Cs : list of float, default (0.01, 0.1, 1, 10, 100)
    cv : int, splitter or list of splits, default 5
        A number means shuffled, stratified folds.
    scoring : str or callable, optional
        A scikit-learn scorer. By default accuracy, or balanced accuracy with ``class_weight="balanced"``.
    time_limit : float or None, default 300
        For everything. The fits on the folds share four fifths of it.

    Attributes
    ----------
    best_params_ : dict
        The chosen `C` and `n_clusters`. A tie goes to the earlier `n_clusters` and the smaller `C`.
    best_score_ : float
        Their mean score over the folds.
    Cs_ : ndarray
    scores_ : ndarray of shape (values of n_clusters, Cs, folds)
        NaN where time ran out.

    It has every fitted attribute of `CLSVM` too.
    """

    n_clusters: int | Mapping[Name, int] | Sequence[int | Mapping[Name, int]] = 2
    Cs: Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0)
    cv: Any = field(default=5, kw_only=True)
    scoring: Any = field(default=None, kw_only=True)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, run: Run | None = None) -> Self:
        """Tune, and fit the best values on all rows. The arguments are those of `CLSVM.fit`."""
        run = run or self._run()
        table, sign, weights = self._training_table(X, y, sample_weight)
        counts = np.ravel(np.array(self.n_clusters, object)).tolist()
        if not (counts and np.ndim(self.Cs) == 1 and len(self.Cs)):
            raise OptionError(
                f"Cs and n_clusters must list the values to try, not {self.Cs!r} and {self.n_clusters!r}."
            )
        self.Cs_ = np.unique(self.Cs)
        splits = folds(self.cv, table, sign, weights, run.seed)
        self.scores_ = np.full((len(counts), len(self.Cs_), len(splits)), np.nan)
        for k, l in product(range(len(splits)), range(len(counts))):
            self._path(self.scores_[l, :, k], counts[l], table, self.classes_[1 * (sign > 0)], weights, *splits[k], run)

        whole = ~np.isnan(self.scores_).any((0, 1))
        if not whole.all():
            warnings.warn(f"Time ran out after {whole.sum()} of {len(whole)} folds.", OptrankWarning, stacklevel=2)
        means = self.scores_[..., whole].mean(2) if whole.any() else self.scores_[..., 0]
        l, c = 0, np.abs(np.log(self.Cs_)).argmin()
        if whole.any():
            l, c = np.argwhere(means >= means.max() - 1e-12)[0]
        self.best_params_: dict[str, Any] = {"C": float(self.Cs_[c]), "n_clusters": counts[l]}
        self.best_score_ = float(means[l, c])
        best = self._plain(**self.best_params_).fit(X, y, sample_weight, run=run)
        self.__dict__.update({name: value for name, value in vars(best).items() if name.endswith("_")})
        return self

    def _plain(self, **chosen: Any) -> CLSVM:
        return CLSVM(**{setting.name: getattr(self, setting.name) for setting in fields(Settings)} | chosen)

    def _path(
        self,
        out: NDArray,
        count: Any,
        table: Table,
        y: NDArray,
        weights: NDArray,
        train: NDArray,
        test: NDArray,
        run: Run,
    ) -> None:
        """One fold's held-out score at every `C`."""
        model = self._plain(n_clusters=count, warm_start=True, patience=TUNING_PATIENCE)
        balanced = isinstance(self.class_weight, str)
        scorer = check_scoring(model, self.scoring or ("balanced_accuracy" if balanced else "accuracy"))
        weighted = {"sample_weight": weights[test]} if np.ptp(weights[test]) else {}
        # Held-out rows stay in with weight 0, so that a rule may name a category that only they have.
        training = weights * np.bincount(train, minlength=len(weights))
        for c, C in enumerate(self.Cs_):
            seconds = run.remaining - (1 - TUNING_SHARE) * (run.time_limit or 0)
            if run.stopped or seconds <= 0:
                return
            # A fit may take thrice its share, as most end well within theirs.
            limit = min(seconds, 3 * seconds / np.isnan(self.scores_).sum()) if seconds < np.inf else None
            own = Run(
                run.solver, time_limit=limit, gap=run.gap, threads=run.threads, seed=run.seed, options=run.options
            )
            with warnings.catch_warnings(action="ignore", category=OptrankWarning):  # a one-class model just loses
                model.set_params(C=C).fit(table, y, training, run=own)
            out[c] = scorer(model, table.take(test, axis=0), y[test], **weighted)
