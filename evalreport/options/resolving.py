"""From options as given, and the config file that they name, to checked `Options`."""

import logging
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.files import check_writable
from evalreport.common.stores import Location, Stored, is_stored, located
from evalreport.common.wording import for_terminal
from evalreport.options import addresses, values
from evalreport.options.declared import SPECS, Options, flag, is_set

# --- The files that a run may write.

DEFAULT_OUTPUT = "report.html"
DEFAULT_WORST = 100
STORED_SUFFIXES = (".html", ".pdf", ".json", ".md", ".xml")  # those that need no more than a stored result
REPORT_SUFFIXES = (*STORED_SUFFIXES, ".csv")


def lists_rows(paths: Iterable[str]) -> bool:
    """Whether one of these is the file of the worst rows."""
    return any(Path(name).suffix.lower() == ".csv" for name in paths)


def check_outputs(paths: Iterable[str], suffixes: Collection[str], inputs: Iterable[str | None] = ()) -> None:
    """Refuse a path that is an input, has another suffix or cannot be written."""
    needed = {Stored(name) if is_stored(name) else Path(name).resolve() for name in inputs if name}
    for given in paths:
        path = located(given)
        if path.suffix.lower() not in suffixes:
            why = "unknown suffix"
            if path.suffix == ".ipynb":
                why = "only `evalreport build` with its notebook writes one"
            elif lists_rows([path.name]):
                why = "a stored result holds no rows"
            raise InputError(f"Cannot write {path}: {why}. End the name with one of {', '.join(suffixes)}.")
        if path.resolve() in needed:
            raise InputError(f"Writing {path} would overwrite an input of this run. Choose another name.")
        if lists_rows([path.name]) and any(_is_part(path.resolve(), table) for table in needed):
            raise InputError(f"{path} would be read as a part of this run's input. Write it elsewhere.")
        check_writable(path)


def _is_part(path: Location, folder_or_glob: Location) -> bool:
    name, table = (str(each).replace(os.sep, "/") for each in (path, folder_or_glob))
    return name.startswith(f"{table.rstrip('/')}/") or fnmatchcase(name, table)


_STORES = ("s3://", "gs://", "abfs://", "sftp://")
RUN_OPTIONS = ("notebook", "no_notebook", "timeout", "quiet")
_PATH_READERS = (values.path, values.location, values.local_path, values.one_or_more_paths, values.function)


def resolve(given: Mapping[str, object]) -> Options:
    """Check options from any of the four places, over those of the config file that they name."""
    parsed = _parse(given, where="")
    if "config" in parsed:
        config = Path(parsed.pop("config"))
        configured = _read_config(config)
        _warn_of_dropped_gates(config, configured, parsed)
        parsed = configured | parsed
    options = Options(**parsed)
    _check_costs(options)
    _check_columns(options)
    _check_earlier_runs(options)
    if options.template and not Path(options.template).is_dir():
        raise InputError(f"--template: there is no folder {options.template}. `evalreport init` makes one.")
    check_paths(options.tables, options)
    check_outputs(options.output, (*REPORT_SUFFIXES, ".ipynb"), options.tables)
    if options.worst is None and lists_rows(options.output):
        return replace(options, worst=DEFAULT_WORST)
    return options


def check_paths(tables: Sequence[str], options: Options) -> None:
    """Refuse a database's address where a path belongs, before any message can show its password."""
    for table in tables:
        if table.startswith(_STORES):
            located(table)
    files = tables if isinstance(options.predictions, tuple) else tables[1:]
    if any(map(addresses.is_address, files)):
        raise InputError(
            "Only the predictions can come from a database, and from one only. "
            "Join its tables in --sql, or export the other table to a file."
        )
    if tables and addresses.is_address(tables[0]) and not options.sql:
        raise InputError(
            "The predictions are in a database. Add the query, as in --sql 'select * from scores'."
        )


def _parse(given: Mapping[str, object], where: str) -> dict[str, Any]:
    parsed = {}
    for name, value in given.items():
        if name in RUN_OPTIONS:
            raise InputError(
                f"{quoted(name)}{where} is about the run itself. Pass {flag(name)} to the command."
            )
        if name not in SPECS:
            raise InputError(f"Unknown option {quoted(name)}{where}.{did_you_mean(name, SPECS, cutoff=0)}")
        if is_set(value):
            parsed[name] = SPECS[name].parse(value, where)
    if not parsed.get("predictions"):  # a list of no paths leaves them to the config
        parsed.pop("predictions", None)
    return parsed


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise InputError(f"The config {path} is not valid TOML: {error}. Text needs quotes.") from None


