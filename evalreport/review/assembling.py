"""From the tables that the user gave to one source: opened, filtered and joined."""

from collections.abc import Sequence
from dataclasses import replace

from evalreport.common import names
from evalreport.common.errors import InputError
from evalreport.common.wording import counted
from evalreport.core.analysis import ReviewedTask
from evalreport.engines import free_bytes
from evalreport.options import Options
from evalreport.reading.class_columns import PLACEHOLDER
from evalreport.reading.filters import DayOrder, filtered, kept_and_left_out, read_rule
from evalreport.reading.joining import LeftOut, join_inputs, read_inputs
from evalreport.reading.layouts import OwnLayout, Tables
from evalreport.reading.levels import ByLevel, with_ids
from evalreport.sources import spark
from evalreport.sources.files import Scratch
from evalreport.sources.given import GivenTables, is_path, open_query, open_table
from evalreport.sources.joins import TRUE, JoinedSource, Joiner
from evalreport.sources.source import Rules, Source

STREAMED_JOIN_BYTES = 700 << 20
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_on_spark(given: GivenTables, options: Options) -> bool:
    """If asked for, or if any table is there already."""
    if not any(map(spark.is_dataframe, [*given.tables, given.reference])):
        if options.engine == "spark" and not all(map(is_path, given.predictions.values())):
            raise InputError(spark.ONLY_PATHS)
        return options.engine == "spark"
    if options.engine not in (None, "spark"):
        raise InputError(
            f"A Spark DataFrame stays on Spark. Remove engine={options.engine!r}, or pass its toArrow()."
        )
    return True


def open_tables(given: GivenTables, options: Options, scratch: Scratch) -> Tables:
    """The predictions and the outcomes, each as it stands."""
    is_several = len(given.predictions) > 1
    if options.sql and (is_several or not is_path(given.tables[0])):
        raise InputError("--sql needs one database's URL, or env:NAME, in place of the predictions.")
    if is_several and options.model_column:
        raise InputError("--model-column is for one table that holds all the models. Give one, or remove it.")
    on_spark, has_workbook = is_on_spark(given, options), any(map(_is_workbook, given.tables))
    sources: list[Source] = []
    for table in given.tables:
        if options.sql and not sources:
            sources.append(open_query(str(table), options.sql, scratch, on_spark=on_spark))
        else:
            own = replace(options, sheet=None) if has_workbook and not _is_workbook(table) else options
            sources.append(open_table(table, own, scratch, on_spark=on_spark))
    if len(sources) > 1:
        _name_apart(sources, given)
    outcomes = None if given.outcomes is None else sources[-1]
    return Tables(dict(zip(given.predictions, sources, strict=False)), outcomes)


def assemble(
    tables: Tables, task: ReviewedTask | None, options: Options, scratch: Scratch
) -> tuple[Source, LeftOut]:
    """The rows to review, and how many others there were."""
    sources = tables.sources
    takes_outcomes = task is None or "outcomes" in task.options
    if options.absent_outcome is not None and takes_outcomes and tables.outcomes is None:
        raise InputError(
            "--absent-outcome is for the ids that --outcomes does not list, or for a blank --grade. "
            "Add one of those."
        )
    if task and isinstance(task.layout, OwnLayout) and task.layout.regroup:
        return task.layout.regroup(tables, options, _joiner(sources, options, scratch))
    if len(sources) == 1 and not (options.model_column or options.level_column):
        return _filtered(sources[0], options)
    return _joined(tables, options, scratch, has_tags=task is not None and isinstance(task.layout, OwnLayout))


def _joined(
    tables: Tables, options: Options, scratch: Scratch, *, has_tags: bool = False
) -> tuple[Source, LeftOut]:
    if options.level_column:
        options = with_ids(tables.sources[0], options)
    _require_id(tables, options)
    inputs, outcome = read_inputs(tables.predictions, tables.outcomes, options, has_tags=has_tags)
    joined, left_out = join_inputs(inputs, outcome, _joiner(tables.sources, options, scratch), options)
    if has_tags and left_out.unlisted:  # an empty cell would pass for a row without tags
        raise InputError(
            f"{tables.sources[-1].name} lacks {counted(left_out.unlisted, 'id')} of the predictions, "
            "and tags cannot be pending. Add their rows, or leave them out of the predictions."
        )
    return ByLevel(joined, options) if options.level_column else joined, left_out


