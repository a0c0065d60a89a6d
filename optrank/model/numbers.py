"""The numbers that users put into a model, checked where they are written."""

from math import inf
from typing import Any

import numpy as np
import scipy.sparse as sp

from optrank.errors import ModelError

INFINITE = 1e20  # and beyond, as solvers have it


def numbers(value: Any, what: str = "A coefficient", *, infinite: bool = False, missing: bool = False) -> Any:
    """A float, or a float array of our own, so that the user may go on to change theirs."""
    if isinstance(value, (float, int)) and (-INFINITE < value < INFINITE or (infinite and abs(value) == inf)):
        return float(value)
    try:
        given = np.asarray(value.toarray() if sp.issparse(value) else value)
        if given.dtype.kind not in "biufO" or value is None:
            raise TypeError
        array = given.astype(float, order="C")
    except (TypeError, ValueError):
        raise ModelError(
            f"{what} must be a real number or an array of them, not this {type(value).__name__}. "
            "(optrank.stack joins a list of expressions.)"
        ) from None
    if not is_finite(array):
        array = np.where(abs(array) >= INFINITE, np.copysign(inf, array), array)
        wrong = ~(np.isfinite(array) | (infinite & np.isinf(array)) | (missing & np.isnan(array)))
        if wrong.any():
            place = f" at {np.argwhere(wrong)[0].tolist()}" if array.ndim else ""
            raise ModelError(f"{what} is {'NaN' if np.isnan(array[wrong][0]) else 'infinite (1e20 or more)'}{place}.")
    return array if array.ndim else float(array)


def is_finite(array: np.ndarray) -> bool:
    return not array.size or -INFINITE < array.min() <= array.max() < INFINITE


def matrix(value: Any) -> Any:
    """Like `numbers`, but what is sparse stays so."""
    if not sp.issparse(value) or value.ndim != 2:
        return np.asarray(numbers(value))
    rows = sp.csr_array(value, copy=True)
    rows.data = numbers(rows.data, "A coefficient of the sparse matrix")
    return rows


def shape_of(value: Any) -> tuple[int, ...]:
    return () if type(value) is float else value.shape


def common_shape(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    if first == second or not second:
        return first
    try:
        return np.broadcast_shapes(first, second) if first else second
    except ValueError:
        raise ModelError(f"The shapes {first} and {second} do not match.") from None


def flat(value: Any, shape: tuple[int, ...], what: str = "An array") -> Any:
    """A float as it is, or an array broadcast to a shape and flattened."""
    if type(value) is float:
        return value
    try:
        return (value if value.shape == shape else np.broadcast_to(value, shape)).ravel()
    except ValueError:
        raise ModelError(f"{what} has shape {value.shape}, which does not match {shape}.") from None
