"""MPS and LP files, through the solvers' own readers and writers."""

from .reading import read
from .writing import write

__all__ = ["read", "write"]
