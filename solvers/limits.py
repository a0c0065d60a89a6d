"""The options that mean the same on every solver."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from math import inf
from numbers import Integral, Real
from typing import Any

from optrank.errors import OptionError, unknown
from optrank.model import Progress

from .backend import Task

_WHOLE, _NUMBER = (Integral, "a whole number"), (Real, "a number")
_RANGES = {
    "time_limit": (*_NUMBER, 0, inf),
    "gap": (*_NUMBER, 0, inf),
    "threads": (*_WHOLE, 1, 1024),
    "seed": (*_WHOLE, 0, 2_000_000_000),
    "node_limit": (*_WHOLE, 1, 2**31 - 1),
    "memory_limit": (Real, "a number of bytes", 1_000_000, inf),
    "permute": (*_WHOLE, 0, inf),
}


@dataclass(frozen=True)
class Limits:
    """The keywords of `solve`, checked."""

    time_limit: float | None = None
    gap: float | None = None
    start: Any = None
    threads: int = 1
    seed: int = 0
    node_limit: int | None = None
    options: Mapping[str, Any] | None = None
    duals: bool = False
    callback: Callable[[Progress], object] | None = None
    log: bool | Callable[[str], object] = False
    isolate: bool = False
    memory_limit: float | None = None
    permute: int | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Limits:
        for name, value in keywords.items():
            if name not in _NAMES:
                raise OptionError(unknown("option", name, _NAMES) + " A solver's own options go in `options`.")
            if name in _RANGES and value is not None:
                kind, words, least, most = _RANGES[name]
                if not isinstance(value, kind) or isinstance(value, bool) or not least <= value <= most:  # type: ignore[operator]
                    span = f"of at least {least:,}" if most == inf else f"from {least:,} to {most:,}"
                    raise OptionError(f"{name} must be {words} {span}, not {value!r}.")
        limits = cls(**{name: value for name, value in keywords.items() if value is not None})
        if not isinstance(limits.options or {}, Mapping):
            raise OptionError(f"options must map the solver's option names to values, not be {limits.options!r}.")
        if limits.callback is not None and not callable(limits.callback):
            raise OptionError(f"callback must be a function of the progress, not {limits.callback!r}.")
        return limits

    def task(self, began: float, has_integers: bool) -> Task:
        return Task(
            deadline=inf if self.time_limit is None else began + self.time_limit,
            gap=(1e-4 if has_integers else 1e-6) if self.gap is None else float(self.gap),
            threads=int(self.threads),
            seed=int(self.seed),
            node_limit=self.node_limit and int(self.node_limit),
            options=self.options or {},
            log=self.log if callable(self.log) else sys.stderr.write if self.log else None,
            duals=self.duals,
        )


_NAMES = [entry.name for entry in fields(Limits)]
