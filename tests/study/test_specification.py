"""Study files, as people write and save them."""

import sys

import pytest
from sklearn.datasets import make_classification

import optrank
from optrank import OptrankError, Study
from tests.study.problems import at_least

CLEAN = """\
title = "Größen"
instances = ["models/*.mps", { path = "leads.csv", target = "bought", folds = 2, rows = 10 }]
formulations = ["model", "generate", { use = "mine.py:loose", name = "mine", instances = "one", neutral = "M" }]
solvers = ["highs"]
time_limit = 5
memory_limit = "2 GB"

[[settings]]

[[settings]]
name = "no presolve"
options.highs = { presolve = "off" }
M = [10, 100]
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    folder = tmp_path / "my [study]"
    (folder / "models").mkdir(parents=True)
    optrank.write(at_least(1), folder / "models" / "one.mps")
    rows = zip(*make_classification(30, 4, random_state=0), strict=True)
    (folder / "leads.csv").write_text("a,b,bought\n" + "".join(f"{x[0]},{x[1]},{y}\n" for x, y in rows))
    (folder / "mine.py").write_text("def loose(model, M=1):\n    return model\n")

    def read(text, encoding="utf-8", **changes):
        (folder / "study.toml").write_bytes(text.encode(encoding))
        return Study.from_toml(folder / "study.toml", **changes)

    return read


def test_a_file_gives_its_runs(read):
    study = read(CLEAN)
    assert (study.title, study.time_limit, study.memory_limit) == ("Größen", 5, 2e9)
    assert study.out.parent.name == "my [study]"
    assert [len(study.instances[name].y) for name in ("leads.csv/1", "leads.csv/2")] == [10, 10]
    assert [(trial.instance, trial.formulation, trial.setting) for trial in study.plan().trials][:7] == [
        ("one", "model", ""),
        ("one", "model", "no presolve, presolve=off"),
        ("one", "mine", ""),
        ("one", "mine", "no presolve, M=10, presolve=off"),
        ("one", "mine", "no presolve, M=100, presolve=off"),
        ("leads.csv/1", "generate", ""),
        ("leads.csv/1", "generate", "no presolve, presolve=off"),
    ]
    assert read(CLEAN, time_limit=7).time_limit == 7


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("", "", "utf-8-sig"),
        ("", "", "utf-16"),
        ("\n", "\r\n", "utf-8"),
        ("\n", "\r", "utf-8"),
        ("", "", "cp1252"),
        (" = ", "\xa0= ", "utf-8"),
        ("= 5", "= 5\nseeds = '1'", "utf-8"),
        ("\n", "  \n\n", "utf-8"),
        ("time_limit", "Time-Limit", "utf-8"),
        ("= 5", '= "5"', "utf-8"),
        ('["highs"]', '"HiGHS"', "utf-8"),
        ("options.highs", "options.HiGHS", "utf-8"),
        ('"models/*.mps"', r"'models\*.mps'", "utf-8"),
        ("models/*.mps", "models", "utf-8"),
    ],
)
def test_other_spellings_give_the_same_runs(read, old, new, encoding):
    clean, other = read(CLEAN), read(CLEAN.replace(old, new), encoding)
    assert (other.title, other.plan()) == (clean.title, clean.plan())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time_limit", "timelimit", "timelimit: Unknown key 'timelimit'. Did you mean 'time_limit'"),
        ("= 5", '= "soon"', "time_limit: .*'soon'"),
        ("= 5", "= true", "time_limit: a number is needed"),
        ("= 5", "= 5,5", "not valid TOML.*line 5"),
        ("instances = [", "# [", "instances: This key is missing"),
        ("*.mps", "*.lp", r"instances\[1\]: There is no file"),
        ('"models/*.mps"', '"models\\one.mps"', "write / for"),
        ("folds = 2", "folds = 1", r"instances\[2\].folds: .*2"),
        ("folds = 2", "fold = 2", r"instances\[2\].fold: Unknown key"),
        ('"bought"', '"sold"', r"instances\[2\]: .*'sold'"),
        ('target = "bought", ', "", r"instances\[2\]: `folds` is for tables"),
        ('"generate"', '"generat"', r"formulations\[2\]: Unknown formulation"),
        (":loose", ":lose", r"formulations\[3\]: .*Did you mean 'loose'"),
        ('name = "mine"', 'name = "model"', r"formulations\[3\]: An earlier entry"),
        ('"M" }', '"N" }', "formulations: mine: Unknown parameter 'N'"),
        ("M = [", "m = [", r"settings\[2\].m: Unknown key"),
        ("M = [10, 100]", "C = -1", r"settings\[2\].C: .*C must be"),
        ("M = [10, 100]", "seeds = 3", r"settings\[2\].seeds: .*above"),
        ('"off"', '"of"', r"settings\[2\].options: .*presolve"),
        ("[10, 100]", "[" * 5000 + "]" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_its_key(read, old, new, message):
    with pytest.raises(OptrankError, match=message):
        read(CLEAN.replace(old, new)).plan()
