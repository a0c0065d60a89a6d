"""Add `scipy.optimize.milp` as a backend, and check it with the conformance suite.

A package would make it known with an entry point in its pyproject.toml, in place of `register`:

    [project.entry-points."optrank.solvers"]
    scipy = "my_package:ScipyMilp"
"""

import numpy as np
import scipy
from scipy.optimize import Bounds, LinearConstraint, milp

from optrank import OptionError, Status
from optrank.solvers import Answer, Backend, Task, register
from optrank.solvers.conformance import conform


class ScipyMilp(Backend):
    name = "scipy"
    classes = frozenset({"LP", "MILP"})  # bridges add quadratics, binary products and indicators

    @classmethod
    def version(cls) -> str:
        return scipy.__version__

    def load(self) -> None:
        p = self.problem
        self.bounds, self.rows = Bounds(p.lower, p.upper), LinearConstraint(p.matrix, p.row_lower, p.row_upper)

    def solve(self, task: Task) -> Answer:
        if unknown := set(task.options) - {"presolve"}:
            raise OptionError(f"scipy has no options {unknown}.")
        p = self.problem
        options = {"time_limit": task.remaining, "node_limit": task.node_limit, "mip_rel_gap": task.gap}
        options |= {"presolve": not task.strict, **task.options}
        found = milp(p.cost, integrality=p.integer, bounds=self.bounds, constraints=self.rows, options=options)

        statuses = {0: Status.OPTIMAL, 1: Status.TIME_LIMIT, 2: Status.INFEASIBLE, 3: Status.UNBOUNDED}
        status = statuses.get(found.status, Status.ERROR)
        if "unbounded or infeasible" in found.message:
            status = Status.INFEASIBLE_OR_UNBOUNDED
        elif "Solution limit" in found.message:
            status = Status.NODE_LIMIT
        bound = found.mip_dual_bound if p.has_integers else found.fun if status == Status.OPTIMAL else None
        return Answer(status, found.x, -np.inf if bound is None else bound + p.offset, message=found.message)


if __name__ == "__main__":
    register("scipy", ScipyMilp)
    report = conform("scipy")
    print(report)
    raise SystemExit(not report.passed)
