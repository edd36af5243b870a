"""The findings about a regression's skill, and about its metrics."""

from collections.abc import Iterator

from evalreport.analyses.baseline.findings import beside_baseline, lacks_skill, no_better, possible_leak
from evalreport.analyses.evidence.size import rough_intervals
from evalreport.common.wording import percent
from evalreport.core.context import RunContext
from evalreport.core.measured import Measured
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.result import Finding, ModelResult
from evalreport.tasks.regression.metrics import MAE, R2, RMSE


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Does it beat a constant?"""
    by_mae, by_rmse = model.metrics["mae"].verdict, model.metrics["rmse"].verdict
    if by_mae == "worse" or (by_mae == "unclear" and by_rmse != "better"):
        yield lacks_skill(MAE, model)
    elif by_rmse == "worse":
        text = f"On large errors the model is worse than a constant guess: {beside_baseline(RMSE, model)}."
        yield no_better(model, text, "Inspect the largest errors.")


def too_good(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Judged by R², which has no units."""
    return possible_leak(R2, overall, model)


def heavy_tails(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Intervals are too narrow when a few errors dominate, or might."""
    rows, share = overall.outcomes.events, model.worst_rows_share or 0
    effective_rows = float(overall.outcomes.effective.min())
    # Normal errors put 8% of the squared error in the worst hundredth, and 2 ln(n) / n in the worst row.
    if rows >= EVENTS_FOR_A_VERDICT and share > max(0.25, min(0.8, 15 / rows)):
        worst = "1% of rows hold" if rows > 100 else "row holds"
        text = (
            f"The worst {worst} {percent(share)} of the squared error, "
            "so RMSE, MSE and R² are less certain than their intervals say."
        )
        advice = "Inspect those rows, and judge by MAE and the error quantiles."
        yield Finding("few_rows_dominate", "warning", text, advice, "errors", model.name)
    elif effective_rows < 100:
        text = (
            "With under 100 rows a rare large error may not have shown yet, "
            "so the intervals may be too narrow."
        )
        yield from rough_intervals(overall, model, text)
    elif effective_rows < 2000 and share > 0.15:
        text = (
            "The errors have heavy tails, so the intervals for RMSE, MSE, R² and each bin may be too narrow."
        )
        yield from rough_intervals(overall, model, text)
