"""The review for the analyst who ran it: as text for a terminal, and as a table for a pull request."""

from collections.abc import Sequence
from functools import partial

from evalreport.analyses import gates
from evalreport.analyses.baseline import main_metrics, with_a_baseline
from evalreport.analyses.checks import faults_of
from evalreport.analyses.comparison import conclusion_of, signed
from evalreport.analyses.history import reference_name
from evalreport.analyses.method import about_clusters, approximation
from evalreport.common.wording import printable, sentence
from evalreport.core.metric import Metric
from evalreport.core.page import Page, Row, between, shown
from evalreport.report.document import Cell, Table, Tone
from evalreport.result import Conclusion, Difference, Finding, ModelResult, Result
from evalreport.review import first_screen
from evalreport.review.naming import Vocabulary
from evalreport.review.registry import shown_page

# --- The terminal has the recommendation, and then every answer, finding, assumption and gate.


def for_a_terminal(result: Result) -> str:
    """Unlike the first screen, it names flags and tells of each featured model."""
    page = shown_page(result)
    stamp, headline = first_screen.opening(page)
    lines = [f"{page.result.title}: {first_screen.facts(page)}", f"{stamp.text}. {headline}"]
    recommended = first_screen.recommendation_in(page)
    lines += [said for said in (recommended.text, recommended.why) if said not in ("", headline)]
    for model in page.featured:
        answers = [answer for answer in page.result.answers if answer.model == model.name]
        width = max((len(answer.question) for answer in answers), default=0)
        lines += ["", model.name] if page.several else [""]
        lines += [f"  {row.question:<{width}}  {row.answer}. {row.evidence}" for row in answers]
    notes = [_in_a_line(page, finding) for finding in page.result.findings]
    notes += [f"Assumed: {note}" for note in page.data.notes]
    notes += filter(None, [about_clusters(page), approximation(result)])
    notes += [gates.line(gate, page.result) for gate in page.result.gates]
    lines += ["", *notes] if notes else []
    return "\n".join(map(printable, map(Vocabulary(result, page.task.words), lines)))


def _in_a_line(page: Page, finding: Finding) -> str:
    """With its next step, where the run stands or falls with that, or a flag would mend it."""
    line = f"{sentence(finding.severity)}: {page.about(finding.model, finding.text)}"
    names_a_flag = " --" in finding.next_step and finding.severity != "note"
    return f"{line} {finding.next_step}" if names_a_flag or finding in faults_of(page.result) else line


# --- The main metrics with the change beside each, which is what a pull request needs first.

_CONCLUSIONS: dict[Conclusion | None, tuple[str, Tone]] = {
    "better": ("better", "good"),
    "worse": ("worse", "bad"),
    "same": ("the same", ""),
    "unclear": ("within noise", ""),
    None: ("no verdict", ""),
}


def table(page: Page) -> Table:
    """The featured models, the challenger minus the reference, and each one's change since the last run."""
    metrics = [metric for metric in main_metrics(page) if not page.restates(metric)]
    challenger = page.featured[-1]
    columns = [(page.label(model, "Value"), partial(_value, model)) for model in page.featured]
    if page.several:
        title = f"{challenger.name} minus {page.models[0].name}"
        columns.append((title, partial(_change, challenger, page.result.comparisons)))
    for model in page.featured if page.result.changes else ():
        title = page.titled(model, f"Change since {reference_name(page)}")
        columns.append((title, partial(_change, model, page.result.changes)))
    columns.append(("Baseline", partial(_baseline, page.featured)))
    rows: list[Row] = [[metric.name, *(cell(metric) for _, cell in columns)] for metric in metrics]
    return Table("", ["Metric", *(title for title, _ in columns)], "l" + "n" * len(columns), rows)


def _value(model: ModelResult, metric: Metric) -> Cell:
    measure = model.metrics[metric.key]
    show = shown(metric, measure)
    return Cell(show(measure.value), "" if measure.low is None else between(measure.low, measure.high, show))


def _baseline(models: Sequence[ModelResult], metric: Metric) -> Cell:
    measure = with_a_baseline(metric, models)
    return Cell(shown(metric, measure)(measure.baseline))


def _change(model: ModelResult, differences: Sequence[Difference], metric: Metric) -> Cell:
    for found in differences:
        if (found.model, found.metric) == (model.name, metric.key) and found.difference is not None:
            word, tone = _CONCLUSIONS[conclusion_of(found)]
            return Cell(signed(metric)(found.difference), word, tone)
    return Cell(metric.show(None))
