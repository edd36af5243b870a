"""Which columns hold the true outcome and each model's output."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, NoOutcomeError, UnclearRoleError, listed, quoted
from evalreport.options import Options
from evalreport.reading import fit
from evalreport.reading.class_columns import PLACEHOLDER, ClassNames, ColumnFamily, NamePattern, adds_up
from evalreport.reading.survey import NumberProfile, Survey
from evalreport.reading.values import Speller, certain, in_natural_order, is_number, spelling
from evalreport.sources.cells import as_text
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

# --- Which column holds the true outcome.

# The words left out also mark an observation's number, a gold member or a ground floor.
_SURE_WORDS = names.OUTCOME_WORDS - {"obs", "gold", "ground"}


def find_label(source: Source, options: Options, taken: Collection[str]) -> str:
    """The column that --label names, or the only one whose name marks it as the outcome."""
    if options.label:
        try:
            return names.require(options.label, source.columns, "--label")
        except InputError as error:
            raise NoOutcomeError(str(error)) from None
    looked_up = (names.lookup(name, source.columns) for name in options.score + options.prediction)
    outputs = [name for name in looked_up if name is not None]
    free = [name for name in dict.fromkeys(source.columns) if name not in taken and name not in outputs]
    if _has_pycaret_answers(source, free):
        free.remove("Label")
    found = _named_as_outcomes(source, free)
    found += [name for name in free if found and name not in found and _is_the_outcome_of(name, outputs)]
    if len(found) == 1:
        return found[0]
    if found:
        raise UnclearRoleError(
            f"The outcome could be any of {listed(found)}. "
            f"Choose one, as in --label {shlex.quote(found[0])}. Several amounts need a run each."
        )
    if all(map(is_number, source.columns)):
        raise InputError(
            f"{source.name} has no column names. Add a first line that gives them, such as: label,score"
        )
    message = (
        "No column's name marks it as the true outcome. Name it with --label. "
        "If the table has grades and no outcome, name those with --grade. "
        f"The columns are {listed(source.columns)}."
    )
    if "" in source.columns[1:]:
        message += " If it is a column without a name, give it one in the file."
    raise NoOutcomeError(message)


def _is_the_outcome_of(name: str, outputs: Sequence[str]) -> bool:
    """Whether it is named after one of these outputs, as `probwin_outcome` is after `probwin`."""
    own = {word for output in outputs for word in names.words(output) if not names.is_plain(word)}
    rest = [word for word in names.words(name) if word not in own]
    return names.has(name, own) and bool(rest) and set(rest) <= _SURE_WORDS


def _values(source: Source, name: str) -> set[str]:
    return {spelling(text).lower() for text in set(as_text(source.sample[name]).to_pylist())}


def _has_pycaret_answers(source: Source, free: list[str]) -> bool:
    """PyCaret 2 appends Label and Score, and its Label is the predicted class."""
    if free[-2:] != ["Label", "Score"]:
        return False
    answers = _values(source, "Label")
    return len(answers) > 1 and any(_values(source, name) == answers for name in free[:-2][-200:])


def _named_as_outcomes(source: Source, free: Sequence[str]) -> list[str]:
    found = list(filter(names.is_outcome, free))
    # Beside a label that holds TRUE and FALSE, a column called TRUE has that class's scores.
    held = {value for name in found[:20] for value in _values(source, name) - {name.lower(), "y"}}
    found = [name for name in found if name.lower() not in held]
    found = names.plainest([name for name in found if names.is_plain(name) or names.has(name, _SURE_WORDS)])
    truths = [name for name in found if names.has(name, names.TRUTH_WORDS) and names.words(name) != ("obs",)]
    true_scores = [name for name in free if names.words(name) in (("actual", "score"), ("true", "score"))]
    return truths or found or true_scores


# --- Refusals of a table whose columns do not say which are the model's output, or for which class.


def unnamed_class_columns(columns: Collection[str], label: str, classes: Collection[str]) -> InputError:
    """Return the refusal of one model's probabilities whose names do not match the classes."""
    return InputError(
        f"{listed(columns)} sum to one, so they are one model's probabilities, but their names do not say "
        f"which is for which class of {quoted(label)} ({listed(classes, 6) or 'too many to list'}). "
        "List them with --score A,B and their classes with --classes a,b."
    )


