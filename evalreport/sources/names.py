"""What column names say about their contents."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from evalreport.common.errors import InputError, did_you_mean, listed, quoted

TRUTH_WORDS = frozenset(["true", "truth", "actual", "actuals", "obs", "observed", "gold", "ground"])
CLASS_WORDS = frozenset(["label", "labels", "class"])
OUTCOME_WORDS = TRUTH_WORDS | CLASS_WORDS | {"y", "outcome", "target", "targets"}
PROBABILITY_WORDS = frozenset(["p", "prob", "probs", "proba", "probas", "probability", "probabilities"])
CONFIDENCE_WORDS = frozenset(["confidence", "conf"])
LOGIT_WORDS = frozenset(["logit", "logits"])
SCORE_WORDS = PROBABILITY_WORDS | CONFIDENCE_WORDS | LOGIT_WORDS | {"score", "scores"}
PREDICTION_WORDS = frozenset(
    [
        "pred",
        "preds",
        "predict",
        "predicted",
        "prediction",
        "predictions",
        "hat",
        "forecast",
        "fitted",
        "estimate",
        "scored",
    ]
)
OUTPUT_WORDS = SCORE_WORDS | PREDICTION_WORDS
_FILLER = frozenset(["test", "val", "valid", "value", "values", "model"])
# These say something about an outcome or an output, as in prediction_error, and are not the thing itself.
_ABOUT = frozenset(["error", "err", "resid", "residual", "std", "se", "lower", "upper", "timestamp"])


@lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    found: list[str] = []
    for word in re.findall(r"\d+|[^\W\d_]+", spaced.casefold()):
        joined = (n for n in range(1, len(word)) if {word[:n], word[n:]} <= OUTCOME_WORDS | OUTPUT_WORDS)
        at = next(joined, 0) if len(word) < 24 and word != "pclass" else 0  # "ytrue", "groundtruth"
        found += [word[:at], word[at:]] if at else [word]
    return tuple(found)


def has(name: str, vocabulary: Iterable[str]) -> bool:
    return not set(words(name)).isdisjoint(vocabulary)


def is_output(name: str) -> bool:
    if has(name, PROBABILITY_WORDS - {"p"}):
        return True
    is_other = has(name, _ABOUT) or words(name) in (("hat",), ("p", "value"), ("prediction", "id"))
    return has(name, OUTPUT_WORDS) and not is_other


def is_outcome(name: str) -> bool:
    return has(name, OUTCOME_WORDS) and not has(name, OUTPUT_WORDS | _ABOUT)


def plainest(names: Sequence[str]) -> list[str]:
    """Prefer names made only of known words: `score` is a model's output before `credit_score` is."""
    return [name for name in names if is_plain(name)] or list(names)


def is_plain(name: str) -> bool:
    return set(words(name)) <= OUTCOME_WORDS | OUTPUT_WORDS | _FILLER


def _spelling(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFKC", name).casefold())


def lookup(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case and separators alone."""
    if name in columns:
        return name
    alike = {column for column in columns if _spelling(column) == _spelling(name) != ""}
    return alike.pop() if len(alike) == 1 else None


def require(name: str, columns: Sequence[str], flag: str) -> str:
    if (found := lookup(name, columns)) is None:
        raise InputError(
            f"{flag}: there is no column {quoted(name)}.{did_you_mean(name, columns)} "
            f"The columns are {listed(columns)}."
        )
    return found
