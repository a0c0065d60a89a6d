"""The papers' data sets, found and read in a user's folder."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from numpy.typing import NDArray

from optrank.errors import DataError, OptionError, OptrankWarning, unknown
from optrank.tables import read_table

TARGET = "target"
HARMLESS = ("it is ignored", "it has one value only")  # reasons to leave a column out


@dataclass(frozen=True)
class Source:
    """What a set's file should hold, and how it is used.

    Attributes
    ----------
    rows, positives : int
        For the ranking paper, among the rows without a missing value.
    training : int
        The slides' number of training rows.
    categories : int
        The slides' `Σ K_j`, which counts documented categories that never occur.
    coded : sequence of str
        Columns that are categorical although they hold numbers or fewer than three words.
    unused : sequence of str
    """

    rows: int
    positives: int
    training: int = 0
    categories: int = 0
    coded: Sequence[str] = ()
    unused: Sequence[str] = ()


RANKING = {
    "boston": Source(506, 48),
    "ecoli": Source(336, 52),
    "glass": Source(214, 29),
    "heart": Source(270, 120),
    "sonar": Source(208, 97),
    "spectf": Source(349, 95),
    "wpbc": Source(194, 46),
    "ionosphere": Source(351, 126),
    "haberman": Source(306, 81),
    "liver": Source(345, 145),
    "wbc": Source(683, 239),
}
CENSUS_CODES = ["industry_code", "occupation_code", "employment_status", "own_business", "veterans_benefits"]
CATEGORIES = {
    "census_income": Source(95_130, 5479, 5000, 491, CENSUS_CODES),
    "adult": Source(30_956, 7446, 5000, 117, ["age", "fnlwgt", "education_num", "hours_per_week"]),
    "mushrooms": Source(8124, 3916, 5000, 111, ["gill_attachment", "gill_spacing"], ["stalk_root"]),
    "coil2000": Source(5822, 348, 3900, 77, ["MOSTYPE", "MGEMLEEF", "MOSHOOFD", "MGODRK", "PWAPART"]),
    "abalone": Source(4177, 2081, 2800, 3),
    "molecular": Source(3190, 1535, 2200, 480),
    "careval": Source(1728, 518, 1200, 21, ["doors", "persons"]),
    "solar_c": Source(1066, 182, 800, 23, ["evolution", "previous_activity"]),
    "german": Source(1000, 300, 700, 52),
    "australian": Source(690, 307, 500, 29, ["A4", "A5", "A6", "A12"]),
}


def load(folder: Path, sources: Mapping[str, Source], names: Sequence[str]) -> dict[str, tuple[pd.DataFrame, NDArray]]:
    """The features and labels of the named sets. Without names, of all that the folder holds."""
    wanted = [name.lower() for name in names]
    for name in wanted:
        if name not in sources:
            raise OptionError(unknown("set", name, sources))
    paths = {name: path for name in sources if name in (wanted or sources) and (path := _find(folder, name))}
    if missing := ", ".join(f"{name}.csv" for name in wanted or sources if name not in paths):
        if wanted or not paths:
            raise DataError(f"{folder} and its subfolders lack {missing}.")
        _warn(f"Skipped for lack of their files: {missing}.")
    return {name: _read(path, sources[name]) for name, path in paths.items()}


def _find(folder: Path, name: str) -> Path | None:
    files = [*folder.glob("*"), *folder.glob("*/*")]
    found = sorted(path for path in files if path.name.lower() in (f"{name}.csv", f"{name}.csv.gz"))
    if len(found) > 1:
        raise DataError(f"Both {found[0]} and {found[1]} could be the set {name}. Keep one.")
    return found[0] if found else None


def _read(path: Path, source: Source) -> tuple[pd.DataFrame, NDArray]:
    table = read_table(path, TARGET, categorical=source.coded, ignore=source.unused)
    X, y = table.X, table.y
    assert y is not None
    for name, reason in table.left_out.items():
        if reason not in HARMLESS:
            _warn(f"{path.name}: Left out {name!r}: {reason}.")
    if source.categories:
        coded = {name.casefold() for name in source.coded}
        for name in table.categorical:
            if len(X[name].cat.categories) < 3 and name.casefold() not in coded:
                X[name] = X[name].cat.codes.astype(float)  # the slides count these as continuous
    elif table.categorical:
        raise DataError(f"{path}: Column {table.categorical[0]!r} must hold numbers, or empty cells where it has none.")
    else:
        complete = X.notna().all(axis=1).to_numpy()
        X, y = X[complete], y[complete]
    if (len(y), y.sum()) != (source.rows, source.positives):
        _warn(
            f"{path.name} has {len(y):,} usable rows, {y.sum():,} positive, where {source.rows:,} and "
            f"{source.positives:,} are expected. Its figures may not compare with the published ones."
        )
    return X, y


def _warn(message: str) -> None:
    warnings.warn(message, OptrankWarning, stacklevel=2)
