"""The rows behind a result, read again for whoever asks. Keeping them would cost every other run memory."""

from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evalreport.common import names
from evalreport.common.errors import InputError
from evalreport.options import Options
from evalreport.reading.layouts import OwnLayout
from evalreport.reading.values import parse_numbers
from evalreport.result import Data
from evalreport.review.assembling import assemble, open_tables
from evalreport.review.opening import open_predictions
from evalreport.sources.cells import any_match, are_blank, is_text, stacked
from evalreport.sources.files import Scratch
from evalreport.sources.given import GivenTables

if TYPE_CHECKING:
    import pandas

_CHANGED = "The input has changed since it was reviewed, so these would be other rows. Evaluate it again."


def read(given: GivenTables, options: Options, data: Data, folder: Path) -> "pandas.DataFrame":
    """`folder` is the one that the run's paths are relative to. Ranked results keep a row for each item."""
    with chdir(folder), Scratch() as scratch:
        opened = open_predictions(given, options, data.positive, scratch)
        source, decoder = opened.source, opened.decoder.with_places()
        if source.checksum() != data.sha256:
            raise InputError(_CHANGED)

        if isinstance(opened.task.layout, OwnLayout) and opened.task.layout.regroup:
            tables = open_tables(given, options, scratch)
            if len(tables.sources) > 1 or options.model_column:
                raise InputError(
                    "Runs and judgements are joined query by query, so there is no table of rows."
                )
            source, _ = assemble(tables, None, options, scratch)
            columns = list(dict.fromkeys(source.columns))
            batches = list(source.drain(columns))
        else:
            shared = {names.unowned(name) for name in decoder.scored_columns if names.owner_of(name)}
            every = dict.fromkeys([*source.columns, *decoder.scored_columns])
            columns = [name for name in every if name not in shared]
            batches, count = [], 0
            for batch in source.drain(list(dict.fromkeys([*columns, *decoder.columns]))):
                rows, _ = decoder.decode(batch)
                batches.append({name: batch[name].take(rows.place) for name in columns})
                count += len(rows) if rows.count is None else int(rows.count.sum())
            if count != data.rows:
                raise InputError(_CHANGED)

    marks = [mark for output in decoder.predictions.outputs for _, mark in output.scores]
    mark = "," if "," in (*marks, *decoder.decimal_marks.values()) else "."
    typed = {
        _plain_name(name): column if names.lookup(name, options.id) else _typed(column, mark)
        for name, column in stacked(batches, columns).items()
    }
    return pa.table(typed).to_pandas()


def _plain_name(name: str) -> str:
    owner = names.owner_of(name)
    return f"{names.unowned(name)} ({owner})" if owner else name


def _typed(column: pa.Array, mark: str) -> pa.Array:
    """Text that spells numbers becomes numbers, unless a leading zero shows that they are codes."""
    if not is_text(column):
        return column
    parsed = parse_numbers(column, mark)
    if parsed.bad is not None or parsed.values.ndim > 1 or any_match(column, r"^0\d|^\d{16}"):
        return pa.array(column.to_numpy(zero_copy_only=False), pa.string(), mask=are_blank(column))
    values = parsed.values
    are_whole = (values == np.floor(values)).all() and np.abs(values).max(initial=0) < 1e15
    return pa.array(values.astype(np.int64) if are_whole else values)
