"""Progress on a terminal, for runs long enough to need it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The command line sets this for its kernel, which cannot see whether a terminal is watching.
SWITCH = "EVALREPORT_PROGRESS"


def wanted() -> bool:
    return os.environ[SWITCH] == "1" if SWITCH in os.environ else sys.stderr.isatty()


@contextmanager
def bar(description: str, total: int | None, unit: str = " rows") -> Iterator[Any]:
    from tqdm import tqdm

    style = {"unit": unit, "unit_scale": unit == " rows", "leave": False, "delay": 1, "mininterval": 0.3}
    with tqdm(desc=description, total=total, disable=not wanted(), **style) as shown:
        yield shown
