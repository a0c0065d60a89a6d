import json
from pathlib import Path

import pytest

from optrank import available_solvers
from tests.installed import solvers

PLAN = "Maximize\n obj: 3 x + 2 y\nSubject To\n wood: x + y <= 4.5\n time: x + 3 y <= 6\nBounds\n x <= 3\n{}End\n"


@pytest.fixture(autouse=True)
def files(optrank):
    Path("plan.lp").write_text(PLAN.format(""))
    Path("whole.lp").write_text(PLAN.format("General\n x y\n").replace("<= 6", "<= 7"))
    Path("stuck.lp").write_text(PLAN.format("").replace("Bounds", " order: y >= 3\nBounds"))


@pytest.mark.parametrize("solver", solvers("highs", "scip", "gurobi", "pyomo:cbc"))
def test_solve_as_json(optrank, solver):
    report = json.loads(optrank(f"solve whole.lp --solver {solver} --time-limit 60 --json").stdout)
    assert (report["status"], report["solver"], report["objective"]) == ("optimal", solver, 11)
    assert report["values"] == {"x": 3, "y": 1}


def test_solve_as_text_with_duals(optrank):
    lines = [
        line.split()
        for line in optrank("solve plan.lp --duals --solver highs --option presolve=off").stdout.splitlines()
    ]
    assert all(
        line in lines for line in [["status", "optimal"], ["objective", "11"], ["x", "3"], ["time", "0.6666667"]]
    )


def test_a_result_starts_the_next_solve_and_draws(optrank):
    optrank("solve whole.lp --out first.json")
    assert json.loads(optrank("solve whole.lp --start first.json --time-limit 0 --json").stdout)["objective"] == 11
    optrank("plot progress first.json --out progress.svg")
    assert "objective 11" in Path("progress.svg").read_text()
    assert "no start" in optrank("solve whole.lp --start plan.lp", 1).stderr


def test_no_solution(optrank):
    Path("kept.json").write_text("old")
    report = json.loads(optrank("solve stuck.lp --explain --json --out kept.json", 3).stdout)
    assert (report["status"], report["objective"], report["values"]) == ("infeasible", None, None)
    assert sorted(report["conflict"]) == ["order", "time", "x >= 0"]
    assert Path("kept.json").read_text() == "old"


def test_a_refusal(optrank):
    assert "highs" in optrank("solve whole.lp --solver clarabel", 4).stderr


def test_solvers(optrank):
    listed = {entry["name"]: entry for entry in json.loads(optrank("solvers --json").stdout)}
    assert [name for name, entry in listed.items() if entry["available"]] == available_solvers()
    assert all(entry["available"] or entry["reason"] for entry in listed.values())
    rows = {line.split()[0]: line.split()[1:] for line in optrank("solvers").stdout.splitlines() if line}
    assert dict(zip(rows["solver"], rows["MIQP"], strict=True))["highs"] == "bridged"
