"""The input's rows with a score, a rank and a label. A rank needs every score, so the rows wait in a file."""

import json
from array import array
from collections.abc import Iterator
from io import BufferedRandom

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from optrank.tables.cells import Block, holds, key, matches, raw
from optrank.tables.numbers import plain_numbers
from optrank.tables.writing import FORMULA, SIGNED_NUMBER

ADDED = ["score", "rank", "predicted"]
ROWS = 1 << 16  # written at once
UNESCAPED = bytes(range(32, 127)).translate(None, b'"\\')  # what JSON holds as it is


class ScoredRows:
    """Collects blocks of rows and their scores, then writes them as CSV or JSON.

    Memory holds one block and a few numbers a row.
    """

    def __init__(self, spool: BufferedRandom, header: list[str], labels: list[str], as_json: bool) -> None:
        self.spool, self.as_json = spool, as_json
        self.header = _own_names(header, as_json)
        self.labels = self._cells(pa.array(labels))
        self.scores, self.starts = array("d"), array("q", [0])  # these grow in place

    def _cells(self, cells: pa.Array) -> pa.Array:
        return _json_cells(cells) if self.as_json else _csv_cells(cells)

    def _members(self, names: list[str], columns: list[pa.Array]) -> pa.Array:
        if self.as_json:
            columns = [_join(f"{json.dumps(name)}:", cells) for name, cells in zip(names, columns, strict=True)]
        return pc.binary_join_element_wise(*columns, ",")

    def add(self, block: Block, scores: NDArray[np.float64]) -> None:
        rows = self._members(self.header, [self._cells(cells) for cells in block.columns])
        self.spool.write(raw(rows))
        self.starts.frombytes((self.starts[-1] + np.cumsum(pc.binary_length(rows), dtype=np.int64)).tobytes())
        self.scores.frombytes(scores.tobytes())

    def text(self, best_first: bool = False, top: int | None = None) -> Iterator[bytes]:
        """The output in pieces of UTF-8: all rows in the input's order, or the best first."""
        scores, starts = np.asarray(self.scores), np.asarray(self.starts)
        ranks = _ranks(scores)
        order = ranks.argsort(kind="stable")[:top] if best_first else np.arange(len(scores))

        yield b"[" if self.as_json else ",".join(_csv_cells(pa.array(self.header + ADDED)).to_pylist()).encode() + b"\n"
        for first in range(0, len(order), ROWS):
            chosen = order[first : first + ROWS]
            numbers = [pc.cast(pa.array(values[chosen]), pa.string()) for values in (scores, ranks)]
            added = self._members(ADDED, [*numbers, self.labels.take((scores[chosen] > 0).astype(np.int8))])
            opening, closing = (",\n{", "}") if self.as_json else ("", "\n")
            piece = raw(_join(opening, self._read(starts, chosen), ",", added, closing))
            yield piece[1:] if self.as_json and first == 0 else piece
        yield b"\n]\n" if self.as_json else b""

    def _read(self, starts: NDArray[np.int64], rows: NDArray[np.intp]) -> pa.Array:
        """These rows from the spool, with one read for each run of consecutive ones."""
        breaks = np.flatnonzero(np.diff(rows) != 1)
        begins, ends = starts[rows[np.append(0, breaks + 1)]], starts[rows[np.append(breaks, -1)] + 1]
        self.spool.flush()
        file, pieces = self.spool.raw, []  # a buffer would be refilled for each row that is out of order
        for begin, end in zip(begins.tolist(), ends.tolist(), strict=True):
            file.seek(begin)
            pieces.append(file.read(end - begin))
        offsets = np.append(0, np.cumsum(starts[rows + 1] - starts[rows])).astype(np.int32)
        return pa.StringArray.from_buffers(len(rows), pa.py_buffer(offsets), pa.py_buffer(b"".join(pieces)))


def _own_names(header: list[str], as_json: bool) -> list[str]:
    """The input's names, with "input_" before those that are ours. JSON would lose all but one column of a name."""
    names = []
    taken, first = set(header), {name: j for j, name in reversed(list(enumerate(header)))}
    for j, name in enumerate(header):
        if key(name) in ADDED or (as_json and first[name] < j):
            while name in taken:
                name = f"input_{name.strip()}"
            taken.add(name)
        names.append(name)
    return names


def _ranks(scores: NDArray[np.float64]) -> NDArray[np.uint32]:
    """1 for the highest score. Equal scores share the best of their ranks."""
    order = scores.argsort()[::-1]
    places, ranks = np.ones(len(scores), np.uint32), np.empty(len(scores), np.uint32)
    for first in range(0, len(scores), ROWS):
        lower = first + 1 + np.flatnonzero(np.diff(scores[order[first : first + ROWS + 1]]))
        places[lower] = lower + 1
    ranks[order] = np.maximum.accumulate(places, out=places)
    return ranks


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _csv_cells(cells: pa.Array) -> pa.Array:
    """`as_text` and CSV's quoting, for a whole column."""
    if holds(cells, "=+-@") and not _all_numbers(cells) and (formula := matches(cells, FORMULA)).any():
        cells = pc.if_else(formula & ~matches(cells, SIGNED_NUMBER), _join("'", cells), cells)
    # A spreadsheet may split at semicolons and tabs too.
    if holds(cells, '",;\t\n\r'):
        quoted = _join('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(pc.match_substring_regex(cells, '[",;\t\n\r]'), quoted, cells)
    return cells


def _all_numbers(cells: pa.Array) -> bool:
    return plain_numbers(cells[:10]) is not None and plain_numbers(cells) is not None


def _json_cells(cells: pa.Array) -> pa.Array:
    if not raw(cells).translate(None, UNESCAPED):
        return _join('"', cells, '"')
    encoded = cells.dictionary_encode()
    return pa.array(map(json.dumps, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
