"""Fixed variables as the numbers that they are.

A product with a fixed factor is linear, and a fixed integer is no longer a choice. So a model whose binaries
are all fixed goes to any continuous solver, and has duals.
"""

import numpy as np

from optrank.model import Problem
from optrank.model.problem import Indicators

from ..backend import Backend
from .bridge import Bridge, with_terms, without_products


class FixedVariables(Bridge):
    name = "fixed variables as constants"

    @classmethod
    def helps(cls, problem: Problem) -> bool:
        if not (problem.has_integers or problem.quadratic or problem.products or problem.indicators):
            return False
        fixed = problem.lower == problem.upper
        if not fixed.any():
            return False
        factors = (*problem.quadratic[1:3], *problem.products[1:3], problem.indicators.column)
        return (problem.has_integers and fixed[problem.integer].all()) or any(fixed[k].any() for k in factors)

    @classmethod
    def needed(cls, problem: Problem, backend: type[Backend]) -> bool:
        return cls.helps(problem)

    def rewritten(self, source: Problem) -> Problem:
        fixed, forms, switches = source.lower == source.upper, source.forms, source.indicators
        linear = fixed[forms.first] | fixed[forms.second]
        constant = np.where(fixed[forms.first], forms.first, forms.second)[linear]
        variable = (forms.first + forms.second)[linear] - constant
        problem = with_terms(source, forms.row[linear], variable, forms.value[linear] * source.lower[constant])
        decided = fixed[switches.column] & np.isin(source.lower[switches.column], (0, 1))
        lower, upper = source.row_lower.copy(), source.row_upper.copy()
        off = switches.row[decided & (source.lower[switches.column] != switches.active)]
        lower[off], upper[off] = -np.inf, np.inf
        return without_products(problem, linear).but(
            integer=source.integer & ~fixed,
            row_lower=lower,
            row_upper=upper,
            indicators=Indicators(*(field[~decided] for field in switches)),
        )
