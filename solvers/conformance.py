"""The checks that every backend must pass, ours and others' alike.

from optrank.solvers.conformance import CASES, check, conform

print(conform(MyBackend))  # or, with pytest, `check(MyBackend, case)` for each case in CASES
"""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from optrank.errors import NoSolutionError, OptionError, OptrankWarning, UnsupportedError
from optrank.model import Model, Result, maximum, sum_squares

from .loaded import LoadedModel, solve
from .registry import Solver, backend_class
from .support import support


class Skipped(Exception):
    """The backend does not claim what a case checks."""


class Finding(NamedTuple):
    case: str
    verdict: str  # "passed", "skipped" or "failed"
    reason: str = ""


@dataclass
class Report:
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.verdict != "failed" for finding in self.findings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __str__(self) -> str:
        return "\n".join(f"{verdict:8}{case}{reason and ': ' + reason}" for case, verdict, reason in self.findings)


_CASES: dict[str, tuple[str, Callable[[Solver], None]]] = {}


def _case(kind: str) -> Callable[[Callable[[Solver], None]], None]:
    return lambda function: _CASES.update({function.__name__: (kind, function)})


def check(solver: Solver, case: str) -> Finding:
    """Run one case. A failure raises; a case that does not apply is skipped, with the reason."""
    kind, function = _CASES[case]
    try:
        function(solver)
    except Skipped as reason:
        return Finding(case, "skipped", str(reason))
    except UnsupportedError as refusal:
        if support(backend_class(solver), kind) != "refused":
            raise
        return Finding(case, "skipped", f"it refuses, as it declares: {str(refusal).partition(' Installed')[0]}")
    return Finding(case, "passed")


def conform(solver: Solver) -> Report:
    """Run every case on a backend, given by name or as a class."""
    findings = []
    for case in CASES:
        try:
            findings.append(check(solver, case))
        except Exception as error:
            findings.append(Finding(case, "failed", f"{type(error).__name__}: {error}"))
    return Report(findings)


def _require(condition: Any, result: object) -> None:
    if not condition:
        raise AssertionError(f"This answer is wrong:\n{result}")


def _optimal(result: Result, objective: float, tolerance: float = 1e-5, **values: Any) -> None:
    _require(result.status == "optimal" and np.isclose(result.objective or 0, objective, tolerance, tolerance), result)
    for name, value in values.items():
        _require(np.allclose(result[name], value, atol=100 * tolerance), f"{name} = {result[name]}, not {value}")


def _raises(error: type[Exception], function: Callable[[], object]) -> None:
    try:
        function()
    except error:
        return
    raise AssertionError(f"No {error.__name__} was raised.")


def _production() -> Model:
    """18 at x = (2, 2)."""
    m = Model()
    x = m.variable("x", 2, lower=0)
    m.constrain("rows", np.array([[6, 4], [1, 2], [1, 0]]) @ x <= [24, 6, 2])
    m.maximize([5, 4] @ x)
    return m


