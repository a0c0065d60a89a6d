"""Opening a table, whatever its format."""

import csv
import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from optrank.errors import DataError, unknown
from optrank.tables.cells import Block
from optrank.tables.delimited import open_delimited
from optrank.tables.layout import HEAD, Sheet, choose_header, shared_names
from optrank.tables.notes import some
from optrank.tables.numbers import unambiguous


@contextmanager
def open_sheet(
    path: str | PathLike[str],
    expected: Sequence[str] = (),
    *,
    separator: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
) -> Iterator[Sheet]:
    """Open a table. The `expected` column names help to find its sheet and header. Errors gain the file's name."""
    with ExitStack() as stack:
        file: Any = stack.enter_context(open(path, "rb"))
        try:
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(file))
            if file.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield _read_workbook(file, expected, header, sheet)
            elif file.peek(5).startswith(b"PAR1\x15"):
                yield _read_parquet(file)
            else:
                yield stack.enter_context(open_delimited(file, expected, separator, encoding, header))
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        except UnicodeError as error:
            raise DataError(f"{path}: This is no table, or its encoding needs --encoding ({error}).") from None
        except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error, pa.ArrowException) as error:
            raise DataError(f"{path}: The file is damaged, or is no table ({error}).") from None


def _read_workbook(file: IO[bytes], expected: Sequence[str], header: int | None, name: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise DataError(unknown("sheet", name, book.sheet_names))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in ([name] if name else book.sheet_names)
        }
    except CalamineError as error:
        raise DataError(f"The file is damaged, or is no workbook ({error}).") from None

    def merit(title: str) -> tuple[int, bool]:
        head = [list(map(str, row)) for row in sheets[title][:HEAD]]
        tabular = sum(sum(map(bool, row)) > 1 for row in head) > 1
        return max(shared_names(head, expected), default=0), tabular

    best = max(map(merit, sheets))
    title, *others = (title for title in sheets if merit(title) == best)
    if others and best[1]:
        raise DataError(f"The sheets {some([title, *others], 10)} all hold a table. Choose one with --sheet.")
    rows = [list(map(_cell_text, row)) for row in sheets[title]]
    place, notes = choose_header(rows[: HEAD + (header or 0)], range(1, len(rows) + 1), expected, header)
    block = Block.of_rows(rows[place + 1 :], range(place + 2, len(rows) + 1), len(rows[place]))
    return Sheet(rows[place], [block], None, [f"Read the sheet {title!r}.", *notes] if len(sheets) > 1 else notes)


def _cell_text(value: object) -> str:
    return unambiguous(repr(value).removesuffix(".0")) if isinstance(value, float) else str(value)


def _read_parquet(file: IO[bytes]) -> Sheet:
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file, pre_buffer=False)

    def blocks() -> Iterator[Block]:
        line = 2  # as in the same table saved as CSV
        for batch in table.iter_batches(use_threads=False):
            yield Block([_column_text(column) for column in batch.columns], line + np.arange(len(batch)))
            line += len(batch)

    return Sheet(table.schema_arrow.names, blocks())


def _column_text(column: pa.Array) -> pa.Array:
    try:
        cells = pc.cast(column, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structures and bytes
        cells = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    cells = cells.fill_null("")
    return unambiguous(cells) if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type) else cells
