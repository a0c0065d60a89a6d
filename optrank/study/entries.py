"""The entries of a study's lists: what each is called, and what "file.py:name" stands for."""

import os
import re
import runpy
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from optrank.errors import DataError, OptionError, unknown
from optrank.study.variants import Variant

MODEL_FILE = re.compile(r"\.(mps|lp)(\.gz)?$", re.IGNORECASE)
REFERENCE = re.compile(r"(.+\.py):(\w+)")


def named(entries: Any, kind: str) -> dict[str, Any]:
    """Entries given as a mapping, a list or just one, by name. Files of one name are called by their paths."""
    if isinstance(entries, Mapping):
        return {str(name): entry for name, entry in entries.items()}
    alone = isinstance(entries, str | os.PathLike) or not isinstance(entries, Iterable)
    listed = [entries] if alone else list(entries)
    names = [name_of(entry) or f"{kind} {number}" for number, entry in enumerate(listed, 1)]
    if len(set(names)) < len(names):
        names = [str(entry) if isinstance(entry, str | Path) else n for n, entry in zip(names, listed, strict=True)]
    found: dict[str, Any] = {}
    for number, (name, entry) in enumerate(zip(names, listed, strict=True), 1):
        if name not in found:
            found[name] = entry
        elif not (isinstance(entry, str | Path) and entry == found[name]):
            found[f"{name} ({number})"] = entry
    return found


def name_of(entry: Any) -> str:
    """An entry's own name, or nothing."""
    if isinstance(entry, Path):
        return MODEL_FILE.sub("", entry.name)
    if isinstance(entry, str):
        return match[2] if (match := REFERENCE.fullmatch(entry)) else entry
    if isinstance(entry, int | float):
        return str(entry)
    if isinstance(entry, Variant | partial):
        return name_of(entry.source if isinstance(entry, Variant) else entry.func)
    name = type(entry).__name__ if hasattr(entry, "get_params") else getattr(entry, "__name__", "")
    return "" if name == "<lambda>" else name


def imported(entry: Any) -> Any:
    """What "file.py:name" names, and any other entry as it is. The file runs with its folder on the import path."""
    if not (isinstance(entry, str) and (match := REFERENCE.fullmatch(entry))):
        return entry
    path = Path(match[1]).resolve()
    if not path.is_file():
        raise DataError(f"There is no file {match[1]}.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise DataError(f"{match[1]} fails to load: {type(error).__name__}: {error}") from error
    if match[2] not in names:
        raise OptionError(unknown(f"name in {match[1]}:", match[2], (n for n in names if not n.startswith("_"))))
    return names[match[2]]
