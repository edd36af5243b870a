"""Settles how the tables are read: which column has which role, and what it means."""

import math
import shlex
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named, series
from evalreport.options import Options, flag
from evalreport.reading import roles, slicing
from evalreport.reading.columns import Columns
from evalreport.reading.dates import Waiting, read_calendar, read_waiting
from evalreport.reading.decoding import KeyColumn, Predictions, RowDecoder
from evalreport.reading.outcomes import refuse_a_total
from evalreport.reading.roles import ModelColumns, OutcomeKind, Roles
from evalreport.reading.slicing import Slicer
from evalreport.reading.splits import read_splits
from evalreport.reading.survey import MOST_LABELS, Survey
from evalreport.reading.values import Speller, parse_numbers
from evalreport.sources.cells import MAGNITUDE, STREAMED_DISTINCT_VALUES, as_text
from evalreport.sources.joins import JoinedSource
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

# --- The columns that say how much a row counts, and which rows vary together.

_FIXES = {
    "weight": "Weights must be zero or more.",
    "count": "Counts are whole and not negative; for fractions use --weight.",
    "exposure": "Exposures must be zero or more. Leave cancellations out with --where.",
    "time": "Times are counted from each row's own start, and must be zero or more.",
    "cost": "Costs must be zero or more. Leave such rows out with --where.",
    "value": "Values must be zero or more. Leave such rows out with --where.",
}


def check_amounts(survey: Survey, name: str, role: str) -> list[str]:
    """Refuse impossible weights, counts or prices. Returns notes on how they were read."""
    notes = survey.require_scalars(name, role)
    column = survey[name]
    must_be_whole = role == "count"

    def is_wrong(values: Array) -> Array:
        return (values < 0) | ((np.floor(values) < values) & must_be_whole)

    if column.numbers.low < 0 or (must_be_whole and not column.numbers.whole):
        article = "an" if role == "exposure" else "a"
        raise survey.refuse_number(name, is_wrong, f"cannot be {article} {role}. {_FIXES[role]}")
    if role == "weight" and 0 < column.numbers.high < 1 / MAGNITUDE:
        raise InputError(
            f"The weights in {quoted(name)} are all under 1e-30. Scale them up; only their ratios matter."
        )
    return notes


def read_clusters(survey: Survey, name: str | None) -> tuple[KeyColumn | None, list[str]]:
    """The numbering of a cluster column, if there is one, and a note on its blanks."""
    if name is None:
        return None, []
    values = slicing.all_values(survey, name, "--cluster").sort()
    notes = [f"Rows with a blank {named(name)} form one cluster."] if values[0].as_py() == "" else []
    return KeyColumn((name,), values), notes


# --- Settles how the columns are read that any task may have: weights, clusters, slices, dates and ids.


