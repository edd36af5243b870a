"""What a task must say of its corrections: how to fit one, and how to write it down."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from evalreport.result import Measure, Recalibration
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array, View

NEVER_ZERO = "2.22e-16"  # keeps a logarithm finite, in any language


class Trial(NamedTuple):
    """Each row under one correction. The derivatives are along the sum of coefficients times `features`."""

    corrected: Array  # as the calibration chart has it
    loss: Array
    first_derivative: Array
    second_derivative: Array
    features: Sequence[Array | float]
    absolute_error: Array | None = None


class Family(Protocol):
    """The corrections of one model."""

    start: Array  # the first coefficients to try
    histogram: ScoreHistogram  # of `order`

    def order(self, view: View) -> Array:
        """What the calibration bins are cut by."""
        ...

    def loss_before(self, view: View) -> Array:
        """Each row's loss without a correction."""
        ...

    def trial(self, view: View, coefficients: Array) -> Trial:
        """The rows under these coefficients."""
        ...

    def moved(self, coefficients: Array, step: Array) -> Array:
        """The coefficients after as much of Newton's step as is safe."""
        ...

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        """Add the coefficients in the user's units, and the loss under its own name."""
        ...


class Formula(NamedTuple):
    """A correction to copy. The code holds no name of the user's, so nothing in a file can become code."""

    reads: str  # a sentence on what its input is
    python: str
    sql: str


def written(number: float, digits: int = 7) -> str:
    """A coefficient as code, with a point so that no database divides whole numbers."""
    return repr(float(f"{number:.{digits}g}"))
