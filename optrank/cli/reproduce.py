"""optrank reproduce"""

import sys
from dataclasses import asdict, fields, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optrank.cli.options import json_option, names_option, only_given
from optrank.cli.output import Exit, print_facts, print_json, print_table, say
from optrank.cli.studies import retry_option, run_study, scheduler_option, workers_option
from optrank.errors import OptionError

if TYPE_CHECKING:
    from optrank.papers.comparison import Comparison

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("paper", type=click.Choice(["ranking", "categories"], case_sensitive=False))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), metavar="DATA_FOLDER")
@click.option(
    "--preset",
    type=click.Choice(["quick", "smaller", "full"], case_sensitive=False),
    default="quick",
    show_default=True,
    help="Under a minute, the protocol of the manual's figures, or the published one.",
)
@names_option("--sets", "Only these data sets.")
@click.option("--repeats", type=click.IntRange(1, 100), metavar="N", help="Repetitions of the folds or the split.")
@click.option("--slow-repeats", type=click.IntRange(0, 100), metavar="N", help="Those with tuning, or clm and clm_rr.")
@click.option("--time-limit", type=float, metavar="S", help="Seconds for each fit of Table 2, or of clm.")
@names_option("--solvers", "ranking: the solvers of Table 2.")
@names_option("--forms", "ranking: Table 2's forms, of literal, lifted and dual.")
@names_option("--methods", "categories: only these strategies and peers.")
@click.option("--out", type=FOLDER, metavar="DIR", help="Where runs and tables are kept.  [default: results/PAPER]")
@workers_option
@scheduler_option
@retry_option
@click.option("--dry-run", is_flag=True, help="Only state the protocol, and count the runs.")
@json_option
def reproduce(
    paper: str,
    folder: Path,
    preset: str,
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    retry: bool,
    dry_run: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Reproduce a paper's tables, beside the published figures.

    DATA_FOLDER holds a CSV file for each set, such as heart.csv or german.csv, with the labels in a column named
    target. The manual lists the sets. Options replace the preset's values.

    Runs are stored as they finish. The same command goes on where it stopped.

    \b
    Examples:
      optrank reproduce ranking data
      optrank reproduce categories data --preset smaller
      optrank reproduce categories data --preset full --scheduler tcp://head-node:8786
    """
    from optrank.tables.writing import write_csv

    experiment, out = import_module(f"optrank.papers.{paper}"), out or Path("results", paper)
    protocol = _changed(experiment.PRESETS[preset], changes, paper)
    studies = experiment.studies(folder, protocol, out, workers=workers, scheduler=scheduler)
    facts = asdict(protocol)
    if dry_run:
        plans = [study.plan(retry=retry) for study in studies]
        facts |= {"runs": sum(len(plan.trials) for plan in plans), "to_make": sum(len(plan.todo) for plan in plans)}
        return print_json(facts) if as_json else _print_protocol(facts)
    runs = [run_study(study, retry) for study in studies]

    tables = experiment.tables(*runs)
    for table in tables:
        write_csv(table.rows, out / f"{table.name}.csv")
    if as_json:
        parts = {t.name: {"title": t.title, "rows": t.rows.to_dict("records"), "notes": t.notes} for t in tables}
        print_json({"protocol": facts, **parts})
    else:
        _print_protocol(facts)
        for table in tables:
            _print(table)
    say(f"\nThe tables are in {out}, as CSV files.")
    if any(part["flagged"].any() or (part["status"] == "error").any() for part in runs):
        sys.exit(Exit.NO_ANSWER)
    return None


def _changed(protocol: Any, changes: dict[str, Any], paper: str) -> Any:
    given = only_given(changes)
    if foreign := given.keys() - {field.name for field in fields(protocol)}:
        raise OptionError(f"--{min(foreign)} does not apply to {paper}.")
    return replace(protocol, **given)


def _print_protocol(facts: dict[str, Any]) -> None:
    listed = {name: ", ".join(map(str, value)) for name, value in facts.items() if isinstance(value, list | tuple)}
    print_facts({name.replace("_", " "): value for name, value in (facts | listed).items()})


def _print(table: "Comparison") -> None:
    click.secho(f"\n{table.title}", bold=True)
    formats = dict.fromkeys(table.rows.select_dtypes("number"), table.format) | dict(table.formats)
    print_table(table.rows.to_dict("records"), formats)
    for note in table.notes:
        click.echo(note)
