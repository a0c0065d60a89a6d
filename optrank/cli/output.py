"""What commands print. Results go to standard output; progress and messages go to standard error."""

import json
import math
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from numbers import Real
from typing import Any

import click

from optrank.terminal import is_watched, progress


class Exit(IntEnum):
    """The exit codes."""

    OK = 0
    FAILED = 1
    USAGE = 2
    NO_ANSWER = 3
    REFUSED = 4


def say(message: object) -> None:
    """Print a message on standard error."""
    click.echo(message, file=sys.stderr)


def print_json(value: object) -> None:
    click.echo(json_text(value))


def json_text(value: object) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(_plain(value), indent=2, default=str)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: object) -> str:
    """A value as people read it in a table."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return "" if value is None else str(value)


def print_table(rows: Iterable[Mapping[str, object]], formats: Mapping[str, str] | None = None) -> None:
    """Print rows as aligned columns, numbers to the right. `formats` maps a column to a spec such as ".2f"."""
    rows = list(rows)
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        spec = (formats or {}).get(name)
        texts = [name, *(format(value, spec) if spec and cell(value) else cell(value) for value in values)]
        align = str.rjust if any(isinstance(value, Real) and cell(value) for value in values) else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    if lines := ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]:
        click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def print_facts(facts: Mapping[str, object]) -> None:
    """Print a name and its value on each line, leaving out empty values."""
    shown = {name: cell(value) for name, value in facts.items() if cell(value)}
    width = max(map(len, shown), default=0)
    for name, text in shown.items():
        click.echo(f"{click.style(name.ljust(width), bold=True)}  {textwrap.indent(text, ' ' * (width + 2)).lstrip()}")


@contextmanager
def solver_progress(title: str, shown: bool = True) -> Iterator[Callable[[Any], None] | None]:
    """Yield a solver's callback that shows the objective, the bound and the gap, or None if nobody would see it."""
    if not (shown and is_watched()):
        yield None
        return
    with progress(title) as update:

        def callback(step: Any) -> None:
            point = "no point yet" if step.objective is None else f"objective {step.objective:.6g}  gap {step.gap:.2%}"
            update(f"{point}  bound {step.bound:.6g}")

        yield callback