def several(found: Sequence[str], flag: str) -> InputError:
    """Return the refusal of several columns that may each be the model's output."""
    example = " ".join(f"{flag} {shlex.quote(name)}" for name in found[:2])
    return UnclearRoleError(
        f"A model's output could be any of {listed(found)}. Choose one with {flag}, "
        f"or compare several: {example}."
    )


def no_outcomes(label: str) -> InputError:
    """Return the refusal of an outcome column without a value."""
    return NoOutcomeError(f"Every row's {quoted(label)} is missing, so no rows are left. Check --label.")


OutcomeKind = Literal["two classes", "classes", "amounts"]


@dataclass(frozen=True)
class ModelColumns:
    """One model's columns. At most one of `score`, `by_class` and `in_order` is set."""

    name: str
    score: str | None = None  # one number or one vector per row
    by_class: ColumnFamily = field(default_factory=dict)
    in_order: tuple[str, ...] = ()  # a column per class, in the labels' sorted order
    predicted: str | None = None

    @property
    def scores(self) -> list[str]:
        """The columns that hold numbers."""
        if self.score is not None:
            return [self.score]
        return [*self.by_class.values(), *self.in_order]

    @property
    def columns(self) -> list[str]:
        """The scores, and then the predicted class."""
        return self.scores if self.predicted is None else [*self.scores, self.predicted]


def columns_to_survey(
    source: Source, options: Options, label: str, keys: Collection[str], speller: Speller
) -> list[str]:
    """Every column that might turn out to be a model's output."""
    others = [name for name in dict.fromkeys(source.columns) if name != label]
    wanted = [names.require(name, source.columns, "--prediction") for name in options.prediction]
    for text in options.score:
        wanted += score_columns(text, source.columns, label)
    if len(options.score) == 1 and not options.prediction:
        return wanted + list(filter(may_be_predicted_class, others))
    if options.score or len(options.prediction) > 1:
        return wanted
    wanted += [name for name in others if names.is_output(name) or may_be_predicted_class(name)]
    class_names = ClassNames(keys, speller, label)
    for pattern, family in class_names.families(others).items():
        wanted += class_names.completed(source, pattern, family).values()
    return wanted


def may_be_predicted_class(name: str) -> bool:
    """PyCaret 2 and Hugging Face pipelines call the predicted class just `label`."""
    if names.words(name) == ("label",):
        return True
    return names.has(name, names.PREDICTION_WORDS) and not names.has(name, names.SCORE_WORDS)


def score_columns(text: str, columns: Sequence[str], label: str) -> list[str]:
    """The columns of one --score: a name, a pattern or a list."""
    if text not in columns and PLACEHOLDER in text:
        return NamePattern.parse(text).require(columns, [label], "--score")
    if "," in text and names.lookup(text, columns) is None:
        return [names.require(part.strip(), columns, "--score") for part in text.split(",")]
    return [names.require(text, columns, "--score")]


