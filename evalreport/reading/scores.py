"""Decides what a model's columns mean: probabilities, logits, confidences, ranks or classes."""

import shlex
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named
from evalreport.reading import fit
from evalreport.reading.class_columns import adds_up, rounding_allowance
from evalreport.reading.outcomes import Classes
from evalreport.reading.outputs import EXACT_SUM, ClassReader, Conversion, OutputReader
from evalreport.reading.roles import ModelColumns, Roles, may_be_predicted_class, unnamed_class_columns
from evalreport.reading.survey import stored_values
from evalreport.reading.values import certain, in_natural_order, is_number, yes_no
from evalreport.sources.cells import Batch, is_text
from evalreport.stats.merging import Additive, MinMax
from evalreport.stats.rows import Array, Kind, Model

# --- Is a binary score the positive class's probability, or the confidence in whichever class was predicted?

_WORDS = names.CONFIDENCE_WORDS | {"max", "top"}


@dataclass(frozen=True)
class _ScoresByAnswer(Additive):
    """The scores of the rows predicted negative ("no") and positive ("yes")."""

    no: MinMax
    yes: MinMax
    nos_under_half: int
    nos_from_half: int

    @classmethod
    def of(cls, reader: OutputReader, batch: Batch) -> "_ScoresByAnswer":
        score = reader.raw(batch)
        answers = reader.answers(batch)
        no = score[answers == 0]
        yes = score[answers == 1]
        return cls(MinMax.of(no), MinMax.of(yes), int(np.sum(no < 0.5)), int(np.sum(no >= 0.5)))


def sounds_like_confidence(name: str) -> bool:
    """Whether tools use this name for the confidence in a predicted class."""
    return names.has(name, _WORDS) or names.words(name) == ("prediction", "score")


def is_confidence(roles: Roles, classes: Classes, reader: OutputReader) -> bool:
    """A probability rises from one predicted class to the other. A confidence is high for both."""
    declared = roles.options.score_kind
    if declared not in (None, "percent") or reader.model.kind != "probability":
        return False
    name = reader.columns[0]
    by_name = sounds_like_confidence(name)
    all_high = roles.survey[name].numbers.low >= 0.5 * reader.divisor
    if reader.predicted is None:
        if all_high and not declared and (by_name or _hints_at_answers(roles, name)):
            raise _doubt(roles, classes, reader)
        return False
    seen = roles.survey.source.total(reader.columns, partial(_ScoresByAnswer.of, reader))
    if not seen.nos_under_half + seen.nos_from_half:
        return False
    fits_probability = seen.no.high <= seen.yes.low
    fits_confidence = 1 - seen.no.low <= seen.yes.low + 1e-9
    fits_other_class = seen.yes.high <= seen.no.low
    if fits_probability and not all_high:
        return False
    if fits_confidence and (by_name or (all_high and not fits_probability)):
        return True
    if fits_other_class and not by_name and not all_high:
        return False
    mostly_high_for_both = seen.nos_from_half > 1.5 * seen.nos_under_half and seen.yes.high > 0.5
    if by_name or fits_confidence or mostly_high_for_both:
        raise _doubt(roles, classes, reader)
    return False


def _hints_at_answers(roles: Roles, name: str) -> bool:
    """Return whether a score that is never under a half may be the confidence in an unnamed class."""
    rows_by_outcome = roles.survey[roles.label].counts or {}
    rows = sum(rows_by_outcome.values())
    if names.words(roles.label) == ("label",) and not roles.options.label:
        return len(rows_by_outcome) > 1 and rows >= 20
    if names.has(name, names.PROBABILITY_WORDS):
        return False
    score = roles.survey[name].numbers
    spans_upper_half = rows >= 30 and score.low < 0.6 and score.high > 0.9
    used = {roles.label, name, *roles.options.score}
    others = [other for other in roles.survey.source.columns if other not in used]
    return spans_upper_half or any(map(may_be_predicted_class, others))


def _doubt(roles: Roles, classes: Classes, reader: OutputReader) -> InputError:
    message = (
        f"{quoted(reader.columns[0])} may be the probability of {quoted(classes.names[1])} or the "
        "confidence in a predicted class. Say which with --score-kind probability, "
        "or --score-kind confidence with --prediction."
    )
    if reader.predicted is None:
        message += f" If {quoted(roles.label)} is that predicted class, name the outcome with --label."
    return InputError(message)


