import os
import subprocess
import sys
from pathlib import Path

import pytest

from optrank import available_solvers
from optrank.solvers import Answer
from optrank.solvers.conformance import CASES, check
from optrank.solvers.highs import Highs
from tests.installed import EVERY
from tests.solvers.random_models import disagreements

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("solver", EVERY)
def test_built_in_backend_conforms(solver, case):
    finding = check(solver, case)
    if finding.verdict == "skipped":
        assert (
            solver in ("clarabel", "pyomo:ipopt")
            or case in ("node_limit", "starts_are_never_lost")
            or "non_convex" in case
        )
        pytest.skip(finding.reason)


def test_the_suite_fails_a_backend_with_wrong_duals():
    class Mirrored(Highs):
        def solve(self, task):
            answer = super().solve(task)
            return Answer(**vars(answer) | {"duals": -answer.duals})

    with pytest.raises(AssertionError):
        check(Mirrored, "duals_and_their_signs")


@pytest.mark.parametrize("first", range(0, 160, 40))
def test_solvers_agree_with_enumeration(first):
    assert [line for seed in range(first, first + 40) for line in disagreements(seed, available_solvers())] == []


@pytest.mark.parametrize("seed", [187, 233, 1905, 2307, 2968, 3057, 3395, 3775])
def test_models_that_a_solver_alone_gets_wrong(seed):
    assert disagreements(seed, available_solvers()) == []


def test_a_plug_in_arrives_through_its_entry_point(tmp_path):
    (info := tmp_path / "plug-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[optrank.solvers]\nscipy = scipy_backend:ScipyMilp\nbroken = no_such:Thing\n"
    )
    script = "import optrank, optrank.solvers.conformance as c; print(optrank.available_solvers(), c.conform('scipy'))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(EXAMPLES)])}
    output = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True).stdout
    assert "'scipy'" in output
    assert "broken" not in output
    assert "failed" not in output
    assert output.count("passed") >= len(CASES) - 3