@dataclass
class Roles:
    """Assigns surveyed columns to models, by their names and checked against their values."""

    survey: Survey
    options: Options
    label: str
    speller: Speller
    taken: Collection[str]  # the columns that have another role
    declared: OutcomeKind | None
    earlier_positive: str | None  # the positive class of the run that this one will be compared with
    models: Sequence[ModelColumns] = ()  # once they have been found

    def __post_init__(self) -> None:
        surveyed = [name for name in dict.fromkeys(self.survey.source.columns) if name in self.survey.columns]
        self.free = [name for name in surveyed if name != self.label and name not in self.taken]
        self.keys = [] if self.declared == "amounts" else self.keys_in(self.label)  # of the outcome's classes
        self.class_names = ClassNames(self.keys, self.speller, self.label)

    def find_models(self) -> list[ModelColumns]:
        """The models that the options name, or else the one that the columns show."""
        options = self.options
        columns = self.survey.source.columns
        predicted = [names.require(name, columns, "--prediction") for name in options.prediction]
        if options.score:
            return self._given_models(predicted)
        if not predicted:
            return [self._inferred(self._predicted_column(used=[]))]
        if options.score_kind == "confidence" and len(predicted) == 1:
            return [self._inferred(predicted[0])]
        return [self._prediction_alone(name) for name in predicted]

    def keys_in(self, name: str) -> list[str]:
        """The keys of a column's values, or none if it has too many."""
        return list(self.speller.tally(self.survey[name].counts or {}))

    def has_vectors(self, model: ModelColumns) -> bool:
        """Whether the model's scores are lists in one column."""
        return model.score is not None and self._numbers(model.score).are_vectors

    def width(self, model: ModelColumns) -> int:
        """How many scores the model has in each row."""
        return sum(self._numbers(name).width for name in model.scores)

    @cached_property
    def given_classes(self) -> dict[str, str]:
        """The classes of --classes by their keys, in the order given."""
        texts = list(self.options.classes)
        if len(texts) == 1:
            texts = texts[0].split(",")
        given = {self.class_names.find(text) or self.speller.key(text): text.strip() for text in texts}
        if len(given) < len(texts):
            raise InputError(f"--classes names a class twice: {listed(texts)}. Give each once.")
        return given

    def _numbers(self, name: str) -> NumberProfile:
        return self.survey[name].numbers

    # Models that the options name

    def _given_models(self, predicted: Sequence[str]) -> list[ModelColumns]:
        models = [self._given(text) for text in self.options.score]
        if predicted:
            return [replace(model, predicted=name) for model, name in zip(models, predicted, strict=True)]
        if len(models) == 1 and models[0].score is not None:
            # A lone score may be a confidence, which only the predicted class can show.
            return [replace(models[0], predicted=self._predicted_column(used=models[0].columns))]
        return models

    def _given(self, text: str) -> ModelColumns:
        found = score_columns(text, self.survey.source.columns, self.label)
        if PLACEHOLDER in text and text not in found:
            return ModelColumns(text, by_class=self._fitting(NamePattern.parse(text), found))
        if len(found) > 1:
            return self._listed(text, found)
        (name,) = found
        # Among several models, score_0 and score_1 are more likely their numbers than their classes.
        if len(self.options.score) > 1 and name[-1:].isdigit():
            return ModelColumns(name, score=name)
        return self._lone(name)

    def _fitting(self, pattern: NamePattern, columns: Sequence[str]) -> ColumnFamily:
        """The columns that a pattern matched, without those that hold text and name no class."""
        family = {}
        for name in columns:
            text = pattern.class_in(name)
            key = self.class_names.find(text)
            if key or self._numbers(name).readable:
                family[key or self.speller.key(text)] = name
        return family

    def _listed(self, text: str, columns: Sequence[str]) -> ModelColumns:
        """Listed columns go by their positions, unless each names a class and --classes is not given."""
        matches = {name: self.class_names.in_column(name) for name in columns}
        by_class = {match.key: name for name, match in matches.items() if match}
        if len(by_class) == len(columns) and not self.given_classes:
            return ModelColumns(text, by_class=by_class)
        return ModelColumns(text, in_order=tuple(columns))

    def _prediction_alone(self, name: str) -> ModelColumns:
        if self._holds_classes(name):
            return ModelColumns(name, predicted=name)
        return ModelColumns(name, score=name)

    # The model that the columns show

    def _inferred(self, predicted: str | None) -> ModelColumns:
        free = [name for name in self.free if name != predicted and not self._holds_words(name)]
        if model := self._column_for_each_class(free):
            return replace(model, predicted=predicted)
        found = self._lone_outputs(free, predicted)
        if len(found) > 1:
            raise self._several_scores(found)
        if found:
            return replace(self._lone(found[0]), predicted=predicted)
        if predicted:
            return ModelColumns(predicted, predicted=predicted)
        raise UnclearRoleError(
            "No column's name marks it as a model's output. Name it with --score, or with --prediction for a "
            "predicted class or number, or a forecast's median with --quantile 0.5=COL. "
            f"The columns are {listed(self.survey.source.columns)}."
        )

    def _several_scores(self, found: Sequence[str]) -> InputError:
        if all(self._numbers(name).are_scalars for name in found):
            self.refuse_ranked(found)
        if not adds_up(self.survey.source, found):
            return several(found, "--score")
        classes = in_natural_order(certain(self.keys_in(self.label)))
        if not classes and self.survey[self.label].counts is not None:
            return no_outcomes(self.label)
        return unnamed_class_columns(found, self.label, classes)

    def _predicted_column(self, used: Collection[str]) -> str | None:
        """The one column of predicted classes. Several are refused, unless a score is in use anyway."""
        found = [name for name in self.free if name not in used and may_be_predicted_class(name)]
        found = [name for name in found if self._holds_classes(name)]
        if used:  # the user has named the output, so only a column that leaves no doubt joins it
            found = list(filter(self._is_surely_the_predicted_class, found))
        found = [name for name in found if names.is_plain(name) or not self.class_names.in_column(name)]
        # A class may be given both as a code and as a name, of which the outcome has one.
        found = [name for name in found if any(map(self.class_names.find, self.keys_in(name)))] or found
        found = names.plainest(list(filter(names.is_output, found)) or found)
        if len(found) == 1:
            return found[0]
        if found and not used:
            raise several(found, "--prediction")
        return None

    def _is_surely_the_predicted_class(self, name: str) -> bool:
        known = [self.class_names.find(key) is not None for key in certain(self.keys_in(name))]
        is_named_so = names.has(name, names.FORMS_OF_PREDICT | names.CLASS_WORDS | {"hat"})
        return is_named_so and 2 * sum(known) > len(known)

    def _column_for_each_class(self, free: Sequence[str]) -> ModelColumns | None:
        families = self._families(free)
        source = self.survey.source
        summing = [found for found in families if adds_up(source, families[found].values())]
        patterns = summing or [found for found in families if self._is_one_model(found, families[found])]
        if not patterns:
            return None
        pattern = patterns[0]
        choices = [str(found) for found in patterns]
        if len(patterns) == 1 and pattern.is_bare and len(families[pattern]) == 2:
            choices += [n for n in free if names.is_plain(n) and names.has(n, names.PROBABILITY_WORDS)]
        if len(choices) > 1:
            for found in patterns:
                self.refuse_ranked(families[found].values())
            raise several(choices, "--score")
        name = "class probabilities" if pattern == NamePattern() else str(pattern)
        return ModelColumns(name, by_class=families[pattern])

    def _families(self, free: Sequence[str]) -> dict[NamePattern, ColumnFamily]:
        """The sets of several columns that are named after classes."""
        families = {}
        for pattern, seen in self.class_names.families(free).items():
            family = self.class_names.completed(self.survey.source, pattern, seen)
            # Columns of zeros and ones under bare class names are the outcome again, one-hot.
            is_one_hot = pattern.is_bare and all(self._numbers(name).whole for name in family.values())
            if len(family) > 1 and not is_one_hot:
                families[pattern] = family
        if families:
            return families
        for pattern, family in self.class_names.by_ending(free).items():
            if len(family) > 1 and adds_up(self.survey.source, family.values()):
                families[pattern] = family
        return families

    def _is_one_model(self, pattern: NamePattern, family: ColumnFamily) -> bool:
        """Return whether columns that do not sum to one are one model's, and not features or rivals."""
        numbered = all(map(is_number, family))
        if pattern.is_bare:
            has_rival = any(names.is_output(name) and not self._holds_classes(name) for name in self.free)
            return not numbered and (len(family) > 2 or not has_rival)
        is_declared = bool(self.options.score_kind) or pattern.has(names.LOGIT_WORDS)
        return is_declared or len(family) > 2 or not numbered

    def _lone_outputs(self, free: Sequence[str], predicted: str | None) -> list[str]:
        """The columns that may each be the whole of a model's scores."""
        shares = [name for name in free if self._numbers(name).are_shares]
        found = self._without_side_notes(list(filter(names.is_output, free)), predicted)
        if predicted and names.is_plain(predicted):
            found = [name for name in found if names.is_plain(name) or name in shares]
        plain = [name for name in found if names.is_plain(name) or self._class_of(name)]
        if any(name in shares for name in plain):
            found = plain
        elif plain:
            # A feature called score must not quietly win over churn_probability.
            found = plain + [n for n in found if n in shares and names.has(n, names.PROBABILITY_WORDS)]
        if all(names.has(name, names.PROBABILITY_WORDS | names.LOGIT_WORDS) for name in found):
            found = [name for name in found if not names.has(name, names.LOGIT_WORDS)] or found
        return found or [name for name in shares if self._class_of(name) and not self._numbers(name).whole]

    def _without_side_notes(self, outputs: list[str], predicted: str | None) -> list[str]:
        vectors = [name for name in outputs if self._numbers(name).are_vectors]
        if vectors:  # whole numbers beside a vector are its argmax
            return [name for name in outputs if name in vectors or not self._numbers(name).whole]
        may_be_amounts = self._numbers(self.label).readable and len(certain(self.keys)) not in (1, 2)
        if may_be_amounts and not predicted:
            # Beside a predicted amount, a score or a confidence is a side note.
            return [name for name in outputs if names.has(name, names.PREDICTION_WORDS)] or outputs
        return outputs

    # Scores that are a ranked list

    def refuse_ranked(self, columns: Collection[str]) -> None:
        """Refuse the scores of a top-k list, which fall along every row whichever class is predicted."""
        if not all(self._numbers(name).readable for name in columns):
            return
        # A join does not list each model's own columns, so those keep the order that they came in.
        places = {name: at for at, name in enumerate(self.survey.source.columns)}
        columns = sorted(dict.fromkeys(columns), key=lambda name: places.get(name, 0))
        scores = np.column_stack([self.survey.sampled_numbers(name) for name in columns])
        steps = np.diff(scores[np.isfinite(scores).all(axis=1)], axis=1)
        if len(steps) < 10 or (steps > 0).any() or not (steps < 0).any():
            return
        are_shares = all(self._numbers(name).are_shares for name in columns)
        could_be_one_row = are_shares and np.nanmax(scores.sum(axis=1)) <= 1.05
        is_called_ranked = all(names.has(name, ("top", "topk", "rank")) for name in columns)
        if is_called_ranked or (could_be_one_row and self._has_predicted_classes(columns)):
            raise InputError(
                f"The scores in {listed(columns, 6)} fall along every row, so they are a ranked list and "
                "not a score for each class. Name the predicted class with --prediction. If the first score "
                "is its probability, add that with --score and --score-kind confidence."
            )

    def _has_predicted_classes(self, scores: Collection[str]) -> bool:
        """Whether another column predicts the outcome, as scores that always favour one class cannot."""
        source, speller = self.survey.source, self.speller

        def keys(name: str) -> Array:
            return np.array([speller.key(text[:200]) for text in as_text(source.sample[name]).to_pylist()])

        outcomes = keys(self.label)
        if len(set(outcomes)) <= 2:  # the commoner of two classes may well have the higher score in every row
            return False
        others = [name for name in source.columns[-200:] if name and name not in (self.label, *scores)]
        others = [name for name in others if not names.has(name, names.TRUTH_WORDS)]
        return any(fit.kappa(outcomes, keys(name)) > 0.2 for name in others)

    # What one column holds

    def _lone(self, name: str) -> ModelColumns:
        key = self._class_of(name)
        return ModelColumns(name, score=name) if key is None else ModelColumns(name, by_class={key: name})

    def _class_of(self, name: str) -> str | None:
        """The class that a lone score is named after. A column called just 0 or p is named after none."""
        match = self.class_names.in_column(name)
        if not match or len(self.keys) > 3 or self._numbers(name).are_vectors:
            return None
        if match.pattern.is_bare and (is_number(match.key) or names.is_output(match.key)):
            return None
        return match.key

    def _holds_classes(self, name: str) -> bool:
        found = certain(self.keys_in(name))
        if not found or not self.keys:
            return False
        strangers = [key for key in found if self.class_names.find(key) is None]
        column = self._numbers(name)
        if not column.readable:
            # A column of scores with one stray word is not a column of classes.
            stray_numbers = sum(is_number(key.replace(",", ".")) for key in strangers)
            are_lists = bool(strangers) and strangers[0].startswith(("[", "{"))
            return stray_numbers * 2 < len(found) and not are_lists
        outcome = self._numbers(self.label)
        if column.are_vectors or (strangers and not outcome.whole):
            return False
        if not strangers:
            return True
        return column.whole and outcome.readable and (len(self.keys) > 2 or len(found) <= 3)

    def _holds_words(self, name: str) -> bool:
        """Return whether every cell is a word. Numbers with a bad cell are refused later, if used."""
        if self._numbers(name).readable or names.has(name, names.SCORE_WORDS):
            return False
        start = as_text(self.survey.source.sample[name][:200]).to_pylist()
        return not any(text and text[0] in "0123456789+-.[({" for text in start)