# --- Which of a model's several scores belongs to which class.
#
# An order gives, for each class by its number, the position of its score.

ClassOrder = tuple[int, ...]


def order_by_name(roles: Roles, classes: Classes, columns: ModelColumns) -> ClassOrder:
    """The order of columns that are named after their classes."""
    positions = {classes.numbers[key]: at for at, key in enumerate(columns.by_class)}
    missing = [name for number, name in enumerate(classes.names) if number not in positions]
    has_one_for_each = len(columns.scores) == len(certain(roles.keys))
    if missing and has_one_for_each and adds_up(roles.survey.source, columns.scores):
        raise unnamed_class_columns(columns.scores, roles.label, classes.names)
    if missing:
        raise InputError(
            f"No score column matches the class {listed(missing, 8)}; the score columns are "
            f"{listed(columns.scores, 8)}. "
            "Add it, or list the columns in the labels' sorted order with --score A,B,C."
        )
    return tuple(positions[number] for number in range(len(classes.keys)))


def order_by_position(
    roles: Roles, classes: Classes, columns: ModelColumns, reader: OutputReader
) -> ClassOrder:
    """The order of a vector or a list of columns: the classes' sorted order, checked against the values."""
    _require_a_score_for_each_class(roles, classes, columns)
    if roles.given_classes:
        given = [classes.numbers[key] for key in roles.given_classes]
        return tuple(given.index(number) for number in range(len(given)))
    source = roles.survey.source
    # scikit-learn sorts classes that are strings as strings, so "10" comes before "2".
    as_text = source.is_from_classifier and is_text(stored_values(source.sample[roles.label]))
    reader = replace(reader, order=_sorted_order(classes, as_text=as_text))
    is_evident = _is_evident(roles, classes, columns)
    if is_evident and classes.binary and columns.predicted is None:
        return reader.order  # the wrong order would show as a reversed score, which is a finding
    # Predicted classes follow the scores more closely than outcomes do.
    guide = columns.predicted or roles.label
    rows = fit.rows_to_check(source, [guide, *reader.columns], partial(_rows, reader, guide))
    actual, scores = rows[:, 0].astype(int), rows[:, 1:]
    if columns.predicted:
        order = _shown_by_answers(actual, scores, reader.order)
        if order is None:
            raise _doubt_of_the_order(classes, columns, _better_order(classes, actual, scores, reader.order))
        return order
    better = _better_order(classes, actual, scores, reader.order)
    is_customary = is_evident or source.is_from_classifier
    if better is None and (is_customary or _peaks_fit(actual, scores)):
        return reader.order
    raise _doubt_of_the_order(classes, columns, better)


def _is_evident(roles: Roles, classes: Classes, columns: ModelColumns) -> bool:
    """Whether the sorted order is the custom for these classes, or the user confirmed it."""
    if all(map(is_number, classes.keys)) or yes_no(classes.keys):
        return True
    # Class numbers beside named classes show that something numbered them, in an order of its own.
    may_be_numbered = not columns.in_order and any(map(may_be_predicted_class, roles.free))
    return bool(roles.options.score) and not may_be_numbered


def _require_a_score_for_each_class(roles: Roles, classes: Classes, columns: ModelColumns) -> None:
    given = {classes.numbers.get(key) for key in roles.given_classes}
    if given and (unlisted := [name for number, name in enumerate(classes.names) if number not in given]):
        raise InputError(
            f"--classes lacks {listed(unlisted, 8)}. List every class, in the order of the scores."
        )
    width = roles.width(columns)
    if width != len(classes.keys):
        raise InputError(
            f"{quoted(columns.name)} has {width} scores a row, for {len(classes.keys)} classes "
            f"({listed(classes.names, 8)}). List the class of each score with --classes, "
            "or give each class a column named after it and use --score 'prob_{class}'."
        )


def _sorted_order(classes: Classes, *, as_text: bool) -> ClassOrder:
    spelled = classes.keys if all(map(is_number, classes.keys)) else classes.names
    in_order = sorted(spelled) if as_text else in_natural_order(spelled)
    positions = {name: at for at, name in enumerate(in_order)}
    return tuple(positions[name] for name in spelled)


