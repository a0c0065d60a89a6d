"""Small random models, and their optima by enumeration with numpy alone.

For a long run: python -m tests.solvers.random_models FIRST_SEED COUNT [SOLVER...]
"""

import sys
from collections import Counter
from itertools import combinations, product

import numpy as np

from optrank import Model, UnsupportedError, available_solvers, solve, sum_squares

KINDS = ("LP", "QP", "MILP", "MIQP", "bilinear", "non-convex", "indicator", "ball")


class Case:
    """Continuous x and integer z, with rows `low <= A x + B z + z' T x <= high`."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)

        def small(*shape, size=3):
            return random.integers(-size, size + 1, shape) * (random.random(shape) < 0.75)

        self.kind = kind = KINDS[seed % len(KINDS)]
        self.n = n = random.choice(4, p=[0.05, 0.2, 0.35, 0.4])
        self.k = k = 0 if kind in ("LP", "QP") else random.integers(kind not in ("non-convex", "ball"), 4)
        m = random.integers(0, 4)
        boxed = kind in ("bilinear", "non-convex", "indicator") or random.random() < 0.3
        self.lower = np.where(boxed | (random.random(n) < 0.6), random.integers(-4, 2, n), -np.inf)
        self.upper = np.where(boxed | (random.random(n) < 0.5), random.integers(1, 6, n), np.inf)
        binary = kind in ("bilinear", "indicator") or random.random() < 0.5
        self.levels = (0, 1) if binary else (-1, 0, 1, 2)
        self.A, self.B, self.T = small(m, n), small(m, k), small(m, k, n) * (kind == "bilinear")
        side, relation = small(m, size=6) / 2, random.choice(4, m, p=[0.4, 0.3, 0.15, 0.15])
        self.low = np.where(relation == 0, -np.inf, side)
        self.high = np.where(relation == 1, np.inf, side + 2 * (relation == 3))
        self.switch = random.integers(0, max(k, 1), m), random.integers(0, 2, m)
        self.c, self.constant = small(n + k) * (random.random() < 0.9), float(small(size=9))
        squares = random.integers(1, 4) if kind in ("QP", "MIQP") or (kind == "ball" and random.random() < 0.5) else 0
        self.F, self.target = small(squares, n + k, size=2), small(squares) / 2
        self.Q = small(n + k, n + k) * (kind == "non-convex")
        if kind == "bilinear":
            self.Q[:n, n:], self.Q[n:, n:] = small(n, k), small(k, k)
        self.centre, self.radius = small(n + k) / 2, random.uniform(0.3, 4)
        self.sign = random.choice([1, -1])

    def model(self):
        m = Model()
        x = m.variable("x", self.n, self.lower, self.upper)
        z = m.variable("z", self.k, self.levels[0], self.levels[-1], "binary" if len(self.levels) == 2 else "integer")
        v = np.concatenate([x, z])
        for i, (which, active) in enumerate(zip(*self.switch, strict=True)):
            row = self.A[i] @ x + self.B[i] @ z + (z @ self.T[i] @ x if self.kind == "bilinear" else 0)
            when = None if self.kind != "indicator" else z[which] if active else 1 - z[which]
            m.constrain(row.between(self.low[i], self.high[i]), when=when)
        if self.kind == "ball":
            m.constrain(sum_squares(v - self.centre) <= self.radius**2)
        objective = self.c @ v + sum_squares(self.F @ v - self.target) + v @ self.Q @ v + self.constant
        (m.minimize if self.sign > 0 else m.maximize)(self.sign * objective)
        return m

    def optimum(self):
        """Of the minimization: inf if infeasible, -inf if unbounded, and None for a ball, which is not enumerated."""
        if self.kind == "ball":
            return None
        near, far = (
            min(self._given(np.array(z), box) for z in product(self.levels, repeat=self.k)) for box in (2e3, 4e3)
        )
        return -np.inf if far < near - 1e-2 else near

    def _given(self, z, box):
        """The least value over x lies at a stationary point of some face: try them all."""
        n, on = self.n, z[self.switch[0]] == self.switch[1] if self.kind == "indicator" else slice(None)
        rows, shift = (self.A + np.einsum("k,mkn->mn", z, self.T))[on], (self.B @ z)[on]
        G = np.vstack([rows, -rows, np.eye(n), -np.eye(n)])
        h = np.r_[
            self.high[on] - shift, shift - self.low[on], np.minimum(self.upper, box), np.minimum(-self.lower, box)
        ]
        G, h = G[h < np.inf], h[h < np.inf]
        whole = 2 * self.F.T @ self.F + self.Q + self.Q.T
        H, g = whole[:n, :n], (self.c - 2 * self.F.T @ self.target)[:n] + whole[:n, n:] @ z
        best = np.inf
        for size in range(n + 1):
            faces = np.array(list(combinations(range(len(h)), size)), int)
            K = np.zeros((len(faces), n + size, n + size))
            K[:, :n, :n], K[:, n:, :n], K[:, :n, n:] = H, G[faces], G[faces].transpose(0, 2, 1)
            regular = abs(np.linalg.det(K)) > 0.5  # the entries are whole numbers
            x = np.linalg.solve(K[regular], np.c_[np.tile(-g, (len(faces), 1)), h[faces]][regular, :, None])[:, :n, 0]
            x = x[(x @ G.T <= h + 1e-8).all(1)]
            v = np.c_[x, np.tile(z, (len(x), 1))]
            values = v @ self.c + ((v @ self.F.T - self.target) ** 2).sum(1) + ((v @ self.Q) * v).sum(1)
            best = min(best, values.min(initial=np.inf) + self.constant)
        return best


def disagreements(seed, solvers, tally=None):
    """What each solver gets wrong on one model."""
    case, found = Case(seed), []
    model, optimum = case.model(), case.optimum()
    for solver in solvers:
        try:
            r = solve(model, solver, time_limit=60, gap=1e-6, permute=seed if seed % 5 == 0 else None)
        except UnsupportedError:
            continue
        value = {"infeasible": np.inf, "unbounded": -np.inf}.get(r.status, r.has_solution and case.sign * r.objective)
        optimum = value if optimum is None else optimum
        slack = 2e-5 * max(1, abs(optimum)) if np.isfinite(optimum) else 0
        if tally is not None:
            tally[solver, str(r.status)] += 1
        if solver == "pyomo:ipopt" and model.statistics()["class"] == "NLP":  # it owes only a point, if it has one
            right = not r.has_solution or (value >= optimum - slack and r.status != "infeasible")
        else:
            right = r.status in ("optimal", "infeasible", "unbounded") and optimum - slack <= value <= optimum + slack
        if not right or case.sign * r.bound > optimum + slack:
            found.append(
                f"seed {seed}, {case.kind}, {solver}: {r.status} {value}, not {optimum}; {r.route} {r.message}"
            )
    return found


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    tally, wrong = Counter(), 0
    for seed in range(first, first + count):
        for line in disagreements(seed, sys.argv[3:] or available_solvers(), tally):
            wrong += 1
            print(line, flush=True)
        if (seed + 1) % 500 == 0:
            print(f"up to seed {seed}: {wrong} disagreements", flush=True)
    print(f"{count} models, {wrong} disagreements", *(f"{key}: {n}" for key, n in sorted(tally.items())), sep="\n")
