"""What the commands on estimators share: making one from options, fitting it, and reading rows for it."""

import math
from dataclasses import replace
from typing import Any

import optrank
from optrank.cli.output import solver_progress
from optrank.errors import OptionError, unknown
from optrank.features import Columns
from optrank.tables import Schema


def make(name: str, settings: dict[str, Any], inherited: dict[str, Any] | None = None) -> Any:
    """The estimator of this name, with the user's settings and with those of the inherited ones that it has."""
    estimator = getattr(optrank, name)()
    known = estimator.get_params()
    for setting in settings:
        if setting not in known:
            raise OptionError(unknown(f"parameter of {name}", setting, known))
    return estimator.set_params(**{key: value for key, value in (inherited or {}).items() if key in known} | settings)


def fit_with_progress(estimator: Any, X: Any, y: Any, title: str, time_limit: float | None) -> None:
    """Fit under the estimator's own settings but this time limit, showing the gap as it closes."""
    own = {"time_limit": estimator.time_limit, "callback": None}
    with solver_progress(title, shown=not estimator.log) as callback:
        estimator.set_params(time_limit=None if time_limit == math.inf else time_limit, callback=callback)
        estimator.fit(X, y)
    estimator.set_params(**own)


def input_of(estimator: Any) -> tuple[Columns, Schema]:
    """The columns that a fitted estimator takes, and how its training file was written, if it had one."""
    columns, cut = estimator.columns_, getattr(estimator, "cut_points_", {})
    # A column that the model cuts into intervals arrives as numbers.
    categories = [None if name in cut else known for name, known in zip(columns.names, columns.categories, strict=True)]
    schema = getattr(estimator, "schema_", None) or Schema(labels=[str(label) for label in estimator.classes_])
    return replace(columns, categories=categories), schema
