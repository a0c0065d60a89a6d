"""An interior-point method for hinge losses, which works in the weights alone.

A general solver factorizes a system with a row for each data row. Here those are eliminated, which leaves one small
dense matrix.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse.linalg import LinearOperator, cg, splu

MOST_FACTORIZED = 3000  # weights; wider systems are solved by conjugate gradients
_BLOCK = 4096  # rows made dense at a time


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
    for _ in range(300):
        product = slack * price
        left = product.sum()
        yield theta, price[0], left
        stiffness = 1 / (slack / price).sum(0)
        solve = _normal_equations(A, stiffness, curvature)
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


def factorized(matrix: NDArray) -> Callable[[NDArray], NDArray]:
    """A solver for a positive semi-definite system, whose diagonal is raised as far as rounding requires."""
    diagonal = matrix.diagonal().copy()
    for shift in (1e-15, 1e-13, 1e-10, 1e-6, 1):
        np.fill_diagonal(matrix, diagonal * (1 + shift) + 1e-300)
        factor, failed = dpotrf(matrix, clean=False)
        if not failed:
            break
    return lambda right: dpotrs(factor, right)[0]


def _normal_equations(
    A: NDArray | sp.csr_array, stiffness: NDArray, curvature: NDArray
) -> Callable[[NDArray], NDArray]:
    """A solver for ``diag(curvature) + Aᵀ diag(stiffness) A``."""
    rows, width = A.shape
    root = np.sqrt(stiffness)
    if isinstance(A, np.ndarray):
        blocks = (A[at : at + _BLOCK] * root[at : at + _BLOCK, None] for at in range(0, rows, _BLOCK))
    else:
        scaled = sp.csr_array((A.data * root.repeat(np.diff(A.indptr)), A.indices, A.indptr), shape=A.shape)
        if width > MOST_FACTORIZED:
            return _conjugate_gradients(scaled, curvature)
        if width * rows > 12 * A.nnz:
            return factorized((scaled.T @ scaled).toarray() + np.diag(curvature))
        blocks = (scaled[at : at + _BLOCK].toarray() for at in range(0, rows, _BLOCK))
    return factorized(sum((block.T @ block for block in blocks), np.diag(curvature)))


def _conjugate_gradients(scaled: sp.csr_array, curvature: NDArray) -> Callable[[NDArray], NDArray]:
    transposed, shape = scaled.T.tocsr(), (len(curvature), len(curvature))
    matrix = LinearOperator(shape, lambda v: curvature * v + transposed @ (scaled @ v), dtype=float)
    # The preconditioner has the rows of two entries in full, since they can be very stiff, and the others' diagonal.
    short = np.diff(scaled.indptr) <= 2
    rough = scaled[short].T @ scaled[short] + sp.diags_array(curvature + scaled[~short].power(2).sum(axis=0))
    factors = splu(rough.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
    return lambda right: cg(matrix, right, rtol=1e-6, maxiter=400, M=LinearOperator(shape, factors.solve, dtype=float))[
        0
    ]
