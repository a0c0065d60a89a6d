"""What a ranking's scores say about the two classes."""

import numpy as np
from numpy.typing import NDArray

from optrank.errors import DataError
from optrank.features.rows import check_length


def auc(scores: NDArray, signs: NDArray, weights: NDArray) -> float:
    """The weighted share of pairs in which the positive scores higher, a tie counting half."""
    check_length(len(scores), signs)
    _, positive, negative = _by_score(scores, signs, weights)
    if not (pairs := positive.sum() * negative.sum()):
        raise DataError("AUC needs rows of both classes, but y has only one.")
    return float(positive @ (negative.cumsum() - negative / 2) / pairs)


def best_threshold(scores: NDArray, signs: NDArray, weights: NDArray) -> float:
    """The lowest threshold of best weighted accuracy, midway between two scores."""
    levels, positive, negative = _by_score(scores[weights > 0], signs[weights > 0], weights[weights > 0])
    gains = np.append(0, (negative - positive).cumsum())
    best = np.argmax(gains >= gains.max() - 1e-12 * weights.sum())
    edges = np.concatenate([[levels[0] - 2], levels, [levels[-1] + 2]])
    return float(edges[best : best + 2].mean())


def _by_score(scores: NDArray, signs: NDArray, weights: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The distinct scores, rising, and each class's weight at them."""
    levels, level = np.unique(scores, return_inverse=True)
    return levels, np.bincount(level, weights * (signs > 0)), np.bincount(level, weights * (signs < 0))
