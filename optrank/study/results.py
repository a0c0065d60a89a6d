"""Stored runs as a checked DataFrame."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optrank.study import statistics
from optrank.study.checks import check
from optrank.study.store import COLUMNS, Store, open_store


def read_results(folder: str | Path, *, logs: bool = True) -> pd.DataFrame:
    """Read the runs of the latest study in a folder, checked against each other.

    Parameters
    ----------
    folder : str or Path
        The study's `out`.
    logs : bool, default True
        Whether to read the solvers' logs, which may be large.

    Returns
    -------
    DataFrame
        One row a run, in the order of the plan, with a column for each metric and each key of the settings.
        `attrs["metrics"]` lists the metrics.
    """
    with open_store(Path(folder)) as store:
        return checked_runs(store, logs=logs)


def checked_runs(store: Store, *, logs: bool) -> pd.DataFrame:
    tables = f"plan JOIN runs USING (key){' JOIN logs USING (key)' * logs}"
    cursor = store.connection.execute(f"SELECT runs.*{', log' * logs} FROM {tables} ORDER BY position")
    runs = pd.DataFrame(cursor.fetchall(), columns=[name for name, *_ in cursor.description], dtype=object)
    for name in runs:
        runs[name] = _typed(runs[name], COLUMNS.get(name, "TEXT"))
    runs = runs.astype({"comparable": bool, "start_used": bool})

    # A run that ended before it could say what it solves is taken to solve what its siblings do.
    for name in ("problem", "sense"):
        told = runs[name].where(runs["sense"] != "")
        siblings = told.groupby([runs["formulation"], runs["parameters"], runs["setting"]])
        runs[name] = told.fillna(siblings.transform("first")).fillna(runs[name])

    runs = check(runs)
    runs["primal_integral"] = _primal_integrals(runs)
    metrics, arguments = (pd.DataFrame(list(runs.pop(name)), index=runs.index) for name in ("metrics", "arguments"))
    metrics = metrics.rename(columns={name: f"{name}_metric" for name in runs})
    arguments = arguments.rename(columns={name: f"{name}_parameter" for name in [*runs, *metrics]})
    runs = pd.concat([runs, metrics, arguments], axis=1)
    runs.attrs["metrics"] = list(metrics)
    return runs


def _typed(column: pd.Series, kind: str) -> pd.Series:
    if kind == "JSON":
        return pd.Series(json.loads(f"[{','.join(column)}]"), dtype=object)
    if kind.startswith("TEXT"):
        return column.fillna("").astype(str)
    numbers = column.astype(float)
    return numbers if kind == "REAL" else numbers.fillna(0).astype(int)


class Steps(NamedTuple):
    """The traces of many runs, end to end. `run` is the position of each step's run, and NaN means none yet."""

    run: NDArray[np.intp]
    seconds: statistics.Floats
    objective: statistics.Floats
    bound: statistics.Floats

    @classmethod
    def of(cls, runs: pd.DataFrame) -> "Steps":
        traces = list(runs["trace"])
        steps = np.array([step for trace in traces for step in trace], float).reshape(-1, 3)
        return cls(np.repeat(np.arange(len(traces)), [len(trace) for trace in traces]), *steps.T)


def _primal_integrals(runs: pd.DataFrame) -> statistics.Floats:
    steps, best = Steps.of(runs), runs["best"].to_numpy()
    gaps = statistics.primal_gap(steps.objective, best[steps.run])
    # The points of a run that ended without a verified one are only claims.
    gaps[runs["objective"].isna().to_numpy()[steps.run]] = 1
    rivals = runs.groupby(["instance", "problem", "parameters"])
    areas = statistics.integrals(steps.run, steps.seconds, gaps, rivals["time_limit"].transform("max").to_numpy())
    return np.where(rivals["best"].transform("count") > 0, areas, np.nan)
