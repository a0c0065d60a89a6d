"""The parameters that `CLSVM` and `CLSVMCV` share."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state

from optrank.categories.fitted import ClusteredClassifier
from optrank.features import Category, Name
from optrank.formulations.base import Formulation
from optrank.formulations.categories.solutions import Clusters
from optrank.model import Progress
from optrank.solvers import Run


@dataclass(eq=False, repr=False, kw_only=True)
class Settings(ClusteredClassifier):
    strategy: str | Callable[..., Formulation] = "search"
    categorical: str | Iterable[Name] | None = "auto"
    class_weight: str | Mapping[Any, float] | None = None
    solver: str = "auto"
    subsolver: str = "auto"
    time_limit: float | None = 300
    gap: float = 1e-4
    scale: str | None = "standard"
    random_state: Any = None
    patience: int | None = None
    n_draws: int = 10
    start: Clusters | None = None
    must_link: Mapping[Name, Sequence[Sequence[Category]]] | None = None
    cannot_link: Mapping[Name, Sequence[Sequence[Category]]] | None = None
    assign: Mapping[Name, Mapping[Category, int]] | None = None
    min_rows: float | Mapping[Name, float] = 0
    ordered: Collection[Name] | Mapping[Name, Sequence[Category] | None] | None = None
    max_columns: int | None = None
    discretize: Iterable[Name] | Mapping[Name, int] | None = None
    max_bins: int = 100
    threads: int = 1
    options: Mapping[str, Any] | None = None
    callback: Callable[[Progress], object] | None = None
    log: bool | Callable[[str], object] = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _run(self) -> Run:
        seed = self.random_state or 0
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)) % 2**31
        return Run(
            self.solver,
            time_limit=self.time_limit,
            gap=self.gap,
            threads=self.threads,
            seed=seed,
            options=self.options,
            callback=self.callback,
            log=self.log,
        )
