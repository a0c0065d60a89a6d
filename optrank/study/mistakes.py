"""Mistakes that show only when a study's parts are put together. Each would silently leave runs out, or fail them."""

import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from optrank.errors import NoSolutionError, OptionError, unknown
from optrank.solvers.registry import solver_names
from optrank.study.instances import kind_of
from optrank.study.settings import Setting, under

if TYPE_CHECKING:
    from optrank.study.study import Study

NEEDS: dict[str | None, str] = {"table": "a table with a target column", "model": "a model, or an MPS or LP file"}
STUDY_KEYS = {"title", "instances", "seeds", "metrics", "memory_limit", "workers", "scheduler", "out"}
# Parameters of optrank's estimators whose values can be judged without the user's table.
JUDGED = {"C", "gamma", "kernel", "degree", "scale", "formulation", "method", "strategy", "n_clusters", "subsolver"}


def check_names(study: "Study") -> None:
    """Refuse a name that matches nothing, and spell each solver's name as the study does."""
    kinds = {name: kind_of(instance) for name, instance in study.instances.items()}
    for name, variant in study.variants.items():
        with under("formulations"):
            if not any(variant.runs_on(*instance) for instance in kinds.items()):
                needs = f"one named {variant.instances}" if variant.instances is not None else NEEDS[variant.needs]
                raise OptionError(f"{name!r} applies to no instance. It needs {needs}.")
        with under(f"formulations: {name}"):
            _known("solver", variant.solvers or (), study.solvers)
            if not variant.is_estimator:
                _known("parameter", [n for n in variant.neutral if not variant.takes(n)], variant.parameters)
    for instance in kinds.items():
        if not any(variant.runs_on(*instance) for variant in study.variants.values()):
            raise OptionError(f"instances: No formulation applies to {instance[0]!r}.")
    for key, setting in study.settings:
        _check_setting(study, key, setting)


def _check_setting(study: "Study", key: str, setting: Setting) -> None:
    # --solvers may leave out one that a file has settings for. One that the study has renamed goes by its new name.
    solvers = [*study.solvers, *(name for name in solver_names() if name not in study.solvers.values())]
    with under(f"{key}.formulations"):
        _known("formulation", setting.formulations or (), study.variants)
    with under(f"{key}.solvers"):
        setting.solvers = setting.solvers and _known("solver", setting.solvers, solvers)
    if setting.by_solver:
        with under(f"{key}.options"):
            names = _known("solver", setting.options, solvers)
            setting.options = dict(zip(names, setting.options.values(), strict=True))
    variants = [study.variants[name] for name in setting.formulations or study.variants]
    for name, value in setting.parameters.items():
        takers = [variant.source for variant in variants if variant.takes(name) and name != "solver"]
        with under(f"{key}.{name}"):
            if not takers and name in STUDY_KEYS:
                raise OptionError("This key is the study's own. In a file, put it above the first [table].")
            if not takers:
                known = {parameter for variant in variants for parameter in variant.parameters} - {name}
                raise OptionError(unknown("key", name, [*Setting.model_fields, *sorted(known)]))
            ours: set[Any] = {type(source) for source in takers if type(source).__module__.startswith("optrank.")}
            for kind in ours:
                if name in JUDGED and isinstance(value, str | int | float):
                    _try_parameter(kind, name, value)


def _known(kind: str, names: Iterable[str], known: Collection[str]) -> list[str]:
    spelled = [name.lower() if kind == "solver" and name not in known else name for name in names]
    for name in spelled:
        if name not in known:
            raise OptionError(unknown(kind, name, known))
    return spelled


@cache
def _try_parameter(estimator: type, name: str, value: Any) -> None:
    """Estimators check their parameters as they fit, so begin a fit that has no time."""
    from optrank.study.lineup import planted

    with warnings.catch_warnings(action="ignore"), suppress(NoSolutionError):
        estimator(**{name: value}, time_limit=1e-9).fit(*planted(12))
