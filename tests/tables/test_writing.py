import csv
import io
import json
from tempfile import TemporaryFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from optrank.tables import scored
from optrank.tables.cells import Block
from optrank.tables.writing import as_text, atomic, write_csv


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "private.txt", tmp_path / "link.txt"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =HYPERLINK(\n)"])
def test_formulas_stay_text(text):
    assert as_text(text) == "'" + text


@pytest.mark.parametrize("value", ["-1.5", "+3", "-1,5", "-2E-3", "-5%", "-", "a=b", "", -1, None])
def test_other_values_are_untouched(value):
    assert as_text(value) == value


def test_write_csv(tmp_path):
    write_csv(
        pd.DataFrame({"=a": ["=1", "b"], "n": [-1, 2], "c": pd.Categorical(["@x", None]), "o": [[1], "+a"]}),
        tmp_path / "t.csv",
    )
    assert (tmp_path / "t.csv").read_text() == "'=a,n,c,o\n'=1,-1,'@x,[1]\nb,2,,'+a\n"


rows = st.lists(st.tuples(st.text('=-+1a,;" \n\ré\\', max_size=4), st.integers(-2, 2)), min_size=2, max_size=12)


@given(rows, st.booleans(), st.booleans())
def test_scored_rows_against_the_standard_parsers(rows, as_json, best_first):
    with TemporaryFile() as spool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(scored, "ROWS", 5)
        output = scored.ScoredRows(spool, ["=name", "Score"], ["no", "=yes"], as_json)
        for part in (rows[:1], rows[1:]):
            block = Block.of_rows([[text, "7"] for text, _ in part], range(len(part)), 2)
            output.add(block, np.array([score for _, score in part], float))
        written = b"".join(output.text(best_first)).decode()

    ranks = rankdata([-score for _, score in rows], "min").tolist()
    expected = [[text, "7", s, rank, "=yes" if s > 0 else "no"] for (text, s), rank in zip(rows, ranks, strict=True)]
    if best_first:
        expected.sort(key=lambda row: row[3])
    header = ["=name", "input_Score", "score", "rank", "predicted"]
    if as_json:
        assert json.loads(written) == [dict(zip(header, row, strict=True)) for row in expected]
    else:
        safe = [[str(as_text(cell)) for cell in row] for row in [header, *expected]]
        assert list(csv.reader(io.StringIO(written, newline=""))) == safe


def test_no_column_is_lost_to_another_of_its_name():
    with TemporaryFile() as spool:
        output = scored.ScoredRows(spool, ["a", "a", "score", "input_score"], ["no", "yes"], as_json=True)
        output.add(Block.of_rows([list("1234")], [2], 4), np.ones(1))
        (row,) = json.loads(b"".join(output.text()))
    assert list(row.items())[:4] == [("a", "1"), ("input_a", "2"), ("input_input_score", "3"), ("input_score", "4")]
