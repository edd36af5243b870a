"""Which model to use, for what, and for what not. It follows from the rest of the result."""

from collections.abc import Iterator
from typing import get_args

from evalreport.analyses import comparison
from evalreport.analyses.checks import faults_of
from evalreport.common.wording import named, sentence, series
from evalreport.core.inference import shortfall_left
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import Page, sentences
from evalreport.result import Difference, Finding, ModelResult, Recommendation, Stance, Verdict, failed_gates
from evalreport.review.concerns import concerns_of

MOST_LIMITS = 2
EVENTS_TO_CONDEMN = 100
# A model has no skill to speak of if, at the kind end of its interval, it leaves this much of the baseline's
# shortfall. For ROC-AUC that is an interval which ends under 0.6.
NEXT_TO_NO_SKILL = 0.8
_IN_DOUBT = ("audit_not_random", "mixed_samples", "other_task")  # problems that put the figures in doubt
_LIMITS_OF_ANSWERS = {
    "costs": "At the given costs, acting on it does not pay.",
    "targets": "It cannot be shown to meet the target.",
    "history": "It does a little worse than it did.",
}


def recommend(page: Page) -> Recommendation:
    """Of the models that may be the best, prefer the one with the fewest faults, then the best score."""
    contenders = _contenders(page)
    stances = {model.name: stance_on(page, model) for model in contenders}
    stance = min(stances.values(), key=get_args(Stance).index)
    alike = [model for model in contenders if stances[model.name] == stance]
    alike = [
        model for model in alike if not any(each.is_problem for each in concerns_of(page, model))
    ] or alike
    model = page.best_of(alike)
    if stance == "cannot_judge":
        return Recommendation(stance, model.name, *_cannot_judge(page, model))
    if stance == "do_not_use":
        return Recommendation(stance, model.name, *_do_not_use(page, model))

    purpose = page.task.words.purpose.format(label=page.data.label)
    equals = [other for other in alike if other is not model]
    limits = " ".join(_merged(list(dict.fromkeys(_limits(page, model))))[:MOST_LIMITS])
    said = (
        f"Use {named(model.name)} to {purpose}." if page.several else f"The model can be used to {purpose}."
    )
    if equals and len(page.result.models) == 2 and _faults(page, equals[0]) == _faults(page, model):
        said, limits = f"Either model can be used to {purpose}.", limits.replace(" its ", " their ")
    if _is_held_back(page, model):
        who = named(model.name) if page.several else "the model"
        said = f"Hold {who} back until it passes its required limits."
    why = sentences(
        (_among_the_models(page, model, contenders, equals), page.several),
        ("The review found no fault in it.", stance == "use"),
        (
            "Whether it pays depends on what its mistakes cost.",
            stance == "use" and "cost" not in page.options,
        ),
    )
    return Recommendation(stance, model.name, f"{said} {limits}".strip(), why)


def _is_held_back(page: Page, model: ModelResult) -> bool:
    return any(gate.model in (None, model.name) for gate in failed_gates(page.result))


def _faults(page: Page, model: ModelResult) -> set[str]:
    return {found.code for concern in concerns_of(page, model) for found in concern.findings}


def _merged(limits: list[str]) -> list[str]:
    """Two limits that differ only in whom they are for become one sentence."""
    endings: dict[str, list[str]] = {}
    for limit in limits:
        start, _, ending = limit.removesuffix(".").partition(" for ")
        endings.setdefault(start, []).extend(filter(None, [ending]))
    return [f"{start} for {', or for '.join(own)}." if own else f"{start}." for start, own in endings.items()]


def stance_on(page: Page, model: ModelResult) -> Stance:
    """`use` needs a baseline that is beaten, and nothing that limits it."""
    headline = model.metrics[page.task.deciding(model.metrics).key]
    if _doubt(page, model) or headline.value is None or not page.data.rows:
        return "cannot_judge"
    if page.finding("reversed_scores", model):
        return "do_not_use"
    if _lacks_skill(page, model):
        return "do_not_use" if _is_shown_useless(page, model) else "cannot_judge"
    is_unjudged = headline.verdict is None and headline.baseline is not None
    if is_unjudged or page.data.events < EVENTS_FOR_A_VERDICT:
        return "cannot_judge"
    return "limited" if _is_held_back(page, model) or any(_limits(page, model)) else "use"


def _doubt(page: Page, model: ModelResult) -> Finding | None:
    own = [found for found in page.result.findings if found.model in (None, model.name)]
    doubts = [found for found in own if found.code in _IN_DOUBT and found.severity == "problem"]
    return next(iter([*faults_of(page.result), *doubts]), None)


def _verdicts(page: Page, model: ModelResult) -> set[Verdict]:
    """On the deciding metric and the chosen one, against the baseline and the rows' own constant."""
    measures = [
        model.metrics[metric.key] for metric in (page.task.deciding(model.metrics), page.headline(model))
    ]
    verdicts = [measure.verdict for measure in measures]
    if page.data.training_level:
        verdicts += [measure.hindsight_verdict for measure in measures]
    return set(filter(None, verdicts))


