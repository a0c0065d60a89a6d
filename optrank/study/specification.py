"""A study as a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from optrank.errors import DataError, OptionError
from optrank.study.catalogue import variant
from optrank.study.datasets import Dataset, folds, holdout, read_dataset
from optrank.study.entries import MODEL_FILE, REFERENCE, imported, name_of, named
from optrank.study.instances import files
from optrank.study.settings import Count, Names, checked, under
from optrank.study.variants import Variant
from optrank.tables.encoding import encoding_of

LARGEST_FILE = 10_000_000
Entries = Annotated[list[Any], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Keys(BaseModel):
    """A table in which "Time limit" and "time-limit" are time_limit, and any unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _spelled(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            raise ValueError("a name or a table of keys is needed")
        keys = {"_".join(key.lower().replace("-", " ").split()): value for key, value in table.items()}
        if len(keys) < len(table):
            raise ValueError("each key may be given once")
        return keys


class StudyKeys(Keys):
    """`Study` checks the values that are passed on as they are."""

    title: str | None = None
    instances: Entries
    formulations: Entries = ["model"]
    solvers: Names | None = None
    settings: Any = None
    seeds: Any = None
    metrics: Names = []
    time_limit: Any = None
    threads: Any = None
    memory_limit: Any = None
    workers: Any = None
    scheduler: str | None = None
    out: str = "results"


class FormulationKeys(Keys):
    use: str
    name: str | None = None
    problem: str = ""
    sense: str = "minimize"
    neutral: Names = []
    metrics: Names = []
    instances: Names | None = None
    solvers: Names | None = None


class InstanceKeys(Keys):
    path: str
    name: str | None = None
    target: str | None = None
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.25
    folds: Annotated[int, Field(ge=2)] | None = None
    repeats: Count = 1
    rows: Count | None = None
    positive: str | None = None
    categorical: Names = []
    numeric: Names = []
    ignore: Names = []
    missing: Names = []
    separator: Annotated[str, StringConstraints(strip_whitespace=False)] | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: Count | None = None
    sheet: str | None = None


def read(path: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `Study`. Paths in the file are relative to it."""
    keys, folder = checked(StudyKeys, _parse(path)), path.parent
    keywords: dict[str, Any] = keys.model_dump(exclude_none=True) | {"out": folder / _path(keys.out)}
    with under("metrics"):
        keywords["metrics"] = _metrics(keys.metrics, folder)
    if keys.solvers:
        keywords["solvers"] = [_located(name, folder) for name in keys.solvers]
    for key, entries_of in (("formulations", _formulations), ("instances", _instances)):
        found: dict[str, Any] = {}
        for number, entry in enumerate(keywords[key], 1):
            for name, value in entries_of(entry, f"{key}[{number}]", folder).items():
                if found.setdefault(name, value) is not value:
                    raise OptionError(f"{key}[{number}]: An earlier entry is called {name!r} too. Give one a `name`.")
        keywords[key] = found
    listed = keywords["formulations"]
    keywords |= changes
    if isinstance(chosen := changes.get("formulations"), list):  # a name that the file has keeps its meaning there
        keywords["formulations"] = {name: listed.get(name, entry) for name, entry in named(chosen, "").items()}
    return keywords


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST_FILE:
        raise DataError(f"A study file may have at most {LARGEST_FILE // 10**6} MB.")
    try:
        text = path.read_text(encoding_of(path.read_bytes()))
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # as in text copied from a web page
    except UnicodeDecodeError:
        raise DataError("This is not text. Save the study as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1][:200] if place else ""
        hint = "\nIn a path, write / for \\." if "\\" in line else ""
        raise DataError(f"This is not valid TOML: {error}.\n{line}{hint}".strip()) from None
    except RecursionError:
        raise DataError("Its lists or tables are nested too deeply.") from None


def _path(text: str) -> Path:
    return Path(text.replace("\\", "/")).expanduser()


def _located(name: str, folder: Path) -> str:
    return str(folder / _path(name)) if REFERENCE.fullmatch(name) else name


def _metrics(names: list[str], folder: Path) -> dict[str, str]:
    return named([_located(name, folder) for name in names], "metric")


def _formulations(entry: Any, key: str, folder: Path) -> dict[str, Variant]:
    keys = checked(FormulationKeys, {"use": entry} if isinstance(entry, str) else entry, key)
    stated: dict[str, Any] = keys.model_dump(exclude={"use", "name"}, exclude_unset=True)
    stated["metrics"] = _metrics(keys.metrics, folder)
    with under(key):
        return {keys.name or name_of(keys.use): variant(Variant(_located(keys.use, folder), **stated))}


def _instances(entry: Any, key: str, folder: Path) -> dict[str, Any]:
    keys = checked(InstanceKeys, {"path": entry} if isinstance(entry, str) else entry, key)
    with under(key):
        if REFERENCE.fullmatch(keys.path):
            return {keys.name or name_of(keys.path): imported(_located(keys.path, folder))}
        paths = named(files(_path(keys.path), folder), "instance")
        if keys.name:
            paths = {keys.name if len(paths) == 1 else f"{keys.name}/{name}": path for name, path in paths.items()}
        if keys.target is None:
            if extra := sorted(keys.model_fields_set - {"path", "name"}):
                raise OptionError(f"`{extra[0]}` is for tables, which need a `target`.")
            return paths
        return {name: part for stem, path in paths.items() for name, part in _table(stem, path, keys).items()}


def _table(name: str, path: Path, keys: InstanceKeys) -> dict[str, Dataset]:
    if MODEL_FILE.search(path.name):
        raise OptionError(f"{path.name} is a model, which has no `target`.")
    if {"folds", "holdout"} <= keys.model_fields_set or (keys.repeats > 1 and not keys.folds):
        raise OptionError("Give either `holdout`, or `folds` and perhaps `repeats`.")
    X, y = read_dataset(path, **keys.model_dump(exclude={"path", "name", "holdout", "folds", "repeats", "rows"}))
    parts = (
        folds(X, y, keys.folds, repeats=keys.repeats, name=name) if keys.folds else {name: holdout(X, y, keys.holdout)}
    )
    return {name: part.sample(keys.rows) if keys.rows else part for name, part in parts.items()}
