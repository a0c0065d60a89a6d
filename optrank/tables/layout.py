"""Where the table lies in a file: its header, its columns, and the rows that are no data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optrank.errors import DataError, unknown
from optrank.tables.cells import Block, blank, key, keys, matches, tidy
from optrank.tables.notes import count, some
from optrank.tables.numbers import find_unit, is_number, parse, without

HEAD = 100  # the rows in which the header is looked for
FOOT = 10  # the last rows, in which a row of totals is looked for
MAX_COLUMNS = 50_000
TOTAL = r"\s*((grand )?totals?|totale|totaal|sum|summe|gesamt):?\s*"


@dataclass
class Sheet:
    """A table that is being read: its header, and the blocks of rows below it."""

    header: list[str]
    source: Iterable[Block]
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise DataError(f"The table has {len(self.header):,} columns, and the limit is {MAX_COLUMNS:,}.")
        self.names = [tidy(name) or f"column {j + 1}" for j, name in enumerate(self.header)]
        self._alike: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            self._alike.setdefault(key(name), []).append(j)

    @property
    def headless(self) -> bool:
        """Whether the supposed header looks like a row of data."""
        return is_number(pa.array(self.header)).mean() > 0.5

    def places(self, name: str) -> list[int]:
        """The columns of exactly this name, or else those whose name is another spelling of it."""
        alike = self._alike.get(key(name), [])
        return [j for j in alike if self.names[j] == tidy(name)] or alike

    def place(self, name: str) -> int:
        places = self.places(name)
        if len(places) > 1:
            raise DataError(f"Columns {some(j + 1 for j in places)} are all named {name!r}. Rename all but one.")
        if not places and self.headless:
            raise DataError(f"There is no column {name!r}, and no line of column names: add one, or give --header.")
        if not places:
            raise DataError(unknown("column", name, self.names))
        return places[0]

    def blocks(self) -> Iterator[Block]:
        """The rows of data, without empty rows and a row of totals."""
        empty: list[int] = []
        previous: list[Block] = []
        rows = 0
        for block in self.source:
            filled = np.zeros(len(block), bool)
            for cells in block.columns:
                if not filled.all():
                    filled |= ~blank(cells)
            empty += block.lines[~filled].tolist()
            block = block.where(filled)
            if line := _line_of_totals(previous, block, all_rows=rows == sum(map(len, previous))):
                self.notes.append(f"Left out the row of totals on line {line}.")
                block = block.where(block.lines != line)
            if len(block):
                rows, previous = rows + len(block), [block]
                yield block
        if not rows:
            raise DataError("The table has no rows below its header.")
        if empty:
            self.notes.append(f"Skipped {count(len(empty), 'empty row')} (line {some(empty)}).")


def _line_of_totals(previous: list[Block], block: Block, all_rows: bool) -> int | None:
    """The line of a row at the block's foot that alone is called a total, and is one in some column."""
    feet = matches(pa.concat_arrays([cells[-FOOT:] for cells in block.columns]), TOTAL)
    for j in np.flatnonzero(feet.reshape(len(block.columns), -1).any(axis=1)):
        line, *others = block.lines[matches(block.columns[j], TOTAL)]
        if others:  # a category
            continue
        rows = Block.joined([*previous, block.where(block.lines <= line)])
        columns = (without(cells, find_unit(cells)) for cells in rows.columns)
        if len(rows) > 2 and any(_ends_in_sum(parse(cells, mark), all_rows) for cells in columns for mark in ".,"):
            return int(line)
    return None


def _ends_in_sum(numbers: NDArray[np.float64], all_rows: bool) -> bool:
    """Of a long file only the last rows are at hand, and there a total is more than all of them together."""
    above, total = numbers[:-1], numbers[-1]
    if not all_rows and abs(total) > np.nansum(np.abs(above)) > 0:
        return True
    return bool(total and np.isclose(np.nansum(above), total, rtol=1e-3))


def shared_names(rows: Iterable[Sequence[str]], expected: Sequence[str]) -> list[int]:
    """How many of the expected names each row holds."""
    wanted = set(map(key, expected))
    return [len(wanted & keys(row)) for row in rows]


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int:
    """The first row with the most of the expected names, or else the first that is as full as any."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    if not any(filled):
        raise DataError("The file is empty.")
    fullest = max(filled)
    scores = [(names, 2 * n > fullest) for names, n in zip(shared_names(rows, expected), filled, strict=True)]
    if max(scores)[0]:
        return scores.index(max(scores))
    # A column of row numbers often has no name.
    return next(i for i, n in enumerate(filled) if n and n + (not rows[i][0].strip()) >= fullest)


def choose_header(
    rows: Sequence[Sequence[str]], lines: Sequence[int], expected: Sequence[str], line: int | None
) -> tuple[int, list[str]]:
    """The header's place among the rows, and a note on what stands above it."""
    if line is not None and line not in lines:
        raise DataError(f"--header is {line}, but no row starts on that line.")
    place = find_header(rows, expected) if line is None else lines.index(line)
    above = [text for row in rows[:place] if (text := " ".join(row).strip())]
    return place, [f"The header is on line {lines[place]}. Skipped above it: {some(above)}."] if above else []
