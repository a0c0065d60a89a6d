"""What optrank raises. An outcome of solving is a status, never one of these."""

from collections.abc import Iterable
from difflib import get_close_matches


class OptrankError(Exception):
    """The base of every error that a wrong model, option, name or file causes."""


class ModelError(OptrankError, ValueError):
    """A model is written wrongly."""


class OptionError(OptrankError, ValueError):
    """An option, a parameter or a name is unknown or out of range."""


class DataError(OptrankError, ValueError):
    """A table or a file cannot be used as it is."""


class UnsupportedError(OptrankError):
    """A refusal: the model is sound, but this solver or method cannot take it."""


class TooLargeError(UnsupportedError):
    """A refusal for size: the model would not fit in memory, or is past a licence's limit."""


class SolverUnavailableError(UnsupportedError):
    """A refusal because the solver is not installed or has no licence."""


class NoSolutionError(OptrankError):
    """A value was read from a result that does not hold it."""


class OptrankWarning(UserWarning):
    """Something that the user should know about an answer that is otherwise right."""


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a name that is not among the known ones, with the nearest as a hint."""
    names = [str(entry) for entry in known]
    hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(str(name), names, 1))
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"Unknown {kind} {name!r}.{hint} Known: {listed or 'none'}."
