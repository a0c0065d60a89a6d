"""The outcome of a procedure of several solves."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from .result import Summary
from .status import Progress, Status


class Call(NamedTuple):
    """One solve within a procedure."""

    solver: str
    purpose: str
    status: Status
    seconds: float
    route: tuple[str, ...] = ()
    nodes: int = 0
    iterations: int = 0


@dataclass(kw_only=True, repr=False)
class Outcome(Summary):
    """How far a procedure got on its problem, whatever route it took. Estimators keep one as `result_`.

    It has a `Result`'s `status`, `objective`, `bound`, `gap`, `trace`, `nodes` and `iterations`, and:

    Attributes
    ----------
    problem : str
        The problem that the objective and the bound belong to.
    calls : list of Call
        Every solver called, with its purpose and time.
    timings : dict
        Seconds to `build`, `load`, `solve` and `check` over all calls, and those spent `outside` them.
    """

    problem: str
    calls: list[Call] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """As strict JSON data, in which an infinite bound is the string "inf" or "-inf"."""

        def number(value: float) -> float | str:
            return str(value) if abs(value) == float("inf") else value

        plain = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return plain | {
            "status": str(self.status),
            "bound": number(self.bound),
            "route": list(self.route),
            "trace": [[seconds, objective, number(bound)] for seconds, objective, bound in self.trace],
            "calls": [call._asdict() | {"status": str(call.status), "route": list(call.route)} for call in self.calls],
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Outcome:
        def typed(entry: dict[str, Any]) -> dict[str, Any]:
            return entry | {"status": Status(entry["status"]), "route": tuple(entry["route"])}

        trace = [Progress(seconds, objective, float(bound)) for seconds, objective, bound in plain["trace"]]
        calls = [Call(**typed(call)) for call in plain["calls"]]
        return cls(**typed(plain | {"bound": float(plain["bound"]), "trace": trace, "calls": calls}))
