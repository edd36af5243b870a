"""The tables of one run as the user gave them, and the names of their models."""

import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path, PurePath

import numpy as np

from evalreport.common import names, pipes
from evalreport.common.errors import InputError, listed, missing_extra
from evalreport.common.stores import is_stored
from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.sources import spark
from evalreport.sources.cells import as_text, cell_text
from evalreport.sources.files import NamedFile, Scratch, downloaded, find_files, unpack
from evalreport.sources.formats import open_reader
from evalreport.sources.formats.columnar import is_delta_table, open_delta
from evalreport.sources.formats.memory import ArrayLike, MemoryReader, columns_of, is_frame, to_arrow
from evalreport.sources.formats.reader import empty_error
from evalreport.sources.source import LocalSource, Source

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class GivenTables:
    """Each table is a path, a database's address, a table in memory or a Spark DataFrame."""

    predictions: Mapping[str, object]  # by the name that its model has if there are several
    outcomes: object = None
    reference: object = None  # which is joined to nothing, and so is not among `tables`

    @property
    def tables(self) -> list[object]:
        """The predictions, and then any outcomes."""
        if self.outcomes is None:
            return list(self.predictions.values())
        return [*self.predictions.values(), self.outcomes]


def is_path(given: object) -> bool:
    """Whether this names a table, and is not one."""
    return isinstance(given, str | os.PathLike)


def is_several(given: object) -> bool:
    """Whether this is a list or dict of whole tables. A pair of arrays, or a dict of columns, is not."""
    if isinstance(given, Mapping):
        given = list(given.values())
    elif isinstance(given, tuple) and not any(map(is_path, given)):
        return False
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(is_path(table) or (is_frame(table) and len(table.columns) > 1) for table in given)


def by_model(given: object) -> dict[str, object]:
    """Name each of several tables: by its key, its file, or else its position."""
    if isinstance(given, Mapping):
        return {str(name): table for name, table in given.items()}
    assert isinstance(given, Sequence)
    paths = [
        PurePath(table) if is_path(table) else PurePath(f"model {at}") for at, table in enumerate(given, 1)
    ]
    stems = [_stem(path) for path in paths]
    in_folders = [f"{path.parent.name}/{stem}" for path, stem in zip(paths, stems, strict=True)]
    for found in (stems, [path.parent.name for path in paths], in_folders, [path.name for path in paths]):
        if all(found) and len(set(found)) == len(paths):
            return dict(zip(found, given, strict=True))
    raise InputError(
        f"Each file is a model that is named after it, and two of {listed(in_folders)} have one name. "
        "Give each file once, or rename one."
    )


def _stem(path: PurePath) -> str:
    """A glob is named after its folder, and a dot in a folder's name, as in v1.2, starts no suffix."""
    if "*" in path.name:
        return path.parent.name
    if path.suffix.lower() in _PACKED:
        path = path.with_suffix("")
    return path.stem if path.suffix[1:].isalpha() else path.name


# --- Arrays that `evaluate` is given in place of a table, or in place of a column's name.

_TAKE_SEVERAL = ("by", "protected", "explore", "id")
_TAKE_ARRAYS = (*_TAKE_SEVERAL, "date", "weight", "count", "cluster", "exposure", "time")
ArraysByName = dict[str, ArrayLike]


def gather(source: object, options: Mapping[str, object]) -> tuple[object, dict[str, object]]:
    """Put a pair and any arrays among the options into one table, and give the options their names."""
    options = dict(options)
    if source is None or is_path(source) or spark.is_dataframe(source) or is_several(source):
        _refuse_arrays(options)
        return source, options
    if isinstance(source, tuple) and len(source) == 2:
        table = _pair(source[0], source[1], options)
    else:
        table = MemoryReader.of(source)
    for option in _TAKE_ARRAYS:
        if options.get(option) is not None:
            options[option] = _named(option, options[option], table)
    return table, options


def _pair(outcomes: ArrayLike, outputs: ArrayLike, options: dict[str, object]) -> MemoryReader:
    """The table of (outcomes, outputs). The models of a dict are named in `options`."""
    columns: ArraysByName = {"prediction": outputs}
    if _has_a_column_for_each_tag(outcomes) and options.get("classes") is None:
        options["classes"] = [str(name) for name in outcomes.columns]
        outcomes = np.asarray(outcomes)
    if isinstance(outputs, Mapping) and not _are_classes(outputs, outcomes):
        columns = {str(name): values for name, values in outputs.items()}
        if options.get("score") is None and options.get("prediction") is None:
            options["prediction"] = list(columns)
    elif isinstance(outputs, Mapping) or is_frame(outputs):
        columns = _class_columns(outputs, has_order=options.get("classes") is not None)
    label = "outcome" if "y" in columns else "y"
    table = MemoryReader([(label, outcomes), *columns.items()])
    table.is_from_classifier = True
    return table


def _has_a_column_for_each_tag(outcomes: ArrayLike) -> bool:
    """Return whether this is a frame of 0 and 1 whose rows do not each mark one class."""
    if not (is_frame(outcomes) and len(outcomes.columns) > 1):
        return False
    matrix = np.asarray(outcomes)
    return bool(np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) != 1).any())


