"""Model files and Pyomo."""

import gzip

import numpy as np
import pyomo.environ as pe
import pytest

from optrank import (
    DataError,
    Model,
    OptionError,
    UnsupportedError,
    from_pyomo,
    read,
    solve,
    sum_squares,
    to_pyomo,
    write,
)
from tests.installed import solvers
from tests.solvers.random_models import Case

SUFFIXES = [".mps", ".lp", ".mps.gz", ".LP.GZ"]
NAMES = [
    "a b",
    "a_b",
    "größe",
    "x[0]",
    "1st",
    "e5",
    "end",
    "free",
    "info",
    "st",
    "-",
    "x\nENDATA\nEnd",
    "* \\ :",
    "N" * 400,
    "z_neg",
    "RHS",
]


def same_optimum(first, second):
    first, second = solve(first, gap=1e-7), solve(second, gap=1e-7)
    return first.status == second.status and np.isclose(first.objective or 0, second.objective or 0, 1e-5, 1e-5)


@pytest.mark.parametrize("suffix", SUFFIXES[:2])
def test_random_models_survive_a_round_trip(suffix, tmp_path):
    for seed in range(120):
        m = Case(seed).model()
        write(m, tmp_path / f"m{suffix}")
        assert same_optimum(m, read(tmp_path / f"m{suffix}")), seed


@pytest.mark.parametrize("curved", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_name_survives_a_round_trip(suffix, curved, tmp_path):
    m = Model()
    grid = m.variable("grid", (2, 3), lower=-1, upper=np.arange(6).reshape(2, 3), kind="integer")
    named = [m.variable(name, lower=-9) for name in NAMES]
    for k, (name, x) in enumerate(zip(NAMES, named, strict=True)):
        m.constrain(name, x <= k)
    m.constrain("rows", grid.sum(axis=1) <= 20)
    m.variable("unused", 2, lower=3, upper=3)
    if curved:
        m.constrain("ball", sum_squares(grid) <= 100)
    m.maximize(sum(named) + grid.sum() + 0.5)
    write(m, path := tmp_path / f"m{suffix}")
    assert (path.read_bytes()[:2] == b"\x1f\x8b") == suffix.lower().endswith("gz")
    before, after = solve(m), solve(twin := read(path))
    assert after.objective == pytest.approx(before.objective)
    assert list(after.values) == list(before.values) or sorted(after.values) == sorted(before.values)
    assert sorted(twin.constraints) == sorted(m.constraints)
    for name, value in before.values.items():
        np.testing.assert_allclose(after[name], value, atol=1e-6)


LP = """\\ a comment -> with [ signs ] <= 2
Maximize
 obj: 5 x + 4 y
Subject To
 wood: 6 x + 4 y <= 24
 time: x + 2 y <= 6
Bounds
 x <= 2
{}End
"""
MPS = """NAME m
ROWS
 N obj
 G low
COLUMNS
 x obj 1 low 1
 y obj 2 {} 1
RHS
 rhs low 3
BOUNDS
 {} bnd x 2
{}ENDATA
"""


@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: (text + "\n\n").encode()],
)
def test_files_from_elsewhere(saved, tmp_path):
    (tmp_path / "a.lp").write_bytes(saved(LP.format("")))
    (tmp_path / "b.MPS").write_bytes(saved(MPS.format("low", "UP", "")))
    result = solve(read(tmp_path / "a.lp"), duals=True)
    assert (result.objective, result["y"], result.dual("time")) == pytest.approx((18, 2, 2))
    assert solve(read(tmp_path / "b.MPS")).objective == 4


