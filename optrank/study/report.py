"""A study's report: one page that works offline, and tables and figures for a paper."""

import math
import warnings
from base64 import b64encode
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from optrank.errors import DataError, OptionError, unknown
from optrank.study import text_tables
from optrank.study.checks import TOLERANCE, verdicts
from optrank.study.rankings import CONTENDER, Ranking, rank
from optrank.study.results import checked_runs
from optrank.study.store import open_store
from optrank.tables.writing import atomic, write_csv

FIGURE_FORMATS = ["pdf", "svg", "png"]
MOST_ILLUSTRATED = 8
LISTED = ["instance", *CONTENDER, "parameters", "seed", "status", "objective", "bound", "gap", "seconds"]
DETAILS = ["build_seconds", "load_seconds", "solve_seconds", "nodes", "iterations", "peak_memory", "route", "reason"]


class Report:
    """The checked and ranked results of the latest study in a folder.

    Parameters
    ----------
    folder : str or Path
        The study's `out`.
    shift : float, default 1
        The seconds added to each time in a geometric mean, which keeps the shortest runs from deciding it.
    penalty : float, default 1
        An unsolved run counts as this multiple of the time limit: the longest, where contenders differ in it.

    Attributes
    ----------
    runs : DataFrame
        As from `read_results`, without logs.
    rankings : list of Ranking
        One for each problem and field of contenders, over the instances whose runs have all finished.
    """

    def __init__(self, folder: str | PathLike[str], *, shift: float = 1.0, penalty: float = 1.0) -> None:
        if not (0 <= shift < math.inf and 1 <= penalty < math.inf):
            raise OptionError(f"shift must be at least 0 and penalty at least 1, not {shift} and {penalty}.")
        self.folder, self.shift, self.penalty = Path(folder), shift, penalty
        with open_store(self.folder) as store:
            store.connection.execute("BEGIN")  # one view of a study that may still be running
            self.title, self.pending, self.runs = store.title(), store.pending(), checked_runs(store, logs=False)
        if self.runs.empty:
            raise DataError(f"No run has finished in {folder} yet.")

    @cached_property
    def rankings(self) -> list[Ranking]:
        return list(rank(self.runs[~self.runs["instance"].isin(self.pending)], self.shift, self.penalty))

    @property
    def method(self) -> str:
        """How the times are averaged."""
        limit = (
            "its time limit" if self.runs["time_limit"].nunique() == 1 else "the longest time limit among its rivals"
        )
        penalty = limit if self.penalty == 1 else f"{self.penalty:g} times {limit}"
        return f"Mean times are geometric, shifted by {self.shift:g} s, and an unsolved run counts as {penalty}."

    def write(self, figures: Sequence[str] = ()) -> Path:
        """Write report.html, runs.csv and tables.tex in the folder, and return the page's path.

        Parameters
        ----------
        figures : sequence of {"pdf", "svg", "png"}, optional
            The formats in which to save each figure in figures/ as well.
        """
        formats = [figures] if isinstance(figures, str) else list(figures)
        if wrong := [kind for kind in formats if kind not in FIGURE_FORMATS]:
            raise OptionError(unknown("figure format", wrong[0], FIGURE_FORMATS))
        metrics = text_tables.metric_means(self.runs, self.runs.attrs["metrics"])
        sections = [
            {
                "ranking": ranking,
                "table": text_tables.standings(ranking),
                "figures": self._illustrate(number, ranking, formats),
            }
            for number, ranking in enumerate(self.rankings, 1)
        ]
        captioned = [
            (text_tables.standings(r).only(*text_tables.BRIEF), f"{r.heading}. {self.method}") for r in self.rankings
        ]
        if metrics.rows:
            captioned.append((metrics, "Metrics: mean and standard deviation."))
        _save(self.folder / "tables.tex", "\n".join(text_tables.latex(*pair) for pair in captioned).encode())
        write_csv(self.runs.drop(columns=["trace", "calls"]), self.folder / "runs.csv")
        return _save(self.folder / "report.html", self._page(sections, metrics).encode())

    def _illustrate(self, number: int, ranking: Ranking, formats: list[str]) -> list[dict[str, str]]:
        if len(ranking.summary) < 2 or (number > MOST_ILLUSTRATED and not formats):
            return []
        from optrank.study.figures import FIGURES, draw

        shown = []
        for name, figure in FIGURES.items():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
                files = draw(name, ranking, list({"svg", *formats}))
            for kind in formats:
                _save(self.folder / "figures" / f"{number}-{name}.{kind}", files[kind])
            shown.append({"caption": figure.__doc__ or "", "data": b64encode(files["svg"]).decode()})
        return shown

    def _page(self, sections: list[dict], metrics: text_tables.TextTable) -> str:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
        )
        return environment.get_template("report.html").render(
            report=self,
            runs=self.runs,
            verdicts=verdicts(self.runs),
            sections=sections,
            metrics=metrics,
            troubles=text_tables.troubles(self.runs),
            tolerance=TOLERANCE,
            listing=self._listing(),
        )

    def _listing(self) -> str:
        """Every run as JSON that is safe inside a script element. The page draws a few hundred at a time."""
        runs = self.runs[list(dict.fromkeys([*LISTED, *self.runs.attrs["metrics"], *DETAILS]))].assign(
            status=verdicts(self.runs),
            peak_memory=(self.runs["peak_memory"] / 1e6).round(),
        )
        varied = [name for name in runs if (pd.notna(runs[name]) & ~runs[name].isin(["", 0])).any()]
        runs = runs[varied].rename(columns=lambda name: name.removesuffix("_seconds").replace("peak_memory", "MB"))
        return runs.to_json(orient="split", index=False, double_precision=12).replace("<", "\\u003c")


def _save(path: Path, content: bytes) -> Path:
    path.parent.mkdir(exist_ok=True)
    with atomic(path) as temporary:
        temporary.write_bytes(content)
    return path
