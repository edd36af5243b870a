"""Files in S3 and the other stores that fsspec knows, with as much of `Path` as results and reports need."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from evalreport.common.errors import InputError, RunError, missing_extra

# One slash of either kind is enough, since `Path` rewrites the two. A single letter is a Windows drive.
_SCHEME = re.compile(r"\s*(?:\w+::?)?([a-z][a-z\d+.-]+):[/\\]", re.IGNORECASE)
_OF_BUCKETS = ("s3", "gs", "gcs", "abfs", "az")  # these have no folders, and making one would make a bucket
_CREDENTIALS = re.compile(r"://[^/@]*:.*@|\?.*=")


@dataclass(frozen=True, order=True)
class Stored:
    """A file or a folder in a store. Credentials come from wherever the store's own library looks."""

    address: str

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> "Stored":
        return Stored(f"{self.address.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        """The last part of the address."""
        return PurePosixPath(self.address).name

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        return PurePosixPath(self.address).stem

    @property
    def suffix(self) -> str:
        """The end of the name, such as .json."""
        return PurePosixPath(self.address).suffix

    @property
    def parent(self) -> "Stored":
        """The folder that holds it."""
        return Stored(self.address.rstrip("/").rpartition("/")[0])

    def resolve(self) -> "Stored":
        """An address is already absolute."""
        return self

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, str]]:
        """The store, and this file's key in it. Any failure but a missing file ends the run.

        The library's message is left out, since it may name the endpoint or a key.
        """
        try:
            store, key = self._store()
            store.invalidate_cache()  # another run may have written since
            yield store, key
        except InputError:
            raise
        except Exception as error:
            cause = error.__cause__ or error
            code = type(cause).__name__
            with suppress(AttributeError, LookupError, TypeError):
                code = cause.response["Error"]["Code"]  # type: ignore[attr-defined]  # as S3's errors have it
            if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.address) from None
            raise RunError(
                f"Cannot reach {self} ({code}). Check the address, the credentials and the network."
            ) from None

    def _store(self) -> tuple[Any, str]:
        import fsspec

        scheme = self.address.partition("://")[0]
        try:
            store, key = fsspec.url_to_fs(self.address)
        except ImportError as error:
            if scheme in ("s3", "s3a"):
                raise missing_extra("An address in S3", "s3fs", "s3") from None
            raise InputError(f"Cannot open {scheme}://. {error}.") from None
        except ValueError:
            raise InputError(f"fsspec knows no store {scheme}://. Check the address.") from None
        return store, key

    def read_bytes(self) -> bytes:
        """The file's content."""
        with self.opened() as (store, key):
            return bytes(store.cat_file(key))

    def write_bytes(self, content: bytes) -> None:
        """Put the file there. An object store shows it whole or not at all."""
        with self.opened() as (store, key):
            if not self.address.lower().startswith(_OF_BUCKETS):
                store.makedirs(key.rpartition("/")[0], exist_ok=True)
            store.pipe_file(key, content)

    def unlink(self, missing_ok: bool = True) -> None:
        """Remove the file if it is there."""
        with suppress(FileNotFoundError), self.opened() as (store, key):
            store.rm_file(key)

    def iterdir(self) -> list["Stored"]:
        """What the folder holds."""
        with self.opened() as (store, key):
            return [self / PurePosixPath(found).name for found in store.ls(key, detail=False)]


Location = Path | Stored


def is_stored(name: str | os.PathLike[str]) -> bool:
    """Whether this is an address, and no path on this machine."""
    return bool(_SCHEME.match(os.fspath(name)))


def located(name: str | os.PathLike[str] | Stored) -> Location:
    """The file that a user named. A refusal does not show an address, which may hold a password."""
    if isinstance(name, Stored):
        return name
    written = os.fspath(name)
    if not is_stored(written):
        return Path(written)
    if "://" not in written:
        raise InputError(
            "An address needs two slashes, as in s3://bucket. Give it as text, since Path drops one."
        )
    if _CREDENTIALS.search(written):
        raise InputError(
            "An address must hold no password or token, since messages and notebooks would show it. "
            "Put it in the environment, such as AWS_SECRET_ACCESS_KEY, or in fsspec's config."
        )
    return Stored(written)


def full_name(name: str | os.PathLike[str]) -> str:
    """The same file from any working folder."""
    return str(located(name).resolve())


def names_a_folder(name: str) -> bool:
    """Whether an output is meant as a folder: it ends in a slash, or has no suffix."""
    return name.endswith(("/", os.sep)) or not located(name).suffix


def files_in(folder: Location, suffix: str) -> list[Location]:
    """The visible files with this suffix, by name. A folder that is not there yet has none."""
    try:
        found: list[Location] = list(folder.iterdir())
    except FileNotFoundError:
        return []
    return sorted((file for file in found if file.suffix == suffix and file.name[0] != "."), key=str)


def require_local(path: str | os.PathLike[str]) -> str:
    """The path as text, unless it is an address, which the system would take for a folder such as `s3:`."""
    written = os.fspath(path)
    if scheme := _SCHEME.match(written):
        raise InputError(
            f"Cannot use an address that starts with {scheme[1]}://, because templates, configs and "
            "notebooks must be on this machine. Give a local path."
        )
    return written
