"""The formulations and metrics that a study knows by name."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from optrank.errors import OptionError, unknown
from optrank.study.entries import REFERENCE, imported, named
from optrank.study.metrics import METRICS, Metric
from optrank.study.variants import Kind, Variant, needs

# The parameters of optrank's estimators that choose a route to the optimum, and not the problem.
NEUTRAL = ["method", "strategy", "formulation", "n_draws", "patience", "start", "warm_start", "callback", "log"]
NEUTRAL += ["solver", "subsolver", "options", "time_limit", "gap", "threads", "seed", "random_state"]


def _ranker(formulation: str, method: str) -> Variant:
    from optrank.formulations.ranking.problem import FULL, REDUCED
    from optrank.ranking import LPRanker

    return Variant(LPRanker(formulation=formulation, method=method), FULL if formulation == "full" else REDUCED)


def _clsvm(strategy: Any) -> Variant:
    from optrank.categories import CLSVM

    return Variant(CLSVM(strategy=strategy), "SVM" if strategy == "svm" else "CL")


def _tight() -> Variant:
    from optrank.formulations.categories import cl_tight

    return _clsvm(cl_tight)


def _relaxation(form: str, problem: str) -> Variant:
    from optrank.formulations.categories import cl_relaxation

    def build(table: Any, C: float = 1.0, n_clusters: int = 2, M: float = 1000, scale: str = "standard") -> Any:
        X, y = table
        categorical = getattr(table, "categorical", None) or "auto"
        return cl_relaxation(X, y, C, form=form, M=M, categorical=categorical, n_clusters=n_clusters, scale=scale)

    return Variant(needs("table", build), problem)


UNSTATED = {entry.name: entry.default for entry in fields(Variant) if entry.name not in ("source", "metrics")}
METHODS = ["literal", "lifted", "dual", "generate"]
STRATEGIES = ["svm", "svm_c", "cl_rr", "clm_rr", "clm", "cl", "search", "exact"]
FORMULATIONS: dict[str, Callable[[], Variant]] = {
    "model": partial(Variant, needs("model", lambda model: model)),
    **{method: partial(_ranker, "full", method) for method in METHODS},
    "reduced": partial(_ranker, "reduced", "generate"),
    **{f"reduced_{method}": partial(_ranker, "reduced", method) for method in METHODS},
    **{strategy: partial(_clsvm, strategy) for strategy in STRATEGIES},
    "cl_bigm": partial(_clsvm, "clm"),
    "cl_tight": _tight,
    "cl_relaxation": partial(_relaxation, "convex", "CL relaxation"),
    "cl_relaxation_literal": partial(_relaxation, "literal", "CL relaxation"),
    "cl_bigm_relaxation": partial(_relaxation, "bigm", "CL-bigM relaxation"),
}


def variant(entry: Any) -> Variant:
    """An entry of `formulations` as a variant with a function or an estimator, and its metrics by name."""
    given = entry if isinstance(entry, Variant) else Variant(entry)
    if isinstance(given.source, str):
        known = variant(_look_up(given.source))
        stated = {name: getattr(given, name) for name, usual in UNSTATED.items() if getattr(given, name) != usual}
        return replace(known, **stated, metrics=metrics(known.metrics) | metrics(given.metrics))
    if not given.is_estimator:
        problem = given.problem or getattr(given.source, "problem", "")
        return replace(given, problem=problem, metrics=metrics(given.metrics))
    usual = ["auc", "accuracy", "vectors"]
    if given.kind is Kind.PROCEDURE:
        usual = ["accuracy", "complexity"] if given.takes("strategy") else ["vectors", "auc"]
    neutral = NEUTRAL if given.kind is Kind.PROCEDURE else []
    return replace(given, neutral=[*given.neutral, *neutral], metrics=metrics(usual) | metrics(given.metrics))


def _look_up(name: str) -> Any:
    if REFERENCE.fullmatch(name):
        return imported(name)
    if name.lower() not in FORMULATIONS:
        raise OptionError(f"{unknown('formulation', name, FORMULATIONS)} Give your own as file.py:function.")
    return FORMULATIONS[name.lower()]()


def metrics(entries: Any) -> dict[str, Metric]:
    """Metrics by name, from names, references and functions."""
    found = {}
    for name, entry in named(entries or {}, "metric").items():
        found[name] = METRICS.get(str(entry).lower()) or imported(entry)
        if not callable(found[name]):
            raise OptionError(unknown("metric", name, METRICS))
    return found
