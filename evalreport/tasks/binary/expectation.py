"""The positives and the ROC-AUC that the pending rows' scores promise."""

import math

from evalreport.core.expectation import Outlook
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.result import Expected, Measure
from evalreport.stats.implied import implied_auc, implied_auc_variance


def expect(outlook: Outlook, base_rate: Measure) -> Expected:
    """The positives are a sum of weights, like `tp`."""
    rate, weight = outlook.share_of_hits(base_rate), outlook.pending_size.weight
    value, low, high, se = (weight * (number or 0) for number in (rate.value, rate.low, rate.high, rate.se))
    positives = Measure(value, low, high, se)
    rarer = min(rate.value or 0, 1 - (rate.value or 0))
    has_evidence = rarer * outlook.pending_size.effective_rows >= EVENTS_FOR_A_VERDICT
    return Expected(
        outlook.pending_size.rows, positives=positives, roc_auc=_roc_auc(outlook) if has_evidence else None
    )


def _roc_auc(outlook: Outlook) -> Measure | None:
    """The measured ROC-AUC, moved by as much as the scores imply. The fit's own misfit cancels."""
    measured, fit = outlook.metrics["roc_auc"], outlook.recalibrated
    if measured.value is None or measured.low is None or measured.high is None or measured.se is None:
        return None
    known = implied_auc_variance(outlook.known, fit) / outlook.known_size.effective_rows
    coming = implied_auc_variance(outlook.pending, fit) / outlook.pending_size.effective_rows
    if not known:
        return None
    value = measured.value + implied_auc(outlook.pending, fit) - implied_auc(outlook.known, fit)
    return outlook.around(value, measured.se * math.sqrt(1 + coming / known), limits=(0, 1))
