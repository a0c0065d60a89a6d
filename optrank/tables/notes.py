"""The wording that the reader's notes and errors share."""

from collections.abc import Iterable, Mapping
from typing import Any


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(values: Iterable[object], shown: int = 3) -> str:
    """The first few values, for a message."""
    listed = [repr(value[:40]) if isinstance(value, str) else str(value) for value in values]
    return ", ".join(listed[:shown]) + (", ..." if len(listed) > shown else "")


def missing_values(counts: Mapping[Any, int]) -> list[str]:
    """The note on each column's number of missing values, if there are any."""
    gaps = [f"{number:,} in {name!r}" for name, number in counts.items() if number]
    return [f"Missing values: {', '.join(gaps)}."] if gaps else []
