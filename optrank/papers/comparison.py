"""Our figures beside the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """One table of a reproduction.

    Attributes
    ----------
    name : str
        A word for its file.
    title : str
    rows : DataFrame
    format : str
        How to print its numbers, such as ".2f".
    formats : dict
        The same, for the columns that differ.
    notes : list of str
        What the table shows, and what it leaves out.
    """

    name: str
    title: str
    rows: pd.DataFrame
    format: str
    formats: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


def by_set(runs: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """The runs with the `set` and the `split` of instances such as "heart/3", and a column for each metric."""
    parts = runs["instance"].str.partition("/")
    absent = {name: float("nan") for name in metrics if name not in runs}
    return runs.assign(set=parts[0], split=parts[2].astype(int) - 1, **absent)


def with_mean(rows: pd.DataFrame) -> pd.DataFrame:
    """A table of sets, with their mean below. A column that lacks a set has none."""
    return pd.concat([rows, rows.mean(skipna=False).to_frame("mean").T]).rename_axis("set").reset_index()


def endings(runs: pd.DataFrame) -> Comparison:
    """How the runs behind the other tables ended."""
    methods = runs.groupby("formulation", sort=False)
    statuses = methods["status"].value_counts().unstack(fill_value=0)
    counts = {"runs": methods.size(), **statuses, "flagged": methods["flagged"].sum()}
    rows = pd.DataFrame(counts).loc[runs["formulation"].unique()].rename_axis("method").reset_index()
    failed = runs[runs["flagged"] | runs["status"].isin(["error", "memory_limit"])].drop_duplicates("formulation")
    notes = ["A run is flagged if it contradicts another run of the same problem."]
    notes += [f"{run.formulation} on {run.instance}: {run.reason}" for run in failed.itertuples()]
    return Comparison("endings", "How the runs ended", rows, "d", notes=notes)
