"""The suggestion in a refusal to guess the outcome column."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evalreport.reading import classes, names, numbers
from evalreport.reading.cells import Batch, as_text
from evalreport.stats.rows import Array

_NO_OUTCOME = ("id", "index", "weight", "weights", "count", "date", "fold")


def _amounts(column: pa.Array, texts: list[str]) -> Array | None:
    if set(texts) <= set(classes.TRUTH):
        return np.array([classes.TRUTH[text] for text in texts], float)
    parsed = numbers.parse(column, ".")
    return np.nan_to_num(parsed.values) if parsed.bad is None and parsed.values.ndim == 1 else None


def likeliest_label(sample: Batch, free: Sequence[str], given_outputs: Sequence[str]) -> str | None:
    """The column nearest to a model's output. Without one, the first that has two values."""
    outputs = [*given_outputs, *filter(names.is_output, free)][:5]
    others = [name for name in free if name and name not in outputs and not names.has(name, _NO_OUTCOME)][
        -200:
    ]
    texts = {
        name: [t.lower() for t in as_text(sample[name][:300]).to_pylist()] for name in (*outputs, *others)
    }
    amounts = {name: _amounts(sample[name][:300], texts[name]) for name in texts}

    def distance(name: str, output: str) -> float:
        own, other = amounts[name], amounts[output]
        if own is None or other is None:
            return float(np.mean(np.array(texts[name]) != np.array(texts[output])))
        if other.min() >= 0 and other.max() <= 1 and len(set(texts[name])) != 2:
            return 1.0
        return float(np.abs(own - other).mean() / (np.ptp(own) + np.ptp(other) or 1))

    def rank(name: str) -> tuple[float, bool]:
        return min([0.99, *(distance(name, output) for output in outputs)]), len(set(texts[name])) != 2

    return min(others, key=rank, default=None)
