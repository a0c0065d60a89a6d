"""Options that suit a solver to the strategies' models."""

from functools import cache
from typing import Any

from optrank.model import Model
from optrank.solvers.registry import Solver
from optrank.solvers.routing import automatic


def flat_options(model: Model, solver: Solver) -> dict[str, Any]:
    """For the relaxation of CL-bigM, where weights can move by about M without changing the objective.

    That makes the last linear systems of an interior-point method singular, unless they are regularized more.
    """
    return {"static_regularization_constant": 1e-6} if _name(model, solver) == "clarabel" else {}


def proof_options(model: Model, solver: Solver) -> dict[str, Any]:
    """For a proof, when the start is most likely optimal already.

    Looking for better points is then wasted, and so are cuts on a model that is tight.
    """
    name = _name(model, solver)
    if name == "highs":
        heuristics = ("rins", "rens", "root_reduced_cost", "feasibility_jump")
        return {"mip_heuristic_effort": 0.0} | {f"mip_heuristic_run_{kind}": False for kind in heuristics}
    return _scip_options() if name == "scip" else {}


def _name(model: Model, solver: Solver) -> Solver:
    return automatic(model.compile()).name if solver == "auto" else solver


@cache
def _scip_options() -> dict[str, Any]:
    import pyscipopt

    scip = pyscipopt.Model()
    defaults = scip.getParams()
    scip.setHeuristics(pyscipopt.SCIP_PARAMSETTING.OFF)
    scip.setSeparating(pyscipopt.SCIP_PARAMSETTING.OFF)
    # The tangents of the squares are cuts too, and must stay.
    changed = {name: value for name, value in scip.getParams().items() if value != defaults[name]}
    return {name: value for name, value in changed.items() if "nonlinear" not in name} | {"presolving/maxrestarts": 0}
