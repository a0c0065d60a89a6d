import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from optrank import DataError
from optrank.study import Report, read_results
from optrank.study.store import FILE, FORMAT
from tests.study.problems import best_knapsack, items
from tests.study.stored import run, store


def execute(folder, script):
    with closing(sqlite3.connect(folder / FILE)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_kept_sample_of_each_format_opens(tmp_path, version):
    execute(tmp_path, (Path(__file__).parent / f"format-{version}.sql").read_text())
    table = read_results(tmp_path)
    assert list(table["solver"]) == ["highs", "lying", "crashing"]
    assert list(table["status"]) == ["optimal", "optimal", "error"]
    assert list(table["flagged"]) == [False, True, False]
    assert (
        table.at[0, "objective"] == table.at[0, "trace"][-1][1] == table.at[0, "value"] == best_knapsack(items(0), 0.4)
    )
    assert (table.at[0, "share"], table.at[2, "log"]) == (0.4, "about to crash\n")
    assert "highs is ahead" in Report(tmp_path).rankings[0].answer


def test_a_newer_damaged_or_foreign_file_is_refused_and_left_alone(tmp_path):
    with pytest.raises(DataError, match="holds no study"):
        read_results(tmp_path)
    execute(store(tmp_path, [run()]), f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(DataError, match="Upgrade optrank"):
        read_results(tmp_path)

    (tmp_path / FILE).write_bytes(b"no database" * 100)
    with pytest.raises(DataError, match="damaged"):
        store(tmp_path, [run()])
    (tmp_path / FILE).unlink()
    execute(tmp_path, "CREATE TABLE mine (x)")
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(DataError, match="does not hold a study"):
        store(tmp_path, [run()])
    assert (tmp_path / FILE).read_bytes() == before
