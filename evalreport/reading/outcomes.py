"""The true outcome: whether it holds amounts or classes, and which classes.

Some outcomes are refused because they look like codes for a missing value: a class such as -1, -9, 99 or 255
that no model knows and that stands apart, or an amount such as -999 that lies far below the rest. Among -1, 0
and 1 that only gets a note. Predicted classes that are numbered one apart from the outcomes are refused too.
--task says that the file is right as it stands.
"""

import math
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named
from evalreport.reading import fit
from evalreport.reading.roles import ModelColumns, Roles, no_outcomes
from evalreport.reading.survey import Survey
from evalreport.reading.values import (
    TRUTH,
    certain,
    in_natural_order,
    is_number,
    merge_note,
    parse_numbers,
    yes_no,
)
from evalreport.sources.cells import CLASSES, Batch, first_text
from evalreport.sources.source import Filtered
from evalreport.stats.rows import Array

# --- Outcomes that are not what they seem: codes for "no label", and classes numbered apart.
#
# A doubt is refused. Where --task is the way to dismiss it and was given, it is returned as a note.

_NEVER_A_CLASS = re.compile(r"-100|-9{2,}")  # PyTorch's ignore_index, and the custom of surveys
_MAYBE_A_CODE = re.compile(r"-[19]|9{2,}|255")  # 255 marks the unlabelled pixels of a mask


def check_classes(roles: Roles, models: Sequence[ModelColumns]) -> list[str]:
    """Check an outcome of classes against the classes that the models know."""
    actual = certain(roles.keys)
    answer_columns = [model.predicted for model in models if model.predicted is not None]
    scored = {key for model in models for key in model.by_class} | set(roles.given_classes)
    scored |= {str(position) for position in range(max(map(roles.width, models)))}
    answered = {key for name in answer_columns for key in roles.keys_in(name)}
    notes = [note for name in answer_columns for note in _check_numbering(roles, name)]
    if not any(roles.width(model) == len(actual) for model in models if not model.by_class):
        # The code of a masked row is often copied to its prediction.
        known = scored | {key for key in answered if not _NEVER_A_CLASS.fullmatch(key)}
        notes += _check_codes(roles, actual, known)
    return notes


def check_amounts(roles: Roles, prediction: str) -> list[str]:
    """Check amounts for a code such as -999, far below the other outcomes and the predictions."""
    code = roles.survey[roles.label].numbers.low
    if not re.fullmatch(r"-9{2,}", f"{code:.10g}") or roles.survey[prediction].numbers.low < code / 4:
        return []
    sample = roles.survey.sampled_numbers(roles.label)
    if ((sample > code) & (sample < code / 4)).any():
        return []
    problem = "lies far below the other outcomes, as a code for a missing one does. Leave such cells blank."
    if roles.declared:
        return [f"{code:.0f} in {quoted(roles.label)} {problem}"]
    problem += " If it is real, add --task regression."
    raise roles.survey.refuse_number(roles.label, lambda values: values == code, problem)


def refuse_class(roles: Roles, column: str, keys: Collection[str], problem: str) -> InputError:
    """An error that names the first row that has one of these classes."""
    speller = roles.speller
    finder = partial(first_text, lambda text: speller.key(text) in keys)
    return roles.survey.source.refuse(column, finder, problem)


def _check_codes(roles: Roles, actual: Sequence[str], known: Collection[str]) -> list[str]:
    """Check for a conventional code that no model knows, and that stands apart from the classes."""
    unknown = [key for key in actual if key not in known]
    codes = [key for key in unknown if _NEVER_A_CLASS.fullmatch(key) or _MAYBE_A_CODE.fullmatch(key)]
    classes = [key for key in actual if key not in codes]
    if len(classes) < 2 or any(key.startswith("-") for key in classes):
        return []
    highest = max((float(key) for key in classes if is_number(key)), default=0)
    codes = [key for key in codes if not 0 < int(key) <= 2 * highest]
    if not codes:
        return []
    problem = "is no class that the model knows, and is a common code for a row without a label."
    fix = "Remove such rows, or leave their outcome blank."
    if sure := list(filter(_NEVER_A_CLASS.fullmatch, codes)):
        otherwise = "If it is a class, give it a name; if an amount, add --task regression."
        raise refuse_class(roles, roles.label, sure, f"{problem} {fix} {otherwise}")
    if roles.declared or set(actual) == {"-1", "0", "1"}:
        return [f"{codes[0]} was counted as a class, though it {problem} If it is that: {fix.lower()}"]
    raise refuse_class(roles, roles.label, codes, f"{problem} {fix} If it is a class, add --task multiclass.")


