"""Rows, as comparisons make them."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, NoReturn

from optrank.errors import ModelError

if TYPE_CHECKING:
    from .expression import Expression


class Constraint:
    """An array of rows `lower <= body <= upper`. Make one by comparing expressions, and pass it to `constrain`."""

    __slots__ = ("body", "lower", "upper", "when")

    def __init__(self, body: Expression, lower: Any, upper: Any, when: Expression | None = None) -> None:
        # The sides are floats or flat arrays. They already hold the body's constant, which no longer counts.
        self.body, self.lower, self.upper, self.when = body, lower, upper, when

    @property
    def shape(self) -> tuple[int, ...]:
        return self.body.shape

    @property
    def relation(self) -> str:
        if self.lower is self.upper:
            return "=="
        if type(self.lower) is float and self.lower == -inf:
            return "<="
        return ">=" if type(self.upper) is float and self.upper == inf else "between"

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "A constraint is neither true nor false. For a chained comparison such as `0 <= x <= 1`, write "
            "`x.between(0, 1)` or two constraints; for Python's max and min, use optrank.maximum and optrank.minimum."
        )

    def __repr__(self) -> str:
        from .display import constraint_text

        return constraint_text(self)
