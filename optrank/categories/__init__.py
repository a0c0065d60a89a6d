"""A linear SVM that puts each column's categories into a few clusters."""

from optrank.categories.estimator import CLSVM
from optrank.categories.tuning import CLSVMCV

__all__ = ["CLSVM", "CLSVMCV"]
