"""The SVM, and three ways to write the problem CL of clustering its categories."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from optrank.errors import OptionError, OptrankWarning
from optrank.formulations.base import Formulation
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.solutions import Classifier, Clustering, Clusters, Relaxed
from optrank.model import Expression, Model, Result, sum_squares

if TYPE_CHECKING:
    from optrank.formulations.categories.relaxations import Shares


def svm(X: Any, y: ArrayLike, C: float = 1.0, **table: Any) -> SVM:
    """The linear SVM with a dummy for each category.

    Its variables are `omega` (categories), `omega_prime` (numeric columns), the intercept `b` and `xi` (distinct
    rows). The parameters are those of `cl`. It reads as a `Clustering` with each category on its own.
    """
    data = Instance.from_table(X, y, C, **table)
    if data.max_columns is not None or any(rules.min_rows for rules in data.rules):
        warnings.warn("svm clusters nothing, so it ignores min_rows and max_columns.", OptrankWarning, stacklevel=2)
    return SVM(data)


def cl(X: Any, y: ArrayLike, C: float = 1.0, *, M: float | None = None, **table: Any) -> CL:
    """The problem CL, with its products of weights and assignments as written.

    Its variables are `z` (categories by clusters), `omega_bar` (columns by clusters), `omega_prime` (numeric columns),
    the intercept `b` and `xi` (distinct rows). The categories of all columns are numbered in one run, in the order of
    ``f.data.columns.categorical``; those that must link count as one.

    Parameters
    ----------
    X : DataFrame or array
    y : array of two labels
    C : float, default 1
        The cost of each unit of hinge loss (the slides' C/n).
    M : float, optional
        A bound on the cluster weights, which a linear solver needs to rewrite the products.
    categorical : "auto" or list
        Columns to take as categorical, besides those of text and pandas categoricals.
    n_clusters : int or dict, default 2
        The most clusters in a column, for all columns or for each.
    sample_weight : array, optional
    scale : {"standard", "minmax", None}, default None
    rules : Rules, optional
    """
    return CL(Instance.from_table(X, y, C, **table), M)


def cl_bigm(X: Any, y: ArrayLike, C: float = 1.0, *, M: float = 1000, **table: Any) -> BigM:
    """CL-bigM: each product of CL is a variable `omega_tilde` (categories by clusters), held by four rows with `M`.

    The other variables and parameters are those of `cl`.
    """
    return BigM(Instance.from_table(X, y, C, **table), M)


def cl_tight(
    X: Any, y: ArrayLike, C: float = 1.0, *, relaxation: Shares | None = None, upper: float | None = None, **table: Any
) -> Tight:
    """CL as an MIQP with ordered clusters and the smallest M that is proven safe.

    `omega` holds each category's weight; the other variables and parameters are those of `cl`.

    Parameters
    ----------
    relaxation : Shares, optional
        What the convex `cl_relaxation` of the same table read. Every good solution lies near it.
    upper : float, optional
        The objective of a clustering that obeys the rules. By default, that of predicting one class.
    """
    if relaxation is not None and relaxation.point is None:
        raise OptionError("cl_tight needs the convex form of cl_relaxation.")
    return Tight(Instance.from_table(X, y, C, **table), relaxation.point if relaxation else None, upper)


def hinge(model: Model, data: Instance, omega: Expression, penalty: Expression) -> None:
    """What all the models share: the SVM's rows and objective, given each category's weight and their penalty."""
    omega_prime = model.variable("omega_prime", data.numeric.shape[1])
    b = model.variable("b")
    xi = model.variable("xi", len(data.sign), lower=0)
    model.constrain("margin", data.sign * (data.dummies @ omega + data.numeric @ omega_prime + b) >= 1 - xi)
    model.minimize(penalty + sum_squares(omega_prime) / 2 + data.cost @ xi)


def hinge_start(data: Instance, classifier: Classifier) -> dict[str, Any]:
    """The values of the variables that `hinge` adds."""
    return {"omega_prime": classifier.w, "b": classifier.intercept, "xi": data.shortfall(classifier)}


class SVM(Formulation[Clustering]):
    problem = "SVM"

    def __init__(self, data: Instance, like: Classifier | None = None) -> None:
        """With `like`, the SVM on the clustered table: a dummy for each of that classifier's clusters."""
        self.data, self.model, self.like = data, Model("SVM"), like or data.unclustered()
        omega = self.model.variable("omega", len(self.like.omega_bar))
        hinge(self.model, data, omega[data.slots(self.like)], sum_squares(omega) / 2)

    def classifier(self, result: Result) -> Classifier:
        return replace(self.like, omega_bar=result["omega"], w=result["omega_prime"], intercept=result["b"])

    def read(self, result: Result) -> Clustering:
        return self.data.clusters(self.classifier(result))

    def start(self, solution: Clusters) -> dict[str, Any]:
        classifier = self.data.classifier(solution, reduce=False)
        return {"omega": classifier.omega_bar} | hinge_start(self.data, classifier)


class Assignment(Formulation[Clustering]):
    """A model of CL: `z` assigns each category to a cluster, within the rules."""

    problem = "CL"

    def __init__(self, data: Instance, name: str, M: ArrayLike = np.inf) -> None:
        self.data, self.model = data, Model(name)
        # Columns with fewer clusters than the most leave their last places at 0.
        self.exists = np.arange(data.n_clusters.max(initial=1)) < data.n_clusters[:, None]
        open_places, limit = self.exists[data.column], np.where(self.exists, M, 0)
        self.z = self.model.variable("z", open_places.shape, upper=open_places * 1.0, kind="binary")
        self.omega_bar = self.model.variable("omega_bar", self.exists.shape, lower=-limit, upper=limit)
        self.model.constrain("one_cluster", self.z.sum(axis=1) == 1)
        for column, span, rules in zip(data.columns.categorical, data.spans, data.rules, strict=True):
            rules.impose(self.model, self.z[span], column)

    def complete(self, omega: Expression, penalty: Expression | None = None) -> None:
        """Add the SVM's rows and objective, and the cap on columns."""
        hinge(self.model, self.data, omega, sum_squares(self.omega_bar) / 2 if penalty is None else penalty)
        if self.data.max_columns is not None:
            self.cap_columns()

    def cap_columns(self) -> None:
        model, J = self.model, len(self.exists)
        used = model.variable("used", J + self.data.numeric.shape[1], kind="binary")
        model.constrain("max_columns", used.sum() <= self.data.max_columns)
        for name, switch in [("omega_bar", used[:J, None]), ("omega_prime", used[J:])]:
            M = np.minimum(np.abs(model.bounds(name)).max(0), self.data.largest_weight)
            model.constrain(f"{name}_below", model[name] <= M * switch)
            model.constrain(f"{name}_above", model[name] >= -M * switch)

    def classifier(self, result: Result) -> Classifier:
        J = len(self.exists)
        used = result["used"] > 0.5 if "used" in result else np.ones(J + self.data.numeric.shape[1], bool)
        omega_bar, w = (result["omega_bar"] * used[:J, None])[self.exists], result["omega_prime"] * used[J:]
        return Classifier(result["z"].argmax(1), omega_bar, self.data.first, w, result["b"])

    def read(self, result: Result) -> Clustering:
        return self.data.clusters(self.classifier(result))

    def start(self, solution: Clusters) -> dict[str, Any]:
        values = self.values(self.data.classifier(solution))
        return values if isinstance(solution, Clustering) else {"z": values["z"]}

    def values(self, classifier: Classifier) -> dict[str, Any]:
        """Every variable's value at this classifier."""
        data, omega_bar = self.data, np.zeros(self.exists.shape)
        omega_bar[self.exists] = classifier.omega_bar
        z = np.eye(self.exists.shape[1])[classifier.labels]
        values = {"z": z, "omega_bar": omega_bar, "omega": data.omega(classifier), "used": classifier.used() * 1.0}
        values |= {"omega_tilde": omega_bar[data.column] * z} | hinge_start(data, classifier)
        for column, span, rules in zip(data.columns.categorical, data.spans, data.rules, strict=True):
            values |= rules.completion(z[span], column)
        return {name: value for name, value in values.items() if name in self.model.variables}


class CL(Assignment):
    def __init__(self, data: Instance, M: float | None = None) -> None:
        self.M = np.inf if M is None else _positive(M)
        super().__init__(data, "CL", self.M)
        self.complete((self.omega_bar[data.column] * self.z).sum(axis=1))


class BigM(Assignment):
    def __init__(self, data: Instance, M: float = 1000) -> None:
        super().__init__(data, "CL-bigM")
        model, z, omega_bar, self.M = self.model, self.z, self.omega_bar[data.column], _positive(M)
        omega_tilde = model.variable("omega_tilde", z.shape)
        model.constrain("chosen_below", omega_tilde <= omega_bar + M * (1 - z))
        model.constrain("chosen_above", omega_tilde >= omega_bar - M * (1 - z))
        model.constrain("other_below", omega_tilde <= M * z)
        model.constrain("other_above", omega_tilde >= -M * z)
        self.complete(omega_tilde.sum(axis=1))


class Tight(Assignment):
    def __init__(self, data: Instance, relaxed: Relaxed | None = None, upper: float | None = None) -> None:
        # By strong convexity, a solution no worse than `upper` has Σ (b - b*)² + ½ ‖w - w*‖² ≤ radius².
        upper = data.one_class_objective if upper is None else upper
        if relaxed is None:
            b, w, radius = np.zeros(len(data.sizes)), np.zeros(data.numeric.shape[1]), np.sqrt(upper)
        else:
            b, w = relaxed.b, relaxed.w
            radius = np.sqrt([max(value - relaxed.bound, 0) for value in (upper, relaxed.objective)]).sum()
        radius = radius * 1.001 + 1e-6 * np.sqrt(min(upper, 1))
        two = data.n_clusters == 2
        super().__init__(data, "tight CL", (b + np.where(two, 1, np.sqrt(2)) * radius)[:, None])

        model, z, omega_bar = self.model, self.z, self.omega_bar
        j, l = np.nonzero(self.exists[:, 1:])
        model.constrain("centred", omega_bar.sum(axis=1) == 0)
        model.constrain("ordered", omega_bar[j, l] <= omega_bar[j, l + 1])
        j = np.flatnonzero(data.n_clusters > 1)
        model.constrain("near", omega_bar[j, data.n_clusters[j] - 1] - omega_bar[j, 0] >= 2 * (b[j] - radius))

        # A category weighs at least its own cluster's weight and any lower one's, and at most any higher one's.
        omega = model.variable("omega", len(data.column))
        k, l = np.nonzero(self.exists[data.column])
        level, M = omega_bar[data.column[k], l], 2 * (b + radius)[data.column[k]]
        before = np.triu(np.ones((z.shape[1], z.shape[1])), 1)
        model.constrain("above", omega[k] >= level - M * (z @ before)[k, l])
        model.constrain("below", omega[k] <= level + M * (z @ before.T)[k, l])

        # Two clusters have opposite weights, so one square counts for both.
        pairs = sum_squares(omega_bar[two[:, None] & (np.arange(z.shape[1]) == 1)])
        self.complete(omega, pairs + sum_squares(omega_bar[self.exists & ~two[:, None]]) / 2)
        model.bound("omega_prime", w - np.sqrt(2) * radius, w + np.sqrt(2) * radius)

    def values(self, classifier: Classifier) -> dict[str, Any]:
        return super().values(self.data.in_order(classifier))


def _positive(M: float) -> float:
    if not 0 < M < np.inf:
        raise OptionError(f"M must be a positive number, not {M!r}.")
    return M
