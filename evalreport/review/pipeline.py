"""One run, from the predictions to the files that it leaves."""

from evalreport.analyses.gates import checks
from evalreport.analyses.history import store
from evalreport.core.context import RunContext
from evalreport.options import Options
from evalreport.review import registry
from evalreport.review.concluding import conclude
from evalreport.review.evaluation import Evaluation
from evalreport.review.measuring import measure
from evalreport.review.opening import open_predictions
from evalreport.review.report import Report
from evalreport.sources.unpacking import Scratch


def run(source: object, options: Options) -> Evaluation:
    """Open, measure, conclude, write, and record."""
    checks.check_before_reading(options, registry.METRICS)
    past = store.load_past(options, registry.load_result)
    with Scratch() as scratch:
        opened = open_predictions(source, options, past.positive, scratch)
        predictions = opened.decoder.predictions
        context = RunContext(
            opened.task, predictions.classes, [read.model for read in predictions.outputs], options
        )
        checks.check_before_measuring(context)
        if opened.task.prepare:
            context = opened.task.prepare(context, opened.engine)
        result = conclude(opened, measure(context, opened, past))
    evaluation = Evaluation(**vars(result), _template=options.template)
    if options.output:
        Report(evaluation).save(*options.output)
    if options.history:
        store.record(result, past, options.history)
    return evaluation
