"""Solutions of the category problem, in numbers and in the user's words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from optrank.features import Category, Name

Clusters: TypeAlias = Mapping[Name, Sequence[Sequence[Category]]]


class Clustering(dict[Name, list[list[Category]]]):
    """``{column: [the categories of each cluster]}``, from the lowest weight to the highest.

    An ordered column's clusters follow its order instead, and an assigned category is in the cluster of that number.

    Attributes
    ----------
    weights : dict
        For each column, its clusters' weights.
    w : ndarray
        The numeric columns' weights.
    intercept : float
    """

    def __init__(
        self,
        clusters: Mapping[Name, Any],
        weights: dict[Name, list[float]],
        w: NDArray,
        intercept: float,
    ) -> None:
        super().__init__(clusters)
        self.weights, self.w, self.intercept = weights, w, intercept


@dataclass(frozen=True)
class Classifier:
    """A linear classifier whose categories share weights."""

    labels: NDArray  # each category's cluster within its column
    omega_bar: NDArray  # each cluster's weight
    first: NDArray  # where each column's clusters begin in `omega_bar`, and their end
    w: NDArray
    intercept: float

    @property
    def owner(self) -> NDArray:
        """The column of each cluster."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    def levels(self, j: int) -> NDArray:
        """The weights of one column's clusters."""
        return self.omega_bar[self.first[j] : self.first[j + 1]]

    def used(self) -> NDArray:
        """For each column, categorical and then numeric, whether it has any weight."""
        return np.append(np.bincount(self.owner, self.omega_bar != 0) > 0, self.w != 0)

    def centred(self, among: NDArray) -> Self:
        """The same scores, with the marked clusters' weights adding up to 0 in each column. That costs no more."""
        owner = self.owner
        mean = np.bincount(owner, self.omega_bar * among) / np.maximum(np.bincount(owner, among), 1)
        omega_bar = self.omega_bar - mean[owner] * among
        return type(self)(self.labels, omega_bar, self.first, self.w, float(self.intercept + mean.sum()))


@dataclass(frozen=True)
class Relaxed:
    """A point of CL's relaxation: each category's weight `omega` lies within ± its column's `b`."""

    omega: NDArray
    b: NDArray
    w: NDArray
    intercept: float
    objective: float
    bound: float
