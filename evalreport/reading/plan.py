"""Settles how a source is to be read, and then turns its batches into typed rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.errors import InputError, quoted
from evalreport.options import Options
from evalreport.reading import limits, names, numbers, roles, task
from evalreport.reading.cells import Batch, as_text, distinct, first
from evalreport.reading.classes import Speller
from evalreport.reading.conversion import ClassReader, OutputReader
from evalreport.reading.dates import Calendar, read_calendar
from evalreport.reading.outcome import find_label
from evalreport.reading.outputs import OutputPlanner
from evalreport.reading.roles import MOST_LABELS, ModelColumns, Roles
from evalreport.reading.slicing import Slicer, all_values, read_slicer
from evalreport.reading.source import Source
from evalreport.reading.survey import Survey
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, Model, Rows, Task
from evalreport.wording import named, series


@dataclass(frozen=True)
class Dropped(Additive):
    rows: int = 0
    weight: float = 0.0


@dataclass(frozen=True)
class Plan:
    task: Task
    label: str
    classes: list[str]
    read_class: ClassReader | None
    outputs: list[OutputReader]
    marks: dict[str, str]
    weight: str | None
    count: str | None
    cluster: tuple[str, pa.Array] | None
    slicers: list[Slicer]
    calendar: Calendar | None
    notes: list[str]

    @property
    def groupings(self) -> list[Slicer | Calendar]:
        return [*self.slicers, *filter(None, [self.calendar])]

    @property
    def columns(self) -> list[str]:
        outputs = [name for reader in self.outputs for name in reader.columns]
        sides = [
            self.weight,
            self.count,
            self.cluster and self.cluster[0],
            *(g.column for g in self.groupings),
        ]
        return list(dict.fromkeys([self.label, *outputs, *(name for name in sides if name is not None)]))

    def decode(self, batch: Batch) -> tuple[Rows, Dropped]:
        """The usable rows, and what had to be dropped."""

        def numeric(name: str | None) -> Array | None:
            return None if name is None else numbers.parse(batch[name], self.marks[name]).values

        y = self.read_class(batch, self.label) if self.read_class else numeric(self.label)
        assert y is not None
        outputs, known = zip(*(read(batch) for read in self.outputs), strict=True)
        weight, count, cluster = numeric(self.weight), numeric(self.count), None
        if self.cluster:
            texts, index = distinct(batch[self.cluster[0]])
            cluster = pc.index_in(texts, self.cluster[1]).fill_null(0).to_numpy()[index]
        rows = Rows(
            y, outputs, weight, count, cluster, tuple(grouping.index(batch) for grouping in self.groupings)
        )
        filled = [~np.isnan(column) for column in (weight, count) if column is not None]
        usable = np.logical_and.reduce([y >= 0 if self.read_class else ~np.isnan(y), *known, *filled])
        dropped = np.count_nonzero(~usable) if count is None else np.nan_to_num(count[~usable], nan=1).sum()
        kept = usable if count is None else usable & (count > 0)
        lost = dropped if weight is None or rows.mass is None else np.nansum(rows.mass[~usable])
        return rows if kept.all() else rows.take(kept), Dropped(int(dropped), float(lost))


class Planner:
    def __init__(self, source: Source, options: Options) -> None:
        self.source, self.options = source, options
        if not any(map(len, source.sample.values())):
            # Reading on finds a malformed first row, which deserves its own message.
            if source.columns:
                source.fold(source.columns[:1], len)
            raise InputError(f"{source.name} has no rows, only column names. Check the step that writes it.")
        self.side = {
            option: names.require(name, source.columns, f"--{option}")
            for option in ("weight", "count", "cluster", "date")
            if (name := getattr(options, option))
        }
        self.by = [names.require(name, source.columns, "--by") for name in options.by]
        self.label = find_label(source, options, [*self.side.values(), *self.by])
        self.kept_as_text = [
            *self.by,
            *(self.side[role] for role in ("cluster", "date") if role in self.side),
        ]
        source.as_written = self.kept_as_text
        self.candidates = self._candidates(set(as_text(source.sample[self.label]).to_pylist()))

    @property
    def width(self) -> int:
        """About how many numbers each row will take."""
        first_rows = (
            numbers.parse(self.source.sample[name][:20], ".").values for name in set(self.candidates)
        )
        return sum(values.shape[1] if values.ndim == 2 else 1 for values in first_rows)

    def _candidates(self, labels: set[str]) -> list[str]:
        self.speller = Speller.for_labels(labels, self.source.columns)
        keys = [] if self.options.task == "regression" else self.speller.tally(dict.fromkeys(labels, 1))
        found = roles.columns_to_survey(self.source, self.options, self.label, keys, self.speller)
        return [self.label, *self.side.values(), *self.by, *found]

    def plan(self, bounded: bool, earlier_positive: str | None) -> Plan:
        source, options, side = self.source, self.options, self.side
        survey = Survey(source, options.decimal)
        many = dict.fromkeys(self.kept_as_text, limits.STREAMED_DISTINCT_VALUES if bounded else math.inf)
        if "date" in side and side["date"] not in [*self.by, side.get("cluster")]:
            many[side["date"]] = 0
        survey.include(dict.fromkeys(self.candidates, MOST_LABELS) | many)
        # Classes that the first rows lack may have score columns of their own.
        survey.include(dict.fromkeys(self._candidates(set(survey[self.label].counts or ())), MOST_LABELS))
        taken = [*side.values(), *(name for name in self.by if not names.is_plain(name))]
        found = Roles(survey, options, self.label, self.speller, taken)
        models = found.models()
        self._refuse_clashes(models)
        notes = [
            note for role in ("weight", "count") if role in side for note in self._check_amounts(survey, role)
        ]

        kind: Task
        if task.is_regression(found, models):
            kind, classes, read_class = "regression", [], None
            options.check_task(kind, f"{quoted(self.label)} holds amounts")
            outputs = [self._numeric_output(survey, model, notes) for model in models]
            notes += self._require_scalars(survey, self.label, "outcome")
        else:
            known = task.read_classes(found, models, side.get("count"), earlier_positive)
            kind, classes = "binary" if known.binary else "multiclass", known.names
            options.check_task(kind, f"it has {len(classes):,} classes")
            planners = [OutputPlanner(found, known, model) for model in models]
            outputs, read_class = (
                [planner.plan() for planner in planners],
                ClassReader(self.speller, known.numbers),
            )
            notes += known.notes + [note for planner in planners for note in planner.notes]

        slicers = [read_slicer(survey, name, side.get("count")) for name in dict.fromkeys(self.by)]
        calendar, date_notes = read_calendar(source, side["date"], options) if "date" in side else (None, [])
        cluster = None
        if "cluster" in side:
            cluster = side["cluster"], all_values(survey, side["cluster"], "--cluster")[0].sort()
            notes += [f"Rows with a blank {named(cluster[0])} form one cluster."] * (
                cluster[1][0].as_py() == ""
            )
        notes = [
            *self._inferred(kind, outputs),
            *source.notes,
            *notes,
            *(n for _, more in slicers for n in more),
            *date_notes,
        ]
        return Plan(
            kind, self.label, classes, read_class, outputs,
            {name: column.mark for name, column in survey.columns.items()},
            side.get("weight"), side.get("count"), cluster,
            [slicer for slicer, _ in slicers], calendar, list(dict.fromkeys(notes)),
        )  # fmt: skip

    def _refuse_clashes(self, models: Sequence[ModelColumns]) -> None:
        outputs = [name for model in models for name in model.columns]
        for name in (self.label, *outputs, *self.side.values(), *self.by):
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

    def _require_scalars(self, survey: Survey, name: str, role: str) -> list[str]:
        notes = survey.require_numbers(name, role)
        if survey[name].numbers.width > 1:
            raise InputError(
                f"{quoted(name)} holds lists, and each row needs one {role}. Choose another column."
            )
        return notes

    def _check_amounts(self, survey: Survey, role: str) -> list[str]:
        name = self.side[role]
        notes, column = self._require_scalars(survey, name, role), survey[name]

        def first_wrong(cells: pa.Array) -> int | None:
            values = numbers.parse(cells, column.mark).values
            return first((values < 0) | ((np.floor(values) < values) & (role == "count")))

        if column.numbers.low < 0 or (role == "count" and not column.numbers.whole):
            fix = (
                "Weights must be zero or more."
                if role == "weight"
                else "Counts are whole and not negative; for fractions use --weight."
            )
            raise self.source.refuse(name, first_wrong, f"cannot be a {role}. {fix}")
        if 0 < column.numbers.high < 1 / limits.MAGNITUDE:
            raise InputError(
                f"The weights in {quoted(name)} are all under 1e-30. Scale them up; only their ratios matter."
            )
        return notes

    def _numeric_output(self, survey: Survey, model: ModelColumns, notes: list[str]) -> OutputReader:
        if len(model.scores) > 1 or (self.options.score and self.options.prediction):
            raise InputError(
                "A regression model has one column, its predicted number. Name it with --prediction alone."
            )
        name = model.scores[0] if model.scores else model.columns[0]
        notes += self._require_scalars(survey, name, "prediction")
        return OutputReader(Model(name, "number"), ((name, survey[name].mark),))

    def _inferred(self, kind: Task, outputs: Sequence[OutputReader]) -> list[str]:
        options = self.options
        columns = series([named(name) for reader in outputs for name in reader.columns])
        guesses = {
            f"the task is {kind}": not options.task,
            f"{named(self.label)} is the outcome": not options.label,
            f"the model's output is in {columns}": not (options.score or options.prediction),
        }
        made = [guess for guess, applies in guesses.items() if applies]
        return [f"Inferred from the file: {'; '.join(made)}."] if made else []
