"""Several tables as one: outcomes from another table, a file for each model, and long format."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

import numpy as np
import pyarrow as pa

from evalreport.common import names
from evalreport.common.errors import InputError, listed, nearest, quoted
from evalreport.common.wording import counted, named, series
from evalreport.options import Options
from evalreport.reading import filters
from evalreport.reading.class_columns import PLACEHOLDER, NamePattern
from evalreport.reading.dates import read_calendar, read_format
from evalreport.reading.filters import DayOrder
from evalreport.reading.other_kinds import is_id
from evalreport.reading.roles import find_label
from evalreport.reading.splits import Stage, stage_of
from evalreport.reading.survey import Survey
from evalreport.reading.values import TRUTH, Speller, number_readings, yes_no
from evalreport.result import Finding
from evalreport.sources import joins
from evalreport.sources.cells import (
    MODELS,
    Batch,
    any_match,
    are_blank,
    are_rounded,
    as_text,
    first_text,
    text_at,
    translate,
)
from evalreport.sources.joins import JoinedSource, Joiner, JoinInput, Marker, Matches, OutcomeColumn, Side
from evalreport.sources.source import Filter, Renamed, Rules, Source
from evalreport.stats.rows import Array

# --- What each table brings to a join: its ids, its models or its outcome, and its share of --where.


def side_columns(options: Options) -> list[str]:
    """The columns that options name, other than the ids, the outcome and the models' outputs."""
    grouped = [*options.by, *options.protected]
    crossed = [part.strip() for name in grouped if "*" in name for part in name.split("*")]
    columns = [*grouped, *crossed, *options.explore, *options.price_columns.values()]
    columns += filter(None, [options.date, options.weight, options.count, options.cluster, options.split])
    return [*columns, *filter(None, [options.exposure, options.time]), *options.audit]


def read_inputs(
    predictions: Mapping[str, Source], outcomes: Source | None, options: Options, *, has_tags: bool = False
) -> tuple[list[JoinInput], OutcomeColumn | None]:
    """The tables of a join, of which any outcomes come last, and their outcome.

    `predictions` has each file under its model's name. With tags, the outcome may take many columns.
    """
    sources = [*predictions.values(), *filter(None, [outcomes])]
    for source in sources:
        source.require_rows()
    outcome, of_outcomes = None, options
    if outcomes:
        if options.level_column:  # one outcome may be forecast from several dates, so its table has fewer ids
            theirs = {name: id_name(name, outcomes, of_outcomes=True) for name in options.id}
            shared = [name for name in options.id if names.lookup(theirs[name], outcomes.columns)]
            options = replace(options, id=dict.fromkeys([*shared, *options.id]).keys())
            of_outcomes = replace(options, id=shared or options.id)
        _require_ids_in_both(sources[0], outcomes, of_outcomes)
        outcome = _outcome(outcomes, list(predictions.values()), of_outcomes, has_tags=has_tags)
    rules = shared_out(sources, outcome, options)
    tables = []
    for (model, source), own in zip(predictions.items(), rules, strict=False):
        marker, others = with_models(Marker(ids_in(source, options), own), source, options)
        models = marker.models or [model]
        if options.level_column and not options.model_column:
            models = [f"{model}{joins.AT}{level}" for level in marker.models]
        # A column without a name is a row's number, which differs even between exact copies.
        compared = set(source.columns) - {""}
        tables.append(JoinInput(source, marker, models, compared, rows_of_other_models=others))
    if outcomes and outcome:
        used = present_in([outcome.column, *outcome.apart, *side_columns(options)], outcomes)
        marker = Marker(ids_in(outcomes, of_outcomes, of_outcomes=True), rules[-1])
        keeps_unlisted = False not in [_keeps_unlisted(rule, outcome) for rule in marker.rules]
        tables.append(JoinInput(outcomes, marker, [], compared=used, keeps_unlisted=keeps_unlisted))
    _refuse_mixed_zones(tables)
    for source in sources:
        source.as_written = present_in(side_columns(options), source)
    return tables, outcome


def present_in(columns: Sequence[str], source: Source) -> list[str]:
    """Return the named columns that the table has, as it spells them."""
    return list(filter(None, (names.lookup(name, source.columns) for name in columns)))


