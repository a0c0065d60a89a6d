"""The model that users write."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from math import inf, prod
from random import SystemRandom
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from optrank.errors import ModelError, TooLargeError, unknown

from . import display
from .compiler import compiled
from .constraint import Constraint
from .expression import Expression, Variable, expression
from .names import Block, check_scope
from .numbers import flat, numbers
from .problem import Problem
from .terms import LINEAR, MOST_TERMS, QUADRATIC


class Domain(NamedTuple):
    """A variable's bounds, each a float or a flat array, and its kind."""

    lower: Any
    upper: Any
    kind: str


KINDS = ("continuous", "integer", "binary")
WIDEST = {kind: Domain(0.0, 1.0, kind) if kind == "binary" else Domain(-inf, inf, kind) for kind in KINDS}


class Model:
    """Variables, constraints and an objective, with no tie to any solver.

    Examples
    --------
    >>> from optrank import Model, solve
    >>> m = Model()
    >>> x = m.variable("x", 2, lower=0)
    >>> _ = m.constrain("budget", [6, 4] @ x <= 24)
    >>> m.maximize([5, 4] @ x)
    >>> solve(m).objective
    24.0
    """

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.objective = expression(0.0)
        self.sense = "minimize"
        self.needs_duals = False  # set by a formulation that reads its answer from them
        self.columns: list[Block] = []
        self.domains: dict[str, Domain] = {}
        self._variables: dict[str, Variable] = {}
        self._constraints: dict[str, Constraint] = {}
        self._unnamed = 0
        self._token = SystemRandom().getrandbits(64)

    @property
    def variables(self) -> Mapping[str, Variable]:
        """The variables by name."""
        return MappingProxyType(self._variables)

    @property
    def constraints(self) -> Mapping[str, Constraint]:
        """The constraints by name. Those given no name are called `#1`, `#2` and so on."""
        return MappingProxyType(self._constraints)

    def variable(
        self,
        name: str,
        shape: int | tuple[int, ...] = (),
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        kind: str = "continuous",
    ) -> Variable:
        """Add an array of variables.

        Parameters
        ----------
        name : str
        shape : int or tuple of int, default: a scalar
        lower, upper : number or array, default: unbounded
            They broadcast to `shape`.
        kind : {"continuous", "integer", "binary"}
        """
        _check_name(name, "variable", self._variables)
        if kind not in KINDS:
            raise ModelError(unknown("kind of variable", kind, KINDS))
        block = Block(name, self.columns[-1].stop if self.columns else 0, _shape(shape), self._token)
        if block.stop > MOST_TERMS:
            raise TooLargeError(f"With {name!r} the model would have over {MOST_TERMS:,} variables.")
        self.domains[name] = _bounded(block, WIDEST[kind], lower, upper)
        self.columns.append(block)
        self._variables[name] = Variable(block, (self.columns, len(self.columns) - 1))
        return self._variables[name]

    def constrain(
        self, name: str | Constraint, constraint: Constraint | None = None, *, when: Expression | None = None
    ) -> Constraint:
        """Add an array of constraints, as `constrain("capacity", A @ x <= b)` or without the name.

        With `when=z` or `when=1 - z` for binary `z`, each row holds only where that is 1.
        """
        if constraint is None and not isinstance(name, str):
            constraint = name
            while (name := f"#{self._unnamed + 1}") in self._constraints:
                self._unnamed += 1
        if not isinstance(constraint, Constraint):
            raise ModelError(
                f"constrain takes a comparison of expressions, such as `x <= 1`, not this {type(constraint).__name__}."
            )
        name = _check_name(name, "constraint", self._constraints)
        check_scope(constraint.body.scope, self.columns)
        self._constraints[name] = constraint if when is None else self._conditional(constraint, expression(when))
        return self._constraints[name]

    def _conditional(self, constraint: Constraint, when: Expression) -> Constraint:
        check_scope(when.scope, self.columns)
        if QUADRATIC in constraint.body.blocks:
            raise ModelError("A constraint with `when` must be linear.")
        flat(np.empty(when.shape, bool), constraint.shape, "`when`")
        when = when.broadcast_to(constraint.shape)
        terms = when.blocks[LINEAR] if list(when.blocks) == [LINEAR] else None
        if (
            terms is None
            or np.any(terms.lengths != 1)
            or np.any((abs(terms.values) != 1) | (terms.values + 2 * flat(when.constant, when.shape) != 1))
            or any(
                self.domains[self.columns[k].name].kind != "binary"
                for k in np.unique(np.searchsorted([block.start for block in self.columns], terms.index, "right") - 1)
            )
        ):
            raise ModelError("`when` must be `z` or `1 - z` for a binary variable `z`.")
        return Constraint(constraint.body, constraint.lower, constraint.upper, when)

    def minimize(self, objective: Expression | float) -> None:
        """Set the objective, replacing any earlier one."""
        self._aim(objective, "minimize")

    def maximize(self, objective: Expression | float) -> None:
        """Set the objective, replacing any earlier one."""
        self._aim(objective, "maximize")

    def _aim(self, objective: Expression | float, sense: str) -> None:
        objective = expression(objective)
        if objective.size != 1:
            raise ModelError(f"The objective must be one number, but has shape {objective.shape}. Is `.sum()` missing?")
        check_scope(objective.scope, self.columns)
        self.objective, self.sense = objective.reshape(()) if objective.shape else objective, sense

    def __getitem__(self, name: str) -> Any:
        """The variable of that name, or else the constraint."""
        if name not in self:
            raise ModelError(unknown("variable or constraint", name, [*self._variables, *self._constraints]))
        return self._variables[name] if name in self._variables else self._constraints[name]

    def __contains__(self, name: object) -> bool:
        return name in self._variables or name in self._constraints

    def _block(self, variable: str | Variable) -> Block:
        if isinstance(variable, Variable):
            check_scope(variable.scope, self.columns)
            return variable.block
        if variable not in self._variables:
            raise ModelError(unknown("variable", variable, self._variables))
        return self._variables[variable].block

    def _constraint(self, name: str) -> Constraint:
        if name not in self._constraints:
            raise ModelError(unknown("constraint", name, self._constraints))
        return self._constraints[name]

    def remove(self, name: str) -> None:
        """Remove a constraint."""
        self._constraint(name)
        del self._constraints[name]

    def extend(self, name: str, terms: Expression) -> None:
        """Add terms to the left side of a constraint, as column generation does."""
        old, terms = self._constraint(name), expression(terms)
        flat(np.empty(terms.shape, bool), old.shape, f"What is added to {name!r}")
        check_scope(terms.scope, self.columns)
        shift = flat(terms.constant, old.shape)
        lower = old.lower - shift
        new = Constraint(old.body + terms, lower, lower if old.lower is old.upper else old.upper - shift)
        self._constraints[name] = new if old.when is None else self._conditional(new, old.when)

    def bounds(self, variable: str | Variable) -> tuple[np.ndarray, np.ndarray]:
        """A variable's lower and upper bounds, in its shape."""
        block = self._block(variable)
        lower, upper, _ = self.domains[block.name]
        size = prod(block.shape)
        return np.full(size, lower).reshape(block.shape), np.full(size, upper).reshape(block.shape)

    def bound(self, variable: str | Variable, lower: ArrayLike | None = None, upper: ArrayLike | None = None) -> None:
        """Replace a variable's bounds. A side left as None stays as it is."""
        block = self._block(variable)
        self.domains[block.name] = _bounded(block, self.domains[block.name], lower, upper)

    def fix(self, variable: str | Variable, values: ArrayLike) -> None:
        """Set both bounds of a variable to some values, which `bound` undoes. NaN leaves an entry as it is."""
        block = self._block(variable)
        what = f"The value fixed for {block.name!r}"
        fixed = flat(numbers(values, what, missing=True), block.shape, what)
        if self.domains[block.name].kind != "continuous":
            if np.any(abs(fixed - np.round(fixed)) > 1e-6):
                raise ModelError(f"{what} is not a whole number.")
            fixed = np.round(fixed)
        sides = (np.where(np.isnan(fixed), side.ravel(), fixed).reshape(block.shape) for side in self.bounds(variable))
        self.bound(variable, *sides)

    def copy(self) -> Model:
        """A model that can be edited on its own. The variables made so far work in both."""
        twin = Model(self.name)
        twin.objective, twin.sense, twin._unnamed = self.objective, self.sense, self._unnamed
        twin.needs_duals, twin.columns, twin.domains = self.needs_duals, self.columns.copy(), self.domains.copy()
        twin._variables, twin._constraints = self._variables.copy(), self._constraints.copy()
        return twin

    __copy__ = copy

    def __setstate__(self, state: dict) -> None:
        # An unpickled model is a copy: the variables that it gains are its own.
        vars(self).update(state, _token=SystemRandom().getrandbits(64))

    def relaxed(self, *variables: str | Variable) -> Model:
        """A copy in which the given variables, or all, are continuous within their bounds."""
        twin = self.copy()
        for name in [self._block(variable).name for variable in variables] or self._variables:
            twin.domains[name] = self.domains[name]._replace(kind="continuous")
        return twin

    def compile(self) -> Problem:
        """The arrays that a solver is given."""
        return compiled(self)

    def statistics(self) -> dict[str, Any]:
        """The model's class, its sizes, and the least and greatest magnitude of each kind of coefficient."""
        return self.compile().statistics()

    def fingerprint(self) -> str:
        """A digest that changes whenever a name or a number in the model does."""
        return self.compile().fingerprint()

    def __repr__(self) -> str:
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)


