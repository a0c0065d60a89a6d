"""ROC and gain curves."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_curve

from optrank.features import check_rows
from optrank.plots.display import GREY, Display


class RankingCurvesDisplay(Display):
    """The ROC curve, beside the gain curve: how many of the positives are found by working down the ranked list.

    To compare models, pass the first display's `ax_` to the others.

    Attributes
    ----------
    fpr, tpr : ndarray
        The shares of negatives and of positives at or above each threshold.
    prevalence : float
        The share of positives among all rows.
    name : str
        The curve's name in the legend.
    """

    def __init__(self, fpr: NDArray, tpr: NDArray, prevalence: float, name: str = "model") -> None:
        self.fpr, self.tpr, self.prevalence, self.name = fpr, tpr, prevalence, name

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, sample_weight: Any = None, name: str | None = None, ax: Any = None
    ) -> Self:
        """Draw the curves of any fitted estimator with a `decision_function`, best on rows that it has not seen."""
        scores = estimator.decision_function(X)
        return cls.from_predictions(
            y, scores, sample_weight=sample_weight, name=name or type(estimator).__name__, ax=ax
        )

    @classmethod
    def from_predictions(
        cls, y: ArrayLike, scores: ArrayLike, *, sample_weight: Any = None, name: str = "model", ax: Any = None
    ) -> Self:
        """Draw the curves of given scores. The label that sorts last is the positive one."""
        _, sign, weights = check_rows(np.size(scores), y, sample_weight)
        fpr, tpr, _ = roc_curve(sign, scores, sample_weight=weights)
        return cls(fpr, tpr, float(np.average(sign > 0, weights=weights)), name).plot(ax)

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return float(np.trapezoid(self.tpr, self.fpr))

    @property
    def depth(self) -> NDArray:
        """The share of all rows at or above each threshold."""
        return self.prevalence * self.tpr + (1 - self.prevalence) * self.fpr

    def _layout(self) -> tuple[int, tuple[float, float]]:
        return 2, (9, 4.2)

    def _draw(self, axes: list[Axes]) -> None:
        roc, gain = axes
        if not roc.lines:
            for ax in axes:
                ax.plot([0, 1], [0, 1], ":", color=GREY, label="random order")
                ax.xaxis.set_major_formatter(PercentFormatter(1))
                ax.yaxis.set_major_formatter(PercentFormatter(1))
                ax.grid(alpha=0.25)
            gain.plot([0, self.prevalence, 1], [0, 1, 1], "--", color=GREY, linewidth=1, label="perfect order")
        found = np.interp(0.2, self.depth, self.tpr)
        roc.plot(self.fpr, self.tpr, label=f"{self.name}: AUC {self.auc:.3f}")
        gain.plot(self.depth, self.tpr, label=f"{self.name}: {found:.0%} in the top 20%")
        roc.set(title="ROC curve", xlabel="Negatives taken (false positive rate)", ylabel="Positives found")
        gain.set(title="Gain curve", xlabel="Rows taken, best first", ylabel="Positives found")
        for ax in axes:
            ax.legend(loc="lower right")
