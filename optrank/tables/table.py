"""A file as features and labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from optrank.errors import DataError, OptionError
from optrank.tables.cells import Block, blank, distinct, emptied, likeness
from optrank.tables.files import open_sheet
from optrank.tables.kinds import Kind, judge
from optrank.tables.labels import labelled, read_labels
from optrank.tables.layout import Sheet
from optrank.tables.notes import missing_values
from optrank.tables.numbers import Notation, find_unit


@dataclass
class Schema:
    """How a training file was written. It is saved with the model, so that new files are read in the same way.

    Attributes
    ----------
    target : str or None
        The column of labels.
    labels : list of str
        The negative and the positive label, as the file spells them.
    missing : list of str
        The words that stand for a missing value.
    units : dict
        The currency, percent sign or unit beside the numbers of a column.
    separator, decimal : str or None
        The file's separator and decimal mark, where it had them.
    """

    target: str | None = None
    labels: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    separator: str | None = None
    decimal: str | None = None


@dataclass
class Table:
    """What `read_table` found.

    Attributes
    ----------
    X : DataFrame
        The features: ``float64`` columns and ``category`` columns of text. NaN is a missing value.
    y : ndarray of int, or None
        1 for a positive row and 0 for a negative one. None without a target.
    schema : Schema
        How the file was written.
    left_out : dict
        Each column that is no feature, with the reason.
    notes : list of str
        Every choice that the user should know of, in sentences, including the rows and columns left out.
    """

    X: pd.DataFrame
    y: NDArray[np.int64] | None
    schema: Schema
    left_out: dict[str, str]
    notes: list[str]

    @property
    def categorical(self) -> list[str]:
        """The names of the categorical columns."""
        return list(self.X.select_dtypes("category"))

    @property
    def numeric(self) -> list[str]:
        """The names of the numeric columns."""
        return list(self.X.select_dtypes("number"))


def read_table(
    path: str | PathLike[str],
    target: str | None = None,
    *,
    positive: str | int | None = None,
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    ignore: Iterable[str] = (),
    missing: Iterable[str] = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, TSV, Excel or Parquet file, gzipped or not, as features and labels.

    Identifiers, dates, free text and constant columns are left out, as are rows without a label, each with a note.
    Each keyword is also an option of the command line, and the messages name it in that form.

    Parameters
    ----------
    path : str or path
        The file. Its content, not its name, tells the format.
    target : str, optional
        The column of labels.
    positive : str, optional
        The positive label. By default it is yes, true or 1, or else the rarer of two.
    categorical, numeric, ignore : list of str, optional
        Columns to take as categories, to take as numbers, and to leave out, whatever they hold.
    missing : list of str, optional
        Words that stand for a missing value. An empty cell always does.
    separator, decimal, encoding : str, optional
        What separates cells, the decimal mark, and the text's encoding. By default they are found.
    header : int, optional
        The line of column names, counted from 1. By default it is found.
    sheet : str, optional
        The sheet of a workbook. By default it is the one with the target.

    Returns
    -------
    Table

    Raises
    ------
    DataError
        If the file is damaged or ambiguous. The message names the place and the option that settles it.
    """
    missing = _listed(missing)
    notation = Notation(decimal, missing)
    expected = [target] if target else []
    with open_sheet(path, expected, separator=separator, encoding=encoding, header=header, sheet=sheet) as source:
        schema = Schema(missing=missing, separator=source.separator)
        kinds = _given_kinds(source, {"category": categorical, "number": numeric, "unused": ignore})
        at = source.place(target) if target else None
        block = Block.joined(list(source.blocks()))
        block.columns = [emptied(cells, schema.missing) for cells in block.columns]
        notes, y = source.notes, None
        if at is not None:
            schema.target = source.names[at]
            block = labelled(block, at, notes)
            label = None if positive is None else str(positive)
            y, schema.labels = read_labels(schema.target, block.columns[at], block.lines, notes, label)
        columns = {
            j: cells
            for j, cells in enumerate(block.columns)
            if j != at and (source.header[j] or not blank(cells).all())
        }
        X, left_out = _features(source, columns, block.lines, kinds, notation, schema)
        return Table(X, y, schema, left_out, notes)


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _given_kinds(source: Sheet, given: dict[str, Iterable[str]]) -> dict[int, str]:
    kinds: dict[int, str] = {}
    for kind, names in given.items():
        for name in _listed(names):
            for j in source.places(name) or [source.place(name)]:
                if kinds.setdefault(j, kind) != kind:
                    raise OptionError(f"Column {name!r} is in more than one of --categorical, --numeric and --ignore.")
    return kinds


def _features(
    source: Sheet,
    columns: dict[int, pa.Array],
    lines: NDArray,
    given: dict[int, str],
    notation: Notation,
    schema: Schema,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that are features, and the reasons against the others. Completes the schema and the notes."""
    kinds = {
        j: _stated(given[j], cells) if j in given else judge(source.names[j], cells) for j, cells in columns.items()
    }
    notation.learn([(columns[j], kind.unit) for j, kind in kinds.items() if kind.name == "number"], source.separator)
    schema.decimal = notation.mark
    features: dict[str, object] = {}
    left_out = {}
    for j, kind in kinds.items():
        name = source.names[j]
        if kind.name == "unused":
            left_out[name] = kind.reason or "it is ignored"
            source.notes.append(f"Left out {name!r}: {left_out[name]}.")
            continue
        source.place(name)  # refuses a name that two columns share
        if kind.name == "number":
            advice = f", or --categorical {name!r} if these are categories"
            features[name] = notation.read(name, columns[j], kind.unit, lines, advice)
            schema.units |= {name: kind.unit} if kind.unit else {}
        else:
            features[name] = _categories(name, columns[j], source.notes, as_written=j in given)
        if kind.reason:
            source.notes.append(
                f"Took {name!r} as {'numbers' if kind.name == 'number' else 'categories'}: {kind.reason}."
            )
    if not features:
        raise DataError(
            " ".join(["No column is left to learn from.", *source.notes, "See --categorical and --numeric."])
        )
    X = pd.DataFrame(features)
    source.notes += missing_values(X.isna().sum())
    return X, left_out


def _stated(kind: str, cells: pa.Array) -> Kind:
    return Kind(kind, unit=find_unit(cells) if kind == "number" else "")


def _categories(name: str, cells: pa.Array, notes: list[str], as_written: bool) -> pd.Categorical:
    """Sorted categories. Words that are alike take their commonest spelling; a and A stay apart."""
    texts, places = distinct(cells)
    commonest: dict[str, str] = {}
    for i in np.argsort(-np.bincount(places), kind="stable"):
        commonest.setdefault(likeness(texts[i]), texts[i])
    spelled = [text if as_written or len(text) < 3 else commonest[likeness(text)] for text in texts]
    if changed := [(old, new) for old, new in zip(texts, spelled, strict=True) if old != new]:
        notes.append(
            f"In {name!r}, took {changed[0][0]!r} as {changed[0][1]!r}{', and so on' * (len(changed) > 1)}. "
            "To keep them apart, give --categorical."
        )
    return pd.Categorical([text or None for text in spelled])[places]