class SidePlanner:
    """Plans the side columns of one source."""

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        source.require_rows()
        self.side = {
            option: names.require(name, source.columns, f"--{option}")
            for option in roles.SIDE_OPTIONS
            if (name := getattr(options, option))
        }
        self.prices = {
            role: names.require(name, source.columns, f"--{role} takes a number or a column")
            for role, name in options.price_columns.items()
        }
        self.sliced = [slicing.columns_of(name, source.columns, "--by") for name in options.by]
        self.protected = [
            slicing.columns_of(name, source.columns, "--protected") for name in options.protected
        ]
        self.by = [name for columns in (*self.sliced, *self.protected) for name in columns]
        self.explored = slicing.named_columns(source, options)
        # The columns that describe a row. Some, such as a score, may have another role too.
        self.features = [*self.by, *self.explored, *self.prices.values()]
        self.ids = [names.require(name, source.columns, "--id") for name in options.id]
        labelling = [self.side[role] for role in ("cluster", "date", "split") if role in self.side]
        self.kept_as_text = self.by + labelling
        source.as_written = self.kept_as_text + self.ids + slicing.codes_among(source, self.explored)
        self.survey = Survey(source, options.decimal, self.side.get("count"))
        self.candidates = list(source.columns)  # that may have to be read
        self.amount_notes: list[str] = []

    @property
    def width(self) -> int:
        """About how many numbers each row will take."""
        width = 0
        for name in set(self.candidates):
            values = parse_numbers(self.source.sample[name][:20], ".").values
            width += values.shape[1] if values.ndim == 2 else 1
        return width

    def survey_with(self, columns: Sequence[str]) -> Survey:
        """Survey every row of these columns and of the side columns, in one pass."""
        side = self.side
        most_values = math.inf if self.source.keeps_batches else STREAMED_DISTINCT_VALUES
        spelled_out = dict.fromkeys(self.kept_as_text, most_values)
        if "date" in side and side["date"] not in [*self.by, side.get("cluster")]:
            spelled_out[side["date"]] = 0
        wanted = dict.fromkeys([*columns, *side.values(), *self.features], MOST_LABELS)
        return self.survey.include(wanted | spelled_out)

    def check_sides(self, used: Sequence[str]) -> None:
        """Refuse a column that the table has twice, and impossible weights, counts and prices."""
        for name in (*used, *self.side.values(), *self.features, *self.ids):
            self.source.refuse_repeated_name(name)
        amounts = {role: self.side[role] for role in _FIXES if role in self.side}
        for role, name in (amounts | self.prices).items():
            self.amount_notes += check_amounts(self.survey, name, role)

    def _unused_folds(self) -> list[str]:
        folds = list(filter(names.is_fold, self.source.columns))
        if not folds or any(map(names.is_fold, self.options.by)):
            return []
        return [f"The folds are pooled. To see their spread, add --by {shlex.quote(folds[0])}."]

    def _explored(self, predictions: Predictions) -> tuple[list[Slicer], list[str]]:
        """The slicers of --explore and their notes. Only a task with one outcome column has any."""
        return [], []

    def decoder_for(self, label: str, predictions: Predictions, inferred: Sequence[str] = ()) -> RowDecoder:
        """Add the side columns to what the task reads. `inferred` are the notes that come first."""
        side, survey = self.side, self.survey
        explored, explored_notes = self._explored(predictions)
        if not (predictions.classes or predictions.tags):
            refuse_a_total(survey, [label, *predictions.outputs[0].columns])
        slicers = [slicing.read_grouping(survey, columns) for columns in dict.fromkeys(self.sliced)]
        protected = [slicing.read_protected(survey, columns) for columns in dict.fromkeys(self.protected)]
        calendar = read_calendar(self.source, side["date"], self.options) if "date" in side else None
        cluster, cluster_notes = read_clusters(survey, side.get("cluster"))
        waiting, waiting_notes = read_waiting(self.options, calendar)
        splits, split_notes = read_splits(survey, side["split"]) if "split" in side else (None, [])
        notes = [*inferred, *self.source.notes, *self.amount_notes, *predictions.notes]
        notes += [*cluster_notes, *waiting_notes, *split_notes, *explored_notes]
        notes += [note for grouping in (*slicers, *protected) for note in grouping.notes]
        notes += [*self._unused_folds(), *(calendar.notes if calendar else ())]
        return RowDecoder(
            label,
            predictions,
            decimal_marks=survey.marks,
            weight=side.get("weight"),
            count=side.get("count"),
            cluster=cluster or predictions.item,
            ids=list(predictions.ids or self.ids),
            slicers=slicers,
            explored=explored,
            protected=protected,
            prices=self.prices,
            calendar=calendar,
            waiting=Waiting() if predictions.read_truth else waiting,
            splits=splits,
            notes=list(dict.fromkeys(notes)),
            negative_rate=self.options.negative_rate,
            # A user's function may depend on the order of the rows, which an engine then leaves alone.
            keeps_places=bool(self.options.metric),
        )


class Planner(SidePlanner):
    """Plans the reading of a source with one outcome column. `declared` is what --task says that it holds."""

    def __init__(self, source: Source, options: Options, declared: OutcomeKind | None) -> None:
        super().__init__(source, options)
        self.declared = declared
        # A column of another forecast is neither the outcome nor the model.
        self.rivals = [name for name in source.columns if name == options.baseline]
        taken = [*self.side.values(), *self.features, *self.ids, *self.rivals]
        self.label = roles.find_label(source, options, taken)
        self.candidates = self._candidates(set(as_text(source.sample[self.label]).to_pylist()))

    def columns(self, earlier_positive: str | None) -> Columns:
        """Survey every row of the candidate columns, and assign them to models."""
        side, survey = self.side, self.survey_with(self.candidates)
        # Classes that the first rows lack may have score columns of their own.
        survey.include(dict.fromkeys(self._candidates(set(survey[self.label].counts or ())), MOST_LABELS))
        taken = [*side.values(), *self.ids, *(name for name in self.features if not names.is_plain(name))]
        taken += [*self.prices.values(), *self.rivals, *self.source.not_outputs]
        found = Roles(survey, self.options, self.label, self.speller, taken, self.declared, earlier_positive)
        found.models = self._models(found)
        outputs = [name for model in found.models for name in model.columns]
        self.check_sides([self.label, *outputs])
        if self.label in outputs:
            raise InputError(
                f"{quoted(self.label)} cannot be both the outcome and a model's output. Check --label."
            )
        if len({model.name for model in found.models}) < len(found.models):
            raise InputError("The same column is given as two models. Give each model once.")
        return Columns(found)

    def _explored(self, predictions: Predictions) -> tuple[list[Slicer], list[str]]:
        if self.label in self.explored:
            raise InputError(
                f"--explore: any model looks weak in rows picked by the outcome {quoted(self.label)}. "
                "Name columns that are known before it."
            )
        outputs = [names.unowned(name) for reader in predictions.outputs for name in reader.columns]
        used = [self.label, *outputs, *self.side.values(), *self.ids, *self.prices.values()]
        return slicing.read_explored(self.survey, self.options, self.label, used)

    def _candidates(self, labels: set[str]) -> list[str]:
        self.speller = Speller.for_labels(labels, self.source.columns)
        keys = [] if self.declared == "amounts" else list(self.speller.tally(dict.fromkeys(labels, 1)))
        found = roles.columns_to_survey(self.source, self.options, self.label, keys, self.speller)
        return [self.label, *self.side.values(), *self.features, *found]

    def _models(self, found: Roles) -> list[ModelColumns]:
        return found.find_models()

    def decoder(self, task: str, predictions: Predictions) -> RowDecoder:
        """The decoder for these predictions, with a note on what was inferred."""
        options, guesses = self.options, []
        if not (options.task or options.quantile or options.exposure or options.time):
            guesses.append(f"the task is {task}")
        if not options.label:
            guesses.append(f"{named(self.label)} is the outcome")
        if not (options.score or options.prediction):
            columns = [named(name) for reader in predictions.outputs for name in reader.columns]
            guesses.append(f"the model's output is in {series(columns)}")
        inferred = [f"Inferred from the file: {'; '.join(guesses)}."] if guesses else []
        return self.decoder_for(self.label, predictions, inferred)


