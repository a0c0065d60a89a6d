"""The metrics that a study knows by name. Each is None where it does not apply."""

from collections.abc import Callable
from typing import Any

Metric = Callable[[Any, Any], Any]


def _held_out(scoring: str) -> Metric:
    def metric(instance: Any, answer: Any) -> float | None:
        if getattr(instance, "X_test", None) is None or not hasattr(answer, "predict"):
            return None
        from sklearn.metrics import get_scorer

        return get_scorer(scoring)(answer, instance.X_test, instance.y_test)

    return metric


def vectors(instance: Any, answer: Any) -> int | None:
    """The number of ranking vectors, or of support vectors."""
    estimator = answer[-1] if hasattr(answer, "steps") else getattr(answer, "best_estimator_", answer)
    return len(estimator.support_) if hasattr(estimator, "support_") else None


def complexity(instance: Any, answer: Any) -> float | None:
    """The non-zero cluster weights, as a share of the categories."""
    return getattr(answer, "complexity_", None)


METRICS: dict[str, Metric] = {
    "auc": _held_out("roc_auc"),
    "accuracy": _held_out("accuracy"),
    "vectors": vectors,
    "complexity": complexity,
}
