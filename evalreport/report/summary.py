"""The first screen, and its short forms for a terminal."""

from collections.abc import Iterator

from evalreport.common.wording import amount, count, counted, named, percent, printable, sentence, series
from evalreport.report.document import Alert, Alerts, Block, Cell, Section, Table, Tone, text
from evalreport.report.page import Answer, Page
from evalreport.report.sections import (
    calibration,
    classes,
    comparison,
    costs,
    errors,
    gates,
    history,
    method,
    periods,
    ranking,
    slices,
    thresholds,
    withholding,
)
from evalreport.result import Finding, ModelResult, Result, failed_gates

MOST_ALERTS = 4
_ANSWERING = (ranking, classes, errors, calibration, thresholds, withholding, costs, slices, periods, history)
_TONES: dict[str, Tone] = {"problem": "bad", "warning": "care", "note": ""}


def facts(page: Page) -> str:
    data, options = page.data, page.result.run.options
    outcome = {
        "binary": f"{data.label} is {page.positive} in {percent(page.rate)}",
        "multiclass": f"{len(data.classes):,} classes of {data.label}",
        "regression": f"mean {data.label} {amount(data.outcome.value)}",
    }[page.task]
    rows = counted(data.rows, "row") + (f" in {counted(data.clusters, 'cluster')}" if data.clusters else "")
    return " · ".join(
        [data.source, rows, outcome, *([f"weighted by {options['weight']}"] if page.weighted else [])]
    )


def _conclusion(page: Page, model: ModelResult) -> str:
    if page.task == "binary" and not model.top:
        verdict = model.metrics["balanced_accuracy"].verdict
        judged = {"better": "better than", "worse": "worse than"}.get(
            str(verdict), "not yet shown to be better than"
        )
        return f"{page.subject(model)} gives classes without scores, and they are {judged} chance."
    conclude = {
        "binary": ranking.conclusion,
        "multiclass": classes.conclusion,
        "regression": errors.conclusion,
    }
    return conclude[page.task](page, model)


def _lead(page: Page) -> str:
    said = [gates.conclusion(page.result)] if failed_gates(page.result) else []
    if page.several:
        return " ".join([*said, comparison.conclusion(page, page.featured[1])])
    return " ".join([*said, _conclusion(page, page.models[0])])


def _answers(page: Page) -> list[dict[str, Answer]]:
    return [
        {a.question: a for section in _ANSWERING for a in section.answers(page, model)}
        for model in page.featured
    ]


def _answer_table(page: Page) -> Table:
    found = _answers(page)
    if not page.several:
        rows: list[list[Cell | str]] = [
            [a.question, Cell(a.answer, tone=a.tone), a.evidence] for a in found[0].values()
        ]
        return Table("", ["Question", "Answer", "Evidence"], "llp", rows)
    rows = [
        [
            question,
            *(
                Cell(a.answer, a.evidence, a.tone) if (a := own.get(question)) else Cell("Does not apply")
                for own in found
            ),
        ]
        for question in found[0] | found[1]
    ]
    note = (
        f"The reference, and the best of {len(page.models) - 1} challengers; "
        "picking the best flatters it a little."
    ) * (len(page.models) > 2)
    return Table("", ["Question", *(model.name for model in page.featured)], "lpp", rows, note)


def _alerts(page: Page) -> list[Alert]:
    """Failed gates, then findings. One that several models share is said once."""
    result = page.result
    alerts = [
        Alert(
            "Gate", "bad", f"{page.about(gate.model, sentence(gate.reason))} ({gate.rule}).", section="gates"
        )
        for gate in failed_gates(result)
    ]
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in result.findings:
        groups.setdefault((finding.code, finding.section), []).append(finding)
    for first, *others in groups.values():
        names = series([named(finding.model) for finding in others])
        also = f" Also raised for {names}." if others else ""
        said = page.about(first.model, first.text) + also
        alerts.append(
            Alert(first.severity.title(), _TONES[first.severity], said, first.next_step, first.section)
        )
    return alerts


def _about_clusters(page: Page) -> str | None:
    data, is_amount = page.data, page.task == "regression"
    mean = page.models[0].metrics["accuracy"] if page.task == "multiclass" else data.outcome
    if not (data.clusters and mean.se and mean.value is not None):
        return None
    worth = ((data.outcome_sd or 0) ** 2 if is_amount else mean.value * (1 - mean.value)) / mean.se**2
    said = (
        f"Rows with the same {named(page.result.run.options['cluster'])} are one cluster, "
        "and every interval allows for that."
    )
    if worth > data.effective_rows / 1.5:
        return said
    what = {"binary": "base rate", "multiclass": "accuracy", "regression": "mean outcome"}[page.task]
    rounded = round(float(f"{worth:.2g}"))
    return (
        f"{said} For the {what}, these {count(data.rows)} rows are worth about {rounded:,} independent ones."
    )


def build(page: Page) -> Iterator[Section]:
    """The first screen, and a further section if it has no room for every finding."""
    alerts, blocks = _alerts(page), list[Block]()
    if page.several:
        blocks.append(text(_conclusion(page, page.featured[1])))
    if page.result.gates and not failed_gates(page.result):
        blocks.append(Alerts([Alert("Gates", "good", gates.conclusion(page.result), section="gates")]))
    blocks.append(_answer_table(page))
    blocks += map(text, filter(None, [_about_clusters(page)]))
    shown = alerts if len(alerts) <= MOST_ALERTS + 1 else alerts[:MOST_ALERTS]
    rest = alerts[len(shown) :]
    more = [Alert("More", "", f"{len(rest)} further items follow.", section="findings")] if rest else []
    if alerts:
        heading = "Needs attention" if any(alert.tone for alert in alerts) else "Worth knowing"
        blocks += [text(heading, "heading"), Alerts([*shown, *more])]
    else:
        blocks.append(
            text(
                "No check raised a finding. "
                "Whether the model is good enough depends on what its mistakes cost."
            )
        )
    yield Section("summary", "Summary", _lead(page), blocks)
    if rest:
        yield Section(
            "findings", "Further findings", f"{len(rest)} more items need attention.", [Alerts(rest)]
        )


def terminal_summary(result: Result) -> str:
    page = Page(result)
    lines = [f"{result.title}: {facts(page)}", _lead(page)]
    for model, answers in zip(page.featured, _answers(page), strict=True):
        width = max(map(len, answers))
        lines += ["", *[model.name] * page.several]
        lines += [f"  {a.question:<{width}}  {a.answer}. {a.evidence}" for a in answers.values()]
    notes = [f"{sentence(f.severity)}: {page.about(f.model, f.text)}" for f in result.findings]
    notes += [f"Assumed: {note}" for note in result.data.notes]
    notes += filter(None, [_about_clusters(page), method.approximation(result)])
    notes += [gates.line(gate, result) for gate in result.gates]
    return "\n".join(map(printable, [*lines, *[""] * bool(notes), *notes]))