def _check_numbering(roles: Roles, answer_column: str) -> list[str]:
    """Check whether one column counts its classes from 0 and the other from 1."""
    actual_keys = certain(roles.keys)
    answer_keys = certain(roles.keys_in(answer_column))
    if len(actual_keys) < 2 or not all(key.isdecimal() and len(key) < 9 for key in actual_keys + answer_keys):
        return []
    actual, answers = set(map(int, actual_keys)), set(map(int, answer_keys))
    for shift, direction in ((1, "lower"), (-1, "higher")):
        shifted = {answer + shift for answer in answers}
        if shifted == actual or (shifted <= actual and _shift_fits(roles, answer_column, shift)):
            problem = (
                f"{quoted(roles.label)} holds {listed(sorted(actual), 6)}, and the predictions in "
                f"{quoted(answer_column)} seem to be each one {direction}. Number both alike."
            )
            if roles.declared:
                return [problem]
            raise InputError(f"{problem} Only if they are meant as they stand, add --task multiclass.")
    return []


def _shift_fits(roles: Roles, answer_column: str, shift: int) -> bool:
    marks = {name: roles.survey[name].mark for name in (roles.label, answer_column)}
    rows = fit.rows_to_check(roles.survey.source, list(marks), partial(_as_numbers, marks))
    actual, answers = rows[np.isfinite(rows).all(axis=1)].T
    return fit.fits_far_better(actual, answers + shift, answers)


def _as_numbers(marks: dict[str, str], batch: Batch) -> Array:
    return np.column_stack([parse_numbers(batch[name], mark).values for name, mark in marks.items()])


# --- Refuses a row that is the sum of the others, whatever the table's format and wherever the row stands.

_FEWEST_TERMS = 5  # the sum of fewer may equal another row by chance


def refuse_a_total(survey: Survey, columns: Sequence[str]) -> None:
    """One such row holds nearly all the variance, and gives any model an R² of 1."""
    marks = {name: survey[name].mark for name in columns if name in survey.columns}
    if not marks or not all(survey[name].numbers.are_scalars for name in marks):
        return
    largest = [max(survey[name].numbers.low, survey[name].numbers.high, key=abs) for name in marks]
    name = next(iter(marks))
    # Even amounts of both signs sum to about the root of their number, which spares most tables a pass.
    sizes = np.abs(np.nan_to_num(survey.sampled_numbers(name)))
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    if abs(largest[0]) < usual * max(math.sqrt(survey.source.estimated_rows) / 4, 2):
        return
    whole = survey.source.inner if isinstance(survey.source, Filtered) else survey.source
    sums = whole.total(list(marks), partial(_sums, marks, largest))
    # The other rows may include a row of means, or subtotals.
    terms = sums[0, 1]
    shares = (1, 1 + 1 / max(terms - 2, 1), 2)
    others = sums[:, 0] - largest
    is_total = any(np.allclose(others, np.multiply(largest, share), 0.005, 0) for share in shares)
    stands_alone = sums[0, 2] == 1  # of two equal rows among small ones, each is the sum of the others
    if is_total and stands_alone and terms > _FEWEST_TERMS:
        problem = "is the sum of the other rows, so that row is a total and not a prediction. Remove it."
        raise survey.refuse_number(name, lambda values: values == largest[0], problem)


def _sums(marks: Mapping[str, str], largest: Sequence[float], batch: Batch) -> Array:
    """For each column, its sum, how many of its numbers are not 0, and how many equal its largest."""
    sums = []
    for (name, mark), top in zip(marks.items(), largest, strict=True):
        column = np.nan_to_num(parse_numbers(batch[name], mark).values)
        sums.append([column.sum(), np.count_nonzero(column), (column == top).sum()])
    return np.array(sums)


