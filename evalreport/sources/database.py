"""The rows of a query, fetched once through SQLAlchemy. No message from here may show a password."""

import datetime as dt
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

import pyarrow as pa
from sqlalchemy import URL, CursorResult, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from evalreport.common.errors import InputError, RunError
from evalreport.options.addresses import FROM_ENVIRONMENT
from evalreport.sources.cells import text_array
from evalreport.sources.files import NamedFile, Scratch
from evalreport.sources.formats.reader import BATCH_CELLS, FetchedReader
from evalreport.sources.read_only import READ_ONLY_STATEMENTS, require_one_query
from evalreport.sources.source import LocalSource

_EXAMPLE = "such as postgresql+psycopg://user@host/database or sqlite:///scores.db"
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|key|credential|connect|dsn|conninfo", re.IGNORECASE)
_TYPED = (bool, int, float, Decimal, dt.date, list)
# What to install for a driver's module, where that is not just the module's name.
_PACKAGES = {
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
}


def open_database(address: str, query: str, scratch: Scratch) -> LocalSource:
    """Run the query to its end. `address` is a SQLAlchemy URL, or env:NAME."""
    url = _parsed(_looked_up(address))
    require_one_query(query, url.get_backend_name())
    try:
        reader = _fetch(url, query, scratch)
    except (InputError, RunError) as error:
        failure = type(error)(_without_secrets(str(error), url))
    else:
        return LocalSource(reader.name, [reader], [NamedFile(reader.path, reader.name)])
    raise failure  # out here it has no chain of the driver's errors, which may quote the URL


def _looked_up(address: str) -> str:
    if not address.startswith(FROM_ENVIRONMENT):
        return address
    name = address.removeprefix(FROM_ENVIRONMENT)
    if not re.fullmatch(r"\w+", name):  # perhaps the shell has already put the URL here
        raise InputError(
            "env: takes the name of an environment variable, without a $, as in env:DATABASE_URL."
        )
    if not os.environ.get(name):
        raise InputError(f"The environment variable {name} is not set. Set it to a URL {_EXAMPLE}.")
    return os.environ[name]


def _parsed(address: str) -> URL:
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(re.sub("^postgres://", "postgresql://", address.strip()))
    if url is None:
        raise InputError(f"With --sql, the predictions must be a database's URL, {_EXAMPLE}.")
    # Part of such a password would be taken for the host, and be shown and looked up as one.
    password = url.password or ""
    has_second_at = bool(password) and address.count("@") > 1 + (url.username or "").count("@")
    if has_second_at or re.search(r"\?\w+=", password):
        raise InputError("The database's URL has an @ in a password or a setting. Write that one as %40.")
    return url


def _fetch(url: URL, query: str, scratch: Scratch) -> FetchedReader:
    name = _name(url)
    engine = _engine(url.difference_update_query(["autocommit"]))
    try:
        connection = engine.connect()
    except Exception as error:  # a driver's errors are not all wrapped
        raise RunError(
            f"Cannot connect to {name}: {_cause(error)} Check the URL, and that the server is running."
        ) from None
    try:
        for statement in READ_ONLY_STATEMENTS.get(url.get_backend_name(), []):
            connection.exec_driver_sql(statement).close()
        # Nothing commits, so closing rolls back whatever a database without a read-only mode let through.
        connection.execution_options(stream_results=True, no_parameters=True)
        result = connection.exec_driver_sql(query)
        return FetchedReader(name, list(result.keys()), _batches(result), scratch)
    except Exception as error:
        is_invalidated = getattr(error, "connection_invalidated", False)
        if is_invalidated or isinstance(error, ConnectionError | TimeoutError):
            raise RunError(
                f"The connection to {name} was lost before the last row: {_cause(error)} Run it again."
            ) from None
        if isinstance(error, OSError | MemoryError):
            raise
        raise InputError(f"The query failed on {name}: {_cause(error)} Check --sql.") from None
    finally:
        with suppress(Exception):
            connection.close()


def _name(url: URL) -> str:
    """A result gets shared, so it names no host, user or folder."""
    database = Path(url.database or "").name
    if url.get_backend_name() == "sqlite":
        return database
    return f"the {url.get_backend_name()} database {database}".strip()


def _engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        database = url.database if (url.database or "").startswith("file:") else _existing_file(url).as_uri()
        url = url.set(database=database).update_query_dict({"mode": "ro", "uri": "true"})
    if url.get_backend_name() == "duckdb" and not (url.database or ":").startswith((":", "md:")):
        url = url.set(database=str(_existing_file(url)))
    try:
        return create_engine(url, poolclass=NullPool)
    except NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy has no dialect {url.drivername}. Check the start of the URL, or install the "
            "database's own dialect, as in: pip install snowflake-sqlalchemy"
        ) from None
    except ImportError as error:
        module = (error.name or url.get_driver_name()).partition(".")[0]
        raise InputError(
            f"This URL needs the driver {module}. Run: pip install {_PACKAGES.get(module, module)}"
        ) from None
    except Exception as error:
        raise InputError(f"The database's URL cannot be used: {_cause(error)} Correct it.") from None


def _existing_file(url: URL) -> Path:
    """Opened in the usual way, a mistyped path would become a new, empty database."""
    path, kind = Path(url.database or "").expanduser(), url.get_backend_name()
    if not path.is_file():
        raise InputError(
            f"There is no {'SQLite' if kind == 'sqlite' else 'DuckDB'} file {url.database or 'in the URL'}. "
            f"Write {kind}:///name.db for a relative path, and four slashes for an absolute one."
        )
    return path.absolute()


def _batches(result: CursorResult[Any]) -> Iterator[pa.RecordBatch]:
    """Python's objects are large, so a batch has fewer cells than a file's."""
    positions = [str(at) for at in range(len(result.keys()))]
    for rows in result.partitions(max(BATCH_CELLS // 4 // len(positions), 100)):
        yield pa.record_batch([_column(values) for values in zip(*rows, strict=True)], positions)


def _column(values: Sequence[object]) -> pa.Array:
    """Typed if the values have one plain type, and otherwise text. SQLite mixes types freely."""
    types = set(map(type, values)) - {type(None)}
    if types == {int, float} or (len(types) == 1 and issubclass(types.pop(), _TYPED)):
        with suppress(pa.ArrowException, TypeError, OverflowError):
            return pa.array(values, from_pandas=True)
    return text_array(
        _spelled(bytes(value)) if isinstance(value, bytes | memoryview) else value for value in values
    )


def _spelled(value: bytes) -> str:
    """A bit as its digit, text as itself, and any other binary value in hexadecimal."""
    if value in (b"\0", b"\1"):
        return str(value[0])
    with suppress(UnicodeDecodeError):
        if (text := value.decode()).isprintable():
            return text
    return f"0x{value.hex()}"


def _cause(error: Exception) -> str:
    """The driver's own words, as one sentence."""
    return _squeezed(str(getattr(error, "orig", None) or error)).rstrip(".") + "."


def _without_secrets(text: str, url: URL) -> str:
    secrets = [url.password or ""]
    for key, values in url.normalized_query.items():
        if _SECRET_KEY.search(key):
            secrets += values
            # ODBC packs all its settings into one.
            secrets += re.findall(r"(?i)(?:pwd|password)\s*=\s*[{']?([^;}']+)", ";".join(values))
    spellings = {spell(secret) for secret in secrets for spell in (str, quote, quote_plus, _squeezed)}
    for spelling in sorted(spellings - {""}, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return text


def _squeezed(text: str) -> str:
    return " ".join(text.split())