def _require_ids_in_both(predictions: Source, outcomes: Source, options: Options) -> None:
    """Naming either table's id alone would be refused by the other, so the advice has both names."""
    for given in options.id:
        found = [names.lookup(given, source.columns) for source in (predictions, outcomes)]
        if found.count(None) != 1:
            continue
        lacking, having = (predictions, outcomes) if found[0] is None else (outcomes, predictions)
        free = [name for name in lacking.columns if name and not names.lookup(name, having.columns)]
        other = nearest(given, free, cutoff=0.5) or next(filter(is_id, free), "COL")
        raise InputError(
            f"--id: {lacking.name} has no column {quoted(given)}; "
            f"it has {listed(lacking.columns)}. If the id has "
            f"another name there, give --id {shlex.quote(f'{found[0] or other}={found[1] or other}')}."
        )


def _refuse_mixed_zones(tables: Sequence[JoinInput]) -> None:
    """A time with a zone is joined in UTC, and so would meet the wrong hour of a local time without one."""
    ids = [[table.source.sample[name] for name in table.marker.ids] for table in tables]
    for samples in zip(*ids, strict=False):
        zones = {getattr(sample.type, "tz", None) for sample in samples} - {None, "UTC", "+00:00"}
        others = [as_text(sample) for sample in samples if zones and not getattr(sample.type, "tz", None)]
        if not all(any_match(texts, r"(Z|\+00(:?00)?)$") for texts in others):
            raise InputError(
                f"--id: one table's times are in the zone {zones.pop()}, and another's have no zone or are "
                "text. Store them as times with a zone in both tables, or without one in both."
            )


def id_name(given: str, source: Source, *, of_outcomes: bool) -> str:
    """One table's half of LEFT=RIGHT, unless a column is called all of that."""
    left, is_pair, right = given.partition("=")
    if not is_pair or names.lookup(given, source.columns):
        return given
    return (right if of_outcomes else left).strip()


def ids_in(source: Source, options: Options, *, of_outcomes: bool = False) -> list[str]:
    """The columns of --id. Refuses any that cannot tell rows apart."""
    given = [id_name(name, source, of_outcomes=of_outcomes) for name in options.id]
    ids = [names.require(name, source.columns, f"--id, in {source.name}") for name in given]
    for name in ids:
        source.refuse_repeated_name(name)
        # Text is read as written, so only a stored float can have lost digits.
        if are_rounded(source.sample[name]).true_count:
            raise InputError(
                f"The ids in {quoted(name)} of {source.name} are stored as floats, and are so long that "
                "their last digits are lost. Export them again as integers or as text."
            )
    return list(dict.fromkeys(ids))


_OF_SHARED_COLUMNS = (
    " If the columns that the two tables share are classes, of which a row has one, give the outcomes one "
    "column that names it. If a row may have several, add --task multilabel."
)


def _outcome(
    outcomes: Source, predictions: Sequence[Source], options: Options, *, has_tags: bool
) -> OutcomeColumn:
    """Unless --label says so, it is never sought among the predictions, whose `label` may be a model's."""
    ids, absent = ids_in(outcomes, options, of_outcomes=True), options.absent_outcome
    if set(outcomes.columns) - {""} <= set(ids):
        return _of_a_list_of_ids(outcomes, options)
    taken = [*ids, *present_in(side_columns(options), outcomes), ""]
    free = [name for name in outcomes.columns if name not in taken] or outcomes.columns
    apart = _submitted(free, predictions[0], options)
    if has_tags:
        return OutcomeColumn((apart or free)[0], apart=apart)
    if options.label and names.lookup(options.label, outcomes.columns) is None:
        is_elsewhere = any(names.lookup(options.label, source.columns) for source in predictions)
        if is_elsewhere and absent is None:
            return OutcomeColumn(options.label, is_in_table=False)
        names.require(options.label, outcomes.columns, f"--label, in {outcomes.name}")
    try:
        column = apart[0] if len(apart) == 1 and not options.label else find_label(outcomes, options, taken)
    except InputError as error:
        hint = _OF_SHARED_COLUMNS if apart else ""
        if absent is not None:
            hint = " If it lists just the positives, add a column of ones, named outcome."
        raise InputError(f"{outcomes.name}: {error}{hint}") from None
    notes = [] if options.label else [f"Inferred from {outcomes.name}: {named(column)} is the outcome."]
    is_apart = apart == [column] or (column in apart and bool(options.label))
    return OutcomeColumn(column, unlisted=absent, apart=[column] if is_apart else [], notes=notes)


