"""The ranking LP of Ataman and Street."""

from optrank.formulations.ranking.forms import RankingLP, ranking_lp, reduced_lp
from optrank.formulations.ranking.kernels import Kernel
from optrank.formulations.ranking.problem import RankingProblem

__all__ = ["Kernel", "RankingLP", "RankingProblem", "ranking_lp", "reduced_lp"]
