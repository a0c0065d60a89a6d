"""From values or costs for each category to clusters that obey the rules."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from optrank.errors import OptionError
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.partition import cheapest, kmeans, segments
from optrank.formulations.categories.solutions import Classifier
from optrank.model import Model
from optrank.solvers import Run, solve


class Grouping:
    def __init__(self, data: Instance, run: Run) -> None:
        self.data, self.run = data, run

    def by_value(self, values: NDArray, weights: NDArray) -> NDArray:
        """Labels for all categories, by weighted k-means in each column."""
        parts = [self.column_by_value(j, values[span], weights[span]) for j, span in enumerate(self.data.spans)]
        return np.concatenate([np.zeros(0, int), *parts])

    def by_cost(self, costs: NDArray) -> NDArray:
        """The cheapest labels for all categories, given each one's cost in each cluster."""
        counts = self.data.n_clusters
        parts = [self.column_by_cost(j, costs[span, : counts[j]]) for j, span in enumerate(self.data.spans)]
        return np.concatenate([np.zeros(0, int), *parts])

    def lawful(self, classifier: Classifier) -> Classifier:
        """The classifier with as few categories moved as the rules require."""
        moved = classifier.labels[:, None] != np.arange(self.data.n_clusters.max(initial=1))
        return replace(classifier, labels=self.by_cost(moved * 1.0))

    def column_by_value(self, j: int, values: NDArray, weights: NDArray) -> NDArray:
        rules, count = self.data.rules[j], self.data.n_clusters[j]
        inside, weights = slice(rules.chain or None), weights / weights.max() + 1e-12
        labels = (segments if rules.chain else kmeans)(values[inside], weights[inside], count)
        if rules.free:
            return labels
        mass = np.bincount(labels, weights[inside], count)
        means = np.bincount(labels, (weights * values)[inside], count) / np.where(mass > 0, mass, 1)
        return self.column_by_cost(j, weights[:, None] * (values[:, None] - means) ** 2)

    def column_by_cost(self, j: int, costs: NDArray) -> NDArray:
        """Only links and least sizes can need a solver."""
        rules, name = self.data.rules[j], list(self.data.columns.categorical)[j]
        if rules.allows(labels := cheapest(costs, rules.chain)):
            return labels
        model = Model("rules")
        z = model.variable("z", costs.shape, kind="binary")
        model.constrain(z.sum(axis=1) == 1)
        rules.impose(model, z, name)
        regret = costs - costs.min(1, keepdims=True)
        model.minimize((regret / (regret.max() or 1) * z).sum())
        result = self.run.solve(model, "auto", purpose="rules", gap=0.01)
        if not result.has_solution and self.run.stopped:
            # Even a fit that is out of time must obey the rules.
            result = solve(model, gap=1)
        if not result.has_solution:
            raise OptionError(f"No {costs.shape[1]} clusters of column {name!r} obey all its rules together.")
        return result["z"].argmax(1)
