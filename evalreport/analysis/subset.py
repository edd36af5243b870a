"""The job that measures one subset of the rows: all of them in detail, or a slice or period in brief."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport import metrics
from evalreport.analysis import calibration, classes, decision, residuals, thresholds, top
from evalreport.analysis.means import overall_mean
from evalreport.analysis.measures import measures
from evalreport.analysis.setup import Question, Setup, together
from evalreport.analysis.summaries import OUTCOME, Summaries, summarise
from evalreport.engines import Job
from evalreport.result import Difference, Measure, ModelResult
from evalreport.stats import estimators
from evalreport.stats.merging import Keyed
from evalreport.stats.resolution import Bounds
from evalreport.stats.rows import View
from evalreport.stats.summary import Outcomes


@dataclass(frozen=True)
class Measured:
    outcomes: Outcomes
    outcome: Measure  # the positive rate, or the mean amount
    outcome_sd: float | None
    clusters: int | None
    models: list[ModelResult]
    comparisons: list[Difference]
    bounds: Bounds


def _cluster_count() -> Question[int]:
    def summarise(views: list[View]) -> Keyed | None:
        rows = views[0].rows
        return None if rows.cluster is None else Keyed.of(rows.cluster, [rows.mass])

    found = yield summarise
    return int(np.count_nonzero(found.sums[0])) if found else 0


def _in_brief(
    setup: Setup, index: int, found: Summaries, with_brier_parts: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Fields of the model's result that are known now, and questions for the others."""
    summary = found.models[index]
    if setup.task == "regression":
        return {"mean_predicted": found.outcome_mean + summary.mean(estimators.error)}, {}
    if setup.task == "binary" and summary.model.gives_probabilities:
        parts = calibration.brier_parts(summary) if with_brier_parts else None
        return {"mean_predicted": summary.mean(estimators.probability), "brier_parts": parts}, {}
    if setup.task == "multiclass" and summary.model.kind in ("probability", "confidence"):
        return {}, {
            "calibration_gap": overall_mean(setup, index, lambda view: view.correct - view.confidence, False)
        }
    return {}, {}


def _in_detail(setup: Setup, index: int, found: Summaries) -> tuple[dict[str, Any], dict[str, Any]]:
    summary, model, chosen = found.models[index], setup.models[index], setup.thresholds[index]
    tallies = {what: tally for (owner, what), tally in found.tallies.items() if owner == index}
    known: dict[str, Any] = {}
    asked: dict[str, Question[Any]] = {}
    if model.gives_probabilities:
        asked["clipped_rows"] = calibration.certain_and_wrong(index)
    if setup.task == "regression":
        known["error_quantiles"] = residuals.quantiles(tallies["error"])
        known["worst_rows_share"] = residuals.worst_rows_share(
            tallies["error"], int(found.outcomes.informative.sum())
        )
        asked["calibration"] = calibration.bins(setup, index, summary, tallies["prediction"])
        asked["histograms"] = residuals.densities(
            index, found.tallies[OUTCOME], tallies["prediction"], tallies["error"]
        )
    elif setup.task == "multiclass":
        asked["classes"] = classes.per_class(setup, index)
        if "confidence" in tallies:
            known["thresholds"] = thresholds.withholding(tallies["confidence"], model, chosen)
            known["curve"] = thresholds.curve(setup, index, tallies["confidence"])
            asked["calibration"] = calibration.bins(setup, index, summary, tallies["confidence"])
    else:
        known["thresholds"] = thresholds.table(summary, chosen)
        if tallies:
            known["curve"] = thresholds.curve(setup, index, tallies[1])
            known["histograms"] = {"scores": calibration.scores_by_outcome(summary, tallies[1])}
            asked["top"] = top.top_lists(setup, index, tallies[1])
        if model.gives_probabilities:
            asked["calibration"] = calibration.bins(setup, index, summary, tallies[1])
        if setup.options.cost:
            asked["decision"] = decision.decide(setup, index, summary, known.get("curve"))
    return known, asked


def measure_subset(setup: Setup, in_detail: bool, with_brier_parts: bool) -> Job[Measured]:
    found = yield from summarise(setup, in_detail)
    if not found.models:
        nothing = Measure(reason="every weight is zero")
        blank = dict.fromkeys((metric.key for metric in metrics.for_task(setup.task)), nothing)
        models = [ModelResult(model.name, model.kind, blank) for model in setup.models]
        return Measured(found.outcomes, nothing, None, None, models, [], found.bounds)

    is_amount = setup.task == "regression"
    questions: dict[Any, Question[Any]] = {
        "measures": measures(setup, found, in_detail),
        "clusters": _cluster_count(),
    }
    if setup.task != "multiclass":
        questions["outcome"] = overall_mean(
            setup, 0, lambda view: view.y, not is_amount, found.outcome_mean * is_amount
        )
    fields: list[dict[str, Any]] = [{} for _ in setup.models]
    for index in range(len(setup.models)):
        parts = [
            _in_brief(setup, index, found, with_brier_parts),
            *([_in_detail(setup, index, found)] if in_detail else []),
        ]
        for known, asked in parts:
            fields[index] |= known
            questions |= {(index, name): question for name, question in asked.items()}
    answers = yield from together(setup, questions)

    by_model, comparisons = answers["measures"]
    models = []
    for index, model in enumerate(setup.models):
        own = fields[index] | {key[1]: answer for key, answer in answers.items() if key[0] == index}
        own["classes"], own["confusion"] = own.get("classes", ((), ()))
        result = ModelResult(model.name, model.kind, by_model[index], **own)
        if gap := result.calibration_gap:
            result = replace(
                result, mean_predicted=(result.metrics["accuracy"].value or 0) - (gap.value or 0)
            )
        models.append(result)
    outcome = answers.get("outcome", Measure(reason="several classes have shares, not one rate"))
    outcome_sd = math.sqrt(found.models[0].outcome_variance) if is_amount else None
    return Measured(
        found.outcomes, outcome, outcome_sd, answers["clusters"] or None, models, comparisons, found.bounds
    )
