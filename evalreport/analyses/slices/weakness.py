"""Tests each slice against the other slices of its column, and against its own baseline."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.common.wording import named, series
from evalreport.core import contrasts
from evalreport.core.contrasts import Parts
from evalreport.core.look_alikes import rows_look_alike
from evalreport.core.measured import Measured, Measurements
from evalreport.core.metric import Metric
from evalreport.result import Finding, Result, Slice


def columns(result: Result, measurements: Measurements, index: int) -> dict[str, Parts]:
    """One model on each column's slices, which are numbered by their place among all slices."""
    by_column: dict[str, dict[int, Measured]] = {}
    for at, piece in enumerate(measurements.slices):
        if not piece.is_circular:
            by_column.setdefault(piece.column, {})[at] = piece.measured
    context, overall = measurements.context, measurements.overall
    return {
        name: Parts(context, index, measured, overall, "slice", result.data.copies)
        for name, measured in by_column.items()
    }


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its table of slices, and a finding if any falls short."""
    context, models, findings = measurements.context, [], list(result.findings)
    for index, model in enumerate(result.models):
        headline, by_column = (
            context.task.headline(model.metrics),
            columns(result, measurements, index).values(),
        )
        tests = [test for parts in by_column for test in context.task.subgroups.slice_tests(parts, headline)]
        tested = {test.part for test in tests}
        cleared = {at for parts in by_column for at in _cleared(parts, headline)}
        table = [
            Slice(
                piece.column,
                piece.value,
                piece.kind,
                piece.measured.outcomes.observations,
                piece.measured.outcomes.events,
                piece.measured.models[index].metrics,
                tested=at in tested,
                cleared=at in cleared,
            )
            for at, piece in enumerate(measurements.slices)
        ]
        shortfalls = contrasts.weaknesses(tests, context.finding_alpha)
        for at, test in shortfalls.items():
            table[at] = replace(table[at], cleared=False, short_on=test.metric.key)
            if test.looks_alike:
                table[at] = replace(table[at], looks_alike=test.evidence)
            else:
                table[at] = replace(table[at], weak=True, weakness=test.evidence)
        models.append(replace(model, slices=tuple(table)))
        findings += _findings(model.name, [table[at] for at in shortfalls])
    return replace(result, models=tuple(models), findings=tuple(findings))


def _cleared(parts: Parts, metric: Metric) -> Iterator[int]:
    for at, own, rest in contrasts.each_and_the_rest(parts.testable(metric)):
        if contrasts.rules_out_a_large_drop(metric, own, rest, parts.context.level):
            yield at


def _findings(model: str, clearest_first: list[Slice]) -> Iterator[Finding]:
    def names(pieces: list[Slice]) -> list[str]:
        return [f"{piece.column} {named(piece.value)}" for piece in pieces]

    if weak := [piece for piece in clearest_first if piece.weak]:
        worst, *others = names(weak)
        text = f"The model is weak for {worst}: {weak[0].weakness}."
        if others:
            text += f" It is also weak for {series(others, 3)}."
        advice = "Check the data and features for those rows, or keep them out of automatic decisions."
        yield Finding("weak_slice", "warning", text, advice, "slices", model)
    if alike := [piece for piece in clearest_first if piece.looks_alike]:
        first, *others = names(alike)
        text = f"The rows of {first} look alike to the model: {alike[0].looks_alike}."
        if others:
            text += f" So do those of {series(others, 3)}."
        yield rows_look_alike(text, "slices", model)
