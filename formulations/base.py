"""What every formulation offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, TypeVar

from numpy.typing import ArrayLike

from optrank.model import Model, Result

Solution = TypeVar("Solution")


class Formulation(ABC, Generic[Solution]):
    """A model, and the translation between its variables and the problem's own terms.

    Attributes
    ----------
    model : Model
        Free to edit before it is solved.
    problem : str
        The problem that it solves. Only formulations of one problem share an optimum.
    """

    model: Model
    problem: str

    @abstractmethod
    def read(self, result: Result) -> Solution:
        """The result in the problem's own terms."""

    @abstractmethod
    def start(self, solution: Solution) -> Mapping[str, ArrayLike]:
        """A start for `solve` from a solution that any formulation of the problem has read."""
