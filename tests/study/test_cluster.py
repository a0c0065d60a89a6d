"""A real Dask scheduler and workers, on the loopback address."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dask
import psutil
import pytest
from click.testing import CliRunner

import optrank
from optrank import DataError, Study
from optrank.cli import main
from optrank.study import Variant
from optrank.study.host import places
from tests.study.problems import at_least
from tests.study.test_resilience import ENVIRONMENT, alive, wait_until

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and its two workers, which have more threads than there are cores."""
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOCAL]
            process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, [start("worker", address, "--no-nanny", "--nthreads", str(places(1))) for _ in range(2)]


def test_runs_never_outnumber_the_cores(cluster, tmp_path):
    def nap(value):
        began = time.time()
        time.sleep(0.15)
        return {"began": began, "ended": time.time()}

    naps = Variant(nap, solvers=[])
    table = Study(range(8 * places(1)), naps, ["highs"], out=tmp_path, scheduler=cluster[0]).run()
    at_once = [((table["began"] <= moment) & (moment < table["ended"])).sum() for moment in table["began"]]
    assert max(at_once) <= places(1)


def test_the_command_takes_an_address(cluster, tmp_path):
    optrank.write(at_least(7), tmp_path / "seven.lp")
    command = ["compare", str(tmp_path), "--solvers=highs", f"--out={tmp_path}", f"--scheduler={cluster[0]}", "--json"]
    assert [run["objective"] for run in json.loads(CliRunner().invoke(main, command).stdout)] == [7]
    assert json.loads(CliRunner().invoke(main, [*command, "--dry-run"]).stdout)["stored"] == 1


def test_a_worker_is_killed_mid_run_and_no_file_is_shared(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.setattr(sys, "path", [*sys.path])
    mine, gate = tmp_path / "mine", tmp_path / "gate"
    mine.mkdir()
    gate.mkdir()
    for value in range(8):
        optrank.write(at_least(value), mine / f"{value}.mps")
    (mine / "remote_helper.py").write_text("def shifted(m):\n    m.minimize(m.objective + 100)\n    return m\n")
    (mine / "variant.py").write_text(f"""
import os, pathlib, time
from remote_helper import shifted

def build(model):
    pathlib.Path({str(gate)!r}, str(os.getppid())).touch()
    while os.path.exists({str(gate / "shut")!r}):
        time.sleep(0.02)
    return shifted(model)
""")
    (gate / "shut").touch()
    study = Study(mine, f"{mine}/variant.py:build", ["highs"], out=tmp_path / "out", scheduler=address)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(study.run)
        try:
            wait_until(lambda: running.done() or any((gate / str(worker.pid)).exists() for worker in workers))
            victim = next(worker for worker in workers if (gate / str(worker.pid)).exists())
            victim.kill()
        finally:
            (gate / "shut").unlink()
        table = running.result(200)
    assert list(table["objective"]) == [100 + value for value in range(8)]
    survivor = next(worker for worker in workers if worker != victim)
    wait_until(lambda: not alive(survivor.children()), 20)


def test_a_scheduler_that_cannot_be_reached_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    with dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}), pytest.raises(DataError, match="Cannot reach"):
        Study([at_least(1)], solvers=["highs"], out=tmp_path, scheduler=address).run()
