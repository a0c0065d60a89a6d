"""What reducing the ranking LP to a given size gains and costs."""

import time
from collections.abc import Iterable
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from optrank.ranking.ranker import LPRanker

SIZES = (0.02, 0.05, 0.1, 0.2, 0.5, None)


def reduction_curve(
    X: Any,
    y: ArrayLike,
    sizes: Iterable[int | float | None] = SIZES,
    *,
    ranker: LPRanker | None = None,
    test_size: float = 0.3,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Held-out AUC, fitting time and the true gap of the reduced LP at several sizes, beside the full LP.

    Parameters
    ----------
    X, y
        As in `LPRanker.fit`.
    sizes : list
        Numbers of centres or shares of the training rows. None is where local clustering stops by itself.
    ranker : LPRanker, optional
        Its parameters are used, but for `formulation` and `size`. The full LP is always solved by "generate".
    test_size : float
        The share of each class to hold out.
    random_state : int, optional
        For that split.

    Returns
    -------
    DataFrame
        A row for each model, by rising `points`: its `formulation`, `auc`, `seconds` (clustering included), ranking
        `vectors`, and `full_gap` as in `LPRanker.full_gap`.
    """
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=test_size, stratify=y, random_state=random_state
    )
    ranker, rows = LPRanker() if ranker is None else ranker, []
    full = clone(ranker).set_params(formulation="full", size=None, method="generate")
    for model in (full, *(clone(ranker).set_params(formulation="reduced", size=size) for size in sizes)):
        began = time.perf_counter()
        model.fit(X_train, y_train)
        seconds = time.perf_counter() - began
        rows.append(
            {
                "formulation": model.formulation,
                "points": model.n_points_,
                "auc": model.score(X_test, y_test),
                "seconds": seconds,
                "vectors": len(model.alpha_),
                "full_gap": model._gap_to(full),
            }
        )
    return pd.DataFrame(rows).sort_values("points", kind="stable", ignore_index=True)
