"""Runs the join, counts what matched, and refuses ids that were not meant for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalreport.common.errors import InputError
from evalreport.sources.cells import Batch, to_numpy
from evalreport.sources.joins.sides import Side, shown_id
from evalreport.sources.joins.staging import Joiner
from evalreport.sources.source import Source
from evalreport.stats.merging import Additive

LEAST_MATCHED_SHARE = 0.02  # of the smaller side's ids
_MOST_MISSPELLED_SHARE, _FEWEST_MISSPELLED = 0.01, 10


@dataclass(frozen=True)
class Matches(Additive):
    """Counts of the joined rows. A list has one for each side."""

    kept: int
    left_out: int
    blank: int  # kept, and without an id
    lacking: list[int]  # kept rows with an id that the side does not list
    found: list[int]  # the side's own kept rows that are in the join
    shared: list[int]  # ids that both the side and the first one list
    left_out_unlisted: int  # only because the last side does not list them


def join(sides: Sequence[Side], joiner: Joiner, *, keeps_unlisted: bool) -> tuple[Source, Matches]:
    """A row for each id that any model has: its keys, `kept`, and each side's r0, kept0, c0_0 and so on.

    `keeps_unlisted` is whether --where keeps a prediction that the outcomes do not list.
    """
    rows = joiner.source(
        _statement(sides, keeps_unlisted=keeps_unlisted),
        order=", ".join(f"r{at} NULLS LAST" for at, side in enumerate(sides) if side.model is not None),
    )
    flags = [f"{flag}{at}" for at in range(len(sides)) for flag in ("r", "kept")]
    matches = rows.fold(["kept", "has_id", *flags], partial(_matches, len(sides)))
    assert matches is not None
    for side, shared in zip(sides[1:], matches.shared[1:], strict=True):
        _refuse_strangers(sides[0], side, shared, joiner)
    return rows, matches


def _statement(sides: Sequence[Side], *, keeps_unlisted: bool) -> str:
    keys = sides[0].keys
    selected, kept, tables = [keys, "k0 IS NOT NULL AS has_id"], [], f"{sides[0].query} s0"
    for at, side in enumerate(sides):
        selected += [f"s{at}.r AS r{at}", f"s{at}.kept AS kept{at}"]
        for column in range(len(side.table.columns)):
            # A prediction without an id can never get an outcome, so it is emptied and counts as dropped.
            cell = f"CASE WHEN k0 IS NOT NULL THEN s{at}.c{column} END" if side.blank else f"s{at}.c{column}"
            selected.append(f"{cell} AS c{at}_{column}")
        is_model = side.model is not None
        kept.append(f"coalesce(s{at}.kept, {is_model or keeps_unlisted})")
        if at:
            tables += f" {'FULL' if is_model else 'LEFT'} JOIN {side.query} s{at} USING ({keys})"
    return f"SELECT {', '.join(selected)}, {' AND '.join(kept)} AS kept FROM {tables}"


def _matches(sides: int, batch: Batch) -> Matches:
    kept, has_id = to_numpy(batch["kept"]), to_numpy(batch["has_id"])
    listed = [to_numpy(batch[f"r{at}"].is_valid()) for at in range(sides)]
    passed = [to_numpy(batch[f"kept{at}"].fill_null(fill_value=True)) for at in range(sides)]
    return Matches(
        kept=int(kept.sum()),
        left_out=int((~kept).sum()),
        blank=int((kept & ~has_id).sum()),
        lacking=[int((kept & has_id & ~is_listed).sum()) for is_listed in listed],
        found=[int((is_listed & passes).sum()) for is_listed, passes in zip(listed, passed, strict=True)],
        shared=[int((listed[0] & is_listed).sum()) for is_listed in listed],
        left_out_unlisted=int((~kept & np.logical_and.reduce(passed)).sum()),
    )


def _refuse_strangers(first: Side, other: Side, shared: int, joiner: Joiner) -> None:
    fewer = min(first.ids, other.ids)
    if shared >= fewer:
        return
    lone = [_lone(first, other), _lone(other, first)]
    if shared < LEAST_MATCHED_SHARE * fewer:
        examples = [
            shown_id(joiner.fetch(f"SELECT * FROM {rows} s ORDER BY r LIMIT 1").to_pylist()[0], first)
            for rows in lone
        ]
        advice = "Write the ids alike, choose another --id, or give the outcomes of these predictions."
        if other.model is not None:
            advice = "Write the ids alike, or choose another --id. Give parts of one table as a quoted glob."
        raise InputError(
            f"The ids almost never match: {first.name} has {first.ids:,}, such as {examples[0]}, and "
            f"{other.name} has {other.ids:,}, such as {examples[1]}, with {shared:,} in common. {advice}"
        )
    _refuse_misspelled(
        first, other, lone, least=max(_MOST_MISSPELLED_SHARE * fewer, (fewer - shared) / 2), joiner=joiner
    )


def _lone(side: Side, other: Side) -> str:
    """The rows of one side whose ids the other does not list."""
    unlisted = f"SELECT s.* FROM {side.query} s ANTI JOIN {other.query} o USING ({side.keys})"
    return f"(SELECT * FROM ({unlisted}) u WHERE kept AND k0 IS NOT NULL)"


def _refuse_misspelled(first: Side, other: Side, lone: Sequence[str], least: float, joiner: Joiner) -> None:
    """A spreadsheet drops leading zeros, after which only the longest ids still match."""
    keys = first.table.marker.keys
    alike = " AND ".join(
        f"lower(trim(LEADING '0' FROM a.{key})) = lower(trim(LEADING '0' FROM b.{key}))" for key in keys
    )
    selected = ", ".join(f"a.{key} AS {key}, b.{key} AS other_{key}" for key in keys)
    pairs = joiner.store(f"SELECT {selected}, a.r AS r FROM {lone[0]} a JOIN {lone[1]} b ON {alike}")
    misspelled = joiner.fetch(f"SELECT count(DISTINCT r) FROM {pairs}")[0][0].as_py()
    if misspelled < max(least, _FEWEST_MISSPELLED):
        return
    (pair,) = joiner.fetch(f"SELECT * FROM {pairs} ORDER BY r DESC, other_k0 LIMIT 1").to_pylist()
    theirs = {key: pair[f"other_{key}"] for key in keys}
    raise InputError(
        f"{misspelled:,} ids fail to match only by their leading zeros or their case, such as "
        f"{shown_id(pair, first)} in {first.name} and {shown_id(theirs, other)} in {other.name}. "
        "Write them alike; a column of numbers keeps no zeros."
    )
