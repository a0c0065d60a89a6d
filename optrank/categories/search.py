"""The strategy `search`: local search on the smoothed SVM, with kicks, from the relaxation."""

import numpy as np
from numpy.typing import NDArray

from optrank.categories import convex
from optrank.categories.fitting import LARGE, SMALL, Fitting
from optrank.categories.smoothed import Smoothed, State
from optrank.formulations.categories.partition import cheapest
from optrank.formulations.categories.relaxations import Shares
from optrank.formulations.categories.solutions import Classifier, Relaxed
from optrank.model import Status
from optrank.solvers.registry import Solver

WIDTHS = (1.0, 0.2, 0.04)  # a wide hinge has few local optima; a narrow one has the true ones
TRIES = 3  # forecast moves that may fail before a descent ends


def search(fitting: Fitting, solver: Solver | None = None) -> Relaxed:
    """Improve the fitting's clustering until that stops paying. Returns the relaxation, solved by `solver`."""
    data, warm = fitting.data, fitting.best
    walk = Walk(fitting)
    state = walk.first_descent(warm or fitting.by_rate)
    began = fitting.remaining

    def enough(objective: float, bound: float) -> bool:
        # The bound needs no more digits than the gap will show.
        shown = max(0.02 * (fitting.objective - objective) * (data.size > SMALL), 1e-7 * objective)
        return objective - bound <= shown or fitting.remaining <= 0.6 * began < np.inf

    relaxed = fitting.relax(walk.smoothed.classifier(state), solver or fitting.run.solver, enough)
    walk.iterate(relaxed, warm is not None)
    return relaxed


