"""Refuses a table whose rows must not be pooled as they stand, since its headline would be wrong.

A refusal needs both a column's name and its values. A car has a model too, but the cars of each model do
not have the very same outcomes. --task says that the table is to be read as it is.

- Splits have a value that names training, or a column with a name such as `split` or `is_train`.
- Stacked models have a name such as `model`, and each has the same outcomes or meets each id once. So do the
  levels of a quantile forecast.
- Ranked lists have a name such as `query`, and at least five values with two rows each on average.
- Tags are outcomes that join classes which also stand alone, as `a|b` does.
- Censored outcomes have a name such as `event`, beside a length of time.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import PurePath

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading.decoding import RowDecoder, of_ids, of_values
from evalreport.reading.splits import MOST_SPLITS, Stage, in_order, stage_of
from evalreport.reading.survey import Survey, stored_values
from evalreport.reading.values import filled, number_readings
from evalreport.sources.cells import Batch, as_text, is_text
from evalreport.sources.source import Source
from evalreport.stats.dependence import KeySample, codes
from evalreport.stats.rows import Array

# --- Columns that name a case, such as a customer, and what the rows of one case have in common.

MOST_ID_COLUMNS = 4  # each takes a pass over the table
MODEL_WORDS = frozenset([
    "model", "system", "algorithm", "algo", "method", "estimator", "classifier", "learner", "config",
    "candidate", "trial", "param", "params", "provider", "prompt", "variant", "scorer", "filter", "metric",
])  # fmt: skip
_ID_ENDINGS = ("id", "ids", "idx", "key", "uuid", "no", "number")
_PEOPLE = ("customer", "client", "user", "account", "member", "patient")
_CASE_WORDS = frozenset([
    "problem", "row", "rowid", "rownames", "index", "idx", "inst", "instance", "unnamed", "0", "case",
    "sample", "item", "question", "task", "example", "doc",
])  # fmt: skip
# The rows of one class or one model err together by their nature, so `class_id` names no case.
_NOT_A_CASE = names.OUTCOME_WORDS | names.OUTPUT_WORDS | MODEL_WORDS - {"prompt"}


def is_id(name: str) -> bool:
    """Whether the name is one for a case, as `customer_id` and `.row` are. So is no name at all."""
    words = names.words(name)
    if names.has(name, _NOT_A_CASE) or names.is_fold(name):
        return False
    return (
        set(words) <= _CASE_WORDS or words[-1] in _ID_ENDINGS or "".join(words).removesuffix("id") in _PEOPLE
    )


def id_columns(source: Source, given: Sequence[str], taken: Collection[str]) -> list[str]:
    """The columns of --id, and then those that are named as ids, unless they have another role."""
    found = dict.fromkeys([*given, *filter(is_id, source.columns)])
    free = [name for name in found if name not in taken and source.columns.count(name) == 1]
    return free[:MOST_ID_COLUMNS]


def by_key(
    source: Source,
    key: Sequence[str],
    columns: Sequence[str] = (),
    quantities: Callable[[Batch], Sequence[Array]] | None = None,
) -> KeySample:
    """A sample of the values of `key`, with their rows and the sums of quantities that read `columns`."""

    def summarise(batch: Batch) -> KeySample:
        return KeySample.of(of_ids(batch, key), quantities(batch) if quantities else [])

    return source.total([*key, *columns], summarise)


QUERY_WORDS = ("query", "qid", "queryid", "srch", "search")
_IN_A_QUERY_NAME = frozenset([*QUERY_WORDS, "id", "no", "key"])
MOST_VERSIONS = 100  # models or quantile levels in one column
_WAY_OUT = "To read the table as it is, add --task"
_FEWEST_ROWS = 10  # of each version. Fewer have the same outcomes by chance
_FEWEST_CASES = 20
_FEWEST_QUERIES = 5
_SPLIT_WORDS = ("split", "set", "sample", "dataset", "subset", "partition", "part", "fold", "stage", "phase")
_SPLIT_FLAGS = ("is train", "is training", "is test", "is holdout", "in train", "in training", "train")
_LEVEL_WORDS = ("quantile", "percentile", "level", "tau")
_EVENT_WORDS = ("event", "status", "censored", "censor", "cens", "dead", "death", "died")
_TIME_WORDS = frozenset(
    ["time", "duration", "futime", "followup", "follow", "tte", "survival", "days", "months"]
)
_BESIDE_TIME = frozenset(["to", "up", "in", "os", "pfs", "obs", "observed", "surv", *_EVENT_WORDS])


def refuse_other_kinds(source: Source, decoder: RowDecoder, options: Options, task: str) -> None:
    """Stop at the first sign that the table is not one sample of predictions for this task."""
    free = [name for name in source.columns if name not in decoder.scored_columns]
    free = [name for name, times in Counter(free).items() if times == 1]
    for sign in _signs(source, decoder, options, free):
        raise InputError(f"{sign} {_WAY_OUT} {task}.")


def refuse_splits(source: Source, options: Options, task: str) -> None:
    """The same for splits alone, in a table that --where has not yet filtered."""
    filtered = [condition.column for condition in options.conditions]
    columns = [name for name in source.columns if not names.lookup(name, filtered)]
    for sign in _splits(source, columns) if source.sample and not (options.task or options.split) else ():
        raise InputError(f"{sign} {_WAY_OUT} {task}.")


def refuse_ranked_lists(source: Source, options: Options) -> None:
    """This comes before the columns get their roles, since grades of relevance fit no other task."""
    for name in source.columns if source.sample else ():
        is_named_so = names.has(name, QUERY_WORDS) and set(names.words(name)) <= _IN_A_QUERY_NAME
        if not is_named_so or source.columns.count(name) > 1 or names.lookup(options.cluster or "", [name]):
            continue
        results = by_key(source, [name]).rows
        if len(results) >= _FEWEST_QUERIES and results.mean() >= 2:
            raise InputError(
                f"The rows are results for each {quoted(name)}. Pooled over the queries, a score can look "
                f"better than another and rank far worse. Add --query {shlex.quote(name)}. "
                f"{_WAY_OUT} with the kind of its outcome, such as --task binary."
            )


def _signs(source: Source, decoder: RowDecoder, options: Options, free: list[str]) -> Iterator[str]:
    if not options.split:
        yield from _splits(source, free)
    if decoder.label is None:  # nothing is measured on rows without outcomes
        return
    yield from _stacked(source, decoder, options, free)
    if decoder.predictions.positive and not options.time and names.has(decoder.label, _EVENT_WORDS):
        yield from _censoring(source, decoder.label, [name for name in free if name != options.date])


def _splits(source: Source, columns: Sequence[str]) -> Iterator[str]:
    flatters = "Rows that a model has seen flatter it."
    for name in columns:
        if " ".join(names.words(name)) in _SPLIT_FLAGS and len(_few_values(source, name)) == 2:
            yield (
                f"The column {quoted(name)} marks a sample, and every figure would pool it with the rest. "
                f"{flatters} Keep the rows that were held out with --where."
            )
        # The first rows may all be of one sample, so they only say whether to read on.
        first = _first_values(source, name) if is_text(stored_values(source.sample[name])) else set()
        is_named_so = names.has(name, _SPLIT_WORDS)
        if not (first and (is_named_so or all(stage_of(text) is not None for text in first))):
            continue
        values = _few_values(source, name)
        samples = {text for text in values if stage_of(text) is not None}
        if samples == values and _are_splits(values, is_named_so=is_named_so):
            advice = f"Add --split {shlex.quote(name)}."
        elif (is_named_so and _are_splits(samples, is_named_so=False)) or _sets_training_apart(name, values):
            advice = "Keep the rows that were held out with --where."
        else:
            continue
        held = [*in_order(samples), *sorted(values - samples)]
        yield (
            f"The column {quoted(name)} holds {listed(held)}, and every figure would pool them. "
            f"{flatters} {advice}"
        )
    files = {PurePath(part).name.partition(".")[0] for part in source.part_names}
    if _are_splits(files, is_named_so=False):
        yield (
            f"The files {listed(in_order(files))} would be read as one table. {flatters} "
            "Review the held-out file alone, with the training file as --reference."
        )


def _are_splits(values: set[str], *, is_named_so: bool) -> bool:
    """Development and test also name environments, so only training speaks for itself."""
    stages = set(map(stage_of, values))
    if len(stages) < 2 or None in stages or stages <= {Stage.TEST, Stage.OUT_OF_TIME}:
        return False
    return is_named_so or Stage.TRAINING in stages


def _sets_training_apart(name: str, values: set[str]) -> bool:
    """Under this name, whatever stands beside the training rows is another sample."""
    stages = set(map(stage_of, values))
    return names.has(name, ["split"]) and Stage.TRAINING in stages and len(stages) > 1


def _stacked(source: Source, decoder: RowDecoder, options: Options, columns: Sequence[str]) -> Iterator[str]:
    """Several models, or a forecast's quantile levels, each have a row for the same cases."""
    given = [name for name in decoder.ids if name in source.columns]
    for name in columns:
        has_levels = _holds_levels(source, name)
        if not (has_levels or names.has(name, MODEL_WORDS)):
            continue
        ids = [] if source.has_unique_ids else id_columns(source, given, [name, *decoder.scored_columns])
        is_sliced = bool(names.lookup(name, options.by))
        if not _repeats_the_cases(source, decoder, name, ids, is_sliced=is_sliced):
            continue
        said, column = f"Each value of {quoted(name)} has a row for the same cases", shlex.quote(name)
        if has_levels:
            yield (
                f"{said}, and every figure would take the quantiles of one forecast for so many forecasts. "
                f"Add --quantile {column}, or keep the median with --where."
            )
        else:
            case = next((key for key in ids if by_key(source, [key]).rows.mean() > 1.5), "COL")
            yield (
                f"{said}, and every figure would mix these models. Compare them with --model-column "
                f"{column} --id {shlex.quote(case)}, or keep one with --where."
            )
    parts = len(source.part_names)
    for name in id_columns(source, given, decoder.scored_columns) if parts > 1 else ():
        cases = by_key(source, [name], decoder.outcome_columns, partial(_outcome_codes, decoder))
        if np.median(cases.rows) == parts and cases.agree(0) and cases.varies(0):
            yield (
                f"Each {quoted(name)} stands in all {parts} files with the same outcome, and every figure "
                f"would mix these models. Give each file as its own argument, with --id {shlex.quote(name)}."
            )


