"""The tables of one run as the user gave them, and the names of their models."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from evalreport.common.errors import InputError, listed
from evalreport.sources.formats.memory import is_frame

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Given:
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
