"""Moving categories between clusters for as long as the smoothed objective falls."""

import numpy as np
from numpy.typing import NDArray

from optrank.categories.fitting import Fitting
from optrank.categories.smoothed import Smoothed, State, better
from optrank.formulations.categories.partition import cheapest

TRIES = 3  # forecast moves that may fail before a descent ends


class Descent(Smoothed):
    def __init__(self, fitting: Fitting, width: float) -> None:
        super().__init__(fitting.data, width)
        self.grouping, self.random, self.hurried = fitting.grouping, fitting.random, fitting.hurried
        self.splittable = np.flatnonzero(self.data.n_clusters > 1)
        self.visited: set[int] = set()

    def descend(self, state: State) -> State:
        """A local optimum within the cap on columns."""
        state = self._moves(self.sweeps(self.refit(state)))
        within = self.trimmed(state)
        return state if within is state else self._moves(self.sweeps(within))

    def sweeps(self, state: State) -> State:
        """Sweep and refit until that gains little."""
        while not self.hurried():
            before, state = state, self.refit(self.sweep(state))
            if state.value >= before.value * (1 - 1e-4):
                break
        return state

    def sweep(self, state: State) -> State:
        """Column by column, move all the categories that gain at today's weights."""
        for j in self.random.permutation(self.splittable[state.used[self.splittable]]):
            rules, old = self.data.rules[j], state.labels[self.data.spans[j]]
            harms = self.harms(state, j)
            harms[np.arange(len(old)), old] -= 1e-9 * state.value
            new = cheapest(harms, rules.chain)
            if not rules.allows(new):
                new[rules.apart] = old[rules.apart]
            if (new != old).any() and rules.allows(new):
                state = self.relabelled(state, j, new)
        return state

    def regroup(self, state: State) -> State:
        """Try clustering each column afresh."""
        for j in self.splittable.tolist():
            if not self.hurried():
                state = better(state, self.refit(self.relabelled(state, j, self.fresh(state, j)), state.value))
        return state

    def fresh(self, state: State, j: int) -> NDArray:
        """A column clustered by the weight that one Newton step would give each category on its own."""
        pull, curvature = self.pulls(state, j)
        curvature += self.cost.mean()
        weight = self.levels(state, j)[state.labels[self.data.spans[j]]]
        return self.grouping.column_by_value(j, weight + pull / curvature, curvature)

    def _moves(self, state: State) -> State:
        """Move single categories, with a refit each, in the order of their forecasts."""
        data = self.data
        while len(self.splittable) and not self.hurried():
            if (key := hash((state.labels.tobytes(), state.used.tobytes(), self.width))) in self.visited:
                break
            self.visited.add(key)
            forecasts = np.array([self.forecasts(state, shift) for shift in range(1, data.n_clusters.max())])
            before, failures = state.labels, 0
            for move in np.argsort(forecasts, axis=None)[: np.count_nonzero(forecasts < -1e-6 * state.value)]:
                shift, k = divmod(move, len(before))
                j = data.column[k]
                new = state.labels[data.spans[j]].copy()
                new[k - data.spans[j].start] = (before[k] + shift + 1) % data.n_clusters[j]
                if data.rules[j].allows(new):
                    trial = self.refit(self.relabelled(state, j, new), state.value)
                    state = better(state, trial)
                    failures += state is not trial
                    if failures == TRIES or self.hurried():
                        break
        return state
