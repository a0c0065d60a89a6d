import gzip

import numpy as np
import pandas as pd
import pytest

from optrank.errors import DataError, OptionError, OptrankWarning
from optrank.papers import published, sets

TINY = {"tiny": sets.Source(4, 1), "other": sets.Source(4, 1)}
TEXT = "a,b,target\n1.5,2,0\n2.5,7,1\n0.5,,1\n3.5,3,0\n4.5,1,0\n"


def test_a_file_is_found_and_read_however_it_was_saved(tmp_path):
    (tmp_path / "tiny.csv").write_text(TEXT)
    (tmp_path / "inner").mkdir()
    saved = TEXT.replace(",", ";").replace(".", ",").replace("target", "Target")
    (tmp_path / "inner" / "Other.CSV.gz").write_bytes(gzip.compress(saved.encode()))
    for X, y in sets.load(tmp_path, TINY, []).values():
        assert X.to_numpy().tolist() == [[1.5, 2], [2.5, 7], [3.5, 3], [4.5, 1]]
        assert y.tolist() == [0, 1, 0, 0]


def test_a_missing_set_is_a_stated_skip_unless_it_was_asked_for(tmp_path):
    with pytest.raises(DataError, match=r"lack tiny\.csv, other\.csv"):
        sets.load(tmp_path, TINY, [])
    (tmp_path / "tiny.csv").write_text(TEXT)
    with pytest.warns(OptrankWarning, match=r"Skipped.*other\.csv"):
        assert list(sets.load(tmp_path, TINY, [])) == ["tiny"]
    with pytest.raises(DataError, match=r"lack other\.csv"):
        sets.load(tmp_path, TINY, ["tiny", "Other"])
    with pytest.raises(OptionError, match="Did you mean 'tiny'"):
        sets.load(tmp_path, TINY, ["tinny"])


def test_a_doubtful_file_is_named(tmp_path):
    (tmp_path / "tiny.csv").write_text(TEXT + "9.5,9,1\n")
    with pytest.warns(OptrankWarning, match="5 usable rows, 2 positive, where 4 and 1"):
        sets.load(tmp_path, TINY, ["tiny"])
    (tmp_path / "tiny.csv").write_text("a,b,target\n" + "red,1,0\nblue,2,1\n" * 3)
    with pytest.raises(DataError, match="'a' must hold numbers"):
        sets.load(tmp_path, TINY, ["tiny"])
    (tmp_path / "tiny.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    with pytest.raises(DataError, match="Keep one"):
        sets.load(tmp_path, TINY, ["tiny"])


def test_the_slides_choice_of_categorical_columns(tmp_path):
    columns = {"job": ["cook", "vet", "pilot"] * 2, "sex": ["f", "m"] * 3, "code": [1, 2, 3] * 2, "age": [1, 2, 3] * 2}
    pd.DataFrame(columns | {"root": ["x", "y", "z"] * 2, "target": [0, 1] * 3}).to_csv(tmp_path / "t.csv", index=False)
    X, _ = sets.load(tmp_path, {"t": sets.Source(6, 3, 4, 6, ["code"], ["root"])}, [])["t"]
    assert list(X.select_dtypes("category")) == ["job", "code"]
    assert X.select_dtypes("number").to_dict("list") == {"sex": [0, 1] * 3, "age": [1, 2, 3] * 2}


def test_the_published_sizes_give_the_papers_own_averages():
    table = published.RANKING
    assert 100 * (1 - table["centres"] / table["points"]).mean() == pytest.approx(57.98, abs=0.1)
    assert 100 * (1 - table["pairs_left"] / table["pairs"]).mean() == pytest.approx(76.57, abs=0.1)
    assert list(table.index) == list(sets.RANKING)
    assert list(published.ACCURACY.index) == list(published.COMPLEXITY.index) == list(sets.CATEGORIES)


@pytest.mark.filterwarnings("error::optrank.OptrankWarning")
@pytest.mark.parametrize("name", [*sets.RANKING, *sets.CATEGORIES])
def test_the_real_files_read_as_their_manifest_says(instances, name):
    sources = sets.RANKING | sets.CATEGORIES
    X, y = sets.load(instances.DATA, sources, [name])[name]
    features, labels, categorical, training = instances.table(name)
    assert np.array_equal(y, labels)
    assert set(X.select_dtypes("category")) == set(categorical)
    assert set(X) == {column for column in features if features[column].nunique() > 1} | set(categorical)
    assert sources[name].training == (training or 0)
    assert sources[name].categories == sum(instances.MANIFEST[name]["paper"].get("K", []))
