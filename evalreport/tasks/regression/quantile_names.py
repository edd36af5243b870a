"""Notices the columns of a forecast's quantiles, when no --quantile names them."""

import re
import shlex

from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.reading.decoding import Doubt
from evalreport.reading.values import numbers
from evalreport.sources.source import Source

# Such as q10, pred_p90, quantile_0.5, 0.9 or 90%.
_LEVEL = re.compile(
    r"(?:.*[^a-z])?(?:q|p|quantile|percentile|pct)[\W_]?(0?[._]\d+|\d\d?)|(0\.\d+)|(\d\d?)%", re.IGNORECASE
)


def _level(name: str) -> float:
    """0 if the name has none."""
    found = _LEVEL.fullmatch(name)
    written = next(filter(None, found.groups())).replace("_", ".") if found else "0"
    return float(written) if "." in written else int(written) / 100


def resemblance(source: Source, options: Options) -> Doubt | None:
    """Several columns that are named after levels, and rise with them along nearly every row."""
    by_level = {_level(name): name for name in source.columns if _level(name)}
    if options.quantile or len(by_level) < 2:
        return None
    levels = sorted(by_level)
    parsed = [numbers.parse(source.sample[by_level[level]], ".") for level in levels]
    if any(column.bad is not None or column.values.ndim > 1 for column in parsed):
        return None
    lowest, highest = parsed[0].values, parsed[-1].values
    if levels[-1] < 0.5 or (lowest <= highest).mean() < 0.95:
        return None
    flags = [f"--quantile {shlex.quote(f'{level:g}={by_level[level]}')}" for level in levels]
    columns = series([named(by_level[level]) for level in levels])
    return Doubt(
        f"The columns {columns} look like one forecast's quantiles.",
        f"Judge them as such with {' '.join(flags)}.",
        "other_task",
    )
