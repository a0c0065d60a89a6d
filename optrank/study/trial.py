"""A planned run."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One formulation on one instance and solver, with a setting and a seed. `key` is its name in the store."""

    key: str = ""
    instance: str = ""
    formulation: str
    solver: str
    backend: Any
    parameters: str
    setting: str
    seed: int = 0
    arguments: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    start: Any = None
    time_limit: float
    threads: int
    memory_limit: int | None = None
    gap: float | None = None
    node_limit: int | None = None
    permute: bool = True

    @property
    def deadline(self) -> float:
        """When the run is killed: late enough for a solver that honours its limit to hand over its best point."""
        return 1.1 * self.time_limit + 2

    def limits(self, **changes: Any) -> dict[str, Any]:
        """The keywords of `solve` and of `Run`."""
        names = ("time_limit", "gap", "node_limit", "threads", "seed", "options")
        permute = self.seed if self.permute and self.seed else None
        return {name: getattr(self, name) for name in names} | {"permute": permute} | changes

    def row(self) -> dict[str, Any]:
        """What is known of its row before it runs."""
        names = ("key", "instance", "formulation", "solver", "parameters", "setting", "seed", "time_limit", "threads")
        row = {name: getattr(self, name) for name in names}
        given = self.arguments | ({} if self.start is None else {"start": self.start})
        return row | {"arguments": {name: plain(value) for name, value in given.items()}, "metrics": {}, "trace": []}


def plain(value: Any) -> Any:
    """A value as strict JSON holds it."""
    value = value.item() if isinstance(value, np.generic | np.ndarray) and value.size == 1 else value
    if isinstance(value, Real):
        return value if isinstance(value, int) else float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str) else getattr(value, "__name__", repr(value))
