"""Reading MPS and LP files with HiGHS or, where it cannot hold them, with SCIP."""

from __future__ import annotations

import os
import re
import zlib
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp

from optrank.errors import DataError, ModelError, UnsupportedError
from optrank.model import Model
from optrank.model.assembly import Listing, in_bulk

from . import names
from .names import file_format

MOST_CHARACTERS = 2_000_000_000
_PIECE = 1_000_000
# These patterns are for the text in lower case and without comments. Each opens with a literal, which is quick to find.
_COMMENTS = {".mps": r"\n\*.*", ".lp": r"\\.*"}
# A reader may pass over such a section in silence, and solve another model than the file's.
_REFUSED = {
    ".mps": {
        r"\n(sos|sets) *\n": "SOS constraints",
        r"'sosorg'": "SOS constraints",
        r"\nbounds *\n( .*\n)*? +s[ci] ": "semi-continuous variables",
        r"\n(gencons|pwlobj|pwlnam) *\n": "general constraints",
        r"\ncsection ": "cones",
        r"\n(lazycons|usercuts|delayedrows|modelcuts) *\n": "lazy constraints or user cuts",
    },
    ".lp": {
        r"::": "SOS constraints",
        r"\n *semi(s|-continuous)?\s+(?!(sos|end|bin\w*|gen\w*)\b)[^\s<>=+-]": "semi-continuous variables",
        r"\n *(general constraints?|gencons|pwlobj) *\n": "general constraints",
        r"\n *(lazy constraints|user cuts) *\n": "lazy constraints or user cuts",
        r" multi-objectives": "several objectives",
    },
}
_NEEDS_SCIP = {".mps": [r"\n(qcmatrix|indicators)\b"], ".lp": [r"->", r"\](?!\s*/)"]}
_LAST_LINE = {".mps": r"\n *endata\b", ".lp": r"\send\s*$"}
# How SCIP's readers, and so we, name the column and the row that stand for a quadratic objective.
_OBJECTIVE_ROWS = {"quadobj": "quadobjvar", "qmatrix": "qmatrixvar"}


