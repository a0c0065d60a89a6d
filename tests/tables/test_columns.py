"""What each column is taken for, and that no choice is silent."""

import numpy as np
import pandas as pd
import pytest

from optrank import DataError, OptionError, read_table
from optrank.features import Columns
from optrank.tables import delimited, open_rows

N = 60
RANDOM = np.random.default_rng(0)
MEASURES = RANDOM.normal(50, 9, N).round(2).tolist()


@pytest.fixture
def read(file):
    def read(values, name="c", labels=None, **options):
        labels = labels or [0, 1] * (len(values) // 2)
        frame = pd.DataFrame({"x": MEASURES[: len(values)], name: values, "y": labels})
        return read_table(file(frame.to_csv(index=False)), "y", **options)

    return read


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customerID", RANDOM.permutation(9999)[:N], "identifier"),
        ("order no", RANDOM.permutation(9999)[:N], "identifier"),
        ("USERID", RANDOM.permutation(9999)[:N], "identifier"),
        ("", range(N), "identifier"),
        ("__index_level_0__", RANDOM.permutation(9999)[:N], "identifier"),
        ("c", [20240115, 20231231] * 30, "dates"),
        ("c", 5000 + RANDOM.permutation(N), "identifier"),
        ("phone", RANDOM.integers(10**9, 10**10, N), "identifier"),
        ("c", [f"{i:05}" for i in RANDOM.permutation(999)[:N]], "identifier"),
        ("email", [f"u{i % 55}@example.org" for i in range(N)], "free text"),
        ("c", ["2024-01-15T09:30:00Z", "2024-01-16T10:00:00Z"] * 30, "dates"),
        ("c", ["same"] * N, "one value"),
        ("c", [""] * N, "empty"),
    ],
)
def test_left_out_with_a_reason(read, name, values, reason):
    table = read(values, name)
    assert list(table.X) == ["x"]
    assert reason in table.left_out[name or "column 2"]
    assert reason in table.notes[0]


def test_integers_that_may_be_an_identifier_are_pointed_out(read):
    table = read(RANDOM.permutation(90_000)[:N])
    assert table.numeric == ["x", "c"]
    assert "--ignore" in table.notes[0]


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        (["2", "4", "more"], ["2", "4", "more"]),
        (["3G", "4G", "5G"], ["3G", "4G", "5G"]),
        (["007", "7", "07"], ["007", "07", "7"]),
        (["NA", "None", "null"], ["NA", "None", "null"]),
        (["a", "A", "b"], ["A", "a", "b"]),
        (["Sales", "sales", "Sales"], ["Sales"]),
        (["x", "", ""], ["x"]),
    ],
)
def test_categories(read, values, categories):
    assert read(values * 20).X.c.cat.categories.tolist() == categories


@pytest.mark.parametrize("numbers", [MEASURES, [1, 2, 3] * 20, [1, 2, 3, 4]])
@pytest.mark.parametrize("word", ["unknown", "12o", "inf", "1e999", "5 kg"])
def test_a_stray_word_stops_the_reading(read, numbers, word):
    values = [*numbers[:2], word, *numbers[3:]]
    with pytest.raises(DataError, match=f"line 4 has '{word}'.*--missing.*--categorical"):
        read(values)
    np.testing.assert_array_equal(read(values, missing=[word]).X.c, [*numbers[:2], np.nan, *numbers[3:]])
    assert word in read(values, categorical=["c"]).X.c.cat.categories


def test_a_frequent_word_among_measurements_is_stray_too(read):
    with pytest.raises(DataError, match="'unknown'"):
        read(MEASURES[:20] + ["unknown"] * 40)


def test_a_number_may_stand_for_missing(read):
    np.testing.assert_array_equal(read([1.5, -999.0, 2.5, 1.5], missing=[-999]).X.c, [1.5, np.nan, 2.5, 1.5])


def test_units(read):
    assert read([f"{value} kg" for value in MEASURES]).X.c.tolist() == MEASURES
    assert read(["12%", "50 %"] * 5).X.c.tolist() == [0.12, 0.5] * 5
    with pytest.raises(DataError, match="line 5 lacks the % sign"):
        read(["12%", "50%", "7%", "15"])
    with pytest.raises(DataError, match="'€7'"):
        read([*(f"${value}" for value in MEASURES[1:]), "€7"])


def test_options_overrule(read):
    assert read(range(N), numeric=["C"]).X.c.tolist() == list(range(N))
    assert read([3.0, 7.0] * 5, categorical="c").X.c.tolist() == ["3", "7"] * 5
    assert read(MEASURES, ignore=["c"]).left_out == {"c": "it is ignored"}
    with pytest.raises(OptionError, match="more than one"):
        read(MEASURES, ignore=["c"], numeric=["c"])
    with pytest.raises(DataError, match="Unknown column 'd'"):
        read(MEASURES, ignore=["d"])
    with pytest.raises(DataError, match="No column is left"):
        read(MEASURES, ignore=["c", "x"])


@pytest.mark.parametrize(
    ("labels", "positive", "y", "names"),
    [
        (["yes", "yes", "yes", "no"], None, [1, 1, 1, 0], ["no", "yes"]),
        (["yes", "yes", "yes", "no"], "NO", [0, 0, 0, 1], ["yes", "no"]),
        (["bad", "good", "Good", "good"], None, [1, 0, 0, 0], ["good", "bad"]),
        ([1, 1, 1, 2], None, [0, 0, 0, 1], ["1", "2"]),
        ([0, -1, -1, -1], 0, [1, 0, 0, 0], ["-1", "0"]),
        (["a", "b", "c", "b"], "b", [0, 1, 0, 1], ["not b", "b"]),
    ],
)
def test_labels(read, labels, positive, y, names):
    table = read(MEASURES[:4], labels=labels, positive=positive)
    assert (table.y.tolist(), table.schema.labels) == (y, names)


