"""Is the mix of each named column as it was in the reference sample? It is a part of the stability."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalreport.common.wording import decimal, named, percent, series
from evalreport.core.first_pass import Distributions
from evalreport.core.page import Page, Row
from evalreport.core.passes import one_pass
from evalreport.core.task import RunContext
from evalreport.engines import Engine
from evalreport.reading.slicing import Slicer
from evalreport.report.document import Cell, Table
from evalreport.result import ColumnStability, Finding, ShareBin
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Rows
from evalreport.stats.stability import Shares, critical_psi, psi

# A mix is always on the move, and matters only through the model. So it takes the customary limit too.
SHIFT_THAT_MATTERS = 0.1


def compare(
    context: RunContext, slicers: Sequence[Slicer], *sides: Distributions
) -> tuple[ColumnStability, ...]:
    """`sides` are the reference, and then the reviewed rows."""
    if not slicers:
        return ()
    weights = [_weights_by_cluster(side.engine, slicers) for side in sides]
    level = 1 - (1 - context.level) / len(slicers)  # Bonferroni's correction
    found = []
    for at, slicer in enumerate(slicers):
        is_used = sum(own[at].sum(axis=1) for own in weights) > 0
        then, now = (
            Shares(own[at].sum(axis=1)[is_used] / own[at].sum(), side.size.effective_rows, own[at][is_used])
            for own, side in zip(weights, sides, strict=True)
        )
        names = [slicer.names[used][0] for used in np.flatnonzero(is_used)]
        bins = tuple(map(ShareBin, names, then.shares.tolist(), now.shares.tolist()))
        index, noise = psi(then, now), critical_psi(then, now, level)
        shifted = index > max(noise, SHIFT_THAT_MATTERS)
        found.append(ColumnStability(slicer.column, index, noise, shifted, bins))
    return tuple(found)


def _weights_by_cluster(engine: Engine, slicers: Sequence[Slicer]) -> list[Array]:
    """For each column, a row for each slice and a column for each cluster, or one for rows without any."""
    sizes, most_cells = [len(slicer.names) for slicer in slicers], engine.budget(len(slicers), 1).cluster_sums

    def summarise(rows: Rows) -> dict[int, Keyed]:
        cluster = np.zeros(len(rows), int) if rows.cluster is None else rows.cluster
        return {
            at: Keyed.of(cluster, (rows.weighted(slices == each) for each in range(size)), most_cells)
            for at, (slices, size) in enumerate(zip(rows.explored, sizes, strict=True))
        }

    found = engine.run({None: one_pass(summarise)})[None]
    return [found[at].sums for at in range(len(slicers))]


def by_move(bins: Sequence[ShareBin]) -> list[ShareBin]:
    """The bins whose share has moved most come first."""
    return sorted(bins, key=lambda found: -abs(found.share - found.reference_share))


def move_of(moved: ShareBin) -> str:
    """A bin's two shares in words."""
    then, now = percent(moved.reference_share), percent(moved.share)
    return f"{named(moved.name)} went from {then} of the rows to {now}"


def findings(columns: Sequence[ColumnStability], reference: str) -> Iterator[Finding]:
    """Columns often move together, so there is one finding, about the largest shift."""
    if shifted := sorted((column for column in columns if column.shifted), key=lambda column: -column.psi):
        first, others = shifted[0], [named(column.column) for column in shifted[1:]]
        numbers = f"{move_of(by_move(first.bins)[0])} (PSI {decimal(first.psi)})"
        text = f"The mix of {named(first.column)} has changed from that of {reference}: {numbers}."
        text += f" So has that of {series(others)}." if others else ""
        advice = "Find out whether that was intended, and check the model in the groups that have grown."
        yield Finding("column_shift", "warning", text, advice, "stability", evidence=numbers)


def tables(page: Page) -> list[Table]:
    """The columns that have moved most come first."""
    rows: list[Row] = [
        [
            column.column,
            decimal(column.psi),
            decimal(column.noise),
            Cell("Shifted", tone="care") if column.shifted else "No shift shown",
            move_of(by_move(column.bins)[0]),
        ]
        for column in sorted(page.data.stability, key=lambda column: -column.psi)
    ]
    note = (
        f"A shift needs a PSI of {SHIFT_THAT_MATTERS}, and more than chance gives for any of these columns."
    )
    header = ["Column", "PSI", "By chance, up to", "Verdict", "Largest move"]
    return [Table("The mix of the rows", header, "lnnlp", rows, note)] if rows else []
