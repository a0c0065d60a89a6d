"""Fitted estimators as versioned JSON. Loading builds only optrank's own classes, and runs nothing from the file."""

import hashlib
import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from optrank import __version__
from optrank.errors import DataError, OptionError
from optrank.saved.values import ESTIMATORS, decode, decode_scorer, encode, kind_of
from optrank.tables.writing import atomic

__all__ = ["load", "save"]

FORMAT = "optrank model"
VERSION = 1


def save(estimator: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator as JSON, with its settings, columns, scaling and result.

    Parameters
    ----------
    estimator : LPRanker, LPRankerCV, CLSVM or CLSVMCV
        A fitted estimator. A setting that is code, such as a callback, is left at its default, with a warning.
        A kernel that is a function cannot be saved, since scoring needs it.
    path : str or path
        The file to write. If saving fails, a file already there is left as it was.
    """
    if kind_of(estimator) not in ESTIMATORS:
        raise OptionError(f"Only {', '.join(ESTIMATORS)} can be saved, not a {type(estimator).__name__}.")
    if not hasattr(estimator, "classes_"):
        raise OptionError(f"This {type(estimator).__name__} is not fitted yet, so there is nothing to save.")
    model = encode(estimator)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"optrank {__version__}",
        "checksum": _checksum(model),
        "model": model,
    }
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(document, allow_nan=False) + "\n")


def load(path: str | PathLike[str]) -> Any:
    """Read an estimator that `save` or ``optrank fit`` wrote. It scores exactly as it did then.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    LPRanker, LPRankerCV, CLSVM or CLSVMCV

    Raises
    ------
    DataError
        If the file is no saved model, is damaged, or comes from a newer release.
    """
    return _read(path, decode)


def load_scorer(path: str | PathLike[str]) -> Any:
    """A saved model's fitted attributes and an unchecked `decision_function`, without importing scikit-learn."""
    return _read(path, decode_scorer)


def _read(path: str | PathLike[str], build: Callable[[Any], Any]) -> Any:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not a saved model, or is damaged: it is not valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a saved optrank model.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise DataError(
            f"{path} has format version {version}, which is newer than this release reads ({VERSION}). Upgrade optrank."
        )
    try:
        if version != VERSION or document["checksum"] != _checksum(document["model"]):
            raise ValueError("it was changed after it was saved")
        if document["model"]["$"] not in ESTIMATORS:
            raise ValueError("it holds no estimator")
        return build(document["model"])
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise DataError(
            f"{path} is damaged: {f'it lacks {error}' if isinstance(error, KeyError) else error}."
        ) from None


def _checksum(model: object) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
