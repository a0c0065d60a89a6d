"""The relaxations of CL, and randomized rounding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from optrank.errors import OptionError, unknown
from optrank.features import Category, Name
from optrank.formulations.base import Formulation
from optrank.formulations.categories.instance import Instance
from optrank.formulations.categories.models import CL, Assignment, BigM, hinge, hinge_start
from optrank.formulations.categories.solutions import Classifier, Clusters, Relaxed
from optrank.model import Model, Result, sum_squares


@dataclass(frozen=True)
class Shares:
    """A fractional assignment. ``shares[column]`` is a DataFrame of categories by clusters, whose rows add up to 1."""

    data: Instance
    z: NDArray
    point: Relaxed | None = None

    def __getitem__(self, column: Name) -> pd.DataFrame:
        known = self.data.columns.categorical
        if column not in known:
            raise OptionError(unknown("categorical column", column, known))
        j = list(known).index(column)
        return pd.DataFrame(
            self.z[self.data.spans[j]][self.data.rules[j].unit, : self.data.n_clusters[j]], known[column]
        )

    @classmethod
    def interpolated(cls, data: Instance, point: Relaxed) -> "Shares":
        """Each category shared between the two nearest of its column's evenly spaced levels."""
        # A column whose weights are no more than a solver's noise goes into one cluster.
        b = np.where(point.b**2 > 1e-9 * min(point.objective, 1), point.b, np.inf)[data.column]
        place = np.where(b < np.inf, (np.clip(point.omega / b, -1, 1) + 1) / 2, 0) * (data.n_clusters - 1)[data.column]
        return cls(data, np.maximum(1 - np.abs(place[:, None] - np.arange(data.n_clusters.max(initial=1))), 0), point)

    def random_costs(self, random: np.random.Generator) -> NDArray:
        """Costs whose least, for each category, falls on each cluster with the probability `z` (Gumbel's trick)."""
        return -np.log(np.maximum(self.z, 1e-30)) - random.gumbel(size=self.z.shape)


def cl_relaxation(
    X: Any, y: ArrayLike, C: float = 1.0, *, form: str = "convex", M: float = 1000, **table: Any
) -> Formulation[Shares]:
    """A relaxation of CL, in which a category may be shared between clusters. It reads as `Shares`.

    Parameters
    ----------
    form : {"convex", "literal", "bigm"}
        "literal" is CL with `z` continuous, a non-convex program. "convex" is a QP with the same optimum: each
        category's weight `omega` lies within ± its column's `reach`, at a cost of `reach` squared; of the rules it
        keeps only those that link. "bigm" relaxes CL-bigM with this `M`, and is much weaker.

    The other variables and parameters are those of `cl`.
    """
    if form not in (forms := ("convex", "literal", "bigm")):
        raise OptionError(unknown("form", form, forms))
    data = Instance.from_table(X, y, C, **table)
    return ConvexRelaxation(data) if form == "convex" else Continuous(CL(data) if form == "literal" else BigM(data, M))


def randomized_rounding(shares: Shares, random_state: Any = None) -> dict[Name, list[list[Category]]]:
    """A clustering that draws each category's cluster with the probabilities that a relaxation read.

    Of the rules, a draw obeys only those that link; the strategies of `CLSVM` obey all.
    """
    labels, data = shares.random_costs(np.random.default_rng(random_state)).argmin(1), shares.data
    return dict(data.clusters(data.one_class(labels)))


def _likeliest(data: Instance, solution: Shares | Clusters) -> Classifier:
    return data.one_class(solution.z.argmax(1)) if isinstance(solution, Shares) else data.classifier(solution)


class ConvexRelaxation(Formulation[Shares]):
    problem = "CL relaxation"

    def __init__(self, data: Instance) -> None:
        self.data, self.model = data, Model("convex relaxation of CL")
        omega = self.model.variable("omega", len(data.column))
        reach = self.model.variable("reach", len(data.sizes), lower=0, upper=np.where(data.n_clusters > 1, np.inf, 0))
        self.model.constrain("below", omega <= reach[data.column])
        self.model.constrain("above", omega >= -reach[data.column])
        hinge(self.model, data, omega, sum_squares(reach))

    def read(self, result: Result) -> Shares:
        point = self.data.relaxed(result["omega"], result["omega_prime"], result["b"], result.bound)
        return Shares.interpolated(self.data, point)

    def start(self, solution: Shares | Clusters) -> dict[str, Any]:
        classifier = _likeliest(self.data, solution)
        point = self.data.relaxed(self.data.omega(classifier), classifier.w, classifier.intercept)
        return {"omega": point.omega, "reach": point.b} | hinge_start(self.data, classifier)


class Continuous(Formulation[Shares]):
    """A model of CL with its binaries made continuous."""

    def __init__(self, whole: Assignment) -> None:
        self.whole, self.data, self.model = whole, whole.data, whole.model.relaxed()
        self.problem = f"{whole.model.name} relaxation" + " with rules" * (isinstance(whole, CL) and whole.data.ruled)

    def read(self, result: Result) -> Shares:
        z = result["z"].clip(0, 1)
        return Shares(self.data, z / z.sum(axis=1, keepdims=True))

    def start(self, solution: Shares | Clusters) -> dict[str, Any]:
        return self.whole.values(_likeliest(self.data, solution))
