"""Whether one model can be used, and what limits it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from evalreport.analyses.checks import faults_of
from evalreport.analyses.gates import rules
from evalreport.core.inference import shortfall_left
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page
from evalreport.result import Answer, Finding, Measure, ModelResult, Stance, Verdict, failed_gates
from evalreport.review.concerns import concerns_of

EVENTS_TO_CONDEMN = 100
# A model has no skill to speak of if, at the kind end of its interval, it leaves this much of the baseline's
# shortfall. For ROC-AUC that is an interval which ends under 0.6.
NEXT_TO_NO_SKILL = 0.8
_UNKINDEST_FIRST: tuple[Verdict, ...] = ("worse", "unclear", "better")
_IN_DOUBT = ("audit_not_random", "mixed_samples", "other_task")  # problems that put the figures in doubt
_LIMITS_OF_ANSWERS = {  # by section and tone
    ("costs", "bad"): "At the given costs, acting on it does not pay.",
    ("costs", "unknown"): "At the given costs, acting on it is not shown to pay.",
    ("targets", "bad"): "It cannot be shown to meet the target.",
    ("history", "bad"): "It does a little worse than it did.",
}
# From the least to the gravest. A better score makes up for none of them.
OBSTACLES = {
    "": "",
    "targets": "cannot be shown to meet the target",
    "costs": "earns clearly less at the given costs",
    "gates": "did not pass a required limit",
    "cannot_judge": "cannot be judged",
    "do_not_use": "cannot be used",
}


def stance_on(page: Page, model: ModelResult) -> Stance:
    """`use` needs a baseline that is beaten, and nothing that limits it."""
    headline = model.metrics[page.task.deciding(model.metrics).key]
    if doubt_about(page, model) or headline.value is None or not page.data.rows:
        return "cannot_judge"
    if page.finding("reversed_scores", model):
        return "do_not_use"
    if misses_the_baseline(page, model):
        return "do_not_use" if _is_shown_useless(page, model) else "cannot_judge"
    is_unjudged = headline.verdict is None and headline.baseline is not None
    if is_unjudged or page.data.events < EVENTS_FOR_A_VERDICT:
        return "cannot_judge"
    return "limited" if is_held_back(page, model) or any(limits_of(page, model)) else "use"


def obstacle_to(page: Page, model: ModelResult) -> str:
    """The gravest of `OBSTACLES` that stands between a model and its use."""
    missed = {answer.section for answer in _limiting_answers(page, model)}
    found = {stance_on(page, model), *(missed & {"targets"})}
    found |= {"costs"} if _is_outearned(page, model) else set()
    found |= {"gates"} if is_held_back(page, model) else set()
    return next((obstacle for obstacle in reversed(OBSTACLES) if obstacle in found), "")


def _is_outearned(page: Page, model: ModelResult) -> bool:
    """Whether the most that it may earn is under the least that a model which is shown to pay may earn."""
    answers = [answer for answer in page.result.answers if answer.section == "costs"]
    own = next((each.measure for each in answers if each.model == model.name and each.measure), Measure())
    most = own.value if own.high is None else own.high
    least = [each.measure.low for each in answers if each.measure and each.tone == "good"]
    return most is not None and any(low is not None and low > most for low in least)


def _limiting_answers(page: Page, model: ModelResult) -> list[Answer]:
    own = (answer for answer in page.result.answers if answer.model == model.name)
    return [answer for answer in own if (answer.section, answer.tone) in _LIMITS_OF_ANSWERS]


def burden_of(page: Page, model: ModelResult) -> tuple[int, bool, bool]:
    """Orders models that score alike: by their stance, then by having a problem, then by missing an aim."""
    has_a_problem = any(concern.is_problem for concern in concerns_of(page, model))
    misses_an_aim = any(answer.tone == "bad" for answer in _limiting_answers(page, model))
    return get_args(Stance).index(stance_on(page, model)), has_a_problem, misses_an_aim


def is_held_back(page: Page, model: ModelResult) -> bool:
    """Whether a gate that binds this model did not pass."""
    blamed = {
        who for gate in failed_gates(page.result) for who in rules.blamed_for(gate, page.result.findings)
    }
    return bool(blamed & {None, model.name})


def doubt_about(page: Page, model: ModelResult) -> Finding | None:
    """The first finding that puts the figures themselves in doubt."""
    own = [found for found in page.result.findings if found.model in (None, model.name)]
    doubts = [found for found in own if found.code in _IN_DOUBT and found.severity == "problem"]
    return next(iter([*faults_of(page.result), *doubts]), None)


def _verdict(page: Page, model: ModelResult, metric: Metric) -> Verdict | None:
    """Against the baseline. After a reference's constant, the rows' own must be beaten too."""
    measure = model.metrics[metric.key]
    verdicts = (measure.verdict, measure.hindsight_verdict if page.data.training_level else None)
    return next((each for each in _UNKINDEST_FIRST if each in verdicts), None)


def _fails_on(page: Page, model: ModelResult, metric: Metric) -> bool:
    """A finding is needed too, since a model that aims at the mean may lose on MAE and still be sound."""
    is_faulted = page.finding("no_better_than_baseline", model, "metrics") is not None
    return is_faulted and _verdict(page, model, metric) != "better"


def shows_skill(page: Page, model: ModelResult) -> bool:
    """Whether it beats the baseline by the task's own measure, whatever --rank-by says."""
    return not _fails_on(page, model, page.task.deciding(model.metrics))


