"""Whether the outcome holds amounts or classes, and which classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named
from evalreport.reading import classes, numbers
from evalreport.reading.roles import ModelColumns, Roles
from evalreport.reading.slicing import observations_by_value
from evalreport.sources import limits, names
from evalreport.sources.cells import first_text

FEW_CLASSES = 20
_AMOUNT_WORDS = ("amount", "count", "demand", "forecast", "price", "qty", "quantity", "sales", "units")
_CHOOSE = "Say which with --task multiclass or --task regression."


def holds_amounts(roles: Roles, models: Sequence[ModelColumns]) -> bool:
    survey, options, model = roles.survey, roles.options, models[0]
    if roles.declared:
        return roles.declared == "amounts"
    label, keys = survey[roles.label], classes.certain(roles.keys)
    if not label.numbers.readable:
        return label.counts is None or sum(classes.is_number(key) for key in keys) > max(
            FEW_CLASSES, len(keys) / 2
        )
    if len(model.scores) > 1 or any(survey[name].numbers.width > 1 for name in model.scores):
        return False
    if label.counts is None or (not label.numbers.whole and (len(keys) > 2 or model.predicted is None)):
        return True
    if model.predicted is not None:
        return model.score is None and len(keys) > 2 and _whole_numbers_are_amounts(roles, model.predicted)
    output = survey[model.scores[0]].numbers
    name = model.scores[0]
    is_prediction = names.has(name, names.PREDICTION_WORDS) or not (
        names.has(name, names.SCORE_WORDS) or options.score
    )
    is_prediction &= not names.has(name, names.PROBABILITY_WORDS | names.LOGIT_WORDS)
    if len(keys) <= 2:
        return (
            is_prediction
            and not (options.positive or classes.yes_no(keys) or output.are_shares)
            and len(keys) == 1
        )
    return not output.are_shares and (is_prediction or len(keys) > FEW_CLASSES)


def _whole_numbers_are_amounts(roles: Roles, predicted: str) -> bool:
    """Whole numbers on both sides may be class codes or counts."""
    survey, keys = roles.survey, classes.certain(roles.keys)
    label, sample = survey[roles.label], survey.source.sample
    if not survey[predicted].numbers.readable or any(key[0] == "0" and key[1:] for key in keys):
        return False
    if names.has(roles.label, names.CLASS_WORDS):
        return False
    if names.has(f"{roles.label} {predicted}", _AMOUNT_WORDS):
        return True
    actual, answers = (
        numbers.parse(sample[name], survey[name].mark).values for name in (roles.label, predicted)
    )
    exact = float(np.mean(actual == answers))
    are_codes = label.numbers.low in (-1, 0, 1) and label.numbers.high - label.numbers.low < 1.5 * len(keys)
    strangers = set(classes.certain(roles.speller.tally(survey[predicted].counts or {}))) - set(keys)
    if len(keys) <= FEW_CLASSES and (not strangers or (are_codes and (len(strangers) == 1 or exact >= 0.5))):
        return False
    if (are_codes and exact >= 0.5) or (not are_codes and exact <= 0.25):
        return not are_codes
    raise InputError(
        f"{quoted(roles.label)} and {quoted(predicted)} may hold class numbers or amounts. {_CHOOSE}"
    )


@dataclass(frozen=True)
class Classes:
    """For a binary task the negative class comes first."""

    keys: list[str]
    names: list[str]
    numbers: dict[str, int]  # of every spelling's key
    binary: bool
    notes: list[str]


def read_classes(
    roles: Roles, models: Sequence[ModelColumns], count: str | None, earlier: str | None
) -> Classes:
    survey, speller = roles.survey, roles.speller
    answer_columns = [model.predicted for model in models if model.predicted is not None]
    for name in (roles.label, *answer_columns):
        if survey[name].numbers.width > 1:
            raise InputError(
                f"{quoted(name)} holds lists, and each row needs one class. "
                "For one-hot rows, take the argmax."
            )
        if survey[name].counts is None:
            raise _too_many(name)
    counts = observations_by_value(survey, roles.label, count)
    labels = speller.tally(counts)
    answers = {key: None for name in answer_columns for key in speller.tally(survey[name].counts or {})}
    columned = {key: name for model in models for key, name in model.by_class.items()}
    same = classes.synonyms(labels, answers)
    # Where each class has a score column, those alone say whether NA is a class.
    vouching = () if columned else answers
    actual = [key for key in classes.real_classes(labels, vouching, columned) if key not in same]
    if not actual:
        raise InputError(f"Every row's {quoted(roles.label)} is missing, so no rows are left. Check --label.")
    predicted = [same.get(key, key) for key in classes.real_classes(answers, actual, columned)]
    if predicted and len(actual) > 1 and set(predicted).isdisjoint(actual):
        raise InputError(
            f"{quoted(answer_columns[0])} holds {listed(predicted, 6)}, "
            f"but the outcomes are {listed(actual, 6)}. "
            "Write both with the same names, or choose other columns with --label and --prediction."
        )
    _refuse_what_are_no_classes(roles, actual, predicted)
    keys = classes.in_order({*actual, *predicted, *(same.get(key, key) for key in columned)})
    keys = _with_unseen(keys, roles, models)
    if len(keys) > limits.CLASSES:
        raise _too_many(roles.label)

    spellings = speller.spellings(counts)
    for key, main in same.items():
        spellings[main] = spellings.get(main, []) + spellings.pop(key, [key])
    notes = classes.merge_note(spellings[key] for key in keys if key in spellings)
    for name in answer_columns:
        spellings = speller.spellings(survey[name].counts or {}) | spellings
    shown = {
        key: spellings[key][0] if key in spellings else _as_in(columned.get(key, ""), key) for key in keys
    }
    notes += [
        f"{named(shown[key])} was read as a class, not as a missing value."
        for key in keys
        if not classes.certain([key])
    ]

    binary = roles.declared == "two classes" or (roles.declared is None and len(keys) <= 2)
    if len(keys) > 2 and (binary or any(_is_lone_score(model, roles) for model in models)):
        raise _third_class(roles, keys, labels, shown)
    if binary:
        rows = {key: sum(n for k, n in labels.items() if same.get(k, k) == key) for key in keys}
        keys, why = _negative_and_positive(keys, shown, rows, roles, models, earlier)
        notes += [f"{named(shown.get(keys[1], keys[1]))} is the positive class, {why}."] if why else []
    number = {key: index for index, key in enumerate(keys)}
    number |= {key: number[main] for key, main in same.items() if main in number}
    return Classes(keys, [shown.get(key, key) for key in keys], number, binary, notes)


def _refuse_what_are_no_classes(roles: Roles, actual: Sequence[str], predicted: Sequence[str]) -> None:
    source, label = roles.survey.source, roles.label
    marks = [key for key in actual if re.fullmatch(r"#.*[!?]|[-.–_*:]+", key)]
    are_codes = all(classes.is_number(key) or key in classes.TRUTH for key in set(actual) - set(marks))
    if actual[2:] and (marks := [key for key in marks if are_codes or len(key) > 2]):
        finder = partial(first_text, lambda text: roles.speller.key(text) in marks)
        raise source.refuse(label, finder, "is no class like the others. Correct it, or leave it blank.")
    if roles.declared:
        return
    if (
        actual[2:]
        and all(key.isdecimal() for key in actual)
        and {str(int(key) - 1) for key in actual} == set(predicted)
    ):
        raise InputError(
            f"{quoted(label)} holds {listed(classes.in_order(actual), 6)}, "
            "and the predictions are each one lower. "
            f"Number both alike. If they are meant as they stand: {_CHOOSE.lower()}"
        )
    shapes = {re.sub(r"[\d.,]+", "0", key) for key in actual}
    if len(actual) > FEW_CLASSES and len(shapes) == 1 and re.match(r"0[^0]", shapes.pop()):
        raise InputError(
            f"{quoted(label)} has {len(actual):,} different values such as {quoted(actual[0])}. "
            "If they are amounts, write them as plain numbers; if classes, add --task multiclass."
        )


def _as_in(column: str, key: str) -> str:
    at = column.casefold().rfind(key)
    return column[at : at + len(key)] if at >= 0 else key


def _too_many(name: str) -> InputError:
    return InputError(
        f"{quoted(name)} has over {limits.CLASSES:,} classes. If it holds amounts, use --task regression."
    )


def _is_lone_score(model: ModelColumns, roles: Roles) -> bool:
    is_scalar = len(model.scores) == 1 and roles.survey[model.scores[0]].numbers.width == 1
    return is_scalar and (model.predicted is None or bool(model.by_class))


def _with_unseen(keys: list[str], roles: Roles, models: Sequence[ModelColumns]) -> list[str]:
    """A vector's positions are class numbers, so it may hold classes that no row has."""
    widths = [
        len(m.in_order) or (roles.survey[m.score].numbers.width if m.score is not None else 0) for m in models
    ]
    positions = [str(position) for position in range(max(widths))]
    return positions if len(positions) > len(keys) and set(keys) <= set(positions) else keys


