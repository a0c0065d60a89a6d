"""optrank plot"""

import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optrank.cli import options
from optrank.cli.output import print_json, say
from optrank.errors import DataError, OptionError

if TYPE_CHECKING:
    from optrank.plots.display import Display

MAX_POINTS = 2000  # more cannot be told apart

axes_option = options.names_option("--columns", "The two columns to draw.", "axes")


@click.group()
def plot() -> None:
    """Draw a table, a saved model or a solve.

    \b
    Examples:
      optrank plot scores leads.csv --target bought --out scores.png
      optrank plot clustering leads.csv --target bought --out clustering.png
      optrank plot curves model.json new.csv --out curves.png
      optrank plot groups groups.json --out groups.svg
      optrank plot progress model.json --out progress.png
    """


def picture(draw: Callable) -> Callable:
    """Turn a function that returns a display into a command that writes it to --out."""

    @click.option("--out", type=options.OUTPUT, required=True, help="The picture: .png, .svg or .pdf.")
    @options.json_option
    @wraps(draw)
    def write(out: Path, as_json: bool, **arguments: Any) -> None:
        import matplotlib

        options.check_output(out)
        matplotlib.use("agg")
        draw(**arguments).save(out)
        if as_json:
            print_json({"out": out})

    return write


@plot.command()
@click.argument("data", type=options.INPUT)
@options.target_option
@axes_option
@picture
@options.settings_option("--set", "settings", "A parameter of the ranker, such as gamma=2.")
@options.column_options
@options.reading_options
def scores(data: Path, target: str, axes: list[str], settings: dict, columns: dict, reading: dict) -> "Display":
    """Lines of equal score, with ranking vectors beside an SVM's support vectors.

    Both models are fitted on two numeric columns: by default, the two that rank best on their own.

    \b
    Example:
      optrank plot scores leads.csv --target bought --columns age,income --out scores.png
    """
    from optrank.cli.estimators import fit_with_progress, make
    from optrank.plots import IsoScoreDisplay

    ranker = make("LPRanker", settings)
    X, y, ranker.schema_ = _plane(data, target, axes, columns | reading)
    fit_with_progress(ranker, X, y, "Fitting", ranker.time_limit)
    return IsoScoreDisplay.from_estimator(ranker, X, y)


@plot.command()
@click.argument("data", type=options.INPUT)
@options.target_option
@axes_option
@picture
@options.column_options
@options.reading_options
def clustering(data: Path, target: str, axes: list[str], columns: dict, reading: dict) -> "Display":
    """The steps of local clustering, on two numeric columns.

    \b
    Example:
      optrank plot clustering leads.csv --target bought --columns age,income --out clustering.png
    """
    from optrank.plots import LocalClusteringDisplay

    X, y, schema = _plane(data, target, axes, columns | reading)
    return LocalClusteringDisplay.from_data(X, y, labels=schema.labels)


def _plane(data: Path, target: str, axes: list[str], reading: dict) -> tuple[Any, Any, Any]:
    """The two columns and the labels of the rows to draw, and the table's schema."""
    from sklearn.metrics import roc_auc_score
    from sklearn.utils import resample

    from optrank.tables import read_table
    from optrank.tables.cells import key

    if axes and not len(axes) == len(set(map(key, axes))) == 2:
        raise OptionError("--columns takes two different columns.")
    table = read_table(data, target, numeric=[*axes, *reading.pop("numeric", [])], **reading)
    for note in table.notes:
        say(note)
    X, y = table.X[table.numeric], table.y

    def strength(name: str) -> float:
        return abs(roc_auc_score(y, X[name].fillna(X[name].mean()).fillna(0)) - 0.5)

    names = [name for axis in axes for name in X if key(name) == key(axis)] if axes else list(X)
    if len(names) < 2:
        raise DataError(f"This picture needs two numeric columns besides the target, but has {len(names)}.")
    if len(names) > 2:
        names = sorted(names, key=strength, reverse=True)[:2]
        say(f"Drew {names[0]!r} and {names[1]!r}, which rank best on their own. To choose, give --columns.")
    if len(X) > MAX_POINTS:
        say(f"Drew a sample of {MAX_POINTS:,} of the {len(X):,} rows.")
        X, y = resample(X, y, n_samples=MAX_POINTS, replace=False, stratify=y, random_state=0)
    return X[names], y, table.schema


@plot.command()
@click.argument("models", metavar="MODEL...", type=options.INPUT, nargs=-1, required=True)
@click.argument("data", type=options.INPUT)
@click.option("--target", metavar="COLUMN", help="The column of labels.  [default: the model's]")
@picture
@options.reading_options
def curves(models: tuple[Path, ...], data: Path, target: str | None, reading: dict) -> "Display":
    """ROC and gain curves of saved models on labelled rows.

    Give rows that the models were not fitted on: on their own rows they look better than they are.

    \b
    Example:
      optrank plot curves model.json groups.json new.csv --out curves.png
    """
    from optrank.cli.estimators import input_of
    from optrank.plots import RankingCurvesDisplay
    from optrank.saved import load
    from optrank.tables import open_rows

    axes = None
    for model in models:
        estimator = load(model)
        columns, schema = input_of(estimator)
        if not (labels := target or schema.target):
            raise OptionError(f"{model} was not fitted on a file, so it needs --target.")
        with open_rows(data, columns, schema, **reading) as rows:
            X, y = rows.with_labels(labels)
        for note in rows.notes:
            say(note)
        display = RankingCurvesDisplay.from_estimator(estimator, X, y, name=model.stem, ax=axes)
        axes = display.ax_
    return display


@plot.command()
@click.argument("model", type=options.INPUT)
@options.names_option("--columns", "The columns to draw.  [default: all]")
@picture
def groups(model: Path, columns: list[str]) -> "Display":
    """Each column's groups of categories, with their weights.

    MODEL is a file from `optrank fit clsvm`.

    \b
    Example:
      optrank plot groups groups.json --out groups.png
    """
    from optrank.plots import CategoryGroupsDisplay
    from optrank.saved import load_scorer

    scorer = load_scorer(model)
    if not hasattr(scorer, "clusters_"):
        raise OptionError(f"{model} is a ranker. Only a fitted CLSVM has groups of categories.")
    return CategoryGroupsDisplay.from_estimator(scorer, columns=columns)


@plot.command()
@click.argument("file", type=options.INPUT)
@picture
def progress(file: Path) -> "Display":
    """Objective and bound over time.

    FILE is a saved model, or a result from `optrank solve --out`.

    \b
    Example:
      optrank plot progress model.json --out progress.png
    """
    from optrank.plots import ProgressDisplay
    from optrank.saved import load_scorer

    try:
        solved = json.loads(file.read_bytes())
        trace, title, seconds = solved["trace"], f"{solved['solver']}: {solved['status']}", solved["seconds"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return ProgressDisplay.from_estimator(load_scorer(file))
    return ProgressDisplay(trace, title, seconds).plot()
