"""A report's tables as text, for the page, the terminal and LaTeX alike."""

import math
from typing import NamedTuple

import pandas as pd

from optrank.study.checks import verdicts
from optrank.study.rankings import CONTENDER, Ranking, fields

# The columns of the standings that fit a terminal, or the width of a paper.
BRIEF = ("contender", "solved", "flagged", "mean time (s)", "ratio", "ratio interval", "p")


class Cell(NamedTuple):
    """Text to show, and the number that it sorts by if it has one."""

    text: str
    value: float | None = None


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of(cls, rows: list[dict[str, Cell]]) -> "TextTable":
        """Without the columns that are empty."""
        header = [name for name in (rows[0] if rows else ()) if any(row[name].text for row in rows)]
        return cls(header, [[row[name] for name in header] for row in rows])

    def only(self, *names: str) -> "TextTable":
        """With those of these columns that it has."""
        kept = [place for place, name in enumerate(self.header) if name in names]
        return TextTable([self.header[place] for place in kept], [[row[place] for place in kept] for row in self.rows])

    @property
    def numeric(self) -> list[bool]:
        return [any(cell.value is not None for cell in column) for column in zip(*self.rows, strict=True)]


def number(value: float, spec: str = ".3g") -> Cell:
    if not math.isfinite(value):
        return Cell("")
    return Cell(format(value, ",.0f" if spec == ".3g" and 999.5 <= abs(value) < 1e9 else spec), value)


def _span(low: float, high: float, spec: str = ".3g") -> Cell:
    return Cell("" if math.isnan(low) else f"{number(low, spec).text} to {number(high, spec).text}", low)


def standings(ranking: Ranking) -> TextTable:
    """A row for each contender, and one for the virtual best."""
    rows = [
        {
            "contender": Cell(row.Index),
            "solved": Cell(f"{row.solved} of {row.runs}", row.solved),
            "flagged": number(row.flagged or math.nan),
            "fastest": number(row.fastest),
            "mean time (s)": number(row.time),
            "time interval": _span(row.time_low, row.time_high),
            "ratio": number(row.ratio, ".2f"),
            "ratio interval": _span(row.ratio_low, row.ratio_high, ".2f") if place else Cell(""),
            "p": number(row.p_value, ".2g"),
            "primal integral (s)": number(row.primal_integral),
        }
        for place, row in enumerate(ranking.summary.itertuples())
    ]
    if len(rows) > 1:
        solved, time = ranking.virtual_best["solved"], ranking.virtual_best["time"]
        oracle = {
            "contender": Cell("virtual best"),
            "solved": Cell(f"{solved} of {len(ranking.times)}", solved),
            "mean time (s)": number(time),
            "ratio": number(time / ranking.summary["time"].iloc[0], ".2f"),
        }
        rows.append(dict.fromkeys(rows[0], Cell("")) | oracle)
    return TextTable.of(rows)


def metric_means(runs: pd.DataFrame, metrics: list[str]) -> TextTable:
    """Each numeric metric's mean and standard deviation, over instances on which the same contenders ran."""
    names = [name for name in metrics if pd.api.types.is_numeric_dtype(runs[name])]
    keys = [*CONTENDER, "parameters"]
    parts = [part for _, part in runs.groupby(fields(runs, ["instance"]))]
    rows = []
    for part in parts:
        first, *others = part["instance"].unique()
        on = {"on": Cell(f"{first} and {len(others):,} more" if others else first)} if len(parts) > 1 else {}
        for key, own in part.dropna(subset=names, how="all").groupby(keys, sort=False):
            row = on | dict(zip(keys, map(Cell, key), strict=True)) | {"runs": number(len(own))}
            rows.append(row | {name: _mean_and_spread(own[name]) for name in names})
    return TextTable.of(rows)


def _mean_and_spread(values: pd.Series) -> Cell:
    mean, spread = number(values.mean(), ".4g"), number(values.std(), ".2g").text
    return mean._replace(text=f"{mean.text} ± {spread}") if spread else mean


def troubles(runs: pd.DataFrame) -> TextTable:
    """The reasons for flags, failures and refusals, and for missing metrics, each with how many runs it concerns."""
    unanswered = (runs["flagged"] | runs["objective"].isna()) & ~runs["solved"] & runs["reason"].ne("")
    said = runs[unanswered | runs["reason"].str.contains("Metric .* failed|While computing metrics")]
    said = said.assign(status=verdicts(said)).sort_values("flagged", ascending=False, kind="stable")
    keys = ["status", "formulation", "solver"]
    groups = said.groupby(keys, sort=False).agg(
        runs=("key", "size"), instance=("instance", "first"), reason=("reason", "first")
    )
    return TextTable.of(
        [
            dict(zip(keys, map(Cell, row.Index), strict=True))
            | {"runs": number(row.runs), "first on": Cell(row.instance), "reason": Cell(row.reason)}
            for row in groups.itertuples()
        ]
    )


LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, this would open an optional argument
    "*": "{*}",
    "±": r"$\pm$",
    "\n": " ",
    "\r": " ",
}


def latex(table: TextTable, caption: str) -> str:
    """A table for the booktabs package, in which every name stays text."""
    escapes = str.maketrans(LATEX)
    header, *rows = (
        " & ".join(text.translate(escapes) for text in texts) + r" \\"
        for texts in [table.header, *([cell.text for cell in row] for row in table.rows)]
    )
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption.translate(escapes)}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])
