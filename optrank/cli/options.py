"""Options that several commands share."""

import csv
import json
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
SECONDS = click.FloatRange(min=0)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
target_option = click.option("--target", required=True, metavar="COLUMN", help="The column of labels.")
solver_option = click.option(
    "--solver", default="auto", show_default=True, metavar="NAME", help="One of those that `optrank solvers` lists."
)


def check_output(out: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that has no folder or would replace an input."""
    if out is None:
        return
    if not out.parent.is_dir():
        raise click.UsageError(f"The folder of {out} does not exist.")
    if out.exists() and any(map(out.samefile, inputs)):
        raise click.UsageError(f"{out} is an input, so it cannot be the output too.")


def comma_list(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """The callback of a `multiple=True` option that takes A,B as well. Quote a name that holds a comma."""
    return [name.strip() for row in csv.reader(values, skipinitialspace=True) for name in row if name.strip()]


def settings_option(flag: str, into: str, help: str) -> Callable:
    """An option that takes NAME=VALUE any number of times, and gives a dict."""

    def parse(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
        settings = {}
        for pair in pairs:
            name, equals, text = map(str.strip, pair.partition("="))
            if not equals:
                raise click.BadParameter(f"{pair!r} is not NAME=VALUE.")
            settings[name] = _typed(text)
        return settings

    return click.option(flag, into, multiple=True, callback=parse, metavar="NAME=VALUE", help=help)


def _typed(text: str) -> Any:
    """A number, a JSON list or object, a truth value or None if the text spells one, and otherwise the text."""
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            return parse(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def names_option(flag: str, help: str, *into: str) -> Callable:
    return click.option(flag, *into, multiple=True, callback=comma_list, metavar="A,B", help=help)


def only_given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the library's defaults."""
    return {name: value for name, value in values.items() if value not in (None, [])}


def _gathered(into: str, **options: Callable) -> Callable:
    """A decorator that adds the options, and hands those given to the command as one dict."""

    def decorate(command: Callable) -> Callable:
        @wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {name: arguments.pop(name) for name in options}
            return command(**arguments, **{into: only_given(values)})

        for option in reversed(options.values()):
            gather = option(gather)
        return gather

    return decorate


# How a file is written: the command receives `reading`, a dict of keywords for read_table.
reading_options = _gathered(
    "reading",
    separator=click.option("--separator", metavar="CHAR", help="What separates cells, or 'tab'.  [default: found]"),
    decimal=click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: found]"),
    encoding=click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250."),
    header=click.option("--header", type=click.IntRange(min=1), metavar="LINE", help="The line of column names."),
    sheet=click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    missing=names_option("--missing", "Words that stand for a missing value."),
)

# What its columns mean: the command receives `columns`, a dict of keywords for read_table.
column_options = _gathered(
    "columns",
    positive=click.option("--positive", metavar="LABEL", help="The label to rank first.  [default: yes, true or 1]"),
    categorical=names_option("--categorical", "Columns to take as categories."),
    numeric=names_option("--numeric", "Columns to take as numbers."),
    ignore=names_option("--ignore", "Columns to leave out."),
)
