"""The steps of local clustering."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from optrank.errors import DataError, OptionError
from optrank.features import Columns, encode_labels
from optrank.plots.display import NEGATIVE, POSITIVE, Display, plane, scatter_classes, side_legend, unscaled
from optrank.ranking import LocalClustering, local_clustering


class LocalClusteringDisplay(Display):
    """Local clustering from the rows to its last centres: Figure 3 of Ataman and Street.

    A centre's area grows with its weight, and thin lines join it to its rows. Where the classes meet, rows stay apart.

    Parameters
    ----------
    clustering : LocalClustering
        Of points in the plane.
    panels : int, default 4
        The stages to show, from the first to the last, with equally many merges between them.
    columns : Columns, optional
        The names of the axes and the scaling that the points went through, to draw them in their own units.
    labels : pair of str
        The negative and the positive label.
    """

    def __init__(
        self,
        clustering: LocalClustering,
        panels: int = 4,
        columns: Columns | None = None,
        labels: Sequence[str] = ("negative", "positive"),
    ) -> None:
        if clustering.points.shape[1] != 2:
            raise DataError(f"This picture needs points with two coordinates, not {clustering.points.shape[1]}.")
        if panels < 1:
            raise OptionError(f"panels must be at least 1, not {panels}.")
        first = np.count_nonzero(clustering.row_weights)
        sizes = np.linspace(len(clustering), first, panels).round().astype(int)[::-1]
        self.stages = [clustering.cut(int(size)) for size in sizes]
        self.columns, self.labels = columns or Columns.learn(clustering.points, scale=None), list(labels)

    @classmethod
    def from_data(
        cls,
        X: Any,
        y: ArrayLike,
        *,
        panels: int = 4,
        scale: str | None = "standard",
        labels: Sequence[str] | None = None,
        ax: Any = None,
    ) -> Self:
        """Scale a table of two numeric columns as `LPRanker` does, cluster it, and draw the steps."""
        columns = Columns.learn(X, scale=scale)
        plane(columns)
        labels = labels or [str(label) for label in encode_labels(y)[0]]
        return cls(local_clustering(columns.numbers(X), y), panels, columns, labels).plot(ax)

    def _layout(self) -> tuple[int, tuple[float, float]]:
        return len(self.stages), (3.2 * len(self.stages) + 1, 3.5)

    def _draw(self, axes: list[Axes]) -> None:
        across, up = plane(self.columns)
        for ax, stage in zip(axes, self.stages, strict=True):
            points, centres = (unscaled(self.columns, scaled) for scaled in (stage.points, stage.centres))
            rows = np.flatnonzero(stage.assignment >= 0)
            spokes = np.stack([points[rows], centres[stage.assignment[rows]]], axis=1)
            colors = np.where(stage.row_signs[rows] > 0, POSITIVE, NEGATIVE)
            ax.add_collection(LineCollection(list(spokes), colors=colors, linewidths=0.5, alpha=0.5, zorder=0))
            sizes = 14 * (stage.weights / stage.row_weights[rows].mean()) ** 0.75
            scatter_classes(ax, centres, stage.signs > 0, self.labels, sizes)
            pairs = np.count_nonzero(stage.signs > 0) * np.count_nonzero(stage.signs < 0)
            ax.set(title=f"{len(stage):,} centres, {pairs:,} pairs", xlabel=across)
            ax.tick_params(labelleft=ax is axes[0])
        axes[0].set_ylabel(up)
        side_legend(axes[-1])
