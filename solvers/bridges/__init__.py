"""Exact rewrites of a problem that a backend cannot take into one that it can."""

from .binary_products import BinaryProducts
from .bridge import Bridge
from .epigraph import Epigraphs
from .fixed import FixedVariables
from .indicators import BigM
from .outer_approximation import OuterApproximation
from .permutation import Permutation
from .squares import Squares

# Each is applied, in this order, where it is needed.
REWRITES: tuple[type[Bridge], ...] = (Epigraphs, FixedVariables, BigM, BinaryProducts, Squares)

__all__ = ["REWRITES", "Bridge", "FixedVariables", "OuterApproximation", "Permutation", "Squares"]
