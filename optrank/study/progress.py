"""A study's live progress on standard error."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from optrank.study.plan import Plan
from optrank.terminal import progress


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


@contextmanager
def live(plan: Plan, show: bool) -> Iterator[Callable[[Sequence[Mapping]], None]]:
    """Yield a function to call with finished rows. Nothing is shown unless a terminal or a notebook is there."""
    worst_case, began, done = plan.worst_case, time.monotonic(), 0
    with progress("Runs", len(plan.trials), plan.stored, shown=show) as update:
        update(f"at most {duration(worst_case)}")

        def finished(rows: Sequence[Mapping]) -> None:
            nonlocal done
            done += len(rows)
            left = min((time.monotonic() - began) / done * (len(plan.todo) - done), worst_case)
            last = "{formulation} on {solver}: {status}".format_map(rows[-1])
            update(f"about {duration(left)} left · {last}", advance=len(rows))

        yield finished
