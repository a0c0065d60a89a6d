"""The exact optimum of the ranking LP, without listing its pairs.

Newton's method minimizes the objective with its hinges smoothed over a shrinking width, on the points in use and some
that price out. Every iterate gives an objective, and its smoothed multipliers give a bound. Once few pairs are near the
margin, the LP over those alone goes to a solver. With very many pairs, the bound meets the objective before that.
"""

from contextlib import suppress
from math import inf

import numpy as np
from numpy.typing import NDArray
from psutil import virtual_memory

from optrank.errors import TooLargeError
from optrank.formulations.ranking import RankingProblem
from optrank.formulations.ranking.band import BandLP
from optrank.formulations.ranking.pairs import Band
from optrank.model import Outcome, Status
from optrank.ranking.newton import Newton, entering
from optrank.ranking.prices import Prices
from optrank.solvers import LoadedModel, Run

COLD_WIDTH, FINE_WIDTH, WARM_WIDTH, LEAST_WIDTH, SHRINK = 6.0, 0.1, 0.035, 1e-10, 5
FIRST_STEPS, PATIENCE = 4, 100  # at the cold width, which only gives a start; at any other
WARM_STEPS, FAR = 4, 3  # a warm start has failed if after so many steps a price is above this
MOST_PAIRS = 2000  # in a routine LP, which the smallest solver licences allow
STEP_COST = 5  # a step's time for each entry of its columns, in kernel evaluations


def generate(
    problem: RankingProblem, run: Run, prices: Prices, start: NDArray | None = None
) -> tuple[NDArray, Outcome]:
    """The best `α` found by the time that the run's gap is met or it is stopped, and how good it is."""
    generation = Generation(problem, run, prices, start)
    status = generation.solve()
    return generation.best, run.finish(problem.name, status)


