"""Every feature through each interface, at a usual size and at ten times it, on generated data."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.sparse as sp

import optrank
from benchmarks.harness import main, seconds


def covering(size, kind="continuous"):
    """Cheaply solved, so that optrank's own time shows."""
    random, m = np.random.default_rng(size), optrank.Model()
    x = m.variable("x", size, lower=0, upper=9, kind=kind)
    m.constrain("cover", sp.diags_array([1, 1], offsets=[0, 1], shape=(size - 1, size), dtype=float) @ x >= 2)
    m.minimize(random.uniform(1, 2, size) @ x)
    return m


def edited(size, edit, kind="continuous"):
    edit(m := covering(size, kind), m["x"])
    return m


def switched(m, x):
    z = m.variable("z", x.size, kind="binary")
    m.constrain(x >= 1, when=z)
    m.minimize(m.objective + x @ z - 3 * z.sum())


def customers(rows):
    """Six numbers and four categorical columns, with a label that depends on some of each."""
    random = np.random.default_rng(rows)
    table = pd.DataFrame(random.normal(size=(rows, 6)).round(3)).add_prefix("number_")
    score = table["number_0"] * table["number_1"] + table["number_2"] + random.normal(size=rows)
    for levels in (3, 6, 12, 25):
        codes = random.integers(levels, size=rows)
        table[f"kind_{levels}"] = np.char.add("k", codes.astype(str))
        score += 0.6 * random.normal(size=levels)[codes]
    return table, (score > score.quantile(0.7)).astype(int)


def timed(name, size, prepare):
    """`prepare(size)` gives the function to time. One that returns a result shows the solver's share too."""
    times, answers = [], []
    for work in (prepare(size), prepare(10 * size)):
        times.append(seconds(lambda work=work: answers.append(work()), budget=1.5))
    timings = getattr(answers[-1], "timings", None)
    share = "" if timings is None else f"{timings['solve'] / sum(timings.values()):.0%}"
    return {
        "feature": name,
        "size": size,
        "seconds": times[0],
        "at ten times": times[1],
        "growth": times[1] / times[0],
        "solving": share,
    }


def solving(build, solver="highs", **limits):
    return lambda size: (lambda m: lambda: optrank.solve(m, solver, **limits))(build(size))


def models():
    def again(size):
        loaded = optrank.LoadedModel(m := covering(size), "highs")
        loaded.solve()
        return lambda: (m.constrain(m["x"][len(m.constraints)] >= 3), loaded.solve())[1]

    def reading(suffix):
        return lambda size: (optrank.write(covering(size), path := f"{size}{suffix}"), lambda: optrank.read(path))[1]

    def reading_scalars(size):
        optrank.write(covering(size), path := Path(f"{size}.mps"))
        path.write_text(re.sub(r"(?m)^\*.*\n", "", path.read_text()))  # the comment that names the arrays
        return lambda: optrank.read(path)

    def calling(function, build=covering):
        return lambda size: (lambda given: lambda: function(given))(build(size))

    for solver in ("highs", "scip", "clarabel"):
        yield timed(f"LP on {solver}", 5_000, solving(covering, solver, duals=True))
    yield timed("LP, isolated", 5_000, solving(covering, isolate=True))
    yield timed("LP, a row added and solved again", 5_000, again)
    yield timed("MILP", 1_000, solving(lambda size: covering(size, "integer")))
    yield timed(
        "abs", 1_000, solving(lambda n: edited(n, lambda m, x: m.minimize(m.objective + abs(np.diff(x)).sum())))
    )
    yield timed("indicators and binary products", 100, solving(lambda size: edited(size, switched), gap=0.01))
    yield timed("outer approximation", 100, solving(lambda n: edited(n, lambda m, x: m.constrain(x @ x <= 1.1 * n))))
    yield timed(
        "explain_infeasible",
        1_000,
        calling(optrank.explain_infeasible, lambda n: edited(n, lambda m, x: m.constrain(x[7:9] <= 0.5))),
    )
    yield timed("write MPS", 10_000, calling(lambda m: optrank.write(m, "written.mps")))
    yield timed("read MPS", 10_000, reading(".mps"))
    yield timed("read MPS from elsewhere", 10_000, reading_scalars)
    yield timed("read LP", 10_000, reading(".lp"))
    yield timed("to_pyomo", 10_000, calling(optrank.to_pyomo))
    yield timed("from_pyomo", 10_000, calling(optrank.from_pyomo, lambda size: optrank.to_pyomo(covering(size))))


def estimators():
    def fitting(estimator):
        return lambda rows: (lambda table: lambda: estimator.fit(*table))(customers(rows))

    def using(estimator, method):
        fitted = estimator.fit(*customers(1_000))
        return lambda rows: (lambda table: lambda: getattr(fitted, method)(table))(customers(rows)[0])

    yield timed("LPRanker.fit", 1_000, fitting(optrank.LPRanker()))
    yield timed("LPRanker.fit, reduced", 1_000, fitting(optrank.LPRanker(formulation="reduced")))
    yield timed("LPRanker.decision_function", 20_000, using(optrank.LPRanker(), "decision_function"))
    yield timed("CLSVM.fit", 1_000, fitting(optrank.CLSVM(random_state=0)))
    yield timed("CLSVM.predict", 20_000, using(optrank.CLSVM(random_state=0), "predict"))
    yield timed("CLSVM.transform", 20_000, using(optrank.CLSVM(random_state=0), "transform"))


def commands():
    def command(line):
        def prepare(size):
            table, label = customers(size)
            table.assign(label=label).to_csv(f"{size}.csv", index=False)
            optrank.write(covering(size), f"{size}.mps")
            words = [sys.executable, "-m", "optrank", *line.format(size).split()]
            return lambda: subprocess.run(words, check=True, capture_output=True)

        return prepare

    yield timed("optrank solve", 10_000, command("solve {}.mps"))
    yield timed("optrank fit ranker, with 5 folds", 500, command("fit ranker {}.csv --target label --out ranker.json"))
    yield timed("optrank fit clsvm, with 5 folds", 500, command("fit clsvm {}.csv --target label --out clsvm.json"))
    yield timed("optrank predict", 20_000, command("predict ranker.json {}.csv"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main(models, estimators, commands)
