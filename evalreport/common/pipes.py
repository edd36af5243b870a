"""Input that can be read only once, and only by the process that it was piped to."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from evalreport.common.errors import InputError

BLOCK = 1 << 20
_SPOOLED = "EVALREPORT_SPOOLED_INPUT"


def blocks(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """The rest of an open file, a block at a time."""
    while block := file.read(BLOCK):
        yield block


def is_pipe(name: str) -> bool:
    """Whether this name stands for input that can be read only once."""
    with suppress(OSError, ValueError):
        return name in ("-", "/dev/stdin") or name.startswith("/dev/fd/") or Path(name).is_fifo()
    return False


def read(name: str) -> Iterator[bytes]:
    """The blocks of a pipe, or of the copy that `spool` made of it."""
    name = json.loads(os.environ.get(_SPOOLED, "{}")).get(name, name)
    if name != "-":
        with Path(name).open("rb") as file:
            yield from blocks(file)
    elif not hasattr(sys.stdin, "buffer") or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe the predictions in, or give their path.")
    else:
        yield from blocks(sys.stdin.buffer)


def spool(names: Iterable[str], folder: Path) -> dict[str, str]:
    """Copy the pipes among these inputs for a kernel to read. Returns the environment that tells it so."""
    copies = {}
    for number, name in enumerate(dict.fromkeys(filter(is_pipe, names))):
        with (folder / f"input-{number}").open("wb") as copy:
            copy.writelines(read(name))
        copies[name] = copy.name
    return {_SPOOLED: json.dumps(copies)}
