"""An interior-point method for hinge losses, which works in the weights alone.

A general solver factorizes a system with a row for each data row. Here those are eliminated, which leaves one small
dense matrix.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse.linalg import LinearOperator, cg, splu

MOST_FACTORIZED = 3000  # weights; wider systems are solved by conjugate gradients
COMMON = 0.05  # the share of rows from which a sparse column is multiplied as a dense one
BLOCK = 4096  # rows scaled at a time, to stay in the cache

Solve: TypeAlias = Callable[[NDArray], NDArray]


def iterates(
    A: NDArray | sp.csr_array, target: NDArray, cost: NDArray, curvature: NDArray, theta: NDArray, room: NDArray
) -> Iterator[tuple[NDArray, NDArray, float]]:
    """Mehrotra's steps on ``min ½ Σ curvature θ² + Σ cost · max(0, target - A θ)``.

    They begin at `theta`, with each row's hinge rounded off over its `room`. Yields θ, the rows' multipliers and the
    complementarity left; the caller judges them and decides when to stop.
    """
    # Each row has a surplus and a shortfall, whose multipliers add up to its cost.
    flip, transposed, missed = np.array([[1.0], [-1.0]]), A.T, target - A @ theta
    slack = room + np.maximum(-flip * missed, 0) + 2 * room**2 / (np.hypot(missed, 2 * room) + np.abs(missed))
    price, share = room * cost / slack, room * cost / (2 * room @ cost)
    yield theta, price[0], np.vdot(slack, price)
    wide = not isinstance(A, np.ndarray) and len(theta) > MOST_FACTORIZED
    normal_equations = (_iterative if wide else _direct)(A, curvature)
    for _ in range(300):
        product = slack * price
        left, stiffness = product.sum(), 1 / (slack / price).sum(0)
        solve = normal_equations(stiffness)
        primal = target - A @ theta - slack[1] + slack[0]
        dual = transposed @ price[0] - curvature * theta
        wanted = -product
        for corrected in (False, True):
            residual = primal + wanted[0] / price[0] - wanted[1] / price[1]
            d_theta = solve(transposed @ (stiffness * residual) + dual)
            d_price = flip * (stiffness * (residual - A @ d_theta))
            d_slack = (wanted - slack * d_price) / price
            step = 1 / max(1, -(d_slack / slack).min(), -(d_price / price).min())
            if not corrected:
                progress = np.vdot(slack + step * d_slack, price + step * d_price) / left
                wanted = progress**3 * left * share - product - d_slack * d_price
        if not np.isfinite(d_theta).all():
            return
        step *= 0.95
        theta, slack, price = theta + step * d_theta, slack + step * d_slack, price + step * d_price
        yield theta, price[0], np.vdot(slack, price)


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


def _direct(A: NDArray | sp.csr_array, curvature: NDArray) -> Callable[[NDArray], Solve]:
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
