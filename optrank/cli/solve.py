"""optrank solve"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optrank.cli.options import INPUT, OUTPUT, SECONDS, check_output, json_option, settings_option, solver_option
from optrank.cli.output import Exit, json_text, print_facts, print_json, print_table, say, solver_progress
from optrank.errors import DataError, NoSolutionError

if TYPE_CHECKING:
    from optrank.model import Model, Result

SHOWN = 20  # values printed without --all
FACTS = ["status", "has_solution", "objective", "bound", "gap", "solver", "route", "seconds", "timings", "nodes"]
FACTS += ["iterations", "start_used", "message", "trace"]


@click.command()
@click.argument("file", type=INPUT)
@solver_option
@click.option("--time-limit", type=SECONDS, metavar="S", help="Stop after this many seconds.")
@click.option("--gap", type=click.FloatRange(min=0), metavar="G", help="Stop at this relative gap.")
@click.option("--node-limit", type=click.IntRange(min=0), metavar="N", help="Stop after this many nodes.")
@click.option("--threads", type=click.IntRange(min=1), default=1, metavar="N", show_default=True, help="Of the solver.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", show_default=True, help="Of the solver.")
@settings_option("--option", "options", "An option of the solver's own.")
@click.option("--start", type=INPUT, help="Start from the values in a file that --out wrote.")
@click.option("--duals", is_flag=True, help="Give each constraint's dual value too.")
@click.option("--explain", is_flag=True, help="If the model is infeasible, name constraints that conflict.")
@click.option("--isolate", is_flag=True, help="Solve in a process of its own, so that the time limit is hard.")
@click.option("--log", is_flag=True, help="Show the solver's own log.")
@click.option("--all", "everything", is_flag=True, help=f"Print all values, not the first {SHOWN} that are not zero.")
@click.option("--out", type=OUTPUT, help="Write the result and its values as JSON, if there is a solution.")
@json_option
def solve(
    file: Path,
    solver: str,
    start: Path | None,
    explain: bool,
    everything: bool,
    out: Path | None,
    as_json: bool,
    **limits: Any,
) -> None:
    """Solve a model in an MPS or LP file.

    The file may be gzipped. The answer is checked against the model before it is shown. Ctrl-C stops the solver and
    keeps its best point. Without a solution, the exit code is 3.

    \b
    Examples:
      optrank solve plan.mps
      optrank solve plan.lp.gz --solver scip --time-limit 60 --out plan.json
      optrank solve plan.mps --start plan.json --option presolve=off
    """
    from optrank import solvers
    from optrank.tables.writing import atomic

    check_output(out, file)
    solvers.check_solver(solver)
    model = solvers.read(file)
    interrupt = None
    try:
        with solver_progress(f"Solving {file.name}", shown=not limits["log"]) as callback:
            result = solvers.solve(model, solver, start=_start(start) if start else None, callback=callback, **limits)
    except KeyboardInterrupt as error:
        if not hasattr(error, "result"):
            raise
        interrupt, result = error, error.result

    report = _report(model, result, limits["duals"])
    if explain and result.status == "infeasible":
        report["conflict"] = list(solvers.explain_infeasible(model, solver, time_limit=limits["time_limit"]))
    if out and result.has_solution:
        with atomic(out) as temporary:
            temporary.write_text(json_text(report) + "\n")
    if as_json:
        print_json(report)
    else:
        _print(report, everything)
    if interrupt:
        raise interrupt
    if not result.has_solution:
        sys.exit(Exit.NO_ANSWER)


def _start(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())["values"])
    except (ValueError, TypeError, KeyError):
        raise DataError(f'{path} is no start: it must be JSON with "values", as --out writes it.') from None


def _report(model: "Model", result: "Result", duals: bool) -> dict[str, Any]:
    report = {name: getattr(result, name) for name in FACTS}
    report["values"] = result.values if result.has_solution else None
    if duals and result.has_solution:
        try:
            report["duals"] = {name: result.dual(name) for name in model.constraints}
        except NoSolutionError as error:
            say(error)
    return report


def _print(report: dict[str, Any], everything: bool) -> None:
    solved = report["has_solution"]
    print_facts(
        {
            "status": report["status"],
            "objective": f"{report['objective']:.10g}" if solved else None,
            "bound": f"{report['bound']:.10g}",
            "gap": f"{report['gap']:.4%}" if solved else None,
            "solver": ", ".join([report["solver"], *report["route"]]),
            "seconds": f"{report['seconds']:.3f}",
            "message": report["message"] if report["status"] != "optimal" else None,
            "conflict": ", ".join(report.get("conflict", [])),
        }
    )
    _print_values(report["values"] or {}, "variable", "value", everything)
    _print_values(report.get("duals", {}), "constraint", "dual", everything)


def _print_values(values: dict[str, Any], kind: str, heading: str, everything: bool) -> None:
    import numpy as np

    rows = [
        {kind: f"{name}{list(index) if index else ''}", heading: float(value) + 0.0}
        for name, array in values.items()
        for index, value in np.ndenumerate(array)
        if everything or abs(value) > 1e-9
    ]
    if rows:
        click.echo()
        print_table(rows if everything else rows[:SHOWN])
    if len(rows) > SHOWN and not everything:
        click.echo(f"... and {len(rows) - SHOWN:,} more that are not zero: see --all and --out.")