def _rows(reader: OutputReader, guide: str, batch: Batch) -> Array:
    """The complete rows, each a class's number and then the scores."""
    assert reader.read_class is not None
    rows = np.column_stack([reader.read_class(batch, guide), reader.raw(batch)])
    return np.asarray(rows[(rows[:, 0] >= 0) & np.isfinite(rows).all(axis=1)])


def _peaks(actual: Array, scores: Array) -> Array:
    """For the score of each class that occurs, the class in whose rows it is highest on average."""
    seen = np.unique(actual)
    means = np.array([scores[actual == number].mean(axis=0)[seen] for number in seen])
    return np.asarray(seen[means.argmax(axis=0)])


def _peaks_fit(actual: Array, scores: Array) -> bool:
    seen = np.unique(actual)
    return len(seen) > 1 and np.array_equal(_peaks(actual, scores), seen)


def _shown_by_answers(answers: Array, scores: Array, assumed: ClassOrder) -> ClassOrder | None:
    """The order in which the predicted class has the highest score. Spark orders classes by frequency."""
    if len(set(answers)) < 2 or np.mean(scores.argmax(axis=1) == answers) > 0.9:
        return assumed
    if _peaks_fit(answers, scores):
        return assumed
    peaks = _peaks(answers, scores)
    if sorted(peaks) != list(range(len(assumed))):
        return None
    return tuple(assumed[at] for at in np.argsort(peaks))


def _better_order(classes: Classes, actual: Array, scores: Array, assumed: ClassOrder) -> ClassOrder | None:
    """An order that fits the classes far better than the assumed one, if there is one."""
    if not len(actual):
        return None
    positions = np.array(assumed)
    customs = [np.array(_sorted_order(classes, as_text=as_text)) for as_text in (True, False)]
    customs += [(positions + shift) % len(positions) for shift in (1, -1)]
    # `fit` numbers the scores as they were read, which is in the assumed order.
    found = fit.better_positions(actual, scores, [np.argsort(order)[positions] for order in customs])
    return None if found is None else tuple(positions[np.argsort(found)].tolist())


def _doubt_of_the_order(classes: Classes, columns: ModelColumns, better: ClassOrder | None) -> InputError:
    problem = f"Nothing says which entry of {quoted(columns.name)} is which class, and their sorted order"
    if better is None:
        return InputError(
            f"{problem} does not fit the values. List the class of each entry with --classes, as in a "
            "classifier's classes_, or give each class a column named after it."
        )
    listing = [classes.names[number] for number in np.argsort(better)]
    if len(listing) > 100:
        listing[12:] = ["..."]
    return InputError(
        f"{problem} fits the values far worse than another. List the class of each entry with --classes. "
        f"Going by the values, it is: {_classes_flag(listing)}"
    )


def _classes_flag(classes: list[str]) -> str:
    """Return the flag that gives these classes in this order."""
    if any("," in name for name in classes):
        return " ".join(f"--classes={shlex.quote(name)}" for name in classes)
    joiner = "=" if classes[0].startswith("-") else " "
    return f"--classes{joiner}{shlex.quote(','.join(classes))}"


