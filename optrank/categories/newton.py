"""Newton's equations for hinge losses, whose rows have a `stiffness` and whose weights a `curvature`.

    A Δθ + Δp / stiffness = primal,    curvature Δθ - Aᵀ Δp = dual

A general solver factorizes all of that. Here either the rows or the weights are eliminated first.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.linalg import norm
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse.linalg import LinearOperator, cg, splu

MANY = 800  # weights, from which it can pay to eliminate them instead of the rows
MOST_FACTORIZED = 3000  # weights; wider systems are solved by conjugate gradients
COMMON = 0.05  # the share of rows from which a sparse column is multiplied as a dense one
BLOCK = 4096  # rows scaled at a time, to stay in the cache

Matrix: TypeAlias = NDArray | sp.csr_array
Solve: TypeAlias = Callable[[NDArray], NDArray]
Steps: TypeAlias = Callable[[NDArray, NDArray], tuple[NDArray, NDArray]]  # from primal and dual to Δθ and Δp
Method: TypeAlias = Callable[[NDArray], Steps]  # given the stiffness


class NotConverged(Exception):
    """A method has met a system that is too hard for it."""


def methods(A: Matrix, curvature: NDArray) -> Iterator[Method]:
    """The ways to solve the equations, from the quickest. The last never raises `NotConverged`."""
    rows, weights = A.shape
    if not isinstance(A, np.ndarray) and weights >= max(MANY, rows / 2) and curvature[:-1].all():
        yield _in_rows(A, curvature[:-1])
    yield _in_weights(A, curvature)


def factorized(matrix: NDArray) -> Solve:
    """A solver for a positive semi-definite system, given its lower triangle.

    The diagonal is raised, in place, as far as rounding requires.
    """
    diagonal = matrix.diagonal().copy()
    for shift in (1e-15, 1e-13, 1e-10, 1e-6, 1):
        np.fill_diagonal(matrix, diagonal * (1 + shift) + 1e-300)
        factor, failed = dpotrf(matrix.T, clean=False)
        if not failed:
            break
    return lambda right: dpotrs(factor, right)[0]


def _in_rows(A: sp.csr_array, curvature: NDArray) -> Method:
    """Conjugate gradients on Δp, when only the last weight, the intercept, has no curvature.

    While the rows on the margin are far from dependent, this system stays well conditioned however stiff they get.
    """
    body, border = A[:, :-1], A[:, [-1]].toarray().ravel()
    to_weights = sp.diags_array(1 / curvature) @ body.T.tocsr()
    shape, diagonal = (len(border), len(border)), body.power(2) @ (1 / curvature)
    # Where the other method factorizes, this one must be as exact.
    aim, passable = (1e-10, 1e-9) if A.shape[1] <= MOST_FACTORIZED else (1e-7, 1e-3)

    def method(stiffness: NDArray) -> Steps:
        # Scaling, unlike a preconditioner, also makes the tolerance count the stiff rows most.
        scale = (1 / stiffness + diagonal) ** -0.5
        own = scale**2 / stiffness
        matrix = LinearOperator(shape, lambda v: own * v + scale * (body @ (to_weights @ (scale * v))), dtype=float)

        def solve(right: NDArray) -> NDArray:
            solution, failed = cg(matrix, scale * right, rtol=aim, maxiter=600)
            if failed and norm(matrix @ solution - scale * right) > passable * norm(scale * right):
                raise NotConverged
            return scale * solution

        per_intercept = solve(border)

        def steps(primal: NDArray, dual: NDArray) -> tuple[NDArray, NDArray]:
            drift = dual[:-1] / curvature
            d_price = solve(primal - body @ drift)
            d_intercept = (border @ d_price + dual[-1]) / (border @ per_intercept)
            d_price -= d_intercept * per_intercept
            return np.append(drift + to_weights @ d_price, d_intercept), d_price

        return steps

    return method


def _in_weights(A: Matrix, curvature: NDArray) -> Method:
    """The normal equations in Δθ."""
    wide = not isinstance(A, np.ndarray) and len(curvature) > MOST_FACTORIZED
    normal_equations, transposed = (_iterative if wide else _direct)(A, curvature), A.T

    def method(stiffness: NDArray) -> Steps:
        solve = normal_equations(stiffness)

        def steps(primal: NDArray, dual: NDArray) -> tuple[NDArray, NDArray]:
            d_theta = solve(transposed @ (stiffness * primal) + dual)
            return d_theta, stiffness * (primal - A @ d_theta)

        return steps

    return method


def _direct(A: Matrix, curvature: NDArray) -> Callable[[NDArray], Solve]:
    """For any stiffness, a solver for ``diag(curvature) + Aᵀ diag(stiffness) A``."""
    if isinstance(A, np.ndarray):
        return lambda stiffness: factorized(_gram(A, stiffness) + np.diag(curvature))
    # A few common categories hold most of the entries, and dense products are far quicker for those.
    common = A.count_nonzero(axis=0) >= COMMON * A.shape[0]
    order, count = np.argsort(~common, kind="stable"), common.sum()
    dense, rare = A[:, common].toarray(), A[:, ~common]
    by_column, back = rare.T.tocsr(), np.argsort(order)

    def solver(stiffness: NDArray) -> Solve:
        weighted = sp.csr_array(by_column)
        weighted.data = by_column.data * stiffness[by_column.indices]
        lower = np.diag(curvature[order])
        lower[:count, :count] += _gram(dense, stiffness)
        lower[count:, :count] = weighted @ dense
        lower[count:, count:] += (weighted @ rare).toarray()
        solve = factorized(lower)
        return lambda right: solve(right[order])[back]

    return solver


def _gram(A: NDArray, stiffness: NDArray) -> NDArray:
    root = np.sqrt(stiffness)[:, None]
    blocks = (A[at : at + BLOCK] * root[at : at + BLOCK] for at in range(0, len(A), BLOCK))
    return sum((block.T @ block for block in blocks), np.zeros((A.shape[1], A.shape[1])))


def _iterative(A: sp.csr_array, curvature: NDArray) -> Callable[[NDArray], Solve]:
    """The same by conjugate gradients."""
    shape, short = (len(curvature), len(curvature)), np.diff(A.indptr) <= 2
    transposed, pairs, squares = A.T.tocsr(), A[short], A[~short].power(2)

    def solver(stiffness: NDArray) -> Solve:
        matrix = LinearOperator(shape, lambda v: curvature * v + transposed @ (stiffness * (A @ v)), dtype=float)
        # The preconditioner has the rows of two entries in full, which can be very stiff, and the others' diagonal.
        diagonal = sp.diags_array(curvature + stiffness[~short] @ squares)
        rough = pairs.T @ sp.diags_array(stiffness[short]) @ pairs + diagonal
        factors = splu(rough.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        preconditioner = LinearOperator(shape, factors.solve, dtype=float)
        return lambda right: cg(matrix, right, rtol=1e-6, maxiter=400, M=preconditioner)[0]

    return solver
