"""Where is the model weak?"""

from collections.abc import Iterator, Sequence

from evalreport.common.wording import UNDEFINED, count, counted
from evalreport.metrics import EVENTS_FOR_A_VERDICT, METRICS, Metric, headline
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.report.page import Answer, Page, between
from evalreport.result import Measure, ModelResult, Period, Slice

NEEDS = (
    f"A comparison needs two with at least {EVENTS_FOR_A_VERDICT} events each, from more than one cluster."
)


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if not model.slices:
        return
    question, weak = "Is it weak anywhere?", sum(piece.weak for piece in model.slices)
    judged = f"{counted(_judged(model), 'slice')} that could be tested"
    if weak:
        yield Answer(question, "Yes", f"Clearly weak in {weak} of {judged}", "bad")
    elif _judged(model) > 1:
        yield Answer(question, "None found", f"No clear weakness in {judged}", "good")
    else:
        yield Answer(question, "Cannot tell yet", "No slices could be compared", "care")


def _judged(model: ModelResult) -> int:
    return sum(piece.tested for piece in model.slices)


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
    return [_cell(metric, part) for part in parts for metric in shown_metrics(page)]


def _cell(metric: Metric, part: Slice | Period) -> Cell:
    measure = part.metrics[metric.key]
    if part.events < EVENTS_FOR_A_VERDICT:
        return Cell("too few rows" if part.rows < 1000 else "too few events")
    if measure.value is None:
        return Cell(UNDEFINED)
    own_baseline = (
        f" · baseline {metric.show(measure.baseline)}" if metric.sign and metric.key != "roc_auc" else ""
    )
    return Cell(metric.show(measure.value), between(measure.low, measure.high, metric.show) + own_baseline)


def metric_note(page: Page, what: str) -> str:
    metric = shown_metrics(page)[0]
    sentences = {
        f"Values are {metric.inline}.": page.several,
        "Events are the rows of the rarer class.": page.task == "binary",
        "Events are the rows of the second-largest class.": page.task == "multiclass",
        f"Under each value is its {page.interval}.": True,
        f"Each baseline is the {what}'s own.": not page.several or metric.key != "roc_auc",
        "Chance has a ROC-AUC of 0.500.": metric.key == "roc_auc",
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def dots(metric: Metric, parts: Sequence[Slice | Period]) -> list[list[float | None]]:
    """Values, lower ends and upper ends, without those that rest on too few rows."""
    measures = [
        part.metrics[metric.key] if part.events >= EVENTS_FOR_A_VERDICT else Measure() for part in parts
    ]
    return [[getattr(measure, name) for measure in measures] for name in ("value", "low", "high")]


def _name(piece: Slice) -> str:
    return "(other)" if piece.kind == "other" else piece.value


def _table(page: Page, by_model: Sequence[Sequence[Slice]]) -> Table:
    rows, with_events = [], page.task != "regression"
    for pieces in zip(*by_model, strict=True):
        first = pieces[0]
        weak = [
            f"Weak{f' for {model.name}' * page.several}: {piece.weakness}"
            for model, piece in zip(page.models, pieces, strict=True)
            if piece.weak
        ]
        sizes = [Cell(count(first.rows)), *[Cell(count(first.events))] * with_events]
        rows.append(
            [Cell(_name(first), " · ".join(weak), "bad" if weak else ""), *sizes, *metric_cells(page, pieces)]
        )
    header = [first.column, "Rows", *["Events"] * with_events, *metric_header(page)]
    return Table(f"By {first.column}", header, "l" + "n" * (len(header) - 1), rows)


def _chart(page: Page, by_model: Sequence[Sequence[Slice]]) -> Chart | None:
    metric, first = shown_metrics(page)[0], by_model[0]
    judged = [at for at, piece in enumerate(first) if piece.events >= EVENTS_FOR_A_VERDICT]
    if not judged:
        return None
    series = [Series([page.models[0].metrics[metric.key].value] * 2, [-1, len(judged)], style="dashed")]
    for index, (model, own) in enumerate(zip(page.models, by_model, strict=True)):
        values, low, high = dots(metric, [own[at] for at in judged])
        series.append(Series(values, range(len(judged)), page.label(model), index, "dots", low, high))
    whose = f" for {page.models[0].name}" * page.several
    caption = f"With {page.interval}s. The dashed line is all rows{whose}. {direction(metric)}"
    axis = Axis("", names=[_name(first[at]) for at in judged])
    return Chart(f"{metric.name} by {first[0].column}", caption, Axis(metric.name), axis, series)


def direction(metric: Metric) -> str:
    return "Higher is better." if metric.sign > 0 else "Lower is better."


def _lead(page: Page, model: ModelResult) -> str:
    if finding := page.finding("weak_slice", model):
        return page.about(model, finding.text)
    if _judged(model) > 1:
        return page.about(model, "No slice is clearly weaker than the rest.")
    return page.about(model, f"No slices could be compared. {NEEDS}")


def build(page: Page) -> Section | None:
    columns = [
        [[piece for piece in model.slices if piece.column == column] for model in page.models]
        for column in dict.fromkeys(piece.column for piece in page.models[0].slices)
    ]
    if not columns:
        return None
    # Charts stand in pairs, which look best when they are about as tall.
    charts = sorted(filter(None, (_chart(page, c) for c in columns)), key=lambda chart: len(chart.y.names))
    method = (
        "A slice is weak when it falls short of the other slices of its column by an amount that matters, "
        "after Holm's correction for the number of slices. "
        "Slices of the outcome or of a score are not tested. "
    )
    blocks: list[Block] = [Figures(charts)] if charts else []
    blocks += [text(method + metric_note(page, "slice"), "small"), *(_table(page, c) for c in columns)]
    return Section("slices", "Slices", page.each(lambda model: _lead(page, model)), blocks)
