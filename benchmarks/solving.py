"""The cost of a solve beyond the solver's own, and how well limits hold."""

import contextlib
import io
import time
import warnings

import numpy as np

from benchmarks.harness import main, seconds
from optrank import Model, UnsupportedError, available_solvers, solve, sum_squares
from optrank.solvers.conformance import market_split

A, COST = np.array([[6.0, 4], [1, 2], [1, 0]]), np.array([5.0, 4])


def tiny_optrank(solver, b):
    m = Model()
    x = m.variable("x", 2, lower=0)
    m.constrain(A @ x <= b)
    m.maximize(COST @ x)
    return solve(m, solver).objective


def tiny_cvxpy(solver, b):
    import cvxpy

    x = cvxpy.Variable(2, nonneg=True)
    return cvxpy.Problem(cvxpy.Maximize(COST @ x), [A @ x <= b]).solve(solver.upper())


def tiny_pyomo(solver, b):
    import pyomo.environ as pe

    m = pe.ConcreteModel()
    m.x = pe.Var(range(2), bounds=(0, None))
    m.rows = pe.Constraint(range(3), rule=lambda m, i: A[i, 0] * m.x[0] + A[i, 1] * m.x[1] <= b[i])
    m.gain = pe.Objective(expr=COST[0] * m.x[0] + COST[1] * m.x[1], sense=pe.maximize)
    pe.SolverFactory({"highs": "appsi_highs", "scip": "scip_direct"}[solver]).solve(m)
    return pe.value(m.gain)


def tiny_linopy(solver, b):
    import linopy
    import xarray

    m = linopy.Model()
    x = m.add_variables(lower=0, coords={"j": range(2)})
    m.add_constraints((xarray.DataArray(A, dims=("i", "j")) * x).sum("j") <= xarray.DataArray(b, dims="i"))
    m.add_objective((xarray.DataArray(COST, dims="j") * x).sum(), sense="max")
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        m.solve(solver, io_api="direct", output_flag=False)
    return m.objective.value


def tiny_solves():
    """A loop of 1,000 models with two variables, each built and solved. linopy is timed on 30 of them."""
    sides = np.array([24, 6, 2]) + np.random.default_rng(0).random((1000, 3))
    peers = {
        "highs": (tiny_cvxpy, tiny_pyomo, tiny_linopy),
        "scip": (tiny_cvxpy, tiny_pyomo),
        "clarabel": (tiny_cvxpy,),
    }

    def each(function, solver):
        loop = sides[:30] if function is tiny_linopy else sides
        assert abs(function(solver, np.array([24, 6, 2])) - 18) < 1e-5
        return seconds(lambda: [function(solver, b) for b in loop]) / len(loop)

    for solver, functions in peers.items():
        ours, times = each(tiny_optrank, solver), {f.__name__[5:]: each(f, solver) for f in functions}
        best = min(times, key=times.get)
        yield {"solver": solver, "ms a solve": 1e3 * ours, "fastest peer": best, "optrank / peer": ours / times[best]}


def hard_models():
    """Each with the value of a planted point, which no bound may exceed."""
    random = np.random.default_rng(0)
    yield market_split(slack=True, planted=random.integers(0, 2, 50)), 0
    yield market_split(planted=random.integers(0, 2, 50)), 0
    m, F = Model(), random.normal(size=(40, 80))
    m.minimize(sum_squares(F @ m.variable("z", 80, kind="binary") - F @ random.integers(0, 2, 80)))
    yield m, 0
    m, G, planted = Model(), random.normal(size=(1200, 1500)), random.random(1500)
    x = m.variable("x", 1500, lower=0)
    m.constrain(G @ x == G @ planted)
    m.minimize(x.sum())
    yield m, planted.sum()


def hard_limits():
    """Hard models with a limit of 2 s. Each point is checked again here, constraint by constraint."""
    for solver in [name for name in available_solvers() if name != "gurobi"]:
        row = {"solver": solver, "models": 0, "slowest isolated, s": 0.0, "infeasible points": 0, "false bounds": 0}
        for model, planted in hard_models():
            began = time.perf_counter()
            try:
                result = solve(model, solver, time_limit=2, isolate=True)
            except UnsupportedError:
                continue
            row["slowest isolated, s"] = max(row["slowest isolated, s"], time.perf_counter() - began)
            row["models"] += 1
            row["false bounds"] += result.bound > planted + 1e-5
            for rows in model.constraints.values() if result.has_solution else ():
                value = np.ravel(result.value(rows.body) - rows.body.constant)
                row["infeasible points"] += int((abs(value - np.clip(value, rows.lower, rows.upper)) > 1e-4).any())
        yield row


if __name__ == "__main__":
    main(tiny_solves, hard_limits)
