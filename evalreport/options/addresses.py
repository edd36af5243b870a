"""Telling a database's address from a path, without SQLAlchemy. An address may hold a password."""

import re
from pathlib import Path

FROM_ENVIRONMENT = "env:"
_PRIVATE_VARIABLE = "EVALREPORT_DATABASE_URL"
_DATABASES = "sqlite|duckdb|postgres|postgresql|mysql|mariadb|mssql|oracle|snowflake|bigquery|trino|redshift"
# A known kind, a kind with a driver, or any URL with a password.
_ADDRESS = re.compile(
    rf"\s*(jdbc:|(?:{_DATABASES}|\w+\+\w+)://|\w+://[^/@]*:.*@|\w+://.*\?.*=)", re.IGNORECASE
)
_RELATIVE_SQLITE = re.compile(r"(sqlite(?:\+\w+)?:///)(?!file:|:memory:)(.+)")


def is_address(text: str) -> bool:
    """Whether this is plainly meant as a database, and so must not be shown."""
    if text.startswith(FROM_ENVIRONMENT):
        return not Path(text).exists()
    return _ADDRESS.match(text) is not None


def beside(folder: Path, text: str) -> str:
    """A path or an address as a config file in this folder means it."""
    if sqlite := _RELATIVE_SQLITE.fullmatch(text):
        return sqlite[1] + str(folder / sqlite[2])
    if text == "-" or "://" in text or is_address(text):
        return text
    return str(folder / text)


def hidden(address: str) -> tuple[str, dict[str, str]]:
    """A stand-in that is safe to write in a notebook, and the environment that gives it its meaning."""
    if address.startswith(FROM_ENVIRONMENT):
        return address, {}
    return FROM_ENVIRONMENT + _PRIVATE_VARIABLE, {_PRIVATE_VARIABLE: address}
