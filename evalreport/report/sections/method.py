"""How this was computed."""

import shlex
from collections.abc import Iterator

from evalreport.common.wording import count, counted, named, series
from evalreport.options import flag
from evalreport.report.document import Section, Table, text
from evalreport.report.page import Page
from evalreport.result import Result

_KINDS = {
    "probability": "probabilities",
    "logit": "logits",
    "rank": "scores that only rank",
    "confidence": "predicted classes with their confidence",
    "label": "predicted classes",
    "number": "predicted amounts",
}
_INTERVALS = {
    "binary": (
        "ROC-AUC has DeLong's interval and average precision a like one, both on the logit scale and "
        "widened when events are few. Rates have Wilson's interval; losses have Hall's correction for skew."
    ),
    "multiclass": (
        "ROC-AUC is the mean of each class against the rest, and the Brier score sums over classes. "
        "Rates have Wilson's interval; losses have Hall's correction for skew."
    ),
    "regression": (
        "Mean errors have Student's interval with Hall's correction for skew, "
        "and RMSE the root of the interval for MSE."
    ),
}


def approximation(result: Result) -> str | None:
    bounds = result.run.error_bounds
    if not any(bounds.values()):
        return (
            f"The {result.run.engine} engine kept every distinct value, so nothing is approximate."
            if bounds
            else None
        )
    phrases = {
        "roc_auc": "ROC-AUC by at most {:.1e}",
        "average_precision": "average precision by at most {:.1e}",
        "rank": "bins, volumes and medians by at most {:.1e} of the rows in rank",
    }
    # Rounded up, so that the bound still holds as printed.
    limits = [phrase.format(bounds[key] * 1.05) for key, phrase in phrases.items() if bounds.get(key)]
    return (
        f"The {result.run.engine} engine pooled close values, which can shift {series(limits)}. "
        "Counts at thresholds and means are exact."
    )


def _flags(result: Result) -> str:
    words = []
    for name, value in result.run.options.items():
        for item in value if isinstance(value, list) else [value]:
            words += [flag(name), f"{item:.12g}" if isinstance(item, float) else str(item)]
    return shlex.join(words) or "None"


def _facts(page: Page) -> Iterator[list[str]]:
    data, run = page.data, page.result.run
    yield ["Input", data.source]
    if data.sha256:
        yield ["SHA-256", data.sha256]
    yield ["Rows", f"{count(data.rows)} used; {count(data.rows_dropped)} left out for a missing value"]
    classes = (
        f"; the positive class is {page.positive}"
        if data.positive
        else f"; {len(data.classes):,} classes" * bool(data.classes)
    )
    yield ["Outcome", named(data.label) + classes]
    yield [
        "Models" if page.several else "Model",
        "; ".join(f"{named(m.name)}: {_KINDS[m.score_kind]}" for m in page.models),
    ]
    if page.weighted:
        yield [
            "Weights",
            f"They sum to {count(data.weight)}, "
            f"and their unevenness leaves the precision of {counted(round(data.effective_rows), 'row')}",
        ]
    yield ["Options", _flags(page.result)]
    yield [
        "Computed",
        f"{run.created.replace('T', ' ').replace('Z', ' UTC')} by evalreport {run.version}, "
        f"{run.engine} engine",
    ]


def build(page: Page) -> Section:
    data, options = page.data, page.result.run.options
    units = f"the {count(data.clusters)} values of {named(options['cluster'])}" if data.clusters else "rows"
    lead = f"Each {page.interval} allows for sampling noise alone, and treats {units} as independent."
    statements = [
        *data.notes,
        *filter(None, [approximation(page.result)]),
        _INTERVALS[page.task] + " Nothing is resampled for them.",
        "The results describe rows like these. "
        "They do not allow for a change in the data, or for rows that were used to train or tune the model.",
    ]
    table = Table("This run", ["Item", "Detail"], "lp", list(_facts(page)))
    return Section(
        "method",
        "How this was computed",
        lead,
        [table, text("Assumptions and methods", "heading"), *(text(s, "item") for s in statements)],
    )