def _submitted(outcomes: Sequence[str], predictions: Source, options: Options) -> list[str]:
    """The outcomes' columns whose names a model's output has too, as in a competition's submission.

    The user has named them as outputs, or else the predictions hold nothing else that could be one.
    """
    shared = [name for name in outcomes if names.lookup(name, predictions.columns)]
    if given := (*options.score, *options.prediction):
        patterns = [NamePattern.parse(text) for text in given if PLACEHOLDER in text]
        by_pattern = {name for name in shared for pattern in patterns if pattern.class_in(name)}
        return [name for name in shared if name in by_pattern or names.lookup(name, given)]
    roles = [*shared, *side_columns(options), options.model_column or ""]
    others = set(predictions.columns) - {"", *ids_in(predictions, options), *present_in(roles, predictions)}
    return [] if others or (len(shared) > 1 and any(map(names.is_output, shared))) else shared


def _of_a_list_of_ids(outcomes: Source, options: Options) -> OutcomeColumn:
    absent = options.absent_outcome
    absent_key = Speller().key(absent or "")
    pair = yes_no([absent_key])
    positive = options.positive
    if pair and not positive and pair[0] == absent_key:
        positive = pair[1]
    if absent is None or positive is None or positive == absent:
        raise InputError(
            f"{outcomes.name} has nothing but ids. If it lists the positives, add --absent-outcome 0; "
            "otherwise give it a column with the outcome."
        )
    note = f"{outcomes.name} has nothing but ids, so each that it lists has the outcome {named(positive)}."
    return OutcomeColumn(options.label or "outcome", unlisted=absent, listed=positive, notes=[note])


def shared_out(sources: Sequence[Source], outcome: OutcomeColumn | None, options: Options) -> list[Rules]:
    """A rule goes to each table of predictions that has its column, or else to the outcomes."""
    rules = [Rules() for _ in sources]
    for condition in options.conditions:
        having = [at for at, source in enumerate(sources) if names.lookup(condition.column, source.columns)]
        if not having:
            columns = list(dict.fromkeys(name for source in sources for name in source.columns))
            filters.require_column(condition, columns)
        last = len(sources) - 1
        if outcome and last in having:
            is_on_outcome = names.lookup(condition.column, sources[last].columns) == outcome.column
            having = [last] if is_on_outcome else having[:-1] or [last]
        for at in having:
            rules[at].append(filters.read_rule(condition, sources[at], options))
    return rules


def _keeps_unlisted(rule: Filter, outcome: OutcomeColumn) -> bool:
    """Such a prediction has a blank in each column of the outcomes, but for --absent-outcome."""
    if rule.flag != "--where":  # a window must not hide the predictions that still wait for an outcome
        return True
    is_on_outcome = rule.column == outcome.column
    if not is_on_outcome and outcome.unlisted is not None:
        raise InputError(
            f"--where {quoted(rule.text)} cannot judge the rows that take --absent-outcome, since "
            f"only the outcomes have {quoted(rule.column)}. Filter on a column of the predictions."
        )
    cell = (outcome.unlisted or "") if is_on_outcome else ""
    return bool(rule.keeps(pa.array([cell]))[0])


def with_models(marker: Marker, source: Source, options: Options) -> tuple[Marker, int]:
    """The marker of a long table, and how many rows belong to models or levels that --where leaves out."""
    given = {"--model-column": options.model_column, "--quantile": options.level_column}
    columns = {flag: names.require(name, source.columns, flag) for flag, name in given.items() if name}
    if not columns:
        return marker, 0
    chosen, _ = filters.filtered(source, marker.rules)
    chosen.as_written, needed = list(columns.values()), list(columns.values())
    marker = replace(marker, model_columns=needed)
    models = list(chosen.fold(needed, partial(_values_in_order, marker)) or {})
    if len(models) > MODELS:
        raise InputError(
            f"{series(list(columns))}: {listed(needed)} has over {MODELS} values, such as "
            f"{listed(models[:3])}. Name the column that tells the models apart, or pick some with --where."
        )
    for flag, column in columns.items():
        if column in marker.ids:
            raise InputError(f"{quoted(column)} cannot be both {flag} and an --id. Remove it from --id.")
    if "" in models:
        what = "model" if options.model_column else "level"
        problem = f"names no {what}. Fill it in, or leave such rows out with --where."
        raise chosen.refuse(needed[0], partial(first_text, "".__eq__), problem)
    marker = replace(marker, models=models)
    return marker, (source.fold(needed, partial(_rows_of_no_model, marker)) or 0) if marker.rules else 0


