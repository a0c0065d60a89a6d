"""The command line against what a user would run instead: whole processes, imports included.

python -m benchmarks.command_line [start_up] [predict_million] [predict_growth] [reading]
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks import datasets, harness
from optrank import load, read_table

OPTRANK = ["-m", "optrank"]
SETS = os.environ.get("SETS", "skin,shuttle,mammography,magic,bank_marketing").split(",")

# The peer loads a fitted pipeline, reads and scores. It neither ranks nor writes, which `predict` does as well.
PEER = """
import pickle, sys, pandas
pickle.load(open(sys.argv[1], "rb")).decision_function(pandas.read_csv(sys.argv[2]))
"""

# A process's peak memory starts at its parent's, so a small one stands between this one and what is measured.
METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)


def measure(*arguments):
    """The seconds, at best of up to three runs, and the peak megabytes of one Python process."""
    command, peaks = [sys.executable, "-c", METER, *map(str, arguments)], []
    seconds = harness.seconds(lambda: peaks.append(int(subprocess.check_output(command))), budget=15)
    return seconds, round(max(peaks) / 1000)


def start_up():
    numpy = harness.seconds(lambda: run("-c", "import numpy"), repeats=10)
    for arguments in (["--help"], ["fit", "--help"]):
        ours = harness.seconds(lambda arguments=arguments: run(*OPTRANK, *arguments), repeats=10)
        yield {
            "command": " ".join(["optrank", *arguments]),
            "seconds": ours,
            "import numpy": numpy,
            "ratio": ours / numpy,
        }


def table(name):
    return pd.read_csv(next((datasets.SHARED / "data" / "large").glob(f"{name}.csv*")))


def prepare(name, folder, rows):
    """Fit a ranker on 5,000 rows of a set, and write so many rows drawn from it. Returns the training rows."""
    frame = table(name)
    training = frame.sample(5000, random_state=0)
    training.to_csv(folder / "train.csv", index=False)
    run(*OPTRANK, "fit", "ranker", folder / "train.csv", "--target=target", "--folds=0", "--out", folder / "model.json")
    header, *lines = frame.drop(columns="target").to_csv(index=False).splitlines(keepends=True)
    (folder / "new.csv").write_text(header + "".join(pd.Series(lines).sample(rows, replace=True, random_state=1)))
    return training


def predict_million():
    for name in SETS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            training = prepare(name, folder, 1_000_000)
            encoder = make_column_transformer(
                (StandardScaler(), make_column_selector(dtype_include="number")),
                remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            )
            peer = make_pipeline(encoder, SVC()).fit(training.drop(columns="target"), training.target)
            (folder / "svc.pickle").write_bytes(pickle.dumps(peer))
            seconds, megabytes = measure(*OPTRANK, "predict", folder / "model.json", folder / "new.csv")
            peer_seconds, peer_megabytes = measure("-c", PEER, folder / "svc.pickle", folder / "new.csv")
            yield {
                "set": name,
                "ranking vectors": len(load(folder / "model.json").alpha_),
                "support vectors": len(peer[-1].support_),
                "predict s": seconds,
                "pandas + SVC s": peer_seconds,
                "times faster": peer_seconds / seconds,
                "predict MB": megabytes,
                "pandas + SVC MB": peer_megabytes,
            }


def predict_growth():
    for rows in (100_000, 1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            prepare("shuttle", folder, rows)
            seconds, megabytes = measure(*OPTRANK, "predict", folder / "model.json", folder / "new.csv")
            yield {"rows": rows, "seconds": seconds, "MB": megabytes}


def reading():
    """`read_table`, with all its checks, against `pandas.read_csv`, which makes none."""
    for name in SETS:
        with tempfile.TemporaryDirectory() as temporary:
            path = Path(temporary) / "table.csv"
            table(name).sample(200_000, replace=True, random_state=0).to_csv(path, index=False)
            ours = harness.seconds(lambda path=path: read_table(path, "target"))
            peer = harness.seconds(lambda path=path: pd.read_csv(path))
            yield {"set": name, "read_table s": ours, "read_csv s": peer, "ratio": ours / peer}


if __name__ == "__main__":
    harness.main(start_up, predict_million, predict_growth, reading)
