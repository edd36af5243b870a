"""Telling a database's address from a path, without SQLAlchemy. An address may hold a password."""

import os
import re
from pathlib import Path
from urllib.parse import unquote_plus

SCIKIT_LEARN = "sklearn.metrics"  # stands in place of a file in --metric
FROM_ENVIRONMENT = "env:"
_PRIVATE_VARIABLE = "EVALREPORT_DATABASE_URL"
_DATABASES = "sqlite|duckdb|postgres|postgresql|mysql|mariadb|mssql|oracle|snowflake|bigquery|trino|redshift"
# A known kind, a kind with a driver, or any URL with a user's credentials or with settings.
_URL = re.compile(rf"\s*(jdbc:|(?:{_DATABASES}|\w+\+\w+)://|\w+://[^/@]*:.*@|\w+://.*\?.*=)", re.IGNORECASE)
_PASSWORD = re.compile(
    r"""
      \w://?[^/:]*:[^@]+@                                    # scheme://user:password@host
    | (?<![\w/\\.-]) (\w*(password|passwd|pwd)|pass) \s*=    # a setting of libpq, ODBC or a URL
    | [?&;] \w*(secret|token) =                              # what some databases take in its place
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RELATIVE_SQLITE = re.compile(r"((?:sqlite|duckdb)(?:\+\w+)?:///)(?!file:|md:|:)(.+)")


def holds_password(text: str) -> bool:
    """Whether this is a URL or a connection string with a password in it, and not the name of a file."""
    spellings = (text, unquote_plus(text))  # a URL's odbc_connect holds a whole connection string, encoded
    return any(map(_PASSWORD.search, spellings)) and not os.path.lexists(text)


def is_address(text: str) -> bool:
    """Whether this is plainly meant as a database, and so must not be shown."""
    if text.startswith(FROM_ENVIRONMENT):
        return not os.path.lexists(text)
    return _URL.match(text) is not None or holds_password(text)


def beside(folder: Path, text: str) -> str:
    """A path or an address as a config file in this folder means it."""
    if sqlite := _RELATIVE_SQLITE.fullmatch(text):
        return sqlite[1] + str(folder / sqlite[2])
    if text == "-" or "://" in text or is_address(text) or text.startswith(f"{SCIKIT_LEARN}:"):
        return text
    return str(folder / text)


def hidden(address: str) -> tuple[str, dict[str, str]]:
    """A stand-in that is safe to write in a notebook, and the environment that gives it its meaning."""
    if address.startswith(FROM_ENVIRONMENT):
        # After `env:$NAME`, the shell has put the URL here. The stars are refused just as it would be.
        return FROM_ENVIRONMENT + "***" if holds_password(address) else address, {}
    return FROM_ENVIRONMENT + _PRIVATE_VARIABLE, {_PRIVATE_VARIABLE: address}
