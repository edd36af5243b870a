"""Reads amounts, their exposure, and what a forecast adds: a baseline's column, quantiles and a horizon."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import named
from evalreport.options import Options
from evalreport.reading.columns import Columns
from evalreport.reading.decoding import Extra, Predictions
from evalreport.reading.outcomes import check_amounts
from evalreport.reading.outputs import OutputReader
from evalreport.reading.roles import ModelColumns, Roles
from evalreport.reading.survey import Survey
from evalreport.reading.values import parse_numbers
from evalreport.result import Amounts
from evalreport.sources.cells import Batch
from evalreport.stats.rows import Array, Model, Output, Rows

BASELINE, HORIZON, EXPOSURE = "baseline", "horizon", "exposure"  # in `Rows.extras`
MOST_STEPS = 400
UNKNOWN_STEP = MOST_STEPS + 1
_NAIVE_WORDS = ("naive", "snaive", "naïve", "baseline", "benchmark", "persistence")
_ENDS_OF_A_BAND = (("lower", "lo", "lwr"), ("upper", "hi", "upr"))
_SPANS = ("day", "week", "month", "year")
_STEP_NAMES = (("h",), ("step",), ("steps",), ("lead",), ("lead", "time"))


@dataclass(frozen=True)
class _QuantileReader(OutputReader):
    """A point forecast with its quantiles, the lowest level first."""

    quantiles: tuple[tuple[str, str], ...] = ()  # each column with its decimal mark

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*super().columns, *(name for name, _ in self.quantiles)]))

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        output, is_known = super().__call__(batch)
        values = np.column_stack([parse_numbers(batch[name], mark).values for name, mark in self.quantiles])
        return replace(output, quantiles=values), is_known & ~np.isnan(values).any(axis=1)


def columns_by_level(given: Sequence[str]) -> dict[float, list[str]]:
    """Those of --quantile, the lowest level first. Each level has a column for each model."""
    by_level: dict[float, list[str]] = {}
    for text in given:
        level, _, column = text.partition("=")
        # Until its table is read, a column of levels stands for the one level that it must have.
        by_level.setdefault(float(level) if column else 0.5, []).append(column)
    return dict(sorted(by_level.items()))


def levels_of(given: Sequence[str]) -> list[float]:
    """Those of --quantile, the lowest first."""
    return list(columns_by_level(given))


def settle(options: Options) -> Options:
    """Without --prediction, the median is the point forecast."""
    medians = columns_by_level(options.quantile).get(0.5)
    if medians and not (options.prediction or options.score):
        return replace(options, prediction=medians)
    return options


def read(columns: Columns) -> Predictions:
    """An outcome of amounts, and one predicted number from each model."""
    roles = columns.roles
    survey, options = roles.survey, roles.options
    outputs, notes = list[OutputReader](), []
    for index, model in enumerate(roles.models):
        if len(model.scores) > 1 or (options.score and options.prediction):
            raise InputError(
                "A regression model has one column, its predicted number. Name it with --prediction alone."
            )
        name = model.columns[0]
        notes += survey.require_scalars(name, "prediction")
        described, point = Model(model.name, "number"), ((name, survey[name].mark),)
        if options.quantile:
            outputs.append(_QuantileReader(described, point, quantiles=_quantiles(roles, index, model)))
        else:
            outputs.append(OutputReader(described, point))
    notes += survey.require_scalars(roles.label, "outcome")
    notes += check_amounts(roles, roles.models[0].columns[0])
    used = [roles.label, *(names.unowned(name) for reader in outputs for name in reader.columns)]
    free = [name for name in dict.fromkeys(survey.source.columns) if name not in used]
    extras = dict(_extras(roles, free))
    if HORIZON in extras:
        notes.append(f"{named(extras[HORIZON].column)} is taken to say how far ahead each forecast was made.")
    if options.baseline is None:
        notes += list(_unused_baselines(survey, free))[:1]
    lower, upper = ([name for name in free if names.has(name, words)] for words in _ENDS_OF_A_BAND)
    if lower and upper and not options.quantile:
        notes.append(
            f"The band from {named(lower[0])} to {named(upper[0])} was not checked. "
            "Give its levels, as for 80% "
            f"with --quantile {shlex.quote(f'0.1={lower[0]}')} --quantile {shlex.quote(f'0.9={upper[0]}')}."
        )
    predicted = [model.columns[0] for model in roles.models]
    if BASELINE in extras:
        predicted.append(extras[BASELINE].column)
    kind = _kind_of_amounts(roles, predicted)
    restate = None
    if EXPOSURE in extras:
        exposure, restate = named(extras[EXPOSURE].column), _for_one_unit
        notes.append(
            f"Every figure is of the outcome for one unit of {exposure}, with that as each row's weight."
        )
    return Predictions(outputs, notes, classes=[], extras=extras, amounts=kind, restate=restate)


def _kind_of_amounts(roles: Roles, predicted: Sequence[str]) -> Amounts:
    outcome = roles.survey[roles.label].numbers
    lowest = [roles.survey[name].numbers.low for name in predicted]
    if isinstance(roles.options.baseline, float):
        lowest.append(roles.options.baseline)
    return Amounts(
        never_negative=bool(outcome.low >= 0),
        mostly_zero=bool(outcome.low <= 0 <= outcome.high) and _is_mostly_zero(roles),
        whole=bool(outcome.whole),
        predictions_positive=bool(min(lowest) > 0),
    )


def _is_mostly_zero(roles: Roles) -> bool:
    """Whether at least half of the weight has an outcome of 0, which is then the median."""
    survey, options = roles.survey, roles.options
    sides = [names.lookup(name, survey.source.columns) for name in (options.weight, options.count) if name]
    marks = {name: survey[name].mark for name in (roles.label, *sides) if name}

    def weigh(batch: Batch) -> Array:
        outcome, *weights = (parse_numbers(batch[name], mark).values for name, mark in marks.items())
        weight = np.nan_to_num(np.prod([~np.isnan(outcome), *weights], axis=0))
        return np.array([weight[outcome == 0].sum(), weight.sum()], float)

    at_zero, in_all = survey.source.total(list(marks), weigh)
    return bool(2 * at_zero >= in_all > 0)


def _for_one_unit(rows: Rows) -> Rows:
    """The outcome as a rate, and the exposure as its weight."""
    exposure = rows.extras[EXPOSURE]
    if (np.abs(rows.y[exposure == 0]) > 0).any():
        raise InputError(
            "A row has an outcome but no exposure, so it has no rate. "
            "Correct its exposure, or keep only the rows with an exposure over 0 with --where."
        )
    weight = exposure if rows.weight is None else exposure * rows.weight
    return replace(rows, y=rows.y / np.where(exposure > 0, exposure, 1), weight=weight)


def _scalars(survey: Survey, name: str, role: str) -> tuple[str, str]:
    mark = survey.profile(name).mark
    survey.require_scalars(name, role)
    return name, mark


def _quantiles(roles: Roles, index: int, model: ModelColumns) -> tuple[tuple[str, str], ...]:
    survey, options = roles.survey, roles.options
    owner, found = names.owner_of(model.columns[0]), []
    for level, given in columns_by_level(options.quantile).items():
        if len(given) != len(roles.models) and not (owner and len(given) == 1):
            raise InputError(
                f"--quantile gives the level {level:g} to {len(given)} of {len(roles.models)} models. "
                "Give every level once for each model, in the models' order."
            )
        name = names.require(given[index % len(given)], survey.source.columns, "--quantile")
        if owner and names.owned(name, owner) not in survey.source.sample:
            raise InputError(f"--quantile: the model {quoted(owner)} has no column {quoted(name)}. Add it.")
        if name == roles.label:
            raise InputError(f"{quoted(name)} cannot be both the outcome and a quantile. Check --label.")
        found.append(_scalars(survey, names.owned(name, owner) if owner else name, "quantile"))
    if not (options.prediction or options.score) and model.columns[0] in dict(found):
        raise InputError("The quantiles have no median. Add --quantile 0.5=COL, or --prediction COL.")
    return tuple(found)


def _extras(roles: Roles, free: Sequence[str]) -> Iterator[tuple[str, Extra]]:
    survey, options = roles.survey, roles.options
    if isinstance(options.baseline, str):
        name = names.require(options.baseline, survey.source.columns, "--baseline takes a number or a column")
        if name == roles.label:
            raise InputError(f"{quoted(name)} cannot be both the outcome and the baseline. Check --baseline.")
        yield BASELINE, Extra(_scalars(survey, name, "baseline")[0])
    if options.exposure:
        if options.quantile:
            raise InputError(
                "A quantile does not grow in step with --exposure. Give quantiles of the total, without it."
            )
        name = names.require(options.exposure, survey.source.columns, "--exposure")
        if name == roles.label:
            raise InputError(f"{quoted(name)} cannot be both the outcome and the exposure. Check --label.")
        yield EXPOSURE, Extra(name, is_side=True)
    is_forecast = options.quantile or isinstance(options.baseline, str)
    for name in free:
        may_be_steps = names.words(name) in _STEP_NAMES and (is_forecast or name in options.by)
        if (names.has(name, ("horizon", "ahead")) or may_be_steps) and _holds_steps(survey, name):
            yield HORIZON, Extra(name, is_needed=False)
            return


def _holds_steps(survey: Survey, name: str) -> bool:
    seen = survey.profile(name).numbers
    return seen.are_scalars and seen.whole and 0 <= seen.low < seen.high <= MOST_STEPS


def _unused_baselines(survey: Survey, free: Sequence[str]) -> Iterator[str]:
    for name in free:
        is_earlier = names.has(name, ("last", "prev", "previous")) and names.has(name, _SPANS)
        if not (names.has(name, _NAIVE_WORDS) or is_earlier):
            continue
        if parse_numbers(survey.source.sample[name], ".").bad is None:
            yield (
                f"The column {named(name)} looks like a simple forecast, but the baseline here is a "
                f"constant, which is easier to beat. To use it, add --baseline {shlex.quote(name)}."
            )


def steps_of(rows: Rows) -> Array | None:
    """Each row's step ahead, with `UNKNOWN_STEP` for a blank. None if the table has no horizon."""
    return np.nan_to_num(rows.extras[HORIZON], nan=UNKNOWN_STEP) if HORIZON in rows.extras else None
