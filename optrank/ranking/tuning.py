"""Choosing the ranker's parameters by cross-validation, along warm-started paths of `C`."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import gaussian_filter

from optrank.errors import OptionError, OptrankWarning
from optrank.features import Columns
from optrank.features.estimators import folds
from optrank.formulations.ranking.kernels import check_positive
from optrank.formulations.ranking.problem import default_C
from optrank.model import Progress, Status
from optrank.ranking.methods import Method
from optrank.ranking.ranker import LPRanker, Ranker, default_gamma, encoded
from optrank.solvers import Run

C_FACTORS = (0.3, 1, 3, 10)
GAMMA_FACTORS = (0.1, 0.3, 1, 2, 4)
BLUR = 0.8  # in steps of the grid
SEARCH_GAP = 1e-2  # closer than this, held-out AUC no longer moves
SEARCH_SHARE = 0.8  # of a time limit; the rest is for the last fit


class LPRankerCV(Ranker):
    """`LPRanker` with `C` and `gamma` chosen by cross-validated AUC, and then fitted on all rows.

    Parameters
    ----------
    Cs, gammas : "auto" or list of float
        The values to try. "auto" is `LPRanker`'s default times 0.1, 0.3, 1, 2 and 4 for `gamma`, and times 0.3, 1, 3
        and 10 for `C`, or more where `gamma` is small. If both are "auto", each setting's AUC is averaged with its
        neighbours' before the choice, so that one lucky setting does not win.
    cv : int, splitter or list of splits
        A number means shuffled, stratified folds, but no more than the smaller class has rows.
    time_limit : float, optional
        For everything. If the search is cut short, it chooses among the values that it has tried on every fold.
    random_state : int, optional
        For the folds.
    kernel, formulation, method, solver, gap, scale, size, categorical, degree, coef0, threads, options, callback, log
        As in `LPRanker`. `gap` and `callback` are for the last fit.

    Attributes
    ----------
    best_params_ : dict
        The chosen `C` and `gamma`.
    best_score_ : float
        Their mean AUC over the folds.
    gammas_ : ndarray of shape (gammas,)
    Cs_ : ndarray of shape (gammas, Cs)
    scores_ : ndarray of shape (gammas, Cs, folds)
        Held-out AUC, or NaN where time ran out.

    It has every fitted attribute of `LPRanker` too.
    """

    def __init__(
        self,
        Cs: str | Iterable[float] = "auto",
        gammas: str | Iterable[float] = "auto",
        cv: Any = 5,
        *,
        kernel: str | Callable[[NDArray, NDArray], NDArray] = "rbf",
        formulation: str = "full",
        method: Method = "generate",
        solver: str = "auto",
        time_limit: float | None = None,
        gap: float = 1e-6,
        scale: str | None = "standard",
        size: int | float | None = None,
        categorical: str | Iterable[str | int] = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        threads: int | None = None,
        options: Mapping[str, Any] | None = None,
        callback: Callable[[Progress], object] | None = None,
        log: bool | Callable[[str], object] = False,
        random_state: int | None = 0,
    ) -> None:
        self.Cs, self.gammas, self.cv, self.kernel, self.formulation = Cs, gammas, cv, kernel, formulation
        self.method, self.solver, self.time_limit, self.gap, self.scale = method, solver, time_limit, gap, scale
        self.size, self.categorical, self.degree, self.coef0, self.threads = size, categorical, degree, coef0, threads
        self.options, self.callback, self.log, self.random_state = options, callback, log, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, run: Run | None = None) -> Self:
        """Search, and fit the best values on all rows. The arguments are those of `LPRanker.fit`."""
        run = self._run(run)
        table, signs, weights = self._training_table(X, y, sample_weight)
        columns = Columns.learn(table, self.categorical, self.scale, weights)
        C, gamma = default_C(signs, weights), default_gamma(columns, encoded(columns, table), weights, self.scale)
        factors = GAMMA_FACTORS if self.kernel in ("rbf", "poly") else (1,)
        self.gammas_ = _grid("gammas", self.gammas, gamma * np.array(factors))
        Cs = _grid("Cs", self.Cs, C * np.array(C_FACTORS))
        automatic = isinstance(self.Cs, str)
        # A flatter kernel needs larger weights for the same scores, and so a larger C.
        self.Cs_ = np.outer(np.maximum(gamma / self.gammas_, 1) ** (0.5 if automatic else 0), Cs)
        splits = folds(self.cv, table, signs, weights, self.random_state)
        self.scores_ = np.full((*self.Cs_.shape, len(splits)), np.nan)
        likeliest = np.argsort(np.abs(np.log(self.gammas_ / gamma)))  # first, in case time runs out
        for g in likeliest:
            for k, split in enumerate(splits):
                train, test = ((table.take(rows, axis=0), signs[rows], weights[rows]) for rows in split)
                self.scores_[g, :, k] = self._path(self.gammas_[g], self.Cs_[g], train, test, run)

        merit = means = self.scores_.mean(2)
        if np.isnan(means).any():
            done = np.count_nonzero(~np.isnan(means))
            warnings.warn(f"Time ran out after {done} of {means.size} settings.", OptrankWarning, stacklevel=2)
        elif automatic and isinstance(self.gammas, str):
            merit = gaussian_filter(means, BLUR, mode="nearest")
        g, c = likeliest[0], np.abs(np.log(self.Cs_[likeliest[0]] / C)).argmin()
        if not np.isnan(merit).all():
            g, c = np.argwhere(merit >= np.nanmax(merit) - 1e-12)[0]  # a tie goes to the smoother model
        self.best_params_ = {"C": float(self.Cs_[g, c]), "gamma": float(self.gammas_[g])}
        self.best_score_ = float(means[g, c])
        best = self._ranker(**self.best_params_).fit(X, y, sample_weight, run=run)
        self.__dict__.update({name: value for name, value in vars(best).items() if name.endswith("_")})
        return self

    def _ranker(self, **chosen: Any) -> LPRanker:
        shared = self.get_params(deep=False).keys() & LPRanker().get_params().keys()
        return LPRanker(**{name: getattr(self, name) for name in shared} | chosen)

    def _path(self, gamma: float, Cs: NDArray, train: tuple, test: tuple, run: Run) -> NDArray:
        """One fold's held-out AUC at every `C`, until the search's share of the time is over."""
        ranker, scores = self._ranker(gamma=gamma, warm_start=True), np.full(len(Cs), np.nan)
        reserve = (1 - SEARCH_SHARE) * (run.seconds + run.remaining) if run.remaining < np.inf else 0
        for c, C in enumerate(Cs):
            if run.stopped or (seconds := run.remaining - reserve) <= 0:
                break
            gap = max(SEARCH_GAP, run.gap or 0)
            own = Run(run.solver, time_limit=seconds, gap=gap, threads=run.threads, seed=run.seed, options=run.options)
            with warnings.catch_warnings(action="ignore", category=OptrankWarning):  # an all-zero model just loses
                ranker.set_params(C=C).fit(*train, run=own)
            if ranker.result_.status != Status.TIME_LIMIT:
                scores[c] = ranker.score(*test)
        return scores


def _grid(name: str, values: Any, default: NDArray) -> NDArray:
    if isinstance(values, str) and values == "auto":
        return default
    if isinstance(values, str) or np.ndim(values) != 1 or not len(values):
        raise OptionError(f"{name} must be 'auto' or a list of positive numbers, not {values!r}.")
    return np.unique([check_positive(f"Each of {name}", value) for value in values])
