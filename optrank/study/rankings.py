"""Who wins, by how much and how surely, among the contenders that ran on the same problems."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from optrank.study import statistics

CONTENDER = ["formulation", "solver", "setting"]
CASE = ["instance", "parameters", "seed"]
LEVEL = 0.05


class Ranking:
    """Contenders compared on one problem. A contender is a formulation on a solver with a setting.

    Attributes
    ----------
    problem : str
        Empty for formulations that do not say which problem they solve.
    runs : DataFrame
        Its runs, with the name of each one's `contender`.
    times : DataFrame
        Seconds, with a row for each instance, set of parameters and seed, and infinite where a run did not solve.
    shift, penalty : float
        The seconds added in geometric means, and the multiple of the time limit that an unsolved run counts as.
    """

    def __init__(self, problem: str, runs: pd.DataFrame, shift: float, penalty: float) -> None:
        self.problem, self.shift, self.penalty = problem, shift, penalty
        self.runs = runs.assign(contender=_names(runs))
        self.times = self._table(runs["seconds"].where(runs["solved"], np.inf))
        # Charged its own limit, a contender with a short one would win by giving up.
        limit = runs.groupby(CASE)["time_limit"].transform("max")
        self._charged = self._table(runs["seconds"].where(runs["solved"], penalty * limit))

    def _table(self, values: pd.Series) -> pd.DataFrame:
        return self.runs[[*CASE, "contender"]].assign(value=values).pivot(index=CASE, columns="contender")["value"]

    @cached_property
    def instances(self) -> list[str]:
        return list(self.runs["instance"].unique())

    @property
    def heading(self) -> str:
        """Such as "ranking, on 12 instances"."""
        instances = self.instances[0] if len(self.instances) == 1 else f"{len(self.instances):,} instances"
        values = self.runs["parameters"].unique()
        parameters = f" with {values[0]}" if len(values) == 1 and values[0] else ""
        return f"{self.problem}{parameters}, on {instances}" if self.problem else f"On {instances}{parameters}"

    @property
    def unchecked(self) -> list[str]:
        """The formulations that are ranked with others, but not held to their optimum."""
        alone = self.runs.loc[~self.runs["comparable"] & self.runs["objective"].notna(), "formulation"].unique()
        return list(alone) if self.runs["formulation"].nunique() > 1 else []

    @cached_property
    def _samples(self) -> pd.DataFrame:
        """The independent samples: an instance's runs count as one, unless it is the only instance."""
        if len(self.instances) == 1:
            return self._charged
        return self._by_instance(self._charged)

    def _by_instance(self, times: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
        return np.exp(np.log(times + self.shift).groupby(level="instance").mean()) - self.shift

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each contender, the best first.

        `time` is the shifted geometric mean, and `ratio` is that over the best; each has the ends of its 95%
        bootstrap interval. `p_value` is Wilcoxon's test against the best, adjusted by Holm's method.
        """
        runs, samples = self.runs.groupby("contender"), self._samples
        table = pd.DataFrame(
            {
                "runs": runs.size(),
                "solved": runs["solved"].sum(),
                "flagged": runs["flagged"].sum(),
                "fastest": pd.Series((statistics.performance_ratios(self.times) == 1).sum(axis=0), self.times.columns),
                "time": pd.Series(statistics.shifted_geometric_mean(samples.to_numpy(), self.shift), samples.columns),
                "primal_integral": runs["primal_integral"].mean(),
            }
        )
        table = table.loc[table.assign(time=table["time"].round(12)).sort_values(["time", "primal_integral"]).index]
        table["ratio"] = table["time"] / table["time"].iloc[0]
        table[["time_low", "time_high", "ratio_low", "ratio_high", "p_value"]] = np.nan
        if len(samples) > 1:
            times = samples[table.index].to_numpy()
            means = statistics.bootstrap(times, self.shift)
            table["time_low"], table["time_high"] = statistics.interval(means)
            table["ratio_low"], table["ratio_high"] = statistics.interval(means / means[:, :1])
            tests = [statistics.paired_test(times[:, 0], other, self.shift) for other in times.T[1:]]
            table["p_value"] = [np.nan, *statistics.holm(tests)]
        return table

    @cached_property
    def virtual_best(self) -> dict[str, float]:
        """How many runs an oracle that picks the fastest contender each time would solve, and its mean time."""
        fastest = self.times.min(axis=1)
        charged = fastest.where(np.isfinite(fastest), self._charged.min(axis=1))
        time = statistics.shifted_geometric_mean(self._by_instance(charged).to_numpy(), self.shift)
        return {"solved": int(np.isfinite(fastest).sum()), "time": float(time)}

    @property
    def answer(self) -> str:
        """The result in a few sentences."""
        table = self.summary
        if not table["solved"].any():
            return self._answer_without_proofs()
        best = next(table.itertuples())
        record = f"solved {best.solved} of {best.runs} runs, in a mean time of {best.time:.3g} s"
        if len(table) == 1:
            return f"{best.Index} {record}."
        second = table.iloc[1]
        margin = f"Next is {second.name}, which solved {second.solved:.0f} and takes {second.ratio:.2f} times as long"
        if len(self._samples) == 1:
            return f"{best.Index} is ahead: it {record}. {margin}. One run each cannot tell this from chance."

        p = table["p_value"].max()
        clear = p < LEVEL and table["ratio_low"].iloc[1:].min() > 1
        sample = f"{len(self._samples)} {'instances' if len(self.instances) > 1 else 'runs of one instance'}"
        return (
            f"{best.Index} {'wins' if clear else 'is ahead'}: it {record}. "
            f"{margin} (95% interval {second.ratio_low:.2f} to {second.ratio_high:.2f}). "
            f"Over {sample}, its lead over the rest {'is significant' if clear else 'could be chance'} (p = {p:.2g})."
        )

    def _answer_without_proofs(self) -> str:
        if self.runs["objective"].isna().all():
            return "No run found a solution."
        integrals = self.summary["primal_integral"]
        return (
            f"No run proved its answer. {integrals.idxmin()} found good solutions soonest, "
            f"with a mean primal integral of {integrals.min():.3g} s."
        )


def rank(runs: pd.DataFrame, shift: float, penalty: float) -> Iterator[Ranking]:
    """A ranking for each problem and each field of contenders, so that none is charged for a run it never had."""
    runs = runs[runs["sense"].ne("none")].reset_index(drop=True)
    for (problem, _), part in runs.groupby(["problem", fields(runs, ["problem", *CASE])], sort=False):
        yield Ranking(problem, part, shift, penalty)


def fields(runs: pd.DataFrame, case: list[str]) -> pd.Series:
    """For each run, a number that is equal where the same contenders ran on its case, which these columns name."""
    contenders, cases = (runs.groupby(columns, sort=False).ngroup() for columns in (CONTENDER, case))
    entrants: dict[int, set[int]] = {}
    for number, contender in zip(cases.tolist(), contenders.tolist(), strict=True):
        entrants.setdefault(number, set()).add(contender)
    found: dict[frozenset[int], int] = {}
    return cases.map({number: found.setdefault(frozenset(field), len(found)) for number, field in entrants.items()})


def _names(runs: pd.DataFrame) -> pd.Series:
    """Each run's contender, named by what tells it from the others."""
    formulations, solvers, settings = (runs[column].nunique() > 1 for column in CONTENDER)
    if formulations == solvers:
        name = runs["formulation"] + " on " + runs["solver"]
    else:
        name = runs["formulation" if formulations else "solver"]
    return name + (" (" + runs["setting"] + ")").where(settings & runs["setting"].ne(""), "")