# --- A name with a star, as in `--score 'p_*'`, makes a model of each column that it matches.

_MODELS = ("score", "prediction", "grade")
SIDE_OPTIONS = ("weight", "count", "cluster", "date", "split", "exposure", "time")  # each names one column
_OTHER_ROLES = ("label", "baseline", "query", "model_column", "cost", "value", *SIDE_OPTIONS)


def expanded(options: Options, source: Source) -> Options:
    """The options with the columns in place of each pattern, in the table's order."""
    for option in _MODELS:
        given: tuple[str, ...] = getattr(options, option)
        if any(_is_pattern(text, source) for text in given):
            options = replace(options, **{option: _columns(option, given, options, source)})  # type: ignore[arg-type]
    if options.score and options.prediction and len(options.score) != len(options.prediction):
        raise InputError(
            f"--score and --prediction pair up in order, but they match {listed(options.score)} "
            f"and {listed(options.prediction)}. Give the same number of each."
        )
    return options


def _is_pattern(text: str, source: Source) -> bool:
    return "*" in text and names.lookup(text, source.columns) is None


def _columns(option: str, given: Sequence[str], options: Options, source: Source) -> tuple[str, ...]:
    """A column that is also named in full keeps that place, so `--score p_old` can make it the reference."""
    found: list[str] = []
    for text in given:
        if _is_pattern(text, source):
            found += _matches(f"--{option}", text, options, source)
        else:
            found.append(names.lookup(text, source.columns) or text)
    return tuple(dict.fromkeys(found))