def _check_name(name: object, what: str, taken: Mapping[str, object]) -> str:
    if not isinstance(name, str) or not name:
        raise ModelError(f"A {what}'s name comes first and must be a string that is not empty, not {name!r}.")
    if name in taken:
        raise ModelError(f"The model already has a {what} named {name!r}.")
    return name


def _shape(shape: Any) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, shape if isinstance(shape, (tuple, list)) else (shape,)))
    except TypeError:
        lengths = (-1,)
    if lengths and min(lengths) < 0:
        raise ModelError(f"A shape is a whole number that is not negative, or a tuple of them, not {shape!r}.")
    return lengths


def _side(given: Any, which: str, block: Block) -> Any:
    what = f"The {which} bound of {block.name!r}"
    return flat(numbers(given, what, infinite=True), block.shape, what)


def _bounded(block: Block, domain: Domain, lower: Any, upper: Any) -> Domain:
    low = domain.lower if lower is None else _side(lower, "lower", block)
    high = domain.upper if upper is None else _side(upper, "upper", block)
    empty = (low > high) | (low == inf) | (high == -inf)
    if domain.kind == "binary":
        empty = empty | (low < 0) | (high > 1)
    if empty if type(empty) is bool else empty.any():
        within = " within [0, 1]" if domain.kind == "binary" else ""
        raise ModelError(f"The bounds of {block.name!r} must have lower <= upper{within}, with a finite value between.")
    return Domain(low, high, domain.kind)
