"""A study's solvers: their backends, their versions, and a check of their options before anything runs."""

import pickle
from collections.abc import Mapping
from typing import Any

import optrank
from optrank.errors import OptionError, SolverUnavailableError
from optrank.model import Model
from optrank.solvers import available_solvers, solve, solver_version
from optrank.solvers.registry import backend_class, solver_names
from optrank.study.entries import imported, named

NO_SOLVER = "none"  # what a baseline runs on


def gather(entries: Any, *, installed_here: bool) -> dict[str, Any]:
    """By name, a built-in solver's own name or any other's class. A cluster may have some that this machine lacks."""
    solvers = {}
    for name, entry in named(available_solvers() if entries is None else entries, "solver").items():
        solver = imported(entry)
        if isinstance(solver, str) and solver not in solver_names():
            solver = solver.strip().lower()
        if not isinstance(entries, Mapping):
            name = solver if isinstance(solver, str) else vars(solver).get("name", name)
        try:
            backend = None if solver == "auto" else backend_class(solver)
        except SolverUnavailableError:
            if installed_here:
                raise
            backend = None
        is_ours = backend is None or (backend.name == solver and backend.__module__.startswith("optrank."))
        solvers[name] = solver if is_ours else backend
    if not solvers:
        raise OptionError("A study needs at least one solver.")
    return solvers


def version(solver: Any) -> str:
    if solver == "auto":
        return "; ".join(f"{name} {solver_version(name)}" for name in available_solvers())
    return solver_version(solver)


def try_out(solver: Any, **keywords: Any) -> None:
    """Solve a model of one variable, which loads all that a solver needs, and shows a wrong option."""
    model = Model()
    x = model.variable("x", lower=0, upper=2)
    model.constrain(x >= 1)
    model.minimize(x)
    solve(model, solver, time_limit=10, **keywords)


def probe(parcel: bytes) -> dict[str, str]:
    """The versions of some pickled solvers, on the machine that calls this, once their options are found sound."""
    solvers, options = pickle.loads(parcel)
    for key, name, given in options:
        # Which solver "auto" takes depends on the model, and a user's backend may crash, which is for a run to find.
        if isinstance(solvers[name], str) and solvers[name] != "auto":
            try:
                try_out(solvers[name], options=given)
            except OptionError as error:
                raise OptionError(f"{key}.options: {error}") from None
    versions = {NO_SOLVER: ""} | {name: version(solver) for name, solver in solvers.items()}
    return {name: f"{text}, optrank {optrank.__version__}" for name, text in versions.items()}
