"""How good are the first k results, and how much of that is known?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses.baseline import lacks_skill, possible_leak
from evalreport.analyses.checks.arrival import TRACE
from evalreport.common.wording import counted, decimal, labelled, named, percent, rough_percent
from evalreport.core.analysis import Analysis, Measurements, Update
from evalreport.core.page import Page, Row, Showing, answer_from, description
from evalreport.core.passes import Question, one_pass
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, ModelScope, Probe, RunContext
from evalreport.report.document import Axis, Cell, Chart, Figures, Section, Series
from evalreport.result import Answer, Finding, Measure, ModelResult, Number, Part, Result, fault
from evalreport.stats.merging import Additive, MinMax
from evalreport.stats.rows import Array, View
from evalreport.tasks.retrieval import metrics
from evalreport.tasks.retrieval.metrics import BY_CHANCE, CANDIDATES, NAMES, first_cutoff
from evalreport.tasks.shared import asking


@dataclass(frozen=True)
class Cutoff:
    """The first k results of each query."""

    k: int
    metrics: dict[str, Measure]
    unjudged_share: Number = None


CUTOFF_SCORES = Part[tuple[Cutoff, ...]]("cutoffs", ())


# --- The curves over k, and counts of what the lists hold.


@dataclass(frozen=True)
class Depths(Additive):
    """One system's counts at the first cut-off. The first two are the same for every system."""

    results: int
    deeper: int  # queries with more candidates than the cut-off
    unanswered: int
    flat: int  # queries whose results all have one score
    judged: float
    tied: float  # of those

    @classmethod
    def of(cls, view: View, k: int) -> "Depths":
        """Count them on these queries."""
        own, candidates = view.score, view.rows.extras[CANDIDATES]
        return cls(
            results=int(candidates.sum()),
            deeper=int((candidates > k).sum()),
            unanswered=int((own["returned"] == 0).sum()),
            flat=int(own["flat"].sum()),
            judged=float((own["returned"].clip(max=k) - own[f"unjudged_at_{k}"]).sum()),
            tied=float(own[f"tied_at_{k}"].sum()),
        )


def _depths(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[Depths]]:
    k = first_cutoff(context.options.k)
    return one_pass(lambda views: [Depths.of(view, k) for view in views])


DEPTHS = Probe(_depths)


def with_queries(result: Result, measurements: Measurements) -> Result:
    """What was measured as rows are the queries. The rows of the input are their results."""
    depths, *_ = measurements.overall.found(DEPTHS) or []
    return replace(result, data=replace(result.data, queries=result.data.rows, rows=depths.results or 1))


def _curves(scope: ModelScope) -> Question[Update]:
    index, given = scope.index, scope.context.options.k
    cutoffs = metrics.curve_cutoffs(given)

    def sums_at(k: int, view: View) -> dict[str, Array]:
        """Each metric's sum beside that of a random order, and the unjudged results beside those shown."""
        own, by_chance, total = view.score, view.rows.extras[BY_CHANCE], view.rows.total
        sums = {key: np.array([total(each[f"{key}_at_{k}"]) for each in (own, by_chance)]) for key in NAMES}
        sums["unjudged"] = total(np.column_stack([own[f"unjudged_at_{k}"], np.minimum(own["returned"], k)]))
        return sums

    def summarise(views: list[View]) -> tuple[dict[int, dict[str, Array]], MinMax]:
        view = views[index]
        return {k: sums_at(k, view) for k in cutoffs}, MinMax.of(view.rows.extras[CANDIDATES] * 1.0)

    sums, depth = yield summarise
    # Past the longest list nothing more is found.
    last, table = min((k for k in cutoffs if k >= depth.high), default=cutoffs[-1]), []
    for k in cutoffs:
        if k <= last or k in metrics.given_cutoffs(given):
            means = {}
            for key in NAMES:
                value, baseline = (sums[k][key] / scope.summary.outcomes.total).tolist()
                means[key] = Measure(value, baseline=baseline)
            unjudged, shown = sums[k]["unjudged"].tolist()
            table.append(Cutoff(k, means, unjudged / shown if shown else None))
    return lambda model: CUTOFF_SCORES.into(model, tuple(table))


# --- The findings about a ranking, and about what its figures rest on.

UNJUDGED_THAT_MATTERS = 0.1
TIED_THAT_MATTERS = 0.25


