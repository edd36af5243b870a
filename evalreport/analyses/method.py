"""How was this computed?"""

import shlex
from collections.abc import Iterator

from evalreport.common.wording import count, counted, named, series
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page
from evalreport.options import flag
from evalreport.report.document import Block, Section, Table, text
from evalreport.result import Result

# --- The section "How this was computed".

_KINDS = {
    "probability": "probabilities",
    "logit": "logits",
    "rank": "scores that only rank",
    "confidence": "predicted classes with their confidence",
    "label": "predicted classes",
    "number": "predicted amounts",
    "results": "ranked results",
    "pass": "pass or fail",
    "grade": "grades",
}
_POOLING_ERRORS = {
    "roc_auc": "ROC-AUC by at most {:.1e}",
    "average_precision": "average precision by at most {:.1e}",
    "ks": "KS by at most {:.1e}",
    "gini": "Gini by at most {:.1e}",
    "rank": "bins, volumes and medians by at most {:.1e} of the rows in rank",
}
_SCOPE = (
    "The results describe rows like these. "
    "They do not allow for a change in the data, or for rows that were used to train or tune the model."
)


def build_section(page: Page) -> Section:
    """The facts of the run, and everything that was assumed."""
    data, units = page.data, page.task.words.units
    if data.clusters:
        units = f"the {count(data.clusters)} values of {named(page.options['cluster'])}"
    lead = f"Each {page.interval} allows for sampling noise alone, and treats {units} as independent."
    intervals = f"{page.task.words.intervals} Nothing is resampled for them."
    if own := [metric.name for metric in page.result.own_metrics]:
        intervals += f" For {series(own)}, intervals come from a seeded bootstrap that all models share."
    statements = [*data.notes, about_clusters(page), approximation(page.result), intervals, _SCOPE]
    blocks: list[Block] = [
        Table("This run", ["Item", "Detail"], "lp", list(_facts(page)), is_reference=True),
        text("Assumptions and methods", "heading"),
    ]
    blocks += [text(statement, "item") for statement in statements if statement]
    return Section("method", "How this was computed", lead, blocks)


def approximation(result: Result) -> str | None:
    """How far an engine that pools close scores can be off. None for the exact one."""
    bounds, engine = result.run.error_bounds, result.run.engine
    if not bounds:
        return None
    if not any(bounds.values()):
        return f"The {engine} engine kept every distinct value, so nothing is approximate."
    # Rounded up, so that the bound still holds as printed.
    limits = [phrase.format(bounds[key] * 1.05) for key, phrase in _POOLING_ERRORS.items() if bounds.get(key)]
    return (
        f"The {engine} engine pooled close values, which can shift {series(limits)}. "
        "Counts at thresholds and means are exact."
    )


def _facts(page: Page) -> Iterator[list[str]]:
    data, run = page.data, page.result.run
    yield ["Input", data.source]
    if data.sha256:
        yield ["SHA-256", data.sha256]
    rows = f"{count(data.rows)} used; {count(data.rows_dropped)} left out for a missing value"
    yield ["Rows", f"{rows}; {count(data.rows_pending)} pending" if data.rows_pending else rows]
    outcome = "None yet" if data.rows_pending else "None"
    if data.label:
        outcome = named(data.label)
    if data.positive:
        outcome += f"; the positive class is {page.positive}"
    elif data.classes:
        outcome += f"; {len(data.classes):,} classes"
    yield ["Outcome", outcome]
    kinds = [f"{named(model.name)}: {_KINDS[model.score_kind]}" for model in page.result.models]
    yield ["Models" if page.several else "Model", "; ".join(kinds)]
    if page.weighted:
        worth = counted(round(data.effective_rows), "row")
        unevenness = f"their unevenness leaves the precision of {worth}"
        yield ["Weights", f"They sum to {count(data.weight)}, and {unevenness}"]
    yield ["Options", _flags(page.result)]
    moment = run.created.replace("T", " ").replace("Z", " UTC")
    yield ["Computed", f"{moment} by evalreport {run.version}, {run.engine} engine"]


def _flags(result: Result) -> str:
    words = []
    for name, value in result.run.options.items():
        if value is True:
            words.append(flag(name))
            continue
        items = value if isinstance(value, list) else [value]
        for item in items:
            words += [flag(name), f"{item:.12g}" if isinstance(item, float) else str(item)]
    return shlex.join(words) or "None"


# --- The question as a whole.

ANALYSIS = Analysis(name="method", needs_outcomes=False, section=build_section)


def about_clusters(page: Page) -> str | None:
    """What clusters do to the evidence, if there are any."""
    data, outcome = page.data, page.task.mean_outcome
    mean = outcome.observed(data.outcome, page.models[0].metrics)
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
    what, rounded = outcome.observed_metric or outcome.noun, round(float(f"{worth:.2g}"))
    size = f"{count(data.units)} {page.task.words.units}"
    return f"{said} For the {what}, these {size} are worth about {rounded:,} independent ones."
