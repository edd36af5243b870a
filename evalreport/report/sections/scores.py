"""Every metric beside its baseline."""

from collections.abc import Iterator, Sequence

from evalreport import metrics
from evalreport.common import wording
from evalreport.common.wording import named, series
from evalreport.metrics import METRICS, Metric
from evalreport.report.document import Block, Cell, Section, Table, text
from evalreport.report.page import VERDICTS, Page, between, shown
from evalreport.result import Measure, ModelResult

TITLE = "Against the baseline"
_STANDINGS = {
    "better": "beats the baseline on",
    "worse": "is worse than the baseline on",
    "unclear": "is not shown to beat the baseline on",
}


def _by_verdict(model: ModelResult, listed: Sequence[Metric]) -> dict[str, list[str]]:
    found = {
        verdict: [metric.inline for metric in listed if model.metrics[metric.key].verdict == verdict]
        for verdict in _STANDINGS
    }
    return {verdict: names for verdict, names in found.items() if names}


def _standing(page: Page, model: ModelResult, listed: Sequence[Metric]) -> str:
    groups = _by_verdict(model, listed)
    if not groups:
        return f"{page.subject(model)} gets no verdict: there is too little evidence."
    if list(groups) == ["better"]:
        return f"{page.subject(model)} beats the baseline on every metric that gets a verdict."
    clauses = [f"{_STANDINGS[verdict]} {series(names, 5)}" for verdict, names in groups.items()]
    return f"{page.subject(model)} {'; it '.join(clauses)}."


def _lead(page: Page, listed: Sequence[Metric]) -> str:
    if page.several and all(list(_by_verdict(model, listed)) == ["better"] for model in page.models):
        return "Each model beats the baseline on every metric that gets a verdict."
    return page.each(lambda model: _standing(page, model, listed))


def _verdict(measure: Measure) -> Cell:
    is_same = measure.verdict == "unclear" and measure.value == measure.baseline
    return Cell("The same", tone="care") if is_same else VERDICTS[measure.verdict]


def _baseline(metric: Metric, measure: Measure) -> str:
    return shown(metric, measure)(measure.baseline) if metric.target is None else wording.plain(metric.target)


def measure_table(page: Page, caption: str, listed: Sequence[Metric], note: str = "") -> Table:
    """Metrics with a target show it where the others show their baseline and verdict."""
    judged = any(metric.sign for metric in listed)
    reference = "Baseline" if judged else "Ideal"
    rows: list[list[Cell | str]] = []
    for metric in listed:
        measures = [model.metrics[metric.key] for model in page.models]
        first = next(measure for measure in measures if measure.value is not None)
        meaning = metric.meaning + " Lower is better." * (metric.sign < 0)
        if metric.needs == "scores" and page.task == "multiclass":
            meaning += " Each class in turn is the positive one."
        if page.several:
            rows.append(
                [
                    Cell(metric.name, metric.also),
                    *(_compact(metric, m) for m in measures),
                    _baseline(metric, first),
                    meaning,
                ]
            )
        else:
            show = shown(metric, first)
            numbers = [show(first.value), between(first.low, first.high, show), _baseline(metric, first)]
            rows.append([Cell(metric.name, metric.also), *numbers, *[_verdict(first)] * judged, meaning])
    if not page.several:
        header = ["Metric", "Value", page.interval, reference, *["Verdict"] * judged, "How to read it"]
        return Table(caption, header, "lnnn" + "l" * judged + "p", rows, note)
    header, align = (
        ["Metric", *(model.name for model in page.models), reference, "How to read it"],
        "l" + "n" * (len(page.models) + 1) + "p",
    )
    kept = len(header) - (len(page.models) > 2)
    if kept < len(header):  # no room is left for the last column
        note += "".join(
            f" {metric.name}: {wording.inline(str(row[-1]))}"
            for metric, row in zip(listed, rows, strict=True)
        )
    note = (
        f"Under each value is its {page.interval}{' and its verdict against the baseline' * judged}. {note}"
    )
    return Table(caption, header[:kept], align[:kept], [row[:kept] for row in rows], note.strip())


