"""Joins by id. One set of SQL statements runs on DuckDB or on Spark, and holds no text of the user's."""
