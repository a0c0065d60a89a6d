"""Rows to score: a file read block by block, each column as it was read in training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from optrank.errors import DataError
from optrank.features import Category, Columns, Name
from optrank.tables.cells import Block, distinct, emptied, likeness, tidy
from optrank.tables.files import open_sheet
from optrank.tables.labels import labelled, read_labels
from optrank.tables.layout import Sheet
from optrank.tables.notes import count, missing_values, some
from optrank.tables.numbers import Notation, find_currency
from optrank.tables.table import Schema


class NewRows:
    """Iterates over a file's blocks, each with its features. `notes` are complete once the last is read."""

    def __init__(self, sheet: Sheet, columns: Columns, schema: Schema, notation: Notation) -> None:
        self.sheet, self.columns, self.schema, self.notation = sheet, columns, schema, notation
        self.header, self.notes = sheet.header, sheet.notes
        self.places = self._places()
        self.unseen: dict[Name, Counter[str]] = defaultdict(Counter)
        self.gaps: Counter[Name] = Counter()

    def _places(self) -> dict[Name, int]:
        names = self.columns.names
        if names == list(range(len(names))):
            if len(self.header) != len(names) or (self.sheet.headless and self.header != list(map(str, names))):
                raise DataError(
                    f"The model was fitted without column names, so the table needs a line of names and exactly the "
                    f"model's {len(names)} columns, in order."
                )
            return {j: j for j in range(len(names))}
        if len(absent := [name for name in names if not self.sheet.places(str(name))]) > 1:
            raise DataError(f"The model needs the columns {some(absent, 10)}. The table has {some(self.header, 10)}.")
        return {name: self.sheet.place(str(name)) for name in names}

    def __iter__(self) -> Iterator[tuple[Block, pd.DataFrame]]:
        for block in self.sheet.blocks():
            yield block, self._features(block)
        self._sum_up()

    def with_labels(self, target: str) -> tuple[pd.DataFrame, NDArray[np.int64]]:
        """All rows that have a label, at once: their features, and 1 where the label is the model's positive one."""
        at = self.sheet.place(target)
        block = Block.joined(list(self.sheet.blocks()))
        block.columns[at] = emptied(block.columns[at], self.schema.missing)
        block = labelled(block, at, self.notes)
        negative, positive = self.schema.labels
        only_two = negative != f"not {positive}"
        y, _ = read_labels(target, block.columns[at], block.lines, self.notes, positive, only_two=only_two)
        X = self._features(block)
        self._sum_up()
        return X, y

    def _sum_up(self) -> None:
        for name, unseen in self.unseen.items():
            rows = count(unseen.total(), "row")
            self.notes.append(f"In {name!r}, the model has not seen {some(unseen)} ({rows}).")
        self.notes += missing_values(self.gaps)

    def _features(self, block: Block) -> pd.DataFrame:
        cells = {name: emptied(block.columns[j], self.schema.missing) for name, j in self.places.items()}
        units = {name: self.schema.units.get(str(name)) or find_currency(cells[name]) for name in self.columns.numeric}
        self.notation.learn([(cells[name], unit) for name, unit in units.items()], self.sheet.separator)
        features: dict[Name, Any] = {}
        for name, known in zip(self.columns.names, self.columns.categories, strict=True):
            if known is None:
                features[name] = self.notation.read(str(name), cells[name], units[name], block.lines)
            else:
                features[name] = self._categories(name, cells[name], known)
            self.gaps[name] += int(pd.isna(features[name]).sum())
        return pd.DataFrame(features, copy=False)

    def _categories(self, name: Name, cells: pa.Array, known: list[Category]) -> pd.Categorical:
        """Each cell as the category that it spells: exactly, or else loosely if only one fits."""
        exact = {tidy(str(category)): str(category) for category in known if category is not None}
        alike = Counter(map(likeness, exact))
        loose = {likeness(text): category for text, category in exact.items() if alike[likeness(text)] == 1}
        texts, places = distinct(cells)
        found = [exact.get(text) or (text and loose.get(likeness(text))) for text in texts]
        for text, category, rows in zip(texts, found, np.bincount(places), strict=True):
            if text and not category:
                self.unseen[name][text if len(self.unseen[name]) < 10 else "..."] += int(rows)
        return pd.Categorical([category or text or None for category, text in zip(found, texts, strict=True)])[places]


@contextmanager
def open_rows(
    path: str | PathLike[str],
    columns: Columns,
    schema: Schema,
    *,
    missing: Iterable[str] = (),
    decimal: str | None = None,
    **reading: Any,
) -> Iterator[NewRows]:
    """Open a file of rows for a model with these columns. The keywords are `read_table`'s, on how it is written."""
    schema = replace(schema, missing=[*schema.missing, *missing])
    notation = Notation(decimal, schema.missing)
    with open_sheet(path, [name for name in columns.names if isinstance(name, str)], **reading) as sheet:
        if not notation.given and sheet.separator == schema.separator:
            notation.mark = schema.decimal
        yield NewRows(sheet, columns, schema, notation)