def _compact(metric: Metric, measure: Measure) -> Cell:
    if measure.value is None:
        return Cell(wording.UNDEFINED)
    show, verdict = shown(metric, measure), _verdict(measure)
    remark = f" · {verdict.text.lower()}" if measure.verdict else ""
    return Cell(
        show(measure.value),
        between(measure.low, measure.high, show) + remark,
        verdict.tone if measure.verdict != "better" else "",
    )


def available(page: Page, wanted: Sequence[Metric]) -> list[Metric]:
    return [
        m
        for m in wanted
        if any(model.metrics.get(m.key, Measure()).value is not None for model in page.models)
    ]


def gaps(page: Page, wanted: Sequence[Metric]) -> Iterator[Block]:
    """A line for each reason that some metrics have no value."""
    lines: dict[str, list[ModelResult]] = {}
    for model in page.models:
        by_reason: dict[str, list[str]] = {}
        for metric in wanted:
            if (measure := model.metrics.get(metric.key)) and measure.value is None:
                by_reason.setdefault(str(measure.reason), []).append(metric.inline)
        for reason, names in by_reason.items():
            line = f"{series(names, 6)} {'are' if names[1:] else 'is'} undefined, because {reason}."
            lines.setdefault(wording.sentence(line), []).append(model)
    for line, models in lines.items():
        said = [line] if len(models) == len(page.models) else [page.about(model, line) for model in models]
        yield text(" ".join(said), "small")


def _about_baseline(page: Page) -> str:
    data, given = page.data, page.result.run.options.get("baseline")
    if page.task == "regression":
        if given is not None:
            return f"The baseline always predicts {wording.plain(given)}, the given training mean."
        own = f"mean outcome, {wording.amount(data.outcome.value)} (for MAE, the median)"
    elif given is not None:
        own = f"The baseline always predicts {wording.percent(given)}, the given training rate."
    else:
        own = (
            f"rate of {page.positive}, {wording.percent(page.rate)}"
            if page.task == "binary"
            else "class shares"
        )
    said = (
        own
        if given is not None
        else f"The baseline always predicts this file's own {own}, which is hindsight."
    )
    if data.classes:
        majority = data.classes[data.class_weights.index(max(data.class_weights))]
        said += f" For accuracy it always answers {named(majority)}."
    thresholds = [model.thresholds[0].threshold for model in page.models if page.task == "binary"]
    if any(threshold is not None for threshold in thresholds):
        cuts = series(list(dict.fromkeys(wording.plain(t) for t in thresholds if t is not None)))
        said += f" From accuracy down, a row is flagged when its score is over {cuts}."
    return said


def _hindsight(page: Page, listed: Sequence[Metric]) -> Iterator[Block]:
    for model in page.models:
        for metric in listed:
            measure = model.metrics[metric.key]
            if measure.hindsight_verdict and measure.hindsight_verdict != measure.verdict:
                line = (
                    "Against this file's own constant, "
                    f"whose {metric.inline} is {metric.show(measure.hindsight_baseline)}, "
                    f"the verdict is “{VERDICTS[measure.hindsight_verdict].text.lower()}” instead."
                )
                yield text(page.about(model, line))


def build(page: Page) -> Section:
    wanted = [metric for metric in metrics.for_task(page.task) if metric.sign]
    listed = available(page, wanted)
    # The micro averages equal accuracy; the section on classes sets them beside the other averages.
    main = [m for m in listed if not m.key.endswith(("_micro", "_weighted")) or m is METRICS["f1_weighted"]]
    note = _about_baseline(page) + (
        " A verdict rests on the row-by-row difference, "
        "so an interval may overlap the baseline and still beat it."
    )
    blocks = [measure_table(page, TITLE, main, note), *_hindsight(page, main), *gaps(page, wanted)]
    return Section("metrics", TITLE, _lead(page, main), blocks)
