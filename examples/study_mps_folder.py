"""Which solver is faster on a folder of MPS files, and is that more than luck?

python examples/study_mps_folder.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

from optrank import Model, Study, write
from optrank.study import Report


def sample_folder(folder=Path("results/knapsacks")):
    """Some knapsack problems, for those who have no folder at hand."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(6):
        weights = np.random.default_rng(seed).integers(1, 100, (3, 15))
        m = Model()
        take = m.variable("take", 15, kind="binary")
        m.constrain("capacity", weights @ take <= weights.sum(axis=1) // 2)
        m.maximize((weights.sum(axis=0) + 50) @ take)
        write(m, folder / f"knapsack{seed}.mps")
    return folder


folder = sys.argv[1] if len(sys.argv) > 1 else sample_folder()

# Each seed after the first shuffles rows and columns, which alone can change a solver's time severalfold.
runs = Study(folder, solvers=["highs", "scip"], seeds=3, time_limit=60, out="results/mps").run()
print(runs.pivot_table("seconds", "instance", "solver", ["min", "max"]).round(2))

report = Report("results/mps")
print(report.rankings[0].answer)
print(f"The report is {report.write(figures=['pdf'])}")
