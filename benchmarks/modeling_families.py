"""Four families of models, each written for optrank, as plain arrays, and for linopy, CVXPY and PyOptInterface.

`size` is about the number of variables or, for the portfolio, of entries in its covariance matrix.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Arrays(NamedTuple):
    """Minimize `cost @ x + ½ x' H x` over `0 <= x <= upper`, with the rows given in CSR form."""

    cost: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    row_lower: np.ndarray
    row_upper: np.ndarray
    hessian: tuple | None = None  # its upper triangle by rows


def offsets(*runs):
    return np.r_[0, np.repeat([width for _, width in runs], [count for count, _ in runs]).cumsum()].astype(np.int32)


class Transportation:
    def __init__(self, size):
        random, self.n = np.random.default_rng(0), round(size**0.5)
        self.cost, self.demand = random.random((self.n, self.n)), random.random(self.n)
        self.supply = 1 + random.random(self.n)

    def optrank(self, m):
        x = m.variable("x", self.cost.shape, lower=0)
        m.constrain(x.sum(axis=1) <= self.supply)
        m.constrain(x.sum(axis=0) >= self.demand)
        m.minimize((self.cost * x).sum())

    def arrays(self):
        n, far = self.n, np.full(self.n, np.inf)
        x = np.arange(n * n, dtype=np.int32).reshape(n, n)
        rows = offsets((2 * n, n)), np.concatenate([x.ravel(), x.T.ravel()]), np.ones(2 * n * n)
        sides = np.concatenate([-far, self.demand]), np.concatenate([self.supply, far])
        return Arrays(self.cost.ravel(), np.full(n * n, np.inf), np.zeros(n * n, np.int32), *rows, *sides)

    def linopy(self, m, labelled):
        cost = labelled(self.cost, "ij")
        x = m.add_variables(lower=0, coords=cost.coords)
        m.add_constraints(x.sum("j") <= labelled(self.supply, "i"))
        m.add_constraints(x.sum("i") >= labelled(self.demand, "j"))
        m.add_objective((cost * x).sum())

    def cvxpy(self, cp):
        x = cp.Variable(self.cost.shape, nonneg=True)
        return cp.sum(cp.multiply(self.cost, x)), [x.sum(axis=1) <= self.supply, x.sum(axis=0) >= self.demand]

    def pyoptinterface(self, m, poi):
        x = m.add_m_variables(self.cost.shape, lb=0)
        for row, supply in zip(x, self.supply, strict=True):
            m.add_linear_constraint(poi.quicksum(row), poi.Leq, supply)
        for column, demand in zip(x.T, self.demand, strict=True):
            m.add_linear_constraint(poi.quicksum(column), poi.Geq, demand)
        m.set_objective(affine(poi, self.cost, x))


class FacilityLocation:
    def __init__(self, size):
        random, self.n = np.random.default_rng(0), round(size**0.5)
        self.cost, self.rent = random.random((self.n, self.n)), random.random(self.n)

    def optrank(self, m):
        x, y = m.variable("x", self.cost.shape, lower=0), m.variable("y", self.n, kind="binary")
        m.constrain(x.sum(axis=1) == 1)
        m.constrain(x <= y)
        m.minimize((self.cost * x).sum() + self.rent @ y)

    def arrays(self):
        n, k = self.n, self.n**2
        x, y = np.arange(k, dtype=np.int32), np.arange(k, k + n, dtype=np.int32)
        indices = np.concatenate([x, np.stack([x, np.tile(y, n)], 1).ravel()])
        rows = offsets((n, n), (k, 2)), indices, np.concatenate([np.ones(k), np.tile([1.0, -1.0], k)])
        sides = np.repeat([1, -np.inf], [n, k]), np.repeat([1.0, 0.0], [n, k])
        cost = np.concatenate([self.cost.ravel(), self.rent])
        return Arrays(cost, np.repeat([np.inf, 1], [k, n]), np.repeat(np.int32([0, 1]), [k, n]), *rows, *sides)

    def linopy(self, m, labelled):
        cost, rent = labelled(self.cost, "ij"), labelled(self.rent, "j")
        x, y = m.add_variables(lower=0, coords=cost.coords), m.add_variables(binary=True, coords=rent.coords)
        m.add_constraints(x.sum("j") == 1)
        m.add_constraints(x - y <= 0)
        m.add_objective((cost * x).sum() + (rent * y).sum())

    def cvxpy(self, cp):
        x, y = cp.Variable(self.cost.shape, nonneg=True), cp.Variable((1, self.n), boolean=True)
        return cp.sum(cp.multiply(self.cost, x)) + cp.sum(y @ self.rent), [x.sum(axis=1) == 1, x <= y]

    def pyoptinterface(self, m, poi):
        x, y = m.add_m_variables(self.cost.shape, lb=0), m.add_m_variables(self.n, domain=poi.VariableDomain.Binary)
        for row in x:
            m.add_linear_constraint(poi.quicksum(row), poi.Eq, 1)
            for share, is_open in zip(row, y, strict=True):
                m.add_linear_constraint(share - is_open, poi.Leq, 0)
        m.set_objective(affine(poi, np.r_[self.cost.ravel(), self.rent], np.r_[x.ravel(), y]))


class Schedule:
    """Each job starts once and runs for three periods, and a period has room for only so many."""

    def __init__(self, size):
        self.n = round(size**0.5)
        self.cost = np.random.default_rng(0).random((self.n, self.n))

    def optrank(self, m):
        x = m.variable("x", self.cost.shape, kind="binary")
        starts = x.sum(axis=0)
        m.constrain(x.sum(axis=1) == 1)
        m.constrain(starts[2:] + starts[1:-1] + starts[:-2] <= 4)
        m.minimize((self.cost * x).sum())

    def arrays(self):
        n, k = self.n, self.n**2
        x = np.arange(k, dtype=np.int32).reshape(n, n)
        indices = np.concatenate([x.ravel(), np.concatenate([x.T[2:], x.T[1:-1], x.T[:-2]], 1).ravel()])
        sides = np.repeat([1, -np.inf], [n, n - 2]), np.repeat([1.0, 4.0], [n, n - 2])
        rows = offsets((n, n), (n - 2, 3 * n)), indices, np.ones(len(indices))
        return Arrays(self.cost.ravel(), np.ones(k), np.ones(k, np.int32), *rows, *sides)

    def linopy(self, m, labelled):
        cost = labelled(self.cost, "jt")
        x = m.add_variables(binary=True, coords=cost.coords)
        m.add_constraints(x.sum("t") == 1)
        m.add_constraints((x + x.shift(t=1) + x.shift(t=2)).sum("j").isel(t=slice(2, None)) <= 4)
        m.add_objective((cost * x).sum())

    def cvxpy(self, cp):
        x = cp.Variable(self.cost.shape, boolean=True)
        starts = x.sum(axis=0)
        return cp.sum(cp.multiply(self.cost, x)), [x.sum(axis=1) == 1, starts[2:] + starts[1:-1] + starts[:-2] <= 4]

    def pyoptinterface(self, m, poi):
        x = m.add_m_variables(self.cost.shape, domain=poi.VariableDomain.Binary)
        for row in x:
            m.add_linear_constraint(poi.quicksum(row), poi.Eq, 1)
        for t in range(2, self.n):
            m.add_linear_constraint(poi.quicksum(x[:, t - 2 : t + 1].ravel()), poi.Leq, 4)
        m.set_objective(affine(poi, self.cost, x))


class Portfolio:
    def __init__(self, size):
        random, self.n = np.random.default_rng(0), round(size**0.5)
        returns = random.normal(size=(2 * self.n, self.n))
        self.risk, self.gain = returns.T @ returns / self.n, random.random(self.n)

    def optrank(self, m):
        x = m.variable("x", self.n, lower=0)
        m.constrain(x.sum() == 1)
        m.minimize(x @ self.risk @ x - self.gain @ x)

    def arrays(self):
        n, upper = self.n, sp.csr_array(np.triu(2 * self.risk))
        row = offsets((1, n)), np.arange(n, dtype=np.int32), np.ones(n), np.ones(1), np.ones(1)
        return Arrays(
            -self.gain, np.full(n, np.inf), np.zeros(n, np.int32), *row, (upper.indptr, upper.indices, upper.data)
        )

    def linopy(self, m, labelled):
        gain = labelled(self.gain, "i")
        x = m.add_variables(lower=0, coords=gain.coords)
        m.add_constraints(x.sum() == 1)
        m.add_objective((x * (labelled(self.risk, "ij") * x.to_linexpr().rename(i="j"))).sum() - (gain * x).sum())

    def cvxpy(self, cp):
        x = cp.Variable(self.n, nonneg=True)
        return cp.quad_form(x, self.risk, assume_PSD=True) - self.gain @ x, [x.sum() == 1]

    def pyoptinterface(self, m, poi):
        x, (i, j) = m.add_m_variables(self.n, lb=0), np.triu_indices(self.n)
        m.add_linear_constraint(poi.quicksum(x), poi.Eq, 1)
        weights = (self.risk[i, j] * (2 - (i == j))).tolist()
        m.set_objective(poi.ScalarQuadraticFunction(weights, i.tolist(), j.tolist(), affine(poi, -self.gain, x)))


def affine(poi, weights, variables):
    return poi.ScalarAffineFunction(weights.ravel().tolist(), [x.index for x in variables.ravel()])


FAMILIES = (Transportation, FacilityLocation, Schedule, Portfolio)
