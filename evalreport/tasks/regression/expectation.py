"""The mean outcome that the pending rows' predictions promise."""

import math

from evalreport.core.expectation import Outlook
from evalreport.result import Expected, Measure
from evalreport.stats.implied import ScoreSketch
from evalreport.stats.rows import dot
from evalreport.stats.summary import Undefined


def expect(outlook: Outlook, _: Measure) -> Expected:
    """The mean prediction, less the bias that was measured."""
    bias = outlook.metrics["bias"]
    if bias.value is None or bias.se is None:
        raise Undefined("the bias has no interval")
    size_ratio = outlook.known_size.effective_rows / outlook.pending_size.effective_rows
    mean = outlook.around(_mean(outlook.pending) - bias.value, bias.se * math.sqrt(1 + size_ratio))
    return Expected(outlook.pending_size.rows, mean_outcome=mean)


def _mean(sketch: ScoreSketch) -> float:
    return dot(sketch.weight, sketch.score) / float(sketch.weight.sum())