def as_joined(options: Options, source: Source) -> Options:
    """The options under the names that their columns have once the tables are joined."""
    if isinstance(source, ByLevel):
        options = replace(options, label=source.label, quantile=source.quantiles, prediction=None, score=None)
        source = source.inner
    if not isinstance(source, JoinedSource):
        return options
    options = replace(options, id=source.ids)
    if not (source.outcome and (apart := source.outcome.apart)):
        return options
    both = apart[0] if len(apart) == 1 else PLACEHOLDER
    prediction = options.prediction or (None if options.score else both)
    return replace(options, label=TRUE + both, prediction=prediction)


def assemble_reference(given: GivenTables, options: Options, scratch: Scratch) -> Source:
    """The reference, filtered like the predictions. In long format it gets a column for each model."""
    if not _is_workbook(given.reference) or any(map(_is_workbook, given.tables)):
        options = replace(options, sheet=None)
    source = open_table(given.reference, options, scratch, on_spark=is_on_spark(given, options))
    if not is_path(given.reference):
        source.name = "the reference"
    source = _filtered_alike(source, options)
    stacking = options.model_column or options.level_column
    if not (stacking and names.lookup(stacking, source.columns)):
        return source
    options = replace(options, where=(), as_of=None, window=None)
    return _joined(Tables({"reference": source}, None), options, scratch)[0]


def _require_id(tables: Tables, options: Options) -> None:
    if options.id:
        return
    if len(tables.predictions) > 1:
        raise InputError(
            "Each of several files is a model, and needs --id to say which rows belong together. "
            "For the parts of one table, give their folder or a glob in quotes."
        )
    needing = "--outcomes" if tables.outcomes else "--model-column" if options.model_column else "--quantile"
    raise InputError(f"{needing} needs --id, the column that says which rows belong together.")


def _is_workbook(table: object) -> bool:
    return is_path(table) and str(table).lower().endswith(_WORKBOOKS)


def _name_apart(sources: Sequence[Source], given: GivenTables) -> None:
    """Messages and notes must tell the tables apart, also those in memory and files of one name."""
    taken = [source.name for source in sources]
    roles = [*(given.predictions if len(given.predictions) > 1 else ["the predictions"]), "the outcomes"]
    for source, table, role in zip(sources, given.tables, roles, strict=False):
        if not is_path(table) or taken.count(source.name) > 1:
            source.name = f"the table of {role}"


def _filtered(source: Source, options: Options) -> tuple[Source, LeftOut]:
    if not options.conditions:
        return source, LeftOut()
    source.require_rows()
    rules = Rules(read_rule(condition, source, options) for condition in options.conditions)
    kept, left_out = filtered(source, rules)
    return kept, LeftOut(filtered=left_out)


def _filtered_alike(reference: Source, options: Options) -> Source:
    """A reference is of another time and sample, so it gets no rule on dates and none that empties it."""
    reference.require_rows()
    rules = Rules()
    for condition in options.conditions:
        column = names.lookup(condition.column, reference.columns)
        if column is None or (options.date and names.lookup(options.date, [column])):
            continue
        rule = read_rule(condition, reference, options)
        is_on_dates = isinstance(rule.comparison, DayOrder)
        if not is_on_dates and kept_and_left_out(reference, Rules([*rules, rule]))[0]:
            rules.append(rule)
    return filtered(reference, rules)[0]


def _joiner(sources: Sequence[Source], options: Options, scratch: Scratch) -> Joiner:
    if isinstance(sources[0], spark.SparkSource):
        return spark.SparkJoiner(sources[0], scratch)
    from evalreport.sources.duckdb_joins import DuckJoiner  # only a join pays for loading DuckDB

    room = free_bytes() // 3
    if options.engine == "stream":
        room = min(room, STREAMED_JOIN_BYTES)
    return DuckJoiner(room, scratch)
