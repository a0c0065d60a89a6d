"""Named blocks of columns and rows, and which model an expression belongs to."""

from bisect import bisect_right
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from optrank.errors import ModelError


class Block(NamedTuple):
    """A named array of consecutive columns or rows."""

    name: str
    start: int
    shape: tuple[int, ...]
    token: int = 0  # tells a variable from its namesake in another model

    @property
    def stop(self) -> int:
        return self.start + prod(self.shape)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)


def label(blocks: Sequence[Block], position: int) -> str:
    """The user's name for a column or a row, such as `x[2, 0]`."""
    block = blocks[bisect_right(blocks, position, key=lambda block: block.start) - 1]
    if not block.shape:
        return block.name
    return f"{block.name}[{', '.join(map(str, np.unravel_index(position - block.start, block.shape)))}]"


# A model's variables and the place among them of the newest one that an expression uses. Copies of a model
# share the variables made before the copy, so that one variable settles where an expression is valid.
Scope = tuple[list[Block], int]


def check_scope(scope: Scope | None, variables: Sequence[Block]) -> None:
    if scope is not None and scope[0] is not variables:
        newest = scope[0][scope[1]]
        if scope[1] >= len(variables) or variables[scope[1]] != newest:
            raise ModelError(f"The variable {newest.name!r} belongs to another model.")


def joint_scope(first: Scope | None, second: Scope | None) -> Scope | None:
    if first is None or second is None:
        return first or second
    if first[1] < second[1]:
        first, second = second, first
    check_scope(second, first[0])
    return first