# --- Plans the reading of joined models, each as if its table stood alone beside the outcome.


class SeveralPlanner(Planner):
    """Plans the reading of a file for each model, or of one table in long format."""

    source: JoinedSource

    @cached_property
    def _planners(self) -> dict[str, Planner]:
        hidden = [*self.side.values(), *(name for name in self.features if not names.is_plain(name))]
        tables = {model: self.source.of_model(model, self.label, hidden) for model in self.source.models}
        scores = self._shared_out("score", tables.values())
        predictions = self._shared_out("prediction", tables.values())
        planners = {}
        for (model, table), score, prediction in zip(tables.items(), scores, predictions, strict=True):
            options = Options(
                label=self.label,
                score=score,
                prediction=prediction,
                score_kind=self.options.score_kind,
                classes=self.options.classes,
                decimal=self.options.decimal,
            )
            planners[model] = Planner(table, options, self.declared)
        return planners

    def _shared_out(self, option: str, tables: Collection[Source]) -> list[str | None]:
        """What --score or --prediction says of each model: one value each in order, or those that it has."""
        given: tuple[str, ...] = getattr(self.options, option)
        fitting = [[text for text in given if self._fits(text, table)] for table in tables]
        if len(given) == len(tables) and all(text in own for text, own in zip(given, fitting, strict=True)):
            return list(given)
        for text in given:
            if not any(text in own for own in fitting):
                raise InputError(
                    f"{flag(option)}: no model's table has {quoted(text)}. "
                    f"The columns are {listed(self.source.columns)}."
                )
        for model, own in zip(self.source.models, fitting, strict=True):
            if len(own) > 1:
                raise InputError(
                    f"{flag(option)} names {listed(own)} for the one model {quoted(model)}. "
                    "Give it once for all the models, or once for each in their order."
                )
        return [next(iter(own), None) for own in fitting]

    def _fits(self, text: str, table: Source) -> bool:
        try:
            return bool(roles.score_columns(text, table.columns, self.label))
        except InputError:
            return False

    def _candidates(self, labels: set[str]) -> list[str]:
        self.speller = next(iter(self._planners.values())).speller
        found = [self.label, *self.side.values(), *self.features]
        for model, planner in self._planners.items():
            own = dict.fromkeys([*planner.candidates, *planner.survey.columns])
            found += [names.owned(name, model) for name in own if name != self.label]
        return found

    def _models(self, found: Roles) -> list[ModelColumns]:
        models = []
        for model, planner in self._planners.items():
            try:
                (own,) = planner.columns(earlier_positive=None).roles.models
            except InputError as error:
                hint = ""
                if set(planner.candidates) == {self.label}:
                    hint = " If this table holds only outcomes, give it with --outcomes."
                raise InputError(f"In the model {quoted(model)}: {error}{hint}") from None
            models.append(_owned(own, model))
        self.survey.include(dict.fromkeys(self._candidates(set()), MOST_LABELS))
        found.free += [name for name in self.survey.columns if name not in self.source.columns]
        return models


def _owned(columns: ModelColumns, model: str) -> ModelColumns:
    """The same columns, under the model's name and as the join calls them."""
    return ModelColumns(
        model,
        score=columns.score and names.owned(columns.score, model),
        by_class={key: names.owned(name, model) for key, name in columns.by_class.items()},
        in_order=tuple(names.owned(name, model) for name in columns.in_order),
        predicted=columns.predicted and names.owned(columns.predicted, model),
    )
