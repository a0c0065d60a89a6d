"""Writing files: all or nothing, and with text that a spreadsheet will not run."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

FORMULA = r"\s*[=+\-@].+"
SIGNED_NUMBER = r"\s*[+-]\s*[$€£]?([\d.,]+(e[+-]?\d+)?|inf)\s*[%$€£]?\s*"


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
        yield Path(path)
        return
    final = Path(path).resolve()
    temporary = final.with_name(f".{secrets.token_hex(4)}.{final.name[-100:]}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        if final.exists():
            shutil.copymode(final, temporary)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(final)
    finally:
        temporary.unlink(missing_ok=True)


def as_text(value: object) -> object:
    """The value, with an apostrophe before any text that a spreadsheet would take for a formula."""
    flags = re.IGNORECASE | re.DOTALL
    if isinstance(value, str) and re.fullmatch(FORMULA, value, flags) and not re.fullmatch(SIGNED_NUMBER, value, flags):
        return f"'{value}"
    return value


def write_csv(frame: "pd.DataFrame", path: str | PathLike[str]) -> None:
    """Write a frame without its index, atomically, keeping text as text."""
    safe = frame.rename(columns=as_text)
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            texts = {value for value in column.tolist() if isinstance(value, str)}
            if formulas := {text: as_text(text) for text in texts if as_text(text) != text}:
                safe.isetitem(j, [formulas.get(cell, cell) if isinstance(cell, str) else cell for cell in column])
    with atomic(path) as temporary:
        safe.to_csv(temporary, index=False)
