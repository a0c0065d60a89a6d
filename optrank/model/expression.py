"""Arrays of polynomials of degree at most two, with numpy's operators, indexing and broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from math import inf, prod
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.lib.array_utils import normalize_axis_tuple

from optrank.errors import ModelError

from .constraint import Constraint
from .names import Block, Scope, joint_scope
from .numbers import common_shape, flat, matrix, numbers, shape_of
from .terms import LINEAR, PAIR, Terms, by_source, unpack

_FEW = 16  # parts that are cheaper to copy than to share or collect


class Expression:
    """An array of linear or quadratic functions of a model's variables.

    It takes `+ - * / @`, `** 2`, `abs`, indexing and broadcasting as a numpy array does. `<=`, `>=` and `==`
    give a `Constraint`.
    """

    __slots__ = ("_count", "_parts", "_places", "constant", "scope", "shape")
    __pandas_priority__ = 5000
    __array_priority__ = 100

    def __init__(self, shape: tuple[int, ...], scope: Scope | None, parts: list, constant: Any = 0.0) -> None:
        self.shape, self.scope, self.constant = shape, scope, constant  # the constant is a float or has the shape
        self._parts, self._count = parts, len(parts)
        self._places: np.ndarray | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def parts(self) -> list:
        """The addends. The list behind them may be shared with longer sums, which only append to it."""
        return self._parts[: self._count]

    @property
    def blocks(self) -> dict[Hashable, Terms]:
        return by_source(self.parts)

    @property
    def is_plain(self) -> bool:
        """Whether it is a linear scalar whose parts are all tuples."""
        for part in self.parts:  # twice as fast as `all`, and asked of every scalar row
            if type(part) is not tuple or part[0] >= PAIR:
                return False
        return not self.shape

    @property
    def _arrays(self) -> list[Terms]:
        """The parts, with a scalar's tuples made into blocks."""
        return self.parts if self.shape else list(self.blocks.values())

    def evaluate(self, point: np.ndarray) -> Any:
        """The value at a vector of all columns."""
        total = np.zeros(self.size)
        for source, terms in self.blocks.items():
            if not isinstance(source, str):
                factors = source.evaluate(point)[terms.index]  # type: ignore[attr-defined]
            else:
                factors = point[terms.index] if source == LINEAR else np.multiply(*point[[*unpack(terms.index)]])
            total += np.bincount(terms.rows, factors * terms.value, self.size)
        return total.reshape(self.shape) + self.constant if self.shape else float(total[0] + self.constant)

    # Shape

    def rearranged(self, move: Callable[[np.ndarray], Any]) -> Expression:
        """The entries, moved as a function moves those of a numpy array of this shape."""
        parts, places = [], None
        for terms in self._arrays:
            if terms.width == 1:
                index = move(terms.index.reshape(self.shape))
                value = terms.value if type(terms.value) is float else move(terms.value.reshape(self.shape)).ravel()
                parts.append(Terms(terms.source, index.size, 1, index.ravel(), value))
                shape = index.shape
            else:
                places = move(self._positions()) if places is None else places
                parts.append(terms.take(places.ravel()))
                shape = places.shape
        if not parts:
            shape = move(self._positions()).shape
        return Combination(shape, self.scope, parts, self._constant_by(move))

    def _positions(self) -> np.ndarray:
        if self._places is None:
            self._places = np.arange(self.size).reshape(self.shape)
        return self._places

    def _constant_by(self, function: Callable[[np.ndarray], Any]) -> Any:
        if type(self.constant) is float:
            return self.constant
        moved = function(self.constant)
        return moved if moved.ndim else float(moved)

    def __getitem__(self, key: Any) -> Expression:
        return self.rearranged(lambda array: array[key])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar expression has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Expression]:
        return map(self.__getitem__, range(len(self)))

    def broadcast_to(self, shape: tuple[int, ...]) -> Expression:
        if shape == self.shape:
            return self
        if not self._count and type(self.constant) is float:
            return Combination(shape, self.scope, [], self.constant)
        return self.rearranged(lambda array: np.broadcast_to(array, shape))

    def reshape(self, *shape: Any) -> Expression:
        """The same entries in another shape."""
        try:
            new = np.empty(self.shape, bool).reshape(*shape).shape
        except ValueError as error:
            raise ModelError(f"Cannot reshape this expression: {error}.") from None
        parts = self._arrays
        return Combination(new, self.scope, parts, self._constant_by(lambda array: array.reshape(new)))

    def ravel(self) -> Expression:
        """The entries as a vector."""
        return self.reshape(self.size)

    flatten = ravel

    def transpose(self, *axes: Any) -> Expression:
        return self.rearranged(lambda array: array.transpose(*axes))

    @property
    def T(self) -> Expression:
        """The transpose."""
        return self.transpose()

    def sum(self, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Expression:
        """The sum over some axes, or over all."""
        every = tuple(range(self.ndim))
        try:
            summed = every if axis is None else tuple(sorted(normalize_axis_tuple(axis, self.ndim)))
        except ValueError:
            raise ModelError(f"An expression of shape {self.shape} has no axis {axis}.") from None
        kept = tuple(k for k in every if k not in summed)
        ordered = self if kept + summed == every else self.transpose(kept + summed)
        shape, length = tuple(self.shape[k] for k in kept), prod(self.shape[k] for k in summed)
        parts = [terms.grouped(prod(shape), length) for terms in ordered._arrays]
        repeats = length if type(self.constant) is float else 1
        total = Combination(shape, self.scope, parts, repeats * self._constant_by(lambda array: array.sum(summed)))
        return total.reshape([1 if k in summed else self.shape[k] for k in every]) if keepdims else total

    def mean(self, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Expression:
        """The mean over some axes, or over all."""
        total = self.sum(axis, keepdims)
        return total / (self.size / max(total.size, 1))

    # Arithmetic

    def __add__(self, other: Any) -> Expression:
        if not isinstance(other, Expression):
            other = expression(other)
        long, short = self, other
        if self.shape != other.shape:
            shape = common_shape(self.shape, other.shape)
            long, short = self.broadcast_to(shape), other.broadcast_to(shape)
        if long._count < short._count:
            long, short = short, long
        # Collecting like terms keeps a loop such as `s = s + 0.1 * s` from doubling at each step.
        added = short.parts if short._count <= _FEW else [terms.collected() for terms in short.blocks.values()]
        parts, count = long._parts, long._count + len(added)
        shared = long._count > _FEW and len(parts) == long._count
        if shared:  # so that `sum` takes linear time
            parts.extend(added)
        if not shared or len(parts) != count:  # the second only if another thread appended too
            parts = long.parts + added
        total = Combination(long.shape, joint_scope(long.scope, short.scope), parts, long.constant + short.constant)
        total._count = count
        return total

    __radd__ = __add__

    def __neg__(self) -> Expression:
        return self._scaled(-1.0)

    def __pos__(self) -> Expression:
        return self

    def __sub__(self, other: Any) -> Expression:
        return self + expression(other)._scaled(-1.0)

    def __rsub__(self, other: Any) -> Expression:
        return -self + other

    def _scaled(self, factor: Any) -> Expression:
        if type(factor) is float:
            parts = [(p[0], p[1] * factor) if type(p) is tuple else p.scaled(factor) for p in self.parts]
            return Combination(self.shape, self.scope, parts, self.constant * factor)
        shape = common_shape(self.shape, factor.shape)
        whole, each = self.broadcast_to(shape), flat(factor, shape)
        constant = whole.constant * each.reshape(shape) if whole.has_constant else 0.0
        return Combination(shape, self.scope, [terms.scaled(each) for terms in whole.parts], constant)

    @property
    def has_constant(self) -> bool:
        return type(self.constant) is not float or self.constant != 0

    def __mul__(self, other: Any) -> Expression:
        if not isinstance(other, Expression):
            return self._scaled(numbers(other))
        shape = common_shape(self.shape, other.shape)
        return _product(self.broadcast_to(shape), other.broadcast_to(shape), summed=False)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Expression:
        if isinstance(other, Expression):
            return other.__rtruediv__(self)
        divisor = numbers(other, "A divisor")
        if not np.all(divisor):
            raise ModelError("An expression is divided by zero.")
        return self._scaled(1 / divisor)

    def __rtruediv__(self, other: Any) -> NoReturn:
        raise ModelError("Dividing by a variable is not linear or quadratic. Multiply both sides by it instead.")

    def __pow__(self, power: Any) -> Expression:
        if not np.isscalar(power) or power not in (1, 2):
            raise ModelError(f"The power {power!r} is not linear or quadratic: the degree can be at most two.")
        return self if power == 1 else self * self

    def __abs__(self) -> Expression:
        from .functions import maximum

        return maximum(self, -self)

    def __matmul__(self, other: Any) -> Expression:
        if not isinstance(other, Expression):
            right = matrix(other)
            _check_matmul(self.shape, right.shape)
            if self.ndim == 1:
                return self._premultiplied(right.T)
            return self.T._premultiplied(right.T).T
        _check_matmul(self.shape, other.shape)
        if other.ndim == 2:
            return (self[..., None] * other).sum(-2)
        return _product(self, other, summed=True) if self.ndim == 1 else (self * other).sum(-1)

    def __rmatmul__(self, other: Any) -> Expression:
        left = matrix(other)
        _check_matmul(left.shape, self.shape)
        return self._premultiplied(left)

    def _premultiplied(self, left: Any) -> Expression:
        shape = left.shape[:-1] + self.shape[1:]
        constant = numbers(left @ np.broadcast_to(self.constant, self.shape)) if self.has_constant else 0.0
        rows = left[None] if left.ndim == 1 else left
        if self.ndim == 2:
            rows = sp.kron(rows, sp.eye_array(self.shape[1]), "csr")
        elif sp.issparse(rows):
            rows = rows.tocsr()
        return Combination(shape, self.scope, [terms.premultiplied(rows) for terms in self.blocks.values()], constant)

    # Comparison

    def between(self, lower: Any, upper: Any) -> Constraint:
        """The constraint `lower <= self <= upper`, for numbers or arrays of them."""
        equal = lower is upper
        lower = numbers(lower, "A constraint's side", infinite=True)
        upper = lower if equal else numbers(upper, "A constraint's side", infinite=True)
        if _holds(lower, inf) or _holds(upper, -inf):
            raise ModelError("A constraint's side is infinite, so that no point can meet it.")
        if type(lower) is type(upper) is float and not self.has_constant:
            return Constraint(self, lower, upper)
        body = self.broadcast_to(common_shape(common_shape(self.shape, shape_of(lower)), shape_of(upper)))
        lower = body._side(lower)
        return Constraint(body, lower, lower if equal else body._side(upper))

    def _side(self, side: Any) -> Any:
        moves = self.has_constant and (type(side) is not float or abs(side) < inf)
        return flat(side - self.constant if moves else side, self.shape)

    def __le__(self, other: Any) -> Constraint:
        return (self - other).between(-inf, 0.0) if isinstance(other, Expression) else self.between(-inf, other)

    def __ge__(self, other: Any) -> Constraint:
        return (self - other).between(0.0, inf) if isinstance(other, Expression) else self.between(other, inf)

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        body, side = (self - other, 0.0) if isinstance(other, Expression) else (self, other)
        return body.between(side, side)

    def __lt__(self, other: Any) -> NoReturn:
        raise ModelError(
            "A model cannot hold `<`, `>` or `!=`: use `<=`, `>=` or `==`. "
            "For Python's max and min, use optrank.maximum and optrank.minimum."
        )

    __gt__ = __ne__ = __lt__
    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise ModelError("An expression is neither true nor false. Read its value from a result.")

    # numpy

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        """A 0-d object array, which makes scipy.sparse leave `matrix @ self` to us."""
        box = np.empty((), object)
        box[()] = self
        return box

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc is np.multiply and method == "__call__" and not keywords:  # the common case, kept quick
            return self * inputs[inputs[0] is self]
        from .functions import numpy_call

        return numpy_call(ufunc if method == "__call__" else getattr(ufunc, method), inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        from .functions import numpy_call

        return numpy_call(function, arguments, keywords)

    def __repr__(self) -> str:
        from .display import expression_text

        return expression_text(self)


class Combination(Expression):
    """What operators return.

    It is a sibling of `Variable` because Python turns `a <= b` into `b >= a` where b's class derives from a's,
    and that would change the sign of the dual.
    """

    __slots__ = ()


class Variable(Expression):
    """A named array of a model's columns. Make one with `Model.variable`."""

    __slots__ = ("block",)

    def __init__(self, block: Block, scope: Scope) -> None:
        part: Any = (block.start, 1.0)
        if block.shape:
            columns = np.arange(block.start, block.stop, dtype=np.int32)
            part = Terms(LINEAR, len(columns), 1, columns, 1.0)
        super().__init__(block.shape, scope, [part])
        self.block = block
        self._places = columns.reshape(block.shape) if block.shape else None

    @property
    def name(self) -> str:
        return self.block.name

    def __getitem__(self, key: Any) -> Expression:
        if self._places is None:
            return super().__getitem__(key)
        columns = self._places[key]
        if not columns.ndim:
            return Combination((), self.scope, [(int(columns), 1.0)])
        return Combination(columns.shape, self.scope, [Terms(LINEAR, columns.size, 1, columns.ravel(), 1.0)])


def expression(value: Any) -> Expression:
    """An expression as it is, or numbers as a constant one."""
    if isinstance(value, Expression):
        return value
    constant = numbers(value, "A constant")
    return Combination(shape_of(constant), None, [], constant)


def _holds(side: Any, value: float) -> bool:
    return side == value if type(side) is float else bool((side == value).any())


def _check_matmul(left: tuple[int, ...], right: tuple[int, ...]) -> None:
    if not (0 < len(left) <= 2 and 0 < len(right) <= 2) or left[-1] != right[0]:
        raise ModelError(f"The shapes {left} and {right} do not match for `@`, which takes vectors and matrices.")


def _product(first: Expression, second: Expression, summed: bool) -> Expression:
    """The entry-by-entry product of expressions of one shape, or its sum."""
    scope = joint_scope(first.scope, second.scope)
    parts: list = []
    if first._count == second._count == 1 and first.is_plain and second.is_plain:
        (i, a), (j, b) = first.parts + second.parts
        parts = [((i + 1) * PAIR + j, a * b)]
    elif first._count and second._count:
        left, right = _linear(first), _linear(second)
        parts = [left.inner(right) if summed else left.times(right)]
    product = Combination(() if summed else first.shape, scope, parts)
    rest = [first._scaled(second.constant)] if second.has_constant else []
    if first.has_constant:
        rest.append(Combination(second.shape, scope, second.parts)._scaled(first.constant))
    return sum((part.sum() if summed else part for part in rest), product)


def _linear(factor: Expression) -> Terms:
    blocks = factor.blocks
    if any(not isinstance(source, str) for source in blocks):
        raise ModelError(
            "abs, maximum and minimum cannot be multiplied by a variable or squared. "
            "Add a variable `t` with `t >= maximum(...)`, and use `t`."
        )
    if list(blocks) != [LINEAR]:
        raise ModelError("This product has a third variable factor, and the degree can be at most two.")
    return blocks[LINEAR]
