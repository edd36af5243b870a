"""The constant model that predicts each class's share."""

from evalreport.core.context import RunContext
from evalreport.core.page import Page
from evalreport.core.summaries import Baselines, OutcomeSummary
from evalreport.engines import Job
from evalreport.tasks.classification.baselines import constant, describe_majority, without_a_pass


def constants(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The most likely class under the shares is also the majority."""
    outcomes = outcome.outcomes
    shares = constant(context, outcomes, outcomes.weight / outcomes.total)
    return without_a_pass({"mean": shares, "majority": shares})


def describe(page: Page) -> str:
    """What the baseline predicts."""
    return (
        "The baseline always predicts this file's own class shares, "
        f"which is hindsight. {describe_majority(page)}"
    )
