"""A study's live progress on standard error."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from optrank.study.plan import Plan


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


@contextmanager
def live(plan: Plan, show: bool) -> Iterator[Callable[[Sequence[Mapping]], None]]:
    """Yield a function to call with finished rows. Nothing is shown unless a terminal or a notebook is there."""
    from rich import progress as bars
    from rich.console import Console

    total, stored, worst_case = len(plan.trials), len(plan.trials) - len(plan.todo), plan.worst_case
    console = Console(stderr=True)
    columns = bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TextColumn("{task.description}", markup=False)
    hidden = not (show and (console.is_terminal or console.is_jupyter))
    options: dict[str, Any] = {"transient": True, "redirect_stdout": False, "refresh_per_second": 4}
    with bars.Progress(*columns, console=console, disable=hidden, **options) as bar:
        task = bar.add_task(f"at most {duration(worst_case)}", total=total, completed=stored)
        began, done = time.monotonic(), 0

        def update(rows: Sequence[Mapping]) -> None:
            nonlocal done
            if rows:
                done += len(rows)
                left = min((time.monotonic() - began) / done * (total - stored - done), worst_case)
                last = "{formulation} on {solver}: {status}".format_map(rows[-1])
                bar.update(task, completed=stored + done, description=f"about {duration(left)} left · {last}"[:48])

        yield update
