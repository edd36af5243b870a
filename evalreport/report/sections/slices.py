"""Where is the model weak?"""

from collections.abc import Iterator, Sequence

from evalreport.metrics import METRICS, Metric, headline
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.report.page import Answer, Page, between
from evalreport.result import Measure, ModelResult, Period, Slice
from evalreport.wording import UNDEFINED, count, counted

FEW = 10
TOO_FEW = "too few rows"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if not model.slices:
        return
    weak, judged = (
        sum(map(bool, flags))
        for flags in zip(*((s.weak, s.events >= FEW) for s in model.slices), strict=True)
    )
    evidence = f"{weak or 'None'} of {counted(judged, 'slice')} large enough to judge {'is' if weak < 2 else 'are'} clearly weaker than the rest"
    if judged < 2:
        yield Answer(
            "Is it weak anywhere?", "Cannot tell yet", "The slices have too few rows to compare", "care"
        )
    else:
        yield Answer(
            "Is it weak anywhere?", "Yes" if weak else "None found", evidence, "bad" if weak else "good"
        )


def shown_metrics(page: Page) -> list[Metric]:
    """The headline metric, and for a single model two that complete the picture."""
    main = page.models[0].metrics
    others = {
        "binary": ("brier", "observed_expected", "accuracy"),
        "multiclass": ("accuracy", "f1_macro"),
        "regression": ("rmse", "bias"),
    }
    more = [METRICS[key] for key in others[page.task] if main[key].value is not None and not page.several]
    return [headline(main), *more[:2]]


def metric_header(page: Page) -> list[str]:
    return [item.name for item in (page.models if page.several else shown_metrics(page))]


def metric_cells(page: Page, parts: Sequence[Slice | Period]) -> list[Cell]:
    """`parts` holds the same slice or period of each model."""
    return [
        _cell(metric, part.metrics[metric.key], part.events)
        for part in parts
        for metric in shown_metrics(page)
    ]


def _cell(metric: Metric, measure: Measure, events: int) -> Cell:
    if events < FEW or measure.value is None:
        return Cell(TOO_FEW if events < FEW else UNDEFINED)
    own_baseline = (
        f" · baseline {metric.show(measure.baseline)}" if metric.sign and metric.key != "roc_auc" else ""
    )
    return Cell(metric.show(measure.value), between(measure.low, measure.high, metric.show) + own_baseline)


def metric_note(page: Page, what: str) -> str:
    metric = shown_metrics(page)[0]
    values = f"Values are {metric.inline}. " * page.several
    events = (
        "Events are the rows of the second-largest class. "
        if page.task == "multiclass"
        else "Events are the rows of the rarer class. " * (page.task == "binary")
    )
    return f"{values}{events}Under each value is its {page.interval}, and each baseline is the {what}'s own{'; for ROC-AUC it is 0.500' * (metric.key == 'roc_auc')}."


def dots(metric: Metric, parts: Sequence[Slice | Period]) -> list[list[float | None]]:
    """Values, lower ends and upper ends, without those that rest on too few rows."""
    measures = [part.metrics[metric.key] if part.events >= FEW else Measure() for part in parts]
    return [[getattr(measure, name) for measure in measures] for name in ("value", "low", "high")]


def _name(piece: Slice) -> str:
    return "(other)" if piece.kind == "other" else piece.value


def _column(page: Page, column: str) -> Iterator[Block]:
    metric = shown_metrics(page)[0]
    by_model = [[piece for piece in model.slices if piece.column == column] for model in page.models]
    rows, with_events = [], page.task != "regression"
    for pieces in zip(*by_model, strict=True):
        weak = [
            page.about(model, piece.weakness or "")
            for model, piece in zip(page.models, pieces, strict=True)
            if piece.weak
        ]
        name = Cell(_name(pieces[0]), "Weak: " + "; ".join(weak), "bad") if weak else Cell(_name(pieces[0]))
        rows.append(
            [
                name,
                Cell(count(pieces[0].rows)),
                *[Cell(count(pieces[0].events))] * with_events,
                *metric_cells(page, pieces),
            ]
        )
    header = [column, "Rows", *["Events"] * with_events, *metric_header(page)]
    judged = [at for at, piece in enumerate(by_model[0]) if piece.events >= FEW]
    if judged:
        series = [Series([page.models[0].metrics[metric.key].value] * 2, [-1, len(judged)], style="dashed")]
        for index, (model, own) in enumerate(zip(page.models, by_model, strict=True)):
            values, low, high = dots(metric, [own[at] for at in judged])
            series.append(Series(values, range(len(judged)), page.label(model), index, "dots", low, high))
        whose = f" for {page.models[0].name}" * page.several
        caption = f"Each slice with its {page.interval}. The dashed line is the value over all rows{whose}. {'Higher' if metric.sign > 0 else 'Lower'} is better."
        axis = Axis("", names=[_name(by_model[0][at]) for at in judged])
        yield Figures([Chart(f"{metric.name} by {column}", caption, Axis(metric.name), axis, series)])
    yield Table(f"By {column}", header, "l" + "n" * (len(header) - 1), rows)


def _lead(page: Page, model: ModelResult) -> str:
    if finding := page.finding("weak_slice", model):
        return page.about(model, finding.text)
    enough = sum(piece.events >= FEW for piece in model.slices) > 1
    return page.about(
        model,
        "No slice is clearly weaker than the rest." if enough else "The slices have too few rows to compare.",
    )


def build(page: Page) -> Section | None:
    columns = dict.fromkeys(piece.column for piece in page.models[0].slices)
    if not columns:
        return None
    method = "A slice is weak when it falls short of the other slices of its column by an amount that matters, after Holm's correction for the number of slices. "
    blocks = [
        text(method + metric_note(page, "slice"), "small"),
        *(block for column in columns for block in _column(page, column)),
    ]
    return Section("slices", "Slices", page.each(lambda model: _lead(page, model)), blocks)
