"""Solvers by name."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from shutil import which
from typing import Any

from optrank.errors import OptionError, SolverUnavailableError, unknown

from .backend import Backend

Solver = str | type[Backend]

# Name: module and class. This is the order in which "auto" tries them.
_BUILT_IN = {"highs": "highs:Highs", "clarabel": "clarabel:Clarabel", "gurobi": "gurobi:Gurobi", "scip": "scip:Scip"}
# The solvers behind Pyomo that are listed, with their programs. Any other that Pyomo knows works too.
PYOMO_PROGRAMS = {"pyomo:cbc": "cbc", "pyomo:glpk": "glpsol", "pyomo:ipopt": "ipopt"}
_registered: dict[str, type[Backend]] = {}


def register(name: str, backend: type[Backend]) -> None:
    """Add a backend in this process. A package does it through the entry point group `optrank.solvers`."""
    if not (isinstance(backend, type) and issubclass(backend, Backend)):
        raise OptionError(f"The backend {name!r} must be a subclass of optrank.solvers.Backend.")
    if name in _BUILT_IN or name == "auto" or name.startswith("pyomo:"):
        raise OptionError(f"The name {name!r} belongs to a built-in solver.")
    _registered[name] = backend


@cache
def _plug_ins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="optrank.solvers")}


def solver_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *PYOMO_PROGRAMS, *_plug_ins(), *_registered]))


@cache
def _installed(name: str) -> type[Backend]:
    if name in _BUILT_IN:
        module, backend = _BUILT_IN[name].split(":")
        return getattr(import_module(f"{__package__}.{module}"), backend)
    if name.startswith("pyomo:"):
        from .pyomo import backend_for

        return backend_for(name.removeprefix("pyomo:"))
    if name not in _plug_ins():
        raise OptionError(unknown("solver", name, ["auto", *solver_names()]))
    try:
        return _plug_ins()[name].load()
    except Exception as error:  # a broken plug-in must not take the other solvers with it
        raise SolverUnavailableError(f"The plug-in {name!r} does not load: {error}") from error


@cache
def _version(backend: type[Backend]) -> str:
    return backend.version()


def backend_class(solver: Solver) -> type[Backend]:
    """The backend of a name, ready to use."""
    if not isinstance(solver, str) and not (isinstance(solver, type) and issubclass(solver, Backend)):
        raise OptionError(unknown("solver", solver, ["auto", *solver_names()]))
    try:
        backend = (_registered.get(solver) or _installed(solver)) if isinstance(solver, str) else solver
        _version(backend)
    except ImportError as error:
        raise SolverUnavailableError(
            f"The solver {solver!r} is not installed: {error}. Install {error.name}."
        ) from error
    return backend


def check_solver(solver: Solver) -> None:
    """Load a solver, or raise an error that says why it cannot be used."""
    if solver != "auto":
        backend_class(solver)


def solver_version(solver: Solver) -> str:
    """The version of the solver itself."""
    return _version(backend_class(solver))


def is_available(name: str) -> bool:
    if name in PYOMO_PROGRAMS:  # without the second that importing Pyomo takes
        return bool(which(PYOMO_PROGRAMS[name]) and find_spec("pyomo"))
    try:
        backend_class(name)
    except SolverUnavailableError:
        return False
    return True


def available_solvers() -> list[str]:
    """The names of the solvers that can be used here."""
    return [name for name in solver_names() if is_available(name)]
