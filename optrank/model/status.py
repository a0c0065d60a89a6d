"""How a solve ended, and how far it got."""

from enum import StrEnum
from math import inf, isfinite
from typing import NamedTuple


class Status(StrEnum):
    """Why a solve ended. Whether it left a point is a separate matter: see `has_solution`."""

    OPTIMAL = "optimal"
    LOCAL_OPTIMUM = "local_optimum"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    INFEASIBLE_OR_UNBOUNDED = "infeasible_or_unbounded"
    TIME_LIMIT = "time_limit"
    NODE_LIMIT = "node_limit"
    ITERATION_LIMIT = "iteration_limit"
    MEMORY_LIMIT = "memory_limit"
    INTERRUPTED = "interrupted"
    NUMERICAL_ERROR = "numerical_error"
    ERROR = "error"

    def __repr__(self) -> str:
        return repr(self.value)


def relative_gap(objective: float | None, bound: float) -> float:
    """`|objective - bound| / max(1, |objective|)`, infinite without both."""
    if objective is None or not isfinite(objective) or not isfinite(bound):
        return inf
    return abs(objective - bound) / max(1.0, abs(objective))


class Progress(NamedTuple):
    """The best objective and bound after some seconds. The objective is None until there is a point."""

    seconds: float
    objective: float | None
    bound: float

    @property
    def gap(self) -> float:
        return relative_gap(self.objective, self.bound)
