"""Small models with known optima, and backends that misbehave."""

import os
import signal
import time
from itertools import product

import numpy as np

from optrank import Model, Status
from optrank.solvers import Answer
from optrank.solvers.highs import Highs


def items(seed, n=8):
    """Values and weights."""
    return dict(zip(("values", "weights"), np.random.default_rng(seed).integers(5, 40, (2, n)), strict=True))


def knapsack(data, share=0.5):
    m = Model()
    take = m.variable("take", len(data["values"]), kind="binary")
    m.constrain("capacity", data["weights"] @ take <= share * data["weights"].sum())
    m.maximize(data["values"] @ take)
    return m


def relaxed(data, share=0.5):
    return knapsack(data, share).relaxed()


def best_knapsack(data, share=0.5):
    choices = np.array(list(product([0, 1], repeat=len(data["values"]))))
    return (choices @ data["values"])[choices @ data["weights"] <= share * data["weights"].sum()].max()


def at_least(value):
    """A model whose optimum is the value."""
    m = Model()
    x = m.variable("x", lower=0, upper=1e6)
    m.constrain("floor", x >= value)
    m.minimize(x)
    return m


class Crashing(Highs):
    name = "crashing"

    def solve(self, task):
        task.log("about to crash\n")
        os.kill(os.getpid(), signal.SIGSEGV)


class Hanging(Highs):
    name = "hanging"

    def solve(self, task):
        task.report(np.zeros(self.problem.n_columns), -np.inf)
        time.sleep(600)


class Hungry(Highs):
    name = "hungry"

    def solve(self, task):
        held = []
        for _ in range(150):
            held.append(np.ones(2_000_000))
            time.sleep(0.002)
        return super().solve(task)


class Lying(Highs):
    """Calls the empty knapsack optimal, which no check of that one answer can refute."""

    name = "lying"

    def solve(self, task):
        return Answer(Status.OPTIMAL, np.zeros(self.problem.n_columns), 0.0)
