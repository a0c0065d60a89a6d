"""optrank fit"""

import time
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optrank.cli import options
from optrank.cli.output import cell, print_facts, print_json, print_table

if TYPE_CHECKING:
    from optrank.tables import Table

ESTIMATORS = {"ranker": "LPRanker", "clsvm": "CLSVM"}


@click.command()
@click.argument("kind", type=click.Choice(list(ESTIMATORS), case_sensitive=False))
@click.argument("data", type=options.INPUT)
@options.target_option
@click.option("--out", type=options.OUTPUT, required=True, help="The model file to write, as JSON.")
@click.option("--tune", is_flag=True, help="Choose the parameters by cross-validation.")
@options.settings_option("--set", "settings", "A parameter of the estimator, such as C=0.1 or n_clusters=3.")
@click.option(
    "--folds",
    type=click.IntRange(min=0),
    default=5,
    metavar="N",
    show_default=True,
    help="To measure quality; 0 for none.",
)
@options.solver_option
@click.option(
    "--time-limit",
    type=options.SECONDS,
    default=600,
    metavar="S",
    show_default=True,
    help="Seconds for all fits together.",
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Of the folds and the search.")
@options.column_options
@options.reading_options
@options.json_option
def fit(
    kind: str,
    data: Path,
    target: str,
    out: Path,
    tune: bool,
    settings: dict,
    folds: int,
    solver: str,
    time_limit: float,
    seed: int,
    columns: dict,
    reading: dict,
    as_json: bool,
) -> None:
    """Learn a model from a table, and save it.

    `ranker` learns to put positive rows first. `clsvm` does so by sorting each column's categories into a few groups.
    DATA is a CSV, TSV, Excel or Parquet file. The report says what was read, and how good the model is on held-out
    rows beside logistic regression.

    \b
    Examples:
      optrank fit ranker leads.csv --target bought --out model.json
      optrank fit ranker leads.xlsx --target status --positive won --tune --out model.json
      optrank fit clsvm loans.csv --target default --categorical region --set n_clusters=3 --out groups.json
    """
    from optrank.cli.estimators import fit_with_progress, make
    from optrank.cli.quality import cross_validate
    from optrank.tables import read_table

    options.check_output(out, data)
    if "time_limit" in settings:
        raise click.UsageError("Give the time limit as --time-limit.")
    estimator = make(ESTIMATORS[kind] + "CV" * tune, settings, {"solver": solver, "random_state": seed})
    table = read_table(data, target, **columns, **reading)
    report = _reading(table)
    if not as_json:
        _print_reading(report)

    # The folds together get as much time as the model itself.
    deadline, limit = time.monotonic() + time_limit, time_limit / (2 if folds > 1 else 1)
    fit_with_progress(estimator, table.X, table.y, "Tuning" if tune else "Fitting", limit)
    estimator.schema_ = table.schema
    tuned = getattr(estimator, "best_params_", {})
    plain = make(ESTIMATORS[kind], tuned, estimator.get_params())
    report |= _model(estimator) | {"tuned": tuned, "quality": cross_validate(plain, table, folds, seed, deadline)}
    estimator.save(out)
    if as_json:
        print_json(report | {"out": out})
    else:
        _print_model(estimator, report, out)


def _reading(table: "Table") -> dict[str, Any]:
    assert table.y is not None
    return {
        "rows": len(table.X),
        "target": table.schema.target,
        "positive": table.schema.labels[1],
        "negative": table.schema.labels[0],
        "positives": int(table.y.sum()),
        "numeric": table.numeric,
        "categorical": table.categorical,
        "left_out": table.left_out,
        "notes": table.notes,
    }


def _model(estimator: Any) -> dict[str, Any]:
    facts = ("problem", "status", "objective", "bound", "gap", "solver", "seconds")
    report = {"estimator": type(estimator).__name__} | {name: getattr(estimator.result_, name) for name in facts}
    if not hasattr(estimator, "clusters_"):
        return report | {"ranking_vectors": len(estimator.alpha_)}
    groups = [
        {"column": column, "weight": weight, "categories": members}
        for column, clusters in estimator.clusters_.items()
        for weight, members in zip(estimator.cluster_weights_[column], clusters, strict=True)
        if members
    ]
    return report | {"complexity": estimator.complexity_, "groups": groups}


def _print_reading(report: dict[str, Any]) -> None:
    negatives = report["rows"] - report["positives"]
    print_facts(
        {
            "rows": f"{report['rows']:,}",
            "positive": f"{report['target']} = {report['positive']} ({report['positives']:,} rows), "
            f"against {report['negative']} ({negatives:,})",
            "numbers": ", ".join(report["numeric"]),
            "categories": ", ".join(report["categorical"]),
            "notes": "\n".join(report["notes"]),
        }
    )


def _print_model(estimator: Any, report: dict[str, Any], out: Path) -> None:
    import numpy as np

    if hasattr(estimator, "summary"):
        worded = copy(estimator)  # with the file's words for 0 and 1
        worded.classes_ = np.array(estimator.schema_.labels)
        click.echo(f"\n{worded.summary()}")
    click.echo()
    if quality := report["quality"]:
        print_table(
            {
                f"held out, {row['folds']} folds": row["model"],
                "AUC": f"{row['auc']:.3f} ± {row['auc_spread']:.3f}",
                "accuracy": f"{row['accuracy']:.1%}",
            }
            for row in quality
        )
        if report["tuned"]:
            click.echo("The parameters were chosen on these same rows, so the first line is a little optimistic.")
        click.echo()
    print_facts(
        {
            "tuned": ", ".join(f"{name}={cell(value)}" for name, value in report["tuned"].items()),
            "ranking vectors": report.get("ranking_vectors"),
            "solve": f"{report['status']}, gap {report['gap']:.2%}, {report['seconds']:.2f} s",
            "saved": out,
        }
    )
