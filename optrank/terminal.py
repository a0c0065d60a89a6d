"""A live line of progress on standard error, for studies and commands alike."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextmanager
def progress(title: str, total: int | None = None, done: int = 0, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Show the line, if anybody would see it. Yields `update(detail="", advance=0)`."""
    if not (shown and is_watched()):
        yield lambda detail="", advance=0: None
        return

    from rich import progress as bars
    from rich.console import Console
    from rich.table import Column

    columns = [
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        *([bars.BarColumn(15), bars.MofNCompleteColumn()] if total is not None else []),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
    ]
    console = Console(stderr=True)
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, expand=True, refresh_per_second=4
    ) as live:
        task = live.add_task(title, total=total, completed=done, detail="")
        yield lambda detail="", advance=0: live.update(task, detail=detail, advance=advance)
