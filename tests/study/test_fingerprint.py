import os
import subprocess
import sys

import pytest

from optrank.study.entries import imported
from optrank.study.fingerprint import Fingerprints

SOURCE = """
import functools
from dataclasses import dataclass

import networkx, numpy as np, pandas as pd, scipy.sparse
import {helper}

COSTS = np.array([1.0, 2.0])
TABLE = pd.DataFrame(dict(city=pd.Categorical(["Oslo", "Rome"]), size=[3, 4]))
GRAPH = networkx.path_graph(5)
ROWS = scipy.sparse.eye_array(6, format="csr")
weight = UNUSED = 7

@dataclass
class Limits:
    most: int = 8

    @property
    def least(self):
        return 9

@functools.cache
def cached(n):
    return cached(n - 1) if n else 10

@functools.wraps(networkx.path_graph)
def wrapper(n):
    return networkx.path_graph(n + 16)

def scaled(factor):
    return lambda value: factor * value

double = scaled(11)

def build(data, big=12):
    # a comment
    import {helper}_late
    kinds = [kind in {{"x", "y", "z"}} for kind in data]
    return COSTS, TABLE, GRAPH, ROWS, Limits(), cached, double, wrapper, {helper}.weight() + 13
"""


def digest(folder, old="", new=""):
    helper = f"helper_{folder.name}".replace(".", "_")
    sys.modules.pop(helper, None)
    (folder / f"{helper}.py").write_text("def weight():\n    return 14\n".replace(old, new))
    sys.modules.pop(f"{helper}_late", None)
    (folder / f"{helper}_late.py").write_text("LATE = 15\n".replace(old, new))
    (folder / "mine.py").write_text(SOURCE.format(helper=helper).replace(old, new))
    return Fingerprints()(imported(f"{folder}/mine.py:build"))


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize(
    "change",
    ["2.0>2.5", "Rome>Bern", "3, 4>3, 5", "graph(5>graph(6", "array(6>array(7", "= 8>= 0", "return 9>return 0"]
    + [f"{before}>{before[:-1]}9" for before in ("else 10", "(11", "=12", "+ 13", "return 14", "= 15", "+ 16")]
    + ['"Rome"])>"Rome"], ["Rome", "Oslo"])'],
)
def test_a_change_in_anything_that_a_function_reaches_is_seen(tmp_path, change):
    assert digest(tmp_path) != digest(tmp_path, *change.split(">"))


@pytest.mark.parametrize("change", ["a comment>another", "UNUSED = 7>UNUSED = 0", "def build>\n\n\ndef build"])
def test_layout_and_unused_names_are_not(tmp_path, change):
    assert digest(tmp_path) == digest(tmp_path, *change.split(">"))


def test_another_process_gets_the_same_digest(tmp_path):
    code = "import sys, pathlib, tests.study.test_fingerprint as t; print(t.digest(pathlib.Path(sys.argv[1])))"
    environment = os.environ | {"PYTHONHASHSEED": "1234", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output(
        [sys.executable, "-c", code, tmp_path], env=environment, text=True
    ).strip() == digest(tmp_path)
