"""The answer to one solve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from optrank.errors import ModelError, NoSolutionError, unknown

from . import display
from .expression import Expression, Variable, expression
from .names import Block, check_scope
from .problem import Problem
from .status import Progress, Status, relative_gap


class Basis(NamedTuple):
    """Which columns and rows are basic. The others rest at the bound nearest to the point."""

    columns: np.ndarray
    rows: np.ndarray

    def places(self, problem: Problem, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the columns and for the rows: 0 at the lower bound, 1 at the upper, 2 free at zero, 3 basic."""

        def places(basic: np.ndarray, value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
            return np.select([basic, np.isinf(lower) & np.isinf(upper), upper - value < value - lower], [3, 2, 1], 0)

        rows = places(self.rows, problem.activity(point), problem.row_lower, problem.row_upper)
        return places(self.columns, point, problem.lower, problem.upper), rows


@dataclass(kw_only=True, repr=False)
class Summary:
    """What the answer to one solve and the outcome of several have in common."""

    status: Status
    objective: float | None
    bound: float
    sense: str = "minimize"
    solver: str = ""
    route: tuple[str, ...] = ()
    trace: list[Progress] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    nodes: int = 0
    iterations: int = 0
    message: str = ""

    @property
    def has_solution(self) -> bool:
        """Whether there is a point, which has passed the check against the model."""
        return self.objective is not None

    @property
    def gap(self) -> float:
        """`|objective - bound| / max(1, |objective|)`."""
        return relative_gap(self.objective, self.bound)

    @property
    def seconds(self) -> float:
        """The wall time of it all."""
        return sum(self.timings.values())

    def __repr__(self) -> str:
        return display.summary_text(self)

    def _repr_html_(self) -> str:
        return display.summary_html(self)


@dataclass(kw_only=True, repr=False, eq=False)
class Result(Summary):
    """The checked answer to one solve, in the model's own variables and sense.

    Attributes
    ----------
    status : Status
        Why the solve ended. `optimal` means that the gap asked for is met.
    objective : float or None
        Recomputed from the point; None without one.
    bound : float
        No point is better than this. Infinite where nothing is proven, and for an infeasible model.
    solver : str
    route : tuple of str
        The bridges applied, and any repair.
    trace : list of Progress
        The objective and the bound as they improved.
    timings : dict
        Seconds to `build`, `load`, `solve` and `check`.
    start_used : bool
        Whether the solver itself received the start.
    nodes, iterations : int
    message : str
        How the solver put it, or what went wrong.
    """

    start_used: bool = False
    columns: Sequence[Block] = ()
    rows: Sequence[Block] = ()
    point: np.ndarray | None = None
    duals: np.ndarray | str = "solve with duals=True"  # or why there are none
    basis: Basis | None = None

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _point(self) -> np.ndarray:
        if self.point is None:
            raise NoSolutionError(f"There is no solution to read: the solve ended with status {self.status!r}.")
        return self.point

    @cached_property
    def _variables(self) -> dict[str, Block]:
        return {block.name: block for block in self.columns if block.token}

    @cached_property
    def _constraints(self) -> dict[str, Block]:
        return {block.name: block for block in self.rows}

    def __getitem__(self, variable: str | Variable) -> Any:
        """A variable's values, in its shape."""
        if not isinstance(variable, str):
            return self.value(variable)
        if variable not in self._variables:
            raise ModelError(unknown("variable", variable, self._variables))
        return _part(self._point(), self._variables[variable])

    def __contains__(self, name: object) -> bool:
        return name in self._variables

    @property
    def values(self) -> dict[str, Any]:
        """Every variable's values, by name."""
        self._point()
        return {name: self[name] for name in self._variables}

    def value(self, of: Expression) -> Any:
        """The value of an expression at the solution."""
        of = expression(of)
        check_scope(of.scope, self.columns)
        return of.evaluate(self._point())

    def dual(self, name: str) -> Any:
        """The rate at which the objective changes with a constraint's right-hand side, in the constraint's shape."""
        if name not in self._constraints:
            raise ModelError(unknown("constraint", name, self._constraints))
        if isinstance(self.duals, str):
            raise NoSolutionError(f"There are no duals: {self.duals}.")
        return _part(self.duals, self._constraints[name])


def _part(vector: np.ndarray, block: Block) -> Any:
    return vector[block.span].reshape(block.shape).copy() if block.shape else float(vector[block.start])
