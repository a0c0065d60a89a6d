"""A study's settings: checked, and spread from grids into single points."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from optrank.errors import DataError, OptionError, SolverUnavailableError, unknown


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


Names = Annotated[list[str], BeforeValidator(_listed)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Checked = TypeVar("Checked", bound=BaseModel)
MOST_POINTS = 1_000_000


class Setting(BaseModel):
    """One point of a grid. Keys that are not listed here are parameters of formulations."""

    model_config = ConfigDict(extra="allow")

    name: str = ""
    formulations: Names | None = None
    solvers: Names | None = None
    options: dict[str, Any] = {}
    time_limit: Seconds | None = None
    gap: Annotated[float, Field(ge=0)] | None = None
    node_limit: Count | None = None
    threads: Count | None = None
    permute: bool | None = None
    start: Literal["cold", "warm"] | Callable | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def by_solver(self) -> bool:
        """Whether `options` has a table for each solver, and not the options of all."""
        return any(isinstance(entry, Mapping) for entry in self.options.values())

    def options_of(self, solver: str) -> dict[str, Any]:
        return self.options.get(solver, {}) if self.by_solver else self.options


@contextmanager
def under(key: str) -> Iterator[None]:
    """Put the key, or the file, before the message of a mistake."""
    try:
        yield
    except (OptionError, DataError, SolverUnavailableError) as error:
        raise type(error)(f"{key}: {error}") from error.__cause__


def checked(model: type[Checked], values: Any, where: str = "") -> Checked:
    """The values as the model, or an error that names the key at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
        name, *within = error["loc"] or ("",)
        key = ".".join(filter(None, [where, str(name)])) + "".join(f"[{i + 1}]" for i in within if isinstance(i, int))
        if error["type"] == "extra_forbidden":
            message = unknown("key", name, model.model_fields)
        elif error["type"] == "missing":
            message = "This key is missing."
        else:
            message = f"{error['msg'].removeprefix('Value error, ')}, not {error['input']!r}."
        raise OptionError(f"{key}: {message}") from None


def spread(settings: Any) -> list[tuple[str, Setting]]:
    """Every point of one grid, of a list of grids or of grids by name, each with the key that gave it."""
    if not settings:
        return [("settings", Setting())]
    if isinstance(settings, Mapping):
        by_name = "options" not in settings and all(isinstance(entry, Mapping) for entry in settings.values())
        grids = {f"settings.{n}": {"name": n, **grid} for n, grid in settings.items()} if by_name else {}
        grids = grids or {"settings": dict(settings)}
    elif isinstance(settings, list | tuple):
        grids = {f"settings[{number}]": grid for number, grid in enumerate(settings, 1)}
    else:
        raise OptionError(f"settings: A table of keys, or a list of such tables, is needed, not {settings!r}.")
    return [(key, checked(Setting, point, key)) for key, grid in grids.items() for point in _points(grid, key)]


def _points(grid: Any, key: str) -> Iterator[dict[str, Any]]:
    if not isinstance(grid, Mapping):
        raise OptionError(f"{key}: A table of keys is needed, not {grid!r}.")
    axes = [_axis(name, value, f"{key}.{name}") for name, value in grid.items()]
    if np.prod([len(axis) for axis in axes], dtype=float) > MOST_POINTS:
        raise OptionError(f"{key}: This grid has more than {MOST_POINTS:,} points.")
    return (dict(zip(grid, values, strict=True)) for values in product(*axes))


def _axis(name: str, value: Any, key: str) -> list[Any]:
    if name in ("formulations", "solvers"):
        return [value]
    if isinstance(value, Mapping) and ".options" in key:
        return list(_points(value, key))
    values = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(values, list | range):
        return [values]
    if not values:
        raise OptionError(f"{key}: The list is empty, which would leave no run.")
    return list(values)
