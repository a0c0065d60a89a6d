"""Studies in processes of their own, which are killed, interrupted, doubled or run out of disk."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import optrank
from optrank.study import read_results

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

STUDY = """
import sys, time
from optrank import Model, Study

def at_least(value):
    with open("started", "a") as file:
        print(value, file=file)
    time.sleep({pause})
    m = Model()
    m.minimize(m.variable("x", lower=value))
    return m

{before}
Study(range({runs}), at_least, ["highs"], workers=2).run()
"""
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(optrank.__file__).parents[1])}


@contextmanager
def launched(folder, runs, pause=0.0, before=""):
    script = STUDY.format(runs=runs, pause=pause, before=before)
    options = {"cwd": folder, "env": ENVIRONMENT, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(folder, runs, **options):
    with launched(folder, runs, **options) as process:
        assert process.wait(200) == 0, process.stderr.read()
    table = read_results(folder / "results")
    assert list(table["objective"]) == list(range(runs))
    return table


def started(folder):
    return list(map(int, (folder / "started").read_text().split())) if (folder / "started").exists() else []


def stored(folder):
    """When each stored run finished, by instance."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "results" / "results.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        rows = store.execute("SELECT CAST(instance AS INTEGER), finished FROM runs").fetchall()
        assert len(dict(rows)) == len(rows)
        return dict(rows)
    return {}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def alive(processes):
    with suppress(psutil.NoSuchProcess):
        return any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in processes)
    return alive(processes)


def test_200_runs_killed_at_20_random_moments_are_each_stored_once(tmp_path):
    chance, kept = random.Random(0), {}
    for _ in range(20):
        count = len(started(tmp_path))
        with launched(tmp_path, 200, pause=0.01) as process:
            if chance.random() < 0.15:  # while it starts, plans or makes the store
                time.sleep(chance.uniform(0.3, 1))
            else:
                target = count + chance.randint(2, 9)
                wait_until(lambda: len(started(tmp_path)) >= target or process.poll() is not None)  # noqa: B023
                time.sleep(chance.uniform(0, 0.02))
            assert process.poll() is None, process.stderr.read()
        assert not kept.keys() & started(tmp_path)[count:], "a stored run was started again"
        before, kept = kept, stored(tmp_path)
        assert before.items() <= kept.items()
    assert 0 < len(kept) < 200
    assert kept.items() <= dict(enumerate(finish(tmp_path, 200, pause=0.01)["finished"])).items()
    assert len(stored(tmp_path)) == 200


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_leaves_no_process_and_no_false_row(tmp_path, number):
    with launched(tmp_path, 6, pause="600 * (value >= 2)") as process:
        wait_until(lambda: len(stored(tmp_path)) == 2 and max(started(tmp_path)) >= 2)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        process.wait(60)
    assert children
    wait_until(lambda: not alive(children), 20)
    assert sorted(stored(tmp_path)) == [0, 1]


def test_two_commands_on_one_folder_make_each_run_once(tmp_path):
    with launched(tmp_path, 30, pause=0.05) as first:
        finish(tmp_path, 30, pause=0.05)
        assert first.wait(200) == 0
    assert sorted(started(tmp_path)) == list(range(30))


def test_a_full_disk_stops_the_study_and_loses_nothing(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))"
    with launched(tmp_path, 80, before=full) as process:
        assert "If the disk is full, make room" in process.communicate(timeout=200)[1]
    kept = stored(tmp_path)
    assert 0 < len(kept) < 80
    assert kept.items() <= dict(enumerate(finish(tmp_path, 80)["finished"])).items()


def test_the_local_cluster_stays_on_this_machine_and_off_standard_error(tmp_path):
    # Any socket that is bound or aimed elsewhere is stopped before it is.
    guard = """
import logging, os
logging.basicConfig(level=logging.INFO)
def guard(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and arguments[1][0] not in ("127.0.0.1", "::1"):
        print(event, arguments[1], file=sys.stderr, flush=True)
        os._exit(9)
sys.addaudithook(guard)
"""
    with launched(tmp_path, 2, before=guard) as process:
        assert (process.communicate(timeout=200)[1], process.returncode) == ("", 0)
