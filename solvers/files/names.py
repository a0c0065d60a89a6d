"""Names that every solver's reader accepts, and the comment from which we get the user's own back."""

import gzip
import json
import re
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from optrank.errors import DataError, OptionError
from optrank.model import Problem
from optrank.model.assembly import Array
from optrank.model.names import Block

COMMENT = {".mps": "*", ".lp": "\\"}
# A row and two columns that the writer may add, and that the reader takes out again.
KEEP, ONE, SLACK = "optrank_keep", "optrank_one", "optrank_slack"
_MARK = "optrank names 1:"
_WIDTH = 100  # characters a line, written in hexadecimal so that no reader finds a keyword among them
# LP readers take these for keywords or numbers, and MPS readers for sections or for names of their own.
_RISKY = re.compile(
    r"(\d|_$|e\d*$|inf|nan|obj|rhs$|range|bound|rows$|columns$|name$|marker|end|m(in|ax)(imi[sz]e|imum)?$|s_?t$|subject$|such$"
    r"|to$|that$|free$|gen(erals?)?$|int(egers?)?$|bin(ary|aries)?$|semis?$|sos$|lazy$|user$|quadobj|qc?matrix|qsection|indicators$"
    r"|s[12]$|optrank|indslack|indlin)|.*_neg$",
    re.IGNORECASE,
)


def file_format(path: Path) -> tuple[str, Any]:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in COMMENT:
        raise OptionError(f"{path.name}: a model file's name ends in .mps, .lp, .mps.gz or .lp.gz.")
    return suffix, gzip.open if name.endswith(".gz") else open


def _members(stem: str, shape: tuple[int, ...]) -> list[str]:
    indices = product(*(map(str, range(length)) for length in shape)) if all(shape) else ()
    return [f"{stem}({','.join(index)})" for index in indices] if shape else [stem]


def plain_names(problem: Problem, suffix: str) -> tuple[list[str], list[str], str]:
    """A name for each column and each row, and the header that maps them back."""
    listed = problem.rows[-1].stop if problem.rows else 0
    added = [Block("added for the file", listed, (problem.n_rows - listed,))] if problem.n_rows > listed else []
    names: tuple[list[str], list[str]] = [], []
    legend: tuple[list, list] = [], []
    for blocks, plain, entries in zip((problem.columns, [*problem.rows, *added]), names, legend, strict=True):
        taken: set[str] = set()
        for block in blocks:
            stem = re.sub(r"[^A-Za-z0-9_]", "_", block.name)[:100]
            stem = f"v_{stem}_" if _RISKY.match(stem) else stem
            while stem in taken:
                stem += f"_{len(taken)}"
            taken.add(stem)
            plain += _members(stem, block.shape)
            if block.shape or stem != block.name:
                entries.append([block.name, stem, block.shape])
    text = json.dumps(legend) if any(legend) else ""
    return *names, "".join(
        f"{COMMENT[suffix]} {_MARK}{text[k : k + _WIDTH].encode().hex()}\n" for k in range(0, len(text), _WIDTH)
    )


def arrays_in(text: str, suffix: str) -> tuple[list[Array], list[Array]]:
    """The variables and the constraints that a file's header describes."""
    digits = "".join(re.findall(f"\n{re.escape(COMMENT[suffix])} {_MARK}(\\w*)", "\n" + text))
    try:
        legend: Any = json.loads(bytes.fromhex(digits)) if digits else ([], [])
        if sum(prod(shape) for entries in legend for _, _, shape in entries) > 100 * len(text):
            raise ValueError
        variables, constraints = (
            [Array(name, tuple(shape), _members(stem, tuple(shape))) for name, stem, shape in entries]
            for entries in legend
        )
    except (ValueError, TypeError, RecursionError):
        raise DataError(f"Its {_MARK!r} comment is damaged; without those lines it reads with plain names.") from None
    return variables, constraints
