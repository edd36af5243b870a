"""Getting at a file's content: compression, pipes and text encodings."""

import bz2
import codecs
import gzip
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from evalreport.common.errors import InputError
from evalreport.common.pipes import BLOCK, blocks
from evalreport.sources import limits

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_hidden(name: str) -> bool:
    """Markers and checksums that Spark, Hadoop and macOS leave beside the data, and notes on it."""
    return any(part.startswith((".", "_", "README")) for part in Path(name).parts)


class Scratch(ExitStack):
    """Temporary files that last as long as the input is being read."""

    _folder: str | None = None

    def write(self, content: Iterable[bytes]) -> Path:
        self._folder = self._folder or self.enter_context(tempfile.TemporaryDirectory(prefix="evalreport-"))
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.writelines(content)
        return Path(file.name)


def _limited(content: Iterable[bytes], name: str, packed: int) -> Iterator[bytes]:
    most = min(limits.UNPACKED_BYTES, max(limits.UNPACKED_FREE_BYTES, packed * limits.UNPACKED_RATIO))
    for block in content:
        if (most := most - len(block)) < 0:
            raise InputError(
                f"{name} unpacks to far more than a table of its size would. Unpack it yourself first."
            )
        yield block


def unpack(path: Path, name: str, scratch: Scratch) -> list[tuple[Path, str]]:
    """The plain files inside, with their names: just this one unless it is compressed."""
    start, size = head(path, 10), path.stat().st_size
    openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
    opener = bz2.open if start[:3] + start[4:] == b"BZh1AY&SY" else None
    try:
        if opener := next((found for magic, found in openers.items() if start.startswith(magic)), opener):
            with opener(path) as file:
                return [(scratch.write(_limited(blocks(file), name, size)), name)]
        if not start.startswith(b"PK\x03\x04"):
            return [(path, name)]
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.is_dir() and not is_hidden(m.filename)]
            unpacked = sum(member.file_size for member in members)
            is_workbook = not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
            most = limits.WHOLE_FILE_BYTES if is_workbook else limits.UNPACKED_BYTES
            if unpacked > min(most, max(limits.UNPACKED_FREE_BYTES, size * limits.UNPACKED_RATIO)):
                raise InputError(
                    f"{name} unpacks to {unpacked:,} bytes, over the limit. Give the table as CSV or Parquet."
                )
            if is_workbook:
                return [(path, name)]
            members.sort(key=lambda member: member.filename)
            return [(scratch.write(blocks(archive.open(m))), f"{name}/{m.filename}") for m in members]
    except (
        EOFError,
        RuntimeError,
        gzip.BadGzipFile,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{name} is truncated, damaged or encrypted ({error}). Write or copy it again."
        ) from None


def _decoded(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as file:
        while text := file.read(BLOCK):
            yield text


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            for block in blocks(file):
                if not block.isascii() or decoder.getstate()[0]:
                    decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _detect_encoding(path: Path) -> str:
    start = head(path, 400)
    if marked := next((encoding for mark, encoding in _BYTE_ORDER_MARKS if start.startswith(mark)), None):
        return marked
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) // 4 > min(even, odd) * 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8" if start.startswith(codecs.BOM_UTF8) or _is_utf8(path) else "cp1252"


def as_utf8(path: Path, name: str, encoding: str | None, scratch: Scratch) -> tuple[Path, list[str]]:
    """A UTF-8 copy of a text file, or the file itself, and a note if its encoding was a guess."""
    used = encoding or _detect_encoding(path)
    checked = not encoding and not head(path, 3).startswith(codecs.BOM_UTF8)
    if used == "utf-8" and (checked or _is_utf8(path)):
        return path, []
    try:
        copy = scratch.write(text.encode() for text in _decoded(path, used))
    except UnicodeError:
        raise InputError(
            f"{name} is not readable as {used} text. If it is text, name its encoding with --encoding; "
            "otherwise it is truncated or in a format that evalreport does not read."
        ) from None
    shown = "Windows-1252" if used == "cp1252" else used.upper()
    return copy, [] if encoding else [f"The text was read as {shown} (--encoding overrides this)."]
