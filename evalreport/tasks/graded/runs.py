"""When two runs' mean grades cannot be compared. No outcome vouches for the items or for the scale."""

import math
from bisect import bisect_left

from evalreport.analyses.history.pairing import Pair
from evalreport.result import Result

_USUAL_TOPS = (1, 5, 10, 100)


def incomparable(now: Result, then: Result) -> str | None:
    """Another scale, or the same set of items with some of them missing."""
    if not (now.data.grade_range and then.data.grade_range):
        return None
    tops = now.data.grade_range[1], then.data.grade_range[1]
    scales = {bisect_left(_USUAL_TOPS, top) for top in tops}
    if len(scales) > 1 and max(tops) >= 1.8 * min(tops):
        return f"the grades seem to have another scale: up to {tops[0]:g}, against {tops[1]:g}"
    if now.run.options.get("low_is_positive") != then.run.options.get("low_is_positive"):
        return "the earlier run's grades ran the other way"
    # A harness that omits the items on which a system crashed raises its mean.
    pair, kept = Pair.of_any(now, then), now.data.rows / then.data.rows
    if pair and kept < 0.99 and pair.similarity > math.sqrt(kept) / 2:
        lost = then.data.rows - now.data.rows
        return f"{lost:,} of the earlier run's {then.data.rows:,} items seem to be missing"
    return None