class OutputPlanner:
    """Plans the reading of one classifier's output, and gathers `notes` on what it assumed."""

    def __init__(self, roles: Roles, classes: Classes, columns: ModelColumns) -> None:
        self.roles = roles
        self.classes = classes
        self.columns = columns
        self.survey = roles.survey
        self.declared = roles.options.score_kind
        self.name = named(columns.name)
        self.has_several_scores = roles.width(columns) > 1
        self.notes: list[str] = []

    def plan(self) -> OutputReader:
        """The reader of this model's output."""
        read_class = ClassReader(self.roles.speller, self.classes.numbers)
        model = Model(self.columns.name, "label")
        reader = OutputReader(model, predicted=self.columns.predicted, read_class=read_class)
        if not self.columns.scores:
            if self.declared:
                raise InputError(
                    f"--score-kind describes scores, and {quoted(model.name)} holds classes. Add --score."
                )
            return reader
        reader = self._with_scores(reader)
        if self.roles.options.low_is_positive:
            reader = self._low_is_positive(reader)
        elif self.has_several_scores:
            reader = self._per_class(self._with_order(reader))
        elif self.classes.binary:
            reader = self._one_binary_score(reader)
        else:
            reader = self._top_confidence(reader)
        if reader.model.kind == "rank" and not self.declared:
            self.notes.append(
                f"The scores of {self.name} are not probabilities, so they were used only to rank "
                "(--score-kind declares percentages or logits)."
            )
        needs_answers = not self.classes.binary or reader.conversion is Conversion.FROM_CONFIDENCE
        if reader.predicted is not None and not needs_answers:
            self.notes.append(
                f"Rows are flagged by their score, not by the predicted class in {named(reader.predicted)}."
            )
            reader = replace(reader, predicted=None)
        return reader

    # The scale of the scores

    def _with_scores(self, reader: OutputReader) -> OutputReader:
        for name in self.columns.scores:
            self.notes += self.survey.require_numbers(name, "score")
        profiles = [self.survey[name] for name in self.columns.scores]
        is_percent = self.declared == "percent" or self._seems_in_percent()
        have_percent_signs = any(profile.numbers.percent for profile in profiles)
        divisor = 100 if is_percent and not have_percent_signs else 1
        lowest = min(profile.numbers.low for profile in profiles)
        highest = max(profile.numbers.high for profile in profiles)
        overshoot = max(-lowest, highest / divisor - 1)
        in_range = overshoot <= EXACT_SUM  # a float32 softmax can give 1.0000001
        if self.declared in ("probability", "percent", "confidence") and not in_range:
            raise self._out_of_range(divisor)
        kind, is_single = self._kind(in_range=in_range), all(each.single_precision for each in profiles)
        return replace(
            reader,
            model=Model(self.columns.name, kind, is_single, in_percent=divisor == 100),
            scores=tuple((name, self.survey[name].mark) for name in self.columns.scores),
            divisor=divisor,
            clips=overshoot > 0 and kind == "probability",
        )

    def _seems_in_percent(self) -> bool:
        name = self.columns.scores[0]
        seen = self.survey[name].numbers
        if not (1 < seen.high <= 100 and seen.low >= 0 and self.declared in (None, "confidence")):
            return False
        by_name = "%" in name or names.has(name, ("pct", "percent"))
        seems_confidence = sounds_like_confidence(name) and self.columns.predicted is not None
        if by_name or (seen.low > 1 and (seems_confidence or self.declared == "confidence")):
            self.notes.append(f"{self.name} was read as percentages.")
            return True
        return False

    def _kind(self, *, in_range: bool) -> Kind:
        if self.declared == "logit":
            return "logit"
        if self.declared == "rank":
            return "rank"
        named_logits = all(names.has(name, names.LOGIT_WORDS) for name in self.columns.scores)
        # p_logit is more likely a logistic model's probability than a logit.
        is_one_share = in_range and not self.has_several_scores
        if named_logits and not self.declared and not is_one_share:
            self.notes.append(f"{self.name} was read as logits, going by its name.")
            return "logit"
        return "probability" if in_range else "rank"

    def _out_of_range(self, top: int) -> InputError:
        profiles = {name: self.survey[name].numbers for name in self.columns.scores}
        name = next(name for name, seen in profiles.items() if seen.low < 0 or seen.high > top)
        problem = (
            f"is outside 0 to {top}, so it is no {self.declared}. Correct it, or choose another --score-kind."
        )
        return self.survey.refuse_number(name, lambda values: (values < 0) | (values > top), problem)

    # A score for each class

    def _with_order(self, reader: OutputReader) -> OutputReader:
        self.roles.refuse_ranked(self.columns.scores)
        if self.columns.by_class:
            return replace(reader, order=order_by_name(self.roles, self.classes, self.columns))
        positions = order_by_position(self.roles, self.classes, self.columns, reader)
        listing = [self.classes.names[positions.index(at)] for at in range(min(len(positions), 8))]
        in_order = ", ".join([*listing, "..."] if len(positions) > 8 else listing)
        self.notes.append(f"The scores of {self.name} were matched to classes in this order: {in_order}.")
        return replace(reader, order=positions)

    def _per_class(self, reader: OutputReader) -> OutputReader:
        name = reader.model.name
        if self.declared == "confidence":
            raise InputError(f"--score-kind confidence is one number a row, and {quoted(name)} has several.")
        if reader.model.kind == "probability":
            return self._class_probabilities(reader)
        if reader.model.kind == "logit" and not self.classes.binary:
            return replace(reader, model=Model(name, "probability"), conversion=Conversion.SOFTMAX)
        return self._unbounded(reader, reader.model.kind)

    def _class_probabilities(self, reader: OutputReader) -> OutputReader:
        """Scores from 0 to 1 are probabilities only if each row's sum to one."""
        sums = self.survey.source.total(reader.columns, partial(_row_sums, reader))
        off = max(1 - sums.low, sums.high - 1)
        is_rounding = off <= rounding_allowance(len(reader.order))
        if is_rounding and self.classes.binary:
            return replace(reader, conversion=Conversion.SECOND)
        if off <= EXACT_SUM:
            return reader
        if is_rounding:
            self.notes.append(
                f"The probabilities of {self.name} miss a sum of 1 by up to {off:.2g}, so they were rescaled."
            )
            model = replace(reader.model, single_precision=False)
            return replace(reader, model=model, conversion=Conversion.RESCALE)
        summing = f"sum to between {sums.low:.3g} and {sums.high:.3g}, not 1"
        if self.declared:
            raise InputError(
                f"The rows of {quoted(reader.model.name)} {summing}. "
                "Add any missing class's column, or use --score-kind rank."
            )
        self.notes.append(f"The rows of {self.name} {summing}.")
        return self._unbounded(reader, "rank")

    def _unbounded(self, reader: OutputReader, kind: Kind) -> OutputReader:
        """Ranks or logits for each class. Those of two classes become one score, their difference."""
        conversion = Conversion.DIFFERENCE if self.classes.binary else Conversion.NONE
        return replace(reader, model=Model(reader.model.name, kind), conversion=conversion)

    # One score a row

    def _top_confidence(self, reader: OutputReader) -> OutputReader:
        if reader.model.kind == "probability":
            self.notes.append(f"{self.name} was read as the confidence in the predicted class.")
            return replace(reader, model=replace(reader.model, kind="confidence"))
        if self.roles.options.score or self.declared:
            raise InputError(
                "With several classes, one score a row must be the confidence in the predicted class, "
                f"from 0 to 1, and {quoted(reader.model.name)} is not. "
                "Give a score per class, or only --prediction."
            )
        self.notes.append(
            f"{self.name} is no confidence from 0 to 1, so only the predicted classes were used."
        )
        return replace(reader, model=Model(str(reader.predicted), "label"), scores=())

    def _one_binary_score(self, reader: OutputReader) -> OutputReader:
        if self.declared == "confidence":
            return self._from_confidence(reader)
        if self.columns.by_class:
            (key,) = self.columns.by_class
            if self.classes.numbers[key] == 0:
                return self._reversed(reader)
        elif is_confidence(self.roles, self.classes, reader):
            return self._from_confidence(reader)
        return reader

    def _low_is_positive(self, reader: OutputReader) -> OutputReader:
        if self.has_several_scores or self.declared == "confidence":
            raise InputError(
                f"--low-is-positive is for one score a row, and {quoted(reader.model.name)} already says "
                "which class each number belongs to. Remove it, and choose the class with --positive."
            )
        negative, positive = map(named, self.classes.names)
        note = f"A low {self.name} means {positive}, so rows under a threshold are flagged."
        if reader.model.gives_probabilities:
            note += (
                f" Scores and thresholds are read as the probability of {negative}, "
                f"and calibration is that of 1 less the score, the probability of {positive} "
                "(--score-kind rank declares scores that only rank)."
            )
        self.notes.append(note)
        model = replace(reader.model, low_is_positive=True)
        return replace(reader, model=model, conversion=Conversion.NEGATE)

    def _from_confidence(self, reader: OutputReader) -> OutputReader:
        if reader.predicted is None:
            raise InputError(
                "--score-kind confidence needs the predicted class. Name its column with --prediction."
            )
        self.notes.append(
            f"{self.name} is the confidence in the class in {named(reader.predicted)}, "
            f"and was turned into the probability of {named(self.classes.names[1])}."
        )
        return replace(reader, conversion=Conversion.FROM_CONFIDENCE)

    def _reversed(self, reader: OutputReader) -> OutputReader:
        negative, positive = self.classes.names
        self.notes.append(
            f"{self.name} is named after {named(negative)}, so it was reversed to score {named(positive)}."
        )
        conversion = Conversion.COMPLEMENT if reader.model.kind == "probability" else Conversion.NEGATE
        return replace(reader, conversion=conversion)


def _row_sums(reader: OutputReader, batch: Batch) -> MinMax:
    return MinMax.of(reader.raw(batch).sum(axis=1))
