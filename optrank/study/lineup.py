"""What `optrank compare` runs on tables when it is not told: its own two, or the user's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from optrank.study.catalogue import variant
from optrank.study.datasets import Dataset, holdout
from optrank.study.entries import named
from optrank.study.variants import Variant

# Few enough rows that every solver takes the models of all pairs in seconds, even under a size-limited licence.
SAMPLE_ROWS = 60
OF_ALL_PAIRS = ["literal", "lifted", "dual"]
THAT_SCALE = ["generate", "reduced"]
OF_CATEGORIES = ["svm_c", "cl_rr", "search"]


def bundled(formulations: list[str]) -> tuple[dict[str, Any], dict[str, Variant]]:
    """The instances and formulations of a comparison without input."""
    from sklearn.datasets import load_breast_cancer

    instances = _with_sample("breast cancer", holdout(*load_breast_cancer(return_X_y=True)))
    sample, whole = instances
    instances["planted groups"] = planted()
    variants = {}
    for name, entry in named(formulations or [*OF_ALL_PAIRS, *THAT_SCALE, *OF_CATEGORIES, "exact"], "").items():
        found = variant(entry)
        if found.takes("strategy") or found.takes("n_clusters"):
            variants[name] = Variant(entry, instances=["planted groups"])
        else:
            scales = getattr(found.source, "method", None) == "generate"
            variants[name] = Variant(entry, instances=[sample, whole] if scales else [sample])
    used = {name for entry in variants.values() for name in entry.instances or ()}
    return {name: table for name, table in instances.items() if name in used}, variants


def usual(tables: Mapping[str, Dataset]) -> tuple[dict[str, Any], dict[str, Variant]]:
    """Each table for the formulations that scale, a sample of it for all, and strategies where it has categories."""
    instances: dict[str, Dataset] = {}
    for name, table in tables.items():
        instances |= _with_sample(name, table)
    small = [name for name, table in instances.items() if len(table.y) <= SAMPLE_ROWS]
    mixed = [name for name, table in tables.items() if table.X.select_dtypes("category").shape[1]]
    variants = {name: Variant(name, instances=small) for name in OF_ALL_PAIRS}
    variants |= {name: Variant(name) for name in THAT_SCALE}
    return instances, variants | {name: Variant(name, instances=mixed) for name in OF_CATEGORIES if mixed}


def _with_sample(name: str, table: Dataset) -> dict[str, Dataset]:
    sample = {f"{name}, {SAMPLE_ROWS} rows": table.sample(SAMPLE_ROWS)} if len(table.y) > SAMPLE_ROWS else {}
    return sample | {name: table}


def planted(rows: int = 80, held_out: int = 400, seed: int = 0) -> Dataset:
    """A table whose label depends on a number and on two groups of categories in each column but one."""
    random = np.random.default_rng(seed)
    effects: dict[str, Any] = {
        "region": [1.5, -1.5] * 3,
        "channel": [1, 1, -1, -1],
        "plan": [-1, 1, -1, 1],
        "colour": [0] * 3,
    }
    codes = {column: random.integers(len(effect), size=rows + held_out) for column, effect in effects.items()}
    score = sum(np.take(effect, codes[column]) for column, effect in effects.items())
    X = pd.DataFrame({column: pd.Categorical(np.take(list("abcdef"), code)) for column, code in codes.items()})
    X["age"] = random.normal(size=len(X))
    y = (score + X["age"].to_numpy() + random.normal(size=len(X)) > 0).astype(int)
    return Dataset(X[:rows], y[:rows], X[rows:], y[rows:])
