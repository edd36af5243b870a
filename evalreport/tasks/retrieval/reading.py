"""Reads results and judgements, and reduces each query to one row. One SQL runs on DuckDB and on Spark."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import counted, named, series
from evalreport.options import Options
from evalreport.reading import joining
from evalreport.reading.decoding import Predictions, Truth, TruthReader
from evalreport.reading.filters import notes_on, require_some_kept
from evalreport.reading.joining import LeftOut, side_columns
from evalreport.reading.layouts import Tables
from evalreport.reading.other_kinds import QUERY_WORDS, refuse_splits
from evalreport.reading.outputs import OutputReader
from evalreport.reading.planning import SidePlanner
from evalreport.reading.survey import Survey
from evalreport.reading.values import TRUTH, Speller, certain, parse_numbers
from evalreport.sources.cells import Batch, as_text, rows_in, to_numpy, translate
from evalreport.sources.formats import trec
from evalreport.sources.joins import Joiner, JoinInput, Marker, Side, census, number_from, sides_of
from evalreport.sources.source import Renamed, Rules, Source
from evalreport.stats.rows import Array, Model, Output
from evalreport.tasks.retrieval import metrics
from evalreport.tasks.retrieval.metrics import BY_CHANCE, CANDIDATES, Judgements, curve_cutoffs

# --- Which column of a table is the query, the item, the relevance and each system's score.

_ITEM_WORDS = ("doc", "docid", "docno", "document", "item", "itemid", "passage", "pid", "corpus", "chunk")
_RELEVANCE_WORDS = ("relevance", "rel", "relevant", "relevancy", "judgement", "judgment", "grade")
_FILLER = ("id", "no", "key", "is")


@dataclass(frozen=True)
class QueryColumns:
    """The columns of one table. Results have scores, judgements have a relevance, and a table may be both."""

    query: str
    items: Sequence[str]
    relevance: str | None
    scores: Sequence[str]

    @property
    def measured(self) -> list[str]:
        """The columns that are read as numbers: the scores, and then any relevance."""
        return [*self.scores, *filter(None, [self.relevance])]


def _called(source: Source, words: Collection[str]) -> list[str]:
    """The columns with one of these names, which may end in "id"."""
    columns = [name for name in dict.fromkeys(source.columns) if names.has(name, words)]
    found = [name for name in columns if set(names.words(name)) <= {*words, *_FILLER}]
    return [name for name in found if names.has(name, _FILLER)] or found


def _one(source: Source, given: str | None, likely: Sequence[str], flag: str, *, may_differ: bool) -> str:
    """The given column. A second table may have another name for it, as TREC's formats do."""
    if given and (names.lookup(given, source.columns) or not may_differ or len(likely) != 1):
        return names.require(given, source.columns, f"{flag}, in {source.name}")
    if len(likely) != 1:
        raise InputError(
            f"Name the column of {source.name} with {flag}. The columns are {listed(source.columns)}."
        )
    return likely[0]


def _keys(source: Source, options: Options, *, is_joined: bool) -> tuple[str, list[str]]:
    queries = _called(source, QUERY_WORDS) or _called(source, ("topic", "user"))
    query = _one(source, options.query, queries, "--query", may_differ=is_joined)
    given = [name for name in options.id if not names.lookup(name, [query, options.query or query])]
    likely = _called(source, _ITEM_WORDS)
    if not given and not is_joined:
        return query, likely if len(likely) == 1 else []
    wanted: Sequence[str | None] = given or [None]
    return query, [_one(source, name, likely, "--id", may_differ=is_joined) for name in wanted]


def _relevance(source: Source, options: Options, taken: Collection[str], *, is_apart: bool) -> str:
    free = [name for name in dict.fromkeys(source.columns) if name not in taken]
    likely = _called(source, _RELEVANCE_WORDS) or names.plainest(list(filter(names.is_outcome, free)))
    if is_apart and len(free) == 1:  # BEIR calls it the score
        likely = free
    return _one(source, options.label, likely, "--label", may_differ=False)


