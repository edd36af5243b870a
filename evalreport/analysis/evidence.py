"""Findings about the evidence itself: lost rows, few events, and intervals that may be too narrow."""

from collections.abc import Iterator

from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.common.wording import counted, named, percent
from evalreport.metrics import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.reading.decoding import Dropped
from evalreport.result import Finding, Measure, ModelResult, Severity

MOST_DROPPED_SHARE = 0.01
CLUSTERS_TO_TRUST = 30
Draft = tuple[str, Severity, str, str, str]  # code, severity, text, next step, section


def about_data(setup: Setup, overall: Measured, dropped: Dropped) -> Iterator[Finding]:
    for drafts in (
        _dropped_rows(setup, overall, dropped),
        _few_events(setup, overall),
        _few_clusters(overall),
    ):
        yield from (Finding(*draft) for draft in drafts)


def _dropped_rows(setup: Setup, overall: Measured, dropped: Dropped) -> Iterator[Draft]:
    if dropped.rows:
        share = dropped.rows / (dropped.rows + overall.outcomes.observations)
        by_weight = dropped.weight / (dropped.weight + overall.outcomes.total)
        size = percent(share) + f", and {percent(by_weight)} of the known weight" * bool(setup.options.weight)
        text = (
            f"{counted(dropped.rows, 'row')} ({size}) had a missing value and "
            f"{'were' if dropped.rows > 1 else 'was'} left out."
        )
        advice = "Find out why: if the gaps are not random, every figure here is biased."
        severity: Severity = "warning" if max(share, by_weight) > MOST_DROPPED_SHARE else "note"
        yield "rows_dropped", severity, text, advice, "method"


def _few_events(setup: Setup, overall: Measured) -> Iterator[Draft]:
    outcomes = overall.outcomes
    present = [at for at, rows in enumerate(outcomes.informative) if rows or setup.task == "binary"]
    small = [at for at in present if outcomes.effective[at] < EVENTS_TO_TRUST - 1e-6]
    if not small:
        return
    smallest = min(small, key=lambda at: outcomes.effective[at])
    rows, effective = outcomes.informative[smallest], outcomes.effective[smallest]
    subject = named(setup.classes[smallest]) if setup.classes else "The file"
    text = f"{subject} has {'only ' + counted(rows, 'row') if rows else 'no rows'}"
    advice = (
        f"Gather at least {EVENTS_TO_TRUST} "
        f"rows{' of each class' * bool(setup.classes)} before relying on this."
    )
    if rows >= EVENTS_TO_TRUST:
        text = (
            f"{subject} has {counted(rows, 'row')}, "
            f"but their uneven weights make them count like {int(effective)}"
        )
        advice = "Check the largest weights, or gather more rows."
    if small[1:] and setup.task == "multiclass":
        text += (
            f", and {counted(len(small) - 1, 'other class has', 'other classes have')} "
            f"under {EVENTS_TO_TRUST}"
        )
    effect = (
        "some verdicts are withheld" if rows < EVENTS_FOR_A_VERDICT else "the intervals may be too narrow"
    )
    yield "few_events", "warning", f"{text}, so {effect}.", advice, "metrics"


def _few_clusters(overall: Measured) -> Iterator[Draft]:
    if overall.clusters and overall.clusters < CLUSTERS_TO_TRUST:
        text = (
            f"The rows form only {counted(overall.clusters, 'cluster')}, so the intervals may be too narrow."
        )
        yield (
            "few_clusters",
            "warning",
            text,
            "Treat close verdicts as open, or gather more clusters.",
            "metrics",
        )


def dominant_errors(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    rows, share = overall.outcomes.events, model.worst_rows_share or 0
    # Normal errors put 8% of the squared error in the worst hundredth, and 2 ln(n) / n in the worst row.
    if rows >= EVENTS_FOR_A_VERDICT and share > max(0.25, min(0.8, 15 / rows)):
        worst = "1% of rows hold" if rows > 100 else "row holds"
        text = (
            f"The worst {worst} {percent(share)} of the squared error, so RMSE, "
            "MSE and R² are less certain than their intervals say."
        )
        yield (
            "few_rows_dominate",
            "warning",
            text,
            "Inspect those rows, and judge by MAE and the error quantiles.",
            "errors",
        )


def rough_intervals(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    """Where the coverage study finds intervals too narrow, and no other finding says so."""
    events, text = float(overall.outcomes.effective.min()), None
    if events < EVENTS_TO_TRUST - 1e-6 or any(dominant_errors(setup, overall, model)):
        return
    if setup.task == "regression" and events < 100:
        text = (
            "With under 100 rows a rare large error may not have shown yet, "
            "so the intervals may be too narrow."
        )
    elif setup.task == "regression" and events < 2000 and (model.worst_rows_share or 0) > 0.15:
        text = (
            "The errors have heavy tails, so the intervals for RMSE, MSE, R² and each bin may be too narrow."
        )
    elif any(
        0 < row.predicted < 10 * overall.outcomes.total / overall.outcomes.observations
        for row in model.classes
    ):
        text = (
            "A class is predicted on under 10 rows, "
            "so the intervals for macro and weighted precision may be too narrow."
        )
    elif events < 100 and (model.metrics.get("roc_auc", Measure()).value or 0) > 0.93:
        text = (
            "With a high ROC-AUC on under 100 events, intervals near 1 and between models may be too narrow."
        )
    if text:
        yield "rough_intervals", "note", text, "Treat close verdicts as open, or gather more rows.", "metrics"
