"""The strategy `search`: descents on the smoothed SVM, from the relaxation's hints and from random kicks."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from optrank.categories import convex
from optrank.categories.descent import Descent
from optrank.categories.fitting import Fitting
from optrank.categories.smoothed import State, better
from optrank.formulations.categories.relaxations import Shares
from optrank.formulations.categories.solutions import Classifier, Relaxed
from optrank.model import Status
from optrank.solvers.registry import Solver

WIDTHS = (1.0, 0.2, 0.04)  # a wide hinge has few local optima; a narrow one has the true ones
SMALL = 30_000  # cells of a table on which any convex solve is cheap
WANDER = 2e-3  # the next kick may start from a clustering that is this much worse than the best
GAIN = 1e-4  # a kick that gains a smaller share counts as failed


def search(fitting: Fitting, solver: Solver | None = None) -> Relaxed:
    """Improve the fitting's clustering until that stops paying. Returns the relaxation, solved by `solver`."""
    return _Search(fitting).run(solver or fitting.run.solver)


class _Search:
    def __init__(self, fitting: Fitting) -> None:
        self.fitting, self.data, self.random = fitting, fitting.data, fitting.random
        self.descent = Descent(fitting, WIDTHS[0])
        self.small = self.data.size < SMALL and len(self.data.column) < 300
        self.judged: set[tuple[str, float]] = set()
        self.restarts = fitting.best is None and not fitting.large and fitting.patience is None
        patience = 10 if fitting.large else np.clip(len(self.data.column) // 2, 15, 50)
        self.patience = patience // (2 if fitting.best else 1) if fitting.patience is None else fitting.patience

    @property
    def over(self) -> bool:
        return self.fitting.closed or self.fitting.hurried()

    def run(self, solver: Solver) -> Relaxed:
        fitting, descent, data = self.fitting, self.descent, self.data
        # Costs far above 1 make Newton's method slow, and change little in a first clustering.
        descent.cost = data.cost / max(1, np.median(data.cost) / 10)
        state = descent.descend(descent.regroup(descent.refit(descent.state(fitting.best or fitting.by_rate))))
        self.judge(state)
        began = fitting.remaining

        def enough(objective: float, bound: float) -> bool:
            # On a large table, the bound needs no more digits than the gap will show.
            shown = max(0.05 * (fitting.objective - objective) * (fitting.large or fitting.wide), 1e-7 * objective)
            return objective - bound <= shown or fitting.hurried() or self.past(0.6 * began)

        relaxed = fitting.relax(descent.classifier(state), solver, enough)
        hints = [] if self.over else self.hints(relaxed)
        # With a small C, all scores differ by far less than the margin.
        spread = min(1.0, 2 * np.std(data.dummies @ relaxed.omega + data.numeric @ relaxed.w)) + 1e-9
        for phase, width in enumerate(WIDTHS):
            if self.over or fitting.best is None:
                break
            descent.width, later = width * spread, len(WIDTHS) - phase - 1
            # No multiplier exceeds twice the objective, so a higher cost changes no clustering that is as good.
            descent.cost = np.minimum(data.cost, 2 * fitting.objective)
            leave = later and fitting.remaining * later / (later + 1)
            if phase == 1 and self.restarts:  # so that one deep basin does not hold the whole search
                self.iterate(self.rounded(relaxed, 1), [], relaxed, leave)
            else:
                self.iterate(fitting.best, hints.copy(), relaxed, leave)
        return relaxed

    def past(self, remaining: float) -> bool:
        """Whether a step has used its share of a time limit, which should leave this much."""
        if late := self.fitting.remaining <= remaining < np.inf:
            self.fitting.limit = self.fitting.limit or Status.TIME_LIMIT
        return late

    def iterate(self, start: Classifier, hints: list[Classifier], relaxed: Relaxed, leave: float) -> None:
        """Descend from the start and each hint, and then from kicks until enough in a row have failed."""
        descent, failures = self.descent, 0
        best = current = descent.descend(descent.state(start, None if self.data.max_columns is None else start.used()))
        self.judge(best)
        while (hints or failures < self.patience) and not (self.over or self.past(leave)):
            state = descent.descend(descent.state(hints.pop()) if hints else self.kicked(current, relaxed))
            failures = 0 if state.value < best.value * (1 - GAIN) else failures + 1
            # Smoothing can turn the order of clusterings that are this close.
            if state.value < best.value * (1.02 if self.small else 1.003):
                self.judge(state)
            best = better(best, state)
            current = state if state.value < best.value * (1 + WANDER) else current

    def judge(self, state: State) -> None:
        """Offer a clustering at its true objective or, on a large table, at the smoothed weights."""
        classifier, key = self.descent.classifier(state), (f"{state.value:.5g}", self.descent.width)
        self.fitting.offer(classifier)
        if not self.fitting.large and key not in self.judged:
            self.judged.add(key)
            self.fitting.refit(classifier, self.fitting.settled)

    def hints(self, relaxed: Relaxed) -> list[Classifier]:
        """Clusterings that the relaxation suggests."""
        data, fitting = self.data, self.fitting
        points = [relaxed, *(self.dive(relaxed) for _ in range(2 if self.small else 0))]
        found = [self.rounded(point, 0) for point in points]
        if data.n_clusters.max(initial=0) > 2 or data.ruled:
            labels = fitting.grouping.by_value(relaxed.omega, data.cost @ data.dummies)
            found.append(data.averaged(replace(found[0], labels=labels), relaxed.omega))
        for classifier in found:
            if not (fitting.large or self.over):
                fitting.refit(classifier, fitting.settled)
        return found

    def rounded(self, point: Relaxed, noise: float) -> Classifier:
        """Each category at the nearest of its column's evenly spaced levels, but for some noise."""
        data, z = self.data, Shares.interpolated(self.data, point).z
        labels = self.fitting.grouping.by_cost(noise * self.random.random(z.shape) - z)
        levels = [np.linspace(-b, b, count) for b, count in zip(point.b, data.n_clusters, strict=True)]
        return Classifier(labels, np.concatenate([[], *levels]), data.first, point.w, point.intercept)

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

    def kicked(self, state: State, relaxed: Relaxed) -> State:
        """A random step, too long for a descent to undo at once."""
        data, random, descent = self.data, self.random, self.descent
        if data.max_columns is not None and random.random() < 0.6:
            return self.with_other_columns(state)
        if not (self.fitting.large or data.ruled) and random.random() < 0.3:
            # Half way back to the relaxation, in some columns or all.
            drawn = descent.state(self.rounded(relaxed, random.random()))
            chosen = (random.random(len(data.sizes)) < random.uniform(0.1, 2))[data.column]
            labels = np.where(chosen, drawn.labels, state.labels)
            return descent.sweep(descent.at(labels, state.used, (state.theta + drawn.theta) / 2))
        for j in random.permutation(descent.splittable[state.used[descent.splittable]])[: random.integers(1, 5)]:
            new = descent.fresh(state, j) if random.random() < 0.15 else self.shaken(state, j)
            state = descent.relabelled(state, j, new)
        return state

    def with_other_columns(self, state: State) -> State:
        """The state with some unused columns let in, and perhaps a used one left out."""
        random, descent = self.random, self.descent
        added = random.permutation(np.flatnonzero(~state.used))[: random.integers(1, 4)]
        if state.used.any() and random.random() < 0.5:
            state = descent.without(state, random.choice(np.flatnonzero(state.used)))
        for j in np.intersect1d(added, descent.splittable):
            state = descent.relabelled(state, j, descent.fresh(state, j))
        return state._replace(used=state.used | np.isin(np.arange(len(state.used)), added))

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
        return self.fitting.grouping.column_by_cost(j, random.random((len(old), count)) - np.eye(count)[new])
