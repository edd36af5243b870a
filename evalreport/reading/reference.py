"""Reads a second table of the same models, such as the development sample, with the first one's meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import counted, named, series
from evalreport.options import Options
from evalreport.reading.class_columns import adds_up
from evalreport.reading.dates import Waiting
from evalreport.reading.decoding import Extra, Predictions, RowDecoder
from evalreport.reading.outputs import EXACT_SUM, ClassReader, Conversion, OutputReader
from evalreport.reading.planning import check_amounts, read_clusters
from evalreport.reading.roles import OutcomeKind, score_columns
from evalreport.reading.survey import MOST_LABELS, Survey
from evalreport.reading.values import Speller, certain, in_natural_order, is_number
from evalreport.sources.cells import STREAMED_DISTINCT_VALUES
from evalreport.sources.source import Source
from evalreport.stats.rows import Kind, Model

SIDES = ("weight", "count", "cluster")


def sides_in(source: Source, options: Options) -> dict[str, str]:
    """The columns of --weight, --count and --cluster that this table has."""
    given = {role: name for role in SIDES if (name := getattr(options, role))}
    return {role: found for role, name in given.items() if (found := names.lookup(name, source.columns))}


def read_alike(source: Source, predictions: Predictions, label: str | None, options: Options) -> RowDecoder:
    """A decoder for `source`, which must have every model's columns, and may have the outcome's."""
    source.require_rows()
    sides, first_label = sides_in(source, options), label
    label = names.lookup(label, source.columns) if label else None
    found = {
        name: _same_column(source, name, reader, len(predictions.outputs))
        for reader in predictions.outputs
        for name in reader.columns
    }
    extras = _extras_in(source, predictions, has_outcomes=label is not None)
    found |= {extra.column: extra.column for extra in extras.values()}
    source.as_written = [sides["cluster"]] if "cluster" in sides else []
    survey = Survey(source, options.decimal)
    wanted = dict.fromkeys([*found.values(), *sides.values(), *filter(None, [label])], MOST_LABELS)
    survey.include(wanted | dict.fromkeys(source.as_written, STREAMED_DISTINCT_VALUES))

    outputs = [_reader_for(survey, reader, found) for reader in predictions.outputs]
    cluster, notes = read_clusters(survey, sides.get("cluster"))
    for role in sorted(sides.keys() - {"cluster"}):
        check_amounts(survey, sides[role], role)
    for role in SIDES:
        if role not in sides and (given := getattr(options, role)):
            notes.append(f"{source.name} has no {named(given)}, so it was read without --{role}.")
    if first_label and not label:
        notes.append(f"{source.name} has no {named(first_label)}, so only its scores are compared.")
    for name in [label, *(reader.predicted for reader in outputs)]:
        if name and predictions.read_class:
            notes += _check_classes(survey, name, predictions)
    for role, extra in extras.items():
        survey.require_scalars(extra.column, "value")
        if extra.is_side:
            check_amounts(survey, extra.column, role)
    if label and not predictions.read_class:
        survey.require_scalars(label, "outcome")
    return RowDecoder(
        label,
        replace(predictions, outputs=outputs, extras=extras),
        decimal_marks=survey.marks,
        weight=sides.get("weight"),
        count=sides.get("count"),
        cluster=cluster,
        notes=notes,
        waiting=Waiting(for_blanks=True),
    )


def _extras_in(source: Source, predictions: Predictions, *, has_outcomes: bool) -> dict[str, Extra]:
    """Return the further columns that the metrics need. Rows without outcomes can do without them."""
    return {
        name: extra._replace(column=names.require(extra.column, source.columns, f"In {source.name}"))
        for name, extra in predictions.extras.items()
        if extra.is_needed
        and (has_outcomes or (extra.is_side and names.lookup(extra.column, source.columns)))
    }


def _same_column(source: Source, name: str, reader: OutputReader, models: int) -> str:
    """A model that came in a table of its own may have a column that is named after it."""
    model = names.owner_of(name)
    if model is None:
        found = names.lookup(name, source.columns)
    elif name in source.sample:  # this table is in long format too
        found = name
    else:
        found = names.lookup(model, source.columns) if len(reader.columns) == 1 else None
        if found is None and models == 1:
            found = names.lookup(names.unowned(name), source.columns)
    if found is None and model:
        raise InputError(
            f"{source.name} does not say which scores are those of {quoted(model)}; it has "
            f"{listed(source.columns)}. Give it a column that is named after each model, or with "
            "--model-column the same long format."
        )
    if found is None:
        raise InputError(
            f"{source.name} has no column {quoted(name)}; it has {listed(source.columns)}. "
            "The predictions and --reference need the same names for a model's output. Rename it in one."
        )
    return found


def _reader_for(survey: Survey, reader: OutputReader, found: dict[str, str]) -> OutputReader:
    """The same reader, once this table's numbers are seen to be on the same scale."""
    scores = [found[name] for name, _ in reader.scores]
    divisor, are_logits = reader.divisor, reader.conversion == Conversion.SOFTMAX
    is_share = reader.model.kind in ("probability", "confidence") and not are_logits
    for name in scores:
        survey.require_numbers(name, "score")
        seen = survey[name].numbers
        if seen.width * len(scores) != max(len(reader.order), len(scores)):
            raise InputError(
                f"{quoted(name)} has {counted(seen.width, 'number')} a row in {survey.source.name}, "
                "unlike in the other table. Give the predictions and --reference the same classes."
            )
        divisor = 1 if seen.percent else reader.divisor
        if is_share and max(-seen.low, seen.high / divisor - 1) > EXACT_SUM:
            raise InputError(
                f"{quoted(name)} runs from {seen.low:g} to {seen.high:g} in {survey.source.name}, "
                "but holds probabilities in the other table. Put the predictions and --reference on one "
                "scale, or if it is one already, add --score-kind rank."
            )
    return replace(
        reader,
        scores=tuple((name, survey[name].mark) for name in scores),
        predicted=found[reader.predicted] if reader.predicted else None,
        divisor=divisor,
        clips=reader.model.kind == "probability" and not are_logits,
    )


