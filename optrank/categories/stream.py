"""The rows that `partial_fit` remembers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq

from optrank.categories.scoring import Scorer
from optrank.features import Table
from optrank.features.rows import check_length

MOST_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    table: pd.DataFrame
    sign: NDArray
    weights: NDArray

    @classmethod
    def of(cls, table: Table, sign: NDArray, weights: NDArray) -> Self:
        """A copy of the rows that have weight."""
        check_length(len(table), sign)
        return cls(pd.DataFrame(table), sign, weights).take(weights > 0)

    def take(self, chosen: NDArray, factor: NDArray | float = 1.0) -> Self:
        return type(self)(self.table[chosen], self.sign[chosen], (self.weights * factor)[chosen])

    def extended(self, chunk: Self) -> Self:
        """These rows and the chunk's. A column that is a pandas categorical stays one, with the categories of both."""
        table = pd.concat([self.table, chunk.table.set_axis(self.table.columns, axis=1)], ignore_index=True)
        for j, (old, new) in enumerate(zip(self.table.dtypes, chunk.table.dtypes, strict=True)):
            if isinstance(old, pd.CategoricalDtype) and old != new:
                values = table.iloc[:, j]
                added = pd.Index(values.dropna().unique()).difference(old.categories, sort=False)
                table.isetitem(j, pd.Categorical(values, old.categories.append(added), old.ordered and added.empty))
        return type(self)(table, np.append(self.sign, chunk.sign), np.append(self.weights, chunk.weights))

    def thinned(self, model: Scorer, random: np.random.Generator) -> Self:
        """About `MOST_ROWS` rows, weighted so that the expected loss of any classifier stays the same."""
        if len(self.sign) <= MOST_ROWS:
            return self
        # Rows well on the right side of the margin seldom come to matter; those with a loss always do.
        margin = self.sign * Scorer.decision_function(model, self.table)
        merit = self.weights * np.select([margin < 0.9, margin < 1.5], [1.0, 0.3], 0.05)
        level = brentq(lambda level: np.minimum(merit * level, 1).sum() - MOST_ROWS, 0, 1 / merit.min() * 1.01)
        chance = np.minimum(merit * level, 1)
        return self.take(random.random(len(chance)) < chance, 1 / chance)
