"""Delta, Iceberg and Hudi tables, whose folders also hold files that the table no longer contains."""

from collections.abc import Callable, Iterable

from evalreport.common.errors import InputError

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
