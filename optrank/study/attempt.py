"""One run of a study, as it goes inside an isolated worker. What it learns is sent at once, so a kill loses nothing."""

import gc
import pickle
import platform
import sys
import traceback
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import optrank
from optrank.errors import ModelError, UnsupportedError
from optrank.model import Model, Outcome, Progress, Result
from optrank.solvers import Run, solve
from optrank.solvers.worker import restart_clock, send
from optrank.study.datasets import Dataset
from optrank.study.instances import File, is_pyomo
from optrank.study.solvers import try_out, version
from optrank.study.trial import Trial, plain
from optrank.study.variants import Kind, Variant

PATIENCE = 600.0  # the seconds allowed for each step that is off the clock: loading an instance, and the metrics
SHORT = 10.0  # seconds, beyond which imports hardly count
BUILT_IN_PROBLEMS = {"ranking", "reduced ranking", "SVM", "CL", "CL relaxation", "CL-bigM relaxation"}


def attempt(folder: Path, *parcels: bytes) -> None:
    """Load a pickled trial, variant and instance, run the trial, and measure its answer."""
    send(("row", {"stage": "loading"}))
    try:
        trial, (variant, imports), instance = map(pickle.loads, parcels)
        for name in imports:
            with suppress(ImportError):
                import_module(name)
        send(("row", {"versions": _prepared(trial.solver, trial.backend)}))
        if isinstance(instance, File):
            instance = instance.opened(folder)
        elif variant.is_estimator and not isinstance(instance, Dataset):
            instance = Dataset(*instance)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", optrank.OptrankWarning)
            answer = _without_imports(trial, variant, instance)
    except UnsupportedError as error:
        return send(("row", {"status": "refused", "reason": str(error)}))
    except Exception as error:
        send(("log", traceback.format_exc()))
        status = "memory_limit" if isinstance(error, MemoryError) else "error"
        return send(("row", {"status": status, "reason": _cause(error)}))
    for warning in caught:
        send(("note" if warning.category is optrank.OptrankWarning else "log", f"{warning.message}\n"))
    if answer is not None and variant.metrics:
        _measure(variant.metrics, instance, answer)
    return None


@cache
def _prepared(name: str, backend: Any) -> str:
    """Load a solver off the clock, and list the versions in use."""
    own = f"optrank {optrank.__version__}, Python {platform.python_version()}, numpy {np.__version__}"
    if isinstance(backend, str):
        try_out(backend)
    return f"{name} {version(backend)}, {own}" if backend else own


def _without_imports(trial: Trial, variant: Variant, instance: Any) -> Any:
    """Run a trial. Estimators load libraries on first use, so a short fit that did is made again."""
    modules, began = len(sys.modules), perf_counter()
    answer = RUNNERS[variant.kind](trial, variant, instance)
    if variant.is_estimator and len(sys.modules) > modules and perf_counter() - began < SHORT:
        send(("again", None))
        answer = RUNNERS[variant.kind](trial, variant, instance)
    return answer


def _begin(trial: Trial, stage: str = "running") -> float:
    gc.collect()  # what earlier runs left must not be freed on this one's clock
    _freeze(len(sys.modules))
    restart_clock(trial.deadline)
    send(("row", {"stage": stage}))
    return perf_counter()


@cache
def _freeze(modules: int) -> None:
    """Keep newly imported libraries out of later collections, each of which they would slow by a tenth of a second."""
    gc.freeze()


def _watched(offset: float = 0.0) -> dict[str, Any]:
    return {"log": lambda text: send(("log", text)), "callback": lambda step: send(("step", _steps([step], offset)[0]))}


def _solve_model(trial: Trial, variant: Variant, instance: Any) -> Any:
    began = _begin(trial)
    built = variant.source(instance, **trial.arguments)
    model = _model_of(built, trial)
    building = perf_counter() - began
    send(("row", _problem(variant, getattr(built, "problem", "")) | {"sense": model.sense}))

    start = _start(trial, instance, built, model)
    if start is not None:
        _begin(trial)
    limits = trial.limits(time_limit=max(trial.time_limit - building, 0), **_watched(building))
    result = solve(model, trial.backend, start=start, **limits)
    send(("row", _figures(result, building) | {"start_used": result.start_used}))
    if not result.has_solution:
        return None
    restart_clock(PATIENCE)
    return built.read(result) if variant.metrics and hasattr(built, "read") else result


def _model_of(built: Any, trial: Trial) -> Model:
    if is_pyomo(built):
        return optrank.from_pyomo(built)
    model = getattr(built, "model", built)
    if not isinstance(model, Model):
        raise ModelError(f"{trial.formulation} returned {type(built).__name__}, not a Model or a formulation.")
    return model