def _scores(source: Source, options: Options, taken: Collection[str], *, has_one: bool) -> list[str]:
    given = [name for name in options.score if not has_one or names.lookup(name, source.columns)]
    if has_one and options.score and len(given) != 1:
        raise InputError(f"--score must name one column of {source.name}: {listed(source.columns)}.")
    if given:
        return [names.require(name, source.columns, "--score") for name in given]
    free = [name for name in dict.fromkeys(source.columns) if name not in taken]
    likely = names.plainest(list(filter(names.is_output, free))) or list(filter(is_a_place, free))
    return [_one(source, None, likely, "--score", may_differ=False)]


def is_a_place(name: str) -> bool:
    """Whether the name is one for a place in a list, of which the lowest is the best."""
    return names.words(name)[-1:] in (("rank",), ("position",)) or names.words(name)[:1] == ("rank",)


def roles_in(tables: Tables, options: Options) -> list[QueryColumns]:
    """For each table, in their order."""
    has_one = len(tables.predictions) > 1 or bool(options.model_column)
    is_joined, found = has_one or tables.outcomes is not None, []
    for source in tables.sources:
        if _has_form(source, trec.RUN if source is tables.outcomes else trec.QRELS):
            raise InputError("Give the run first, and the judgements with --outcomes QRELS.")
        if (_has_form(source, trec.RUN) or _has_form(source, trec.RANKS)) and not tables.outcomes:
            raise InputError(f"{source.name} is a TREC run. Give its judgements with --outcomes QRELS.")
        ids = [joining.id_name(name, source, of_outcomes=source is tables.outcomes) for name in options.id]
        query, items = _keys(source, replace(options, id=ids), is_joined=is_joined)
        relevance, is_apart = None, source is tables.outcomes
        if is_apart or not tables.outcomes:
            relevance = _relevance(source, options, [query, *items], is_apart=is_apart)
        taken = [query, *items, relevance or ""]
        scores = [] if is_apart else _scores(source, options, taken, has_one=has_one)
        if len({*taken, *scores}) < len(taken) + len(scores):
            raise InputError("A column has two roles. Check --query, --id, --label and --score.")
        found.append(QueryColumns(query, items, relevance, scores))
    return found


def is_trec_run(tables: Tables, options: Options) -> bool:
    """Whether the predictions are, or the judgements were given in their place."""
    return any(_has_form(tables.sources[0], form) for form in (trec.RUN, trec.RANKS, trec.QRELS))


def _has_form(source: Source, form: trec.Form) -> bool:
    return list(source.columns) == list(form.places)


# --- Brings the results and the judgements into SQL, each as numbers, with one row for a query's item.


@dataclass(frozen=True)
class Part:
    """Rows of one table. In SQL its scores are n0, n1 and so on, and any relevance is the last of those."""

    side: Side
    roles: QueryColumns
    systems: Sequence[str]

    @property
    def relevance(self) -> str | None:
        """The relevance's name in SQL."""
        return f"n{len(self.roles.scores)}" if self.roles.relevance else None

    @property
    def rows(self) -> str:
        """Those that --where keeps and that have a query, to stand after FROM."""
        return f"{self.side.query} s WHERE kept AND k0 IS NOT NULL"


def stage(tables: Tables, options: Options, joiner: Joiner) -> tuple[list[Part], list[str]]:
    """The parts of every table, and notes on how they were read."""
    for source in tables.sources:
        source.require_rows()
    all_roles, parts, notes = roles_in(tables, options), [], []
    all_rules = joining.shared_out(tables.sources, None, options)
    files = [*tables.predictions, ""]
    for source, roles, rules, file in zip(tables.sources, all_roles, all_rules, files, strict=False):
        require_some_kept(source, rules)
        notes += [*source.notes, *_inferred(source, roles, options)]
        for side in _sides(source, roles, rules, options, joiner, notes):
            systems = list(roles.scores)
            if systems and (options.model_column or len(tables.predictions) > 1):
                systems = [side.model or file]
            elif systems and _has_form(source, trec.RUN):
                systems = as_text(source.sample["system"][:1]).to_pylist()
            parts.append(Part(side, roles, systems))
            notes += _blank_scores(parts[-1], joiner)
            if side.repeats:
                notes.append(f"{side.name} has {counted(side.repeats, 'repeated row')}; each counts once.")
    return parts, notes


