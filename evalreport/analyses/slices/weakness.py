"""Tests each slice against the other slices of its column."""

from dataclasses import replace

from evalreport.common.wording import named, series
from evalreport.core.contrasts import Parts, Shortfall, weaknesses
from evalreport.core.measured import Measured, Measurements
from evalreport.result import Finding, Result, Slice


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its table of slices, and a finding if any is weak."""
    models, findings = [], list(result.findings)
    for index, model in enumerate(result.models):
        tests = _tests(measurements, index)
        weak = weaknesses(tests, measurements.context.alpha)
        tested = {test.part for test in tests}
        table = tuple(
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
            for at, piece in enumerate(measurements.slices)
        )
        models.append(replace(model, slices=table))
        if weak:
            findings.append(_finding(model.name, [table[at] for at in weak]))
    return replace(result, models=tuple(models), findings=tuple(findings))


def _tests(measurements: Measurements, index: int) -> list[Shortfall]:
    context = measurements.context
    columns: dict[str, dict[int, Measured]] = {}
    for at, piece in enumerate(measurements.slices):
        if not piece.is_circular:
            columns.setdefault(piece.column, {})[at] = piece.measured
    headline = context.task.headline(measurements.overall.models[index].metrics)
    return [
        test
        for measured in columns.values()
        for test in context.task.subgroups.slice_tests(Parts(context, index, measured), headline)
    ]


def _finding(model: str, weak: list[Slice]) -> Finding:
    worst, *others = (f"{piece.column} {named(piece.value)}" for piece in weak)
    text = f"The model is weak for {worst}: {weak[0].weakness}."
    if others:
        text += f" It is also weak for {series(others, 3)}."
    advice = "Check the data and features for those rows, or keep them out of automatic decisions."
    return Finding("weak_slice", "warning", text, advice, "slices", model)