def _start(trial: Trial, instance: Any, built: Any, model: Model) -> Any:
    """The run's start, found off the clock."""
    if trial.start in (None, "cold"):
        return None
    if trial.start == "warm":
        _begin(trial, "finding its start")
        cold = solve(model, trial.backend, **trial.limits())
        return cold if cold.has_solution else {}
    restart_clock(PATIENCE)
    start = trial.start(instance)
    by_name = isinstance(start, Result) or (isinstance(start, Mapping) and set(start) <= set(model.variables))
    return start if by_name or built is model else built.start(start)


def _run_procedure(trial: Trial, variant: Variant, instance: Any) -> Any:
    if callable(trial.start):
        trial = replace(trial, arguments=trial.arguments | {"start": trial.start(instance)})
    if variant.is_estimator:
        answer = _estimator(trial, variant, instance)
        if trial.start == "warm":
            _begin(trial, "finding its start")
            answer.set_params(warm_start=True).fit(*instance, run=Run(trial.backend, **trial.limits()))
    _begin(trial)
    run = Run(trial.backend, **trial.limits(sense=variant.sense, **_watched()))
    if variant.is_estimator:
        answer.fit(*instance, run=run)
    else:
        answer = variant.source(instance, run=run, **trial.arguments)
    outcome = getattr(answer, "result_", answer)
    if not isinstance(outcome, Outcome):
        raise ModelError(f"{trial.formulation} returned {type(answer).__name__}. A procedure returns run.finish(...).")
    calls = outcome.to_dict()["calls"]
    tuned = {"comparable": False} if hasattr(answer, "best_params_") else {}  # it has chosen a problem of its own
    send(("row", _problem(variant, outcome.problem) | tuned | _figures(outcome) | {"calls": calls}))
    return answer


def _run_baseline(trial: Trial, variant: Variant, instance: Any) -> Any:
    if variant.is_estimator:
        work = partial(_estimator(trial, variant, instance).fit, *instance)
    else:
        work = partial(variant.source, instance, **trial.arguments)
    began = _begin(trial)
    answer = work()
    send(("row", {"status": "finished", "seconds": perf_counter() - began}))
    if isinstance(answer, Mapping):
        send(("metrics", {str(name): plain(value) for name, value in answer.items()}))
    return answer


RUNNERS = {Kind.MODEL: _solve_model, Kind.PROCEDURE: _run_procedure, Kind.BASELINE: _run_baseline}


def _estimator(trial: Trial, variant: Variant, instance: Dataset) -> Any:
    from sklearn.base import clone

    estimator = clone(variant.source).set_params(**trial.arguments)
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: trial.seed})
        if name == "categorical" and isinstance(value, str) and instance.categorical is not None:
            estimator.set_params(categorical=list(instance.categorical))
    return estimator


def _problem(variant: Variant, stated: str) -> dict[str, Any]:
    if variant.is_estimator:
        return {"problem": stated, "comparable": True}
    # A function that calls one of optrank's own formulations picks its own C and scaling, which the name leaves out.
    comparable = bool(variant.problem or (stated and stated.removesuffix(" with rules") not in BUILT_IN_PROBLEMS))
    return {"problem": variant.problem or stated, "comparable": comparable}


def _figures(result: Result | Outcome, building: float = 0.0) -> dict[str, Any]:
    timings = result.timings | {"build": result.timings.get("build", 0) + building}
    seconds = result.seconds + building
    last = Progress(result.seconds, result.objective, result.bound)
    return {
        "status": str(result.status),
        "reason": "" if result.status == "optimal" else result.message,
        "objective": result.objective,
        "bound": result.bound,
        "gap": result.gap,
        "sense": result.sense,
        "seconds": seconds,
        **{f"{part}_seconds": timings.get(part, 0.0) for part in ("build", "load", "solve", "check")},
        "nodes": int(result.nodes),
        "iterations": int(result.iterations),
        "route": ", ".join(result.route),
        "trace": _steps([*result.trace, last], building),
    }


def _steps(trace: Iterable[Progress], offset: float) -> list[list[float | None]]:
    return [[round(seconds + offset, 6), plain(objective), plain(bound)] for seconds, objective, bound in trace]


def _measure(metrics: Mapping[str, Any], instance: Any, answer: Any) -> None:
    send(("row", {"stage": "computing metrics"}))
    for name, metric in metrics.items():
        restart_clock(PATIENCE)
        try:
            value = metric(instance, answer)
        except Exception as error:
            send(("note", f"Metric {name!r} failed. {_cause(error)}"))
            continue
        values = value if isinstance(value, Mapping) else {name: value}
        send(("metrics", {str(key): plain(entry) for key, entry in values.items() if entry is not None}))


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, optrank.OptrankError) else f"{type(error).__name__}: {error}"
