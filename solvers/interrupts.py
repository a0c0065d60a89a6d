"""Ctrl-C while a solver runs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Value = TypeVar("Value")
_PATIENCE = 0.5


def interruptibly(work: Callable[[], Value], stop: threading.Event, interrupt: Callable[[], None]) -> Value:
    """Do the work on another thread, because Python hears Ctrl-C only while its main thread is not in a solver.

    A solver that is deaf for the moment is left to end in the background.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Value] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="optrank solver", daemon=True).start()
        while not wait([outcome], 0.1).done:  # an endless wait cannot be interrupted on every system
            pass
    except BaseException:
        stop.set()
        interrupt()
        wait([outcome], _PATIENCE)
        raise
    return outcome.result()