def _class_columns(outputs: ArrayLike, *, has_order: bool) -> ArraysByName:
    columns = {str(name): values for name, values in columns_of(outputs)}
    if len(columns) == 1:
        return {"prediction": next(iter(columns.values()))}
    positions = range(len(columns))
    # A frame that was made from a matrix has only its library's default names.
    is_matrix = list(columns) == [f"column_{at}" for at in positions]
    is_matrix |= has_order and list(columns) == [str(at) for at in positions]
    if is_matrix:
        return {"prediction": np.column_stack(list(columns.values()))}
    return {f"prob_{name}": values for name, values in columns.items()}


def _are_classes(keys: Iterable[object], outcomes: ArrayLike) -> bool:
    """Whether a dict's keys are the outcome's classes, and so not the names of models."""
    if isinstance(outcomes, str) or not isinstance(outcomes, Sized):
        return False
    classes = set(as_text(to_arrow(outcomes)[:1000]).to_pylist()) - {""}
    spelled = {cell_text(key).casefold() for key in keys}
    return len(spelled) > 1 and {text.casefold() for text in classes} <= spelled


def _named(option: str, given: ArrayLike, table: MemoryReader) -> object:
    """The option with each array added to the table, and replaced by its name there."""
    if option in _TAKE_SEVERAL and (isinstance(given, Mapping) or is_frame(given)):
        return [table.add(str(name), values) for name, values in columns_of(given)]
    if option == "explore" and getattr(given, "ndim", 1) == 2:
        return [table.add(f"x{at}", values) for at, values in enumerate(given.T)]
    if not _is_array(given) or not len(given):
        return given
    if option in _TAKE_SEVERAL and isinstance(given, list | tuple) and any(map(_is_array, given)):
        return [_add(option, item, table) if _is_array(item) else item for item in given]
    if option in _TAKE_SEVERAL and _lists_columns(given, table):
        return given
    return _add(option, given, table)


def _add(option: str, values: ArrayLike, table: MemoryReader) -> str:
    own_name = getattr(values, "name", None)
    return table.add(str(own_name or option), values)


def _is_array(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str)


def _lists_columns(given: ArrayLike, table: MemoryReader) -> bool:
    """`by=["region", "age"]` names columns, also when one is misspelled and will be refused."""
    if len(given) != table.estimated_rows:
        return len(given) <= len(table.columns) and all(isinstance(item, str | Integral) for item in given)
    return len(given) <= len(table.columns) and all(names.lookup(str(item), table.columns) for item in given)


def _refuse_arrays(options: Mapping[str, ArrayLike]) -> None:
    for option in _TAKE_ARRAYS:
        given = options.get(option)
        most_names = 100 if option in _TAKE_SEVERAL else 0
        if isinstance(given, Sized) and _is_array(given) and len(given) > most_names:
            raise InputError(
                f"{option}= takes an array only beside predictions that are in memory. Give a column's name."
            )


# --- Opens one table as it stands, on this machine or on Spark.


def open_table(given: object, options: Options, scratch: Scratch, *, on_spark: bool) -> Source:
    """A path, folder, glob, Delta table, table in memory or Spark DataFrame, with no join and no filter.

    Of the options, only those on a file's form count. A Spark DataFrame stays on Spark in any case.
    """
    is_for_spark = on_spark and isinstance(given, str | os.PathLike) and not is_delta_table(os.fspath(given))
    if is_for_spark or spark.is_dataframe(given):
        return spark.open_spark(given, options, scratch)
    source = _open_here(given, options, scratch)
    return spark.distribute(source, scratch) if on_spark else source


def open_query(address: str, query: str, scratch: Scratch, *, on_spark: bool) -> Source:
    """The rows that a database gives for a query."""
    try:
        from evalreport.sources.database import open_database
    except ImportError:
        raise missing_extra("--sql", "SQLAlchemy and sqlglot", "sql") from None
    source = open_database(address, query, scratch)
    return spark.distribute(source, scratch) if on_spark else source


def _open_here(given: object, options: Options, scratch: Scratch) -> LocalSource:
    """Open a path, a folder, a glob, a Delta table, a pipe or a table in memory."""
    if not isinstance(given, str | os.PathLike):
        table = MemoryReader.of(given)
        return LocalSource(table.name, [table])
    path = downloaded(os.fspath(given), scratch) if is_stored(given) else os.fspath(given)
    if is_delta_table(path):
        reader, checksum = open_delta(Path(path), scratch)
        return LocalSource(reader.name, [reader], checksum=checksum)
    try:
        return _open_files(path, options, scratch)
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the file's permissions."
        ) from None


def _open_files(given: str, options: Options, scratch: Scratch) -> LocalSource:
    if pipes.is_pipe(given):
        name = "standard input"
        files = [NamedFile(scratch.write(pipes.read(given)), name)]
    else:
        name = Path(given).absolute().name
        files = find_files(given)
    unpacked = [member for file in files for member in unpack(file, scratch)]
    # Spark writes a file of no bytes for a partition without rows.
    written = [file for file in unpacked if file.path.stat().st_size]
    if not written:
        raise empty_error(name)
    readers = [open_reader(file.path, file.name, options, scratch) for file in written]
    source = LocalSource(name, readers, files)
    empty = [file.name for file in unpacked if not file.path.stat().st_size]
    empty += [reader.name for reader in readers if not reader.estimated_rows]
    if empty and len(unpacked) > 1:
        shown = series([named(Path(part).name) for part in empty])
        source.notes.append(f"There are no rows in {shown}. Check that no part of the table was lost.")
    return source