@pytest.mark.parametrize(
    ("labels", "positive", "cause"),
    [
        (["yes", "no", "no", "yes", "maybe"], None, "'maybe', on line 6.*--positive"),
        ([1, 0, -1, 1, 1], None, "has 3"),
        (["no"] * 5, None, "every row has 'no'"),
        ([""] * 5, None, "empty"),
        (["won", "lost", "won", "won", "won"], "wn", "Did you mean 'won'"),
    ],
)
def test_unusable_labels(read, labels, positive, cause):
    with pytest.raises(DataError, match=cause):
        read(MEASURES[:5], labels=labels, positive=positive)


def test_rows_left_out_are_reported(file):
    table = read_table(file("x,y\n1.5,1\n\n2.5,\n3.5,0\nthe end\n"), "y")
    assert table.X.x.tolist() == [1.5, 3.5]
    assert all(any(f"(line {line})" in note for note in table.notes) for line in (3, 4, 6))


def test_a_company_named_total_stays(file):
    assert len(read_table(file("firm,x,y\nShell,1.5,1\nBP,2.5,0\nEni,1,1\nTotal,3.5,0\n"), "y").X) == 4


@pytest.fixture
def reread(file):
    training = "code;city;price;share;y\n007;Zürich;1,5;10%;1\n7;NA;2,5;20%;0\n7;NA;none given;30%;0\n"
    table = read_table(file(training, "training.csv"), "y", missing=["none given"])

    def reread(content):
        with open_rows(file(content), Columns.learn(table.X), table.schema) as rows:
            return pd.concat(X for _, X in rows), rows.notes

    return reread


def test_new_rows_are_read_as_in_training(reread):
    X, notes = reread("Share;other;PRICE;City ;code\n5%;a;1.234;ZÜRICH;7\n0,5;b;none given;Bern;7.0\n")
    assert list(X) == ["code", "city", "price", "share"]
    assert (X.code.tolist(), X.city.tolist()) == (["7", "7"], ["Zürich", "Bern"])
    np.testing.assert_array_equal(X.price, [1234, np.nan])
    assert X.share.tolist() == [0.05, 0.5]
    assert notes == ["In 'city', the model has not seen 'Bern' (1 row).", "Missing values: 1 in 'price'."]


def test_a_category_typed_another_way_is_the_same_one(read, reread):
    table = read(["retail", "retail.", "ｒｅｔａｉｌ", "retail", "RETAIL", "health"])
    assert table.X.c.tolist() == ["retail"] * 5 + ["health"]
    assert "took 'retail.' as 'retail', and so on" in table.notes[0]
    assert reread("code,city,price,share\n7,Ｚürich.,1,5%\n")[0].city.tolist() == ["Zürich"]


def test_new_rows_may_be_saved_another_way(reread):
    assert reread("code,city,price,share\n007,NA,1.234,5%\n")[0].price.tolist() == [1.234]
    assert reread("code,city,price,share\n007,NA,$1.50,5%\n")[0].price.tolist() == [1.5]


def test_new_rows_are_never_guessed(reread):
    with pytest.raises(DataError, match="line 2 has 'cheap'"):
        reread("code,city,price,share\n7,NA,cheap,5%\n")
    with pytest.raises(DataError, match="Unknown column 'price'"):
        reread("code,city,share\n7,NA,5%\n")


@pytest.mark.parametrize("block", [1 << 20, 100, 333, 1000])
@pytest.mark.parametrize(("cell", "below"), [("{}", ""), ("{}", "Exported on Monday,,\n"), ("${}", "")])
def test_a_row_of_totals_is_left_out_however_long_the_file(file, monkeypatch, block, cell, below):
    monkeypatch.setattr(delimited, "BLOCK", block)
    amounts = MEASURES * 5
    rows = "firm,x,y\n" + "".join(f"f{i % 3},{cell.format(x)},{i % 2}\n" for i, x in enumerate(amounts))
    for last, kept in ((round(sum(amounts), 2), []), (70.5, [70.5])):
        table = read_table(file(f"{rows}Total,{cell.format(last)},1\n{below}"), "y")
        assert table.X.x.tolist() == amounts + kept


@pytest.mark.parametrize("cell", ["-999.000", "-9.99E+02", "-999 kg"])
def test_a_number_that_stands_for_missing_does_in_any_spelling(read, cell):
    values = [cell, *(f"{value}{' kg' * cell.endswith('kg')}" for value in MEASURES[1:])]
    np.testing.assert_array_equal(read(values, missing="-999").X.c, [np.nan, *MEASURES[1:]])


def test_thousands_are_not_mixed_with_bare_numbers(read):
    with pytest.raises(DataError, match="line 2 lacks the k sign"):
        read(["500", *(f"{value}k" for value in MEASURES[1:])])


def test_codes_among_fractions_are_categories(read):
    assert read(["250.01", "401.9", "008"] * 20).X.c.cat.categories.tolist() == ["008", "250.01", "401.9"]


def test_a_third_label_in_new_rows_is_negative_only_if_it_was_in_training(file):
    def labels(training, **options):
        table = read_table(file(f"x,y\n1.5,yes\n2.5,no\n3.5,{training}\n", "training.csv"), "y", positive="yes")
        with open_rows(file("x,y\n1,no\n2,NA\n3,yes\n"), Columns.learn(table.X), table.schema, **options) as rows:
            return rows.with_labels("y")[1].tolist()

    assert labels("maybe") == [0, 0, 1]
    assert labels("no", missing=["NA"]) == [0, 1]
    with pytest.raises(DataError, match="needs two labels, but has 3"):
        labels("no")