# --- Whether the outcome holds amounts or classes.

FEW_CLASSES = 20
_AMOUNT_WORDS = ("amount", "count", "demand", "forecast", "price", "qty", "quantity", "sales", "units")


def holds_amounts(roles: Roles) -> bool:
    """Return whether the outcome holds amounts, as declared or as it and the first model show."""
    if roles.declared:
        return roles.declared == "amounts"
    outcome = roles.survey[roles.label]
    keys = certain(roles.keys)
    model = roles.models[0]
    if not outcome.numbers.readable:  # amounts with a bad cell, which is refused later
        numeric_keys = sum(map(is_number, keys))
        return outcome.counts is None or numeric_keys > max(FEW_CLASSES, len(keys) / 2)
    if len(model.scores) > 1 or roles.has_vectors(model):
        return False
    if outcome.counts is None:
        return True
    if not outcome.numbers.whole and (len(keys) > 2 or model.predicted is None):
        _refuse_draws(roles, model)
        return True
    if model.predicted is None:
        return _output_is_an_amount(roles, model.scores[0])
    return model.score is None and len(keys) > 2 and _whole_numbers_are_amounts(roles, model.predicted)


def _refuse_draws(roles: Roles, model: ModelColumns) -> None:
    """Outcomes of 0 and 1 with one value between them may be wins, losses and draws, or else amounts."""
    rows = roles.speller.tally(roles.survey[roles.label].counts or {})
    between = set(certain(rows)) - {"0", "1"}
    are_shares = all(roles.survey[name].numbers.are_shares for name in (roles.label, *model.columns))
    if are_shares and {"0", "1"} < rows.keys() and len(between) == 1:
        rule = shlex.quote(f"{roles.label} != {min(between)}")
        problem = (
            "stands among outcomes of 0 and 1, as a draw does. "
            f"To judge wins against losses, add --where {rule}. "
            "If the outcomes are amounts, add --task regression."
        )
        raise refuse_class(roles, roles.label, between, problem)


def _output_is_an_amount(roles: Roles, name: str) -> bool:
    """Return whether one number a row predicts an outcome of whole numbers, and is not a score."""
    if roles.survey[name].numbers.are_shares:
        return False
    is_called_a_score = names.has(name, names.SCORE_WORDS) or bool(roles.options.score)
    is_prediction = names.has(name, names.PREDICTION_WORDS) or not is_called_a_score
    if names.has(name, names.PROBABILITY_WORDS | names.LOGIT_WORDS):
        is_prediction = False
    keys = certain(roles.keys)
    if len(keys) > 2:
        return is_prediction or len(keys) > FEW_CLASSES
    return is_prediction and len(keys) == 1 and not roles.options.positive and not yes_no(keys)


def _whole_numbers_are_amounts(roles: Roles, predicted: str) -> bool:
    """Whole numbers on both sides may be class codes or counts."""
    survey = roles.survey
    keys = certain(roles.keys)
    has_leading_zeros = any(key.startswith("0") and len(key) > 1 for key in keys)
    if not survey[predicted].numbers.readable or has_leading_zeros:
        return False
    if names.has(roles.label, names.CLASS_WORDS):
        return False
    if names.has(f"{roles.label} {predicted}", _AMOUNT_WORDS):
        return True
    outcome = survey[roles.label].numbers
    are_codes = outcome.low in (-1, 0, 1) and outcome.high - outcome.low < 1.5 * len(keys)
    exact_share = np.mean(survey.sampled_numbers(roles.label) == survey.sampled_numbers(predicted))
    strangers = set(certain(roles.keys_in(predicted))) - set(keys)
    if len(keys) <= FEW_CLASSES and (not strangers or (are_codes and len(strangers) == 1)):
        return False
    if are_codes and exact_share >= 0.5:
        return False
    if not are_codes and exact_share <= 0.25:
        return True
    # A doubt about the classes would be the true cause, and --task would only bury it.
    check_classes(roles, [ModelColumns(predicted, predicted=predicted)])
    raise InputError(
        f"{quoted(roles.label)} and {quoted(predicted)} may hold class numbers or amounts. "
        "Say which with --task multiclass or --task regression."
    )


