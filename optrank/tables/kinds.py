"""What a column holds: numbers, categories, or nothing to learn from."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from optrank.tables.cells import holds, matches
from optrank.tables.notes import count, some
from optrank.tables.numbers import NO_NUMBER, SAMPLE, find_unit, is_number, parse, plain_numbers, without

FEW = 10  # so many distinct values may well be the levels of a scale
MANY = 20  # among so many rows, values that all differ are no accident

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\pL*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    rf"|\d\d?\.?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
DATE = rf"(\pL+, )?({_DAY})([T, ]+\d\d?:\d\d.*)?"
ROW_LABELS = r"column 1|Unnamed: \d+|__index_level_\d+__"  # what the index of a data frame is saved as
NUMBERING = r"no|nr|num|key|code|index|row|.*(number|nummer)|.*[^ab]id"  # a last word: userid, but not paid or bid
CODE = r"0\d+|\d{16,}"  # digits that would not survive as a number


@dataclass
class Kind:
    """The verdict on a column: "number", "category" or "unused", and the reason wherever it is not obvious."""

    name: str
    reason: str = ""
    unit: str = ""


def judge(name: str, cells: pa.Array) -> Kind:
    """Decide from a column's name and cells. Numbers with stray words count as numbers, so that reading them fails."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    named_id = bool({"id", "uuid", "guid"} & {*words[:1], *words[-1:]})
    if not (named_id or re.fullmatch(ROW_LABELS, name)) and _are_measurements(cells):
        return Kind("number")
    filled = pc.utf8_trim_whitespace(cells)
    if (empty := np.asarray(pc.binary_length(filled)) == 0).any():
        filled = filled.filter(~empty)
    tally = filled.value_counts()
    values, counts = tally.field("values"), np.asarray(tally.field("counts"))
    if not len(values):
        return Kind("unused", "it is empty")
    if len(values) == 1 and len(filled) == len(cells):
        return Kind("unused", "it has one value only")
    mostly_distinct = 2 * len(values) > len(filled)
    if named_id and len(values) > 2:
        return (
            Kind("unused", "it is an identifier") if mostly_distinct else Kind("category", "its name says it is an id")
        )
    if re.fullmatch(ROW_LABELS, name) and len(values) == len(cells):
        return Kind("unused", "it is an identifier")
    if len(values) == 1:
        return Kind("category", "it has one value and empty cells")

    if (numbers := plain_numbers(values)) is not None:
        kind = Kind("number")
    elif counts[matches(values, DATE)].sum() > len(filled) / 2:
        return Kind("unused", "it holds dates")
    else:
        kind = _judge_text(values, counts)
    if kind.name == "number" and (codes := matches(values, CODE)).any():
        kind = Kind("category", f"it holds codes such as {values[codes.argmax()].as_py()!r}")
    all_distinct = len(values) == len(cells)
    if kind.name == "category" and ((all_distinct and len(values) > 2) or (mostly_distinct and len(values) > MANY)):
        return Kind("unused", f"it is an identifier or free text, with {count(len(values), 'distinct value')}")
    if kind.name != "number":
        return kind
    numbers = parse(values, ".") if numbers is None else numbers
    whole = np.isfinite(numbers).all() and not (numbers % 1).any()
    return _judge_integers(words, numbers, len(filled)) if whole else kind


def _are_measurements(cells: pa.Array) -> bool:
    """Plain numbers with differing fractions, and no codes. Their values are mostly distinct, and slow to count."""
    if not holds(cells[:SAMPLE], ".") or (numbers := plain_numbers(cells)) is None:
        return False
    fractions = numbers[np.floor(numbers) < numbers]
    whole = cells.filter(np.floor(numbers) == numbers)
    return len(fractions) > 1 and fractions.min() < fractions.max() and not matches(whole, CODE).any()


def _judge_text(values: pa.Array, counts: np.ndarray) -> Kind:
    unit = find_unit(values)
    number = is_number(without(values, unit))
    if unit[-1:].isalnum() and number.sum() <= FEW:  # 3G, 4G and 5G are categories
        unit, number = "", is_number(values)
    if not number.any():
        return Kind("category")
    word = ~number & ~matches(values, NO_NUMBER)
    rare_words = counts[word].sum() <= max(2, 0.05 * counts.sum()) and counts[word].sum() < counts[number].sum()
    if rare_words or word.sum() <= FEW < number.sum():
        return Kind("number", f"its unit is {unit}" if unit else "", unit)
    return Kind("category", f"it mixes numbers with words such as {some(values.filter(word)[:2].to_pylist())}")


def _judge_integers(words: list[str], numbers: np.ndarray, rows: int) -> Kind:
    """`numbers` are the distinct values, in order of first appearance."""
    # A spreadsheet counts days: these are 1954 to 2064 under a telling name, and otherwise 2000 to 2039.
    first, last = (20_000, 60_000) if {"date", "datum", "day"} & {*words} else (36_526, 51_135)
    if first <= numbers.min() and numbers.max() <= last:
        return Kind("unused", "it seems to hold a spreadsheet's dates; if not, give --numeric")
    month, day = np.divmod(numbers % 10_000, 100)
    if ((numbers > 1900_00_00) & (numbers < 2100_00_00) & (month > 0) & (month <= 12) & (day > 0) & (day <= 31)).all():
        return Kind("unused", "it holds dates")
    if len(numbers) >= 0.95 * rows:
        named = re.fullmatch(NUMBERING, "".join(words[-1:]))
        rising = len(numbers) == rows > 3 and (np.diff(numbers) == 1).all()
        dense = rows >= MANY and np.ptp(numbers) < 1.5 * rows
        long = rows >= MANY and numbers.min() >= 1e7 and numbers.max() < 10 * numbers.min()
        if named or rising or dense or long:
            return Kind("unused", "it is an identifier")
        if rows >= MANY or numbers.min() >= 1000:
            return Kind("number", "its values hardly repeat, so give --ignore if it is an identifier")
    return Kind("number")
