"""What each solver can take, found by routing a small model of each kind."""

from __future__ import annotations

from typing import NamedTuple

from optrank.errors import UnsupportedError
from optrank.model import Model

from .backend import MODEL_CLASSES, Backend
from .registry import backend_class, solver_names, solver_version
from .routing import route

KINDS = (*MODEL_CLASSES, "binary products", "indicators", "abs, maximum")


class SolverInfo(NamedTuple):
    """`classes` maps each kind of model to "native", "bridged" or "refused".

    `reason` says why a solver is missing, or what limits one that is there.
    """

    name: str
    available: bool
    version: str
    reason: str
    classes: dict[str, str]


def _sample(kind: str) -> Model:
    m = Model()
    x = m.variable("x", 2, lower=-1, upper=1)
    z = m.variable("z", kind="binary") if kind.startswith(("MI", "binary", "indicators")) else x[1]
    bodies = {"QCP": x @ x, "NLP": x[0] * x[1], "binary products": x[0] * z, "abs, maximum": abs(x[0])}
    m.constrain(bodies.get(kind.removeprefix("MI"), x.sum()) <= 1, when=z if kind == "indicators" else None)
    m.minimize(x @ x if kind.endswith("QP") else x[0] + z)
    return m


def support(backend: type[Backend], kind: str) -> str:
    try:
        return "bridged" if route(_sample(kind).compile(), backend) else "native"
    except UnsupportedError:
        return "refused"


def solver_info() -> list[SolverInfo]:
    """Every solver that optrank knows of, installed or not."""
    solvers = []
    for name in solver_names():
        try:
            backend = backend_class(name)
        except UnsupportedError as error:
            solvers.append(SolverInfo(name, False, "", str(error), {}))
        else:
            classes = {kind: support(backend, kind) for kind in KINDS}
            solvers.append(SolverInfo(name, True, solver_version(name), backend.caveat(), classes))
    return solvers


def support_table() -> str:
    """The kinds of model against the installed solvers, in Markdown."""
    solvers = [solver for solver in solver_info() if solver.available]
    rows = [["model", *(solver.name for solver in solvers)], ["---"] * (len(solvers) + 1)]
    rows += [[kind, *(solver.classes[kind] for solver in solvers)] for kind in KINDS]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