def _third_class(
    roles: Roles, keys: list[str], labels: dict[str, float], shown: dict[str, str]
) -> InputError:
    rarest = min(
        keys, key=lambda key: (labels.get(key, np.inf), key in classes.TRUTH or classes.is_number(key))
    )
    problem = (
        f"is one of {len(keys):,} outcomes ({listed((shown[key] for key in keys), 6)}), "
        "but a single score or "
        "--task binary means two. Correct stray values; or give a score per class with --score, "
        "the predicted "
        "class with --prediction, another --label, or --task regression."
    )
    finder = partial(first_text, lambda text: roles.speller.key(text) == rarest)
    return roles.survey.source.refuse(roles.label, finder, problem)


def _negative_and_positive(
    keys: list[str],
    shown: dict[str, str],
    rows: dict[str, float],
    roles: Roles,
    models: Sequence[ModelColumns],
    earlier: str | None,
) -> tuple[list[str], str | None]:
    """The two classes, and the reason for their order unless the user gave it."""
    pair = classes.yes_no(keys)
    both = list(pair or keys)
    finder, columned = roles.names, models[0].by_class

    def find(text: str) -> str | None:
        key = roles.speller.key(text)
        return key if key in both else finder.find(text) if finder.find(text) in both else None

    if given := roles.options.positive:
        positive, why = find(given), None
        if positive is None and (len(both) == 2 or did_you_mean(given, shown.values(), 0.8)):
            raise InputError(
                f"--positive: {quoted(given)} is not a class of {quoted(roles.label)}, which holds "
                f"{listed(shown.values())}.{did_you_mean(given, shown.values())}"
            )
        if positive is None:
            positive, shown[roles.speller.key(given)] = roles.speller.key(given), given
    elif earlier and find(earlier) is not None:
        positive, why = find(earlier), "as in the earlier result"
    elif pair:
        positive, why = pair[1], "by convention"
    elif len(columned) == 1:
        positive, why = next(iter(columned)), f"because {named(models[0].name)} is named after it"
    elif len(both) == 2 and (len(models[0].scores) == 2 or _is_vector(roles, models[0])):
        positive, why = (
            min(reversed(both), key=lambda key: rows[key]),
            "because it is the rarer (--positive overrides this)",
        )
    else:
        raise InputError(
            f"{quoted(roles.label)} holds {listed(shown.values())}, "
            "and nothing says which is the positive class. "
            "Name it with --positive. If the outcomes are amounts, use --task regression."
        )
    assert positive is not None
    return [
        next((key for key in both if key != positive), f"not {shown.get(positive, positive)}"),
        positive,
    ], why


def _is_vector(roles: Roles, model: ModelColumns) -> bool:
    return model.score is not None and roles.survey[model.score].numbers.width > 1
