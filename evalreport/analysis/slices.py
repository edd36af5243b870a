"""Where is a model weak? Each slice is tested against the other slices of its column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalreport.analysis import contrasts
from evalreport.analysis.contrasts import Parts, Test
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.common.wording import named, series
from evalreport.metrics import METRICS, headline
from evalreport.reading.slicing import Kind
from evalreport.result import Finding, Slice

_ALSO_TESTED = {"binary": ["observed_expected"], "multiclass": ["balanced_accuracy"], "regression": []}


@dataclass(frozen=True)
class Piece:
    column: str
    value: str
    kind: Kind
    measured: Measured
    is_circular: bool  # cut by the outcome or a score, where even a perfect model would look weak


def _tests(setup: Setup, index: int, overall: Measured, parts: Parts) -> Iterator[Test]:
    main = headline(overall.models[index].metrics)
    for key in dict.fromkeys([main.key, *_ALSO_TESTED[setup.task]]):
        yield from contrasts.against_the_rest(setup, index, parts, METRICS[key])
    if setup.task == "regression":
        yield from contrasts.against_a_constant(setup, index, parts, main)
    if setup.task == "binary":
        yield from contrasts.events_that_never_came(setup, index, parts)


def review(
    setup: Setup, index: int, overall: Measured, pieces: Sequence[Piece]
) -> tuple[tuple[Slice, ...], list[Finding]]:
    columns: dict[str, dict[int, Measured]] = {}
    for at, piece in enumerate(pieces):
        if not piece.is_circular:
            columns.setdefault(piece.column, {})[at] = piece.measured
    tests = [test for parts in columns.values() for test in _tests(setup, index, overall, parts)]
    weak, tested = contrasts.weaknesses(tests, setup.alpha), {test.part for test in tests}
    slices = tuple(
        Slice(
            piece.column,
            piece.value,
            piece.kind,
            piece.measured.outcomes.observations,
            piece.measured.outcomes.events,
            piece.measured.models[index].metrics,
            tested=at in tested,
            weak=at in weak,
            weakness=weak[at].evidence if at in weak else None,
        )
        for at, piece in enumerate(pieces)
    )
    if not weak:
        return slices, []
    worst, *others = (f"{pieces[at].column} {named(pieces[at].value)}" for at in weak)
    text = f"The model is weak for {worst}: {next(iter(weak.values())).evidence}."
    text += f" It is also weak for {series(others, 3)}." if others else ""
    advice = "Check the data and features for those rows, or keep them out of automatic decisions."
    return slices, [Finding("weak_slice", "warning", text, advice, "slices", setup.models[index].name)]
