"""Opens one table as it stands, on this machine or on Spark."""

import os

from evalreport.options import Options
from evalreport.sources import spark
from evalreport.sources.database import open_database
from evalreport.sources.formats.delta import is_delta_table
from evalreport.sources.source import Source, open_source
from evalreport.sources.unpacking import Scratch


def open_table(given: object, options: Options, scratch: Scratch, *, on_spark: bool) -> Source:
    """A path, folder, glob, Delta table, table in memory or Spark DataFrame, with no join and no filter.

    Of the options, only those on a file's form count. A Spark DataFrame stays on Spark in any case.
    """
    if spark.is_dataframe(given):
        return spark.open_spark(given, options, scratch)
    if not on_spark:
        return open_source(given, options, scratch)
    if isinstance(given, str | os.PathLike) and not is_delta_table(os.fspath(given)):
        return spark.open_spark(given, options, scratch)
    return spark.distribute(open_source(given, options, scratch), scratch)


def open_query(address: str, query: str, scratch: Scratch, *, on_spark: bool) -> Source:
    """The rows that a database gives for a query."""
    source = open_database(address, query, scratch)
    if on_spark:
        return spark.distribute(source, scratch)
    return source
