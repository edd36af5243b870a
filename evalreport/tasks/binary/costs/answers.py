"""Whether acting pays, for the first screen and the section's lead."""

from collections.abc import Iterator

from evalreport.common.wording import count, percent, plain
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import Page
from evalreport.result import Answer, Choice, ModelResult
from evalreport.tasks.binary.direction import direction_of

QUESTION = "Does acting on it pay?"


def searched_rule(page: Page, model: ModelResult) -> Choice | None:
    """The best rule observed, where cost over value cannot be trusted as the threshold."""
    is_doubtful = model.score_kind == "rank" or page.finding("miscalibrated", model)
    return model.decision.best_observed if is_doubtful and model.decision else None


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does acting on it pay?"""
    decision = model.decision
    assert decision
    others = f"flagging all nets {count(decision.net_value_flag_all)}"
    no_model = max(decision.net_value_flag_all, 0)
    if decision.by_row:
        no_model = decision.net_value_no_model or 0
        others = f"going by value and cost alone nets {count(no_model)}"
    if decision.net_value is None:
        assert decision.best_observed
        rule = _rule(page, decision.best_observed)
        evidence = f"About {count(decision.cross_fitted_value)} by {rule}; {others}"
        pays = (decision.cross_fitted_value or 0) > no_model
        if pays and model.metrics["roc_auc"].verdict == "better":
            yield Answer(QUESTION, "Probably", "mixed", evidence)
        else:
            yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)
        return
    where = "" if decision.threshold is None else f" at {plain(decision.threshold)}, which the costs imply"
    if decision.by_row:
        where = f" and catches {percent(decision.value_recall)} of the value"
    evidence = f"Nets {count(decision.net_value)}{where}; {others}"
    if decision.gain_low is None or decision.gain_high is None or page.data.events < EVENTS_FOR_A_VERDICT:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)
    elif decision.gain_low > 0:
        yield Answer(QUESTION, "Yes", "good", evidence)
    elif decision.gain_high <= 0:
        yield Answer(
            QUESTION, "Not at this threshold" if decision.threshold is not None else "No", "bad", evidence
        )
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)


def lead(page: Page, model: ModelResult) -> str:
    """What the implied threshold earns, and the searched one where that is in doubt."""
    decision, said = model.decision, []
    assert decision
    doubt = "The scores are not probabilities, so costs imply no threshold"
    if decision.net_value is not None:
        doubt, how = "That rule assumes calibration, which fails here", "Acting on the predicted classes"
        if decision.threshold is not None:
            how = f"Costs imply a threshold of {plain(decision.threshold)}, which"
        elif model.curve:
            how = "Acting wherever probability times value is over the cost"
        said.append(
            f"{how} flags {percent(decision.flagged_share)} of rows and nets {count(decision.net_value)}."
        )
        if decision.by_row:
            said.append(f"It catches {percent(decision.value_recall)} of the positives' value.")
    if best := searched_rule(page, model):
        kind = "single threshold" if decision.by_row else "rule"
        said.append(
            f"{doubt}; the best {kind} on these rows is {_rule(page, best)}, "
            f"worth about {count(decision.cross_fitted_value)} on rows not used to choose it."
        )
    return page.about(model, " ".join(said))


def _rule(page: Page, choice: Choice) -> str:
    if choice.threshold is None:
        return "flagging all"
    return f"flagging {direction_of(page).above} {plain(choice.threshold)}"
