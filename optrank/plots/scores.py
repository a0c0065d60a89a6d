"""Lines of equal score, with the points that shape them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from numpy.typing import ArrayLike, NDArray
from sklearn.svm import SVC

from optrank.errors import OptionError
from optrank.features import check_rows
from optrank.plots.display import Display, label_names, plane, scatter_classes, side_legend, unscaled

SHADES = LinearSegmentedColormap.from_list("scores", ["#7fb8d8", "white", "#eaae7f"])


@dataclass
class Surface:
    """One model's scores on the grid, and its vectors in the columns' own units."""

    title: str
    scores: NDArray
    vectors: NDArray


class IsoScoreDisplay(Display):
    """A ranker's lines of equal score and its ranking vectors, beside an SVM's and its support vectors.

    This is Figure 1 of Ataman and Street, for any table of two numeric columns. The black line is the score 0.

    Attributes
    ----------
    points, positive : ndarray
        The rows, and which of them are positive.
    grid : pair of ndarray
        The values along each axis at which the models were scored.
    surfaces : list
        For each panel its `title`, the `scores` on the grid, and the `vectors`.
    names, labels : list of str
        The two columns, and the negative and the positive label.
    """

    def __init__(
        self,
        points: NDArray,
        positive: NDArray,
        grid: NDArray,
        surfaces: list[Surface],
        names: list[str],
        labels: list[str],
    ) -> None:
        self.points, self.positive, self.grid, self.surfaces = points, positive, grid, surfaces
        self.names, self.labels = names, labels

    @classmethod
    def from_estimator(
        cls, ranker: Any, X: Any, y: ArrayLike, *, svm: bool = True, grid_resolution: int = 200, ax: Any = None
    ) -> Self:
        """Draw a fitted `LPRanker` over its training rows.

        Parameters
        ----------
        ranker : LPRanker
            Fitted on two numeric columns.
        X, y : array-like
        svm : bool, default True
            Add a panel for scikit-learn's default `SVC`, fitted on the same scaled rows.
        grid_resolution : int, default 200
            The number of scores along each axis.
        ax : Axes or array of Axes, optional
        """
        if not hasattr(ranker, "ranking_vectors_"):
            raise OptionError(f"Only a fitted LPRanker has ranking vectors, not this {type(ranker).__name__}.")
        columns = ranker.columns_
        names = plane(columns)
        scaled = columns.numbers(X)
        positive = check_rows(len(scaled), y)[1] > 0

        margin = 0.06 * np.where(np.ptp(scaled, axis=0) > 0, np.ptp(scaled, axis=0), 1)
        grid = np.linspace(scaled.min(0) - margin, scaled.max(0) + margin, grid_resolution)
        mesh = np.stack(np.meshgrid(*grid.T), axis=-1).reshape(-1, 2)
        scores = ranker.decision_function(
            pd.DataFrame(unscaled(columns, mesh), columns=getattr(ranker, "feature_names_in_", None))
        )
        vectors = ranker.ranking_vectors_
        surfaces = [Surface(f"LP ranker: {len(vectors):,} ranking vectors", scores, unscaled(columns, vectors))]
        if svm:
            vectors, scores = _svm(scaled, positive, grid)
            surfaces.append(Surface(f"SVM: {len(vectors):,} support vectors", scores, unscaled(columns, vectors)))
        points, ticks = unscaled(columns, scaled), unscaled(columns, grid).T
        return cls(points, positive, ticks, surfaces, names, label_names(ranker)).plot(ax)

    def _layout(self) -> tuple[int, tuple[float, float]]:
        return len(self.surfaces), (5.2 * len(self.surfaces), 4.6)

    def _draw(self, axes: list[Axes]) -> None:
        across, up = self.grid
        for ax, surface in zip(axes, self.surfaces, strict=True):
            scores = surface.scores.reshape(len(up), len(across))
            if np.ptp(scores) > 0:
                norm = TwoSlopeNorm(0, min(scores.min(), -1e-9), max(scores.max(), 1e-9))
                bands = ax.contourf(across, up, scores, 12, cmap=SHADES, norm=norm)
                ax.contour(bands, colors="white", linewidths=0.5, linestyles="solid")
                ax.contour(across, up, scores, [0], colors="black", linewidths=1)
            scatter_classes(ax, self.points, self.positive, self.labels)
            x, y = surface.vectors.T
            ax.scatter(x, y, 70, "none", edgecolors="black", linewidths=0.8, label="vector")
            ax.set(title=surface.title, xlabel=self.names[0], ylabel=self.names[1])
        side_legend(axes[-1])


def _svm(points: NDArray, positive: NDArray, grid: NDArray) -> tuple[NDArray, NDArray]:
    """A default SVC's support vectors, and its scores on the grid, where its kernel is a product over the two axes."""
    gamma = 1 / (2 * points.var()) if points.var() else 1.0  # scikit-learn's "scale"
    machine = SVC(gamma=gamma).fit(points, positive)
    vectors = machine.support_vectors_
    across, up = (np.exp(-gamma * np.subtract.outer(grid[:, j], vectors[:, j]) ** 2) for j in (0, 1))
    return vectors, ((up * machine.dual_coef_) @ across.T + machine.intercept_).ravel()
