"""Each column's groups of categories, with their weights."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from matplotlib.axes import Axes

from optrank.errors import DataError, OptionError, unknown
from optrank.plots.display import GREY, NEGATIVE, POSITIVE, Display, label_names

WIDTH, LINES = 60, 4  # of the text that lists one group
HEADING, PADDING = 1.6, 0.4  # in lines: the height of a heading, and the space around a group


class CategoryGroupsDisplay(Display):
    """A bar for each group of categories, as long as what the group adds to the score. Strong columns come first.

    Parameters
    ----------
    clusters : dict
        For each column, the categories of each group.
    weights : dict
        For each column, the weight of each group.
    positive : str
        The label that a high score stands for.
    """

    def __init__(
        self, clusters: Mapping[Any, Sequence], weights: Mapping[Any, Sequence], positive: str = "positive"
    ) -> None:
        if not clusters:
            raise DataError("The model has no categorical column, so it has no groups to draw.")
        self.clusters, self.weights, self.positive = clusters, weights, positive

    @classmethod
    def from_estimator(cls, estimator: Any, *, columns: Iterable | None = None, ax: Any = None) -> Self:
        """Draw the groups of a fitted `CLSVM`: those of the named columns, or of all."""
        if not hasattr(estimator, "clusters_"):
            raise OptionError(f"Only a fitted CLSVM has groups of categories, not this {type(estimator).__name__}.")
        names = list(columns or estimator.clusters_)
        for name in names:
            if name not in estimator.clusters_:
                raise OptionError(unknown("categorical column", name, estimator.clusters_))
        clusters = {name: estimator.clusters_[name] for name in names}
        return cls(clusters, estimator.cluster_weights_, label_names(estimator)[1]).plot(ax)

    def _rows(self) -> tuple[dict[Any, list[tuple[float, list[str]]]], list[str]]:
        """The weight and lines of text of each group, by column; and the lines that name the columns of no effect."""
        used = [name for name in self.clusters if any(self.weights[name])]
        rows = {}
        for name in sorted(used, key=lambda name: min(self.weights[name]) - max(self.weights[name])):
            groups = zip(self.weights[name], self.clusters[name], strict=True)
            rows[name] = sorted(((weight, _listing(members)) for weight, members in groups if members), reverse=True)
        idle = [name for name in self.clusters if name not in used]
        return rows, _listing(idle) if idle else []

    def _layout(self) -> tuple[int, tuple[float, float]]:
        rows, idle = self._rows()
        lines = HEADING * (len(rows) + bool(idle)) + len(idle)
        lines += sum(len(text) + PADDING for groups in rows.values() for _, text in groups)
        return 1, (9, 0.9 + 0.19 * lines)

    def _draw(self, axes: list[Axes]) -> None:
        (ax,) = axes
        rows, idle = self._rows()
        top = 0.0

        def write(lines: list[str], height: float, **style: Any) -> float:
            nonlocal top
            middle, top = top + height / 2, top + height
            ax.text(
                -0.02, middle, "\n".join(lines), transform=ax.get_yaxis_transform(), ha="right", va="center", **style
            )
            return middle

        def heading(text: str) -> None:
            ax.axhline(top, color=GREY, linewidth=0.4, alpha=0.5)
            write([textwrap.shorten(text, WIDTH, placeholder="…")], HEADING, weight="bold")

        for name, groups in rows.items():
            heading(str(name))
            for weight, lines in groups:
                middle = write(lines, len(lines) + PADDING, size=9)
                bar = ax.barh(middle, weight, 1, color=POSITIVE if weight > 0 else NEGATIVE)
                ax.bar_label(bar, [f"{weight:+.3g}"], padding=3, size=9)
        if idle:
            heading("Columns without effect")
            write(idle, len(idle), size=9, color=GREY)
        reach = 1.3 * max((abs(weight) for groups in rows.values() for weight, _ in groups), default=1)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.spines["left"].set_visible(False)
        ax.set(xlim=(-reach, reach), ylim=(top + 0.3, 0), yticks=[], xlabel=f"Added to the score for “{self.positive}”")


def _listing(members: Sequence) -> list[str]:
    """The names in a few lines, ending in their number if not all fit."""
    names = ("(missing)" if member is None else str(member).replace(" ", "\u00a0") for member in members)
    return textwrap.wrap(
        ", ".join(names), WIDTH, max_lines=LINES, placeholder=f" … ({len(members):,} in all)", break_on_hyphens=False
    )
