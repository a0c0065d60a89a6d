"""Solver names as test parameters that skip, with a reason, where the solver is missing."""

import pytest

from optrank import available_solvers


def solvers(*names):
    usable = available_solvers()
    return [
        pytest.param(name, marks=pytest.mark.skipif(name not in usable, reason=f"{name} is not installed"))
        for name in names
    ]


NATIVE = solvers("highs", "scip", "clarabel", "gurobi")
INTEGER = solvers("highs", "scip", "gurobi", "pyomo:cbc", "pyomo:glpk")
EVERY = NATIVE + solvers("pyomo:cbc", "pyomo:glpk", "pyomo:ipopt")