def _blank_scores(part: Part, joiner: Joiner) -> Iterator[str]:
    for at, system in enumerate(part.systems):
        if blanks := number_from(joiner, f"SELECT count(*) FROM {part.rows} AND n{at} IS NULL"):
            rows = counted(blanks, "row")
            yield f"{named(system)} has no score in {rows}, taken as items that it did not return."


def _sides(
    source: Source, roles: QueryColumns, rules: Rules, options: Options, joiner: Joiner, notes: list[str]
) -> list[Side]:
    ids = joining.ids_in(source, replace(options, id=[roles.query, *roles.items]))
    described = joining.present_in(side_columns(options), source)
    source.as_written = [*ids, *described]
    marker = Marker(ids, rules, numbers=list(_readers(source, roles, options, notes)))
    if options.model_column and roles.scores:
        marker, _ = joining.with_models(marker, source, options)
        source.as_written = [*ids, *described]
    compared = [*roles.measured, *described]
    table = JoinInput(source, marker, marker.models, compared, keeps_others=False)
    if roles.items:
        return sides_of(table, joiner)
    staged = joiner.stage(source, table.columns, marker)
    _, blank, _ = census(staged, joiner)
    return [Side(table, None, staged, ids=0, blank=blank)]


def _readers(
    source: Source, roles: QueryColumns, options: Options, notes: list[str]
) -> Iterator[tuple[str, Callable[[pa.Array], Array]]]:
    """Scores are turned so that the highest is the best."""
    # Scores that are stored as numbers need no survey, and minus infinity is then as good as any.
    stored = [name for name in roles.scores if pa.types.is_floating(source.sample[name].type)]
    written = [name for name in roles.measured if name not in stored]
    survey = Survey(source, options.decimal)
    survey.include({name: 20 * (name == roles.relevance) for name in written})
    for name in roles.measured:
        is_score = name in roles.scores
        if name in written and not is_score and _holds_yes_and_no(survey, name):
            yield name, _yes_or_no
            continue
        if name in written:
            notes += survey.require_scalars(name, "score" if is_score else "relevance")
        is_reversed = is_score and (options.low_is_positive or is_a_place(name))
        if is_reversed:
            notes.append(f"The results with the lowest {named(name)} come first.")
        yield name, partial(_numbers, survey[name].mark if name in written else ".", -1 if is_reversed else 1)


def _holds_yes_and_no(survey: Survey, name: str) -> bool:
    keys = certain(Speller().tally(survey[name].counts or {}))
    return bool(keys) and not survey[name].numbers.readable and set(keys) <= TRUTH.keys()


def _yes_or_no(column: pa.Array) -> Array:
    return translate(column, lambda text: TRUTH.get(Speller().key(text), float("nan")), float)


def _numbers(mark: str, sign: int, column: pa.Array) -> Array:
    values: Array = sign * parse_numbers(column, mark).values
    return values + 0.0  # which leaves no -0.0 to sort apart from 0.0


def _inferred(source: Source, roles: QueryColumns, options: Options) -> Iterator[str]:
    guesses = [
        f"{series([named(name) for name in found])} is the {role}"
        for role, found, given in (
            ("query", [roles.query], options.query),
            ("item", roles.items, options.id),
            ("relevance", list(filter(None, [roles.relevance])), options.label),
            ("score", roles.scores, options.score),
        )
        if found and not given and list(found) != [role]
    ]
    if guesses:
        yield f"Inferred from {source.name}: {'; '.join(guesses)}."
    if not roles.items:
        yield "No --id names the items, so among equal scores the least relevant are taken to come first."


# --- The table with a row for each query, and how its lists become each query's scores.

_GRADES, _CANDIDATES = (names.owned(name, "all systems") for name in ("grades", "candidates"))
_OF_A_SYSTEM = ("ranks", "ties", "returned", "flat", "top")