def _rows_of_no_model(marker: Marker, batch: Batch) -> int:
    return int(marker.model_numbers(batch).null_count)


def _values_in_order(marker: Marker, batch: Batch) -> dict[str, int]:
    """Return the values in the order in which they first occur, as a dict, which adds in order."""
    texts, positions = marker.model_names(batch)
    present, firsts = np.unique(positions, return_index=True)
    in_order = present[np.argsort(firsts)][: 2 * MODELS]
    return dict.fromkeys(texts.take(in_order).to_pylist(), 1)


# --- --absent-outcome makes up an outcome for every id that is not listed. These check that it may.

_TRACE = 0.05  # of the outcomes' rows


def refuse_one_sided_columns(source: JoinedSource, outcomes: Side, options: Options) -> None:
    """Such a column is blank in just the rows that take the absent outcome, and so gives the outcome away."""
    for name in present_in(side_columns(options), source):
        if source.side_of(name) is outcomes:
            raise InputError(
                f"Only {outcomes.name} has {quoted(name)}, so it is blank in every row that takes "
                "--absent-outcome. Add that column to the predictions, or do not use it."
            )


def only_those_looked_into(outcomes: Side, outcome: OutcomeColumn) -> Iterator[Finding]:
    """A table that states the absent outcome itself is no list of the positives."""
    if outcome.listed is not None:
        return
    stated = filters.count_rows(outcomes.table.source, outcome.column, filters.one_of([outcome.unlisted]))
    if stated > _TRACE * (outcomes.ids + outcomes.blank):
        text = (
            f"{outcomes.name} lists rows with {named(outcome.unlisted)} too, so it may hold just the rows "
            "that were looked into. Giving that outcome to all others flatters the model that picked them."
        )
        advice = "Unless their outcome is known, remove --absent-outcome, so that they are pending."
        yield Finding("outcomes_assumed", "warning", text, advice, "method")


# --- Counts the outcomes that this run should have scored, and has no prediction for.


def count_unscored(joined: JoinedSource, joiner: Joiner, options: Options) -> int:
    """A table of outcomes often covers more than one run, so its rows count only where they are due."""
    *models, outcomes = joined.sides
    unmatched = f"SELECT * FROM {outcomes.query} s WHERE kept"
    for model in models:
        unmatched = f"SELECT s.* FROM ({unmatched}) s ANTI JOIN {model.query} o USING ({outcomes.keys})"
    table = outcomes.table
    stored = {name: f"c{at}" for at, name in enumerate(table.columns)}
    stored |= dict(zip(table.marker.ids, table.marker.keys, strict=True))
    rows = Renamed(joiner.source(unmatched, order="r"), list(stored), stored)
    return filters.kept_and_left_out(rows, Rules(_rules_for_due_rows(joined, outcomes, options)))[0]


def _rules_for_due_rows(joined: JoinedSource, outcomes: Side, options: Options) -> Iterator[Filter]:
    """An outcome is due if it is filled, passes --where, and is dated among those that have a prediction.

    Those of an earlier split are not due if the model has scored none of it, or if it is the training split,
    of which a sample will do.
    """
    source = outcomes.table.source
    assert joined.outcome
    filled = outcomes.table.marker.ids[0] if joined.outcome.listed else joined.outcome.column
    yield Filter(filled, are_blank, is_negated=True)
    for condition in options.conditions:
        if condition.flag == "--where" and names.lookup(condition.column, source.columns):
            yield filters.read_rule(condition, source, options)
    if options.split and (split := names.lookup(options.split, source.columns)):
        stages = {text: stage_of(text) for text in Survey(source).profile(split).counts or ()}
        last = max(filter(None, stages.values()), default=0)
        own = split if split in joined.ids else names.owned(split, joins.OUTCOMES)
        scored = set(map(stage_of, Survey(joined).profile(own).counts or ())) - {Stage.TRAINING}
        left_alone = {stage for stage in Stage if stage < last} - scored
        if spellings := [text for text, stage in stages.items() if stage in left_alone]:
            yield Filter(split, filters.one_of(spellings), is_negated=True)
    if options.date and (date := names.lookup(options.date, source.columns)):
        # The outcomes' own dates set the span, since they may be those on which the outcomes became known.
        own = date if date in joined.ids else names.owned(date, joins.OUTCOMES)
        days = read_calendar(joined, own, replace(options, period="year"))
        written = read_format(source, date, options.date_format)
        for outside in "<>":
            yield Filter(date, DayOrder(outside, days.first_day, days.last_day, written), is_negated=True)


