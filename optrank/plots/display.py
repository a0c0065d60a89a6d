"""What the pictures share."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, Self

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from optrank.errors import DataError, OptionError, unknown
from optrank.features import Columns
from optrank.tables.writing import atomic

# Told apart with any kind of colour vision.
POSITIVE, NEGATIVE, GREY = "#d55e00", "#0072b2", "#6b6b6b"
STYLE: Any = {
    "text.parse_math": False,  # a category may be "$5 to $10"
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "legend.frameon": False,
}


class Display(ABC):
    """A picture. After `plot`, `figure_` is its figure, and `ax_` its axes or an array of them."""

    def plot(self, ax: Any = None) -> Self:
        """Draw the picture, on a new figure unless `ax` gives the axes: one for each panel."""
        panels, size = self._layout()
        with mpl.rc_context(STYLE):
            if ax is None:
                import matplotlib.pyplot as plt

                _, ax = plt.subplots(1, panels, figsize=size, layout="constrained")
            axes = list(np.ravel(ax))
            if len(axes) != panels:
                raise OptionError(f"This picture needs {panels} axes, but ax has {len(axes)}.")
            self._draw(axes)
        self.ax_, self.figure_ = ax, axes[0].get_figure(root=True)
        return self

    def save(self, path: str | PathLike[str], dpi: float = 150) -> None:
        """Write the figure, in the format that the suffix names: .png, .svg, .pdf and others."""
        formats = [f".{name}" for name in self.figure_.canvas.get_supported_filetypes()]
        if Path(path).suffix.lower() not in formats:
            raise OptionError(unknown("picture format", Path(path).suffix, formats))
        with atomic(path) as temporary:
            self.figure_.savefig(temporary, dpi=dpi)

    @abstractmethod
    def _layout(self) -> tuple[int, tuple[float, float]]:
        """The number of panels, side by side, and the figure's size in inches."""

    @abstractmethod
    def _draw(self, axes: list[Axes]) -> None: ...


def scatter_classes(ax: Axes, points: NDArray, positive: NDArray, labels: list[str], sizes: Any = 14) -> None:
    """Draw positive points as orange triangles and negative ones as blue discs."""
    sizes = np.broadcast_to(sizes, len(points))
    for rows, label, color, marker in zip((~positive, positive), labels, (NEGATIVE, POSITIVE), "o^", strict=True):
        x, y = points[rows].T
        ax.scatter(x, y, sizes[rows], color, marker=marker, edgecolors="white", linewidths=0.4, label=label)


def label_names(estimator: Any) -> list[str]:
    """The negative and the positive label, as the training file spelled them if there was one."""
    return estimator.schema_.labels if hasattr(estimator, "schema_") else [str(label) for label in estimator.classes_]


def plane(columns: Columns) -> list[str]:
    """The names of the two axes, for a picture that needs exactly two numeric columns."""
    if len(columns.names) != 2 or columns.categorical:
        raise DataError(
            f"This picture needs two numeric columns and no others, not {len(columns.numeric)} numeric and "
            f"{len(columns.categorical)} categorical ones."
        )
    return [name if isinstance(name, str) else f"column {name}" for name in columns.names]


def unscaled(columns: Columns, points: NDArray) -> NDArray:
    return points * columns.spread + columns.center


def side_legend(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)
