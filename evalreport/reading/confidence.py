"""Is a binary score the positive class's probability, or the confidence in whichever class was predicted?"""

from functools import partial

import numpy as np

from evalreport.common.errors import InputError, quoted
from evalreport.reading.conversion import OutputReader
from evalreport.reading.outcome_classes import Classes
from evalreport.reading.roles import Roles, may_be_predicted_class
from evalreport.sources import names
from evalreport.sources.cells import Batch
from evalreport.stats.merging import Extent
from evalreport.stats.rows import Array

_WORDS = names.CONFIDENCE_WORDS | {"max", "top"}


def sounds_like_confidence(name: str) -> bool:
    return names.has(name, _WORDS) or names.words(name) == ("prediction", "score")


def _by_answer(reader: OutputReader, batch: Batch) -> tuple[Extent, Extent, Array]:
    """The scores of rows predicted negative and positive, and how many of the first are low and high."""
    score, answers = reader.raw(batch), reader.answers(batch)
    no = score[answers == 0]
    return Extent.of(no), Extent.of(score[answers == 1]), np.array([(no < 0.5).sum(), (no >= 0.5).sum()])


def _doubt(roles: Roles, found: Classes, reader: OutputReader) -> InputError:
    hint = f" If {quoted(roles.label)} is that predicted class, name the outcome with --label."
    return InputError(
        f"{quoted(reader.scores[0][0])} may be the probability of "
        f"{quoted(found.names[1])} or the confidence in a "
        "predicted class. Say which with --score-kind probability, "
        "or --score-kind confidence with --prediction." + hint * (reader.predicted is None)
    )


def _hints_at_answers(roles: Roles, name: str) -> bool:
    """For a score that is never under a half: whether it may belong to a predicted class that it lacks."""
    rows = roles.survey[roles.label].counts or {}
    if names.words(roles.label) == ("label",) and not roles.options.label:
        return len(rows) > 1 and sum(rows.values()) >= 20
    used, seen = (roles.label, name, *roles.options.score), roles.survey[name].numbers
    others = (other for other in roles.survey.source.columns if other not in used)
    spans_upper_half = sum(rows.values()) >= 30 and seen.low < 0.6 and seen.high > 0.9
    return not names.has(name, names.PROBABILITY_WORDS) and (
        spans_upper_half or any(map(may_be_predicted_class, others))
    )


def is_confidence(roles: Roles, found: Classes, reader: OutputReader) -> bool:
    """A probability rises from one predicted class to the other. A confidence is high for both."""
    if roles.options.score_kind not in (None, "percent") or reader.model.kind != "probability":
        return False
    name = reader.scores[0][0]
    by_name, all_high = sounds_like_confidence(name), roles.survey[name].numbers.low >= 0.5 * reader.divisor
    if reader.predicted is None:
        if all_high and not roles.options.score_kind and (by_name or _hints_at_answers(roles, name)):
            raise _doubt(roles, found, reader)
        return False
    seen = roles.survey.source.fold(reader.columns, partial(_by_answer, reader))
    assert seen is not None
    no, yes, (low_nos, high_nos) = seen
    as_probability, as_confidence = no.high <= yes.low, 1 - no.low <= yes.low + 1e-9
    if not low_nos + high_nos or (as_probability and not all_high):
        return False
    if as_confidence and (by_name or (all_high and not as_probability)):
        return True
    if not by_name and not all_high and yes.high <= no.low:  # the probability of the other class
        return False
    if by_name or as_confidence or (high_nos > 1.5 * low_nos and yes.high > 0.5):
        raise _doubt(roles, found, reader)
    return False
