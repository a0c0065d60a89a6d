"""Writes the samples of the current format: `python -m tests.saved.samples`. Run it once for each new version."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import optrank
from optrank.saved import VERSION
from optrank.tables import Schema

FOLDER = Path(__file__).parent / "formats"
SETTINGS = {
    "LPRanker": {"kernel": "poly", "degree": 2, "scale": "minmax"},
    "LPRankerCV": {"Cs": [0.1, 1], "gammas": [0.2], "cv": 2},
    "CLSVM": {"n_clusters": {"job": 3}, "discretize": ["age"], "must_link": {"job": [["cook", "=1+1"]]}},
    "CLSVMCV": {"Cs": (0.1, 1), "cv": 2},
}


def table():
    """Rows from arithmetic alone, so that no release of numpy changes them."""
    i = np.arange(40)
    X = pd.DataFrame(
        {
            "age": np.where(i == 3, np.nan, 20 + i * 7 % 45),
            "job": np.array(["cook", "=1+1", "vétérinaire", "007", None])[i % 5],
            "debt": (i * 13 % 17) / 4,
        }
    )
    return X, np.where((i % 5 < 2) + (X.age > 45) * 1 + (i % 7 == 0) + X.debt / 4 > 1.4, "yes", "no")


def fitted(name):
    return getattr(optrank, name)(**SETTINGS[name]).fit(*table())


if __name__ == "__main__":
    folder = FOLDER / str(VERSION)
    folder.mkdir(parents=True)
    for name in SETTINGS:
        estimator = fitted(name)
        estimator.schema_ = Schema("bought", ["no", "yes"], ["unknown"], {"debt": "€"}, ";", ",")
        estimator.save(folder / f"{name}.json")
        (folder / f"{name}.scores").write_text(json.dumps(estimator.decision_function(table()[0]).tolist()) + "\n")
