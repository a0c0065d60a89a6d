"""Building and loading models, against other modeling layers and hand-written solver calls."""

import gc
import warnings
from functools import partial
from itertools import pairwise

import highspy
import numpy as np
import psutil
import scipy.sparse as sp

from benchmarks.harness import main, seconds
from benchmarks.modeling_families import FAMILIES, Arrays
from optrank import LoadedModel, Model
from optrank.model.assembly import in_bulk
from optrank.solvers.worker import Worker

SIZES = (1_000, 1_000_000)


def with_optrank(family, solver="highs"):
    family.optrank(m := Model())
    (loaded := LoadedModel(m, solver)).load()
    return loaded


def into_highs(a: Arrays, lower=None):
    highs, n = highspy.Highs(), len(a.cost)
    highs.setOptionValue("output_flag", False)
    lower = np.zeros(n) if lower is None else lower
    rows = a.row_lower, a.row_upper, a.indptr, a.indices, a.data
    highs.passModel(n, len(a.row_lower), len(a.data), 2, 1, 0.0, a.cost, lower, a.upper, *rows, a.integer)
    if a.hessian:
        highs.passHessian(n, len(a.hessian[2]), 1, *a.hessian)
    return highs


def by_hand(family):
    return into_highs(family.arrays())


def with_linopy(family):
    import linopy
    import xarray

    def labelled(array, axes):
        return xarray.DataArray(array, {axis: np.arange(n) for axis, n in zip(axes, array.shape, strict=True)})

    with warnings.catch_warnings(action="ignore"):
        family.linopy(m := linopy.Model(), labelled)
        return m.to_highspy(set_names=False)


def with_cvxpy(family):
    """CVXPY loads and solves in one call, so its compiled arrays are loaded here in the quickest way."""
    import cvxpy

    objective, constraints = family.cvxpy(cvxpy)
    with warnings.catch_warnings(action="ignore"):
        data = cvxpy.Problem(cvxpy.Minimize(objective), constraints).get_problem_data("HIGHS")[0]
    rows = sp.vstack([data["A"], data["F"]], "csr") if "P" in data else data["A"].tocsr()
    sides, n = np.r_[data["b"], data.get("G", [])] if "P" in data else data["b"], rows.shape[1]
    integer, upper = np.zeros(n, np.int32), sp.triu(data["P"], format="csr") if "P" in data else None
    integer[data["bool_vars_idx"]] = 1
    matrix = rows.indptr, rows.indices, rows.data, np.full(len(sides), -np.inf), sides
    hessian = None if upper is None else (upper.indptr, upper.indices, upper.data)
    return into_highs(Arrays(data["q" if "P" in data else "c"], np.full(n, np.inf), integer, *matrix, hessian))


def with_pyoptinterface(family):
    import pyoptinterface
    from pyoptinterface import highs

    m = highs.Model()
    m.set_model_attribute(pyoptinterface.ModelAttribute.Silent, True)
    family.pyoptinterface(m, pyoptinterface)
    return m


def _warm_up(build, family):
    build(family(100))
    gc.collect()
    return psutil.Process().memory_info().rss


def measured(build, family, size):
    """Seconds, and megabytes above the imports, in a process of its own."""
    instance = family(size)
    with Worker() as worker:
        before = worker.call(_warm_up, build, family)
        if before.ended != "returned":
            raise RuntimeError(before.message)
        reply = worker.call(lambda: seconds(partial(build, instance), repeats=200 if size < 10_000 else 5, budget=10))
    return reply.value, (reply.peak_memory - before.value) / 1e6


def into_highs_against_peers():
    peers = {"linopy": with_linopy, "CVXPY": with_cvxpy, "PyOptInterface": with_pyoptinterface}
    for family in FAMILIES:
        for size in SIZES:
            (ours, memory), (hand, _) = measured(with_optrank, family, size), measured(by_hand, family, size)
            others = {name: measured(build, family, size) for name, build in peers.items()}
            row = {"model": family.__name__, "size": size, "ms": 1e3 * ours, "optrank / arrays": ours / hand}
            row |= {f"{name} / optrank": time / ours for name, (time, _) in others.items()}
            yield row | {"MB": memory, "least peer's MB": min(memory for _, memory in others.values())}