def configured_parameters(config: str | None) -> dict[str, Any]:
    """The table [parameters] of a config, which is for a notebook and holds no option."""
    table = _toml(Path(config)).get("parameters", {}) if config else {}
    if not isinstance(table, dict):
        raise InputError(
            f"In {config}, the notebook's own parameters are a table. Put them under [parameters]."
        )
    for name in sorted(table.keys() & SPECS.keys()):
        raise InputError(f"{quoted(name)} in {config} is an option. Move it above [parameters].")
    return {
        name: value.isoformat() if hasattr(value, "isoformat") else value for name, value in table.items()
    }


def _read_config(path: Path) -> dict[str, Any]:
    configured_parameters(str(path))  # an option that has slipped under that heading would go unnoticed
    table = {name: value for name, value in _toml(path).items() if name != "parameters"}
    parsed = _parse(table, where=f" in {path}")
    if "config" in parsed:
        raise InputError(f"{path} names another config. Put all the options in one file.")
    for name, value in parsed.items():
        if SPECS[name].read not in _PATH_READERS:
            continue
        if isinstance(value, tuple):
            parsed[name] = tuple(addresses.beside(path.parent, item) for item in value)
        else:
            parsed[name] = addresses.beside(path.parent, value)
    return parsed


def _warn_of_dropped_gates(config: Path, configured: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    if "gate" not in given:
        return
    if dropped := [rule for rule in configured.get("gate", ()) if rule not in given["gate"]]:
        warning = (
            f"Warning: --gate replaces the gates in {config}, so this run does not check "
            f"{listed(dropped, most=len(dropped))}. To keep a gate, give it with --gate too."
        )
        logging.getLogger("evalreport").warning(for_terminal(warning))


def _check_costs(options: Options) -> None:
    if (options.cost is None) != (options.value is None):
        raise InputError(
            "--cost and --value go together: what a flag costs, and what a positive caught is worth."
        )
    if (prices := options.constant_prices) and prices[0] >= prices[1]:
        raise InputError(
            f"--cost {options.cost:g} is not below --value {options.value:g}, so no flag could ever pay. "
            "Check whether the two are swapped."
        )


def _check_columns(options: Options) -> None:
    needing_dates = ["period", "mature_after", "window"]
    if not options.where:  # a rule may be on dates too
        needing_dates.append("date_format")
    for name in needing_dates:
        if getattr(options, name) and not options.date:
            raise InputError(f"{flag(name)} needs --date, the column that holds the dates.")
    for volume in options.top:
        if "/" in volume and not options.date:
            raise InputError(f"--top {volume} needs --date, the column that holds the dates.")
    if options.level_column and len(options.quantile) > 1:
        raise InputError("--quantile takes either one column of levels, or each level with its column.")
    if (options.time is None) != (options.horizon is None):
        raise InputError(
            "--time and --horizon go together: the column of follow-up times, and the time by which the "
            "scores predict the event, in the same units."
        )
    if options.score and options.prediction and len(options.score) != len(options.prediction):
        raise InputError("--score and --prediction pair up in order. Give the same number of each.")
    outputs = "score" if options.score else "prediction"  # models with scores may share a predicted class
    for name in (outputs, "by", "protected", "grade"):
        columns = getattr(options, name)
        if repeated := [column for column in columns if columns.count(column) > 1]:
            raise InputError(f"{flag(name)} names {quoted(repeated[0])} twice. Give it once.")


def _check_earlier_runs(options: Options) -> None:
    if options.previous:
        previous = located(options.previous)
        if isinstance(previous, Path) and not previous.is_file():
            raise InputError(
                f"--previous: there is no file {options.previous}. Give a result written by -o NAME.json."
            )
        written = {located(name).resolve() for name in options.output}
        if options.gate and previous.resolve() in written:
            raise InputError(
                f"Writing {options.previous} would replace the --previous result even if a gate failed, "
                "and a retry would then pass. Write to another name, or use --history."
            )
    if options.history:
        check_writable(located(options.history) / "run.json")