# --- Which of two classes is the positive one.


def _choose_positive(seen: "_ClassesSeen", shown: dict[str, str]) -> tuple[str, str]:
    """The positive class's key, and the reason for it unless the user gave it.

    `shown` has each class's name. One class may have no rows, and is added if only --positive names it.
    """
    roles, model = seen.roles, seen.roles.models[0]
    pair = yes_no(shown)
    both = list(pair or shown)
    if given := roles.options.positive:
        key = _find(given, both, roles)
        if key is not None:
            return key, ""
        if len(both) == 2 or did_you_mean(given, shown.values(), cutoff=0.8):
            raise InputError(
                f"--positive: {quoted(given)} is not a class of {quoted(roles.label)}, which holds "
                f"{listed(shown.values())}.{did_you_mean(given, shown.values())}"
            )
        shown[roles.speller.key(given)] = given
        return roles.speller.key(given), ""
    if roles.earlier_positive and (key := _find(roles.earlier_positive, both, roles)):
        return key, "as in the earlier result"
    if pair:
        return pair[1], "by convention"
    if len(model.by_class) == 1:
        return next(iter(model.by_class)), f"because {named(model.name)} is named after it"
    if len(both) == 2 and (len(model.scores) == 2 or roles.has_vectors(model)):
        is_tie = seen.rows_of(both[0]) == seen.rows_of(both[1])
        reason = "the two are equally common and it sorts last" if is_tie else "it is the rarer"
        return min(reversed(both), key=seen.rows_of), f"because {reason} (--positive overrides this)"
    raise InputError(
        f"{quoted(roles.label)} holds {listed(shown.values())}, and nothing says which is the positive "
        "class. Name it with --positive. If the outcomes are amounts, use --task regression."
    )


def _find(text: str, keys: Sequence[str], roles: Roles) -> str | None:
    for key in (roles.speller.key(text), roles.class_names.find(text)):
        if key in keys:
            return key
    return None


# --- The classes of an outcome: those that occur, and those that only a model names.

_PLACEHOLDER = re.compile(r"#.*[!?]|[-.–_*:]+")  # an error such as #BUSY!, or a dash for "nothing"


@dataclass(frozen=True)
class Classes:
    """The classes in the order of their numbers. Of two classes, the negative comes first."""

    keys: list[str]
    names: list[str]
    numbers: dict[str, int]  # of every spelling's key
    binary: bool
    notes: list[str]


def outcome_classes(roles: Roles) -> Classes:
    """Read the outcome as classes."""
    found, models = _ClassesSeen(roles), roles.models
    if roles.given_classes and all(roles.width(model) < 2 for model in models):
        raise InputError(
            "--classes gives the order of a score for each class, and this model has no such scores. "
            "Remove it. For a single score, name its class with --positive."
        )
    doubts = check_classes(roles, models)
    keys = found.keys()
    shown, notes = found.names(keys)
    notes += doubts
    binary = roles.declared == "two classes" or (roles.declared is None and len(keys) <= 2)
    if len(keys) > 2 and (binary or any(_is_lone_score(model, roles) for model in models)):
        if roles.options.time:
            raise InputError(
                f"{quoted(roles.label)} has the values {listed(shown.values())}, and --time takes only an "
                "event and censoring. A competing event must not count as censored, which would overstate "
                "the risk. Write it as no event, with a time beyond the horizon."
            )
        _refuse_numbers_for_names(roles, shown)
        raise _third_class(roles, found.rows, shown)
    if binary:
        positive, reason = _choose_positive(found, shown)
        name = shown.setdefault(positive, positive)
        others = (key for key in yes_no(keys) or keys if key != positive)
        keys = [next(others, f"not {name}"), positive]  # the negative class gets a name if no row has it
        if reason:
            notes.append(f"{named(name)} is the positive class, {reason}.")
    numbers = {key: number for number, key in enumerate(keys)}
    numbers |= {key: numbers[main] for key, main in found.synonyms.items() if main in numbers}
    return Classes(keys, [shown.get(key, key) for key in keys], numbers, binary, notes)


