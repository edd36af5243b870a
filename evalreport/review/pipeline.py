"""One run, from the predictions to the files that it leaves."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

from evalreport.analyses import checks as data_checks
from evalreport.analyses import leaderboard
from evalreport.analyses.checks import faults_of
from evalreport.analyses.gates import rules
from evalreport.analyses.history import runs
from evalreport.analyses.history.runs import digest, load_past, run_id
from evalreport.analyses.worst import worst_rows
from evalreport.common.files import undone_on_failure
from evalreport.common.stores import full_name
from evalreport.common.wording import for_terminal
from evalreport.core import own_functions
from evalreport.core.analysis import Measurements
from evalreport.core.resampling import with_functions
from evalreport.core.task import RunContext, Setup, Task
from evalreport.options import Options
from evalreport.result import SCHEMA_VERSION, Data, Finding, Result, Run, Severity
from evalreport.review import naming, registry, reviewed_rows, unfinished
from evalreport.review.clock import created
from evalreport.review.evaluation import Evaluation
from evalreport.review.measuring import measure
from evalreport.review.opening import Opened, open_predictions
from evalreport.review.registry import analyses_for, answers_of
from evalreport.review.report import Report
from evalreport.sources.files import Scratch
from evalreport.sources.given import GivenTables
from evalreport.stats.histogram import Bounds
from evalreport.version import __version__

# --- From the measurements to a result, to which each analysis adds its conclusions.

_NOT_STORED = ("predictions", "output", "template", "worst")
_PATHS = ("previous", "history", "outcomes", "reference")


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
        own_metrics=tuple(function.described for function in context.own_functions),
        headline=context.task.rank_by or context.task.shared_headline(overall.models).key,
    )
    result = replace(result, run=replace(result.run, id=run_id(result)))
    for analysis in analyses_for(result):
        found = list(result.findings)
        for model, check in product(result.models, analysis.checks):
            found += check(context, overall, model)
        result = replace(result, findings=tuple(found))
        if analysis.conclude:
            result = analysis.conclude(result, measurements)
    result = replace(result, findings=tuple(_with_one_advice(context.task, _gravest_first(result))))
    return registry.with_recommendation(replace(result, answers=answers_of(result)))


def _gravest_first(result: Result) -> list[Finding]:
    owners, faults = [None, *(model.name for model in result.models)], faults_of(result)

    def place(found: Finding) -> tuple[bool, int, int]:
        return found not in faults, get_args(Severity).index(found.severity), owners.index(found.model)

    return sorted(result.findings, key=place)


def _with_one_advice(task: Task, findings: list[Finding]) -> Iterator[Finding]:
    """Advice on a symptom would contradict that on its cause."""
    causes = {finding.model: finding for finding in findings if finding.code in task.root_causes}
    for finding in findings:
        cause = None if finding.section == "checks" else causes.get(finding.model)
        yield replace(finding, next_step=cause.next_step) if cause else finding


def _data(opened: Opened, measurements: Measurements) -> Data:
    overall, decoder = measurements.overall, opened.decoder
    outcomes, classes = overall.outcomes, decoder.predictions.classes
    notes = [*decoder.notes, *(opened.reference.decoder.notes if opened.reference else ())]
    notes += [function.note for function in measurements.context.own_functions if function.note]
    training_level = measurements.context.training_constants.get("mean")
    return Data(
        source=opened.source.name,
        sha256=opened.source.checksum(),
        rows=outcomes.observations,
        rows_dropped=measurements.ledger.dropped.rows + opened.left_out.dropped,
        label=decoder.label or (opened.reference and opened.reference.decoder.label) or "",
        positive=decoder.predictions.positive,
        classes=tuple(classes),
        class_weights=tuple(outcomes.weight.tolist()) if classes else (),
        weight=outcomes.total,
        effective_rows=outcomes.total**2 / (float(outcomes.squared_weight.sum()) or 1),
        events=outcomes.events,
        outcome=overall.outcome,
        outcome_sd=overall.outcome_sd,
        clusters=overall.clusters,
        period=decoder.calendar.unit if decoder.calendar else None,
        notes=tuple(dict.fromkeys(notes)),
        rows_pending=measurements.ledger.pending,
        rows_filtered=opened.left_out.filtered,
        rows_unmatched=opened.left_out.unmatched,
        as_of=measurements.context.options.as_of or decoder.waiting.as_of,
        sample=decoder.splits.names[-1] if decoder.splits else None,
        reference=measurements.reference.name if measurements.reference else None,
        training_level=() if training_level is None else tuple(training_level.ravel().tolist()),
        grade_range=decoder.predictions.grade_range,
        amounts=decoder.predictions.amounts,
        newest=decoder.calendar.newest.isoformat() if decoder.calendar else None,
        observed=decoder.calendar.span(decoder.waiting) if decoder.calendar and not decoder.splits else (),
    )


def _run(opened: Opened, measurements: Measurements) -> Run:
    options = measurements.context.options
    subsets = [measurements.overall, *(piece.measured for piece in measurements.slices)]
    subsets += measurements.periods.values()
    bounds = sum((subset.bounds for subset in subsets), Bounds())
    stored = {name: value for name, value in options.given().items() if name not in _NOT_STORED}
    # A result gets shared, and a full path tells of its owner's machine.
    stored |= {name: Path(stored[name]).absolute().name for name in _PATHS if name in stored}
    if options.metric:
        stored["metric"] = [function.described.name for function in measurements.context.own_functions]
    inputs: list[object] = [opened.decoder.scored_columns, opened.source.partition_folders()]
    if options.where:  # other rows of one file are other predictions
        inputs.append(sorted(options.where))
    if options.window:  # and so are those of another date
        inputs.append(options.as_of)
    if all(model.is_coarse for model in measurements.context.models) and not opened.source.checksum():
        # A table without a file is known by its figures, and other rows may well give the same counts.
        sums = (sums for own in measurements.overall.bucket_sums for sums in own.values())
        inputs.append([(each.round(9) + 0.0).tolist() for each in sums])
    return Run(
        id="",
        created=created(),
        version=__version__,
        engine=opened.engine.name,
        level=options.level,
        options=stored,
        inputs=digest(inputs),
        error_bounds={} if opened.engine.name == "memory" else asdict(bounds),
    )


def run(source: GivenTables, options: Options) -> Evaluation:
    """Open, measure, conclude, write, and record. In an unattended notebook, the record waits for its end."""
    notebook = unfinished.current()
    if notebook and options.history:
        notebook.record()  # this run may be compared with the notebook's earlier ones
    functions = own_functions.load(options.metric)
    rules.check_before_reading(options, [*registry.possible_metrics(options), *functions])
    data_checks.check_before_reading(options)
    past = load_past(options, registry.LOADERS)
    with Scratch() as scratch:
        if functions:  # their warnings would be about resamples and baselines, which are not the user's rows
            scratch.enter_context(warnings.catch_warnings(action="ignore"))
        opened = open_predictions(source, options, past.positive, scratch)
        decoder, context = opened.decoder, _context(opened, replace(options, **opened.settled))
        if context.task.prepare:
            context = context.task.prepare(context, opened.engine)
        if functions:
            context = with_functions(context, functions, opened.engine)
        rules.check_before_measuring(context)
        leaderboard.check_before_measuring(context)
        models = [model.name for model in context.models]
        naming.check(options.name, [*models, *opened.source.columns, *context.classes, *context.tags], models)
        measurements = measure(context, opened, past)
        result = conclude(opened, measurements)
        worst = worst_rows(opened.source, decoder, measurements, result) if options.worst else None
    read_rows = partial(reviewed_rows.read, source, options, result.data, Path.cwd())
    evaluation = Evaluation(
        **vars(result), _template=options.template, _worst_rows=worst, _read_rows=read_rows
    )
    _warn_of_skipped_gates(result, options)
    with undone_on_failure():
        if options.output:
            Report(evaluation).save(*options.output)
        if notebook:
            notebook.evaluated.append(unfinished.Evaluated(evaluation, options.history, past))
        elif options.history:
            runs.record(result, past, options.history)
    return evaluation


def _context(opened: Opened, options: Options) -> RunContext:
    decoder, predictions = opened.decoder, opened.decoder.predictions
    models = [read.model for read in predictions.outputs]
    classes, kinds = predictions.classes, [model.kind for model in models]
    setup = Setup(options.given(), len(classes), kinds, predictions.grade_range, predictions.amounts)
    return RunContext(
        registry.suited(opened.task, setup, options.rank_by),
        classes,
        models,
        options,
        explored=decoder.explored,
        sliced=decoder.slicers,
        protected=decoder.protected,
        calendar=decoder.calendar,
        tags=predictions.tags,
        has_ids=bool(decoder.ids),
    )


def _warn_of_skipped_gates(result: Result, options: Options) -> None:
    """A mistyped folder looks like a first run, so this is said however quiet the run is."""
    if not any(gate.status == "skipped" for gate in result.gates):
        return
    skipped = {gate.rule: gate.reason for gate in naming.abridged(result).gates if gate.status == "skipped"}
    for rule, reason in skipped.items():
        warning = f"Warning: the gate '{rule}' was skipped: {reason}."
        if options.history and result.previous is None:
            warning += f" If this is not the first run, check --history: {full_name(options.history)}"
        logging.getLogger("evalreport").warning(for_terminal(warning))
