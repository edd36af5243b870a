"""Progress on a terminal, for runs long enough to need it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The command line sets this for its kernel, which cannot see whether a terminal is watching.
SWITCH = "EVALREPORT_PROGRESS"


def wanted() -> bool:
    """Whether somebody is watching."""
    if SWITCH in os.environ:
        return os.environ[SWITCH] == "1"
    return sys.stderr.isatty()


@contextmanager
def bar(description: str, total: int | None, unit: str = " rows") -> Iterator[Any]:
    """A tqdm bar that appears after a second, and leaves nothing behind."""
    from tqdm import tqdm

    with tqdm(
        desc=description,
        total=total,
        disable=not wanted(),
        unit=unit,
        unit_scale=unit == " rows",
        leave=False,
        delay=1,
        mininterval=0.3,
    ) as shown:
        yield shown
