"""An interior-point method for hinge losses."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from optrank.categories.newton import Matrix, NotConverged, Steps, methods

# Each row has a surplus and a shortfall: two rows of `slack`, whose multipliers in `price` add up to its cost.
FLIP = np.array([[1.0], [-1.0]])


def iterates(
    A: Matrix, target: NDArray, cost: NDArray, curvature: NDArray, theta: NDArray, room: NDArray
) -> Iterator[tuple[NDArray, NDArray, float]]:
    """Mehrotra's steps on ``min ½ Σ curvature θ² + Σ cost · max(0, target - A θ)``.

    They begin at `theta`, with each row's hinge rounded off over its `room`. Yields θ, the rows' multipliers and the
    complementarity left; the caller judges them and decides when to stop.
    """
    transposed, missed = A.T, target - A @ theta
    slack = room + np.maximum(-FLIP * missed, 0) + 2 * room**2 / (np.hypot(missed, 2 * room) + np.abs(missed))
    price, share = room * cost / slack, room * cost / (2 * room @ cost)
    yield theta, price[0], np.vdot(slack, price)
    untried = methods(A, curvature)
    method = next(untried)
    for _ in range(300):
        primal = target - A @ theta - slack[1] + slack[0]
        dual = transposed @ price[0] - curvature * theta
        try:
            d_theta, d_slack, d_price = _step(method(1 / (slack / price).sum(0)), slack, price, primal, dual, share)
        except NotConverged:
            method = next(untried)
            continue
        if not np.isfinite(d_theta).all():
            return
        theta, slack, price = theta + d_theta, slack + d_slack, price + d_price
        yield theta, price[0], np.vdot(slack, price)


def _step(
    steps: Steps, slack: NDArray, price: NDArray, primal: NDArray, dual: NDArray, share: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """The changes in θ, slack and price. Each row is steered toward its `share` of the complementarity."""

    def direction(wanted: NDArray) -> tuple[NDArray, NDArray, NDArray, float]:
        d_theta, d_multipliers = steps(primal + wanted[0] / price[0] - wanted[1] / price[1], dual)
        d_price = FLIP * d_multipliers
        d_slack = (wanted - slack * d_price) / price
        return d_theta, d_slack, d_price, 1 / max(1, -(d_slack / slack).min(), -(d_price / price).min())

    product = slack * price
    left = product.sum()
    _, d_slack, d_price, length = direction(-product)
    progress = np.vdot(slack + length * d_slack, price + length * d_price) / left
    d_theta, d_slack, d_price, length = direction(progress**3 * left * share - product - d_slack * d_price)
    length *= 0.95
    return length * d_theta, length * d_slack, length * d_price
