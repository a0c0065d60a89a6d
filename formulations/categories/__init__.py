"""An SVM that clusters each column's categories (Nogales Gómez, Carrizosa and Romero Morales)."""

from optrank.formulations.categories.models import cl, cl_bigm, cl_tight, svm
from optrank.formulations.categories.relaxations import Shares, cl_relaxation, randomized_rounding
from optrank.formulations.categories.rules import Rules
from optrank.formulations.categories.solutions import Clustering

__all__ = [
    "Clustering",
    "Rules",
    "Shares",
    "cl",
    "cl_bigm",
    "cl_relaxation",
    "cl_tight",
    "randomized_rounding",
    "svm",
]
