"""abs, maximum and minimum as linear rows.

Compiling has given each maximum a column `t` with `piece <= t` for each piece. That is exact where nothing
gains from a greater `t`, which is what this bridge checks.
"""

import numpy as np

from optrank.errors import UnsupportedError
from optrank.model import Problem

from ..backend import Backend
from .bridge import Bridge


class Epigraphs(Bridge):
    name = "abs and maximum as rows"

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        return bool(problem.epigraphs)

    def rewritten(self, source: Problem) -> Problem:
        owner, defines = np.full(source.n_columns, -1), np.full(source.n_rows, -1)
        for k, epigraph in enumerate(source.epigraphs):
            owner[epigraph.columns] = defines[epigraph.rows] = k
        entries = source.matrix.tocoo()
        pushed_up = np.where(
            entries.data > 0, source.row_lower[entries.row] > -np.inf, source.row_upper[entries.row] < np.inf
        )
        wrong = pushed_up & (owner[entries.col] >= 0) & (owner[entries.col] != defines[entries.row])
        if wrong.any() or (source.cost[owner >= 0] < 0).any():
            place = f"constraint {source.row_name(entries.row[wrong][0])}" if wrong.any() else "the objective"
            raise UnsupportedError(
                f"In {place}, abs, maximum or minimum is not in a convex position. "
                "Choose between its pieces with a binary variable and `when`."
            )
        return source.but(epigraphs=())
