"""A study's folder: one SQLite file, to which runs are added as they finish."""

import json
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from optrank.errors import DataError

FILE = "results.sqlite"
FORMAT = 1
APPLICATION = int.from_bytes(b"optr")
RESUME = "Finished runs are kept, and the same command goes on where it stopped."

COLUMNS = {
    "instance": "TEXT",
    "formulation": "TEXT",
    "solver": "TEXT",
    "parameters": "TEXT",
    "setting": "TEXT",
    "seed": "INTEGER",
    "status": "TEXT",
    "reason": "TEXT",
    "objective": "REAL",
    "bound": "REAL",
    "gap": "REAL",
    "seconds": "REAL",
    "build_seconds": "REAL",
    "load_seconds": "REAL",
    "solve_seconds": "REAL",
    "check_seconds": "REAL",
    "peak_memory": "INTEGER",
    "nodes": "INTEGER",
    "iterations": "INTEGER",
    "route": "TEXT",
    "start_used": "INTEGER",
    "problem": "TEXT",
    "comparable": "INTEGER",
    "sense": "TEXT",
    "time_limit": "REAL",
    "threads": "INTEGER",
    "arguments": "JSON",
    "metrics": "JSON",
    "trace": "JSON",
    "calls": "JSON",
    "versions": "TEXT",
    "host": "TEXT",
    "machine": "TEXT",
    "finished": "TEXT",
    "key": "TEXT PRIMARY KEY",
}

# The journal stays in its default mode: write-ahead logging fails on the network file systems of clusters.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs ({", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())});
CREATE TABLE IF NOT EXISTS logs (key TEXT PRIMARY KEY, log TEXT);
CREATE TABLE IF NOT EXISTS plan (position INTEGER PRIMARY KEY, key TEXT, instance TEXT);
CREATE TABLE IF NOT EXISTS about (name TEXT PRIMARY KEY, value TEXT);
CREATE VIEW IF NOT EXISTS results AS SELECT runs.* FROM plan JOIN runs USING (key) ORDER BY position;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """Every run that has finished in a folder, and the plan that says which of them the latest study wants."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def statuses(self) -> dict[str, str]:
        """The status of each stored run, by key."""
        return dict(self.connection.execute("SELECT key, status FROM runs"))

    def title(self) -> str:
        return dict(self.connection.execute("SELECT name, value FROM about")).get("title", "")

    def pending(self) -> list[str]:
        """The instance of each planned run that has not finished."""
        query = "SELECT instance FROM plan WHERE key NOT IN (SELECT key FROM runs)"
        return [instance for (instance,) in self.connection.execute(query)]

    def plan(self, title: str, runs: Iterable[tuple[str, str]]) -> None:
        """Replace the plan by these keys, each with its instance."""
        with self.connection:
            self.connection.execute("DELETE FROM plan")
            self.connection.executemany("INSERT INTO plan (key, instance) VALUES (?, ?)", runs)
            self.connection.execute("REPLACE INTO about VALUES ('title', ?)", (title,))

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Store all of the rows, or none."""
        cells = [
            [json.dumps(row.get(name)) if kind == "JSON" else row.get(name) for name, kind in COLUMNS.items()]
            for row in rows
        ]
        with self.connection:
            self.connection.executemany(f"REPLACE INTO runs VALUES ({', '.join('?' * len(COLUMNS))})", cells)
            self.connection.executemany("REPLACE INTO logs VALUES (?, ?)", [(r["key"], r.get("log")) for r in rows])


@contextmanager
def open_store(folder: Path, *, create: bool = False) -> Iterator[Store]:
    """Open a folder's store. Whoever creates or writes must hold `only_writer`."""
    path = folder / FILE
    if not create and not path.is_file():
        raise DataError(f"{folder} holds no study: it has no {FILE}.")
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            if create and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                connection.executescript(SCHEMA)
            _check_format(connection, path)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise DataError(f"Cannot use {path}: {error}. If the disk is full, make room. {RESUME}") from error
    except sqlite3.DatabaseError as error:
        raise DataError(f"{path} is damaged, or is not a study's results: {error}.") from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    application, version = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION:
        raise DataError(f"{path} does not hold a study's results.")
    if version > FORMAT:
        raise DataError(f"{path} has format {version}, and this optrank reads up to {FORMAT}. Upgrade optrank.")


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Wait until no other study runs in the folder, so that two never share its cores or repeat a run."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for the study that is running in {folder}.", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield
