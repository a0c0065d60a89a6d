"""Work on the rows of a large array in pieces that fit the cache, on several threads where asked."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

PIECE = 256 * 256  # entries

T = TypeVar("T")
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


def in_pieces(function: Callable[[slice], T], length: int, step: int) -> Iterator[T]:
    """The function's values on consecutive slices. The slices, and so the results, do not depend on the threads."""
    pieces, pool = [slice(start, start + step) for start in range(0, length, step)], _pool.get()
    return pool.map(function, pieces) if pool and len(pieces) > 3 else map(function, pieces)


def for_pieces(action: Callable[[slice], object], length: int, step: int) -> None:
    """As `in_pieces`, for a function that writes its piece of an array."""
    for _ in in_pieces(action, length, step):
        pass


@contextmanager
def cores(threads: int) -> Iterator[None]:
    """Spread pieces over this many threads, with one each for BLAS, whose own would idle through every `exp`."""
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        token = _pool.set(pool if threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def numpy_threads() -> int:
    """The threads that numpy may use: all cores, unless the environment or a parallel search says fewer."""
    return max((library.num_threads for library in _blas().lib_controllers), default=1)


def _blas() -> Any:
    return _libraries("scipy.linalg" in sys.modules)


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them takes longer than a small fit, so look again only once scipy has loaded a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