def main_cutoff(model: ModelResult, given: Sequence[int]) -> Cutoff:
    """The figures at the first of --k."""
    return next(cutoff for cutoff in CUTOFF_SCORES.of(model) if cutoff.k == first_cutoff(given))


def _depths_of(context: RunContext, overall: Measured, model: ModelResult) -> Depths:
    return (overall.found(DEPTHS) or [])[context.index_of(model)]


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A shuffle of a short list gets the credit for choosing its items, so it tests only their order."""
    metric = context.task.own_headline(model.metrics)
    verdict = model.metrics[metric.key].verdict
    if verdict == "better":
        yield from possible_leak(metric, overall, model)
    elif verdict == "worse":
        advice = "If a low score is the better one, as a distance is, add --low-is-positive."
        yield replace(lacks_skill(context, metric, model), next_step=f"Do not act on it. {advice}")
    elif verdict == "unclear":
        finding = lacks_skill(context, metric, model)
        if _depths_of(context, overall, model).deeper < overall.outcomes.observations / 2:
            why = "These lists are so short that only their order is tested."
            finding = replace(finding, next_step=f"{why} Give longer ones, or a lower --k.")
        yield finding


def unanswered(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """They count, so that a system cannot gain by failing on hard queries."""
    missing, queries = _depths_of(context, overall, model).unanswered, overall.outcomes.observations
    advice = "Find out why. If the judgements are for more queries than were run, keep only those."
    if missing:
        some = counted(missing, "judged query", "judged queries")
        text = f"{some} of {queries:,} got no results, and so scored 0."
        yield Finding("unanswered_queries", "warning", text, advice, "cutoffs", model.name)
    if missing > TRACE * queries:
        text = f"There are no results for {percent(missing / queries)} of the queries."
        advice += " If that is expected, add --allow rows_missing."
        yield fault("rows_missing", text, advice, model.name)


def unjudged(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Judgements that were pooled from one system's results count against every other."""
    own = main_cutoff(model, context.options.k)
    shares = {each.name: main_cutoff(each, context.options.k).unjudged_share or 0 for each in overall.models}
    if shares[model.name] < UNJUDGED_THAT_MATTERS:
        return
    text = f"Nobody judged {percent(own.unjudged_share)} of the first {own.k} results"
    advice = "Judge a sample of those results. Any that are relevant count as misses until then."
    other = min(shares, key=shares.__getitem__)
    if shares[model.name] - shares[other] < UNJUDGED_THAT_MATTERS:
        yield Finding("unjudged_results", "note", f"{text}.", advice, "cutoffs", model.name)
        return
    text += f", against {percent(shares[other])} for {named(other)}, so the comparison leans against it."
    yield Finding("unjudged_results", "warning", text, advice, "cutoffs", model.name)


