"""An entry of a study's `formulations`: what it is, what it solves and what it takes."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from optrank.errors import OptionError, unknown


class Kind(Enum):
    """How a variant is run."""

    MODEL = "builds a model, which the study solves"
    PROCEDURE = "calls solvers itself, through a Run"
    BASELINE = "uses no solver"


@dataclass(frozen=True, eq=False)
class Variant:
    """A formulation of a study, with what the study cannot see for itself.

    Parameters
    ----------
    source : callable or estimator
        ``source(instance, **parameters)`` returns a `Model` or a formulation. A procedure of several solves has a
        parameter `run` as well, and returns ``run.finish(...)``. An estimator is cloned and fitted on a table.
    problem : str, optional
        The problem that it solves. Variants that name the same one must reach the same optimum, and are checked.
    neutral : sequence of str, optional
        The parameters that leave the optimum alone, such as a big-M. Their values compete in the ranking. Any other
        parameter makes a new problem of each value.
    metrics : sequence or mapping, optional
        Metrics of this variant alone.
    instances : sequence of str, optional
        Patterns such as "small*" for the names of the instances that it runs on. By default it runs on all.
    solvers : sequence of str, optional
        Those of the study's solvers that it runs on. With an empty one it is a baseline, which runs once, with none.
    sense : {"minimize", "maximize"}
        That of a procedure's problem. A model says its own.
    """

    source: Any
    problem: str = ""
    neutral: Sequence[str] = ()
    metrics: Sequence[Any] | Mapping[str, Any] = field(default_factory=dict)
    instances: Sequence[str] | None = None
    solvers: Sequence[str] | None = None
    sense: str = "minimize"

    def __post_init__(self) -> None:
        if not (self.is_estimator or callable(self.source) or isinstance(self.source, str)):
            raise OptionError(f"A formulation is a name, a function or an estimator, not {type(self.source).__name__}.")
        if self.sense not in ("minimize", "maximize"):
            raise OptionError(unknown("sense", self.sense, ["minimize", "maximize"]))
        for name in ("neutral", "instances", "solvers"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, [getattr(self, name)])

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.source, "fit") and hasattr(self.source, "get_params")

    @cached_property
    def _signature(self) -> Mapping[str, inspect.Parameter]:
        return dict(inspect.signature(self.source.fit if self.is_estimator else self.source).parameters)

    @cached_property
    def kind(self) -> Kind:
        if self.solvers is not None and not self.solvers:
            return Kind.BASELINE
        if "run" in self._signature:
            return Kind.PROCEDURE
        return Kind.BASELINE if self.is_estimator else Kind.MODEL

    @cached_property
    def parameters(self) -> list[str]:
        """The names of the parameters that settings may give."""
        if self.is_estimator:
            return list(self.source.get_params())
        return [name for name in list(self._signature)[1:] if name != "run"]

    def takes(self, parameter: str) -> bool:
        anything = not self.is_estimator and any(p.kind is p.VAR_KEYWORD for p in self._signature.values())
        return anything or parameter in self.parameters

    @cached_property
    def own_parameters(self) -> dict[str, Any]:
        """The values that an optimizing estimator was made with, where they are not its defaults."""
        if not self.is_estimator or self.kind is Kind.BASELINE:
            return {}
        defaults = inspect.signature(type(self.source)).parameters
        given = self.source.get_params(deep=False)
        return {name: value for name, value in given.items() if repr(value) != repr(defaults[name].default)}

    @property
    def needs(self) -> str | None:
        """The only kind of instance that it takes, if it has one."""
        return "table" if self.is_estimator else getattr(self.source, "needs", None)

    def can_start(self, start: Any) -> bool:
        """Whether it can take a setting's `start`: "cold", "warm" or a function."""
        if self.kind is not Kind.PROCEDURE:
            return self.kind is Kind.MODEL
        return self.takes("start") if callable(start) else self.is_estimator and self.takes("warm_start")

    def runs_on(self, name: str, kind: str) -> bool:
        """Whether it applies to an instance of this name and kind."""
        if self.needs not in (None, kind):
            return False
        return self.instances is None or any(name == p or fnmatchcase(name, p) for p in self.instances)


def needs(kind: str, function: Any) -> Any:
    """Mark a function as one that applies only to a "model" or only to a "table"."""
    function.needs = kind
    return function
