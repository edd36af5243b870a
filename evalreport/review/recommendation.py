"""Which model to use, for what, and for what not. It follows from the rest of the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, get_args

from evalreport.analyses import comparison
from evalreport.analyses.checks import faults_of
from evalreport.analyses.gates import rules
from evalreport.common.wording import named, sentence, series
from evalreport.core.inference import shortfall_left
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, Metric
from evalreport.core.page import Page, sentences
from evalreport.result import (
    Answer,
    Difference,
    Finding,
    Measure,
    ModelResult,
    Recommendation,
    Stance,
    Verdict,
    failed_gates,
)
from evalreport.review.concerns import concerns_of

MOST_LIMITS = 2
_CLEAR = ("better", "worse")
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


def recommend(page: Page) -> Recommendation:
    """Take the models that are readiest for use and may be the best, and prefer the fewest faults."""
    leaders, models = _leaders(page), page.result.models
    ready = _least(models, lambda model: list(OBSTACLES).index(obstacle_to(page, model)))
    contenders = [model for model in leaders if model in ready] or [page.best_of(ready)]
    alike = _least(contenders, partial(burden_of, page))
    model = page.best_of(alike)
    stance = stance_on(page, model)
    if stance in ("cannot_judge", "do_not_use"):
        said, why = _cannot_judge(page, model) if stance == "cannot_judge" else _do_not_use(page, model)
        return Recommendation(stance, model.name, said, why)

    purpose = page.task.words.purpose.format(label=page.data.label)
    equals = [other for other in alike if other is not model]
    limits = " ".join(_merged(list(dict.fromkeys(limits_of(page, model))))[:MOST_LIMITS])
    use = f"Use {named(model.name)}" if page.several else "The model can be used"
    said = f"{use} to {purpose}."
    if _is_one_of_a_pair(page, model, equals):
        said, limits = f"Either model can be used to {purpose}.", limits.replace(" its ", " their ")
    if is_held_back(page, model):
        who = named(model.name) if page.several else "the model"
        said = f"Hold {who} back until it passes its required limits."
    is_faultless = stance == "use"
    why = sentences(
        (_among_the_models(page, model, leaders, equals), page.several),
        (_not_compared(page), page.several),
        ("The review found no fault in it.", is_faultless),
        ("Whether it pays depends on what its mistakes cost.", is_faultless and "cost" not in page.options),
    )
    return Recommendation(stance, model.name, f"{said} {limits}".strip(), why)


def _names(models: Sequence[ModelResult]) -> str:
    return series([named(model.name) for model in models], 3)


def _least(models: Sequence[ModelResult], key: Callable[[ModelResult], Any]) -> list[ModelResult]:
    keys = [key(model) for model in models]
    return [model for model, own in zip(models, keys, strict=True) if own == min(keys)]


def _is_one_of_a_pair(page: Page, model: ModelResult, equals: list[ModelResult]) -> bool:
    """Whether there are just two models, which are equally good and have the same faults."""
    return bool(equals) and len(page.result.models) == 2 and _faults(page, equals[0]) == _faults(page, model)


def _faults(page: Page, model: ModelResult) -> set[object]:
    """The kinds of its faults, and the slices in which it is weak."""
    codes = (found.code for concern in concerns_of(page, model) for found in concern.findings)
    return {*codes, *((piece.column, piece.value) for piece in model.slices if piece.weak)}


def _merged(limits: list[str]) -> list[str]:
    """Two limits that differ only in whom they are for become one sentence."""
    endings: dict[str, list[str]] = {}
    for limit in limits:
        start, _, ending = limit.removesuffix(".").partition(" for ")
        endings.setdefault(start, []).extend(filter(None, [ending]))
    return [f"{start} for {', or for '.join(own)}." if own else f"{start}." for start, own in endings.items()]


# --- Whether one model can be used, and what limits it.


def stance_on(page: Page, model: ModelResult) -> Stance:
    """`use` needs a baseline that is beaten, and nothing that limits it."""
    headline = model.metrics[page.task.deciding(model.metrics).key]
    if doubt_about(page, model) or headline.value is None or not page.data.rows:
        return "cannot_judge"
    if page.finding("reversed_scores", model) or _is_never_right(page, model):
        return "do_not_use"
    if misses_the_baseline(page, model):
        return "do_not_use" if _is_shown_useless(page, model) else "cannot_judge"
    is_unjudged = headline.verdict is None and headline.baseline is not None
    if is_unjudged or page.data.events < EVENTS_FOR_A_VERDICT:
        return "cannot_judge"
    return "limited" if is_held_back(page, model) or any(limits_of(page, model)) else "use"


def _is_never_right(page: Page, model: ModelResult) -> bool:
    """The worst score there can be needs no baseline to condemn it."""
    metric = page.task.own_headline(model.metrics)
    worst = metric.limits[0] if metric.sign > 0 else metric.limits[1]
    return model.metrics[metric.key].value == worst and page.data.events >= EVENTS_TO_TRUST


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
    least = [each.measure.low for each in answers if each.measure and each.tone in ("good", "mixed")]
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
    blamed = (rules.blamed_for(gate, page.result.findings) for gate in failed_gates(page.result))
    return any(who in (None, model.name) for who in chain.from_iterable(blamed))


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
    wins_by_neither = not shows_skill(page, model) and _fails_on(page, model, page.headline(model))
    return loses(page, model) or wins_by_neither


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
    own = [gate for gate in page.result.gates if gate.model in (None, model.name)]
    passed = (rules.parse(gate.rule) for gate in own if gate.status == "pass")
    return any(getattr(rule, "metric", None) in model.metrics for rule in passed)


# --- Which models may be the best, and how the preferred one stands among them.


def _trails(gap: Difference | None) -> bool:
    """By enough to matter, and beyond chance."""
    if gap is None:
        return False
    return comparison.conclusion_of(gap) in _CLEAR and abs(gap.difference or 0) > (gap.margin or 0)


def _leaders(page: Page) -> list[ModelResult]:
    """The models that are not shown to trail the best."""
    models, best = page.result.models, page.best_of(page.result.models)
    if page.result.leaderboard:
        tied = {standing.model for standing in page.result.leaderboard if standing.tied_with_best}
    elif len(models) == 2 and page.data.rows and _trails(comparison.main_difference(page, models[1])):
        tied = {best.name}
    else:
        return list(models)
    leaders = [model for model in models if model.name in tied or _turns_on_a_threshold(page, model, best)]
    return leaders or [best]


def _turns_on_a_threshold(page: Page, model: ModelResult, best: ModelResult) -> bool:
    """Whether scores that trail predicted classes might lead them at a threshold that is yet to be chosen.

    Balanced accuracy is the ROC-AUC of predicted classes, so no threshold lifts it over the scores' own.
    """
    own, is_settled = page.headline(model), {"threshold", "cost", "rank_by"} & page.options.keys()
    if is_settled or own == page.headline(best) or page.task.operating_threshold(model) is None:
        return False
    return (model.metrics[own.key].high or 0) >= (best.metrics[page.ranking_metric.key].value or 0)


def _among_the_models(
    page: Page, model: ModelResult, leaders: list[ModelResult], equals: list[ModelResult]
) -> str:
    if model not in leaders:
        best = page.best_of(leaders)
        obstacle = OBSTACLES[obstacle_to(page, best)]
        return f"It is preferred to {named(best.name)}, which has the best score but {obstacle}."
    below = f"The figures below are for {named(model.name)}."
    if any(_turns_on_a_threshold(page, other, page.best_of(leaders)) for other in leaders):
        return f"Not every model gives scores, so which is best depends on the threshold. {below}"
    rivals = [other for other in page.ranked if other is not model and _is_ranked(page, other)]
    if len(leaders) == 1:
        scope = "Overall" if len(page.result.models) == 2 else "By the main measure"
        has_scores = any(page.headline(other) != page.ranking_metric for other in rivals)
        if has_scores and page.ranking_metric.needs == "decisions":
            scope = "At the threshold in use"
        beaten = _names(rivals)
        return f"{scope}, it is clearly better than {beaten}{_but_on_some(page, model)}." if rivals else ""
    if not equals:
        others = [other for other in page.ranked if other in leaders and other is not model]
        said, obstacle = _names(others), obstacle_to(page, others[0])
        if len(others) == 1 and obstacle != obstacle_to(page, model):
            return f"It scores about as well as {said}, which {OBSTACLES[obstacle]}."
        return f"It scores about as well as {said}, and has less against it."
    is_pair = len(page.result.models) == 2
    if is_pair and comparison.conclusion_of(comparison.main_difference(page, page.models[1])) in _CLEAR:
        return f"{named(model.name)} is slightly ahead, perhaps by too little to matter."
    if _is_one_of_a_pair(page, model, equals):
        return f"The two are too close to tell apart, so there is no evidence for switching. {below}"
    return f"It is too close to {_names(equals)} to tell them apart. {below}"


def _but_on_some(page: Page, model: ModelResult) -> str:
    """Of two models, the better may still lose on another metric, as on its quantiles."""
    against_it = "better" if model is page.models[0] else "worse"
    loses_on_some = len(page.result.models) == 2 and comparison.by_direction(page, page.models[1])[against_it]
    return ", though not by every measure" if loses_on_some else ""


def _is_ranked(page: Page, model: ModelResult) -> bool:
    return model.metrics[page.ranking_metric.key].value is not None


def _not_compared(page: Page) -> str:
    """Which models lack the metric of --rank-by, or the one that the others are ranked by."""
    metric = page.task.metric(page.task.rank_by) if page.task.rank_by else page.ranking_metric
    lacking = _names([model for model in page.ranked if model.metrics[metric.key].value is None])
    instead = "" if metric == page.ranking_metric else f", so they are ranked by {page.ranking_metric.inline}"
    return f"There is no {metric.inline} to compare for {lacking}{instead}." if lacking else ""


def _cannot_judge(page: Page, model: ModelResult) -> tuple[str, str]:
    if doubt := doubt_about(page, model):
        return f"These figures cannot be relied on. {page.about(doubt.model, doubt.text)}", ""
    units, subject = page.task.words.units, "the models" if page.several else "the model"
    if not page.data.rows:
        return f"{sentence(subject)} cannot be judged yet, because no outcome is known.", ""
    headline = model.metrics[page.task.own_headline(model.metrics).key]
    if headline.value is None:
        return f"{sentence(subject)} cannot be judged, because {headline.reason}.", ""
    if page.task.baseline_is_a_rival and misses_the_baseline(page, model):
        who = "No model is" if page.several else "The model is not"
        return f"{who} shown to beat {page.task.words.baseline}.", f"More {units} may settle it."
    said = f"There are too few {units} to tell whether {subject} can be used."
    return said, f"Test on more {units} before anything rests on it."


def _do_not_use(page: Page, model: ModelResult) -> tuple[str, str]:
    fault = f"does no better than {page.task.words.baseline}"
    if page.finding("reversed_scores", model):
        fault = "points the wrong way"
    elif _is_never_right(page, model):
        fault = f"fails on all the {page.task.words.units}"
    elif loses(page, model):
        by = f" by {page.headline(model).inline}" if shows_skill(page, model) else ""
        fault = f"does worse than {page.task.words.baseline}{by}"
    if not page.several:
        return f"Do not use the model. It {fault}.", ""
    why = f"{_not_compared(page)} The figures below are for {named(model.name)}."
    return f"Do not use any of the models. Even the best {fault}.", why.strip()
