"""The accuracy that the pending rows' confidence promises."""

from evalreport.core.expectation import Outlook
from evalreport.result import Expected, Measure


def expect(outlook: Outlook, _: Measure) -> Expected:
    """A hit is a right answer."""
    return Expected(outlook.pending_size.rows, accuracy=outlook.share_of_hits(outlook.metrics["accuracy"]))
