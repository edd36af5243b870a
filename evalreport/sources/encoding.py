"""Text files in UTF-8, whatever they were written in."""

import codecs
import math
from collections.abc import Iterator
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.common.pipes import BLOCK, blocks
from evalreport.sources.unpacking import Scratch, head

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def as_utf8(path: Path, name: str, encoding: str | None, scratch: Scratch) -> tuple[Path, list[str]]:
    """A UTF-8 copy of a text file, or the file itself, and a note if its encoding was a guess."""
    used = encoding or _unicode_encoding(path) or "utf-8"
    if used == "utf-8" and _is_utf8(path):
        return path, []
    if used == "utf-8" and not encoding and head(path, 3) != codecs.BOM_UTF8:
        used = "cp1252"
    try:
        copy = scratch.write(_transcoded(path, used))
    except UnicodeError:
        raise InputError(
            f"{name} is not readable as {used} text. If it is text, name its encoding with --encoding; "
            "otherwise it is truncated or in a format that evalreport does not read."
        ) from None
    if encoding:
        return copy, []
    shown = "Windows-1252" if used == "cp1252" else used.upper()
    return copy, [f"The text was read as {shown} (--encoding overrides this)."]


def _unicode_encoding(path: Path) -> str | None:
    """Which form of Unicode a file with zero bytes is in.

    The library is not asked about other files, since it takes some tables in Windows-1252 for UTF-16.
    Its threshold is lifted, since it takes a table of digits and signs for noise.
    """
    start = head(path, 400)
    if b"\0" not in start:
        return None
    from charset_normalizer import from_bytes

    match = from_bytes(start[:128], cp_isolation=_UNICODE, threshold=math.inf).best()
    if match is None:
        return None
    return codecs.lookup(match.encoding).name


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            for block in blocks(file):
                unfinished_character, _ = decoder.getstate()
                if unfinished_character or not block.isascii():
                    decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _transcoded(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open(encoding=encoding, newline="") as file:
        while text := file.read(BLOCK):
            yield text.encode()