class Walk:
    def __init__(self, fitting: Fitting) -> None:
        self.fitting, self.data, self.random = fitting, fitting.data, fitting.random
        self.smoothed = Smoothed(self.data, WIDTHS[0])
        self.splittable = np.flatnonzero(self.data.n_clusters > 1)
        self.everything = np.ones(len(self.data.sizes) + self.data.numeric.shape[1], bool)
        self.descended: set[int] = set()
        self.judged: set[int] = set()

    @property
    def over(self) -> bool:
        return self.fitting.closed or self.fitting.hurried()

    def first_descent(self, classifier: Classifier) -> State:
        state = self.smoothed.refit(self.smoothed.state(classifier, self.everything))
        state = self.descend(self.smoothed.trimmed(self.sweeps(self.regroup(state))))
        self.judge(state)
        return state

    def iterate(self, relaxed: Relaxed, warm: bool) -> None:
        """At each width, kick the best clustering and descend again until that has failed often enough."""
        data, fitting, smoothed = self.data, self.fitting, self.smoothed
        # With a small C, all scores differ by far less than the margin.
        spread = min(1.0, 2 * np.std(data.dummies @ relaxed.omega + data.numeric @ relaxed.w)) + 1e-9
        patience = np.clip(len(data.column) // 2, 15, 50) if data.size < LARGE else 10
        patience = patience // (2 if warm else 1) if fitting.patience is None else fitting.patience
        starts = self.starts(relaxed)
        for phase, width in enumerate(WIDTHS):
            if self.over:
                return
            smoothed.width, self.descended = width * spread, set()
            until = fitting.remaining * (1 - 1 / (len(WIDTHS) - phase)) if fitting.remaining < np.inf else 0
            assert fitting.best is not None
            best = self.descend(smoothed.state(fitting.best, self.used(fitting.best)))
            self.judge(best)
            pending, failures = list(starts), 0
            while (pending or failures < patience) and not self.over:
                if fitting.remaining <= until:
                    fitting.limit = Status.TIME_LIMIT
                    break
                state = smoothed.state(pending.pop(0), self.everything) if pending else self.kicked(best, relaxed)
                state = self.descend(state)
                if data.max_columns is not None:
                    state = self.descend(smoothed.trimmed(state))
                failures = 0 if state.value < best.value * (1 - 1e-4) else failures + 1
                if state.value < best.value * (1.02 if data.size < SMALL else 1.003):
                    self.judge(state)
                best = min(best, state, key=lambda found: found.value)

    def used(self, classifier: Classifier) -> NDArray:
        return self.everything if self.data.max_columns is None else classifier.used()

    def starts(self, relaxed: Relaxed) -> list[Classifier]:
        """Clusterings that the relaxation suggests."""
        data, fitting, points = self.data, self.fitting, [relaxed]
        while data.size < SMALL and len(data.column) < 300 and len(points) < 3 and not self.over:
            points.append(self.dive(relaxed))
        found = [self.near(point, -Shares.interpolated(data, point).z) for point in points]
        if data.n_clusters.max(initial=0) > 2 or data.ruled:
            labels = fitting.grouped(relaxed.omega, data.cost @ data.dummies)
            found.append(data.averaged(Classifier(labels, *self._rest(relaxed)), relaxed.omega))
        for classifier in found:
            if data.size < LARGE and not self.over:
                fitting.refit(classifier, self.fitting.settled)
        return found

    def _rest(self, point: Relaxed) -> tuple[NDArray, NDArray, NDArray, float]:
        levels = [np.linspace(-b, b, count) for b, count in zip(point.b, self.data.n_clusters, strict=True)]
        return np.concatenate([[], *levels]), self.data.first, point.w, point.intercept

    def near(self, point: Relaxed, costs: NDArray) -> Classifier:
        """The cheapest clustering, at the relaxation's evenly spaced weights."""
        return Classifier(self.fitting.projected(costs), *self._rest(point))

    def dive(self, point: Relaxed) -> Relaxed:
        """Hold the categories nearest an end of their interval there, solve again, and repeat."""
        data, side = self.data, np.zeros(len(self.data.column))
        while (loose := np.flatnonzero(side == 0)).size and not self.over:
            lean = np.abs(point.omega[loose]) / np.maximum(point.b[data.column[loose]], 1e-300)
            inside = lean < 0.99
            order = np.argsort(0.2 * self.random.random(len(loose)) * inside - lean)
            chosen = loose[order[: len(loose) - int(0.6 * inside.sum())]]
            side[chosen] = np.where(point.omega[chosen] > 0, 1, -1)
            point = convex.relax(data, self.fitting.by_rate, lambda upper, lower: upper - lower < 1e-5 * upper, side)
        return point

    def judge(self, state: State) -> None:
        """Offer a clustering at its true objective, or on a large table at the smoothed weights."""
        classifier, key = self.smoothed.classifier(state), hash((f"{state.value:.5g}", self.smoothed.width))
        self.fitting.offer(classifier)
        if self.data.size < LARGE and key not in self.judged:
            self.judged.add(key)
            self.fitting.refit(classifier, self.fitting.settled)

    def descend(self, state: State) -> State:
        """A local optimum, in which no category gains by moving alone."""
        state, smoothed = self.sweeps(self.smoothed.refit(state)), self.smoothed
        while (key := hash((state.labels.tobytes(), state.used.tobytes()))) not in self.descended:
            self.descended.add(key)
            if self.fitting.hurried() or not len(self.splittable):
                break
            forecasts = np.array([smoothed.forecasts(state, shift) for shift in range(1, self.data.n_clusters.max())])
            before, failures = state, 0
            for move in np.argsort(forecasts, axis=None)[: np.count_nonzero(forecasts < -1e-6 * state.value)]:
                shift, k = divmod(move, len(state.labels))
                j, labels = self.data.column[k], state.labels.copy()
                labels[k] = (before.labels[k] + shift + 1) % self.data.n_clusters[j]
                if self.data.rules[j].allows(labels[self.data.spans[j]]):
                    trial = smoothed.refit(smoothed.at(labels, state.used, state.theta), state.value)
                    state, failures = (
                        (trial, failures) if trial.value < state.value * (1 - 1e-6) else (state, failures + 1)
                    )
                    if failures == TRIES or self.fitting.hurried():
                        break
        return state

    def sweeps(self, state: State) -> State:
        """Column by column, move all the categories that gain at today's weights; refit, and repeat."""
        while not self.fitting.hurried():
            before = state.value
            state = self.smoothed.refit(self.sweep(state))
            if state.value >= before * (1 - 1e-4):
                break
        return state

    def sweep(self, state: State) -> State:
        for j in self.random.permutation(self.splittable):
            rules, old = self.data.rules[j], state.labels[self.data.spans[j]]
            harms = self.smoothed.harms(state, j)
            harms[np.arange(len(old)), old] -= 1e-9 * state.value
            new = cheapest(harms, rules.chain)
            if not rules.allows(new):
                new[rules.apart] = old[rules.apart]
            if (new != old).any() and rules.allows(new):
                state = self.relabelled(state, j, new)
        return state

    def relabelled(self, state: State, j: int, new: NDArray) -> State:
        labels = state.labels.copy()
        labels[self.data.spans[j]] = new
        return self.smoothed.at(labels, state.used, state.theta)

    def regroup(self, state: State) -> State:
        """Try clustering each column afresh."""
        for j in self.splittable:
            if not self.fitting.hurried():
                trial = self.smoothed.refit(self.relabelled(state, j, self.fresh(state, j)), state.value)
                state = min(state, trial, key=lambda found: found.value)
        return state

    def fresh(self, state: State, j: int) -> NDArray:
        """A column clustered by the weight that one Newton step would give each category on its own."""
        span, (pull, curvature) = self.data.spans[j], self.smoothed.pulls(state, j)
        weight, curvature = self.smoothed.levels(state, j)[state.labels[span]], curvature + self.data.cost.mean()
        return self.fitting.group(j, weight + pull / curvature, curvature)

    def kicked(self, state: State, relaxed: Relaxed) -> State:
        """A random step, too long for a descent to undo at once."""
        data, random, smoothed = self.data, self.random, self.smoothed
        if data.max_columns is not None and random.random() < 0.6:
            if state.used.any() and random.random() < 0.5:
                state = smoothed.without(state, random.choice(np.flatnonzero(state.used)))
            added = random.permutation(np.flatnonzero(~state.used))[: random.integers(1, 4)]
            for j in np.intersect1d(added, self.splittable):
                state = self.relabelled(state, j, self.fresh(state, j))
            return state._replace(used=state.used | np.isin(np.arange(len(state.used)), added))
        if data.size < LARGE and not data.ruled and random.random() < 0.3:
            drawn = smoothed.state(self.near(relaxed, self.noisy_distances(relaxed)), state.used)
            chosen = (random.random(len(data.sizes)) < random.uniform(0.1, 2))[data.column]
            labels = np.where(chosen, drawn.labels, state.labels)
            return self.sweep(smoothed.at(labels, state.used, (state.theta + drawn.theta) / 2))
        for j in random.permutation(self.splittable[state.used[self.splittable]])[: random.integers(1, 5)]:
            state = self.relabelled(state, j, self.fresh(state, j) if random.random() < 0.15 else self.shaken(state, j))
        return state

    def noisy_distances(self, relaxed: Relaxed) -> NDArray:
        z = Shares.interpolated(self.data, relaxed).z
        return self.random.random() * self.random.random(z.shape) - z

    def shaken(self, state: State, j: int) -> NDArray:
        """A column's labels with some categories moved at random, or with random cuts if it is ordered."""
        rules, count, random = self.data.rules[j], self.data.n_clusters[j], self.random
        old = state.labels[self.data.spans[j]]
        for _ in range(10):
            moved = random.random(len(old)) < 0.4
            moved[random.integers(len(old))] = True
            new = (old + moved * random.integers(1, count, len(old))) % count
            if rules.chain:
                cuts = np.sort(random.integers(rules.chain + 1, size=count - 1))
                new[: rules.chain] = np.searchsorted(cuts, np.arange(rules.chain), side="right")
            if rules.allows(new):
                return new
        return self.fitting.project(j, random.random((len(old), count)) - (new[:, None] == np.arange(count)))