def _check_classes(survey: Survey, name: str, predictions: Predictions) -> Iterator[str]:
    """A rare class may be missing from one table. Classes that are spelled another way are refused."""
    read_class, counts = predictions.read_class, survey[name].counts
    assert read_class
    rows = read_class.speller.tally(counts or {})
    strangers = [key for key in certain(rows) if key not in read_class.numbers]
    lost = sum(rows[key] for key in strangers)
    if counts is None or (strangers and (predictions.positive or lost > sum(rows.values()) / 2)):
        holds = listed(strangers, 6) or "many different values"
        raise InputError(
            f"{quoted(name)} holds {holds} in {survey.source.name}, but the classes are "
            f"{listed(predictions.classes, 6)}. Spell them alike in the predictions and --reference."
        )
    if strangers:
        yield (
            f"In {survey.source.name}, {named(name)} is {series([named(key) for key in strangers])} in "
            f"{counted(lost, 'row')}. The other table has no such class, so those cells count as missing."
        )


# --- What a model's columns mean when neither the predictions nor the reference has outcomes.


def read_outputs(
    sources: Sequence[Source], options: Options, declared: OutcomeKind | None, positive: str | None
) -> tuple[OutcomeKind, Predictions]:
    """Only distributions will be compared, so it is enough to tell numbers, vectors and classes apart."""
    models = _model_columns(sources[0], options)
    surveys = [Survey(source, options.decimal) for source in sources]
    for survey in surveys:
        found = (names.lookup(name, survey.source.columns) for columns in models.values() for name in columns)
        survey.include(dict.fromkeys(filter(None, found), MOST_LABELS))
    first = next(iter(models.values()))
    profiles = [surveys[0][name].numbers for name in first]
    width = sum(profile.width for profile in profiles)
    if not profiles[0].readable:
        return _predicted_classes(surveys, models)
    outputs = [_numbers(surveys, name, columns, width) for name, columns in models.items()]
    if width > 2:
        classes = _class_names(first) if len(first) > 1 else [str(at) for at in range(width)]
        return "classes", Predictions(outputs, [], classes)
    is_score = profiles[0].are_shares or bool(options.score) or names.has(first[0], names.SCORE_WORDS)
    if declared == "amounts" or not (declared or is_score):
        outputs = [OutputReader(Model(name, "number"), ((models[name][0], "."),)) for name in models]
        return "amounts", Predictions(outputs, [], classes=[])
    positive = options.positive or positive or "1"
    return "two classes", Predictions(outputs, [], [f"not {positive}", positive], positive)


def _model_columns(source: Source, options: Options) -> dict[str, list[str]]:
    if given := options.score or options.prediction:
        return {text: score_columns(text, source.columns, label="") for text in given}
    found = [name for name in dict.fromkeys(source.columns) if names.is_output(name)]
    scores = [name for name in found if names.has(name, names.SCORE_WORDS)]
    if len(scores) > 1 and adds_up(source, scores):
        return {"class probabilities": scores}
    found = names.plainest(scores or found)
    if len(found) != 1:
        raise InputError(
            "Neither table has outcomes, and the names do not say which column is the model's output. "
            f"Name it with --score or --prediction. The columns are {listed(source.columns)}."
        )
    return {found[0]: found}


def _class_names(columns: Sequence[str]) -> list[str]:
    """What is left of each name after the start that they share."""
    shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*columns, strict=False))))
    start = max(columns[0].rfind(mark, 0, shared) for mark in "_. ") + 1
    return [name[start:] for name in columns]


def _numbers(surveys: Sequence[Survey], name: str, columns: Sequence[str], width: int) -> OutputReader:
    profiles = [survey[key].numbers for survey in surveys for key in columns if key in survey.columns]
    kind: Kind = "probability" if all(profile.are_shares for profile in profiles) else "rank"
    return OutputReader(
        Model(name, kind),
        scores=tuple((column, ".") for column in columns),
        order=tuple(range(width)) if width > 1 else (),
        conversion=Conversion.SECOND if width == 2 else Conversion.NONE,
    )


def _predicted_classes(
    surveys: Sequence[Survey], models: dict[str, list[str]]
) -> tuple[OutcomeKind, Predictions]:
    speller = Speller()
    seen = [column.counts or {} for survey in surveys for column in survey.columns.values()]
    keys = in_natural_order({key for counts in seen for key in speller.tally(counts)})
    if not keys or any(map(is_number, keys)):  # numbers with a bad cell, which deserve that message
        surveys[0].require_numbers(next(iter(models.values()))[0], "score")
    read_class = ClassReader(speller, {key: number for number, key in enumerate(keys)})
    outputs = [
        OutputReader(Model(name, "label"), predicted=columns[0], read_class=read_class)
        for name, columns in models.items()
    ]
    return "classes", Predictions(outputs, [], keys, read_class=read_class)
