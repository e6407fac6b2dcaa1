"""Progress bars that leave the rest of the user's program alone."""

import threading
import warnings
from functools import cache
from typing import Any


@cache
def _bar_class() -> Any:
    with warnings.catch_warnings(action="ignore"):  # of a notebook that lacks widgets
        from tqdm.auto import tqdm

    # tqdm's own lock is one of multiprocessing's, and making it would fix the start method.
    return type("Bar", (tqdm,), {"_lock": threading.RLock()})


def progress_bar(*items: Any, **settings: Any) -> Any:
    """A bar of tqdm's, with these arguments."""
    return _bar_class()(*items, **settings)