def loses(page: Page, model: ModelResult) -> bool:
    """Whether it is shown to be worse than the baseline, by the metric that it is judged on."""
    headline = page.headline(model)
    metric = headline if _verdict(page, model, headline) else page.task.deciding(model.metrics)
    is_chosen = metric.key == page.task.rank_by
    return _verdict(page, model, metric) == "worse" and (is_chosen or _fails_on(page, model, metric))


def misses_the_baseline(page: Page, model: ModelResult) -> bool:
    """Whether it loses by the headline metric, or wins neither by that nor by the task's own."""
    return loses(page, model) or (
        not shows_skill(page, model) and _fails_on(page, model, page.headline(model))
    )


def _is_shown_useless(page: Page, model: ModelResult) -> bool:
    """A rival forecast or a pass mark is no sign of chance, so coming close to one condemns no model."""
    if loses(page, model) or page.task.baseline_is_a_rival:
        return loses(page, model)
    metric = replace(page.task, rank_by=None).followed(model.metrics)
    measure = model.metrics[metric.key]
    kindest = measure.high if metric.sign > 0 else measure.low
    left = shortfall_left(kindest, metric.perfect, metric.harder_baseline(measure))
    return page.data.events >= EVENTS_TO_CONDEMN and left > NEXT_TO_NO_SKILL


def limits_of(page: Page, model: ModelResult) -> Iterator[str]:
    """What it cannot be used for, the gravest first."""
    concerns = concerns_of(page, model)
    yield from (concern.limit for concern in concerns)
    for answer in _limiting_answers(page, model):
        if not any(concern.section == answer.section for concern in concerns):
            yield _LIMITS_OF_ANSWERS[str(answer.section), answer.tone]
    errors = (model.metrics[metric.key] for metric in page.task.metrics if metric.in_units)
    in_hindsight = {measure.hindsight_verdict for measure in errors} - {None}
    if page.task.baseline_is_a_rival and in_hindsight and "better" not in in_hindsight:
        yield "It is not shown to beat a constant guess, which would be simpler."
    if model.metrics[page.headline(model).key].baseline is None and not _meets_a_bar(page, model):
        yield "Nothing here says how good is good enough, so judge the figure below."


def _meets_a_bar(page: Page, model: ModelResult) -> bool:
    """Whether it passed a gate on one of its own metrics, and not merely one on the data."""
    passed = [
        gate for gate in page.result.gates if gate.status == "pass" and gate.model in (None, model.name)
    ]
    return any(getattr(rules.parse(gate.rule), "metric", None) in model.metrics for gate in passed)
