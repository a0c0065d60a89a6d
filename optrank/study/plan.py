"""From a study's lists to its runs, each with a key that changes when anything that it depends on does."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np

from optrank.errors import OptionError
from optrank.study.fingerprint import Fingerprints
from optrank.study.instances import kind_of, portable
from optrank.study.solvers import NO_SOLVER
from optrank.study.trial import Trial
from optrank.study.variants import Kind, Variant

if TYPE_CHECKING:
    from optrank.study.settings import Setting
    from optrank.study.study import Study


@dataclass(frozen=True)
class Plan:
    """A study's runs, and what is left to do."""

    trials: list[Trial]
    todo: list[Trial]
    workers: int

    @property
    def stored(self) -> int:
        """The number of runs that need not be made again."""
        return len(self.trials) - len(self.todo)

    @property
    def worst_case(self) -> float:
        """The seconds that the runs left would take if each went on to its hard deadline."""
        longest = [trial.deadline * (2 if trial.start == "warm" else 1) for trial in self.todo]
        # Graham's bound: when the last run starts, every worker has been busy all along.
        return (sum(longest) + (self.workers - 1) * max(longest, default=0)) / self.workers


def list_trials(study: "Study", versions: Mapping[str, str], fingerprint: Fingerprints) -> list[Trial]:
    """Every run of a study, an instance at a time, so that a study stopped early has whole instances."""
    entries = {
        name: list(_entries(study, name, variant, versions, fingerprint)) for name, variant in study.variants.items()
    }
    planned = []
    for name, instance in study.instances.items():
        # A digest of its own, which does not keep every file's content in memory.
        own = Fingerprints()
        content, kind = own(portable(instance)), kind_of(instance)
        fingerprint.modules |= own.modules
        for formulation, variant in study.variants.items():
            if variant.runs_on(name, kind):
                planned += [
                    replace(entry, instance=name, key=_digest(name, content, entry.key))
                    for entry in entries[formulation]
                ]
    return planned


def _entries(
    study: "Study", name: str, variant: Variant, versions: Mapping[str, str], fingerprint: Fingerprints
) -> Iterator[Trial]:
    """A formulation's runs on any one instance. Settings that come to the same for it are run once."""
    code = fingerprint(
        (variant.source, variant.problem, variant.sense, variant.neutral, variant.metrics, study.metrics)
    )
    solvers = [solver for solver in study.solvers if variant.solvers is None or solver in variant.solvers]
    seen: dict[tuple[str, str, str], str] = {}
    points = Counter(setting.name for _, setting in study.settings)
    for solver in [NO_SOLVER] if variant.kind is Kind.BASELINE else solvers:
        for key, setting in study.settings:
            if name not in (setting.formulations or [name]) or solver not in (setting.solvers or [solver]):
                continue
            trial = _trial(study, name, variant, solver, setting, fingerprint)
            if setting.name:  # which stands alone, unless it names a whole grid
                details = trial.setting if points[setting.name] > 1 else ""
                trial = replace(trial, setting=", ".join(filter(None, [setting.name, details])))
            digest = _digest(code, versions[solver], fingerprint(vars(trial)))
            identity = solver, trial.parameters, trial.setting
            if identity not in seen:
                yield from (replace(trial, seed=seed, key=_digest(digest, seed)) for seed in study.seeds)
            if seen.setdefault(identity, digest) != digest:
                raise OptionError(f"{key}: Another setting is called {trial.setting!r} too. Give each its own name.")


def _trial(
    study: "Study", name: str, variant: Variant, solver: str, setting: "Setting", fingerprint: Fingerprints
) -> Trial:
    arguments = {key: value for key, value in setting.parameters.items() if variant.takes(key)}
    limits = setting.model_dump(include={"time_limit", "gap", "node_limit", "threads", "permute"}, exclude_none=True)
    options, start = setting.options_of(solver), setting.start if variant.can_start(setting.start) else None
    if variant.kind is Kind.BASELINE:
        limits, options = {key: limits[key] for key in ("time_limit", "threads") if key in limits}, {}

    defining = {k: v for k, v in (variant.own_parameters | arguments).items() if k not in variant.neutral}
    tuning = {k: v for k, v in arguments.items() if k in variant.neutral} | options | limits
    tuning |= {"start": start} if start else {}
    return Trial(
        formulation=name,
        solver=solver,
        backend=study.solvers.get(solver),
        parameters=_label(defining, fingerprint),
        setting=_label(tuning, fingerprint),
        arguments=arguments,
        options=options,
        start=start,
        memory_limit=study.memory_limit,
        time_limit=limits.pop("time_limit", study.time_limit),
        threads=limits.pop("threads", study.threads),
        **limits,
    )


def _label(values: Mapping[str, Any], fingerprint: Fingerprints) -> str:
    """Such as "C=0.1, kernel=rbf". Values that differ never read the same."""

    def text(value: Any) -> str:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float):
            return repr(value).removesuffix(".0")
        if value is None or isinstance(value, str | int):
            return str(value)
        return f"{getattr(value, '__name__', type(value).__name__)}#{fingerprint(value)[:6]}"

    return ", ".join(f"{name}={text(value)}" for name, value in sorted(values.items()))


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:24]
