import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.svm import SVC

import optrank
from optrank import CLSVM, DataError, LPRanker, OptionError, OptrankWarning, saved
from optrank.saved.values import decode, encode
from tests.saved import samples

X, y = samples.table()


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    samples.fitted("LPRanker").save(path)
    return path.read_text()


@pytest.mark.parametrize("name", samples.SETTINGS)
def test_round_trip(tmp_path, name):
    before = samples.fitted(name)
    before.save(tmp_path / "model.json")
    after = optrank.load(tmp_path / "model.json")
    assert type(after) is type(before)
    assert after.get_params() == before.get_params()
    assert after.result_ == before.result_
    assert after.decision_function(X).tolist() == before.decision_function(X).tolist()
    assert after.predict(X).tolist() == before.predict(X).tolist()
    assert clone(after).fit(X, y).result_.objective == pytest.approx(before.result_.objective)
    json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("estimator", [LPRanker(warm_start=True), CLSVM(categorical=[1], warm_start=True)])
def test_arrays_and_warm_starts(tmp_path, estimator):
    matrix, labels = np.column_stack([X.debt, np.arange(len(X)) % 5]), y == "yes"
    optrank.save(estimator.fit(matrix, labels), tmp_path / "model.json")
    loaded = optrank.load(tmp_path / "model.json")
    assert loaded.decision_function(matrix).tolist() == estimator.decision_function(matrix).tolist()
    assert loaded.predict(matrix).dtype == bool
    assert loaded.fit(matrix, labels).result_.objective == pytest.approx(estimator.result_.objective, rel=1e-4)


@pytest.mark.parametrize("version", range(1, saved.VERSION + 1))
@pytest.mark.parametrize("name", samples.SETTINGS)
def test_every_format_still_opens(version, name):
    path = samples.FOLDER / str(version) / f"{name}.json"
    expected = json.loads(path.with_suffix(".scores").read_text())
    estimator = optrank.load(path)
    assert estimator.decision_function(X) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert saved.load_scorer(path).decision_function(X) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert estimator.schema_.units == {"debt": "€"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "not valid JSON"),
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[1, 2]", "not a saved optrank model"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: text.replace('"version": 1', '"version": "one"'), "damaged"),
        (lambda text: text.replace('"threshold_": ', '"threshold_": 1, "x_": '), "changed after it was saved"),
        (lambda text: text.replace('"checksum"', '"sum"'), "lacks 'checksum'"),
    ],
)
def test_damaged_files(tmp_path, text, damage, cause):
    (tmp_path / "model.json").write_text(damage(text))
    with pytest.raises(DataError, match=rf"model\.json.*{cause}"):
        optrank.load(tmp_path / "model.json")


def test_a_file_names_only_our_own_classes(tmp_path, text):
    document = json.loads(text)
    document["model"]["fitted"]["columns_"] = {"$": "this"}
    document["checksum"] = saved._checksum(document["model"])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match="unknown kind 'this'"):
        optrank.load(tmp_path / "model.json")
    assert "this" not in sys.modules


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    own_kernel = LPRanker(kernel=lambda a, b: a @ b.T).fit(X, y)
    for estimator, cause in [(LPRanker(), "not fitted"), (SVC(), "not a SVC"), (own_kernel, "kernel")]:
        with pytest.raises(OptionError, match=cause):
            optrank.save(estimator, path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_a_callback_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(OptrankWarning, match="default callback"):
        LPRanker(callback=lambda progress: None).fit(X, y).save(tmp_path / "model.json")
    assert optrank.load(tmp_path / "model.json").callback is None


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3) | st.just("$")


@given(
    st.recursive(
        scalars, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(scalars, inner), max_leaves=8
    )
)
def test_values_survive_strict_json(value):
    assert repr(decode(json.loads(json.dumps(encode(value), allow_nan=False)))) == repr(value)


def test_a_notebook_shows_what_was_learned_as_text():
    page = CLSVM().fit(X.assign(job=np.where(y == "yes", "<script>", "cook")), y)._repr_mimebundle_()["text/html"]
    assert "&lt;script&gt;" in page.partition("Add up the weights")[2]
    ranker = LPRanker()
    assert "ranking vectors</pre>" not in ranker._repr_mimebundle_()["text/html"]
    assert f"{len(ranker.fit(X, y).alpha_)} ranking vectors</pre>" in ranker._repr_mimebundle_()["text/html"]