class Queries(Renamed):
    """Its own columns have names that no user's column has."""

    has_unique_ids = True

    def __init__(self, rows: Source, parts: Sequence[Part], described: list[str], notes: list[str]) -> None:
        self.query = parts[0].roles.query
        self.relevance = next(part.roles.relevance for part in parts if part.roles.relevance)
        self.systems = [system for part in parts for system in part.systems]
        inner_names = {name: f"d{at}" for at, name in enumerate(described)}
        inner_names |= {self.query: "k0", _GRADES: "grades", _CANDIDATES: "candidates"}
        for at, system in enumerate(self.systems):
            inner_names |= {names.owned(name, system): f"{name}{at}" for name in _OF_A_SYSTEM}
        super().__init__(rows, list(inner_names), inner_names)
        self.sources = list(dict.fromkeys(part.side.table.source for part in parts))
        self.name, self.notes = series([source.name for source in self.sources]), notes

    def origin(self, column: str) -> Source:
        """The first table that has the column."""
        return next((source for source in self.sources if column in source.columns), self.sources[0])


def _entries(lists: pa.Array) -> Array:
    return to_numpy(lists.flatten())


def _judgements(batch: Batch) -> Judgements:
    lengths = to_numpy(pc.list_value_length(batch[_GRADES]).fill_null(0))
    query = np.repeat(np.arange(len(lengths)), lengths)
    grades = _entries(batch[_GRADES])
    return Judgements(len(lengths), query, np.maximum(grades, 0), is_judged=grades >= 0)


def _outcomes(ranks: Sequence[str], cutoffs: Sequence[int], batch: Batch) -> Truth:
    """A query's outcome is its number of relevant items, and what a random order would score."""
    judged, candidates = _judgements(batch), to_numpy(batch[_CANDIDATES])
    is_candidate = np.logical_or.reduce([_entries(batch[name]) > 0 for name in ranks])
    by_chance = metrics.in_random_order(judged, is_candidate, candidates, cutoffs)
    extras = {BY_CHANCE: by_chance, CANDIDATES: candidates}
    return Truth(judged.relevant, np.ones(judged.queries, bool), extras)


@dataclass(frozen=True)
class _Results(OutputReader):
    """A system's output is a record of its scores on each query."""

    cutoffs: Sequence[int] = ()

    @property
    def columns(self) -> list[str]:
        return [names.owned(name, self.model.name) for name in _OF_A_SYSTEM]

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        cells = {name: batch[names.owned(name, self.model.name)] for name in _OF_A_SYSTEM}
        cells |= {name: cells[name].flatten() for name in ("ranks", "ties")}
        lists = {name: to_numpy(column) for name, column in cells.items()}
        scores = metrics.as_ranked(_judgements(batch), lists, self.cutoffs)
        return Output(scores), np.ones(rows_in(batch), bool)


def read(planner: SidePlanner) -> Predictions:
    """Each system's scores on each query."""
    queries, cutoffs = planner.source, curve_cutoffs(planner.options.k)
    assert isinstance(queries, Queries)
    planner.survey_with([])
    outputs = [_Results(Model(name, "results"), cutoffs=cutoffs) for name in queries.systems]
    ranks = [names.owned("ranks", system) for system in queries.systems]
    truth = TruthReader(queries.relevance, [_GRADES, _CANDIDATES, *ranks], partial(_outcomes, ranks, cutoffs))
    return Predictions(list(outputs), notes=[], classes=[], read_truth=truth, ids=[queries.query])


def by_query(tables: Tables, options: Options, joiner: Joiner) -> tuple[Source, LeftOut]:
    """A row for each judged query, with the ranks that each system gave to its judged items."""
    refuse_splits(tables.sources[0], options, "retrieval")
    parts, notes = stage(tables, options, joiner)
    systems = [system for part in parts for system in part.systems]
    numbers, keys = range(len(systems)), parts[0].side.table.marker.keys
    items = _items(parts, joiner, is_filtered=bool(options.conditions))
    counts = joiner.store(_counts(items, numbers))
    notes += _account(parts[0], items, counts, systems, joiner)
    lists = _lists(items, counts, numbers, keys[1:], deepest=max(curve_cutoffs(options.k)))
    described = dict(_descriptions(parts, options, joiner))
    joins = [f"LEFT JOIN ({table}) t{at} USING (k0)" for at, table in enumerate([lists, *described.values()])]
    rows = joiner.source(f"SELECT * FROM {counts} c {' '.join(joins)} WHERE judged > 0", order="k0")
    filtered = 0
    if options.conditions:
        every = " UNION ALL ".join(f"SELECT k0, kept FROM {part.side.query} s" for part in parts)
        with_id, blank, filtered = census(f"({every})", joiner)
        notes += notes_on(options.conditions, with_id + blank, filtered)
    joiner.close()
    queries = Queries(rows, parts, list(described), notes)
    return queries, LeftOut(filtered, dropped=sum(part.side.blank for part in parts))


