"""One question a module: what it measures, concludes and shows.

A question that every task has in the same form is a line of `SHARED`. One that a task must shape, as it
does calibration, is listed by that task.
"""

from evalreport.analyses import (
    checks,
    comparison,
    evidence,
    folds,
    gates,
    guide,
    history,
    leaderboard,
    method,
    own,
    pending,
    periods,
    reversals,
    samples,
    segments,
    slices,
    stability,
    worst,
)

SHARED = (
    evidence.ANALYSIS,
    own.ANALYSIS,
    leaderboard.ANALYSIS,
    comparison.ANALYSIS,
    slices.ANALYSIS,
    folds.ANALYSIS,
    segments.ANALYSIS,
    periods.ANALYSIS,
    reversals.ANALYSIS,
    samples.ANALYSIS,
    stability.ANALYSIS,
    pending.ANALYSIS,
    history.PAIRING,
    checks.ANALYSIS,
    history.ANALYSIS,
    pending.LATENESS,
    worst.ANALYSIS,
    gates.ANALYSIS,
    guide.ANALYSIS,
    method.ANALYSIS,
)
