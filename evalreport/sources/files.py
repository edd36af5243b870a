"""The files that a path, a folder or a glob stands for."""

import glob
import hashlib
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import cached_property, partial
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from evalreport.common.errors import InputError, did_you_mean
from evalreport.common.files import temporary_folder
from evalreport.common.pipes import blocks
from evalreport.common.stores import Stored, located
from evalreport.sources.cells import UNPACKED_BYTES, UNPACKED_FREE_BYTES, UNPACKED_RATIO, WHOLE_FILE_BYTES

# --- Delta, Iceberg and Hudi tables, whose folders also hold files that the table no longer contains.

# What each format keeps in the table's own folder, as a glob.
_LOGS = {"Delta": "_delta_log/*", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie/*"}


def refuse_managed_table(name: str, folders: Iterable[str], holds: Callable[[str, str], bool]) -> None:
    """Refuse data files under these folders if one is a table's. `holds` tries a glob in a folder."""
    for folder in folders:
        for kind, log in _LOGS.items():
            if holds(folder, log):
                advice = (
                    "Load the table with its own library or Spark and pass that to evaluate(), "
                    "or export it as Parquet to another folder."
                )
                if kind == "Delta":
                    advice = f"If it is on this machine, give its own folder, and use --where. {advice}"
                raise InputError(
                    f"{name} holds files of a table in the {kind} format, and only its log says which of "
                    f"them are current. {advice}"
                )


_TABLE_SUFFIXES = (".parquet", ".orc", ".avro")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class NamedFile(NamedTuple):
    """A file, and what messages call it. The two differ for a temporary copy."""

    path: Path
    name: str


def is_hidden(name: str) -> bool:
    """Return whether this is a README, or a marker that Spark, Hadoop or macOS left beside the data."""
    return any(part.startswith((".", "_", "README")) for part in Path(name).parts)


def find_files(given: str) -> list[NamedFile]:
    """The files to read, in order. There is at least one."""
    path = Path(given).expanduser()
    if path.is_file():
        return [NamedFile(path, path.name)]
    if path.is_dir():
        found = [file for file in path.rglob("*") if not is_hidden(str(file.relative_to(path)))]
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = [file for file in matches if not is_hidden(file.name)]
    files = sorted(file for file in found if file.is_file())
    if not files:
        raise _nothing_found(given, path)
    data_files = [file.absolute() for file in files if file.suffix in _TABLE_SUFFIXES]
    folders = {str(folder) for file in data_files for folder in file.parents}
    refuse_managed_table(given, sorted(folders | {str(path)}), _holds)
    return [NamedFile(file, str(file)) for file in files]


def downloaded(given: str, scratch: "Scratch") -> str:
    """Copy a store's file, folder or glob to this machine, and return what stands for it here."""
    stored = located(given)
    assert isinstance(stored, Stored)
    with stored.opened() as (store, key):
        # `find` and `glob` would take a store that is down for an empty one.
        with suppress(FileNotFoundError):
            store.ls(re.split(r"/[^/]*[*?[]", key)[0])
        keys = store.glob(key) if glob.has_magic(key) else [key]
        keys = [found for each in keys for found in store.find(each) if not found.endswith("/")]
        if not keys:
            raise InputError(f"There is no file {given}. Check the address.")
        if keys != [key] and any(found.endswith(_TABLE_SUFFIXES) for found in keys):
            above = [str(folder) for folder in PurePosixPath(key).parents if not glob.has_magic(str(folder))]
            refuse_managed_table(given, above[:-1], lambda folder, log: bool(store.glob(f"{folder}/{log}")))
        home = Path(tempfile.mkdtemp(dir=scratch.folder))

        def here(name: str) -> Path:
            return home.joinpath(*(part for part in re.split(r"[/\\:]", name) if part != ".."))

        for found in keys:
            here(found).parent.mkdir(parents=True, exist_ok=True)
            store.get_file(found, str(here(found)))
    return str(here(key))


def _holds(folder: str, pattern: str) -> bool:
    return bool(glob.glob(pattern, root_dir=folder))  # noqa: PTH207


def _nothing_found(given: str, path: Path) -> InputError:
    if path.is_dir():
        return InputError(f"The folder {given} holds no files. Check the path.")
    hint = ""
    if path.parent.is_dir():
        hint = did_you_mean(path.name, [file.name for file in path.parent.iterdir()], cutoff=0.8)
    return InputError(f"There is no file {given}. Check the path.{hint}")


def partition_values(name: str, stored_columns: Collection[str]) -> dict[str, str]:
    """The constant columns that a file's folders give it, as in `month=3/`."""
    values = {}
    for folder in Path(name).parent.parts:
        key, _, text = unquote(folder).partition("=")
        if "=" in folder and key not in stored_columns:
            values[key] = "" if text == _HIVE_NULL else text
    return values


def sha256(files: Sequence[NamedFile]) -> str | None:
    """Return the SHA-256 of the files' bytes, end to end."""
    if not files:
        return None
    digest = hashlib.sha256()
    for file in files:
        with file.path.open("rb") as content:
            for block in blocks(content):
                digest.update(block)
    return digest.hexdigest()


# --- Getting at the plain files inside compressed ones.

ZIP_SIGNATURE = b"PK\x03\x04"
_COMPRESSED = re.compile(rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh.1AY&SY)|(?P<xz>\xfd7zXZ)|(?P<zst>\x28\xb5\x2f\xfd)")
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


class Scratch(ExitStack):
    """Temporary files that last as long as the input is being read."""

    @cached_property
    def folder(self) -> Path:
        """Return the folder of the files, which is made on first use."""
        return self.enter_context(temporary_folder())

    def write(self, content: Iterable[bytes]) -> Path:
        """A new temporary file with this content."""
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            file.writelines(content)
        return Path(file.name)


def head(path: Path, size: int) -> bytes:
    """A file's first bytes."""
    with path.open("rb") as file:
        return file.read(size)


def unpack(file: NamedFile, scratch: Scratch) -> list[NamedFile]:
    """The plain files inside: just this one unless it is compressed."""
    start = head(file.path, 10)
    if signature := _COMPRESSED.match(start):
        content = _within_limit(_decompressed(file, signature.lastgroup), file)
        return [NamedFile(scratch.write(content), file.name)]
    if not start.startswith(ZIP_SIGNATURE):
        return [file]
    try:
        return _unzip(file, scratch)
    except (EOFError, OSError, RuntimeError, LZMAError, zipfile.BadZipFile, zlib.error) as error:
        # A number shows that the fault is the system's. bzip2's errors have none.
        if isinstance(error, OSError) and error.errno:
            raise
        raise _damaged(file, error) from None


def _decompressed(file: NamedFile, compression: str | None) -> Iterator[bytes]:
    from xopen import xopen

    try:
        with xopen(file.path, "rb", threads=0, format=compression) as content:
            yield from blocks(content)
    except Exception as error:  # each codec has errors of its own
        raise _damaged(file, error) from None


def _within_limit(content: Iterable[bytes], packed: NamedFile) -> Iterator[bytes]:
    room = _most_unpacked_bytes(packed, UNPACKED_BYTES)
    for block in content:
        room -= len(block)
        if room < 0:
            raise InputError(
                f"{packed.name} unpacks to far more than a table of its size would. Unpack it yourself first."
            )
        yield block


def _unzip(file: NamedFile, scratch: Scratch) -> list[NamedFile]:
    """The archive's members. A workbook is an archive too, and stays whole."""
    with zipfile.ZipFile(file.path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not is_hidden(m.filename)]
        is_workbook = not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())
        ceiling = WHOLE_FILE_BYTES if is_workbook else UNPACKED_BYTES
        size = sum(member.file_size for member in members)
        if size > _most_unpacked_bytes(file, ceiling):
            raise InputError(
                f"{file.name} unpacks to {size:,} bytes, over the limit. Give the table as CSV or Parquet."
            )
        if is_workbook:
            return [file]
        folders = {str(folder) for member in members for folder in PurePosixPath(member.filename).parents}
        refuse_managed_table(file.name, folders, partial(_archive_holds, archive.namelist()))
        unpacked = []
        for member in sorted(members, key=lambda member: member.filename):
            with archive.open(member) as content:
                unpacked.append(NamedFile(scratch.write(blocks(content)), f"{file.name}/{member.filename}"))
        return unpacked


def _archive_holds(members: list[str], folder: str, pattern: str) -> bool:
    return any(fnmatchcase(member, str(PurePosixPath(folder, pattern))) for member in members)


def _most_unpacked_bytes(packed: NamedFile, ceiling: int) -> int:
    plausible = max(UNPACKED_FREE_BYTES, packed.path.stat().st_size * UNPACKED_RATIO)
    return min(ceiling, plausible)


def _damaged(file: NamedFile, error: Exception) -> InputError:
    return InputError(f"{file.name} is truncated, damaged or encrypted ({error}). Write or copy it again.")