def _items(parts: Sequence[Part], joiner: Joiner, *, is_filtered: bool) -> str:
    """A row for each item of each query: its `grade`, and each system's score as s0, s1 and so on."""
    keys = parts[0].side.keys
    tables = [f"(SELECT * FROM {part.rows}) p{at}" for at, part in enumerate(parts)]
    joined = reduce(lambda left, right: f"{left} FULL JOIN {right} USING ({keys})", tables)
    scores = [f"p{at}.n{own}" for at, part in enumerate(parts) for own in range(len(part.systems))]
    grades = [f"p{at}.{part.relevance}" for at, part in enumerate(parts) if part.relevance]
    grade = f"coalesce({', '.join(grades)}, NULL)"
    if len(grades) > 1:
        _require_one_grade(joined, grades, joiner)
    if is_filtered and len(parts) > 1:
        # A query that --where takes from one table must not stay in another, where it would score 0.
        left_out = [
            f"SELECT k0 FROM {part.side.query} s GROUP BY k0 HAVING NOT bool_or(kept)" for part in parts
        ]
        joined += f" ANTI JOIN ({' UNION '.join(left_out)}) f USING (k0)"
    named_scores = ", ".join(f"{score} AS s{number}" for number, score in enumerate(scores))
    return f"(SELECT {keys}, {grade} AS grade, {named_scores} FROM {joined})"


def _require_one_grade(joined: str, grades: Sequence[str], joiner: Joiner) -> None:
    each = ", ".join(grades)
    found = joiner.fetch(
        f"SELECT k0, k1 FROM {joined} WHERE least({each}) < greatest({each}) ORDER BY 1, 2 LIMIT 1"
    )
    for row in found.to_pylist():
        raise InputError(
            f"The systems' rows disagree on the relevance of {quoted(row['k1'])} to {quoted(row['k0'])}. "
            "Give the judgements once, with --outcomes."
        )


def _counts(items: str, systems: range) -> str:
    """For each query its items, each system's top score, its lowest for a judged item, and if all tie."""
    any_score = f"coalesce({', '.join(f's{at}' for at in systems)}, NULL)"
    by_system = [
        f"count(s{at}) AS returned{at}, min(s{at}) FILTER (WHERE grade IS NOT NULL) AS floor{at}, "
        f"count(s{at}) > 1 AND min(s{at}) = max(s{at}) AS flat{at}, coalesce(max(s{at}), 0) AS top{at}"
        for at in systems
    ]
    return (
        f"SELECT k0, count(grade) AS judged, max(grade) AS best, count({any_score}) AS candidates, "
        f"{', '.join(by_system)} FROM {items} i GROUP BY k0"
    )


def _lists(items: str, counts: str, systems: range, item_keys: Sequence[str], deepest: int) -> str:
    """For each query, lists over the judged items that have a gain or stand near the top."""
    # A result under every judged one moves no rank that counts, and most results are.
    matters = " OR ".join(["grade IS NOT NULL", *(f"s{at} >= floor{at}" for at in systems)])
    # trec_eval breaks ties by the item's id, downwards.
    ties = ", ".join(f"{key} DESC" for key in item_keys) or "grade NULLS FIRST"
    ranks, windows, lists = [], [], ["array_agg(grade) AS grades"]
    for at in systems:
        windows.append(f"w{at} AS (PARTITION BY k0 ORDER BY s{at} DESC NULLS LAST, {ties})")
        ranks.append(f"CASE WHEN s{at} IS NULL THEN 0 ELSE row_number() OVER w{at} END AS rank{at}")
        neighbours = f"lag(s{at}) OVER w{at}, lead(s{at}) OVER w{at}"
        ranks.append(f"coalesce(s{at} IN ({neighbours}), false) AS tied{at}")
        lists += [f"array_agg(rank{at}) AS ranks{at}", f"array_agg(tied{at}) AS ties{at}"]
    ranked = (
        f"SELECT k0, grade, {', '.join(ranks)} FROM {items} i JOIN {counts} c USING (k0) "
        f"WHERE {matters} WINDOW {', '.join(windows)}"
    )
    is_near_top = " OR ".join(f"rank{at} BETWEEN 1 AND {deepest}" for at in systems)
    return (
        f"SELECT k0, {', '.join(lists)} FROM ({ranked}) r "
        f"WHERE grade > 0 OR (grade IS NOT NULL AND ({is_near_top})) GROUP BY k0"
    )