@in_bulk()
def read(path: str | os.PathLike[str]) -> Model:
    """Read an MPS or LP file, which may be gzipped.

    Each column and row is a scalar of its own name. A file that `write` made gets its arrays and names back.
    """
    path = Path(path)
    suffix, opener = file_format(path)
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = "".join(islice(iter(partial(file.read, _PIECE), ""), MOST_CHARACTERS // _PIECE + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(text) > MOST_CHARACTERS:
        raise DataError(f"{path} is longer than the limit of {MOST_CHARACTERS:,} characters.")

    if suffix == ".lp":  # Gurobi writes names such as x[1,2], and in that format a bracket opens quadratic terms
        text = re.sub(r"\[(?<=\w\[)([^\s\]^*]*)\]", r"~(\1)~", text)
    bare = re.sub(_COMMENTS[suffix], "", text.lower())
    for pattern, construct in _REFUSED[suffix].items():
        if re.search(pattern, bare):
            raise UnsupportedError(f"{path} has {construct}, which optrank cannot hold.")
    if not re.search(_LAST_LINE[suffix], bare[-10_000:]):
        raise DataError(f"{path} is cut short, or is no {suffix[1:].upper()} file: its last line is missing.")
    listing = Listing(path.name.partition(".")[0])
    with TemporaryDirectory() as folder:
        plain = Path(folder, "model" + suffix)
        plain.write_text(text, "utf-8")
        try:
            needs_scip = any(re.search(pattern, bare) for pattern in _NEEDS_SCIP[suffix])
            (_read_with_scip if needs_scip else _read_with_highs)(str(plain), listing)
            if listing.rows.pop(names.KEEP, None):
                listing.drop(names.ONE, 1.0)
                listing.drop(names.SLACK, 0.0)
            if "~(" in text:
                listing.rename(lambda name: name.replace("~(", "[").replace(")~", "]"))
            return listing.model(*names.arrays_in(text, suffix))
        except (DataError, ModelError) as error:
            raise DataError(f"{path} is not a valid {suffix[1:].upper()} file. {error}") from None


def _read_with_highs(path: str, listing: Listing) -> None:
    from ..highs import Highs

    highs, log = Highs().highs, []
    highs.setOptionValue("output_flag", True)
    highs.setOptionValue("log_to_console", False)
    highs.cbLogging += lambda event: log.append(event.message.strip().replace(path, "the file"))
    status = highs.readModel(path)
    # HiGHS only warns as it leaves out an entry that it cannot place.
    faults = [
        line for line in log if re.search(r"^ERROR|not defined|not found|duplicate|same name", line, re.IGNORECASE)
    ]
    if status.name == "kError" or faults:
        raise DataError(" ".join(faults[:3]) or "HiGHS cannot parse it.")
    lp, hessian = (model := highs.getModel()).lp_, model.hessian_
    kinds = [int(kind) for kind in lp.integrality_] or [0] * lp.num_col_
    if max(kinds, default=0) > 1:
        raise UnsupportedError("The file has semi-continuous variables, which optrank cannot hold.")
    for name, lower, upper, kind in zip(lp.col_names_, lp.col_lower_, lp.col_upper_, kinds, strict=True):
        listing.column(name, lower, upper, kind == 1)
    entries = lp.a_matrix_
    matrix = sp.csc_array((entries.value_, entries.index_, entries.start_), (lp.num_row_, lp.num_col_)).tocsr()
    terms = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    labels, spans = lp.row_names_ or [""] * lp.num_row_, pairwise(matrix.indptr.tolist())
    for name, lower, upper, (begin, end) in zip(labels, lp.row_lower_, lp.row_upper_, spans, strict=True):
        listing.row(name, terms[begin:end], (), lower, upper)
    columns = np.arange(hessian.dim_).repeat(np.diff(hessian.start_)).tolist()
    halved = [(i, j, v / 2 if i == j else v) for i, j, v in zip(hessian.index_, columns, hessian.value_, strict=True)]
    cost = [term for term in enumerate(lp.col_cost_.tolist()) if term[1]]
    listing.aim(cost, halved, lp.offset_, lp.sense_.name == "kMaximize")


def _read_with_scip(path: str, listing: Listing) -> None:
    import pyscipopt

    scip = pyscipopt.Model()
    scip.hideOutput()
    try:
        scip.readProblem(path)
    except OSError:
        raise DataError("SCIP cannot parse it.") from None
    constraints = scip.getConss(False)
    switched = {scip.getLinearConsIndicator(c).name: c for c in constraints if c.getConshdlrName() == "indicator"}
    hidden = {scip.getSlackVarIndicator(indicator).name for indicator in switched.values()}
    hidden |= {_OBJECTIVE_ROWS[c.name] for c in constraints if c.name in _OBJECTIVE_ROWS}
    variables = [x for x in sorted(scip.getVars(), key=lambda x: x.getIndex()) if x.name not in hidden]
    number = {
        x.name: listing.column(x.name, x.getLbOriginal(), x.getUbOriginal(), x.vtype() != "CONTINUOUS")
        for x in variables
    }
    cost, squares = [(number[x.name], x.getObj()) for x in variables if x.getObj()], []
    for constraint in constraints:
        kind, name, quadratic, when = constraint.getConshdlrName(), constraint.name, [], None
        if kind == "indicator":
            continue
        if kind == "linear":
            terms = list(zip(scip.getConsVars(constraint), scip.getConsVals(constraint), strict=True))
        elif kind == "nonlinear" and scip.checkQuadraticNonlinear(constraint):
            products, powers, terms = scip.getTermsQuadratic(constraint)
            terms += [(x, value) for x, _, value in powers]
            products += [(x, x, value) for x, value, _ in powers]
            quadratic = [(number[x.name], number[y.name], value) for x, y, value in products]
        else:
            raise UnsupportedError(
                f"The file's constraint {name!r} is of the kind {kind!r}, which optrank cannot hold."
            )
        linear = [(number[x.name], value) for x, value in terms if x.name not in hidden]
        if name in _OBJECTIVE_ROWS:
            cost, squares = cost + linear, quadratic
            continue
        if name in switched:
            switch = scip.getConsVars(switched[name])[0].name  # SCIP calls 1 - z "z_neg"
            when = (number[switch], True) if switch in number else (number[switch.removesuffix("_neg")], False)
            name = switched[name].name
        listing.row(name, linear, quadratic, scip.getLhs(constraint), scip.getRhs(constraint), when)
    listing.aim(cost, squares, scip.getObjoffset(), scip.getObjectiveSense() == "maximize")
