"""A text file in blocks of whole lines, which can be parsed in parallel."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalreport.common.errors import InputError
from evalreport.sources import limits

BLOCK_BYTES = 8 << 20


class Block(NamedTuple):
    """Whole lines, and where in the file they start."""

    offset: int
    content: bytes


def line_blocks(path: Path, name: str, start: int = 0, size: int = 0) -> Iterator[Block]:
    """Pieces of a file of about `size` bytes, each ending at the end of a line."""
    size = size or BLOCK_BYTES
    with path.open("rb") as file:
        file.seek(start)
        while content := file.read(size):
            while not content.endswith(b"\n") and (more := file.readline(1 << 16)):
                content += more
                end = content.rfind(b"\r", size, -1) + 1
                if end and content[end] != ord("\n"):  # a carriage return alone ends a line too
                    content = content[:end]
                    break
                if len(content) > size + limits.LINE_BYTES:
                    raise InputError(
                        f"{name} has a line over {limits.LINE_BYTES >> 20} MB long. Is it a table?"
                    )
            yield Block(start, content)
            start += len(content)
            file.seek(start)


def first_block(path: Path, name: str, size: int = 1 << 20) -> Block:
    """The first lines of a file."""
    return next(line_blocks(path, name, size=size), Block(0, b""))


def lines_before(path: Path, offset: int) -> int:
    """How many lines end before this byte."""
    lines = 0
    for block in line_blocks(path, path.name):
        if block.offset >= offset:
            break
        content = block.content[: offset - block.offset]
        lines += content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    return lines
