"""What the commands on estimators share: making one from options, fitting it, and reading rows for it."""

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
    from optrank.formulations.ranking.cores import numpy_threads

    own = estimator.get_params()
    with solver_progress(title, shown=not own.get("log")) as callback:
        run = optrank.Run(
            own["solver"],
            time_limit=time_limit,
            gap=own["gap"],
            threads=own["threads"] or numpy_threads(),
            seed=own.get("random_state") or 0,
            options=own.get("options") or own.get("solver_options"),
            log=own.get("log", False),
            callback=callback,
        )
        estimator.fit(X, y, run=run)


def input_of(estimator: Any) -> tuple[Columns, Schema]:
    """The columns that a fitted estimator takes, and how its training file was written, if it had one."""
    columns, cut = estimator.columns_, getattr(estimator, "cut_points_", {})
    # A column that the model cuts into intervals arrives as numbers.
    categories = [None if name in cut else known for name, known in zip(columns.names, columns.categories, strict=True)]
    schema = getattr(estimator, "schema_", None) or Schema(labels=[str(label) for label in estimator.classes_])
    return replace(columns, categories=categories), schema
