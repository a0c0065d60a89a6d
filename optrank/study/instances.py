"""What a study takes as an instance, and the form in which it travels to a worker."""

import glob
import inspect
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from optrank.errors import DataError, OptionError, OptrankError
from optrank.model import Model
from optrank.study.datasets import Dataset
from optrank.study.entries import MODEL_FILE, REFERENCE, imported, named


class File(NamedTuple):
    """A file's content, since a worker may not share our file system."""

    name: str
    content: bytes

    def opened(self, folder: Path) -> Model | Path:
        """The model in the file, or else the path of a copy."""
        from optrank.solvers import read

        path = folder / self.name
        path.write_bytes(self.content)
        return read(path) if MODEL_FILE.search(self.name) else path


def files(pattern: str | os.PathLike[str], folder: Path = Path()) -> list[Path]:
    """A file, the MPS and LP files of a folder, or the files that match a pattern."""
    pattern = Path(pattern).expanduser()
    path = folder / pattern
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [entry for entry in path.iterdir() if MODEL_FILE.search(entry.name) and entry.name[0] != "."]
    else:
        matches = (folder / name for name in glob.glob(str(pattern), root_dir=folder, recursive=True))
        found = [match for match in matches if match.is_file()]
    if not found:
        raise DataError(f"{path} holds no MPS or LP file." if path.is_dir() else f"There is no file {str(path)!r}.")
    return sorted(found)


def gather(entries: Any) -> dict[str, Any]:
    """Instances by name, with folders and patterns listed, functions called and Pyomo models converted."""
    if not isinstance(entries, Mapping):
        alone = isinstance(entries, str | os.PathLike) or is_pyomo(entries) or kind_of(entries) == "table"
        listed = [entries] if alone or not isinstance(entries, Iterable) else entries
        entries = [each for entry in listed for each in _expanded(entry)]
    instances = {name: _instance(name, entry) for name, entry in named(entries, "instance").items()}
    if not instances:
        raise OptionError("A study needs at least one instance.")
    return instances


def _expanded(entry: Any) -> list[Any]:
    is_path = isinstance(entry, str | os.PathLike) and not REFERENCE.fullmatch(str(entry))
    return files(entry) if is_path else [entry]


def _instance(name: str, entry: Any) -> Any:
    entry = imported(entry)
    if inspect.isroutine(entry) or isinstance(entry, partial):
        # Called once, here: every run then has the same model, and a change in what the function reads is seen.
        try:
            entry = entry()
        except OptrankError:
            raise
        except Exception as error:
            raise DataError(f"Instance {name!r} fails to build: {type(error).__name__}: {error}") from error
    if isinstance(entry, os.PathLike) or (
        isinstance(entry, str) and (MODEL_FILE.search(entry) or os.path.isfile(entry))
    ):
        if not os.path.isfile(entry):
            raise DataError(f"There is no file {entry}.")
        return Path(entry).resolve()
    if is_pyomo(entry):
        from optrank.solvers import from_pyomo

        return from_pyomo(entry)
    if type(entry).__module__.startswith("optrank.tables"):
        return Dataset(entry.X, entry.y)
    return entry


def is_pyomo(entry: object) -> bool:
    return type(entry).__module__.startswith("pyomo.")


def kind_of(instance: Any) -> str:
    """Whether it is a "model", a "table" or other "data"."""
    if isinstance(instance, Path):
        return "model" if MODEL_FILE.search(instance.name) else "data"
    if isinstance(instance, Model) or isinstance(getattr(instance, "model", None), Model):
        return "model"
    pair = isinstance(instance, tuple) and [getattr(part, "ndim", 0) for part in instance] == [2, 1]
    return "table" if pair or isinstance(instance, Dataset) else "data"


def portable(instance: Any) -> Any:
    """The instance, with a file's content in place of its path."""
    return File(instance.name, instance.read_bytes()) if isinstance(instance, Path) else instance