def _lacks_skill(page: Page, model: ModelResult) -> bool:
    """The finding alone may be about its probabilities or its quantiles, which only limits it."""
    return bool(page.finding("no_better_than_baseline", model, "metrics")) and _verdicts(page, model) != {
        "better"
    }


def _is_shown_useless(page: Page, model: ModelResult) -> bool:
    metric = page.task.followed(model.metrics)
    measure = model.metrics[metric.key]
    if "worse" in _verdicts(page, model):
        return True
    kindest = measure.high if metric.sign > 0 else measure.low
    baseline = (
        measure.hindsight_baseline
        if metric.is_harder(measure.hindsight_baseline, measure.baseline)
        else measure.baseline
    )
    left = shortfall_left(kindest, metric.perfect, baseline)
    return page.data.events >= EVENTS_TO_CONDEMN and left > NEXT_TO_NO_SKILL


def _limits(page: Page, model: ModelResult) -> Iterator[str]:
    """The gravest first."""
    concerns = concerns_of(page, model)
    yield from (concern.limit for concern in concerns)
    for answer in page.result.answers:
        is_told = any(concern.section == answer.section for concern in concerns)
        if answer.model == model.name and answer.tone == "bad" and not is_told:
            yield from filter(None, [_LIMITS_OF_ANSWERS.get(str(answer.section))])
    has_no_baseline = model.metrics[page.headline(model).key].baseline is None
    if has_no_baseline and not page.several and not any(gate.status == "pass" for gate in page.result.gates):
        yield "Nothing here says how good is good enough, so judge the figure below."


# --- Which models may be the best, and how the preferred one stands among them.


def _trails(gap: Difference | None) -> bool:
    """By enough to matter, and beyond chance."""
    return bool(
        gap
        and comparison.conclusion_of(gap) in ("better", "worse")
        and abs(gap.difference or 0) > (gap.margin or 0)
    )


def _contenders(page: Page) -> list[ModelResult]:
    if page.result.leaderboard:
        tied = {standing.model for standing in page.result.leaderboard if standing.tied_with_best}
        return [model for model in page.models if model.name in tied] or list(page.models[:1])
    best = page.best_of(page.models)
    if len(page.models) == 2 and _trails(comparison.main_difference(page, page.models[1])):
        return [best]
    return list(page.models)


def _among_the_models(
    page: Page, model: ModelResult, contenders: list[ModelResult], equals: list[ModelResult]
) -> str:
    metric = page.ranking_metric
    others = [
        named(other.name)
        for other in page.ranked
        if other.name != model.name and other.metrics[metric.key].value is not None
    ]
    if others and len(contenders) == 1 and sum(each.tied_with_best for each in page.result.leaderboard) < 2:
        # Scores that are held against predicted classes might win at another threshold.
        has_scores = any(page.headline(other).needs != metric.needs for other in page.result.models)
        scope = "At the threshold in use" if has_scores and metric.needs == "decisions" else "Overall"
        return f"{scope}, it is clearly better than {series(others, 3)}."
    if not equals:
        rivals = [named(other.name) for other in contenders if other is not model]
        return f"It scores about as well as {series(rivals) or 'the next best'}, and has fewer faults."
    below = f"The figures below are for {named(model.name)}."
    if len(page.result.models) == 2:
        return f"The two are too close to tell apart, so there is no evidence for switching. {below}"
    return f"It is too close to {series([named(other.name) for other in equals])} to tell them apart. {below}"


def _subject(page: Page) -> str:
    return "the models" if page.several else "the model"


def _cannot_judge(page: Page, model: ModelResult) -> tuple[str, str]:
    if doubt := _doubt(page, model):
        return f"These figures cannot be relied on. {page.about(doubt.model, doubt.text)}", ""
    units = page.task.words.units
    if not page.data.rows:
        return f"{sentence(_subject(page))} cannot be judged yet, because no outcome is known.", ""
    headline = model.metrics[page.task.own_headline(model.metrics).key]
    if headline.value is None:
        return f"{sentence(_subject(page))} cannot be judged, because {headline.reason}.", ""
    said = f"There are too few {units} to tell whether {_subject(page)} can be used."
    return said, f"Test on more {units} before anything rests on it."


def _do_not_use(page: Page, model: ModelResult) -> tuple[str, str]:
    fault = f"does no better than {page.task.words.baseline}"
    if page.finding("reversed_scores", model):
        fault = "points the wrong way"
    elif "worse" in _verdicts(page, model):
        fault = f"does worse than {page.task.words.baseline}"
    if not page.several:
        return f"Do not use the model. It {fault}.", ""
    return (
        f"Do not use any of the models. Even the best {fault}.",
        f"The figures below are for {named(model.name)}.",
    )
