"""The section "Slices"."""

from collections.abc import Iterator, Sequence

from evalreport.analyses.slices import answers, back_test
from evalreport.core import plotting, subgroup_tables
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Row
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.result import Slice

Column = Sequence[Sequence[Slice]]  # one column's slices, as each model has them
_METHOD = (
    "A slice is weak when it falls short of its own baseline, or of the other slices of its column, by an "
    "amount that matters, after Holm's correction for the number of slices. "
    "Slices of the outcome or of a score are not tested."
)


def build(page: Page) -> Section:
    """A chart and a table for each column."""
    names = dict.fromkeys(piece.column for piece in page.models[0].slices)
    scales = [name for name in names if any(back_test.scale_of(model, name) for model in page.models)]
    columns = [
        [[piece for piece in model.slices if piece.column == name] for model in page.models]
        for name in names
        if not all(back_test.scale_of(model, name) for model in page.models)
    ]
    weak_first = sorted(columns, key=lambda column: not _faults(column))
    charts = [back_test.chart(page, name) for name in scales]
    charts += [chart for column in weak_first for chart in _charts(page, column)]
    blocks: list[Block] = [Figures(charts)] if charts else []
    if scales:
        blocks.append(text(back_test.METHOD, "small"))
    blocks += [back_test.table(page, name) for name in scales]
    if columns or not scales:
        blocks.append(text(f"{_METHOD} {subgroup_tables.note(page, 'slice')}", "small"))
    blocks += [_table(page, column) for column in columns]
    return Section("slices", "Slices", page.each(answers.lead), blocks)


def _table(page: Page, column: Column) -> Table:
    rows: list[Row] = []
    # Every number that a remark cites must be in the table.
    cited = [piece.short_on for pieces in column for piece in pieces if piece.short_on]
    metrics = subgroup_tables.shown_metrics(page, also=cited)
    for by_model in zip(*column, strict=True):
        remarks = []
        for model, piece in zip(page.models, by_model, strict=True):
            whose = f" for {model.name}" if page.several else ""
            if piece.weak:
                remarks.append(f"Weak{whose}: {piece.weakness}")
            elif piece.looks_alike:
                remarks.append(f"Rows look alike{whose}: {piece.looks_alike}")
        is_weak = any(piece.weak for piece in by_model)
        title = Cell(subgroup_tables.name(by_model[0]), " · ".join(remarks), tone="bad" if is_weak else "")
        rows.append([title, *subgroup_tables.cells(page, metrics, by_model)])
    name, figures = column[0][0].column, subgroup_tables.header(page, metrics)
    return Table(
        f"By {name}", [name, *figures], "l" + "n" * len(figures), rows, is_reference=not _faults(column)
    )


def _faults(column: Column) -> list[str]:
    """The metrics on which some slice is weak."""
    return [piece.short_on for pieces in column for piece in pieces if piece.weak and piece.short_on]


def _charts(page: Page, column: Column) -> Iterator[Chart]:
    """Of each metric that a slice is flagged for, or else of the headline one."""
    judged = [at for at, piece in enumerate(column[0]) if piece.events >= EVENTS_FOR_A_VERDICT]
    weak = [at for pieces in column for at, piece in enumerate(pieces) if piece.weak]
    # Ranges keep their order. Otherwise the weak slices lead, and a small chart can do without the rest.
    is_ranked = bool(weak) and all(piece.kind != "range" for piece in column[0])
    places = list(dict.fromkeys([*weak, *judged])) if is_ranked else sorted({*weak, *judged})
    if not places:
        return
    drawn = [[pieces[at] for at in places] for pieces in column]
    names = Axis("", names=[subgroup_tables.name(piece) for piece in drawn[0]], is_ranked=is_ranked)
    for key in dict.fromkeys(_faults(column) or [page.headline().key]):
        yield _chart(page, page.task.metric(key), drawn, names)


def _chart(page: Page, metric: Metric, column: Column, names: Axis) -> Chart:
    reference, name = page.models[0], column[0][0].column
    line = reference.metrics[metric.key].value if metric.target is None else metric.target
    series = [Series([line, line], [-1, len(names.names)], style="dashed")]
    for index, model in enumerate(page.models):
        measures = [piece.metrics[metric.key] for piece in column[index]]
        series.append(plotting.by_name(measures, page.label(model), index))
    whose = f" for {reference.name}" if page.several else ""
    how_to_read = f"The dashed line is all rows{whose}. {subgroup_tables.direction(metric)}"
    if metric.target is not None:
        how_to_read = "On the dashed line, the predictions are right on average."
    caption = f"With {page.interval}s. {how_to_read}"
    return Chart(f"{metric.name} by {name}", caption, Axis(metric.name), names, series, name=f"slices:{name}")
