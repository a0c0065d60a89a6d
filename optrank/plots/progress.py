"""Objective and bound over time."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from optrank.errors import DataError
from optrank.plots.display import GREY, NEGATIVE, POSITIVE, Display


class ProgressDisplay(Display):
    """The best objective and the proven bound as a solve went on, with the gap between them shaded.

    Parameters
    ----------
    trace : sequence of (seconds, objective, bound)
        None or an infinite value where there was none yet.
    title : str
    end : float
        When the solve ended, if that was after the last improvement.
    """

    def __init__(self, trace: Iterable[Sequence[float | None]], title: str = "", end: float = 0) -> None:
        steps = np.array(list(trace), float).reshape(-1, 3)
        steps[np.isinf(steps)] = np.nan
        if np.isnan(steps[:, 1:]).all():
            raise DataError("There is no progress to draw: the solve found neither a point nor a bound.")
        self.seconds, self.objective, self.bound = steps.T
        self.title, self.end = title, max(end, self.seconds[-1])

    @classmethod
    def from_result(cls, result: Any, *, ax: Any = None) -> Self:
        """Draw the trace of a `Result`, or of an estimator's `result_`."""
        return cls(result.trace, f"{result.solver}: {result.status}", result.seconds).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the progress of an estimator's fit."""
        return cls.from_result(estimator.result_, ax=ax)

    def _layout(self) -> tuple[int, tuple[float, float]]:
        return 1, (7, 4)

    def _draw(self, axes: list[Axes]) -> None:
        (ax,) = axes
        seconds = np.append(self.seconds, self.end)
        objective, bound = (np.append(values, values[-1]) for values in (self.objective, self.bound))
        ax.fill_between(seconds, objective, bound, step="post", color=GREY, alpha=0.12, linewidth=0)
        for name, values, color in (("objective", objective, POSITIVE), ("bound", bound, NEGATIVE)):
            if not np.isnan(values[-1]):
                changed = list(np.append(True, np.diff(values) != 0))
                label = f"{name} {values[-1]:.7g}"
                ax.step(seconds, values, ".-", where="post", color=color, markevery=changed, label=label)
        ax.set(title=self.title, xlabel="Seconds", ylabel="Objective", xlim=(0, None))
        ax.grid(alpha=0.25)
        ax.legend()
