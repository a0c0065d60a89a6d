"""The convex problems, solved by the built-in interior-point method, each with a bound from its multipliers."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from optrank.categories.interior import iterates
from optrank.categories.newton import MOST_FACTORIZED, Matrix
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.solutions import Classifier, Relaxed

ACCURACY = 1e-11  # relative; far below ZERO, so that noise is not taken for a weight
ZERO = 1e-9  # weights are zero if fixing them there costs less than this share of the objective

Enough: TypeAlias = Callable[[float, float], bool]  # whether to stop at this objective and bound


class Fit(NamedTuple):
    """The SVM for one clustering, and what is proven about it."""

    classifier: Classifier
    objective: float
    bound: float
    multipliers: NDArray | None = None


def never(objective: float, bound: float) -> bool:
    return False


def fit(data: Instance, start: Classifier, free: NDArray | None = None, enough: Enough = never) -> Fit:
    """The SVM with a dummy for each of the start's clusters. `free` marks the weights that may leave 0."""
    slot, slots = data.slots(start), len(start.omega_bar)
    filled = np.append(np.bincount(slot, minlength=slots) > 0, np.ones(len(start.w), bool))
    kept = np.append(filled if free is None else filled & free, True)
    A = _signed(data, data.dummies @ _indicator(slot, slots))[:, kept]
    A = A.toarray() if np.prod(A.shape) <= 4 * A.nnz else A
    curvature = np.append(np.ones(kept.sum() - 1), 0)

    def judge(theta: NDArray, multipliers: NDArray) -> tuple[float, float]:
        pull = (A.T @ multipliers)[:-1]
        loss = data.cost @ np.maximum(1 - A @ theta, 0)
        return theta[:-1] @ theta[:-1] / 2 + loss, _best_multiple(multipliers.sum(), pull @ pull / 2)

    theta, guess = np.zeros(len(kept)), np.r_[start.omega_bar, start.w, start.intercept][kept]
    theta[kept], multipliers, bound = _minimize(data, A, data.cost, curvature, guess, judge, enough)
    # Large costs hide from the steps that a column's weights should be centred.
    movable = np.bincount(start.owner, (filled & ~kept[:-1])[:slots]) == 0
    classifier = replace(start, omega_bar=theta[:slots], w=theta[slots:-1], intercept=theta[-1])
    classifier = classifier.centred(movable[start.owner] & kept[:slots])
    return Fit(classifier, data.objective(classifier), bound, multipliers)


def relax(data: Instance, start: Classifier, enough: Enough = never, side: NDArray | None = None) -> Relaxed:
    """The relaxation of CL, with category k held at ``side[k] · b`` where that is not 0."""
    side = np.zeros(len(data.column)) if side is None else side
    loose = np.flatnonzero((side == 0) & (data.n_clusters > 1)[data.column])
    K, J, d, U = len(loose), len(data.sizes), data.numeric.shape[1], data.one_class_objective
    # θ holds the loose categories' weights, then b, w and the intercept.
    owner = _indicator(data.column, J)
    omega = sp.hstack([_indicator(loose, len(side)).T, sp.diags_array(side) @ owner], format="csr")
    # The rows b ± ω ≥ 0 are hinges too, at a cost above any multiplier that they can have.
    box = sp.block_array([[sign * sp.eye_array(K), owner[loose], sp.csr_array((K, d + 1))] for sign in (1, -1)])
    A = sp.vstack([_signed(data, data.dummies @ omega), box], format="csr")
    cost = np.append(data.cost, np.full(2 * K, 4 * min(np.sqrt(U), U)))
    curvature = np.r_[np.zeros(K), np.full(J, 2), np.ones(d), 0]

    def read(theta: NDArray, bound: float = 0.0) -> Relaxed:
        return data.relaxed(omega @ theta[: K + J], theta[K + J : -1], theta[-1], bound)

    def judge(theta: NDArray, multipliers: NDArray) -> tuple[float, float]:
        return read(theta).objective, relaxed_bound(data, multipliers, side)

    guess = data.relaxed(data.omega(start), start.w, start.intercept)
    theta = np.r_[guess.omega[loose], guess.b + min(1, U), guess.w, guess.intercept]
    theta, _, bound = _minimize(data, A, cost, curvature, theta, judge, enough)
    return read(theta, bound)


