"""The experiments of Ataman and Street, and the ranker as users get it against scikit-learn's SVC."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from optrank.errors import OptionError, unknown
from optrank.formulations.ranking.forms import FORMS
from optrank.papers import published, sets
from optrank.papers.comparison import Comparison, by_set, endings, with_mean
from optrank.ranking import LPRanker, LPRankerCV, local_clustering
from optrank.study import Dataset, Study, Variant, folds

FOLDS = 10
PAPER: dict[str, Any] = {"C": 1, "gamma": 0.01}
REDUCTION = ["points", "centres", "pairs", "pairs_left"]
OUTLIERS = ["haberman", "liver"]  # their published AUCs are near chance


@dataclass(frozen=True)
class Protocol:
    """How much of the paper's experiment to run.

    Attributes
    ----------
    repeats : int
        Repetitions of 10-fold cross-validation.
    slow_repeats : int
        Those of them in which the tuned ranker and the tuned SVC take part.
    time_limit : float
        Seconds for each fit of Table 2.
    solvers, forms : sequence of str
        Table 2's solvers, and its ways to write out the pairs.
    sets : sequence of str
        By default, all that the folder holds.
    """

    repeats: int = 5
    slow_repeats: int = 5
    time_limit: float = 600
    solvers: Sequence[str] = ("highs", "scip", "clarabel")
    forms: Sequence[str] = ("literal", "dual")
    sets: Sequence[str] = ()


PRESETS = {
    "quick": Protocol(1, 0, 2, ["highs"], ["dual"]),
    "smaller": Protocol(5, 1, 10, forms=["dual"]),
    "full": Protocol(),
}


def studies(folder: str | Path, protocol: Protocol, out: str | Path, **options: Any) -> list[Study]:
    """The study of AUC and that of times, on the sets in a folder. `options` go to `Study`."""
    data = sets.load(Path(folder), sets.RANKING, protocol.sets)
    splits = {name: folds(X.to_numpy(), y, FOLDS, repeats=protocol.repeats, name=name) for name, (X, y) in data.items()}
    return [
        _quality_study(splits, protocol, out=Path(out, "auc"), **options),
        _timing_study(splits, protocol, out=Path(out, "times"), **options),
    ]


def tables(quality: pd.DataFrame, times: pd.DataFrame) -> list[Comparison]:
    """The tables of those two studies' runs."""
    quality, times = by_set(quality, "auc", "vectors", *REDUCTION), by_set(times)
    every = pd.concat([quality, times])
    return [reduction_table(quality), time_table(times), auc_table(quality), defaults_table(quality), endings(every)]


def reduction(fold: Dataset, ranker: LPRanker) -> dict[str, int]:
    """The size of a fold's LP, before and after local clustering."""
    clustering = local_clustering(ranker.columns_.matrix(fold.X), fold.y)
    before, after = (np.bincount(signs > 0).prod() for signs in (clustering.row_signs, clustering.signs))
    return dict(zip(REDUCTION, (len(fold.y), len(clustering), before, after), strict=True))


def tuned_svc(fold: Dataset) -> Pipeline:
    """An SVC tuned as `LPRankerCV` is, by AUC over five folds, on a grid that holds its defaults."""
    scaler = StandardScaler().fit(fold.X)
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.03, 0.1, 0.3, 1, 3]) / fold.X.shape[1]}
    search = GridSearchCV(SVC(), grid, scoring="roc_auc", cv=StratifiedKFold(5, shuffle=True, random_state=0))
    return make_pipeline(scaler, search.fit(scaler.transform(fold.X), fold.y).best_estimator_)


def _quality_study(splits: dict[str, dict[str, Dataset]], protocol: Protocol, **options: Any) -> Study:
    methods: dict[str, Any] = {
        "paper's ranker": Variant(LPRanker(**PAPER, formulation="reduced", scale="minmax"), metrics=[reduction]),
        "paper's SVM": make_pipeline(MinMaxScaler(), SVC(**PAPER)),
        "ranker": LPRanker(),
        "SVC": make_pipeline(StandardScaler(), SVC()),
    }
    if first := [f"*/{number + 1}" for number in range(FOLDS * protocol.slow_repeats)]:
        # As baselines: each picks its own parameters, so no other run solves its problem.
        methods["tuned ranker"] = Variant(LPRankerCV(solver="highs"), instances=first, solvers=[])
        methods["tuned SVC"] = Variant(tuned_svc, instances=first, solvers=[], metrics=["auc", "vectors"])
    instances = {name: fold for parts in splits.values() for name, fold in parts.items()}
    return Study(instances, methods, ["highs"], time_limit=600, title="The ranking paper: AUC", **options)


