"""What a backend is given, what it answers, and what it declares."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from threading import Event
from typing import Any, ClassVar

import numpy as np

from optrank.model import Problem, Status
from optrank.model.result import Basis

from .changes import Changes

MODEL_CLASSES = ("LP", "MILP", "QP", "MIQP", "QCP", "MIQCP", "NLP", "MINLP")


def ignore(point: np.ndarray | None, bound: float) -> None:
    """The report of a solve whose progress concerns no one."""


@dataclass
class Task:
    """The limits of one call to a backend.

    Attributes
    ----------
    deadline : float
        On the clock of `time.monotonic`. `remaining` gives the seconds left, which may be infinite.
    gap : float
        To be set as both the relative and the absolute gap of a search.
    options : mapping
        The user's own solver options. They are set last.
    log : function or None
        Takes the solver's log, piece by piece. Without one the solver must be silent.
    strict : bool
        An earlier answer failed the check: use the tightest tolerances that work.
    start : array or None
        A value for every column.
    report : function
        Takes a new point or None, and the best bound, as the search goes on.
    stop : threading.Event
        Once it is set, end as soon as possible.
    """

    deadline: float = inf
    gap: float = 1e-6
    threads: int = 1
    seed: int = 0
    node_limit: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    log: Callable[[str], object] | None = None
    duals: bool = False
    strict: bool = False
    start: np.ndarray | None = None
    basis: Basis | None = None
    report: Callable[[np.ndarray | None, float], None] = ignore
    stop: Event = field(default_factory=Event)

    @property
    def remaining(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def ended(self) -> Status | None:
        """The status to end with, if no more work may be started."""
        return Status.INTERRUPTED if self.stop.is_set() else None if self.remaining else Status.TIME_LIMIT

    def but(self, **changes: Any) -> Task:
        return replace(self, **changes)

    def aside(self, **changes: Any) -> Task:
        """For a problem other than the main one, which has no use for its start, duals or reports."""
        return self.but(**{"start": None, "basis": None, "duals": False, "report": ignore} | changes)


@dataclass
class Answer:
    """What a solver says, before optrank checks it.

    `bound` includes the problem's offset. `duals` has d(objective)/d(side) for each row.
    """

    status: Status
    point: np.ndarray | None = None
    bound: float = -inf
    duals: np.ndarray | None = None
    basis: Basis | None = None
    start_used: bool = False
    nodes: int = 0
    iterations: int = 0
    message: str = ""


class Backend(ABC):
    """One solver, holding one problem. Subclasses write `version`, `load` and `solve`.

    Attributes
    ----------
    name : str
    classes : set of str
        The model classes that it solves as they are, out of `MODEL_CLASSES`. Bridges reach others.
    indicators : bool
        Whether it takes `Problem.indicators`.
    node_limits : bool
        Whether it can stop after a number of nodes.
    uses_tangents : bool
        Whether it treats convex terms by cutting planes. It then gets them as squares, and no unbounded problem.
    """

    name: ClassVar[str]
    classes: ClassVar[frozenset[str] | set[str]]
    indicators: ClassVar[bool] = False
    node_limits: ClassVar[bool] = True
    uses_tangents: ClassVar[bool] = False

    problem: Problem

    @classmethod
    @abstractmethod
    def version(cls) -> str:
        """The solver's version. Raise `SolverUnavailableError` or `ImportError` if it cannot be used."""

    @classmethod
    def check(cls, problem: Problem) -> None:
        """Raise `UnsupportedError` for a problem of a declared class that it still cannot take."""

    @classmethod
    def caveat(cls) -> str:
        """What limits this installation, if anything. "auto" passes over a solver that has a caveat."""
        return ""

    @abstractmethod
    def load(self) -> None:
        """Hand `self.problem` to the solver, in place of any earlier one."""

    def update(self, changes: Changes) -> bool:
        """Edit the loaded problem into `self.problem`, or return False to have it loaded anew."""
        return False

    @abstractmethod
    def solve(self, task: Task) -> Answer:
        """Solve the loaded problem. Raise `OptionError` for an option that the solver does not know."""

    def interrupt(self) -> None:
        """Make a running `solve` end. It is called from another thread, after `task.stop` is set."""
