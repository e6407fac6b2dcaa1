"""Holding the BLAS to one thread for a while, which is a setting of the whole process."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_HOLDERS: Counter[Any] = Counter()  # how many callers hold each library
_BEFORE: dict[Any, int] = {}  # and its threads before the first of them came


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def blas_threads() -> int:
    """The fewest threads that any BLAS may use now, or 0 if none tells."""
    return min((library.num_threads for library in _libraries()), default=0)


@contextmanager
def one_blas_thread(of: str = "") -> Iterator[None]:
    """Hold each BLAS whose path has this word. The last caller to leave puts its threads back.

    If each put back what it had found, two fits that overlap would leave one thread for good.
    """
    held = [library for library in _libraries() if of in library.filepath]
    with _LOCK:
        for library in held:
            if not _HOLDERS[library]:
                _BEFORE[library] = library.num_threads
                library.set_num_threads(1)
            _HOLDERS[library] += 1
    try:
        yield
    finally:
        with _LOCK:
            for library in held:
                _HOLDERS[library] -= 1
                if not _HOLDERS[library]:
                    library.set_num_threads(_BEFORE[library])


def one_numpy_thread() -> Any:
    """A context for code that uses `@` between a backend's products."""
    return one_blas_thread("numpy")
