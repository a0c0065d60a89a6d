"""Writing MPS and LP files with HiGHS or, where it cannot hold the model, with SCIP."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from optrank.errors import DataError
from optrank.model import Model, Problem, Products

from ..bridges.epigraph import Epigraphs
from ..bridges.indicators import BigM
from . import names


def write(model: Model, path: str | os.PathLike[str]) -> None:
    """Write an MPS or LP file, gzipped if its name ends in `.gz`. An existing file is replaced only on success.

    Names are reduced to what every solver reads, and a comment at the top lets `read` restore them.
    """
    path = Path(path)
    suffix, opener = names.file_format(path)
    problem = Epigraphs(model.compile()).problem
    if not problem.integer[problem.indicators.column].all():
        problem = BigM(problem).problem
    problem = _one_sided(problem)
    squares = problem.quadratic._replace(value=problem.sign * problem.quadratic.value)  # in the user's own sense
    problem = problem.but(cost=problem.sign * problem.cost, offset=problem.sign * problem.offset, quadratic=squares)
    columns, rows, header = names.plain_names(problem, suffix)
    if (padded := _padded(problem, suffix)) is not problem:
        columns, rows = [*columns, names.ONE, names.SLACK], [*rows, names.KEEP]
    with TemporaryDirectory(dir=path.parent, prefix=".optrank") as folder:
        plain, whole = Path(folder, "model" + suffix), Path(folder, "whole")
        writer = _write_with_scip if problem.products or problem.indicators else _write_with_highs
        writer(padded, columns, rows, plain)
        with opener(whole, "wb") as file:
            file.write(header.encode() + plain.read_bytes())
        whole.replace(path)


def _one_sided(problem: Problem) -> Problem:
    """With each quadratic range as two rows: the formats have no such thing, and SCIP would drop a side."""
    lower, upper, terms = problem.row_lower, problem.row_upper, problem.products
    ranged = np.intersect1d(np.flatnonzero((-np.inf < lower) & (lower != upper) & (upper < np.inf)), terms.row)
    twins = terms.where(np.isin(terms.row, ranged))
    twins = twins._replace(row=problem.n_rows + np.searchsorted(ranged, twins.row))
    problem = problem.but(row_lower=np.where(np.isin(np.arange(len(lower)), ranged), -np.inf, lower))
    products = Products(*map(np.concatenate, zip(terms, twins, strict=True)))
    return problem.with_rows(problem.matrix[ranged], lower[ranged], np.inf).but(products=products)


def _padded(problem: Problem, suffix: str) -> Problem:
    """Solvers differ on a constant in an LP file, a column in no row, and a file with no rows. Avoid all three."""
    binding = problem.matrix[np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper)]
    unused = (problem.cost == 0) & (np.bincount(binding.indices, minlength=problem.n_columns) == 0)
    if binding.nnz and not unused.any() and not (problem.offset and suffix == ".lp"):
        return problem
    problem = problem.with_columns(np.array([1, -np.inf]), np.array([1, np.inf]), [problem.offset, 0]).but(offset=0.0)
    return problem.with_rows(np.append(unused, [1.0, 1.0])[None], 0.0, 0.0)


def _write_with_highs(problem: Problem, columns: list[str], rows: list[str], path: Path) -> None:
    import highspy

    from ..highs import Highs

    backend = Highs()
    backend.problem = problem
    backend.load()
    highs = backend.highs
    highs.changeObjectiveSense(highspy.ObjSense(int(problem.sign)))
    for name_one, labels in ((highs.passColName, columns), (highs.passRowName, rows)):
        for k, label in enumerate(labels):
            name_one(k, label)
    if highs.writeModel(str(path)).name == "kError":
        raise DataError("HiGHS could not write the model.")


def _write_with_scip(problem: Problem, columns: list[str], rows: list[str], path: Path) -> None:
    from ..scip import Scip

    backend = Scip(columns, rows)
    backend.problem = problem
    backend.load(maximize=problem.sign < 0)
    backend.scip.writeProblem(str(path), verbose=False)
    # In MPS, SCIP lists a square as two equal halves, which Gurobi refuses.
    halves = re.compile(r"^( +(\S+) +\2 +)(\S+) *\n\1\3 *$", re.MULTILINE)
    path.write_text(halves.sub(lambda match: f"{match[1]}{2 * float(match[3])!r}", path.read_text()))
