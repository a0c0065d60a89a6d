"""Pictures, in the style of scikit-learn's Display classes: a `from_...` method computes and draws, `plot` redraws."""

from optrank.plots.clustering import LocalClusteringDisplay
from optrank.plots.curves import RankingCurvesDisplay
from optrank.plots.groups import CategoryGroupsDisplay
from optrank.plots.progress import ProgressDisplay
from optrank.plots.scores import IsoScoreDisplay

__all__ = [
    "CategoryGroupsDisplay",
    "IsoScoreDisplay",
    "LocalClusteringDisplay",
    "ProgressDisplay",
    "RankingCurvesDisplay",
]
