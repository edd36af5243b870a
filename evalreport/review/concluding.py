"""From the measurements to a result, to which each analysis adds its conclusions."""

from dataclasses import asdict, replace
from typing import get_args

from evalreport.core.measured import Measurements
from evalreport.result import SCHEMA_VERSION, Data, Finding, Result, Run, Severity
from evalreport.review import identity
from evalreport.review.opening import Opened
from evalreport.review.registry import analyses_for
from evalreport.stats.resolution import Bounds
from evalreport.version import __version__

_NOT_STORED = ("predictions", "output", "template")


def conclude(opened: Opened, measurements: Measurements) -> Result:
    """The finished result, with its gravest findings first."""
    context, overall = measurements.context, measurements.overall
    result = Result(
        SCHEMA_VERSION,
        context.task.name,
        title=context.options.title or "Model review",
        data=_data(opened, measurements),
        models=tuple(overall.models),
        run=_run(opened, measurements),
        comparisons=tuple(overall.comparisons),
    )
    result = replace(result, run=replace(result.run, id=identity.run_id(result)))
    for analysis in analyses_for(result):
        found = [
            finding
            for model in result.models
            for check in analysis.checks
            for finding in check(context, overall, model)
        ]
        result = replace(result, findings=(*result.findings, *found))
        if analysis.conclude:
            result = analysis.conclude(result, measurements)
    owners = [None, *(model.name for model in result.models)]

    def place(finding: Finding) -> tuple[int, int]:
        owner = len(owners) if finding.section == "history" else owners.index(finding.model)
        return get_args(Severity).index(finding.severity), owner

    return replace(result, findings=tuple(sorted(result.findings, key=place)))


def _data(opened: Opened, measurements: Measurements) -> Data:
    overall, decoder = measurements.overall, opened.decoder
    outcomes, classes = overall.outcomes, decoder.predictions.classes
    return Data(
        source=opened.source.name,
        sha256=opened.source.checksum(),
        rows=outcomes.observations,
        rows_dropped=measurements.dropped.rows,
        label=decoder.label,
        positive=decoder.predictions.positive,
        classes=tuple(classes),
        class_weights=tuple(outcomes.weight.tolist()) if classes else (),
        weight=outcomes.total,
        effective_rows=outcomes.total**2 / float(outcomes.squared_weight.sum()),
        events=outcomes.events,
        outcome=overall.outcome,
        outcome_sd=overall.outcome_sd,
        clusters=overall.clusters,
        period=decoder.calendar.unit if decoder.calendar else None,
        notes=tuple(decoder.notes),
    )


def _run(opened: Opened, measurements: Measurements) -> Run:
    options = measurements.context.options
    subsets = [measurements.overall, *(piece.measured for piece in measurements.slices)]
    subsets += measurements.periods.values()
    bounds = sum((subset.bounds for subset in subsets), Bounds())
    return Run(
        id="",
        created=identity.created(),
        version=__version__,
        engine=opened.engine.name,
        level=options.level,
        options={name: value for name, value in options.given().items() if name not in _NOT_STORED},
        error_bounds={} if opened.engine.name == "memory" else asdict(bounds),
    )
