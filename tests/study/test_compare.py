"""`optrank compare`, and the examples."""

import json
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import optrank
from optrank import available_solvers
from optrank.cli import main
from optrank.study import holdout, read_results
from optrank.study.lineup import planted
from tests.study.problems import at_least, best_knapsack, items, knapsack


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def compare(arguments, code=0):
    result = CliRunner().invoke(main, ["compare", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_without_input_the_solvers_agree_within_80_columns():
    native = [name for name in available_solvers() if ":" not in name]
    lines = compare(f"--solvers {','.join(native)}").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[2].split() == ["variant", "solver", "status", "objective", "gap", "build", "solve", "vectors", "AUC"]
    rows = [line.split() for line in lines[3 : 3 + 4 * len(native)]]
    assert {(row[0], row[1], row[2]) for row in rows} == {
        (variant, solver, "optimal") for variant in ("literal", "lifted", "dual", "generate") for solver in native
    }
    assert [float(row[3]) for row in rows] == pytest.approx([float(rows[0][3])] * len(rows), rel=2e-6)
    assert not [line for line in lines if "(error)" in line]
    assert ["exact", "clarabel", "refused"] in [line.split() for line in lines]
    assert any(line.startswith("exact on clarabel (refused): ") for line in lines)
    assert not list(Path().iterdir())


def test_a_users_table_with_categories():
    data = planted(50)
    data.X.assign(bought=data.y).to_csv("leads.csv", sep=";", index=False)
    runs = pd.DataFrame(json.loads(compare("leads.csv --target bought --solvers highs --json --workers 1").stdout))
    assert {"instance", "formulation", "solver", "status", "objective", "bound", "seconds"} <= set(runs)
    runs = runs.set_index("formulation")
    assert runs.at["generate", "objective"] == pytest.approx(runs.at["literal", "objective"], rel=2e-6)
    table = optrank.read_table("leads.csv", "bought")
    split = holdout(table.X, table.y)
    assert runs.at["generate", "auc"] == pytest.approx(optrank.LPRanker().fit(*split).score(split.X_test, split.y_test))
    assert 0 < runs.at["search", "complexity"] < 1
    assert Path("results/report.html").exists()


def test_model_files_with_a_users_formulation_resume_and_show_a_contradiction():
    optrank.write(knapsack(items(0)), "bag.mps")
    Path("mine.py").write_text(
        "def same(m):\n    return m\n"
        "def wrong(m):\n    m.constrain(m.objective <= 50)\n    return m\n"
        "same.problem = wrong.problem = 'bag'\n"
    )
    command = "bag.mps --solvers highs --seeds 3 --time-limit 10 --workers 1 --formulations mine.py:same"
    assert json.loads(compare(f"{command} --dry-run --json").stdout)["worst_case_seconds"] == pytest.approx(39)
    assert "same on highs solved 3 of 3 runs" in compare(command).stdout
    assert set(read_results("results")["objective"]) == {best_knapsack(items(0))}
    result = compare(f"{command},mine.py:wrong", code=3)
    assert "3 to make, 3 stored already" in result.stderr
    assert "wrong on highs (flagged): Its bound of" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("absent.csv --target y", 1, "There is no file 'absent.csv'"),
        ("absent.toml", 1, "absent.toml"),
        ("table.csv", 2, "give its --target"),
        ("one.mps --target y", 2, "--target needs a table"),
        ("--target y", 2, "need a table"),
        ("one.mps --solvers cplx", 2, "Unknown solver 'cplx'"),
        ("one.mps --formulations dual", 2, "It needs a table"),
        ("one.mps --formulations absent.py:f", 1, "There is no file absent.py"),
        ("one.mps --time-limit nan", 2, "time_limit"),
        ("study.toml one.mps", 2, "Give it alone"),
    ],
)
def test_a_mistake_is_a_message(arguments, code, message):
    optrank.write(at_least(1), "one.mps")
    Path("table.csv").write_text("x,y\n1,0\n2,1\n")
    assert message in compare(arguments, code).stderr
    assert not Path("results").exists()


@pytest.mark.parametrize(("name", "out"), [("facility_location", "facilities"), ("mps_folder", "mps")])
def test_example(name, out, monkeypatch):
    path = Path(__file__).parents[2] / "examples" / f"study_{name}.py"
    assert len(path.read_text().splitlines()) < 40
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path))
    runs = read_results(f"results/{out}")
    assert runs["solved"].all()
    assert list(runs["objective"]) == pytest.approx(list(runs["best"]), rel=1e-4)
    assert Path(f"results/{out}/report.html").exists()
