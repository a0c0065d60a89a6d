"""What the commands that run studies share."""

from typing import TYPE_CHECKING

import click

from optrank.cli.output import say

if TYPE_CHECKING:
    import pandas as pd

    from optrank.study import Study
    from optrank.study.plan import Plan

workers_option = click.option(
    "--workers", type=int, metavar="N", help="Runs at once.  [default: as many as fit on the cores]"
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
retry_option = click.option("--retry", is_flag=True, help="Repeat stored runs that failed or ran out of memory.")


def run_study(study: "Study", retry: bool, kept: bool = True) -> "pd.DataFrame":
    """Run a study, saying how many runs it has to make and, after Ctrl-C, that those finished are kept."""
    from optrank.study.store import RESUME

    try:
        return study.run(retry=retry, on_plan=_announce)
    except KeyboardInterrupt:
        if kept:
            say(RESUME)
        raise


def _announce(plan: "Plan") -> None:
    say(f"Runs: {len(plan.todo):,} to make" + (f", {plan.stored:,} stored already." if plan.stored else "."))
