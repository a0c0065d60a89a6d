from .clustering import LocalClusteringDisplay as LocalClusteringDisplay
from .curves import RankingCurvesDisplay as RankingCurvesDisplay
from .groups import CategoryGroupsDisplay as CategoryGroupsDisplay
from .progress import ProgressDisplay as ProgressDisplay
from .scores import IsoScoreDisplay as IsoScoreDisplay
