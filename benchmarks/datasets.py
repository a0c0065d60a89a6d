"""The reference instances, read from the folder named by OPTRANK_SHARED (default: ../shared)."""

import json
import os
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

SHARED = Path(os.environ.get("OPTRANK_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def available() -> bool:
    return (SHARED / "instances.py").exists()


@cache
def instances() -> SimpleNamespace:
    """The folder's own loaders: `table(name)`, `ranking(name, rows)` and `categories(name, rows)`."""
    return SimpleNamespace(**runpy.run_path(str(SHARED / "instances.py")))


def references(family: str) -> list[dict]:
    """The known optima of "ranking" or "categories"."""
    return json.loads((SHARED / "references.json").read_text())[family]["cases"]
