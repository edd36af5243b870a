"""Brings the results and the judgements into SQL, each as numbers, with one row for a query's item."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from evalreport.common.wording import counted, named, series
from evalreport.options import Options
from evalreport.reading.filters.applying import nothing_kept
from evalreport.reading.filters.comparisons import Rule, Rules
from evalreport.reading.joining import inputs
from evalreport.reading.layouts import Tables
from evalreport.reading.side_planning import require_rows
from evalreport.reading.survey import Survey
from evalreport.reading.values import labels, numbers
from evalreport.sources.cells import as_text, translate
from evalreport.sources.joins.sides import Side, Table, sides_of
from evalreport.sources.joins.staging import Joiner, Marker
from evalreport.sources.source import Source
from evalreport.stats.rows import Array
from evalreport.tasks.retrieval.columns import Roles, is_a_place, is_trec_run, roles_in


@dataclass(frozen=True)
class Part:
    """Rows of one table. In SQL its scores are n0, n1 and so on, and any relevance is the last of those."""

    side: Side
    roles: Roles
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
        require_rows(source)
    all_roles, parts, notes = roles_in(tables, options), [], []
    all_rules = inputs.shared_out(tables.sources, None, options)
    files = [*tables.predictions, ""]
    for source, roles, rules, file in zip(tables.sources, all_roles, all_rules, files, strict=False):
        if error := nothing_kept(source, rules):
            raise error
        notes += [*source.notes, *_inferred(source, roles, options)]
        for side in _sides(source, roles, rules, options, joiner, notes):
            systems = list(roles.scores)
            if systems and (options.model_column or len(tables.predictions) > 1):
                systems = [side.model or file]
            elif systems and is_trec_run(tables, options):
                systems = as_text(source.sample["system"][:1]).to_pylist()
            parts.append(Part(side, roles, systems))
            notes += _blank_scores(parts[-1], joiner)
            if side.repeats:
                notes.append(f"{side.name} has {counted(side.repeats, 'repeated row')}; each counts once.")
    return parts, notes


def _blank_scores(part: Part, joiner: Joiner) -> Iterator[str]:
    for at, system in enumerate(part.systems):
        rows = f"{part.rows} AND n{at} IS NULL"
        if blanks := joiner.fetch(f"SELECT count(*) FROM {rows}")[0][0].as_py():
            yield (
                f"{named(system)} has no score in {counted(blanks, 'row')}, "
                "taken as items that it did not return."
            )


def _sides(
    source: Source, roles: Roles, rules: Sequence[Rule], options: Options, joiner: Joiner, notes: list[str]
) -> list[Side]:
    ids = inputs.ids_in(source, replace(options, id=[roles.query, *roles.items]))
    described = inputs.present_in(inputs.side_columns(options), source)
    source.as_written = [*ids, *described]
    marker = Marker(ids, Rules(rules), numbers=list(_readers(source, roles, options, notes)))
    if options.model_column and roles.scores:
        marker, _ = inputs.with_models(marker, source, rules, options.model_column)
        source.as_written = [*ids, *described]
    table = Table(source, marker, marker.models, compared=[*roles.measured, *described], keeps_others=False)
    if roles.items:
        return sides_of(table, joiner)
    staged = joiner.stage(source, table.columns, marker)
    (blank,) = joiner.fetch(f"SELECT count(*) FROM {staged} WHERE kept AND k0 IS NULL")[0].to_pylist()
    return [Side(table, None, staged, ids=0, blank=blank)]


def _readers(
    source: Source, roles: Roles, options: Options, notes: list[str]
) -> Iterator[tuple[str, Callable[[pa.Array], Array]]]:
    """Scores are turned so that the highest is the best."""
    # Stored numbers need no survey, and a score of minus infinity is then as good as any.
    written = [name for name in roles.measured if not pa.types.is_floating(source.sample[name].type)]
    survey = Survey(source, options.decimal)
    if written:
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
    keys = labels.certain(labels.Speller().tally(survey[name].counts or {}))
    return bool(keys) and not survey[name].numbers.readable and set(keys) <= labels.TRUTH.keys()


def _yes_or_no(column: pa.Array) -> Array:
    return translate(column, lambda text: labels.TRUTH.get(labels.Speller().key(text), float("nan")), float)


def _numbers(mark: str, sign: int, column: pa.Array) -> Array:
    values: Array = sign * numbers.parse(column, mark).values
    return values + 0.0  # which leaves no -0.0 to sort apart from 0.0


def _inferred(source: Source, roles: Roles, options: Options) -> Iterator[str]:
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