def _matches(flag: str, text: str, options: Options, source: Source) -> list[str]:
    if PLACEHOLDER in text:
        raise InputError(
            f"{flag} takes either * or {{class}}. Give each model its own pattern with {{class}}."
        )
    pattern = re.compile(".*".join(map(re.escape, text.split("*"))), re.IGNORECASE | re.DOTALL)
    taken = _with_other_roles(options, source)
    found = [name for name in source.columns if name and name not in taken and pattern.fullmatch(name)]
    if not found:
        raise InputError(
            f"{flag}: no free column matches {quoted(text)}. The columns are {listed(source.columns)}."
        )
    if flag == "--score" and len(found) > 1 and adds_up(source, found):
        by_class = text.replace("*", PLACEHOLDER, 1)
        raise InputError(
            f"{flag} {quoted(text)} would make a model of each of {listed(found)}, but they sum to 1, "
            f"as one model's classes do. Write --score {quoted(by_class)}."
        )
    return found


def _with_other_roles(options: Options, source: Source) -> set[str | None]:
    given = [getattr(options, name) for name in _OTHER_ROLES]
    given += [*options.by, *options.id, *options.protected, *options.explore]
    taken = {names.lookup(name, source.columns) for name in given if isinstance(name, str)}
    if options.label:
        return taken
    return taken | {name for name in source.columns if names.is_outcome(name) and names.is_plain(name)}
