"""Functions of expressions, under our names and under numpy's."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from optrank.errors import ModelError

from .expression import Combination, Expression, expression
from .names import joint_scope
from .numbers import common_shape, flat
from .terms import Terms


class Maximum:
    """The entry-by-entry maximum of vectors of one length. Compiling gives each entry a column."""

    def __init__(self, pieces: list[Expression]) -> None:
        self.pieces, self.size = pieces, pieces[0].size
        inner = [source for piece in pieces for source in piece.blocks if isinstance(source, Maximum)]
        self.depth: int = 1 + max((source.depth for source in inner), default=0)

    def evaluate(self, point: np.ndarray) -> np.ndarray:
        return np.max([piece.evaluate(point) for piece in self.pieces], axis=0)

    def entries(self, shape: tuple[int, ...]) -> Expression:
        scope = reduce(joint_scope, (piece.scope for piece in self.pieces))
        return Combination(shape, scope, [Terms(self, self.size, 1, np.arange(self.size, dtype=np.int32), 1.0)])


def sum_squares(values: Any) -> Expression:
    """The sum of the squares of all entries of a linear expression."""
    vector = expression(values).ravel()
    return vector @ vector


def maximum(*values: Any) -> Expression:
    """The entry-by-entry maximum of several expressions or numbers, or the greatest entry of one.

    It must stand in a convex position: minimized, or on the smaller side of an inequality.
    """
    pieces = [expression(value) for value in values]
    if len(pieces) == 1:
        pieces = list(pieces[0].ravel())
    if not pieces:
        raise ModelError("There is no maximum of nothing.")
    shape = reduce(common_shape, (piece.shape for piece in pieces))
    return Maximum([piece.broadcast_to(shape).ravel() for piece in pieces]).entries(shape)


def minimum(*values: Any) -> Expression:
    """The mirror image of `maximum`: maximized, or on the greater side of an inequality."""
    return -maximum(*(-expression(value) for value in values))


def concatenate(values: Iterable[Any], axis: int = 0) -> Expression:
    """Expressions and numbers joined along an axis, as in numpy."""
    return _joined(np.concatenate, values, axis=axis)


def stack(values: Iterable[Any], axis: int = 0) -> Expression:
    """Expressions and numbers joined along a new axis, as in numpy."""
    return _joined(np.stack, values, axis=axis)


def _joined(join: Callable[..., np.ndarray], values: Iterable[Any], **keywords: Any) -> Expression:
    pieces = [expression(value) for value in values]
    scope = reduce(joint_scope, (piece.scope for piece in pieces), None)
    if join is np.stack and pieces and not keywords.get("axis") and all(piece.is_plain for piece in pieces):
        rows = Terms.of_rows([piece.parts for piece in pieces])
        return Combination((rows.size,), scope, [rows], np.array([piece.constant for piece in pieces]))
    starts = np.cumsum([0] + [piece.size for piece in pieces])
    try:
        order = join(
            [np.arange(p.size).reshape(p.shape) + at for p, at in zip(pieces, starts, strict=False)], **keywords
        )
    except ValueError as error:
        raise ModelError(f"The shapes cannot be joined: {error}.") from None
    constant, size = np.zeros(starts[-1]), int(starts[-1])
    found: dict[Any, list[tuple[int, Terms]]] = {}
    for piece, start in zip(pieces, starts, strict=False):
        constant[start : start + piece.size] = flat(piece.constant, piece.shape)
        for source, terms in piece.blocks.items():
            found.setdefault(source, []).append((start, terms))
    parts = []
    for source, blocks in found.items():
        lengths = np.zeros(size + 1, int)
        for start, terms in blocks:
            lengths[start + 1 : start + 1 + terms.size] = terms.lengths
        index, value = (np.concatenate([getattr(terms, field) for _, terms in blocks]) for field in ("index", "values"))
        parts.append(Terms(source, size, lengths.cumsum(), index, value))
    return Combination((size,), scope, parts, constant)[order]


def _diff(values: Expression, n: int = 1, axis: int = -1) -> Expression:
    before = (slice(None),) * (axis % values.ndim)
    for _ in range(n):
        values = values[*before, 1:] - values[*before, :-1]
    return values


def _cumsum(values: Any, axis: int | None = None) -> Expression:
    front = values.ravel() if axis is None else np.moveaxis(values, axis, 0)
    sums = (sp.csr_array(np.tri(len(front))) @ front.reshape(len(front), -1)).reshape(front.shape)
    return np.moveaxis(sums, 0, axis or 0)


def _operator(name: str, reflected: str) -> Callable[[Any, Any], Any]:
    return lambda a, b: getattr(a, f"__{name}__")(b) if isinstance(a, Expression) else getattr(b, f"__{reflected}__")(a)


_matmul = _operator("matmul", "rmatmul")
_EQUIVALENTS: dict[Any, Callable[..., Any]] = {
    np.add: _operator("add", "radd"),
    np.subtract: _operator("sub", "rsub"),
    np.divide: _operator("truediv", "rtruediv"),
    np.less_equal: _operator("le", "ge"),
    np.greater_equal: _operator("ge", "le"),
    np.equal: _operator("eq", "eq"),
    **dict.fromkeys([np.less, np.greater, np.not_equal], _operator("lt", "gt")),
    **dict.fromkeys([np.matmul, np.dot], _matmul),
    np.power: lambda base, power: expression(base) ** power,
    np.negative: operator.neg,
    np.absolute: abs,
    np.square: lambda values: values**2,
    np.maximum: maximum,
    np.minimum: minimum,
    np.max: lambda values: maximum(values),
    np.min: lambda values: minimum(values),
    np.sum: Expression.sum,
    np.mean: Expression.mean,
    np.diff: _diff,
    np.cumsum: _cumsum,
    np.outer: lambda a, b: expression(a).ravel()[:, None] * expression(b).ravel(),
    np.trace: lambda values: np.diagonal(values).sum(),
    np.shape: lambda values: values.shape,
    np.ndim: lambda values: values.ndim,
    np.size: lambda values: values.size,
}
_JOINS = {np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack}
_MOVES = {np.reshape, np.ravel, np.transpose, np.moveaxis, np.swapaxes, np.expand_dims, np.squeeze, np.broadcast_to}
_MOVES |= {np.diagonal, np.flip, np.roll, np.repeat, np.tile, np.take, np.delete}


def numpy_call(function: Any, arguments: tuple, keywords: dict) -> Any:
    """What a numpy function gives for expressions."""
    if "out" in keywords:
        raise ModelError("A numpy array cannot hold an expression: write `a = a + x` for `a += x`.")
    if function in _JOINS:
        return _joined(lambda arrays: function(arrays, *arguments[1:], **keywords), arguments[0])
    if function in _MOVES:
        return arguments[0].rearranged(lambda array: function(array, *arguments[1:], **keywords))
    if function not in _EQUIVALENTS:
        raise ModelError(f"numpy.{function.__name__} does not take expressions: a model is linear or quadratic.")
    return _EQUIVALENTS[function](*arguments, **keywords)