def tied(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Where scores tie, the rule for ties does the ranking."""
    depths = _depths_of(context, overall, model)
    if 2 * depths.flat > overall.outcomes.observations:
        queries = counted(depths.flat, "query", "queries")
        text = f"All the results have one score in {queries}, so nothing is ranked."
        yield Finding("flat_scores", "problem", text, "Check the scores.", "cutoffs", model.name)
    elif depths.tied > TIED_THAT_MATTERS * depths.judged:
        text = (
            f"{percent(depths.tied / depths.judged)} of the judged results near the top "
            "tie with another, so the rule for ties, and not the system, set their places."
        )
        advice = "Write the scores with more digits, or give the places that users saw."
        yield Finding("tied_results", "warning", text, advice, "cutoffs", model.name)


def short_lists(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A log of what was shown cannot tell of what was missed."""
    is_first = context.index_of(model) == 0
    if is_first and not (_depths_of(context, overall, model).deeper or context.options.outcomes):
        text = (
            f"No query has over {first_cutoff(context.options.k)} results, "
            "so a relevant item that was missed is not in this table. Recall, nDCG and MAP may run high."
        )
        advice = "Give all the judgements with --outcomes, or go by precision, success and MRR."
        yield Finding("short_lists", "warning", text, advice, "cutoffs")


def incomparable(now: Result, then: Result) -> str | None:
    """Cutting the lists short also cuts the judgements, which raises the scores."""
    if len({any(found.code == "short_lists" for found in run.findings) for run in (now, then)}) > 1:
        return "only one of the two runs has judgements beyond the first results"
    return None


# --- What the rankings add up to, for the first screen and the section's lead.


def _main(page: Page, model: ModelResult) -> Cutoff:
    return main_cutoff(model, page.options.get("k", []))


def showing(page: Page, model: ModelResult) -> Showing:
    """How many of its first results are relevant."""
    k = _main(page, model).k
    found = model.metrics[f"precision_at_{k}"]
    said = (
        f"Of its first {counted(k, 'result')}, {rough_percent(found.value)} are relevant on average. "
        f"In a random order {rough_percent(found.baseline)} would be."
    )
    return Showing(said, f"Relevant among the first {k}", page.bars(f"precision_at_{k}", "Random order"))


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it rank well, does it find what is there, and is that known?"""
    key, main = page.task.own_headline(model.metrics).key, _main(page, model)
    question = "Does it beat a random order?"
    for finding in page.findings("cutoffs", model):
        if finding.severity == "problem":  # the only one is that all the results of a query have one score
            yield Answer(question, "No", "bad", finding.text.rstrip("."))
            return
    yield answer_from(question, model.metrics[key], page.evidence(key, model), chart="ndcg")

    def described(question: str, name: str, of: str) -> Answer:
        found = model.metrics[f"{name}_at_{main.k}"]
        evidence = f"In a random order it would be {rough_percent(found.baseline)}"
        return description(question, f"{rough_percent(found.value)} of {of}", evidence, found, chart=name)

    yield described(f"How often is a relevant item in the first {main.k}?", "success", "queries")
    question = f"How many of the relevant items are in the first {main.k}?"
    if page.finding("short_lists"):
        yield Answer(question, "Cannot tell", "unknown", "The table may lack the items that were missed")
    else:
        yield described(question, "recall", "them")
    question, share = "Were its results judged?", main.unjudged_share or 0
    evidence = f"{percent(1 - share)} of the first {main.k} were; the rest count as not relevant"
    if share >= UNJUDGED_THAT_MATTERS:
        yield Answer(question, "Only in part", "mixed", evidence)
    elif share:
        yield Answer(question, "Nearly all", "good", evidence)


def lead(page: Page, model: ModelResult) -> str:
    """What the first results hold."""
    main = _main(page, model)
    recall = percent(main.metrics["recall"].value)
    said = f"The first {main.k} results hold {recall} of a query's relevant items."
    if main.unjudged_share:
        said += f" Nobody judged {percent(main.unjudged_share)} of those results."
    return page.about(model, said)


# --- The section "Down the list".

_CAPTIONS = {
    "ndcg": "How near the first k results come to the best possible list.",
    "precision": "The share of the first k places that hold a relevant item.",
    "recall": "Where it flattens, showing more results finds little more.",
    "success": "The share of queries with a relevant item among the first k.",
}


def build_section(page: Page) -> Section:
    """A curve over k for each metric, and their table."""
    note = "The baseline is a random order. A result that nobody judged counts as not relevant."
    header = ["k", *NAMES.values(), "Not judged"]
    table = page.by_model("At each cut-off", header, "lnnnnn", _rows, note, is_reference=True)
    charts = Figures([_curve(page, key) for key in NAMES])
    return Section("cutoffs", "Down the list", page.each(lead), [charts, table])


def _rows(model: ModelResult) -> Iterator[Row]:
    for cutoff in CUTOFF_SCORES.of(model):
        cells = [
            Cell(decimal(found.value), labelled("baseline", decimal(found.baseline)))
            for found in cutoff.metrics.values()
        ]
        yield [f"{cutoff.k:,}", *cells, percent(cutoff.unjudged_share)]


def _curve(page: Page, key: str) -> Chart:
    cutoffs = CUTOFF_SCORES.of(page.models[0])
    steps = range(len(cutoffs))
    series = [Series(steps, [at.metrics[key].baseline for at in cutoffs], "Random order", style="dashed")]
    for index, model in enumerate(page.models):
        values = [at.metrics[key].value for at in CUTOFF_SCORES.of(model)]
        series.append(Series(steps, values, page.label(model, "This system"), model=index, style="linked"))
    across, up = Axis("k", names=[f"{at.k:,}" for at in cutoffs]), Axis(NAMES[key], limits=(0, 1.02))
    return Chart(f"{NAMES[key]} at k", _CAPTIONS[key], across, up, series, name=key)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="cutoffs",
    ask=asking(_curves),
    probes=(DEPTHS,),
    checks=(unanswered, unjudged, tied, short_lists),
    conclude=with_queries,
    answers=answers,
    section=build_section,
)
