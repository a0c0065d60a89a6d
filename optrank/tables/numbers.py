"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, $12 and 7%."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from optrank.errors import DataError, OptionError
from optrank.tables.cells import blank, holds, matches, raw

OTHER = {".": ",", ",": "."}
GAPS = " '’\u00a0\u202f"  # between thousands
CURRENCIES = "$€£¥"
MULTIPLES = ["k", "K", "M"]
NO_NUMBER = r"\s*(|n/?a|nan|null|none|#n/a|<na>|\?|-|\.)\s*"  # missing among numbers, though a category elsewhere
SAMPLE = 2000  # the rows that show a file's decimal mark


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{OTHER[mark]}{GAPS}]\d{{2,3}})*[{OTHER[mark]}{GAPS}]\d{{3}})"
    return rf"\s*[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?\s*"


def _plain(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring(cells, "−", "-"))


def is_number(cells: pa.Array) -> NDArray[np.bool_]:
    """Which cells are numbers, with either decimal mark."""
    return matches(_plain(cells), f"{_pattern('.')}|{_pattern(',')}")


def parse(cells: pa.Array, mark: str) -> NDArray[np.float64]:
    """The cells as numbers with this decimal mark, NaN where they are none."""
    cells = _plain(cells)
    cells = pc.if_else(matches(cells, _pattern(mark)), cells, "nan")
    return _cast(pc.replace_substring_regex(cells, f"[{OTHER[mark]}{GAPS}]", ""))


def _cast(cells: pa.Array) -> NDArray[np.float64]:
    cells = pc.replace_substring(cells, ",", ".") if holds(cells, ",") else cells
    empty = np.asarray(pc.binary_length(cells)) == 0
    return np.asarray(pc.cast(pc.if_else(empty, "nan", cells) if empty.any() else cells, pa.float64()))


def plain_numbers(cells: pa.Array, mark: str | None = ".") -> NDArray[np.float64] | None:
    """The usual case, quickly: finite numbers and empty cells, with no mark but this one. Otherwise None."""
    if raw(cells).translate(None, f"0123456789+-eE{mark or ''}".encode()):
        return None
    try:
        values = _cast(cells)
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def unambiguous(text: Any) -> Any:
    """A typed cell's number as text, or an array of them, in which 1.234 is 1.2340 and so cannot mean 1234."""
    pattern = r"^(-?[1-9]\d{0,2}\.\d{3})$"
    if isinstance(text, str):
        return text + "0" if text[-4:-3] == "." and re.match(pattern, text) else text
    return pc.replace_substring_regex(text, pattern, r"\10")


def find_unit(cells: pa.Array) -> str:
    """The currency, percent sign or unit that stands beside most of the numbers, if there is one."""
    found = pc.extract_regex(
        cells[:SAMPLE], r"^[\s+-]*(?P<before>\p{Sc}?)[\s+-]*\d[\d.,' \x{a0}\x{202f}]*(?P<after>\D*)$"
    )
    units = [(parts["before"] + parts["after"]).strip() for parts in found.drop_null().to_pylist()]
    return max(dict.fromkeys(units), key=units.count, default="")


def find_currency(cells: pa.Array) -> str:
    """A currency is only a way of showing a number, so a new file may have one where the training file had none."""
    return unit if holds(cells, CURRENCIES) and (unit := find_unit(cells)) in list(CURRENCIES) else ""


def without(cells: pa.Array, unit: str) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, "")) if unit else cells


def marks_shown(columns: Iterable[pa.Array]) -> set[str]:
    """The decimal marks that some cell proves, being a number with that mark and not with the other."""
    shown: set[str] = set()
    for cells in columns:
        if holds(cells, "," if shown == {"."} else ".,"):
            point, comma = (matches(_plain(cells), _pattern(mark)) for mark in ".,")
            shown |= {mark for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}
    return shown


class Notation:
    """Reads a file's numbers. Only a cell like 1.234 needs the decimal mark, and it is never guessed for one."""

    def __init__(self, decimal: str | None, missing: list[str]) -> None:
        if decimal not in (None, ".", ","):
            raise OptionError(f"decimal must be '.' or ',', not {decimal!r}.")
        self.mark, self.given = decimal, decimal is not None
        # A number that stands for a missing value does so however a cell spells it: -999, -999.000 or -9.99E+02.
        self.missing = parse(pa.array(missing, pa.string()), decimal or ".")

    def learn(self, columns: Iterable[tuple[pa.Array, str]], separator: str | None) -> None:
        """Take the mark from the numeric columns and their units, unless the user gave it."""
        if self.given:
            return
        samples = [without(cells[:SAMPLE], unit) for cells, unit in columns]
        if shown := marks_shown(samples):
            self.mark = shown.pop() if len(shown) == 1 else None
        elif self.mark is None and separator != ";" and not any(holds(cells, ",") for cells in samples):
            self.mark = "."

    def read(self, name: str, cells: pa.Array, unit: str, lines: NDArray, advice: str = "") -> NDArray[np.float64]:
        """A column's numbers, NaN where one is missing. A cell that is neither raises, with the advice."""
        values = self._bare(name, without(cells, unit), lines, advice)
        if len(self.missing):
            values = np.where(np.isin(values, self.missing), np.nan, values)
        if unit not in ("%", *MULTIPLES):
            return values
        # 12% is 0.12, which is how a workbook stores it. A bare 12 could be either, and so could 500 beside 1.5k.
        marked = np.asarray(pc.match_substring(cells, unit))
        if len(bare := np.flatnonzero(~marked & (np.abs(values) > (1 if unit == "%" else 0)))):
            raise DataError(f"Column {name!r} is in {unit}, but line {lines[bare[0]]} lacks the {unit} sign.")
        return np.where(marked, values / 100, values) if unit == "%" else values

    def _bare(self, name: str, cells: pa.Array, lines: NDArray, advice: str) -> NDArray[np.float64]:
        if (values := plain_numbers(cells, self.mark)) is not None:
            return values
        point, comma = parse(cells, "."), parse(cells, ",")
        values = np.where(np.isnan(point), comma, point)
        unread = np.flatnonzero(~np.isfinite(values))
        rest = cells.take(unread)
        if len(stray := unread[~(blank(rest) | matches(rest, NO_NUMBER))]):
            text, more = cells[stray[0]].as_py().strip()[:60], f" (and {len(stray) - 1:,} more)" * (len(stray) > 1)
            raise DataError(
                f"Column {name!r} holds numbers, but line {lines[stray[0]]} has {text!r}{more}. Correct it, or give "
                f"--missing {text!r} if it stands for a missing value{advice}."
            )
        if len(open_ := np.flatnonzero(np.abs(point - comma) > 0)):
            shown = set() if self.given else marks_shown([cells])
            mark = self.mark if not shown else shown.pop() if len(shown) == 1 else None
            if mark is None:
                i = open_[0]
                raise DataError(
                    f"{cells[i].as_py().strip()!r} in column {name!r}, line {lines[i]}, can mean {point[i]:g} or "
                    f"{comma[i]:g}. Give --decimal . for the first, or --decimal , for the second."
                )
            values[open_] = (point if mark == "." else comma)[open_]
        return values
