"""Making, reusing and freeing SCIP itself, each of which has a way to crash the process."""

from __future__ import annotations

import atexit
import weakref
from collections.abc import Callable
from typing import Any

import pyscipopt
from pyscipopt import SCIP_EVENTTYPE, SCIP_STAGE

_SMALL = 500  # columns and rows
_MOST_IDLE = 8


class _Listener(pyscipopt.Eventhdlr):
    listen: Callable[[bool], None] | None = None  # only during a solve: SCIP also raises events as it frees its tree

    def eventinit(self) -> None:
        self.model.catchEvent(SCIP_EVENTTYPE.BESTSOLFOUND, self)
        self.model.catchEvent(SCIP_EVENTTYPE.DUALBOUNDIMPROVED, self)

    def eventexec(self, event: Any) -> None:
        if self.listen is not None:
            self.listen(event.getType() == SCIP_EVENTTYPE.BESTSOLFOUND)


# Setting up SCIP takes longer than solving a small model, so it is kept for the next one.
_idle: list[tuple[Any, _Listener]] = []
_alive: weakref.WeakSet[Any] = weakref.WeakSet()


class Instance:
    """SCIP with an empty problem and default settings, held for as long as this object lives."""

    def __init__(self) -> None:
        try:
            self.scip, self._listener = _idle.pop()
        except IndexError:
            self.scip, self._listener = pyscipopt.Model(), _Listener()
            self.scip.hideOutput()
            self.scip.includeEventhdlr(self._listener, "optrank", "reports progress")
            _alive.add(self._listener)
        weakref.finalize(self, _release, self.scip, self._listener).atexit = False

    def optimize(self, listen: Callable[[bool], None]) -> None:
        """`listen` hears of each new point (True) and each new bound (False)."""
        self._listener.listen = listen
        try:
            self.scip.optimizeNogil()
        finally:
            self._listener.listen = None

    def interrupt(self) -> None:
        if self.scip.getStage() in (SCIP_STAGE.PRESOLVING, SCIP_STAGE.SOLVING):
            self.scip.interruptSolve()


def _release(scip: Any, listener: _Listener) -> None:
    if listener.model is None:  # freed at exit
        return
    small = scip.getStage() == SCIP_STAGE.PROBLEM and scip.getNVars() + scip.getNConss() < _SMALL
    if not small or len(_idle) >= _MOST_IDLE or any(row.getConshdlrName() != "linear" for row in scip.getConss()):
        scip.free()
        return
    # One by one, because `freeProb` leaves PySCIPOpt with pointers to them, which it later follows.
    for row in scip.getConss():
        scip.delCons(row)
    for column in scip.getVars():
        scip.delVar(column)
    scip.freeProb()
    scip.resetParams()
    scip.createProbBasic()
    _idle.append((scip, listener))


@atexit.register
def _free_all() -> None:
    """Freeing calls the listener, which is too late once Python is shutting down."""
    for listener in list(_alive):
        if listener.listen is None and listener.model is not None:
            listener.model.free()
