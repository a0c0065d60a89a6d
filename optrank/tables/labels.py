"""The target column: which rows are positive."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optrank.errors import DataError, unknown
from optrank.tables.cells import Block, blank, distinct, tidy
from optrank.tables.notes import count, some

YES = {"1", "yes", "y", "true", "t", "positive", "pos", "ja", "wahr", "oui", "vrai", "si", "sí", "sì"}
NO = {"0", "-1", "no", "n", "false", "f", "negative", "neg", "nein", "falsch", "non", "faux"}


def labelled(block: Block, target: int, notes: list[str]) -> Block:
    """The rows that have a label."""
    unlabelled = blank(block.columns[target])
    if unlabelled.all():
        raise DataError("The target column is empty.")
    if len(lines := block.lines[unlabelled]):
        notes.append(f"Left out {count(len(lines), 'row')} without a label (line {some(lines)}).")
    return block.where(~unlabelled)


def read_labels(
    name: str, cells: pa.Array, lines: NDArray, notes: list[str], positive: str | None, *, only_two: bool = False
) -> tuple[NDArray[np.int64], list[str]]:
    """1 for each positive row and 0 for the others, and the negative and the positive label.

    A given positive label is ranked against all others, unless there may be `only_two`.
    """
    texts, places = distinct(cells)
    meanings = np.array([_meaning(text) for text in texts])
    said = set(meanings)
    if said <= YES | NO and said & YES and said & NO and not {"0", "-1"} <= said:
        meanings = np.where(np.isin(meanings, list(YES)), "yes", "no")
        wanted = positive and ("yes" if _meaning(positive) in YES else "no" if _meaning(positive) in NO else positive)
    else:
        wanted = positive and _meaning(positive)
    classes, first, class_of = np.unique(meanings, return_index=True, return_inverse=True)
    rows = class_of[places]
    counts, spelled = np.bincount(rows), [texts[i] for i in first]
    if len(classes) < 2:
        raise DataError(f"The target {name!r} needs two labels, but every row has {spelled[0]!r}.")
    if len(classes) > 2 and (only_two or not wanted):
        rarest = counts.argmin()
        line = lines[rows == rarest][0]
        raise DataError(
            f"The target {name!r} needs two labels, but has {len(classes):,}: {some(spelled, 5)}. The rarest is "
            f"{spelled[rarest]!r}, on line {line}. Correct it, or give --missing to leave such rows out"
            + ("." if only_two else ", or --positive to rank one label against the rest.")
        )

    if wanted:
        if wanted not in classes:
            raise DataError(unknown(f"label in {name!r}:", positive, spelled))
        chosen = classes.tolist().index(wanted)
    elif classes.tolist() == ["no", "yes"]:
        chosen = 1
    else:
        chosen = int(counts[1] <= counts[0])
        notes.append(f"Took the rarer label, {spelled[chosen]!r}, as positive. To change that, give --positive.")
    label = spelled.pop(chosen)
    if len(spelled) > 1:
        notes.append(f"Took every label but {label!r} as negative: {some(spelled, 5)}.")
    return (rows == chosen).astype(np.int64), [spelled[0] if len(spelled) == 1 else f"not {label}", label]


def _meaning(label: str) -> str:
    """One spelling for Yes and YES, and for 1, +1 and 1.0E+00."""
    text = tidy(label).casefold()
    try:
        return f"{float(text.replace(',', '.').replace('−', '-')):.15g}"
    except ValueError:
        return text
