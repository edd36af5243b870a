"""What a model's columns mean when neither the predictions nor the reference has outcomes."""

from collections.abc import Sequence
from itertools import takewhile

from evalreport.common import names
from evalreport.common.errors import InputError, listed
from evalreport.options import Options
from evalreport.reading.decoding import Predictions
from evalreport.reading.models import class_columns
from evalreport.reading.models.conversion import ClassReader, Conversion, OutputReader
from evalreport.reading.profiles import MOST_LABELS
from evalreport.reading.roles import OutcomeKind, score_columns
from evalreport.reading.survey import Survey
from evalreport.reading.values import labels
from evalreport.reading.values.labels import Speller
from evalreport.sources.source import Source
from evalreport.stats.rows import Kind, Model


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
    if width > 2:
        outputs = [_numbers(surveys, name, columns, width) for name, columns in models.items()]
        classes = _class_names(first) if len(first) > 1 else [str(at) for at in range(width)]
        return "classes", Predictions(outputs, [], classes)
    is_score = profiles[0].are_shares or bool(options.score) or names.has(first[0], names.SCORE_WORDS)
    if declared == "amounts" or not (declared or is_score):
        outputs = [
            OutputReader(Model(name, "number"), ((columns[0], "."),)) for name, columns in models.items()
        ]
        return "amounts", Predictions(outputs, [], classes=[])
    positive = options.positive or positive or "1"
    outputs = [_numbers(surveys, name, columns, width) for name, columns in models.items()]
    return "two classes", Predictions(outputs, [], [f"not {positive}", positive], positive)


def _model_columns(source: Source, options: Options) -> dict[str, list[str]]:
    if given := options.score or options.prediction:
        return {text: score_columns(text, source.columns, label="") for text in given}
    found = [name for name in dict.fromkeys(source.columns) if names.is_output(name)]
    scores = [name for name in found if names.has(name, names.SCORE_WORDS)]
    if len(scores) > 1 and class_columns.adds_up(source, scores):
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
    profiles = [
        column.numbers for survey in surveys for key, column in survey.columns.items() if key in columns
    ]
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
    keys = labels.in_order({key for counts in seen for key in speller.tally(counts)})
    if not keys or any(map(labels.is_number, keys)):  # numbers with a bad cell, which deserve that message
        surveys[0].require_numbers(next(iter(models.values()))[0], "score")
    read_class = ClassReader(speller, {key: number for number, key in enumerate(keys)})
    outputs = [
        OutputReader(Model(name, "label"), predicted=columns[0], read_class=read_class)
        for name, columns in models.items()
    ]
    return "classes", Predictions(outputs, [], keys, read_class=read_class)
