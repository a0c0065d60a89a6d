"""A study's results on a terminal of 80 columns."""

import textwrap
from typing import Any

import click
import numpy as np
import pandas as pd

from optrank.cli.output import print_table
from optrank.study import Report, text_tables
from optrank.study.checks import peers, verdicts

MOST_RUNS = 200
MOST_REASONS = 12
FORMATS = {"gap": ".1g", "build": ".3f", "solve": ".3f"}
SHORT = {"auc": "AUC", "accuracy": "acc.", "complexity": "complex."}


def print_results(report: Report) -> None:
    """Print every run unless there are too many, and the standings unless so few runs speak for themselves."""
    listed = len(report.runs) <= MOST_RUNS
    if listed:
        _print_runs(report.runs)
    if not listed or any(len(ranking.times) > 2 for ranking in report.rankings):
        print_standings(report)


def _print_runs(runs: pd.DataFrame) -> None:
    """A table for each problem on each instance."""
    metrics = runs.attrs["metrics"]
    for (instance, problem, parameters), part in runs.groupby(["instance", "problem", "parameters"], sort=False):
        _heading(" · ".join(filter(None, [instance, problem, parameters])))
        rows = pd.DataFrame([_row(run, metrics) for run in part.assign(status=verdicts(part)).to_dict("records")])
        idle = [name for name in ("setting", "seed") if part[name].nunique() == 1]
        idle += ["formulation"] if part["formulation"].eq("model").all() else []
        rows = rows.drop(columns=idle).dropna(axis=1, how="all").rename(columns={"formulation": "variant"})
        print_table(rows.to_dict("records"), FORMATS | _metric_formats(part, metrics))
        _paragraph(_agreement(part))
    _reasons(runs)


def _row(run: dict[str, Any], metrics: list[str]) -> dict[str, Any]:
    build = run["build_seconds"] + run["load_seconds"]
    return {
        **{name: run[name] for name in ("formulation", "solver", "setting", "seed", "status", "objective")},
        "gap": _gap(run["gap"]),
        "build": build,
        "solve": np.nan if run["status"] == "refused" else run["seconds"] - np.nan_to_num(build),
        **{SHORT.get(name, name): run[name] for name in metrics},
    }


def _gap(gap: float) -> float:
    return 0.0 if gap < 1e-9 else gap if np.isfinite(gap) else np.nan


def _metric_formats(runs: pd.DataFrame, metrics: list[str]) -> dict[str, str]:
    fractional = [name for name in metrics if runs[name].dtype.kind == "f" and (runs[name].dropna() % 1).any()]
    return {SHORT.get(name, name): ".3f" for name in metrics if name in (*fractional, "auc", "accuracy")}


def _agreement(runs: pd.DataFrame) -> str:
    if runs["flagged"].any():
        return "These runs contradict each other: see the flags below."
    optima = runs[runs["status"] == "optimal"]
    if len(optima) < 2 or peers(optima).nunique() > 1:
        return ""
    spread = np.ptp(optima["objective"]) / max(1, optima["objective"].abs().max())
    return f"The {len(optima)} optimal objectives agree to {max(spread, 1e-15):.0e}."


def print_standings(report: Report) -> None:
    """Print each ranking, and its answer."""
    if report.pending:
        _paragraph(f"The study lacks {len(report.pending):,} of its runs. Instances that lack one are not ranked.")
    for ranking in report.rankings:
        _heading(ranking.heading)
        header, rows = text_tables.standings(ranking).only(*text_tables.BRIEF)
        print_table(dict(zip(header, (cell.text for cell in row), strict=True)) for row in rows)
        _paragraph(ranking.answer)
    if report.rankings:
        click.echo()
        _paragraph(report.method)
    if len(report.runs) > MOST_RUNS:
        _reasons(report.runs)


def _reasons(runs: pd.DataFrame) -> None:
    found = text_tables.troubles(runs).rows
    if found:
        click.echo()
    for status, formulation, solver, *_, reason in found[:MOST_REASONS]:
        _paragraph(f"{formulation.text} on {solver.text} ({status.text}): {reason.text}", indent="  ")
    if len(found) > MOST_REASONS:
        click.echo(f"The report has {len(found) - MOST_REASONS} more.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True, fg="cyan")


def _paragraph(text: str, indent: str = "") -> None:
    if text:
        click.echo(textwrap.fill(text, 80, subsequent_indent=indent))