@pytest.mark.parametrize(
    ("name", "text", "error", "cause"),
    [
        ("m.lp", LP.format("SOS\n s: S1:: x:1 y:2\n"), UnsupportedError, "SOS"),
        ("m.lp", LP.format("Semi-continuous\n x\n"), UnsupportedError, "semi-continuous"),
        ("m.mps", MPS.format("low", "UP", "SOS\n S1 SOS s 1\n x 1\n y 2\n"), UnsupportedError, "SOS"),
        ("m.mps", MPS.format("low", "SC", ""), UnsupportedError, "semi-continuous"),
        ("m.mps", MPS.format("lwo", "UP", ""), DataError, "lwo"),
        ("m.mps", MPS.format("low", "UP", "")[:60], DataError, "cut short"),
        ("m.lp", "name,age\nann,3\n", DataError, "no LP file"),
        ("m.lp", "words\nend\n", DataError, "not a valid"),
        ("m.lp.gz", LP, DataError, "cannot be read"),
        ("m.lp", "\\ optrank names 1:zz\n" + LP.format(""), DataError, "damaged"),
        ("m.txt", LP, OptionError, ".mps"),
    ],
)
def test_what_cannot_be_read_is_named(name, text, error, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(error, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize("suffix", [".mps.gz", ".lp.gz"])
@pytest.mark.parametrize("solver", solvers("gurobi"))
def test_another_solver_reads_what_we_write(solver, suffix, tmp_path):
    import gurobipy

    for seed in range(48):
        write(m := Case(seed).model(), path := tmp_path / f"m{suffix}")
        (plain := path.with_suffix("")).write_bytes(gzip.decompress(path.read_bytes()))
        if (ours := solve(m)).has_solution:
            with gurobipy.Env(params={"OutputFlag": 0}) as environment, gurobipy.read(str(plain), environment) as peer:
                peer.optimize()
                assert peer.ObjVal == pytest.approx(ours.objective, abs=1e-3, rel=1e-3), seed


def test_random_models_survive_pyomo():
    for seed in range(80):
        m = Case(seed).model()
        assert same_optimum(m, from_pyomo(to_pyomo(m))), seed


def test_pyomo_solves_an_export_by_itself():
    m = Model()
    x, name = m.variable("x", (2, 2), lower=0, upper=3, kind="integer"), m.variable("name", upper=1)
    m.constrain("x", x.sum(axis=0) <= [2.5, 4])
    m.maximize(x[0].sum() - abs(x[1, 0] - 1) + name)
    exported = to_pyomo(m)
    pe.SolverFactory("highs").solve(exported)
    assert (pe.value(exported.objective), exported.x[0, 1].value, exported.name_.value) == pytest.approx((5, 3, 1))


def production():
    m = pe.ConcreteModel()
    m.make = pe.Var(["chairs", "tables"], within=pe.NonNegativeReals)
    m.price, m.bonus = pe.Param(initialize=5, mutable=True), pe.Var()
    m.bonus.fix(1)
    m.shop = pe.Block()
    m.shop.time = pe.Constraint(expr=m.make["chairs"] + 2 * m.make["tables"] + m.bonus <= 7)
    m.limit, m.off = pe.Constraint(expr=(0, m.make["chairs"], 2)), pe.Constraint(expr=m.make["tables"] <= 0)
    m.off.deactivate()
    m.profit = pe.Objective(expr=m.price * m.make["chairs"] + 4 * m.make["tables"] * m.bonus, sense=pe.maximize)
    return m


def test_a_pyomo_model_gets_its_values_back():
    m = production()
    m.dual = pe.Suffix(direction=pe.Suffix.IMPORT)
    result = solve(m, "clarabel")
    assert (result.objective, result["make[tables]"], pe.value(m.profit), m.dual[m.shop.time]) == pytest.approx(
        (18, 2, 18, 2)
    )
    m.make.domain, m.profit.expr = pe.NonNegativeIntegers, -((m.make["tables"] - 1.4) ** 2) + m.make["chairs"]
    assert solve(m, "highs").objective == pytest.approx(1.84)
    assert m.make.extract_values() == {"chairs": 2, "tables": 1}


def test_what_pyomo_has_and_we_cannot_hold_is_named():
    m = production()
    m.growth = pe.Constraint(expr=pe.exp(m.make["chairs"]) <= 3)
    with pytest.raises(UnsupportedError, match="growth"):
        solve(m)
    m.growth.deactivate()
    m.one = pe.SOSConstraint(var=m.make, sos=1)
    with pytest.raises(UnsupportedError, match="SOSConstraint 'one'"):
        solve(m)


@pytest.mark.parametrize("solver", ["pyomo:highs", "pyomo:appsi_highs", "pyomo:scip_direct"])
def test_pyomos_other_interfaces(solver):
    for seed in range(24):
        if (case := Case(seed)).kind in ("LP", "MILP"):
            ours, theirs = solve(case.model()), solve(case.model(), solver, time_limit=30)
            assert (theirs.status, theirs.objective) == (ours.status, pytest.approx(ours.objective)), seed


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize("extra", ["", "objective", "row", "indicators"])
@pytest.mark.parametrize("solver", solvers("gurobi"))
def test_we_read_what_another_solver_writes(solver, extra, suffix, tmp_path):
    import gurobipy

    with gurobipy.Env(params={"OutputFlag": 0}) as environment, gurobipy.Model(env=environment) as peer:
        x, z = peer.addVars(2, 2, name="x", ub=3), peer.addVars(2, vtype="B", name="z")
        peer.addConstrs((x.sum(i, "*") <= 4 * z[i] for i in range(2)), name="cap")
        peer.addRange(x[0, 0] + x[1, 1], 1, 2.5)
        peer.setObjective(x.sum() - z.sum() + 5 - (extra == "objective") * x[0, 1] ** 2, gurobipy.GRB.MAXIMIZE)
        if extra == "row":
            peer.addConstr(x[0, 1] ** 2 + x[0, 0] * x[0, 1] + x[0, 0] ** 2 <= 2)
        if extra == "indicators":
            peer.addConstr((z[0] == 1) >> (x[0, 1] <= 1))
            peer.addConstr((z[1] == 0) >> (x[1, 1] == 1))
        peer.optimize()
        peer.write(str(path := tmp_path / f"m{suffix}"))
        assert solve(m := read(path)).objective == pytest.approx(peer.ObjVal, rel=1e-4)
    assert "x[0,1]" in m
    assert "cap[1]" in m
