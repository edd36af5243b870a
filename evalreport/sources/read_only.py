"""Keeping a query from changing its database.

A read-only transaction is the guard wherever there is one, since only the database knows what a function
or a view does. sqlglot reads the query for what such a transaction allows: a second statement, which could
end the transaction, a command such as SET or VACUUM, and SELECT INTO a file.

SQLite, PostgreSQL, MySQL and MariaDB have such a mode. For any other database, sqlglot must parse the whole
query and find no change in it.
"""

import re

from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import SqlglotError

from evalreport.common.errors import InputError

# The statements that make a connection read-only, by SQLAlchemy's name for the database.
READ_ONLY_STATEMENTS = {
    "sqlite": [],  # Its file is opened read-only.
    "mysql": ["SET SESSION TRANSACTION READ ONLY"],
    "mariadb": ["SET SESSION TRANSACTION READ ONLY"],
    "postgresql": [
        "SET TRANSACTION READ ONLY",
        # With this legacy setting, the server and sqlglot would disagree on whether \' ends a string.
        "SELECT set_config('backslash_quote', 'off', true) "
        "WHERE current_setting('standard_conforming_strings') = 'off'",
    ],
}
_SQLGLOT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "awsathena": "athena"}
_QUERY_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE, TokenType.FROM)
_ONLY_READS = (
    "--sql takes one statement that only reads, such as 'select y, p from scores'. "
    "Give its text, and not the name of a file or a table."
)


def require_one_query(query: str, backend: str) -> None:
    """Refuse what the database would not. Where it has no read-only mode, the whole query must parse."""
    name = _SQLGLOT_NAMES.get(backend, backend)
    dialect = (Dialect.get(name) or Dialect)()
    if name == "mysql":  # It runs the text of a comment that opens with /*! or /*M!.
        query = re.sub(r"/\*M?!\d*", " ", query)
    try:
        tokens = dialect.tokenize(query)
    except SqlglotError:
        raise InputError("--sql has a quote or a comment that is never closed. Close it.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    first = next((kind for kind in kinds if kind != TokenType.L_PAREN), None)
    if first not in _QUERY_STARTS or TokenType.SEMICOLON in kinds or TokenType.INTO in kinds:
        raise InputError(_ONLY_READS)
    if backend not in READ_ONLY_STATEMENTS:
        _require_no_change(dialect, tokens, query)


def _require_no_change(dialect: Dialect, tokens: list[Token], query: str) -> None:
    try:
        (statement,) = dialect.parser().parse(tokens, query)
    except SqlglotError:
        raise InputError(
            "sqlglot cannot parse --sql, and this database has no read-only mode to guard it instead. "
            "Correct the query, or keep it in a view and select from that."
        ) from None
    # SQL Server needs no semicolon, and sqlglot takes the DELETE of "select 1 delete from t" for an alias.
    deletes = any(token.token_type == TokenType.DELETE for token in tokens)
    if deletes or statement is None or statement.find(exp.DML, exp.DDL, exp.Command):
        raise InputError(_ONLY_READS)