def _timing_study(splits: dict[str, dict[str, Dataset]], protocol: Protocol, **options: Any) -> Study:
    forms = [form.lower() for form in protocol.forms]
    for form in forms:
        if form not in FORMS:
            raise OptionError(unknown("form", form, FORMS))
    methods = {
        f"{formulation} {form}": LPRanker(**PAPER, formulation=formulation, method=form, scale="minmax")
        for form in [*forms, "generate"]
        for formulation in ("full", "reduced")
    }
    instances = dict(next(iter(parts.items())) for parts in splits.values())
    title = "The ranking paper: times"
    return Study(instances, methods, list(protocol.solvers), time_limit=protocol.time_limit, title=title, **options)


def reduction_table(runs: pd.DataFrame) -> Comparison:
    """Table 1."""
    ours = runs[runs["formulation"] == "paper's ranker"].groupby("set", sort=False)[REDUCTION].mean()
    paper = published.RANKING.loc[ours.index]
    rows, notes = pd.DataFrame(index=ours.index), ["Means over the training folds."]
    for whole, left in (("points", "centres"), ("pairs", "pairs_left")):
        cut, theirs = (100 * (1 - sizes[left] / sizes[whole]) for sizes in (ours, paper))
        rows[whole], rows[f"{whole} left"] = ours[whole], ours[left]
        rows[f"% fewer {whole}"], rows[f"paper: {whole}"] = cut, theirs
        notes.append(f"Mean absolute difference from the paper, for {whole}: {(cut - theirs).abs().mean():.1f} points.")
    counts = dict.fromkeys(["points", "points left", "pairs", "pairs left"], ",.0f")
    return Comparison("reduction", "Table 1. Reduction by local clustering", with_mean(rows), ".1f", counts, notes)


def time_table(runs: pd.DataFrame) -> Comparison:
    """Table 2."""
    keys = ["set", "solver"]
    seconds = runs.assign(seconds=runs["seconds"].where(runs["solved"]))
    rows = seconds.pivot(index=keys, columns="formulation", values="seconds")
    rows = rows.reindex(pd.MultiIndex.from_frame(runs[keys].drop_duplicates()))[runs["formulation"].unique()]
    paper = published.RANKING[["all_seconds", "reduced_seconds"]].set_axis(["paper: full", "paper: reduced"], axis=1)
    notes = [
        "Each set's first fold, on one thread, with building and clustering. `generate` is optrank's exact method.",
        f"A blank is a fit that was refused, or not proven optimal in {runs['time_limit'].max():g} s.",
        "The paper's times are CPLEX's on the literal form, on its own machine. Its 600 stands for more than that.",
    ]
    return Comparison("times", "Table 2. Seconds to fit", rows.reset_index().join(paper, on="set"), ".2f", notes=notes)


def auc_table(runs: pd.DataFrame) -> Comparison:
    """Table 3."""
    paper = published.RANKING.loc[runs["set"].unique()]
    rows, notes = pd.DataFrame(index=paper.index), ["std is that of the repetitions' means."]
    for name, column in (("ranker", "ranker"), ("SVM", "svm")):
        own = runs[runs["formulation"] == f"paper's {name}"]
        means = own.groupby(["set", own["split"] // FOLDS])["auc"].mean().groupby("set")
        rows[name], rows[f"{name} std"] = means.mean(), means.std()
        rows[f"paper: {name}"], rows[f"paper: {name} std"] = paper[column], paper[f"{column}_std"]
        if len(errors := (rows[name] - paper[column]).abs().drop(OUTLIERS, errors="ignore").dropna()):
            notes.append(
                f"Absolute difference from the paper's {name}, without haberman and liver: "
                f"mean {errors.mean():.4f}, most {errors.max():.4f} ({errors.idxmax()})."
            )
    title = "Table 3. AUC of the reduced LP and an SVM, with C = 1 and gamma = 0.01"
    return Comparison("auc", title, with_mean(rows), ".4f", notes=notes)


def defaults_table(runs: pd.DataFrame) -> Comparison:
    """The full LP against SVC, with defaults and tuned."""
    means = runs.groupby(["formulation", "set"])[["auc", "vectors"]].mean()
    names = [name for name in ("ranker", "SVC", "tuned ranker", "tuned SVC") if name in means.index]
    aucs = {name: means.loc[name, "auc"] for name in names}
    vectors = {f"{name} vectors": means.loc[name, "vectors"] for name in names}
    rows = with_mean(pd.DataFrame(aucs | vectors).loc[runs["set"].unique()])
    title = "Beyond the paper. AUC and vectors of the full LP and SVC, on standardized columns"
    counts = runs[runs["formulation"].isin(names)].groupby("formulation", sort=False)["split"].nunique()
    notes = [f"Folds of each set: {', '.join(f'{name} {count}' for name, count in counts.items())}."]
    return Comparison("defaults", title, rows, ".4f", dict.fromkeys(vectors, ".1f"), notes)