class _ClassesSeen:
    """The keys in the outcome, in the predicted classes and in the names of score columns."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self.answer_columns = [model.predicted for model in roles.models if model.predicted is not None]
        for name in [roles.label, *self.answer_columns]:
            _require_one_class_a_row(roles, name)
        self.rows_by_text = roles.survey.observations_by_value(roles.label)
        self.rows = roles.speller.tally(self.rows_by_text)
        self.answers = dict.fromkeys(key for name in self.answer_columns for key in roles.keys_in(name))
        self.score_columns = {key: name for model in roles.models for key, name in model.by_class.items()}
        self.score_columns |= roles.given_classes
        self.synonyms = _synonyms(self.rows, self.answers)

    def rows_of(self, main_key: str) -> float:
        """The rows of a class, under any of its synonyms."""
        return sum(rows for key, rows in self.rows.items() if self._main(key) == main_key)

    def keys(self) -> list[str]:
        """Every class's key, in sorted order."""
        roles = self.roles
        # Where each class has a score column, those alone say whether NA is a class.
        vouching = () if self.score_columns else self.answers
        real = _real_classes(self.rows, vouching, self.score_columns)
        actual = [key for key in real if key not in self.synonyms]
        if not actual:
            raise no_outcomes(roles.label)
        predicted = [self._main(key) for key in _real_classes(self.answers, actual, self.score_columns)]
        if predicted and len(actual) > 1 and set(predicted).isdisjoint(actual):
            raise _no_class_in_common(self.answer_columns[0], predicted, actual)
        _refuse_placeholders(roles, actual)
        if not roles.declared:
            _refuse_amounts_with_units(roles, actual)
        scored = [self._main(key) for key in self.score_columns]
        keys = self._with_unseen(in_natural_order(set(actual + predicted + scored)))
        if len(keys) > CLASSES:
            raise _too_many(roles.label)
        return keys

    def names(self, keys: Sequence[str]) -> tuple[dict[str, str], list[str]]:
        """Each class's commonest spelling, and notes on the spellings."""
        speller = self.roles.speller
        spellings = speller.spellings(self.rows_by_text)
        for key, main in self.synonyms.items():
            spellings[main] = spellings.get(main, []) + spellings.pop(key, [key])
        notes = merge_note(spellings[key] for key in keys if key in spellings)
        for name in self.answer_columns:
            spellings = speller.spellings(self.roles.survey[name].counts or {}) | spellings
        shown = {}
        for key in keys:
            shown[key] = spellings[key][0] if key in spellings else self._as_in_score_column(key)
            if not certain([key]):
                notes.append(f"{named(shown[key])} was read as a class, not as a missing value.")
        return shown, notes

    def _main(self, key: str) -> str:
        return self.synonyms.get(key, key)

    def _as_in_score_column(self, key: str) -> str:
        column = self.score_columns.get(key, "")
        at = column.casefold().rfind(key)
        return key if at < 0 else column[at : at + len(key)]

    def _with_unseen(self, keys: list[str]) -> list[str]:
        """A vector's positions are class numbers, so it may hold classes that no row has."""
        widths = [len(model.in_order) for model in self.roles.models]
        widths += [self.roles.width(model) for model in self.roles.models if model.score is not None]
        positions = [str(position) for position in range(max(widths))]
        return positions if set(keys) < set(positions) and not self.roles.given_classes else keys


def _real_classes(
    keys: Collection[str], named_elsewhere: Collection[str], by_column: Collection[str]
) -> list[str]:
    """The keys that are classes: NA only if a model names it too, and None unless the rest are codes."""
    sure = certain(keys)
    are_yes_and_no = len(sure) == 2 and yes_no(sure) is not None
    are_codes = bool(sure) and (all(map(is_number, sure)) or are_yes_and_no)

    def is_class(key: str) -> bool:
        if key in by_column:
            return True
        return not are_codes and (key in named_elsewhere or key.lower() == "none")

    return sure + [key for key in keys if key not in sure and is_class(key)]