def scip_by_hand(family):
    from pyscipopt import Expr
    from pyscipopt import Model as Scip
    from pyscipopt.scip import Term

    a, scip = family.arrays(), Scip()
    columns = zip(a.integer.tolist(), a.upper.tolist(), a.cost.tolist(), strict=True)
    x = [scip.addVar(vtype="CI"[whole], ub=min(upper, 1e20), obj=cost) for whole, upper, cost in columns]
    entries, data, spans = [x[k] for k in a.indices.tolist()], a.data.tolist(), pairwise(a.indptr.tolist())
    for lower, upper, (begin, end) in zip(a.row_lower.tolist(), a.row_upper.tolist(), spans, strict=True):
        scip.addConsLinear(entries[begin:end], data[begin:end], max(lower, -1e20), min(upper, 1e20))
    if a.hessian:
        H = sp.csr_array(a.hessian[::-1]).tocoo()
        terms = zip(H.row.tolist(), H.col.tolist(), (H.data / (1 + (H.row == H.col))).tolist(), strict=True)
        single = [Term(column) for column in x]
        scip.addCons(Expr({single[i] * single[j]: value for i, j, value in terms}) <= scip.addVar(lb=None, obj=1))
    return scip


def scip_by_hand_uncollected(family):
    with in_bulk():
        return scip_by_hand(family)


def into_scip():
    """Both sides pause Python's garbage collector."""
    builds = partial(with_optrank, solver="scip"), scip_by_hand_uncollected
    for family in FAMILIES:
        for size in SIZES:
            ours, hand = (measured(build, family, size)[0] for build in builds)
            yield {"model": family.__name__, "size": size, "ms": 1e3 * ours, "optrank / loops": ours / hand}


def into_gurobi():
    """For your own eyes: Gurobi's licence forbids publishing these. The licence's size limit does not touch loading."""
    import gurobipy

    from optrank.solvers.gurobi import Gurobi

    def ours(family):
        family.optrank(m := Model())
        backend = Gurobi()
        backend.problem = m.compile()
        backend.load()

    def hand(family):
        a, environment = family.arrays(), gurobipy.Env(params={"OutputFlag": 0})
        rows = sp.csr_array((a.data, a.indices, a.indptr), (len(a.row_lower), len(a.cost))).tocsc()
        H, floor = a.hessian and sp.csr_array(a.hessian[::-1]).tocoo(), a.row_upper == np.inf
        columns = {"numvars": len(a.cost), "obj": a.cost, "ub": a.upper, "vtype": np.array(["C", "I"])[a.integer]}
        sides = {
            "sense": np.where(floor, ">", np.where(a.row_lower == a.row_upper, "=", "<")),
            "numconstrs": len(floor),
        }
        sides |= {
            "rhs": np.where(floor, a.row_lower, a.row_upper),
            "constr_csc": (rows.data, rows.indices, rows.indptr),
        }
        squares = a.hessian and (H.data / (1 + (H.row == H.col)), (H.row, H.col))
        gurobipy.loadModel(env=environment, qobj_coo=squares, **columns, **sides)

    for family in FAMILIES:
        for size in SIZES:
            instance = family(size)
            time, peer = (seconds(partial(build, instance), repeats=20, budget=1) for build in (ours, hand))
            yield {"model": family.__name__, "size": size, "optrank / loadModel": time / peer}


def the_slow_way():
    """100,000 scalar constraints in a loop, and `sum` over 100,000 terms, built and loaded into HiGHS."""
    import pyomo.environ as pe
    from pyomo.contrib.solver.solvers.highs import Highs

    n = 100_000

    def ours(rows):
        m = Model()
        x = m.variable("x", n + 1, lower=0)
        for i in range(rows):
            m.constrain(x[i] + 2 * x[i + 1] >= 1)
        m.minimize(x[0] if rows else sum((i % 7 + 1) * x[i] for i in range(n)))
        LoadedModel(m, "highs").load()

    def pyomo(rows):
        m = pe.ConcreteModel()
        m.x, m.rows = pe.Var(range(n + 1), bounds=(0, None)), pe.ConstraintList()
        for i in range(rows):
            m.rows.add(m.x[i] + 2 * m.x[i + 1] >= 1)
        m.cost = pe.Objective(expr=m.x[0] if rows else sum((i % 7 + 1) * m.x[i] for i in range(n)))
        Highs().set_instance(m)

    for name, rows in (("100,000 constraints in a loop", n), ("sum() over 100,000 terms", 0)):
        time = seconds(partial(ours, rows))
        yield {"model": name, "seconds": time, "Pyomo / optrank": seconds(partial(pyomo, rows)) / time}


if __name__ == "__main__":
    main(into_highs_against_peers, into_scip, into_gurobi, the_slow_way)