def relaxed_bound(data: Instance, multipliers: NDArray, side: NDArray | float = 0.0) -> float:
    """A bound on every clustering, from the multipliers of any SVM on these rows."""
    signed = data.sign * multipliers
    pull = signed @ data.dummies
    pull = np.bincount(data.column, np.where(side, side * pull, np.abs(pull)))[data.n_clusters > 1]
    return _best_multiple(multipliers.sum(), pull @ pull / 4 + np.square(signed @ data.numeric).sum() / 2)


def prune(data: Instance, solved: Fit, enough: Enough = never) -> Fit:
    """The same SVM with exact zeros for the weights that do not matter, whichever solver found it."""
    size, allowed = np.abs(np.append(solved.classifier.omega_bar, solved.classifier.w)), solved.objective * (1 + ZERO)
    if len(size) > MOST_FACTORIZED:  # such fits are too rough to tell so little
        allowed += solved.objective - solved.bound
    # By strong convexity, a weight above this limit costs more than is allowed.
    limit = 2 * np.sqrt(2 * max(allowed - solved.bound, 0))
    while (doubtful := size[(size > 0) & (size <= limit)]).size and not enough(solved.objective, solved.bound):
        trial = fit(data, solved.classifier, size > limit, lambda upper, lower: lower > allowed or enough(upper, lower))
        if trial.objective <= allowed:
            return solved._replace(classifier=trial.classifier, objective=trial.objective)
        limit = doubtful.max() / 4
    return solved


def _indicator(places: NDArray, width: int) -> sp.csr_array:
    """A 0/1 matrix with a row for each of the places."""
    index = np.arange(len(places) + 1, dtype=np.int32)
    return sp.csr_array((np.ones(len(places)), places.astype(np.int32), index), shape=(len(places), width))


def _signed(data: Instance, dummies: sp.csr_array) -> sp.csr_array:
    """The dummies, the numeric columns and the intercept's ones, each row times its sign."""
    A = sp.hstack([dummies, sp.csr_array(np.c_[data.numeric, np.ones(len(data.sign))])], format="csr")
    A.data *= data.sign.repeat(np.diff(A.indptr))
    return A


def _best_multiple(linear: float, quadratic: float) -> float:
    """The greatest ``t · linear - t² · quadratic`` for t in [0, 1]: multipliers stay feasible when scaled down."""
    return float(linear - quadratic if linear >= 2 * quadratic else linear**2 / (4 * quadratic))


def _minimize(
    data: Instance,
    A: Matrix,
    cost: NDArray,
    curvature: NDArray,
    start: NDArray,
    judge: Callable[[NDArray, NDArray], tuple[float, float]],
    enough: Enough,
) -> tuple[NDArray, NDArray, float]:
    """The best weights among the iterates, the best multipliers, and their bound."""
    rows, positive = len(data.sign), data.sign > 0
    target = (np.arange(len(cost)) < rows) * 1.0
    warm = np.abs(start[:-1][curvature[:-1] < 2]).any()
    room = (0.1 if warm else 1) * np.where(target, 1, data.cost.mean() / cost)
    objective, bound, gaps = np.inf, -np.inf, [np.inf] * 8
    for theta, prices, left in iterates(A, target, cost, curvature, start, room):
        # The free intercept asks that both classes' multipliers have one sum.
        multipliers = np.minimum(prices[:rows], data.cost)
        sums = np.bincount(positive, multipliers)
        multipliers *= np.where(positive, sums.min() / sums[1], sums.min() / sums[0])
        upper, lower = judge(theta, multipliers)
        if upper < objective:
            best_theta, objective = theta, float(upper)
        if lower > bound:
            best_multipliers, bound = multipliers, lower
        gaps.append(gap := objective - bound)
        # What remains of the gap is then the error of the linear algebra.
        stalled = 1e4 * left <= min(gap, data.one_class_objective) or 0.9 * gaps[-9] < gap < 0.02 * objective
        if gap <= ACCURACY * objective or stalled or enough(objective, bound):
            break
    return best_theta, best_multipliers, min(bound, objective)