def _repeats_the_cases(
    source: Source, decoder: RowDecoder, name: str, ids: Sequence[str], *, is_sliced: bool
) -> bool:
    """Whether every value of the column has the same outcomes, or meets every id with one outcome."""
    if len(_first_values(source, name)) > MOST_VERSIONS or (is_sliced and not decoder.outcome_columns):
        return False
    versions = by_key(source, [name], decoder.outcome_columns, partial(_outcome_codes, decoder))
    if not 1 < len(versions.rows) <= MOST_VERSIONS or versions.rows.min() < _FEWEST_ROWS:
        return False
    if not decoder.outcome_columns:  # grades have no outcome, so without an id nothing speaks against it
        if not ids and (names.has(name, ("model", "system")) or versions.are_alike(0)):
            return True
    elif versions.are_alike(0) and versions.varies(0):
        return True
    amounts = [] if decoder.predictions.classes or decoder.predictions.read_truth else decoder.outcome_columns
    for key in (*ids, *amounts):  # an amount is seldom that of two cases
        needed = [name, *decoder.outcome_columns]
        cases = by_key(source, [key], needed, partial(_outcome_and_version_codes, decoder, name))
        meets_most = len(cases.rows) >= _FEWEST_CASES and cases.rows.mean() >= 0.75 * len(versions.rows)
        # Where every case meets every value equally often, the correlation is about -1 over its rows.
        if meets_most and cases.agree(0) and cases.correlation(1) < -0.75 / cases.rows.mean():
            return True
    return False


