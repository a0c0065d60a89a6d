"""Every format is first read as text, in Arrow arrays, so that all formats mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


@dataclass
class Block:
    """Consecutive rows of a file: the cells of each column, and each row's line in the file."""

    columns: list[pa.Array]
    lines: NDArray[np.intp]

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Iterable[int], width: int) -> Self:
        columns = [pa.array([row[j] if j < len(row) else "" for row in rows], pa.string()) for j in range(width)]
        return cls(columns, np.fromiter(lines, np.intp))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        columns = [pa.concat_arrays(parts) for parts in zip(*(block.columns for block in blocks), strict=True)]
        return cls(columns, np.concatenate([block.lines for block in blocks]))

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: NDArray[np.bool_]) -> Self:
        return self if keep.all() else type(self)([cells.filter(keep) for cells in self.columns], self.lines[keep])


def raw(cells: pa.Array) -> bytes:
    """The text of all the cells, end to end."""
    _, offsets, data = cells.buffers()
    first, last = np.frombuffer(offsets, np.int32)[[cells.offset, cells.offset + len(cells)]]
    return data[first:last].to_pybytes() if last > first else b""


def holds(cells: pa.Array, characters: str) -> bool:
    """Whether any cell holds any of the characters. Far quicker than a pattern, so it guards the slow paths."""
    text = raw(cells)
    return any(character.encode() in text for character in characters)


def matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells the pattern matches whole, in any letter case."""
    return np.asarray(pc.match_substring_regex(cells, f"(?is)^(?:{pattern})$"))


def blank(cells: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(pc.utf8_trim_whitespace(cells))) == 0


def emptied(cells: pa.Array, words: list[str]) -> pa.Array:
    """The cells, with those that are one of the words made empty. The word -999 covers -999.0 too."""
    if not words:
        return cells
    spellings = [*words, *(tidy(word) + zeros for word in words for zeros in ("", ".0", ",0", ".00", ",00"))]
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(spellings)), "", cells)


def distinct(cells: pa.Array) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct cells, tidied, in order of first appearance, and each row's place among them."""
    encoded = cells.dictionary_encode()
    place: dict[str, int] = {}
    places = [place.setdefault(tidy(text), len(place)) for text in encoded.dictionary.to_pylist()]
    return list(place), np.array(places, np.intp)[np.asarray(encoded.indices)]


def tidy(text: str) -> str:
    """Text without the differences that saving causes: stray spaces, split accents, and 3.0 for 3."""
    text = " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
    return whole[1] if text[-1:] == "0" and (whole := re.fullmatch(r"(-?\d+)[.,]00?", text)) else text


def likeness(category: str) -> str:
    """What is left of a tidy category once letter case, the width of letters and a closing full stop are set aside."""
    return unicodedata.normalize("NFKC", category).casefold().removesuffix(".")


def key(name: str) -> str:
    """What is left of a column's name once letter case and the spelling of spaces are set aside."""
    return _folded(tidy(name))


def keys(names: Iterable[str]) -> set[str]:
    """The keys of a whole row at once, for the search of the header. Here 3.0 is not 3."""
    return set(_folded("\0".join(names)).split("\0"))


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).casefold().replace("_", "").split())
