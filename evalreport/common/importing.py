"""Imports are most of a small run's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports(*unneeded: str) -> Iterator[None]:
    """Import without collecting garbage, and as if these optional packages were not installed.

    Only for a process of our own: what exists by the end is never collected.
    """
    hidden = [name for name in unneeded if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
