"""Runs of one problem, checked against each other before any is ranked."""

import numpy as np
import pandas as pd

# A verified point may violate rows by 1e-6, and so beat a true bound by a little.
TOLERANCE = 1e-5
UNBOUNDED = ["unbounded", "infeasible_or_unbounded"]
PROVEN = ["optimal", "infeasible", *UNBOUNDED]


def peers(runs: pd.DataFrame) -> pd.Series:
    """A number that is equal for the runs that must have the same optimum."""
    own = runs["formulation"].mask(runs["comparable"], "")
    return runs.groupby(["instance", "problem", "parameters", "sense", own], sort=False).ngroup()


def check(runs: pd.DataFrame) -> pd.DataFrame:
    """Add `best` (the best verified objective of a run's peers), `flagged` and `solved`. A flag becomes the reason."""
    group, status = peers(runs), runs["status"]
    sign = np.where(runs["sense"] == "maximize", -1.0, 1.0)
    objective = sign * runs["objective"]
    bound = (sign * runs["bound"]).mask(status == "infeasible", np.inf)
    best = objective.groupby(group).transform("min")

    cuts_off = bound > best + TOLERANCE * np.maximum(1, best.abs())
    # Nothing verifies that a model is unbounded, so that claim yields to an optimum that stands.
    optimal = (status == "optimal") & ~cuts_off
    disputed = status.isin(UNBOUNDED) & optimal.groupby(group).transform("any")
    flagged = cuts_off | disputed

    reason = runs["reason"].copy()
    if flagged.any():
        finder = objective.dropna().groupby(group).idxmin()
        for row in runs[flagged].itertuples():
            reason[row.Index] = _contradiction(row, runs.loc[finder[group[row.Index]]])
    solved = status.isin(PROVEN) & ~flagged & (runs["seconds"] <= runs["time_limit"])
    return runs.assign(reason=reason, best=sign * best, flagged=flagged, solved=solved)


def verdicts(runs: pd.DataFrame) -> pd.Series:
    """Each checked run's status as a report shows it: "flagged" takes the place of what the run claimed."""
    return runs["status"].mask(runs["flagged"], "flagged")


def _contradiction(run: pd.Series, witness: pd.Series) -> str:
    solution = f"solution of {witness.objective:.9g} by {witness.formulation} on {witness.solver}"
    if run.status in ["infeasible", *UNBOUNDED]:
        return f"Its claim that the model is {run.status.replace('_', ' ')} contradicts the verified {solution}."
    return f"Its bound of {run.bound:.9g} cuts off the verified {solution}."
