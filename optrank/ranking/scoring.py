"""Scoring with a fitted ranker, without scikit-learn, which takes longer to load than most tables to score."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from optrank.features import Columns, Table
from optrank.formulations.ranking.cores import cores, numpy_threads
from optrank.formulations.ranking.kernels import Kernel


class Scorer:
    """The parameters and fitted attributes of `LPRanker` that give a row its score."""

    kernel: str | Callable[[NDArray, NDArray], NDArray]
    degree: int
    coef0: float
    threads: int | None
    columns_: Columns
    alpha_: NDArray
    signs_: NDArray
    ranking_vectors_: NDArray
    threshold_: float
    gamma_: float

    def decision_function(self, table: Table) -> NDArray:
        """The scores of a table that has the training table's columns."""
        step = 2_000_000 // self.ranking_vectors_.shape[1] + 1  # rows at a time, since dummies can be many
        parts = [self._f(self.columns_.matrix(table[start : start + step])) for start in range(0, len(table), step)]
        return np.concatenate(parts) - self.threshold_

    def _f(self, matrix: NDArray) -> NDArray:
        kernel = Kernel(self.kernel, self.gamma_, self.degree, self.coef0)
        with cores(self._threads()):
            return kernel.times(matrix, self.ranking_vectors_, self.signs_ * self.alpha_)

    def _threads(self) -> int:
        return numpy_threads() if self.threads is None else self.threads
