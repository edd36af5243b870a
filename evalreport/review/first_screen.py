"""The first screen, and its short form for a terminal. Each analysis has decided its own part."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.analyses.comparison.answers import conclusion as compare
from evalreport.analyses.gates import section as gates
from evalreport.analyses.method.section import approximation
from evalreport.analyses.stability import answers as stability
from evalreport.common.wording import count, counted, inline, named, printable, sentence, series
from evalreport.core.page import Page, Row
from evalreport.report.document import Alert, Alerts, Block, Cell, Section, Table, Tone, text
from evalreport.result import Answer, Finding, ModelResult, Result, failed_gates
from evalreport.review.registry import answers_of, page_of

SECTIONS = ("summary", "findings")
MOST_ALERTS = 4
_SEVERITY_TONES: dict[str, Tone] = {"problem": "bad", "warning": "care", "note": ""}
_ANSWER_TONES: dict[str, Tone] = {"good": "good", "mixed": "care", "bad": "bad", "unknown": "care"}
_NO_FINDINGS = (
    "No check raised a finding. Whether the model is good enough depends on what its mistakes cost."
)


def facts(page: Page) -> str:
    """The line under the title."""
    rows = counted(page.data.units, page.task.words.unit, page.task.words.units)
    if page.data.clusters:
        rows += f" in {counted(page.data.clusters, 'cluster')}"
    parts = [page.data.source]
    if page.data.sample:
        parts.append(f"{page.options['split']} {named(page.data.sample)}")
    if page.data.rows:
        parts += [rows, page.task.words.outcome(page)]
    if page.data.rows_pending:
        parts.append(f"{counted(page.data.rows_pending, 'row')} pending")
    if page.data.as_of:
        parts.append(f"as of {page.data.as_of}")
    if "weight" in page.options:
        parts.append(f"weighted by {page.options['weight']}")
    if "negative_rate" in page.options:
        parts.append(f"each negative stands for {count(1 / page.options['negative_rate'])}")
    return " · ".join(parts)


def sections(page: Page) -> Iterator[Section]:
    """The first screen, and a further section if it has no room for every finding."""
    blocks: list[Block] = []
    if page.several and page.data.rows:
        blocks.append(text(page.task.words.conclusion(page, page.featured[1])))
    if page.result.gates and not failed_gates(page.result):
        blocks.append(Alerts([Alert("Gates", "good", gates.conclusion(page.result), section="gates")]))
    blocks.append(_answers_side_by_side(page) if page.several else _answers_alone(page))
    if about_clusters := _about_clusters(page):
        blocks.append(text(about_clusters))

    alerts = _alerts(page)
    heading = "Needs attention" if any(alert.tone for alert in alerts) else "Worth knowing"
    rest = alerts[MOST_ALERTS:] if len(alerts) > MOST_ALERTS + 1 else []
    if rest:
        alerts[MOST_ALERTS:] = [Alert("More", "", f"{len(rest)} further items follow.", section="findings")]
    blocks += [text(heading, "heading"), Alerts(alerts)] if alerts else [text(_NO_FINDINGS)]
    yield Section("summary", "Summary", _lead(page), blocks)
    if rest:
        yield Section(
            "findings", "Further findings", f"{len(rest)} more items need attention.", [Alerts(rest)]
        )


def terminal_summary(result: Result) -> str:
    """The first screen as plain text, with every finding, assumption and gate."""
    page = page_of(result)
    lines = [f"{result.title}: {facts(page)}", _lead(page)]
    for model in page.featured:
        answers = _answers(page, model)
        width = max(map(len, answers))
        lines += ["", model.name] if page.several else [""]
        lines += [f"  {row.question:<{width}}  {row.answer}. {row.evidence}" for row in answers.values()]
    notes = [_in_a_line(page, finding) for finding in result.findings]
    notes += [f"Assumed: {note}" for note in result.data.notes]
    notes += filter(None, [_about_clusters(page), approximation(result)])
    notes += [gates.line(gate, result) for gate in result.gates]
    if notes:
        lines += ["", *notes]
    return "\n".join(map(printable, lines))


def _in_a_line(page: Page, finding: Finding) -> str:
    """With its next step, where that is a flag to run again with."""
    line = f"{sentence(finding.severity)}: {page.about(finding.model, finding.text)}"
    return f"{line} {finding.next_step}" if finding.code in ("other_task", "mixed_samples") else line


def _lead(page: Page) -> str:
    if not page.data.rows:
        said = f"No row has an outcome yet, so nothing is measured. {page.each(stability.conclusion)}"
    elif page.several:
        said = compare(page, page.featured[1])
    else:
        said = page.task.words.conclusion(page, page.models[0])
    if page.finding("mixed_samples"):
        said = f"These rows seem not to belong together, so read the warning first. {said}"
    if page.finding("other_task"):
        said = f"These figures may answer the wrong question, so read the warning first. {said}"
    # A good total must not be the last word over a problem that was found beneath it.
    problems = [found for found in page.result.findings if found.severity == "problem"]
    if problems and not page.several and all(found.section != "metrics" for found in problems):
        said += f" But {inline(problems[0].text)}"
    return f"{gates.conclusion(page.result)} {said}" if failed_gates(page.result) else said


def _answers(page: Page, model: ModelResult) -> dict[str, Answer]:
    # A result of the first release has none stored.
    answers = page.result.answers or answers_of(page.result)
    return {answer.question: answer for answer in answers if answer.model == model.name}


def _tone(answer: Answer) -> Tone:
    return "" if answer.descriptive else _ANSWER_TONES[answer.tone]


def _answers_alone(page: Page) -> Table:
    rows: list[Row] = [
        [answer.question, Cell(answer.answer, tone=_tone(answer)), answer.evidence]
        for answer in _answers(page, page.models[0]).values()
    ]
    return Table("", ["Question", "Answer", "Evidence"], "llp", rows)


def _answers_side_by_side(page: Page) -> Table:
    def cell(answer: Answer | None) -> Cell:
        return Cell(answer.answer, answer.evidence, _tone(answer)) if answer else Cell("Does not apply")

    reference, challenger = (_answers(page, model) for model in page.featured)
    rows: list[Row] = [
        [question, cell(reference.get(question)), cell(challenger.get(question))]
        for question in challenger | reference
    ]
    challengers, note = len(page.models) - 1, ""
    if challengers > 1:
        note = (
            f"The reference, and the best of {challengers} challengers; "
            "picking the best flatters it a little."
        )
    return Table("", ["Question", *(model.name for model in page.featured)], "lpp", rows, note)


def _alerts(page: Page) -> list[Alert]:
    """Failed gates, then findings. Models share an alert only where its every word holds for each."""
    alerts = [
        Alert(
            "Gate", "bad", f"{page.about(gate.model, sentence(gate.reason))} ({gate.rule}).", section="gates"
        )
        for gate in failed_gates(page.result)
    ]
    shared: dict[Finding, list[str | None]] = {}
    for finding in page.result.findings:
        shared.setdefault(replace(finding, model=None), []).append(finding.model)
    advised = set()
    for finding in _each_kind_first(list(shared)):
        first, *others = shared[finding]
        said = page.about(first, finding.text)
        if others:
            said += f" So too for {series([named(model) for model in others])}."
        advice = "" if finding.next_step in advised else finding.next_step
        advised.add(finding.next_step)
        alerts.append(
            Alert(finding.severity.title(), _SEVERITY_TONES[finding.severity], said, advice, finding.section)
        )
    return alerts


def _each_kind_first(findings: list[Finding]) -> list[Finding]:
    """Within a severity, so that many models with one fault cannot push another fault off the screen."""

    def place(at: int) -> tuple[int, int]:
        repeats = sum(earlier.code == findings[at].code for earlier in findings[:at])
        return list(_SEVERITY_TONES).index(findings[at].severity), repeats

    return [findings[at] for at in sorted(range(len(findings)), key=place)]


def _about_clusters(page: Page) -> str | None:
    data, level = page.data, page.task.level
    mean = level.observed(data.outcome, page.models[0].metrics)
    if not (data.clusters and mean.se and mean.value is not None):
        return None
    said = (
        f"{page.task.words.units.title()} with the same {named(page.options['cluster'])} are one cluster, "
        "and every interval allows for that."
    )
    variance = mean.value * (1 - mean.value) if data.outcome_sd is None else data.outcome_sd**2
    worth = variance / mean.se**2
    if worth > data.effective_rows / 1.5:
        return said
    what, rounded = level.observed_metric or level.noun, round(float(f"{worth:.2g}"))
    size = f"{count(data.units)} {page.task.words.units}"
    return f"{said} For the {what}, these {size} are worth about {rounded:,} independent ones."
