"""The mean outcome, and the constant models that predict it or the median."""

from dataclasses import replace

import numpy as np

from evalreport.common.wording import amount, plain
from evalreport.core.context import RunContext
from evalreport.core.means import overall_mean
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.core.summaries import Baseline, Baselines, ModelSums, OutcomeSummary, Summaries
from evalreport.engines import Job
from evalreport.result import Measure
from evalreport.stats import estimators
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Model, Rows, View
from evalreport.tasks.regression.histograms import OUTCOME

_CONSTANT = Model("baseline", "number")


def mean_outcome(context: RunContext, summaries: Summaries) -> Question[Measure]:
    """With its interval."""
    return overall_mean(context, 0, lambda view: view.y, is_rate=False, near=summaries.models[0].outcome_mean)


def constants(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The mean, the median and the constant of --baseline. Scoring them takes a pass."""
    histogram = outcome.histograms[OUTCOME]
    # Rounding must not give a constant outcome a variance.
    mean = float(np.clip(outcome.mean, histogram.low[0], histogram.high[-1]))
    values = {"mean": np.asarray(mean), "median": np.asarray(histogram.quantile(0.5))}
    values |= {f"given {name}": value for name, value in outcome.given.items()}

    def add_up(rows: Rows) -> dict[str, ModelSums]:
        return {
            name: ModelSums.of(context, View.constant(rows, _CONSTANT, value))
            for name, value in values.items()
        }

    sums: dict[str, ModelSums] = yield lambda rows: total(in_parallel(add_up, rows.chunks()))
    summaries = {name: sums[name].summary(context, _CONSTANT, outcome.outcomes) for name in values}
    variance = summaries["mean"].mean(estimators.squared_error)
    return {
        name: Baseline(replace(summary, outcome_mean=mean, outcome_variance=variance), values[name])
        for name, summary in summaries.items()
    }


def describe(page: Page) -> str:
    """What the baseline predicts."""
    if "baseline" in page.options:
        return f"The baseline always predicts {plain(page.options['baseline'])}, the given training mean."
    if page.data.training_level:
        return (
            f"The baseline always predicts {amount(page.data.training_level[0])}, "
            f"the mean in {page.data.reference} (for MAE, the median)."
        )
    return (
        f"The baseline always predicts this file's own mean outcome, {amount(page.data.outcome.value)} "
        "(for MAE, the median), which is hindsight."
    )
