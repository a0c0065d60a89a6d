"""The ranking LP as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from psutil import virtual_memory
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from optrank.errors import OptionError, OptrankWarning, TooLargeError, unknown
from optrank.features import Columns, Table, check_weights, encode_labels
from optrank.features.estimators import TableInputMixin, labels
from optrank.formulations.ranking import Kernel
from optrank.formulations.ranking.cores import cores
from optrank.formulations.ranking.kernels import check_positive
from optrank.formulations.ranking.pairs import Pairs
from optrank.formulations.ranking.problem import default_C
from optrank.model import Progress, Status
from optrank.ranking.methods import Method, Training
from optrank.ranking.metrics import auc, best_threshold
from optrank.ranking.scoring import Scorer
from optrank.savable import Savable
from optrank.solvers import Run

FORMULATIONS = ("full", "reduced")


class Ranker(TableInputMixin, Scorer, Savable, ClassifierMixin, BaseEstimator):
    """What a fitted ranker does, however its parameters were chosen."""

    def decision_function(self, X: Any) -> NDArray:
        """Each row's score, `f(x)` minus `threshold_`. Higher means more likely `classes_[1]`."""
        return super().decision_function(self._new_table(X))

    def predict(self, X: Any) -> NDArray:
        """`classes_[1]` where the score is above 0, and `classes_[0]` elsewhere."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The area under the ROC curve."""
        scores = self.decision_function(X)
        return auc(scores, encode_labels(labels(y), self.classes_)[1], check_weights(sample_weight, len(scores)))

    def _run(self, given: Run | None) -> Run:
        own = self.get_params(deep=False)
        if given is None:
            names = ("time_limit", "gap", "options", "callback", "log")
            return Run(own["solver"], threads=self._threads(), **{name: own[name] for name in names})
        if given.gap is None:
            given.gap = own["gap"]
        return given


