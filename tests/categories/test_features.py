import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from optrank.errors import DataError, OptionError
from optrank.features import Columns, check_rows, merge_duplicates

FRAME = pd.DataFrame(
    {
        "job": ["b", "a", None, "NA"],
        "age": [1.0, np.nan, 3.0, 8.0],
        "size": pd.Categorical(["S", "L", "S", "M"], categories=["S", "M", "L", "XL"], ordered=True),
        "code": [7, 10, np.nan, 7],
        "flag": pd.array([True, False, None, True]),
    }
)


def test_columns_are_learned_as_plain_data():
    columns = Columns.learn(FRAME, ["code"], scale=None)
    assert columns.categorical == {"job": ["NA", "a", "b", None], "size": ["S", "M", "L"], "code": [7, 10, None]}
    assert columns.numbers(FRAME) == pytest.approx(np.array([[1, 1], [4, 0], [3, 2 / 3], [8, 1]]))
    assert Columns(**json.loads(json.dumps(asdict(columns), allow_nan=False))) == columns


def test_a_new_table_is_read_like_the_first():
    columns = Columns.learn(FRAME, ["code"])
    new = FRAME.assign(job=["z", np.nan, "a", "b"], size=["M", None, "XL", "S"], code=["7", "007", 10, 10.0])
    assert columns.codes(new).T.tolist() == [[-1, 3, 1, 2], [1, -1, -1, 0], [0, -1, 1, 1]]
    assert columns.matrix(new)[0, 2:].tolist() == [0, 0, 0, 0, 0, 1, 0, 1, 0, 0]


def test_rows_of_mixed_types_keep_their_numbers():
    assert Columns.learn([["a", 1.5], ["b", 2]]).categories == [["a", "b"], None]


@pytest.mark.parametrize(("scale", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_weights_scale_like_repeated_rows(scale, scaler):
    random = np.random.default_rng(0)
    X, weights = np.c_[random.normal(5, 3, (30, 2)), np.full(30, 0.1)], random.integers(0, 4, 30)
    expected = scaler().fit(X.repeat(weights, axis=0)).transform(X)
    before = X.copy()
    assert Columns.learn(X, scale=scale, weights=weights).numbers(X) == pytest.approx(expected)
    assert (before == X).all()


@given(st.lists(st.tuples(st.sampled_from([0.0, -0.0, 1.0]), st.integers(0, 2), st.integers(0, 2)), min_size=1))
def test_merging_duplicates_matches_a_dictionary(rows):
    expected = {}
    for i, (a, b, weight) in enumerate(rows):
        if weight:
            expected.setdefault((a, b), [i, 0])[1] += weight
    table = np.array(rows)
    first, totals = merge_duplicates(table[:, 2], table[:, :1], table[:, 1])
    assert np.c_[first, totals].tolist() == list(expected.values())


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: Columns.learn(FRAME, ["jbo"]), OptionError, "Did you mean 'job'"),
        (lambda: Columns.learn(FRAME, scale="max"), OptionError, "Unknown scale"),
        (lambda: Columns.learn(FRAME.assign(age=np.inf)), DataError, "'age' contains infinity"),
        (lambda: Columns.learn(FRAME.assign(age=pd.Timestamp(0))), DataError, "'age' holds dates"),
        (lambda: Columns.learn(FRAME).numbers(FRAME.assign(age="old")), DataError, "'age' was numeric"),
        (lambda: check_rows(3, [0, 1, 2]), DataError, "3 classes"),
        (lambda: check_rows(3, ["a", None, "b"]), DataError, "missing labels, the first in row 1"),
        (lambda: check_rows(2, [0, 1], [1, 0]), DataError, "only one class"),
        (lambda: check_rows(2, [0, 1], [1, -1]), DataError, "not negative"),
    ],
)
def test_bad_input_is_named(action, error, message):
    with pytest.raises(error, match=message):
        action()