def market_split(slack: bool = False, planted: np.ndarray | None = None) -> Model:
    """Without slack no solver finds a point in seconds. With it, points come at once and a proof does not."""
    A = np.random.RandomState(1).randint(0, 100, (6, 50))
    m = Model()
    total = A @ m.variable("x", 50, kind="binary")
    if slack:
        p, q = m.variable("p", 6, lower=0), m.variable("q", 6, lower=0)
        total = total + p - q
        m.minimize((p + q).sum())
    m.constrain("split", total == (A.sum(1) // 2 if planted is None else A @ planted))
    return m


@_case("LP")
def linear_program(solver: Solver) -> None:
    m = _production()
    _optimal(solve(m, solver), 18, x=[2, 2])
    m.minimize(7 - m.objective)
    m.constrain(m["x"].sum().between(1, 3))
    _optimal(solve(m, solver), -7, x=[2, 1])


@_case("LP")
def duals_and_their_signs(solver: Solver) -> None:
    for sense, direction in product((1, -1), repeat=2):
        m = _production()
        (m.maximize if sense > 0 else m.minimize)(sense * m.objective)
        if direction < 0:
            m.remove("rows")
            m.constrain("rows", np.array([[-6, -4], [-1, -2], [-1, 0]]) @ m["x"] >= [-24, -6, -2])
        result = solve(m, solver, duals=True)
        if isinstance(result.duals, str):
            raise Skipped(f"it has no duals: {result.duals}")
        _require(np.allclose(result.dual("rows"), sense * direction * np.array([0, 2, 3]), atol=1e-5), result.duals)


def _infeasible(solver: Solver, kind: str) -> None:
    for lower, aimed, empty in product((0, None), (True, False), (True, False)):
        m = Model()
        total = m.variable("x", 2, lower=lower, kind=kind).sum()
        m.constrain(0 * total >= 1 if empty else total >= 3)
        m.constrain(total <= 2)
        m.minimize(m["x"][0] - 2 * m["x"][1] if aimed else 0)
        result = solve(m, solver, time_limit=30)
        _require(result.status == "infeasible" and not result.has_solution, result)


@_case("LP")
def infeasible(solver: Solver) -> None:
    _infeasible(solver, "continuous")


@_case("MILP")
def infeasible_with_integers(solver: Solver) -> None:
    _infeasible(solver, "integer")


@_case("LP")
def unbounded(solver: Solver) -> None:
    m = _production()
    m.maximize(m.objective + m.variable("free"))
    result = solve(m, solver)
    _require(result.status == "unbounded" and not result.has_solution, result)


@_case("LP")
def nothing_to_solve(solver: Solver) -> None:
    m = Model()
    m.maximize(4)
    _optimal(solve(m, solver), 4)
    m.variable("unused", lower=2, upper=2)
    _optimal(solve(m, solver), 4, unused=2)


@_case("LP")
def edits_to_a_loaded_model(solver: Solver) -> None:
    m = _production()
    loaded, x = LoadedModel(m, solver), m["x"]
    _optimal(loaded.solve(), 18)
    m.constrain("cut", x.sum() <= 3)
    _optimal(loaded.solve(), 14)
    w = m.variable("w", lower=0, upper=1)
    m.extend("cut", -w)
    m.maximize(m.objective - w + 1)
    _optimal(loaded.solve(), 18, w=1)
    m.bound("x", upper=[1, 9])
    _optimal(loaded.solve(), 15.5, x=[1, 2.5])
    m.remove("rows")
    _optimal(loaded.solve(), 17)


@_case("LP")
def each_solve_has_its_own_clock(solver: Solver) -> None:
    random, m = np.random.default_rng(0), Model()
    x = m.variable("x", 60, lower=0, upper=1)
    m.constrain(random.random((40, 60)).tolist() @ x <= 10)
    m.maximize(x.sum())
    loaded = LoadedModel(m, solver)
    loaded.solve()
    limit, began = 0.5 + 10 * loaded.solve().seconds, time.monotonic()
    while time.monotonic() - began < 1.5 * limit:
        m.constrain(random.random(60).tolist() @ x <= 9)
        m.maximize(random.random(60).tolist() @ x)
        result = loaded.solve(time_limit=limit)
        _require(result.status == "optimal", result)


@_case("LP")
def unknown_option(solver: Solver) -> None:
    _raises(OptionError, lambda: solve(_production(), solver, options={"no_such_option": 1}))


@_case("MILP")
def time_limit_without_a_point(solver: Solver) -> None:
    result = solve(market_split(), solver, time_limit=1)
    _require(result.status == "time_limit" and result.objective is None, result)
    _raises(NoSolutionError, lambda: result["x"])


@_case("MILP")
def time_limit_keeps_the_best_point(solver: Solver) -> None:
    result = solve(market_split(slack=True), solver, time_limit=1)
    _require(result.status == "time_limit" and result.has_solution, result)
    _require(result.bound <= 1e-6 and np.isclose(result.objective or 0, result["p"].sum() + result["q"].sum()), result)


@_case("MILP")
def node_limit(solver: Solver) -> None:
    if not backend_class(solver).node_limits:
        _raises(UnsupportedError, lambda: solve(market_split(), solver, node_limit=10))
        raise Skipped("it has no node limit, and says so")
    result = solve(market_split(), solver, node_limit=10, time_limit=60)
    _require(result.status == "node_limit", result)


@_case("MILP")
def starts_are_never_lost(solver: Solver) -> None:
    planted = np.random.RandomState(2).randint(0, 2, 50).astype(float)
    m, used = market_split(planted=planted), []
    for start, seconds in ((planted, 0), (planted, 5), (np.r_[planted[:40], np.full(10, np.nan)], 5)):
        result = solve(m, solver, start={"x": start}, time_limit=seconds)
        _optimal(result, 0)
        used.append(result.start_used)
    if not any(used):
        raise Skipped("it takes no starts, so optrank kept them")
    _require(used == [False, True, True], f"start_used: {used}")


@_case("MILP")
def infeasible_start_is_reported(solver: Solver) -> None:
    m = _production()
    m.constrain(m.variable("n", kind="integer") == m["x"][0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", OptrankWarning)
        _optimal(solve(m, solver, start={"x": [2, 2.5], "n": 2}), 18)
    _require(any("rows[1]" in str(warning.message) for warning in caught), caught)


@_case("MILP")
def big_m_does_not_leak(solver: Solver) -> None:
    for M in (1e6, 1e7, 1e8, 1e9):
        m = Model()
        x, z = m.variable("x", 2, lower=0), m.variable("z", 2, kind="binary")
        m.constrain(x.sum() >= 1)
        m.constrain(x <= M * z)
        m.minimize(x.sum() + [100, 150] @ z)
        _optimal(solve(m, solver), 101, z=[1, 0])


@_case("QP")
def quadratic_objective_over_free_variables(solver: Solver) -> None:
    m = Model()
    x = m.variable("x", 2)
    m.minimize(x[0] ** 2 - 2 * x[0] + (x[0] - x[1]) ** 2)
    _optimal(solve(m, solver), -1)
    m.maximize(x[1] - x[0] ** 2)
    _require(solve(m, solver).status == "unbounded", m)


@_case("QCP")
def quadratic_row(solver: Solver) -> None:
    m = Model()
    x = m.variable("x", 2)
    m.constrain(sum_squares(x - 1) <= 25)
    m.maximize([3, 4] @ x)
    _optimal(solve(m, solver), 32)


@_case("MIQP")
def quadratic_objective_with_integers(solver: Solver) -> None:
    m = Model()
    x, z = m.variable("x", 3, lower=0, kind="integer"), m.variable("z", 3, kind="binary")
    m.constrain(x <= 4 * z)
    m.constrain(x.sum() >= 5)
    m.minimize(sum_squares(x - [1.4, 2.6, 0.3]) + 3 * z.sum())
    _optimal(solve(m, solver), 6.61, x=[2, 3, 0])


@_case("binary products")
def binary_products(solver: Solver) -> None:
    m = Model()
    x, z = m.variable("x", 2, lower=-2, upper=3), m.variable("z", 2, kind="binary")
    m.constrain(x[0] * z[0] + z[0] * z[1] <= 2.5)
    m.maximize(2 * x[0] * z[0] - x[1] * z[1] - z.sum())
    _optimal(solve(m, solver), 4, z=[1, 0])


@_case("indicators")
def indicators(solver: Solver) -> None:
    m = Model()
    x, z = m.variable("x", lower=-5, upper=9), m.variable("z", kind="binary")
    m.constrain(x <= 2, when=z)
    m.constrain(x == 4, when=1 - z)
    m.maximize(x + z)
    _optimal(solve(m, solver), 4, z=0)
    m.maximize(x + 3 * z)
    _optimal(solve(m, solver), 5, z=1)


@_case("abs, maximum")
def abs_and_maximum(solver: Solver) -> None:
    m = Model()
    x = m.variable("x")
    m.constrain(maximum(x, -2 * x) <= 1.5)
    m.minimize(abs(x - np.array([1, 2, 7])).sum())
    _optimal(solve(m, solver), 6.5, x=1.5)


@_case("NLP")
def non_convex_is_global_or_called_local(solver: Solver) -> None:
    m = Model()
    x = m.variable("x", 2, lower=[-1, -2], upper=[3, 1])
    m.minimize(x[0] * x[1])
    result = solve(m, solver, start={"x": [-0.5, 0.5]})
    if result.status == "local_optimum":
        _require(result.has_solution and result.bound == -np.inf, result)
    else:
        _optimal(result, -6)


CASES = tuple(_CASES)
