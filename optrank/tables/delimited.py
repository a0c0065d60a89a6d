"""CSV, TSV and their kin."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from optrank.errors import DataError, OptionError
from optrank.tables.cells import Block, holds
from optrank.tables.encoding import EXAMINED, encoding_of
from optrank.tables.layout import HEAD, Sheet, choose_header, shared_names
from optrank.tables.notes import count, some

SEPARATORS = "\t;|, "  # among equals the first wins, since commas and spaces also occur inside cells
BLOCK = 1 << 20  # characters read at once
MAX_LINE = 1 << 22


@contextmanager
def open_delimited(
    file: IO[bytes], expected: Sequence[str], separator: str | None, encoding: str | None, header: int | None
) -> Iterator[Sheet]:
    notes = []
    if encoding is None:
        encoding = encoding_of(file.read(EXAMINED))
        file.seek(0)
        if codecs.lookup(encoding).name == "cp1252":
            notes.append("Read the text as Western European (cp1252). If names look wrong, give --encoding.")
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise OptionError(f"Unknown encoding {encoding!r}.") from None
    with text:
        yield _sheet(text, expected, separator, header, notes)


def _sheet(
    text: IO[str], expected: Sequence[str], separator: str | None, header: int | None, notes: list[str]
) -> Sheet:
    head = list(islice(_lines(text), HEAD + (header or 0)))
    head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
    if separator is None:
        separator = _separator(head, expected)
    elif separator in ("tab", r"\t"):
        separator = "\t"
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise OptionError(f"--separator must be one character such as ';', or 'tab', not {separator!r}.")

    rows, ends = _sample(head, separator)
    place, above = choose_header(rows, [1, *(end + 1 for end in ends[:-1])], expected, header)
    notes += above
    blocks = _blocks(text, "".join(head[ends[place] :]), ends[place] + 1, rows[place], separator, notes)
    return Sheet(rows[place], blocks, separator, notes)


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise DataError(f"A line is longer than the limit of {MAX_LINE:,} characters.")
        yield line


def _sample(head: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    sample = [(row, reader.line_num) for row in reader]
    return [row for row, _ in sample], [end for _, end in sample]


def _separator(head: list[str], expected: Sequence[str]) -> str:
    """The separator that reveals the expected names, and splits the most rows into equally many cells."""
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):
        return declared[1]

    def merit(separator: str) -> tuple[int, bool, int]:
        rows = _sample(head, separator)[0] if any(separator in line for line in head) else []
        split = [row for row in rows if len(row) > 1]
        names = max(shared_names(split, expected), default=0)
        alike = max(Counter(map(len, split)).values(), default=0)
        return min(names, 2), separator != " " and 2 * alike > sum(map(any, rows)), alike

    merits = {separator: merit(separator) for separator in SEPARATORS}
    # Titles and names hold spaces too, so a space separates only where nothing else does.
    if any(usual for _, usual, _ in merits.values()) or not merits[" "][0]:
        del merits[" "]
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best][:2]) else ";"


def _blocks(
    text: IO[str], start: str, line: int, header: list[str], separator: str, notes: list[str]
) -> Iterator[Block]:
    remarks: list[int] = []
    while chunk := start + text.read(BLOCK) + next(_lines(text), ""):
        start = ""
        block = _regular(chunk, line, len(header), separator)
        if block is None:
            block, line = _irregular(chunk, _lines(text), line, header, separator, remarks)
        else:
            line += len(block)
        yield block
    if remarks:
        notes.append(f"Skipped {count(len(remarks), 'line')} without a separator (line {some(remarks)}).")


def _regular(chunk: str, line: int, width: int, separator: str) -> Block | None:
    """The rows as Arrow reads them, quickly. None unless each line is one whole row with nothing odd in its quotes."""
    if separator == " ":  # of which several in a row count as one
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(pa.scalar(chunk).as_buffer()),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=16 * MAX_LINE),
            pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if '"' in chunk and any(holds(cells, '"\n') for cells in columns):
        return None
    return Block(columns, line + np.arange(len(table)))


def _irregular(
    chunk: str, more: Iterable[str], first: int, header: list[str], separator: str, remarks: list[int]
) -> tuple[Block, int]:
    """The rows, read one by one to the end of the chunk's last, and the line that follows them."""
    own = io.StringIO(chunk).readlines()
    reader = csv.reader(chain(own, more), delimiter=separator, skipinitialspace=True, strict=True)
    named = max((j + 1 for j, name in enumerate(header) if name.strip()), default=0)
    rows, lines = [], []
    while reader.line_num < len(own):
        line = first + reader.line_num
        try:
            row = next(reader)
        except csv.Error as error:
            raise DataError(f'Line {line} has a quote (") that is not closed, or too long a cell: {error}.') from None
        if len(row) == 1 < named and row[0].strip():
            remarks.append(line)
            continue
        if "".join(row[len(header) :]).strip() or (len(row) < named and "".join(row).strip()):
            remedy = "Add the empty ones" if len(row) < named else f"Put quotes around a cell that holds {separator!r}"
            raise DataError(
                f"Line {line} has {len(row)} cells, but the header has {len(header)}. "
                f"{remedy}, or give --separator or --header."
            )
        rows.append(row)
        lines.append(line)
    return Block.of_rows(rows, lines, len(header)), first + reader.line_num
