"""The ranker against the all-pairs model and scikit-learn's SVC. Run `python -m benchmarks.ranking [name...]`.

Times are those of `fit` from the table on, with as many threads as numpy has: set OPENBLAS_NUM_THREADS=1 for one.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.svm import SVC

from benchmarks.datasets import instances, references
from benchmarks.harness import main, peak_megabytes, seconds
from optrank import LPRanker, OptrankWarning
from optrank.ranking import reduction_curve

PAPER = ("boston", "ecoli", "glass", "heart", "sonar", "spectf", "wpbc", "ionosphere", "haberman", "liver", "wbc")
LARGE = ("phoneme", "mammography", "magic", "shuttle")
reference_ranker = partial(LPRanker, C=1, gamma=0.01, scale=None)


def noisy(rows, features=50):
    """Five informative features among many, and labels with noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return X, (X[:, :5].sum(1) + 2 * random.normal(size=rows) > 0).astype(int)


def fit_seconds(estimator, X, y, repeats=3):
    return seconds(lambda: estimator.fit(X, y), repeats)


def optima():
    """Relative error against the known optima, on each open solver."""
    for case in references("ranking"):
        X, y = instances().ranking(case["name"], case["rows"])
        row = {"set": case["name"], "rows": len(y)}
        for solver in ("highs", "scip", "clarabel"):
            row[solver] = abs(reference_ranker(solver=solver).fit(X, y).result_.objective / case["optimum"] - 1)
        yield row


def against_dual():
    """`generate` against the dual form with all pairs, both on HiGHS and one thread."""
    ratios = []
    for name, rows in [*((name, None) for name in PAPER), ("magic", 1000)]:
        X, y = instances().ranking(name, rows)
        dual = fit_seconds(reference_ranker(method="dual", solver="highs", threads=1), X, y)
        generate = fit_seconds(reference_ranker(solver="highs", threads=1), X, y, 5)
        ratios.append(dual / generate)
        yield {"set": name, "rows": len(y), "dual s": dual, "generate s": generate, "times faster": ratios[-1]}
    mean = float(np.exp(np.log(ratios[: len(PAPER)]).mean()))
    yield {"set": "geometric mean of the first 11", "rows": "", "dual s": "", "generate s": "", "times faster": mean}


def against_svc():
    """Default parameters and a proven gap of 1e-4, against SVC with the same kernel."""
    for name in (*LARGE, "skin"):
        X, y = instances().ranking(name)
        ranker, svc = LPRanker(gap=1e-4), SVC(gamma=0.5 / X.shape[1])
        ours, theirs = fit_seconds(ranker, X, y), fit_seconds(svc, X, y)
        scoring = [seconds(partial(model.decision_function, X[:5000])) for model in (ranker, svc)]
        yield {
            "set": name,
            "rows": len(y),
            "gap": ranker.result_.gap,
            "fit s": ours,
            "SVC fit s": theirs,
            "fit / SVC": ours / theirs,
            "vectors": len(ranker.alpha_),
            "SVC vectors": len(svc.support_),
            "scoring, times faster": scoring[1] / scoring[0],
        }


def large_C():
    """C = 1 and gamma = 0.01, which are the paper's, against the defaults."""
    for name in LARGE:
        X, y = instances().ranking(name)
        usual, large = (fit_seconds(ranker(gap=1e-4), X, y) for ranker in (LPRanker, reference_ranker))
        yield {
            "set": name,
            "C / default": round(np.bincount(y).min() / 3),
            "fit s": large,
            "times slower": large / usual,
        }


def memory():
    """Peak memory of a whole process."""
    for name, ranker in (("mammography", reference_ranker()), ("magic", LPRanker()), ("skin", LPRanker(gap=1e-4))):
        X, y = instances().ranking(name)
        megabytes = peak_megabytes(partial(ranker.fit, X, y))
        yield {"set": name, "rows": len(y), "gap": ranker.fit(X, y).result_.gap, "peak MB": round(megabytes)}


def many_vectors():
    """Wide data and large gamma. The dual form is stopped at 12 times the time of `generate`."""
    for name, (X, y), gamma in (
        ("50 noisy features", noisy(2000), 0.01),
        ("50 noisy features", noisy(2000), 0.1),
        ("magic", instances().ranking("magic", 2000), 0.5),
        ("magic", instances().ranking("magic", 6000), 0.5),
    ):
        ranker = LPRanker(gamma=gamma, gap=1e-4, threads=1)
        ours = fit_seconds(ranker, X, y)
        row = {"set": name, "rows": len(y), "gamma": gamma, "vectors": len(ranker.alpha_), "gap": ranker.result_.gap}
        row |= {"generate s": ours, "dual s": "", "dual ended": "not run"}
        if len(y) <= 2000:
            dual = LPRanker(gamma=gamma, method="dual", solver="highs", threads=1, time_limit=12 * ours)
            with warnings.catch_warnings(action="ignore", category=OptrankWarning):
                row |= {"dual s": fit_seconds(dual, X, y, 1), "dual ended": dual.result_.status}
        yield row


def path():
    """Ten values of C, rising from a tenth of the default to ten times it."""

    def run(warm_start):
        ranker = LPRanker(gap=1e-4, warm_start=warm_start)
        return [ranker.set_params(C=C).fit(X, y).result_.gap for C in Cs]

    for name in LARGE:
        X, y = instances().ranking(name)
        Cs = 3 / np.bincount(y).min() * np.logspace(-1, 1, 10)
        cold, warm = seconds(partial(run, False), 1), seconds(partial(run, True), 1)
        yield {"set": name, "cold s": cold, "warm s": warm, "warm / cold": warm / cold}


def reduction():
    """The reduced LP at several sizes."""
    for name in ("phoneme", "magic"):
        curve = reduction_curve(*instances().ranking(name), ranker=LPRanker(gap=1e-4))
        yield from ({"set": name} | row for row in curve.to_dict("records"))


if __name__ == "__main__":
    main(optima, against_dual, against_svc, large_C, memory, many_vectors, path, reduction)