# --- Joins the tables, and accounts for every row that did not come through whole.


@dataclass(frozen=True)
class LeftOut:
    """Rows of the input that no figure counts, and any findings about how the tables met."""

    filtered: int = 0
    unmatched: int = 0  # outcomes without a prediction
    unscored: int = 0  # those of them that were due in this run
    matched: int = 0  # outcomes that were due, and have a prediction
    unlisted: int = 0  # predictions that the outcomes do not list
    dropped: int = 0  # before the rows were regrouped
    findings: Sequence[Finding] = ()


def join_inputs(
    tables: Sequence[JoinInput], outcome: OutcomeColumn | None, joiner: Joiner, options: Options
) -> tuple[JoinedSource, LeftOut]:
    """The joined rows, with notes on how the tables met."""
    sides = [side for table in tables for side in joins.sides_of(table, joiner)]
    for side in sides:
        if side.blank and not side.ids:
            raise InputError(
                f"No row of {side.name} has an id. Check --id, and the step that writes the table."
            )
    rows, matches = joins.join(sides, joiner)
    if not matches.kept:
        for table in tables:
            filters.require_some_kept(table.source, table.marker.rules)
        raise InputError("--where keeps no row: no id passes the rules of every table. Correct the rules.")
    models, last = [side for side in sides if side.model is not None], sides[-1]
    filtered = matches.left_out + max(side.left_out + side.table.rows_of_other_models for side in models)
    unmatched = last.ids + last.blank - matches.found[-1] if outcome else 0
    if outcome and last.keys != sides[0].keys:  # then an outcome may be found several times
        unmatched = last.blank + joins.count_lone(last, sides[0], joiner)
    source = JoinedSource(rows, sides, outcome)
    left_out = LeftOut(filtered, unmatched)
    if source.label:
        matched = matches.kept - matches.blank - matches.lacking[-1]
        unscored = count_unscored(source, joiner, options) if unmatched else 0
        left_out = replace(left_out, unscored=unscored, matched=matched, unlisted=matches.lacking[-1])
    joiner.close()
    source.notes += outcome.notes if outcome else ()
    source.notes += filters.notes_on(options.conditions, matches.kept, filtered)
    source.notes += _notes_on_models(models, matches)
    if outcome:
        source.notes += _notes_on_outcomes(last, matches, unmatched, outcome.unlisted)
        source.notes += _notes_on_clashes(source, last, options)
    for side in sides:
        if side.repeats:
            repeats = counted(side.repeats, "repeated row")
            source.notes.append(f"{side.name} has {repeats}; each id counts once.")
    if outcome and outcome.unlisted is not None and matches.lacking[-1]:
        refuse_one_sided_columns(source, last, options)
        left_out = replace(left_out, findings=list(only_those_looked_into(last, outcome)))
    return source, left_out


def _notes_on_models(models: Sequence[Side], matches: Matches) -> Iterator[str]:
    if matches.blank:
        yield f"The id is blank in {counted(matches.blank, 'row')} of predictions; these count as dropped."
    if len(models) == 1:
        return
    ids = matches.kept - matches.blank
    if not any(matches.lacking[: len(models)]):
        yield f"The {len(models)} models were joined by id, and each has all {ids:,}."
    for side, lacking in zip(models, matches.lacking, strict=False):
        if lacking:
            gap = f"{lacking:,} of the {ids:,} ids"
            yield f"{named(side.model)} lacks {gap}; these count as dropped for every model."


