"""optrank compare"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optrank.cli.options import column_options, json_option, names_option, only_given, reading_options
from optrank.cli.output import Exit, print_facts, print_json, say
from optrank.cli.studies import retry_option, run_study, scheduler_option, workers_option
from optrank.errors import OptionError

if TYPE_CHECKING:
    from optrank.study import Study

BUNDLED_TIME_LIMIT = 10


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--target", metavar="COLUMN", help="A table's column of labels.")
@names_option("--formulations", "Names, or file.py:function.")
@names_option("--solvers", "[default: all that are installed]")
@click.option("--time-limit", type=float, metavar="S", help="Seconds for each run.  [default: 60]")
@click.option("--seeds", type=int, metavar="N", help="Repeat each run, with rows and columns permuted.")
@click.option("--out", type=click.Path(file_okay=False), metavar="DIR", help="Where runs are kept.  [default: results]")
@click.option("--threads", type=int, metavar="N", help="Threads for each run.  [default: 1]")
@click.option("--memory-limit", metavar="SIZE", help="Memory for each run, such as 4GB.  [default: its share]")
@workers_option
@scheduler_option
@retry_option
@click.option("--dry-run", is_flag=True, help="Only count the runs, and give their worst-case time.")
@json_option
@column_options
@reading_options
def compare(
    inputs: tuple[str, ...],
    target: str | None,
    retry: bool,
    dry_run: bool,
    as_json: bool,
    columns: dict[str, Any],
    reading: dict[str, Any],
    **given: Any,
) -> None:
    """Compare formulations and solvers, and check them against each other.

    An INPUT is a table, an MPS or LP file, a folder of those, or a study's TOML file. Without one, the ranking LP and
    category clustering are compared on built-in data, and nothing is kept unless you give --out.

    Runs are stored as they finish. The same command goes on where it stopped, and repeats only what has changed.

    \b
    Examples:
      optrank compare
      optrank compare leads.csv --target bought --formulations generate,search
      optrank compare models/ --solvers highs,scip --seeds 3 --time-limit 600
      optrank compare study.toml --dry-run
    """
    from tempfile import TemporaryDirectory

    from optrank.cli.standings import print_results
    from optrank.study import Report
    from optrank.study.progress import duration

    given = only_given(given)
    keep = bool(inputs or "out" in given)
    with ExitStack() as stack:
        if not keep:
            given["out"] = stack.enter_context(TemporaryDirectory(prefix="optrank-"))
        study = _study(inputs, target, columns | reading, given)
        if dry_run:
            plan = study.plan(retry=retry)
            facts = {"runs": len(plan.trials), "stored": plan.stored, "workers": plan.workers}
            if as_json:
                return print_json(facts | {"worst_case_seconds": plan.worst_case})
            return print_facts(facts | {"worst case": duration(plan.worst_case)})
        run_study(study, retry, kept=keep)
        report = Report(study.out)

    if as_json:
        print_json(report.runs.drop(columns=["trace"]).to_dict("records"))
    else:
        print_results(report)
    say(
        f"\nThe report is {report.write()}" if keep else "\nAdd --out DIR to keep the runs and get a report with plots."
    )
    if report.runs["flagged"].any() or report.runs["status"].isin(["refused", "error"]).all():
        sys.exit(Exit.NO_ANSWER)
    return None


def _study(inputs: tuple[str, ...], target: str | None, reading: dict[str, Any], given: dict[str, Any]) -> "Study":
    from optrank.study import Study, holdout, lineup
    from optrank.study.datasets import read_dataset
    from optrank.study.instances import gather, kind_of

    if any(name.lower().endswith(".toml") for name in inputs):
        if len(inputs) > 1 or target or reading:
            raise OptionError("A study's TOML file lists its own instances. Give it alone, and put --target in it.")
        return Study.from_toml(inputs[0], **given)
    formulations = given.pop("formulations", [])
    if not inputs:
        if target or reading:
            raise OptionError("--target and the options for reading need a table.")
        given.setdefault("time_limit", BUNDLED_TIME_LIMIT)
        return Study(*lineup.bundled(formulations), **given)

    instances = gather(inputs)
    paths = {name: path for name, path in instances.items() if isinstance(path, Path) and kind_of(path) != "model"}
    if target is None:
        if paths and not any(".py:" in name for name in formulations):
            raise OptionError(f"{next(iter(paths))} is no MPS or LP file. If it is a table, give its --target column.")
        return Study(instances, formulations or "model", **given)
    if not paths:
        raise OptionError("--target needs a table, and every input is a model.")
    tables = {name: holdout(*read_dataset(path, target, **reading)) for name, path in paths.items()}
    if formulations:
        return Study(instances | tables, formulations, **given)
    samples, variants = lineup.usual(tables)
    models = {name: model for name, model in instances.items() if name not in paths}
    return Study(samples | models, variants | ({"model": "model"} if models else {}), **given)
