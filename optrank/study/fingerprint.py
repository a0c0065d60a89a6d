"""Digests of data and code that are the same in every process, so that a study can tell what has changed."""

import dis
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from optrank.errors import OptionError
from optrank.model import Model

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Fingerprints:
    """Digests values by their content. A user's function counts with all that it reaches, but not its layout.

    Attributes
    ----------
    modules : set of module
        The user's own modules that were reached, which another machine cannot import.
    imports : set of str
        The modules that the functions import while they run.
    """

    def __init__(self) -> None:
        self.modules: set[ModuleType] = set()
        self.imports: set[str] = set()
        self._seen: dict[int, tuple[object, str]] = {}

    def __call__(self, value: object) -> str:
        if value is None or isinstance(value, int | float | str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"  # holding the value keeps its id from being reused
            digest = sha256(type(value).__name__.encode())
            for part in self._parts(value):
                digest.update(part if isinstance(part, bytes) else f"{self(part)},".encode())
            self._seen[id(value)] = value, digest.hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[object]:
        pandas = sys.modules.get("pandas")
        if isinstance(value, bytes | bytearray):
            yield sha256(value).hexdigest()
        elif isinstance(value, Model):
            yield value.fingerprint()
        elif isinstance(value, np.ndarray):
            yield from (str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes())
        elif pandas and isinstance(value, pandas.DataFrame):
            yield from value.items()
        elif pandas and isinstance(value, pandas.Series):
            yield from (str(value.dtype), value.name, value.index.to_numpy())
            # An order of the user's own is part of some problems.
            if value.dtype == "category" and (value.cat.ordered or not value.cat.categories.is_monotonic_increasing):
                yield from (value.cat.categories.to_numpy(), value.cat.ordered)
            yield (value if value.dtype == object else pandas.util.hash_pandas_object(value)).to_numpy()
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self, value))
        elif isinstance(value, list | tuple):
            yield from (self(entry) for entry in value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames[: value.co_argcount])
            for name in (step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME"):
                with suppress(Exception):  # a run that needs it will say so
                    yield import_module(name)
                    self.imports.add(name)
        elif isinstance(value, FunctionType | type | ModuleType):
            yield from self._code(value)
        elif isinstance(value, property):
            yield value.fget
        elif hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        else:
            yield from _state(value)

    def _code(self, value: Any) -> Iterator[object]:
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if isinstance(value, FunctionType) and hasattr(value, "__wrapped__") and _is_library(name):
            name = value.__globals__.get("__name__", name)  # functools.wraps gives a user's function a library's name
        module = sys.modules.get(name)
        if _is_library(name):
            yield from (name, getattr(value, "__qualname__", ""))
            yield str(getattr(sys.modules.get(name.partition(".")[0]), "__version__", ""))
            yield getattr(value, "__wrapped__", None)  # a library's decorator may hold the user's function
            return
        if module and name != "__main__":
            self.modules.add(module)
        if isinstance(value, FunctionType):
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            yield [cell.cell_contents for cell in value.__closure__ or ()]
            yield {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        else:
            yield getattr(value, "__bases__", None)
            yield {name: member for name, member in vars(value).items() if not _is_bookkeeping(name, member)}


def _is_bookkeeping(name: str, member: object) -> bool:
    return name.startswith(("__", "_abc_")) and not isinstance(member, FunctionType)


def _names(code: CodeType) -> Iterator[str]:
    """The global names that some code reads."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _state(value: object) -> Iterator[object]:
    """What pickle would keep of an object, or its type if it is one that pickle cannot take."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        reduced = (type(value),)
    if isinstance(reduced, str):
        yield reduced
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)


@cache
def _is_library(name: str) -> bool:
    if name == "__main__" or name not in sys.modules:
        return False
    file = Path(getattr(sys.modules[name], "__file__", None) or "")
    installed = LIBRARY_FOLDERS & set(file.parts) or file.is_relative_to(sysconfig.get_path("stdlib"))
    return bool(installed) or file.suffix != ".py" or name.partition(".")[0] == "optrank"


def pack(value: object, modules: set[ModuleType]) -> bytes:
    """A value pickled for a worker, with the code of these modules inside it, unless they hold what cannot travel."""
    with ExitStack() as registered, suppress(Exception):
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise OptionError(f"This cannot be sent to a worker: {error}") from error
