"""Which model to use, for what, and for what not. It follows from the rest of the result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from evalreport.analyses import comparison
from evalreport.common.wording import named, sentence, series
from evalreport.core.page import Page, sentences
from evalreport.result import Difference, ModelResult, Recommendation
from evalreport.review.concerns import concerns_of
from evalreport.review.stance import (
    OBSTACLES,
    burden_of,
    doubt_about,
    is_held_back,
    limits_of,
    loses,
    misses_the_baseline,
    obstacle_to,
    shows_skill,
    stance_on,
)

MOST_LIMITS = 2
_CLEAR = ("better", "worse")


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
    said = (
        f"Use {named(model.name)} to {purpose}." if page.several else f"The model can be used to {purpose}."
    )
    if _is_one_of_a_pair(page, model, equals):
        said, limits = f"Either model can be used to {purpose}.", limits.replace(" its ", " their ")
    if is_held_back(page, model):
        who = named(model.name) if page.several else "the model"
        said = f"Hold {who} back until it passes its required limits."
    why = sentences(
        (_among_the_models(page, model, leaders, equals), page.several),
        (_not_compared(page), page.several),
        ("The review found no fault in it.", stance == "use"),
        (
            "Whether it pays depends on what its mistakes cost.",
            stance == "use" and "cost" not in page.options,
        ),
    )
    return Recommendation(stance, model.name, f"{said} {limits}".strip(), why)


def _least(models: Sequence[ModelResult], key: Callable[[ModelResult], Any]) -> list[ModelResult]:
    keys = [key(model) for model in models]
    return [model for model, own in zip(models, keys, strict=True) if own == min(keys)]


def _is_one_of_a_pair(page: Page, model: ModelResult, equals: list[ModelResult]) -> bool:
    """Whether there are just two models, which are equally good and have the same kinds of fault."""
    return bool(equals) and len(page.result.models) == 2 and _faults(page, equals[0]) == _faults(page, model)


def _faults(page: Page, model: ModelResult) -> set[str]:
    return {found.code for concern in concerns_of(page, model) for found in concern.findings}


def _merged(limits: list[str]) -> list[str]:
    """Two limits that differ only in whom they are for become one sentence."""
    endings: dict[str, list[str]] = {}
    for limit in limits:
        start, _, ending = limit.removesuffix(".").partition(" for ")
        endings.setdefault(start, []).extend(filter(None, [ending]))
    return [f"{start} for {', or for '.join(own)}." if own else f"{start}." for start, own in endings.items()]


# --- Which models may be the best, and how the preferred one stands among them.


def _trails(gap: Difference | None) -> bool:
    """By enough to matter, and beyond chance."""
    return bool(
        gap and comparison.conclusion_of(gap) in _CLEAR and abs(gap.difference or 0) > (gap.margin or 0)
    )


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
        has_scores = any(page.headline(other) != page.ranking_metric for other in rivals)
        scope = "At the threshold in use" if has_scores else "Overall"
        beaten = series([named(other.name) for other in rivals], 3)
        return f"{scope}, it is clearly better than {beaten}{_but_on_some(page, model)}." if rivals else ""
    if not equals:
        others = [other for other in page.ranked if other in leaders and other is not model]
        said, obstacle = series([named(other.name) for other in others], 3), obstacle_to(page, others[0])
        if len(others) == 1 and obstacle != obstacle_to(page, model):
            return f"It scores about as well as {said}, which {OBSTACLES[obstacle]}."
        return f"It scores about as well as {said}, and has fewer faults."
    is_pair = len(page.result.models) == 2
    if is_pair and comparison.conclusion_of(comparison.main_difference(page, page.models[1])) in _CLEAR:
        return f"{named(model.name)} is slightly ahead, perhaps by too little to matter."
    if _is_one_of_a_pair(page, model, equals):
        return f"The two are too close to tell apart, so there is no evidence for switching. {below}"
    said = series([named(other.name) for other in equals], 3)
    return f"It is too close to {said} to tell them apart. {below}"


def _but_on_some(page: Page, model: ModelResult) -> str:
    """Of two models, the better may still lose on another metric, as on its quantiles."""
    if len(page.result.models) != 2:
        return ""
    against_it = "better" if model is page.models[0] else "worse"
    return (
        ", though not by every measure" if comparison.by_direction(page, page.models[1])[against_it] else ""
    )


def _is_ranked(page: Page, model: ModelResult) -> bool:
    return model.metrics[page.ranking_metric.key].value is not None


def _not_compared(page: Page) -> str:
    unranked = [named(model.name) for model in page.ranked if not _is_ranked(page, model)]
    return (
        f"There is no {page.ranking_metric.inline} to compare for {series(unranked, 3)}." if unranked else ""
    )


def _subject(page: Page) -> str:
    return "the models" if page.several else "the model"


def _cannot_judge(page: Page, model: ModelResult) -> tuple[str, str]:
    if doubt := doubt_about(page, model):
        return f"These figures cannot be relied on. {page.about(doubt.model, doubt.text)}", ""
    units = page.task.words.units
    if not page.data.rows:
        return f"{sentence(_subject(page))} cannot be judged yet, because no outcome is known.", ""
    headline = model.metrics[page.task.own_headline(model.metrics).key]
    if headline.value is None:
        return f"{sentence(_subject(page))} cannot be judged, because {headline.reason}.", ""
    if page.task.baseline_is_a_rival and misses_the_baseline(page, model):
        who = "No model is" if page.several else "The model is not"
        return f"{who} shown to beat {page.task.words.baseline}.", f"More {units} may settle it."
    said = f"There are too few {units} to tell whether {_subject(page)} can be used."
    return said, f"Test on more {units} before anything rests on it."


def _do_not_use(page: Page, model: ModelResult) -> tuple[str, str]:
    fault = f"does no better than {page.task.words.baseline}"
    if page.finding("reversed_scores", model):
        fault = "points the wrong way"
    elif loses(page, model):
        by = f" by {page.headline(model).inline}" if shows_skill(page, model) else ""
        fault = f"does worse than {page.task.words.baseline}{by}"
    if not page.several:
        return f"Do not use the model. It {fault}.", ""
    why = f"{_not_compared(page)} The figures below are for {named(model.name)}."
    return f"Do not use any of the models. Even the best {fault}.", why.strip()
