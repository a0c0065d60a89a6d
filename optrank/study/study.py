"""A comparison study."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cache, lru_cache
from math import prod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ByteSize, Field

from optrank.errors import OptionError
from optrank.study import catalogue, cluster, host
from optrank.study import solvers as solving
from optrank.study.entries import named
from optrank.study.fingerprint import Fingerprints, pack
from optrank.study.instances import gather, portable
from optrank.study.mistakes import check_names
from optrank.study.plan import Plan, list_trials
from optrank.study.progress import live
from optrank.study.settings import MOST_POINTS, Count, Seconds, checked, spread, under
from optrank.study.store import FILE, only_writer, open_store
from optrank.study.trial import Trial
from optrank.study.variants import Kind

if TYPE_CHECKING:
    import pandas as pd


MOST_RUNS = 10_000_000


def _counted(seeds: Any) -> Any:
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        return seeds
    if not (str(seeds).isdecimal() and 1 <= int(seeds) <= MOST_POINTS):
        raise ValueError(f"Their number must be from 1 to {MOST_POINTS:,}")
    return range(int(seeds))


class Limits(BaseModel):
    time_limit: Seconds
    threads: Count
    workers: Count | None
    memory_limit: Annotated[ByteSize, Field(ge=10**7)] | None
    seeds: Annotated[list[Annotated[int, Field(ge=0, le=2 * 10**9)]], Field(min_length=1), BeforeValidator(_counted)]


class Study:
    """Instances × formulations × solvers × settings × seeds, each run in isolation and stored as it finishes.

    Parameters
    ----------
    instances : list or dict
        Models, Pyomo models, MPS or LP files, folders or patterns of those, tables (`Dataset`, ``(X, y)`` or the
        result of `read_table`), functions that return any of these, or any data that your formulations take.
    formulations : list or dict, default "model"
        Registered names, functions from an instance to a `Model` or a formulation, procedures, estimators,
        "file.py:function", or a `Variant` of any of these. "model" solves an instance that is a model already.
    solvers : list or dict, optional
        Names or backend classes. By default, every installed solver.
    settings : dict or list of dicts, optional
        Grids, in which each list is an axis. The keys are `name`, `options`, `start`, `gap`, `node_limit`,
        `time_limit`, `threads`, `permute`, the parameters of formulations, and `formulations` and `solvers`,
        which say whom the grid is for.
    seeds : int or list of int, default 1
        How many seeds, or which. Every seed but 0 also permutes rows and columns.
    metrics : list or dict, optional
        More columns: names, or functions ``metric(instance, answer)``. They are computed off the clock.
    time_limit : float, default 60
        Seconds for each run, building included.
    out : str or Path, default "results"
        The folder of results. Runs that it holds are not made again.
    threads : int, default 1
        For each run.
    memory_limit : int or str, optional
        For each run, in bytes or as "4 GB". By default, its share of the machine's memory.
    workers : int, optional
        How many runs go at once on this machine. By default, and at most, as many as fit on its cores.
    scheduler : str, cluster or Client, optional
        A Dask cluster to run on instead.
    title : str, optional
        The report's heading.

    Examples
    --------
    >>> table = Study("models/*.mps", solvers=["highs", "scip"], seeds=3, time_limit=600).run()  # doctest: +SKIP
    """

    def __init__(
        self,
        instances: Any,
        formulations: Any = "model",
        solvers: Any = None,
        settings: Any = None,
        seeds: Any = 1,
        metrics: Any = None,
        time_limit: float = 60,
        out: str | PathLike[str] = "results",
        *,
        threads: int = 1,
        memory_limit: int | str | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        title: str = "Solver comparison",
    ) -> None:
        given = {"time_limit": time_limit, "threads": threads, "workers": workers, "memory_limit": memory_limit}
        limits = checked(Limits, given | {"seeds": seeds})
        self.time_limit, self.threads, self.seeds = limits.time_limit, limits.threads, list(dict.fromkeys(limits.seeds))
        self.memory_limit = limits.memory_limit and int(limits.memory_limit)
        self.out, self.scheduler, self.title = Path(out), scheduler, title
        self.settings = spread(settings)
        with under("solvers"):
            self.solvers = solving.gather(solvers, installed_here=scheduler is None)
        with under("metrics"):
            self.metrics = catalogue.metrics(metrics)
        with under("formulations"):
            entries = named("model" if formulations is None else formulations, "formulation")
            self.variants = {name: catalogue.variant(entry) for name, entry in entries.items()}
        with under("instances"):
            self.instances = gather(instances)
        if prod(map(len, (self.instances, self.variants, self.solvers, self.settings, self.seeds))) > MOST_RUNS:
            raise OptionError(f"This study has more than {MOST_RUNS:,} combinations. Split it.")
        self._widest = max(setting.threads or self.threads for _, setting in self.settings)
        if scheduler is None and self._widest > host.places(1):
            raise OptionError(f"threads: A run cannot have {self._widest} threads on {host.places(1)} cores.")
        self.workers = min(limits.workers or host.places(self._widest), host.places(self._widest))
        check_names(self)

    @classmethod
    def from_toml(cls, path: str | PathLike[str], **changes: Any) -> "Study":
        """Read a study from a TOML file, whose keys are the parameters above. `changes` replace the file's values."""
        from optrank.study.specification import read

        with under(str(path)):
            return cls(**read(Path(path), changes))

    def plan(self, *, retry: bool = False) -> Plan:
        """A dry run: the runs in `trials`, those not yet stored in `todo`, and their `worst_case` in seconds."""
        with cluster.connect(self.scheduler) if self.scheduler is not None else nullcontext() as client:
            return self._plan(*self._survey(client), Fingerprints(), retry)

    def _survey(self, client: Any) -> tuple[dict[str, str], int]:
        """The solvers' versions where the runs will be made, and how many runs fit there at once."""
        options = {
            (name, repr(setting.options_of(name))): (key, name, setting.options_of(name))
            for key, setting in self.settings
            for name in self.solvers
            if setting.options_of(name) and name in (setting.solvers or [name])
        }
        fingerprint = Fingerprints()
        fingerprint(self.solvers)
        parcel = pack((self.solvers, list(options.values())), fingerprint.modules)
        if self.scheduler is None:
            return solving.probe(parcel), self.workers
        return cluster.ask(client, solving.probe, parcel), max(1, sum(client.nthreads().values()) // self._widest)

    def _plan(self, versions: Mapping[str, str], workers: int, fingerprint: Fingerprints, retry: bool) -> Plan:
        trials, stored = list_trials(self, versions, fingerprint), {}
        if (self.out / FILE).exists():
            with open_store(self.out, create=True) as store:
                stored = store.statuses()
        again = [None, *(["error", "memory_limit"] if retry else [])]
        return Plan(trials, [trial for trial in trials if stored.get(trial.key) in again], workers)

    def run(
        self, *, retry: bool = False, progress: bool = True, on_plan: Callable[[Plan], object] | None = None
    ) -> "pd.DataFrame":
        """Make the runs that the folder lacks.

        Parameters
        ----------
        retry : bool, default False
            Whether to repeat the stored runs that ended in an error or ran out of memory.
        progress : bool, default True
            Whether to show progress on a terminal or in a notebook.
        on_plan : callable, optional
            Called with the `Plan` before the first run.

        Returns
        -------
        DataFrame
            One row a run, as from `read_results`.
        """
        from optrank.study.results import checked_runs

        fingerprint = Fingerprints()
        with cluster.connect(self.scheduler, self.workers) as client:
            survey = self._survey(client)
            with only_writer(self.out), open_store(self.out, create=True) as store:
                planned = self._plan(*survey, fingerprint, retry)
                if not planned.trials:
                    raise OptionError("settings: None applies to these formulations and solvers, which leaves no run.")
                store.plan(self.title, ((trial.key, trial.instance) for trial in planned.trials))
                if on_plan:
                    on_plan(planned)
                tasks = self._tasks(planned.todo, fingerprint)
                with live(planned, progress) as update, closing(cluster.rows(client, tasks, self._widest)) as batches:
                    for rows in filter(None, batches):
                        store.add(rows)
                        update(rows)
                return checked_runs(store, logs=True)

    def _tasks(self, trials: list[Trial], fingerprint: Fingerprints) -> Iterator[cluster.Task]:
        def packed(kind: str, name: str, value: object) -> bytes:
            with under(f"{kind}: {name}"):
                return pack(value, fingerprint.modules)

        @cache
        def variant(name: str) -> bytes:
            found = self.variants[name]
            measured = replace(found, metrics=catalogue.metrics(found.metrics) | self.metrics)
            return packed("formulations", name, (measured, sorted(fingerprint.imports)))

        instance = lru_cache(1)(lambda name: packed("instances", name, portable(self.instances[name])))
        for trial in trials:
            found = self.variants[trial.formulation]
            known = {"problem": found.problem, "sense": "none" if found.kind is Kind.BASELINE else ""}
            parcels = [variant(trial.formulation), instance(trial.instance)]
            yield trial.row() | known, trial.memory_limit, [packed("settings", trial.setting, trial), *parcels]

    def report(self, **options: Any) -> Path:
        """Write report.html and its exports in the study's folder, and return the page's path. See `Report`."""
        from optrank.study.report import Report

        return Report(self.out, **options).write()
