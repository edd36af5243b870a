"""Settles how a source is to be read: first which column has which role, then how each is decoded."""

import math
from collections.abc import Callable, Sequence

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.reading import exploring, roles
from evalreport.reading.columns import Columns
from evalreport.reading.crossing import Grouping, columns_of, read_grouping, read_protected
from evalreport.reading.dates import read_calendar
from evalreport.reading.decoding import Predictions, RowDecoder
from evalreport.reading.mixtures import find_mixtures
from evalreport.reading.outcomes.column import find_label
from evalreport.reading.repeats import find_repeats
from evalreport.reading.roles import MOST_LABELS, ModelColumns, OutcomeKind, Roles
from evalreport.reading.sides import check_amounts, read_clusters
from evalreport.reading.slicing import Slicer
from evalreport.reading.splits import read_splits
from evalreport.reading.survey import Survey
from evalreport.reading.values import numbers
from evalreport.reading.values.labels import Speller
from evalreport.reading.waiting import read_waiting
from evalreport.sources import limits
from evalreport.sources.cells import as_text
from evalreport.sources.source import Source


class Planner:
    """Plans the reading of one source. `declared` is what --task says that the outcome holds."""

    def __init__(self, source: Source, options: Options, declared: OutcomeKind | None) -> None:
        self.source, self.options, self.declared = source, options, declared
        require_rows(source)
        self.side = {
            option: names.require(name, source.columns, f"--{option}")
            for option in ("weight", "count", "cluster", "date", "split")
            if (name := getattr(options, option))
        }
        self.prices = {
            role: names.require(name, source.columns, f"--{role} takes a number or a column")
            for role, name in options.price_columns.items()
        }
        self.sliced = [columns_of(name, source.columns, "--by") for name in options.by]
        self.protected = [columns_of(name, source.columns, "--protected") for name in options.protected]
        self.by = [name for columns in (*self.sliced, *self.protected) for name in columns]
        self.explored = exploring.named_columns(source, options)
        # The columns that describe a row. Some, such as a score, may have another role too.
        self.features = [*self.by, *self.explored, *self.prices.values()]
        self.ids = [names.require(name, source.columns, "--id") for name in options.id]
        self.label = find_label(source, options, [*self.side.values(), *self.features, *self.ids])
        self.kept_as_text = self.by + [
            self.side[role] for role in ("cluster", "date", "split") if role in self.side
        ]
        source.as_written = self.kept_as_text + self.ids + exploring.codes_among(source, self.explored)
        self.survey = Survey(source, options.decimal)
        self.amount_notes: list[str] = []
        self.candidates = self._candidates(set(as_text(source.sample[self.label]).to_pylist()))

    @property
    def width(self) -> int:
        """About how many numbers each row will take."""
        width = 0
        for name in set(self.candidates):
            values = numbers.parse(self.source.sample[name][:20], ".").values
            width += values.shape[1] if values.ndim == 2 else 1
        return width

    def columns(self, *, bounded: bool, earlier_positive: str | None) -> Columns:
        """Survey every row of the candidate columns, and assign them to models."""
        side, survey = self.side, self.survey
        most_values = limits.STREAMED_DISTINCT_VALUES if bounded else math.inf
        spelled_out = dict.fromkeys(self.kept_as_text, most_values)
        if "date" in side and side["date"] not in [*self.by, side.get("cluster")]:
            spelled_out[side["date"]] = 0
        spelled_out = exploring.most_values(self.explored) | spelled_out
        survey.include(dict.fromkeys(self.candidates, MOST_LABELS) | spelled_out)
        # Classes that the first rows lack may have score columns of their own.
        survey.include(dict.fromkeys(self._candidates(set(survey[self.label].counts or ())), MOST_LABELS))
        taken = [*side.values(), *self.ids, *(name for name in self.features if not names.is_plain(name))]
        taken += self.prices.values()
        taken += self.source.not_outputs
        found = Roles(survey, self.options, self.label, self.speller, taken, self.declared)
        models = self._models(found, bounded=bounded)
        self._refuse_clashes(models)
        for role in ("weight", "count"):
            if role in side:
                self.amount_notes += check_amounts(survey, side[role], role)
        for role, name in self.prices.items():
            self.amount_notes += check_amounts(survey, name, role)
        return Columns(found, models, side.get("count"), earlier_positive)

    def decoder(self, task: str, predictions: Predictions) -> RowDecoder:
        """Add the side columns to what the task reads."""
        side, survey = self.side, self.survey
        notes = [*self._inferred(task, predictions), *self.source.notes, *self.amount_notes]
        notes += predictions.notes
        repeats = find_repeats(self.source, self.label, self.candidates, self.options)
        notes += repeats.notes(self.options) if repeats else []
        outputs = [name for reader in predictions.outputs for name in reader.columns]
        explored, grouping_notes = self._explored(outputs)
        slicers, slicer_notes = self._groupings(self.sliced, read_grouping)
        protected, protected_notes = self._groupings(self.protected, read_protected)
        grouping_notes += [*slicer_notes, *protected_notes]
        calendar = None
        if "date" in side:
            calendar, date_notes = read_calendar(self.source, side["date"], self.options)
            grouping_notes += date_notes
        cluster, cluster_notes = read_clusters(survey, side.get("cluster"))
        waiting, waiting_notes = read_waiting(self.options, calendar)
        splits, split_notes = read_splits(survey, side["split"]) if "split" in side else (None, [])
        notes += [*cluster_notes, *waiting_notes, *split_notes]
        return RowDecoder(
            self.label,
            predictions,
            decimal_marks={name: column.mark for name, column in survey.columns.items()},
            weight=side.get("weight"),
            count=side.get("count"),
            cluster=cluster,
            ids=self.ids,
            slicers=slicers,
            explored=explored,
            protected=protected,
            prices=self.prices,
            calendar=calendar,
            doubts=find_mixtures(self.source, self.label, outputs, repeats, self.options),
            waiting=waiting,
            splits=splits,
            notes=list(dict.fromkeys(notes + grouping_notes)),
            negative_rate=self.options.negative_rate,
        )

    def _groupings(
        self, wanted: Sequence[Sequence[str]], read: Callable[..., tuple[Grouping, list[str]]]
    ) -> tuple[list[Grouping], list[str]]:
        groupings, notes = [], []
        for columns in dict.fromkeys(map(tuple, wanted)):
            grouping, own_notes = read(self.survey, columns, self.side.get("count"))
            groupings.append(grouping)
            notes += own_notes
        return groupings, notes

    def _explored(self, outputs: Sequence[str]) -> tuple[list[Slicer], list[str]]:
        if self.label in self.explored:
            raise InputError(
                f"--explore: any model looks weak in rows picked by the outcome {quoted(self.label)}. "
                "Name columns that are known before it."
            )
        used = [
            self.label,
            *map(names.unowned, outputs),
            *self.side.values(),
            *self.ids,
            *self.prices.values(),
        ]
        return exploring.read_explored(self.survey, self.options, self.label, used, self.side.get("count"))

    def _candidates(self, labels: set[str]) -> list[str]:
        self.speller = Speller.for_labels(labels, self.source.columns)
        keys = [] if self.declared == "amounts" else list(self.speller.tally(dict.fromkeys(labels, 1)))
        found = roles.columns_to_survey(self.source, self.options, self.label, keys, self.speller)
        return [self.label, *self.side.values(), *self.features, *found]

    def _models(self, found: Roles, *, bounded: bool) -> list[ModelColumns]:
        return found.models()

    def _refuse_clashes(self, models: Sequence[ModelColumns]) -> None:
        outputs = [name for model in models for name in model.columns]
        for name in (self.label, *outputs, *self.side.values(), *self.features, *self.ids):
            if self.source.columns.count(name) > 1:
                raise InputError(
                    f"{self.source.name} has more than one column called {quoted(name)}. "
                    "Rename or remove one."
                )
        if self.label in outputs:
            raise InputError(
                f"{quoted(self.label)} cannot be both the outcome and a model's output. Check --label."
            )
        if len({model.name for model in models}) < len(models):
            raise InputError("The same column is given as two models. Give each model once.")

    def _inferred(self, task: str, predictions: Predictions) -> list[str]:
        options, guesses = self.options, []
        if not options.task:
            guesses.append(f"the task is {task}")
        if not options.label:
            guesses.append(f"{named(self.label)} is the outcome")
        if not (options.score or options.prediction):
            columns = [named(name) for reader in predictions.outputs for name in reader.columns]
            guesses.append(f"the model's output is in {series(columns)}")
        return [f"Inferred from the file: {'; '.join(guesses)}."] if guesses else []


def require_rows(source: Source) -> None:
    """Refuse a table that has only column names."""
    if any(map(len, source.sample.values())):
        return
    # Reading on finds a malformed first row, which deserves its own message.
    if source.columns:
        source.fold(source.columns[:1], len)
    raise InputError(f"{source.name} has no rows, only column names. Check the step that writes it.")