def _synonyms(rows: Mapping[str, float], predicted: Iterable[str]) -> dict[str, str]:
    """Map other words for yes and no onto the labels' commonest, when the labels hold nothing else."""
    keys = certain(rows)
    if not all(key in TRUTH for key in keys):
        return {}
    sides = [[key for key in keys if TRUTH[key] is truth] for truth in (False, True)]
    # -1, 0 and 1 are three classes, and so may be the letters F, N and T.
    if any(sum(len(key) == 1 or key == "-1" for key in side) > 1 for side in sides):
        return {}
    pair = yes_no([max(side, key=lambda key: rows[key]) for side in sides if side])
    if pair is None:
        return {}
    others = [key for key in certain(predicted) if key in TRUTH]
    if {"-1", "0"} <= set(others) or set(pair) <= set(others):
        others = []
    return {key: pair[TRUTH[key]] for key in keys + others if key not in pair}


def _require_one_class_a_row(roles: Roles, name: str) -> None:
    if roles.survey[name].numbers.are_vectors:
        raise InputError(
            f"{quoted(name)} holds lists, and each row needs one class. For one-hot rows, take the argmax."
        )
    if roles.survey[name].counts is None:
        raise _too_many(name)


def _is_code(key: str) -> bool:
    """Return whether the key is a number, or a word for yes or no."""
    return is_number(key) or key in TRUTH


def _refuse_placeholders(roles: Roles, actual: Sequence[str]) -> None:
    placeholders = list(filter(_PLACEHOLDER.fullmatch, actual))
    are_codes = all(map(_is_code, set(actual) - set(placeholders)))
    # Among words, a short sign such as "-" may well be a class.
    strays = [key for key in placeholders if are_codes or len(key) > 2]
    if strays and len(actual) > 2:
        problem = "is no class like the others. Correct it, or leave it blank."
        raise refuse_class(roles, roles.label, strays, problem)


def _refuse_numbers_for_names(roles: Roles, shown: Mapping[str, str]) -> None:
    """A few whole numbers beside several named classes are predicted classes, and no score."""
    for name in (model.score for model in roles.models if model.score is not None):
        answers = roles.keys_in(name)
        numbers = roles.survey[name].numbers
        are_codes = numbers.readable and numbers.whole and 0 < len(answers) <= len(shown)
        if are_codes and not any(map(_is_code, shown)):
            raise _no_class_in_common(name, in_natural_order(answers), list(shown.values()))


def _no_class_in_common(column: str, predicted: Sequence[str], actual: Sequence[str]) -> InputError:
    return InputError(
        f"{quoted(column)} holds {listed(predicted, 6)}, but the outcomes are {listed(actual, 6)}. "
        "Write both with the same names, or choose other columns with --label and --prediction."
    )


def _refuse_amounts_with_units(roles: Roles, actual: Sequence[str]) -> None:
    shapes = {re.sub(r"[\d.,]+", "0", key) for key in actual}
    if len(actual) > FEW_CLASSES and len(shapes) == 1 and re.match(r"0[^0]", shapes.pop()):
        raise InputError(
            f"{quoted(roles.label)} has {len(actual):,} different values such as {quoted(actual[0])}. "
            "If they are amounts, write them as plain numbers; if classes, add --task multiclass."
        )


def _too_many(name: str) -> InputError:
    return InputError(
        f"{quoted(name)} has over {CLASSES:,} classes. If it holds amounts, use --task regression."
    )


def _is_lone_score(model: ModelColumns, roles: Roles) -> bool:
    """Whether the model has one number a row, and that is no confidence in a predicted class."""
    return roles.width(model) == 1 and (model.predicted is None or bool(model.by_class))


def _third_class(roles: Roles, rows: Mapping[str, float], shown: Mapping[str, str]) -> InputError:
    def plausibility(key: str) -> tuple[float, bool]:
        return rows.get(key, np.inf), _is_code(key)

    problem = (
        f"is one of {len(shown):,} outcomes ({listed(shown.values(), 6)}), but a single score or "
        "--task binary means two. Correct stray values; or give a score per class with --score, "
        "the predicted class with --prediction, another --label, or --task regression."
    )
    return refuse_class(roles, roles.label, [min(shown, key=plausibility)], problem)
