"""Progress on a terminal, for runs long enough to need it."""

import os
import sys
from typing import Any

# The command line sets this for its kernel, which cannot see whether a terminal is watching.
SWITCH = "EVALREPORT_PROGRESS"


def wanted() -> bool:
    """Whether somebody is watching."""
    if SWITCH in os.environ:
        return os.environ[SWITCH] == "1"
    return sys.stderr.isatty()


def bar(description: str, total: int | None, unit: str = " rows") -> Any:
    """A tqdm bar for a `with` block. It appears after a second, and leaves nothing behind."""
    from tqdm import tqdm

    return tqdm(
        desc=description,
        total=total,
        disable=not wanted(),
        unit=unit,
        unit_scale=unit == " rows",
        leave=False,
        delay=1,
        mininterval=0.3,
    )
