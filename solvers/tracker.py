"""The best objective and bound so far, their trace, and the user's callback."""

from __future__ import annotations

import time
from collections.abc import Callable
from math import inf
from threading import Event

from optrank.model import Progress, relative_gap

# A gap of 0 cannot be told from rounding error.
_LEAST_GAP = 1e-9


def within(gap: float, objective: float | None, bound: float) -> bool:
    """Whether a bound on a minimum closes the gap."""
    return objective is not None and relative_gap(objective, min(bound, objective)) <= max(gap, _LEAST_GAP)


class Tracker:
    """Takes values of a minimization, and shows them times `sign`."""

    def __init__(self, began: float, sign: float, callback: Callable[[Progress], object] | None, stop: Event) -> None:
        self.began, self.sign, self.callback, self.stop = began, sign, callback, stop
        self.objective: float | None = None
        self.bound = -inf
        self.trace: list[Progress] = []
        self.failure: BaseException | None = None

    def shown(self) -> Progress:
        seconds = time.monotonic() - self.began
        if self.objective is None:
            return Progress(seconds, None, self.sign * self.bound + 0.0)
        return Progress(seconds, self.sign * self.objective + 0.0, self.sign * min(self.bound, self.objective) + 0.0)

    def improve(self, objective: float | None = None, bound: float = -inf) -> None:
        better = objective is not None and (self.objective is None or objective < self.objective)
        if not better and not bound > self.bound:
            return
        self.objective, self.bound = objective if better else self.objective, max(self.bound, float(bound))
        now = self.shown()
        # A search can raise its bound at every node: keep a hundred such steps for each doubling of the time.
        if better or not self.trace or now.seconds > 1.007 * self.trace[-1].seconds + 1e-3:
            self._record(now)

    def conclude(self, objective: float | None, bound: float) -> Progress:
        """End on the final values, which may take back a bound that proved false."""
        if bound < self.bound:
            self.trace = [step._replace(bound=self.sign * min(self.sign * step.bound, bound)) for step in self.trace]
        self.objective, self.bound = objective, float(bound)
        last = self.shown()
        if last[1:] != (self.trace[-1][1:] if self.trace else (None, -self.sign * inf)):
            self._record(last)
        return last

    def _record(self, progress: Progress) -> None:
        self.trace.append(progress)
        if self.callback is not None and self.failure is None:
            try:
                if self.callback(progress):
                    self.stop.set()
            except BaseException as error:  # it must not pass through a solver's C frames
                self.failure = error
                self.stop.set()

    def silent(self) -> Tracker:
        """A tracker for a side problem, whose progress the user does not see."""
        return Tracker(self.began, self.sign, None, self.stop)
