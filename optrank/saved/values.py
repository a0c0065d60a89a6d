"""An estimator's values as JSON and back. What JSON lacks becomes an object whose "$" names its kind."""

import dataclasses
import math
import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from optrank.errors import OptionError, OptrankWarning

# The only classes that a file can name, and where each lives. Their names and fields are part of the format.
ESTIMATORS = {
    "LPRanker": "optrank.ranking",
    "LPRankerCV": "optrank.ranking",
    "CLSVM": "optrank.categories",
    "CLSVMCV": "optrank.categories",
}
CLASSES = ESTIMATORS | {"Columns": "optrank.features", "Outcome": "optrank.model", "Schema": "optrank.tables"}
DTYPES = {"b": "bool", "i": "int64", "u": "uint64", "f": "float64", "U": "str", "O": "object"}


def _class(kind: str) -> Any:
    if kind not in CLASSES:
        raise ValueError(f"it names the unknown kind {kind!r}")
    return getattr(import_module(CLASSES[kind]), kind)


def kind_of(value: object) -> str | None:
    """The name of the value's class, if that is one of ours. A subclass is not: it may score differently."""
    kind = type(value).__name__
    return kind if kind in CLASSES and type(value) is _class(kind) else None


def encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$": "float", "value": str(value)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | range):
        return [encode(entry) for entry in value]
    if isinstance(value, tuple):
        return {"$": "tuple", "values": encode(list(value))}
    if isinstance(value, dict):
        return {"$": "dict", "items": [encode(list(item)) for item in value.items()]}
    if isinstance(value, pd.DataFrame):
        return {"$": "frame", "columns": encode({name: column.to_numpy() for name, column in value.items()})}
    if isinstance(value, pd.Index | pd.Series):
        value = value.to_numpy()
    if isinstance(value, np.ndarray) and value.dtype.kind in DTYPES:
        values = encode(value.ravel().tolist())
        return {"$": "array", "dtype": DTYPES[value.dtype.kind], "shape": list(value.shape), "values": values}
    kind = kind_of(value)
    if kind is None:
        raise OptionError(f"A {type(value).__name__} cannot be saved as JSON.")
    if kind in ESTIMATORS:
        fitted = {name: encode(entry) for name, entry in vars(value).items() if _is_fitted(name)}
        return {"$": kind, "settings": _settings(value), "fitted": fitted}
    if kind == "Outcome":
        return {"$": kind, "fields": encode(value.to_dict())}
    return {"$": kind, **{field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}}


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _settings(estimator: Any) -> dict[str, Any]:
    settings = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            settings[name] = encode(value)
        except OptionError as error:
            if name == "kernel":
                raise OptionError("A kernel that is a function cannot be saved: a saved model holds no code.") from None
            warnings.warn(f"{error} The saved model has the default {name}.", OptrankWarning, stacklevel=2)
    return settings


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    match kind := value["$"]:
        case "float":
            return float(value["value"])
        case "tuple":
            return tuple(decode(value["values"]))
        case "dict":
            return dict(decode(value["items"]))
        case "frame":
            return pd.DataFrame(decode(value["columns"]))
        case "array" if value["dtype"] in DTYPES.values():
            return np.array(decode(value["values"]), value["dtype"]).reshape(value["shape"])
        case "Outcome":
            return _class(kind).from_dict(decode(value["fields"]))
        case _ if kind in ESTIMATORS:
            return _fitted(_class(kind)(**_members(value["settings"])), value)
    return _class(kind)(**_members(value))


def decode_scorer(value: dict[str, Any]) -> Any:
    """Only the part of a saved estimator that scores."""
    scorer = import_module(f"{ESTIMATORS[value['$']]}.scoring").Scorer()
    vars(scorer).update(_members(value["settings"]))
    return _fitted(scorer, value)


def _fitted(target: Any, value: dict[str, Any]) -> Any:
    vars(target).update({name: entry for name, entry in _members(value["fitted"]).items() if _is_fitted(name)})
    return target


def _members(members: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(entry) for name, entry in members.items() if name != "$"}
