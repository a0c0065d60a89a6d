"""Category clustering against the slides' models and strategies, on the reference sets. One thread, C = 1."""

import warnings
from collections.abc import Iterator
from functools import partial
from math import inf
from statistics import geometric_mean, median

import pandas as pd
from scipy.sparse import csr_array
from sklearn.svm import SVC

from benchmarks import datasets
from benchmarks.harness import main, seconds
from optrank import CLSVM, OptrankWarning, solve
from optrank.formulations.categories import cl_bigm
from optrank.model import Outcome
from optrank.solvers.worker import Worker

PROVEN = ("australian", "german", "careval", "solar_c", "abalone")
LARGER = ("molecular", "adult", "mushrooms", "census_income")
SEEDS = range(5)


def fitted(name: str, rows: int | None = None, **settings: object) -> CLSVM:
    X, y, categorical = datasets.instances().categories(name, rows)
    with warnings.catch_warnings(action="ignore", category=OptrankWarning):
        return CLSVM(categorical=categorical, scale=None, **settings).fit(X, y)


def outcome(name: str, rows: int | None = None, **settings: object) -> Outcome:
    return fitted(name, rows, **settings).result_


def above_best(name: str, objective: float) -> float:
    """Percent above the best clustering known."""
    return 100 * (
        objective / next(case["best"] for case in datasets.references("categories") if case["name"] == name) - 1
    )


def exact() -> Iterator[dict]:
    """`exact` against CL-bigM as printed, which is stopped once it has taken 20 times as long, or after 300 s."""
    for solver in ("scip", "highs"):
        ratios = []
        for name in PROVEN:
            ours = outcome(name, strategy="exact", solver=solver)
            X, y, categorical = datasets.instances().categories(name)
            limit = min(300, max(20 * ours.seconds, 20))
            printed = solve(cl_bigm(X, y, categorical=categorical).model, solver, time_limit=limit)
            ratios.append(min(printed.seconds, limit) / ours.seconds)
            yield {
                "solver": solver,
                "set": name,
                "exact": ours.status,
                "% above best": round(above_best(name, ours.objective), 4),
                "seconds": ours.seconds,
                "CL-bigM": printed.status,
                "its gap": printed.gap,
                "its seconds": printed.seconds,
                "ratio": f"{'' if printed.status == 'optimal' else '≥ '}{ratios[-1]:.1f}",
            }
        yield {"solver": solver, "set": f"geometric mean of the ratios: {geometric_mean(ratios):.1f}"}


def reaching() -> Iterator[dict]:
    """When `search` first comes within 0.1% of a proven optimum, over five seeds."""
    for name in PROVEN:
        traces = [outcome(name, random_state=seed).trace for seed in SEEDS]
        near = [[step.seconds for step in trace if above_best(name, step.objective or inf) <= 0.1] for trace in traces]
        times = [min(moments, default=inf) for moments in near]
        yield {"set": name, "seconds, median": median(times), "longest": max(times)}


def search() -> Iterator[dict]:
    """`search` with a limit of 10 s, over five seeds."""
    for name in PROVEN + LARGER:
        results = [outcome(name, time_limit=10, random_state=seed) for seed in SEEDS]
        excess = [round(above_best(name, result.objective), 3) for result in results]
        yield {
            "set": name,
            "% above best, median": median(excess),
            "worst": max(excess),
            "seconds, median": median(result.seconds for result in results),
            "longest": max(result.seconds for result in results),
            "proven gap, %": 100 * median(result.gap for result in results),
        }


def roundings() -> Iterator[dict]:
    """The slides' three quick strategies."""
    for name in LARGER:
        for strategy in ("svm_c", "cl_rr", "clm_rr"):
            result = outcome(name, strategy=strategy)
            yield {
                "set": name,
                "strategy": strategy,
                "% above best": above_best(name, result.objective),
                "seconds": result.seconds,
            }


def clm() -> Iterator[dict]:
    """The slides' direct strategy, given its 300 s on SCIP."""
    for name in LARGER:
        result = outcome(name, strategy="clm", solver="scip", time_limit=300)
        yield {
            "set": name,
            "% above best": above_best(name, result.objective),
            "gap": result.gap,
            "seconds": result.seconds,
            "note": result.message,
        }


def held_out() -> Iterator[dict]:
    """Accuracy on the 990 rows of molecular that its instance leaves out."""
    X, y, _ = datasets.instances().categories("molecular", 3190)
    for strategy in ("search", "svm"):
        models = [fitted("molecular", strategy=strategy, time_limit=10, random_state=seed) for seed in SEEDS]
        accuracy = [100 * model.score(X[2200:], y[2200:]) for model in models]
        yield {"strategy": strategy, "accuracy, median": median(accuracy), "worst": min(accuracy)}


def whole_tables() -> Iterator[dict]:
    """All rows of two large tables, with a limit of 60 s. Memory is the whole process's, with the data."""
    for name, rows in (("census_income", 95_130), ("amazon_access", 32_769)):
        with Worker() as worker:
            reply = worker.call(partial(outcome, name, rows, time_limit=60))
        yield {
            "set": name,
            "objective": f"{reply.value.objective:.1f}",
            "bound": f"{reply.value.bound:.1f}",
            "seconds": reply.value.seconds,
            "peak MB": round(reply.peak_memory / 1e6),
        }


def plain_svm() -> Iterator[dict]:
    """Seconds for the SVM on dummies: the built-in method, the same model on Clarabel, and scikit-learn's SVC."""
    sets = {"german": 700, "adult": 5000, "census_income": 5000, "bank_marketing": 4000, "amazon_access": 1000}
    for name, rows in sets.items():
        X, y, _ = datasets.instances().categories(name, rows)
        dummies = pd.get_dummies(X).to_numpy(float)
        if dummies.shape[1] > rows:  # SVC is then quicker on a sparse matrix
            dummies = csr_array(dummies)
        fits = {
            "built in": partial(CLSVM(strategy="svm", scale=None).fit, X, y),
            "Clarabel": partial(CLSVM(strategy="svm", scale=None, solver="clarabel").fit, X, y),
            "SVC": partial(SVC(kernel="linear").fit, dummies, y),
        }
        yield {"set": name, "rows": rows} | {label: seconds(fit) for label, fit in fits.items()}


if __name__ == "__main__":
    main(exact, reaching, search, roundings, clm, held_out, whole_tables, plain_svm)
