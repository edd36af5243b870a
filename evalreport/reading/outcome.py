"""Which column holds the true outcome."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from evalreport.common.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading import classes, numbers
from evalreport.sources import names
from evalreport.sources.cells import Batch, as_text
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

_SURE_WORDS = names.OUTCOME_WORDS - {
    "obs",
    "gold",
    "ground",
}  # these also mark a gold member or a ground floor
_NO_OUTCOME = ("id", "index", "weight", "weights", "count", "date", "fold")


def find_label(source: Source, options: Options, taken: Collection[str]) -> str:
    if options.label:
        return names.require(options.label, source.columns, "--label")
    given = {names.lookup(name, source.columns) for name in (*options.score, *options.prediction)}
    free = [name for name in dict.fromkeys(source.columns) if name not in taken and name not in given]
    if _has_pycaret_answers(source, free):
        free.remove("Label")
    found = _named_as_outcomes(source, free)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"The outcome could be any of {listed(found)}. Choose one with --label.")
    if sum(map(classes.is_number, source.columns)) == len(source.columns):
        raise InputError(
            f"{source.name} has no column names. Add a first line that gives them, such as: label,score"
        )
    likeliest = _likeliest(source.sample, free, [name for name in given if name])
    raise InputError(
        "No column's name marks it as the true outcome. Name it with --label. "
        f"The columns are {listed(source.columns)}."
        + (f" The likeliest is {quoted(likeliest)}." if likeliest else "")
    )


def _values(source: Source, name: str) -> set[str]:
    return {classes.spelling(text).lower() for text in set(as_text(source.sample[name]).to_pylist())}


def _has_pycaret_answers(source: Source, free: Sequence[str]) -> bool:
    """PyCaret 2 appends Label and Score, and its Label is the predicted class."""
    answers = _values(source, "Label") if list(free[-2:]) == ["Label", "Score"] else set()
    return len(answers) > 1 and any(_values(source, name) == answers for name in free[:-2][-200:])


def _named_as_outcomes(source: Source, free: Sequence[str]) -> list[str]:
    found = [name for name in free if names.is_outcome(name)]
    # Beside a label that holds TRUE and FALSE, a column called TRUE has that class's scores.
    held = {value for name in found[:20] for value in _values(source, name) - {name.lower(), "y"}}
    found = [name for name in found if name.lower() not in held]
    found = names.plainest([name for name in found if names.is_plain(name) or names.has(name, _SURE_WORDS)])
    found = [
        name for name in found if names.has(name, names.TRUTH_WORDS) and names.words(name) != ("obs",)
    ] or found
    return found or [name for name in free if names.words(name) in (("actual", "score"), ("true", "score"))]


def _amounts(column: pa.Array, texts: list[str]) -> Array | None:
    if set(texts) <= set(classes.TRUTH):
        return np.array([classes.TRUTH[text] for text in texts], float)
    parsed = numbers.parse(column, ".")
    return np.nan_to_num(parsed.values) if parsed.bad is None and parsed.values.ndim == 1 else None


def _likeliest(sample: Batch, free: Sequence[str], given_outputs: Sequence[str]) -> str | None:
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
