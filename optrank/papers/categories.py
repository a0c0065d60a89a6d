"""The experiments of the slides on clustering categories, with `search` and what a user would otherwise pick."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optrank.categories import CLSVM
from optrank.categories.fitting import STOOD_IN
from optrank.errors import OptionError, OptrankWarning, unknown
from optrank.papers import peers, published, sets
from optrank.papers.comparison import Comparison, by_set, endings
from optrank.study import Dataset, Study, Variant, holdout

STRATEGIES = ["svm", "svm_c", "cl_rr", "clm_rr", "clm", "search"]
BIG_M = {"clm_rr": "clarabel", "clm": "scip"}  # the slow strategies, and their solvers
PEERS: dict[str, Callable[..., dict[str, float]]] = {
    "target_encoding": peers.target_encoding,
    "optbinning": peers.optimal_binning,
    "optbinning_2": partial(peers.optimal_binning, bins=2),
}
GRID = tuple(float(f"1e{power}") for power in range(-6, 7))
STATISTICS = ["mean", "std", "median"]


@dataclass(frozen=True)
class Protocol:
    """How much of the slides' experiment to run.

    Attributes
    ----------
    repeats : int
        Random splits of each set.
    slow_repeats : int
        Those of them in which `clm` and `clm_rr` take part.
    time_limit : float
        Seconds for each fit of `clm`.
    Cs : sequence of float
    methods : sequence of str
    sets : sequence of str
        By default, all that the folder holds.
    """

    repeats: int = 10
    slow_repeats: int = 10
    time_limit: float = 300
    Cs: Sequence[float] = GRID
    methods: Sequence[str] = (*STRATEGIES, *PEERS)
    sets: Sequence[str] = ()


PRESETS = {
    "quick": Protocol(1, 1, 1, [0.01, 1.0, 100.0], sets=["careval", "solar_c", "german", "australian"]),
    "smaller": Protocol(3, 1, 3),
    "full": Protocol(),
}


def studies(folder: str | Path, protocol: Protocol, out: str | Path, **options: Any) -> list[Study]:
    """The one study of all methods, on the sets in a folder. `options` go to `Study`."""
    methods = _methods(protocol)
    data = sets.load(Path(folder), sets.CATEGORIES, protocol.sets)
    repeats = protocol.repeats if methods.keys() - BIG_M.keys() else min(protocol.repeats, protocol.slow_repeats)
    splits = {
        f"{name}/{seed + 1}": holdout(X, y, _held_out(sets.CATEGORIES[name], len(y)), seed=seed)
        for seed in range(repeats)
        for name, (X, y) in data.items()
    }
    grids = [
        {"formulations": [name]}
        | ({"C": sorted(protocol.Cs)} if name in STRATEGIES else {})
        | ({"time_limit": protocol.time_limit} if name == "clm" else {})
        for name in methods
    ]
    solvers = ["auto", *BIG_M.values()]
    return [Study(splits, methods, solvers, grids, time_limit=300, out=out, title="Clustering categories", **options)]


def tables(runs: pd.DataFrame) -> list[Comparison]:
    """The tables of that study's runs."""
    best = chosen(by_set(runs, "validation", "test", "weights", "C"))
    accuracy = statistics_table(best, "accuracy", published.ACCURACY)
    complexity = statistics_table(best, "complexity", published.COMPLEXITY)
    return [accuracy, complexity, means_table(accuracy, complexity), endings(runs)]


def _held_out(source: sets.Source, rows: int) -> int:
    return round(rows * (1 - source.training / source.rows))


def figures(split: Dataset, model: CLSVM) -> dict[str, float]:
    """A fit's held-out accuracies, and its number of non-zero cluster weights."""
    weights = sum(map(np.count_nonzero, model.cluster_weights_.values()))
    return peers.accuracies(split, model.predict(split.X_test)) | {"weights": weights}


def _methods(protocol: Protocol) -> dict[str, Variant]:
    methods, first = {}, [f"*/{number + 1}" for number in range(protocol.slow_repeats)]
    for name in map(str.lower, protocol.methods):
        if name in BIG_M:
            if first:
                methods[name] = Variant(name, solvers=[BIG_M[name]], instances=first, metrics=[figures])
        elif name in STRATEGIES:
            methods[name] = Variant(name, solvers=["auto"], metrics=[figures])
        elif name not in PEERS:
            raise OptionError(unknown("method", name, Protocol.methods))
        elif name.startswith("optbinning") and not find_spec("optbinning"):
            warnings.warn(f"Skipped {name}: optbinning is not installed.", OptrankWarning, stacklevel=3)
        else:
            methods[name] = Variant(partial(PEERS[name], Cs=protocol.Cs), solvers=[])
    if not methods:
        raise OptionError("No method is left to run.")
    return methods


def chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """For each split and method, the run with the least C that does best on the validation half."""
    ranked = runs.sort_values(["validation", "C"], ascending=[False, True])
    best = ranked.drop_duplicates(["instance", "formulation"]).sort_index()
    categories = best["set"].map(lambda name: sets.CATEGORIES[name].categories)
    return best.assign(method=best["formulation"], accuracy=best["test"], complexity=100 * best["weights"] / categories)


def statistics_table(best: pd.DataFrame, figure: str, paper: pd.DataFrame) -> Comparison:
    """The slides' table of accuracy or of complexity."""
    keys = ["set", "method"]
    groups = best.assign(stood_in=best["reason"].str.contains(STOOD_IN)).groupby(keys, sort=False)
    counts = pd.DataFrame({"splits": groups[figure].count(), "stand-ins": groups["stood_in"].sum()})
    theirs = paper.stack(0, future_stack=True)[STATISTICS].add_prefix("slides: ").rename_axis(keys)
    rows = counts.join(groups[figure].agg(STATISTICS)).join(theirs).reset_index()
    notes = ["A stand-in is a split on which the solver gave no answer, so categories were grouped by their rate."]
    title = f"{figure.capitalize()}, in percent"
    return Comparison(figure, title, rows, ".2f", dict.fromkeys(counts, "d"), notes if rows["stand-ins"].any() else [])


def means_table(*tables: Comparison) -> Comparison:
    """Each method's means over the sets. One that lacks a set, or had a stand-in, has none."""
    columns = {}
    for table in tables:
        own = table.rows.assign(mean=table.rows["mean"].mask(table.rows["stand-ins"] > 0))
        for prefix in ("", "slides: "):
            means = own.pivot(index="set", columns="method", values=f"{prefix}mean")
            columns[prefix + table.name] = means.mean(skipna=False)
    rows = pd.DataFrame(columns).loc[tables[0].rows["method"].unique()].reset_index()
    return Comparison("means", "Means over the sets, in percent", rows, ".2f")
