import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from optrank.cli import main


def invoke(command, code=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A folder with leads.csv, new.csv, and a ranker.json and clsvm.json fitted on the first."""
    folder = tmp_path_factory.mktemp("prepared")
    for seed, name in enumerate(["leads.csv", "new.csv"]):
        (folder / name).write_bytes(invoke(f"sample --rows 150 --seed {seed}").stdout_bytes)
    for kind in ("ranker", "clsvm"):
        invoke(f"fit {kind} '{folder}/leads.csv' --target bought --folds 0 --out '{folder}/{kind}.json'")
    return folder


@pytest.fixture
def optrank(prepared, tmp_path, monkeypatch):
    """Runs a command in a copy of that folder, and checks its exit code."""
    for path in prepared.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture
def process(optrank):
    """Starts Python there, in a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "TERM": "xterm"}

    def start(arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment} | options
        return subprocess.Popen([sys.executable, *shlex.split(arguments)], **options)

    return start