def _notes_on_outcomes(outcomes: Side, matches: Matches, unmatched: int, absent: str | None) -> Iterator[str]:
    predictions, unlisted = matches.kept - matches.blank, matches.lacking[-1]
    note = f"{outcomes.name} lists {predictions - unlisted:,} of the {counted(predictions, 'prediction')}"
    if unlisted and absent is not None:
        note += f"; the other {unlisted:,} were given the outcome {named(absent)}"
    yield f"{note}."
    if unmatched:
        yield f"{counted(unmatched, 'row')} of {outcomes.name} matched no prediction."
    if matches.left_out_unlisted:
        yield (
            f"--where also left out {counted(matches.left_out_unlisted, 'prediction')} that {outcomes.name} "
            "does not list, since a rule is on one of its columns."
        )


def _notes_on_clashes(source: JoinedSource, outcomes: Side, options: Options) -> Iterator[str]:
    for given in side_columns(options):
        name = names.lookup(given, source.columns)
        is_in_outcomes = names.lookup(given, outcomes.table.columns)
        if name and is_in_outcomes and source.side_of(name) is not outcomes:
            yield f"{named(name)} was read from the predictions, though {outcomes.name} has it too."


# --- Refuses tables that tell different things about one id.

# For two versions of a column, how many rows differ, and the id and two cells of some.
Differences = dict[tuple[str, str], tuple[int, dict[tuple[str, str, str], int]]]


def require_agreement(source: JoinedSource, columns: Iterable[str | None], speller: Speller) -> None:
    """Where several tables have one of these columns, their filled cells must mean the same."""
    for given in filter(None, columns):
        column = names.lookup(given, source.columns) or given
        versions = source.versions.get(column, [])
        if len(versions) < 2:
            continue
        found = source.fold([*source.ids, *versions], partial(_differences, source.ids, versions, speller))
        for pair, (rows, examples) in sorted((found or {}).items()):
            key, one, other = min(examples)
            first, second = (source.side_of(version).name for version in pair)
            raise InputError(
                f"{first} and {second} disagree on {quoted(column)} for {counted(rows, 'id')}: "
                f"{quoted(key)} has {quoted(one)} in one and {quoted(other)} in the other. "
                "Check that --id means the same in both. If one is out of date, or is a model's predicted "
                "class, remove or rename that column."
            )


def _differences(ids: Sequence[str], versions: Sequence[str], speller: Speller, batch: Batch) -> Differences:
    filled = {name: ~are_blank(batch[name]) for name in versions}
    compared = np.zeros((len(versions), len(filled[versions[0]])), bool)
    found: Differences = {}
    for (_, first), (at, second) in combinations(enumerate(versions), 2):
        # Each cell is held against the first filled one of its row, and no other.
        both = filled[first] & filled[second] & ~compared[at]
        compared[at] |= both
        rows = np.flatnonzero(both)
        if len(rows):
            rows = rows[~_agree(batch[first].take(rows), batch[second].take(rows), speller)]
        if len(rows):
            key = ", ".join(text_at(batch[name], rows[0]) for name in ids)
            example = (key, text_at(batch[first], rows[0]), text_at(batch[second], rows[0]))
            found[first, second] = (len(rows), {example: 1})
    return found


def _agree(first: pa.Array, second: pa.Array, speller: Speller) -> Array:
    """Compare the cells as numbers, allowing for either decimal mark and rounding, or else as classes."""
    if first.equals(second):
        return np.ones(len(first), bool)
    pairs = product(number_readings(first), number_readings(second))
    readings = [(one, other) for one, other in pairs if one.ndim == other.ndim == 1]
    if readings:
        return np.asarray(np.logical_or.reduce([_are_close(one, other) for one, other in readings]))
    codes: dict[object, int] = {}

    def code(text: str) -> int:
        key = speller.key(text)
        # -1 beside 0, and letters such as F and N, may be classes of their own.
        is_flag = key in ("0", "1", "no", "yes", "false", "true")
        return codes.setdefault(TRUTH[key] if is_flag else key, len(codes))

    return np.asarray(translate(first, code, int) == translate(second, code, int))


def _are_close(one: Array, other: Array) -> Array:
    are_whole = (one == np.floor(one)) & (other == np.floor(other))
    return np.where(are_whole, one == other, np.isclose(one, other, rtol=1e-6, atol=0, equal_nan=True))
