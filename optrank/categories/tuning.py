"""Choosing C and the number of clusters by cross-validation."""

from optrank.categories.estimator import CLSVM


class CLSVMCV(CLSVM):
    pass