class Generation:
    """One solve. It tells the run of every better objective and bound."""

    def __init__(self, problem: RankingProblem, run: Run, prices: Prices, start: NDArray | None) -> None:
        self.problem, self.run, self.prices = problem, run, prices
        self.gap = max(1e-6 if run.gap is None else run.gap, 1e-9)
        self.best, self.least = np.zeros(len(problem)), inf
        self.effort = 0  # since the last proof, in kernel evaluations
        self.offer(self.best, problem.objective(self.best))
        run.improve(bound=0.0)
        prices.rescale(problem.C)
        self.newton = newton = Newton(problem, self.best if start is None else start, COLD_WIDTH)
        self.warm = start is not None  # until the width first shrinks
        if self.warm:  # as narrow as leaves many pairs in the band for each point in use
            newton.resize(WARM_WIDTH)
            while len(newton.band) < 150 * len(newton.work) and newton.width < 1:
                newton.resize(2 * newton.width)
            self.reweigh()

    @property
    def tolerance(self) -> float:
        return self.gap * max(1, self.least)

    def solve(self) -> Status | None:
        """Step until the run ends. Returns a status if the run cannot tell why it did."""
        newton, run, steps, earlier = self.newton, self.run, 0, self.least
        while True:
            self.offer(newton.alpha, newton.objective)
            if run.closed or run.stopped or newton.width < LEAST_WIDTH:
                return None
            prices, stuck = self.estimates(), steps >= PATIENCE
            if stuck or self.least - self.problem.bound(newton.u, prices) <= self.tolerance:
                prices = self.certify(newton.u, prices)
            elif self.settled(prices):
                prices = self.certify(newton.u, prices, inf if run.remaining < 3 * run.seconds else self.effort)
            if run.closed or stuck or self.settled(prices) or (newton.width == COLD_WIDTH and steps == FIRST_STEPS):
                self.finish(prices, stuck)
                if run.closed or run.stopped:
                    return None
                # A narrower width would only slow a descent that still gains more than this one costs.
                if not stuck or earlier - self.least < max(newton.smoothing, 10 * self.tolerance):
                    self.narrow()
                steps, earlier = 0, self.least
                if newton.width < FINE_WIDTH and newton.turns > 1:
                    self.reweigh()
                    continue
                prices = self.estimates()
            elif self.warm and steps >= WARM_STEPS and newton.width < 1 and prices.max() > FAR:
                newton.resize(SHRINK * newton.width)  # the start was too far off for so narrow a width
                prices, steps = self.estimates(), WARM_STEPS // 2
            new = entering(self.problem, newton.alpha, prices)
            entries = len(prices) * (newton.used + len(new))
            if entries > 1e7 and 32 * entries > virtual_memory().available:
                return Status.MEMORY_LIMIT
            exact, steps = self.step(new), steps + 1
            self.prices.learn(newton.work, exact)

    def step(self, new: NDArray) -> NDArray:
        """One of Newton's steps, counted as effort. Returns the prices of its points before it."""
        exact = self.newton.step(new, self.gap / 5)
        self.effort += STEP_COST * len(self.problem) * len(exact)
        return exact

    def reweigh(self) -> None:
        """Step over the points in use alone. After a new `C` or a fine width, prices say little until they have."""
        self.step(np.empty(0, np.intp))

    def offer(self, alpha: NDArray, objective: float) -> None:
        if objective < self.least:
            self.best, self.least = alpha.copy(), objective
            self.run.improve(objective=objective)

    def estimates(self) -> NDArray:
        """Prices at the iterate: exact for the points of its last step, and estimated for the others."""
        prices, work = self.prices.estimate(self.newton.u), self.newton.work
        prices[work] = self.newton.prices()
        self.prices.learn(work, prices[work])
        return prices

    def certify(self, u: NDArray, estimates: NDArray, budget: float = inf) -> NDArray:
        """Prove a bound from `u`, within a budget of kernel evaluations. Returns the best prices known."""
        prices = self.prices.prove(u, budget, lambda: self.run.stopped)
        if prices is None:
            return estimates
        self.run.improve(bound=self.problem.bound(u, prices))
        self.effort = 0
        return prices

    def settled(self, prices: NDArray) -> bool:
        """Whether it is the width that keeps the gap open, so that more steps at this one would gain little."""
        newton = self.newton
        off_price = newton.alpha @ np.abs(1 - prices)
        return prices.max() < 1 + max(newton.width, 0.3) and newton.smoothing > max(0.8 * self.tolerance, off_price / 2)

    def narrow(self) -> None:
        """Shrink the width, by no more than the gap needs. While the band is crowded, the gap falls as its square."""
        newton, self.warm = self.newton, False
        crowded = len(newton.band) > 30 * newton.used
        needed = (4 * max(newton.smoothing, 0) / self.tolerance) ** (0.5 if crowded else 1)
        newton.resize(newton.width / min(max(needed, 2), SHRINK), predicting=newton.width < 0.5)

    def finish(self, prices: NDArray, stuck: bool) -> None:
        """Solve the LP over the pairs near the margin, if that is worth its time."""
        newton, run = self.newton, self.run
        band, used = newton.pairs.band(1.2 * newton.width), newton.used
        pairs, entries = len(band), len(band) * used
        if stuck:
            worthwhile = entries <= 2_000_000
        elif run.closed:  # a small LP still turns a close answer into a vertex
            worthwhile = self.gap <= 1e-6 and not run.calls and pairs <= MOST_PAIRS and entries <= 30_000
        else:  # it should cost no more than the steps that it saves, which grow with the points
            n = len(prices)
            worthwhile = pairs <= min(4 * used + 300 + n / 5, MOST_PAIRS) and entries <= 20_000 + n * used / 4
        if pairs and worthwhile:
            with suppress(TooLargeError):  # a refusal must not cost the model found so far
                self.solve_band(band, prices)

    def solve_band(self, band: Band, prices: NDArray) -> None:
        """Start with the price rows of the dearest points, and add those that the answer violates."""
        run, used = self.run, self.newton.used
        with run.building():
            lp = BandLP(self.problem, band)
        loaded, listed = LoadedModel(lp.model, run.solver), self.newton.alpha > 0
        listed[np.argsort(-prices)[: used + used // 4 + 10]] = True
        new = np.flatnonzero(listed)
        while len(new) and not run.stopped:
            with run.building():
                lp.limit_prices(new)
            result = run.solve(loaded, purpose="finish", gap=None, threads=1)
            if result.status not in (Status.OPTIMAL, Status.LOCAL_OPTIMUM):
                return
            alpha = self.problem.pruned(lp.alpha(result), self.gap / 5)
            self.offer(alpha, self.problem.objective(alpha))
            prices = self.certify(lp.flows(result), prices)
            new = np.flatnonzero((prices > 1 + self.gap / 10) & ~listed)
            new = new[np.argsort(-prices[new])[:50]]
            listed[new] = True
