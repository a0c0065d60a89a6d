"""Variables, expressions, models and results. Nothing here knows a solver."""

from .constraint import Constraint
from .expression import Expression, Variable
from .functions import concatenate, maximum, minimum, stack, sum_squares
from .model import Model
from .outcome import Call, Outcome
from .problem import Problem, Products
from .result import Result
from .status import Progress, Status, relative_gap

__all__ = [
    "Call",
    "Constraint",
    "Expression",
    "Model",
    "Outcome",
    "Problem",
    "Products",
    "Progress",
    "Result",
    "Status",
    "Variable",
    "concatenate",
    "maximum",
    "minimum",
    "relative_gap",
    "stack",
    "sum_squares",
]
