"""The SVM of a clustering with its hinge smoothed, kept at its optimum while categories move."""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.linalg import helmert

from optrank.categories.newton import factorized
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.solutions import Classifier


class State(NamedTuple):
    """A clustering with weights. Its arrays are never changed, so going back to one is safe."""

    labels: NDArray
    used: NDArray  # for each column, categorical and then numeric: whether it may have weight
    theta: NDArray
    slack: NDArray  # 1 less each row's margin
    value: float


def better(state: State, rival: State) -> State:
    """The rival, if it gains more than Newton's method leaves undone."""
    return rival if rival.value < state.value * (1 - 1e-6) else state


@cache
def contrasts(clusters: int) -> NDArray:
    """An orthonormal basis of the cluster weights that add up to 0, as they do at every optimum."""
    return helmert(clusters).T


class Smoothed:
    """Newton's method on the hinge rounded off over `width` (Huber), with one weight fewer than clusters a column."""

    def __init__(self, data: Instance, width: float) -> None:
        self.data, self.width, self.cost = data, width, data.cost
        J, d = len(data.sizes), data.numeric.shape[1]
        self.owner = np.repeat(np.arange(J + d), np.append(data.n_clusters - 1, np.ones(d, int)))
        self.blocks = [slice(data.first[j] - j, data.first[j + 1] - j - 1) for j in range(J)]
        self.curvature = np.append(np.ones(len(self.owner)), 0)
        self.members = data.dummies.T.tocsr()
        self.design = np.zeros((len(data.sign), len(self.curvature)))
        self.design[:, -1 - d :] = np.c_[data.numeric, np.ones(len(data.sign))] * data.sign[:, None]
        self.shown = np.full(len(data.column), -1)

    def state(self, classifier: Classifier, used: NDArray | None = None) -> State:
        """The classifier as a state, not yet refitted. By default every column may be used."""
        used = np.ones(len(self.blocks) + len(classifier.w), bool) if used is None else used
        levels = [classifier.levels(j) for j in range(len(self.blocks))]
        intercept = classifier.intercept + sum(weights.mean() for weights in levels)
        theta = np.concatenate([*(weights @ contrasts(len(weights)) for weights in levels), classifier.w, [intercept]])
        return self.at(classifier.labels, used, theta)

    def classifier(self, state: State) -> Classifier:
        omega_bar = np.concatenate([[], *(self.levels(state, j) for j in range(len(self.blocks)))])
        w = state.theta[len(omega_bar) - len(self.blocks) : -1]
        return Classifier(state.labels, omega_bar, self.data.first, w, float(state.theta[-1]))

    def levels(self, state: State, j: int) -> NDArray:
        """The weights of a column's clusters."""
        return contrasts(self.data.n_clusters[j]) @ state.theta[self.blocks[j]]

    def at(self, labels: NDArray, used: NDArray, theta: NDArray) -> State:
        self._show(labels)
        theta = theta * np.append(used[self.owner], True)
        return self._valued(labels, used, theta, 1 - self.design @ theta)

    def relabelled(self, state: State, j: int, new: NDArray) -> State:
        """The state with new labels for one column, at the same weights."""
        labels = state.labels.copy()
        labels[self.data.spans[j]] = new
        return self.at(labels, state.used, state.theta)

    def refit(self, state: State, rival: float = np.inf) -> State:
        """The best weights for the state's clustering. Gives up once they are unlikely to beat the rival value."""
        self._show(state.labels)
        for _ in range(60):
            gradient = self.curvature * state.theta - (self.cost * self._share(state.slack)) @ self.design
            gradient[:-1] *= state.used[self.owner]
            step = -factorized(self.hessian(state))(gradient)
            decrement = -gradient @ step
            if decrement <= 1e-5 * state.value or state.value - decrement > rival:
                break
            change = self.design @ step
            length = self._line_search(state, step, change, decrement)
            state = self._valued(state.labels, state.used, state.theta + length * step, state.slack - length * change)
        return state

    def trimmed(self, state: State) -> State:
        """The state within the cap on columns, dropping the one that is missed least, again and again."""
        while self.data.max_columns is not None and state.used.sum() > self.data.max_columns:
            state = self.refit(state)
            columns = np.flatnonzero(state.used)
            parts = (self.design[:, :-1][:, self.owner == j] @ state.theta[:-1][self.owner == j] for j in columns)
            weakest = columns[np.argsort([np.std(part * self.data.sign) for part in parts])[:3]]
            state = min((self.refit(self.without(state, j)) for j in weakest), key=lambda trial: trial.value)
        return state

    def without(self, state: State, j: int) -> State:
        """The state with a column unused, and its mean score in the intercept."""
        weights = np.append(self.owner == j, False)
        self._show(state.labels)
        mean = np.average(self.data.sign * (self.design[:, weights] @ state.theta[weights]), weights=self.cost)
        theta = np.append(state.theta[:-1], state.theta[-1] + mean)
        return self.at(state.labels, state.used & (np.arange(len(state.used)) != j), theta)

    def hessian(self, state: State) -> NDArray:
        """The second derivatives, with unused columns' weights cut off from the rest."""
        self._show(state.labels)
        band = np.flatnonzero(np.abs(state.slack) < self.width / 2)
        rows = self.design[band] * np.sqrt(self.cost[band] / self.width)[:, None]
        if not state.used.all():
            rows[:, :-1] *= state.used[self.owner]
        hessian = rows.T @ rows
        hessian.flat[:: len(hessian) + 1] += self.curvature
        hessian[-1, -1] += 1e-3 * self.cost[0]  # for when no row is within the band
        return hessian

    def pulls(self, state: State, j: int) -> tuple[NDArray, NDArray]:
        """For each of a column's categories, how fast the loss falls as its weight rises, and a rough curvature."""
        data, codes = self.data, self.data.codes[:, j] - self.data.spans[j].start
        pull = np.bincount(codes, self.cost * data.sign * self._share(state.slack))
        return pull, np.bincount(codes, self.cost * (np.abs(state.slack) < 1) / 2)

    def harms(self, state: State, j: int) -> NDArray:
        """For each of a column's categories and clusters, the loss of its rows if it were there, at today's weights."""
        data, levels, span = self.data, self.levels(state, j), self.data.spans[j]
        rows = np.flatnonzero(state.slack > -np.ptp(levels) - self.width / 2)
        codes, sign, cost = data.codes[rows, j] - span.start, data.sign[rows], self.cost[rows]
        without = state.slack[rows] + sign * levels[state.labels[span]][codes]
        losses = [np.bincount(codes, cost * self._loss(without - sign * level), data.sizes[j]) for level in levels]
        return np.array(losses, float).T

    def forecasts(self, state: State, shift: int) -> NDArray:
        """The change in value if each category alone moved `shift` clusters on, less what a Newton step recovers."""
        data = self.data
        count = data.n_clusters[data.column]
        target, classifier = (state.labels + shift) % count, self.classifier(state)
        jump = classifier.omega_bar[data.first[data.column] + target] - data.omega(classifier)
        hessian = self.hessian(state)

        near = np.flatnonzero(state.slack > -np.abs(jump).max() - self.width / 2)
        codes, cost, slack = data.codes[near], self.cost[near, None], state.slack[near, None]
        after = slack - data.sign[near, None] * jump[codes]
        share, flat = self._share(after), codes.ravel()
        harm = np.bincount(flat, (cost * (self._loss(after, share) - self._loss(slack))).ravel(), len(jump))
        starts = np.arange(len(near) + 1) * codes.shape[1]
        extra = sp.csc_array(
            ((cost * (share - self._share(slack))).ravel(), flat, starts), shape=(len(jump), len(near))
        )
        extra.eliminate_zeros()
        descent = extra @ self.design[near]
        pull = np.bincount(data.codes[near].ravel(), (cost * data.sign[near, None] * share).ravel(), len(jump))
        for span, block, clusters in zip(data.spans, self.blocks, data.n_clusters, strict=True):
            basis = contrasts(clusters)
            descent[span, block] += pull[span, None] * (basis[target[span]] - basis[state.labels[span]])
        descent[:, :-1] *= state.used[self.owner]
        recovered = np.einsum("kp,pk->k", descent, factorized(hessian)(descent.T)) / 2
        return np.where((shift < count) & state.used[data.column], harm - recovered, np.inf)

    def _show(self, labels: NDArray) -> None:
        """Bring the design matrix in line with these labels."""
        data, moved = self.data, np.flatnonzero(labels != self.shown)
        for j in set(data.column[moved].tolist()):
            rows: NDArray | slice = slice(None)
            if len(moved) == 1:
                rows = self.members.indices[self.members.indptr[moved[0]] : self.members.indptr[moved[0] + 1]]
            basis = contrasts(data.n_clusters[j])
            self.design[rows, self.blocks[j]] = data.sign[rows, None] * basis[labels[data.codes[rows, j]]]
        self.shown = labels

    def _valued(self, labels: NDArray, used: NDArray, theta: NDArray, slack: NDArray) -> State:
        return State(labels, used, theta, slack, theta[:-1] @ theta[:-1] / 2 + self.cost @ self._loss(slack))

    def _share(self, slack: NDArray) -> NDArray:
        """The slope of the smoothed hinge."""
        return np.minimum(np.maximum(slack / self.width + 0.5, 0), 1)

    def _loss(self, slack: NDArray, share: NDArray | None = None) -> NDArray:
        share = self._share(slack) if share is None else share
        return share * (slack + self.width / 2 * (1 - share))

    def _line_search(self, state: State, step: NDArray, change: NDArray, decrement: float) -> float:
        """A step length near the best, by Newton's method within a bracket."""
        length, low, high = 1.0, 0.0, 2.0
        near = np.flatnonzero(state.slack - high * np.minimum(change, 0) > -self.width / 2)
        slack, change = state.slack[near], change[near]
        along, bend, pulled = state.theta[:-1] @ step[:-1], step[:-1] @ step[:-1], self.cost[near] * change
        for _ in range(50):
            share = self._share(slack - length * change)
            slope = along + length * bend - pulled @ share
            if abs(slope) <= 0.1 * decrement or low > 1.4:
                break
            low, high = (length, high) if slope < 0 else (low, length)
            second = bend + (pulled * change) @ ((share > 0) & (share < 1)) / self.width
            length -= slope / max(second, 1e-9 * decrement)
            if not low < length < high:
                length = (low + high) / 2
        return length
