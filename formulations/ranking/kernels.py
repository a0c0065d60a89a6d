"""Kernels, evaluated in blocks that fit the processor's cache."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from optrank.errors import DataError, OptionError, unknown
from optrank.formulations.ranking.cores import PIECE, in_pieces

KERNELS = ("rbf", "linear", "poly")
LEAST_EXPONENT = -300  # as good as zero, and spares the slow arithmetic of numbers that underflow

Rows: TypeAlias = slice | NDArray
Blocks: TypeAlias = Callable[[Rows, Rows], NDArray]


def check_positive(name: str, value: object) -> float:
    """The value as a float, if it is a finite number above zero."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise OptionError(f"{name} must be a positive, finite number, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Kernel:
    """A kernel. Called with two tables, it gives the matrix of its values between their rows.

    Parameters
    ----------
    function : {"rbf", "linear", "poly"} or callable
        ``exp(-γ ‖x - x'‖²)``, ``x·x'``, ``(γ x·x' + coef0) ** degree``, or a function from two tables to that matrix.
    gamma, degree, coef0
        As in those formulas.
    """

    function: str | Callable[[NDArray, NDArray], NDArray] = "rbf"
    gamma: float = 0.01
    degree: int = 3
    coef0: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.function) and self.function not in KERNELS:
            raise OptionError(unknown("kernel", self.function, KERNELS))
        if not isinstance(self.degree, Integral) or self.degree < 1:
            raise OptionError(f"degree must be a whole number from 1 up, not {self.degree!r}.")
        if not isinstance(self.coef0, Real) or not np.isfinite(self.coef0):
            raise OptionError(f"coef0 must be a finite number, not {self.coef0!r}.")
        check_positive("gamma", self.gamma)

    def __call__(self, A: NDArray, B: NDArray) -> NDArray:
        return self.blocks(A, B)(slice(None), slice(None))

    @property
    def semidefinite(self) -> bool:
        """Whether every matrix of this kernel is known to be symmetric and positive semidefinite."""
        return not callable(self.function) and (self.function != "poly" or self.coef0 >= 0)

    def diagonal(self, A: NDArray) -> NDArray:
        """Each row's kernel with itself."""
        if self.function == "rbf":
            return np.ones(len(A))
        return np.concatenate([self(part, part).diagonal() for part in np.array_split(A, len(A) // 64 + 1)])

    def times(self, A: NDArray, B: NDArray, vector: NDArray) -> NDArray:
        """``kernel(A, B) @ vector``, without holding that matrix."""
        if not len(B):
            return np.zeros(len(A))
        block, step = self.blocks(A, B), 2 * PIECE // len(B) + 16
        return np.concatenate(list(in_pieces(lambda rows: block(rows, slice(None)) @ vector, len(A), step)))

    def blocks(self, A: NDArray, B: NDArray) -> Blocks:
        """A function from some rows of `A` and some of `B` to the kernel between them."""
        match self.function:
            case "rbf":
                return _radial(A, B, self.gamma)
            case "linear":
                return _checked(lambda a, b: a @ b.T, A, B)
            case "poly":
                return _checked(lambda a, b: _power(self.gamma * a @ b.T + self.coef0, self.degree), A, B)
        assert callable(self.function)
        return _checked(self.function, A, B)


def _radial(A: NDArray, B: NDArray, gamma: float) -> Blocks:
    """With two more columns on each side, the whole exponent is one matrix product."""
    origin = B.mean(0)
    a, b = (A - origin) * np.sqrt(2 * gamma), (B - origin) * np.sqrt(2 * gamma)
    a_squares, b_squares = np.einsum("ij,ij->i", a, a) / 2, np.einsum("ij,ij->i", b, b) / 2
    if b_squares.max() > 1e5:  # that product would cancel too many digits
        from scipy.spatial.distance import cdist

        return lambda rows, columns: np.exp(-gamma * cdist(A[rows], B[columns], "sqeuclidean"))
    left, right = np.column_stack([a, -a_squares, np.ones(len(a))]), np.vstack([b.T, np.ones(len(b)), -b_squares])
    far = np.sqrt(a_squares.max()) + np.sqrt(b_squares.max()) > np.sqrt(-LEAST_EXPONENT)

    def block(rows: Rows, columns: Rows) -> NDArray:
        exponent = left[rows] @ right[:, columns]
        if far:
            np.maximum(exponent, LEAST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    return block


def _power(base: NDArray, degree: int) -> NDArray:
    """Repeated products, which are many times faster than numpy's general power."""
    result = base.copy()
    for _ in range(degree - 1):
        result *= base
    return result


def _checked(function: Callable[[NDArray, NDArray], NDArray], A: NDArray, B: NDArray) -> Blocks:
    def block(rows: Rows, columns: Rows) -> NDArray:
        a, b = A[rows], B[columns]
        values = np.asarray(function(a, b), dtype=float)
        if values.shape != (len(a), len(b)):
            raise OptionError(
                f"A kernel takes two tables and returns one value for each pair of their rows: "
                f"expected shape {(len(a), len(b))}, but got {values.shape}."
            )
        if not np.isfinite(values).all():
            raise DataError("The kernel has values that are NaN or infinite on these rows.")
        return values

    return block