def _outcome_codes(decoder: RowDecoder, batch: Batch) -> list[Array]:
    return [codes(decoder.outcomes(batch).y)]


def _outcome_and_version_codes(decoder: RowDecoder, name: str, batch: Batch) -> list[Array]:
    return [*_outcome_codes(decoder, batch), codes(of_values(batch[name]))]


def _holds_levels(source: Source, name: str) -> bool:
    if not (names.has(name, _LEVEL_WORDS) or names.words(name) in (("q",), ("output", "type", "id"))):
        return False
    levels = _first_numbers(source, name)
    highest = 100 if names.has(name, ("quantile", "percentile")) else 1
    return len(levels) > 0 and bool(((levels > 0) & (levels < highest)).all())


def _censoring(source: Source, label: str, columns: Sequence[str]) -> Iterator[str]:
    """Values cannot show censoring, so this goes by two names, and asks only that the time be a length."""
    for name in columns:
        if not names.has(name, _TIME_WORDS) or not set(names.words(name)) <= _TIME_WORDS | _BESIDE_TIME:
            continue
        times = _first_numbers(source, name)
        if len(np.unique(times)) > 2 and times.min() >= 0 and times.max() < 1e6:
            yield (
                f"The outcome {quoted(label)} beside {quoted(name)} is that of a follow-up study, and rows "
                "that left it early would count as free of the event. Add "
                f"--time {shlex.quote(name)} --horizon T, where the scores are the risk by the time T."
            )


def _first_values(source: Source, name: str) -> set[str]:
    return set(filled(as_text(source.sample[name]).unique().to_pylist()))


def _few_values(source: Source, name: str) -> set[str]:
    """All the values of a column, or none if it has more than splits could have."""
    return set(filled(Survey(source).profile(name, 2 * MOST_SPLITS).counts or ()))


def _first_numbers(source: Source, name: str) -> Array:
    """The numbers in the column's first rows, with either decimal mark. Empty if it holds anything else."""
    for values in number_readings(source.sample[name]):
        if values.ndim == 1:
            return np.asarray(values[~np.isnan(values)])
    return np.empty(0)