def _account(part: Part, items: str, counts: str, systems: Sequence[str], joiner: Joiner) -> Iterator[str]:
    """Refuses judgements that cannot be meant for these results, and notes the queries that stand apart."""
    met = ", ".join(f"count(floor{at}) AS met{at}" for at in range(len(systems)))
    (found,) = joiner.fetch(
        "SELECT count(*) FILTER (WHERE judged = 0) AS unjudged, "
        "count(*) FILTER (WHERE best < 1) AS hopeless, "
        f"max(best) AS best, {met} FROM {counts} c"
    ).to_pylist()
    if found["best"] is None or found["best"] < 1:
        raise InputError(
            "No item has a relevance of 1 or more, so none is relevant. "
            "Check --label, and write the grades as 0, 1, 2 and so on."
        )
    for at, system in enumerate(systems):
        if not found[f"met{at}"]:
            result, judged = (_example(items, column, part, joiner) for column in (f"s{at}", "grade"))
            raise InputError(
                f"No result of {quoted(system)} has a judgement: it has {result}, and the judgements have "
                f"{judged}. Write the queries and the items alike in both."
            )
    if unjudged := found["unjudged"]:
        yield f"{counted(unjudged, 'query', 'queries')} had no judgement, and no figure counts such a query."
    if hopeless := found["hopeless"]:
        yield f"{counted(hopeless, 'judged query', 'judged queries')} had no relevant item, and so scored 0."


def _example(items: str, column: str, part: Part, joiner: Joiner) -> str:
    keys = part.side.keys
    found = joiner.fetch(f"SELECT {keys} FROM {items} i WHERE {column} IS NOT NULL ORDER BY {keys} LIMIT 1")
    return next((series([quoted(key) for key in row.values()]) for row in found.to_pylist()), "none")


def _descriptions(parts: Sequence[Part], options: Options, joiner: Joiner) -> Iterator[tuple[str, str]]:
    """Each column that options name, and a statement that gives each query's one value of it."""
    columns = list(dict.fromkeys(name for part in parts for name in part.side.table.source.columns))
    wanted = [name for name in side_columns(options) if "*" not in name or name in columns]
    found = dict.fromkeys(
        names.require(name, columns, "For a query's slice, weight or date") for name in wanted
    )
    for at, name in enumerate(found):
        cells = " UNION ALL ".join(filter(None, (_cells_of(name, part, joiner) for part in parts)))
        if not cells:
            raise InputError(f"{quoted(name)} does not describe a query. Choose another column.")
        values = joiner.store(f"SELECT k0, min(cell) AS one, max(cell) AS other FROM ({cells}) u GROUP BY k0")
        for row in joiner.fetch(f"SELECT * FROM {values} WHERE one <> other ORDER BY k0 LIMIT 1").to_pylist():
            raise InputError(
                f"The query {quoted(row['k0'])} has both {quoted(row['one'])} and {quoted(row['other'])} in "
                f"{quoted(name)}. Whole queries are sliced, weighed and dated, so each needs one value."
            )
        yield name, f"SELECT k0, one AS d{at} FROM {values}"


def _cells_of(name: str, part: Part, joiner: Joiner) -> str | None:
    """A statement that gives each row's query and its text in a column, if the part has that column."""
    table = part.side.table
    if name == part.roles.query:
        stored = "k0"
    elif name in table.columns:
        stored = f"c{table.columns.index(name)}"
        if getattr(table.source.sample[name].type, "tz", None):
            stored = joiner.in_utc(stored)
    else:
        return None
    return f"SELECT k0, nullif(trim(CAST({stored} AS STRING)), '') AS cell FROM {part.rows}"