class LPRanker(Ranker):
    """Ranks rows by a sparse kernel expansion, from the linear program of Ataman and Street.

    It minimizes ``Σ α_l + C Σ max(0, 1 - f(x_i) + f(x_j))`` over all pairs of a positive `i` and a negative `j`,
    where ``f(x) = Σ y_l α_l k(x, x_l)`` and ``α ≥ 0``.

    Parameters
    ----------
    C : float or "auto"
        The cost of a pair's shortfall. "auto" is 3 over the weight of the smaller class.
    gamma : float or "auto"
        The kernel's `γ`. "auto" is 0.5 over the number of columns, and over their mean variance if not standardized.
    kernel : {"rbf", "linear", "poly"} or callable
        A callable takes two tables and returns the matrix between their rows.
    formulation : {"full", "reduced"}
        The LP on all rows, or on the centres of `local_clustering`.
    method : {"generate", "dual", "lifted", "literal"} or callable
        "generate" never lists the pairs. The next three give that form of `ranking_lp` to the solver. A callable is
        called as `ranking_lp` is, on the scaled rows, and returns a formulation.
    solver : str
        Any of `available_solvers()`, or "auto".
    time_limit : float, optional
        In seconds. When it ends, the best model so far is kept.
    gap : float
        The relative gap to prove.
    warm_start : bool
        Start from the last fit, as along a path of `C`.
    scale : {"standard", "minmax", None}
        For the numeric columns. A missing number is replaced by its column's mean.
    size : int or float, optional
        For the reduced LP, the number of centres, or a share of the rows. By default, where the clustering stops.
    categorical : "auto" or list
        Columns to encode as dummies, besides those of text and pandas categoricals.
    degree, coef0
        For the polynomial kernel, ``(γ x·x' + coef0) ** degree``.
    threads : int, optional
        By default, as many as numpy uses.
    options, callback, log
        As in `solve`.

    Attributes
    ----------
    alpha_, signs_ : ndarray of shape (vectors,)
        The non-zero weights, and their vectors' classes as +1 or -1.
    ranking_vectors_ : ndarray of shape (vectors, features)
        Scaled and encoded, as `columns_.matrix` gives rows.
    support_ : ndarray of shape (vectors,)
        Their rows in the training table. For a centre, its lowest row.
    threshold_ : float
        The value of `f` that splits the classes with the best weighted training accuracy.
    result_ : Outcome
        The `status`, `objective`, `bound` and `gap` of the LP, and every solver called.
    full_objective_ : float
        The model's objective over all rows, which for the reduced LP is not `result_.objective`. See `full_gap`.
    n_points_ : int
        The points in the LP: distinct rows, or centres.
    C_, gamma_ : float
        The values used.
    classes_, columns_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ranker = LPRanker().fit(X[::2], y[::2])
    >>> ranker.result_.status, round(ranker.score(X[1::2], y[1::2]), 2)
    ('optimal', 0.99)
    """

    def __init__(
        self,
        C: float | str = "auto",
        gamma: float | str = "auto",
        kernel: str | Callable[[NDArray, NDArray], NDArray] = "rbf",
        formulation: str = "full",
        method: Method = "generate",
        solver: str = "auto",
        time_limit: float | None = None,
        gap: float = 1e-6,
        warm_start: bool = False,
        scale: str | None = "standard",
        *,
        size: int | float | None = None,
        categorical: str | Iterable[str | int] = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        threads: int | None = None,
        options: Mapping[str, Any] | None = None,
        callback: Callable[[Progress], object] | None = None,
        log: bool | Callable[[str], object] = False,
    ) -> None:
        self.C, self.gamma, self.kernel, self.formulation, self.method = C, gamma, kernel, formulation, method
        self.solver, self.time_limit, self.gap, self.warm_start, self.scale = solver, time_limit, gap, warm_start, scale
        self.size, self.categorical, self.degree, self.coef0 = size, categorical, degree, coef0
        self.threads, self.options, self.callback, self.log = threads, options, callback, log

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, *, run: Run | None = None) -> Self:
        """Solve the LP.

        Parameters
        ----------
        X : array or DataFrame of shape (n, columns)
            Numbers and categories, with or without missing values.
        y : array of shape (n,)
            Two labels. The greater is the positive class.
        sample_weight : array of shape (n,), optional
            A row of weight 2 counts as two rows.
        run : Run, optional
            Replaces `solver`, `time_limit`, `threads`, `options`, `callback` and `log`, and `gap` if it has one.
        """
        run = self._run(run)
        table, signs, weights = self._training_table(X, y, sample_weight)
        columns = Columns.learn(table, self.categorical, self.scale, weights)
        matrix = encoded(columns, table)
        C = _chosen("C", self.C, default_C(signs, weights))
        gamma = _chosen("gamma", self.gamma, default_gamma(columns, matrix, weights, self.scale))
        kernel = Kernel(self.kernel, gamma, self.degree, self.coef0)
        training, start = self._training_set(matrix, signs, weights, run.threads), None
        if self.warm_start and hasattr(self, "alpha_"):
            start = training.start(self.ranking_vectors_, self.signs_, self.alpha_)
        with cores(run.threads):
            alpha, self.result_ = training.solve(self.method, C, kernel, run, start)

        used = np.flatnonzero(alpha)
        self.columns_, self.C_, self.gamma_, self.n_points_ = columns, C, gamma, len(alpha)
        self.alpha_, self.signs_ = alpha[used], training.signs[used]
        self.ranking_vectors_, self.support_ = training.points[used], training.rows[used]
        scores = self._f(matrix)
        self.threshold_ = best_threshold(scores, signs, weights)
        pairs = Pairs(scores, weights, np.flatnonzero(signs > 0), np.flatnonzero(signs < 0))
        self.full_objective_ = float(self.alpha_.sum()) + C * pairs.loss
        self._warn()
        return self

    def full_gap(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """How far `full_objective_` is above the full LP's optimum on the training rows, as a share of the former.

        This solves the full LP. The gap can be negative, since centres are not among that LP's points.
        """
        self._new_table(X)
        full = clone(self).set_params(formulation="full", size=None, method="generate", C=self.C_, gamma=self.gamma_)
        return self._gap_to(full.fit(X, y, sample_weight))

    def _gap_to(self, full: "LPRanker") -> float:
        return (self.full_objective_ - full.result_.bound) / max(1, self.full_objective_)

    def _training_set(self, matrix: NDArray, signs: NDArray, weights: NDArray, threads: int) -> Training:
        if self.formulation not in FORMULATIONS:
            raise OptionError(unknown("formulation", self.formulation, FORMULATIONS))
        if self.size is not None and self.formulation == "full":
            raise OptionError("size is the number of centres of the reduced LP: set formulation='reduced' too.")
        reduction = "reduced" if self.formulation == "reduced" else "none" if callable(self.method) else "merged"
        given, training = (matrix, signs, weights, reduction, self.size), self.__dict__.pop("_training", None)
        if not (self.warm_start and training and training.matches(*given)):
            training = Training(*given, threads)
        if self.warm_start:
            self._training = training
        return training

    def _warn(self) -> None:
        status = self.result_.status
        if len(self.alpha_) and status in (Status.OPTIMAL, Status.TIME_LIMIT, Status.INTERRUPTED):
            return
        if len(self.alpha_):
            message = f"The fit ended with status '{status}' and a gap of {self.result_.gap:.2g}."
        elif status == Status.OPTIMAL:
            message = (
                f"The optimum is the all-zero model, which gives every row the same score. "
                f"Raise C (now {self.C_:.3g}) or change gamma (now {self.gamma_:.3g})."
            )
        else:
            message = f"The fit ended with status '{status}' before it found anything better than the all-zero model."
        warnings.warn(message, OptrankWarning, stacklevel=3)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_training"}


def encoded(columns: Columns, table: Table) -> NDArray:
    """The training table as numbers, unless its dummies would not fit in memory with the copies that a fit makes."""
    counts = {name: len(categories) for name, categories in columns.categorical.items()}
    if counts and (needed := 64 * len(table) * sum(counts.values())) > virtual_memory().available:
        widest = max(counts, key=counts.__getitem__)
        raise TooLargeError(
            f"A dummy for each category would take about {needed / 1e9:,.0f} GB. Column {widest!r} has "
            f"{counts[widest]:,} categories: leave it out, group its rare ones, or use CLSVM."
        )
    return columns.matrix(table)


def default_gamma(columns: Columns, matrix: NDArray, weights: NDArray, scale: str | None) -> float:
    """0.5 over the number of columns, each numeric one counting by the mean variance of those that vary."""
    numbers, variance = matrix[:, : len(columns.numeric)], 1.0
    if scale != "standard" and (varying := np.ptp(numbers[weights > 0], axis=0) > 0).any():
        deviations = numbers - np.average(numbers, 0, weights)
        variance = np.average(deviations**2, 0, weights)[varying].mean()
    return 0.5 / (variance * len(columns.numeric) + len(columns.categorical))


def _chosen(name: str, value: float | str, default: float) -> float:
    return check_positive(name, default if isinstance(value, str) and value == "auto" else value)
