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
FORMS_OF_PREDICT = frozenset(["pred", "preds", "predict", "predicted", "prediction", "predictions"])
PREDICTION_WORDS = FORMS_OF_PREDICT | {"hat", "forecast", "fitted", "estimate", "scored"}
OUTPUT_WORDS = SCORE_WORDS | PREDICTION_WORDS
_ROLE_WORDS = OUTCOME_WORDS | OUTPUT_WORDS
_FILLER = frozenset(["test", "val", "valid", "value", "values", "model"])
# These say something about an outcome or an output, as in prediction_error, and are not the thing itself.
_ABOUT = frozenset(["error", "err", "resid", "residual", "std", "se", "lower", "upper", "timestamp"])
_LOOKALIKES = (("hat",), ("p", "value"), ("prediction", "id"))
_BEFORE_OWNER = " ‹"
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def owned(name: str, owner: str) -> str:
    """A name for one table's version of a column. The owner is none of its `words`."""
    return f"{name}{_BEFORE_OWNER}{owner}›"


def unowned(name: str) -> str:
    """The column's name in its own table."""
    return name.partition(_BEFORE_OWNER)[0]


def owner_of(name: str) -> str | None:
    """Whose version of a column this is, if `owned` made the name."""
    _, is_owned, owner = name.partition(_BEFORE_OWNER)
    return owner.removesuffix("›") if is_owned else None


@lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    """The words and numbers of a name, in lower case, whatever joins them."""
    name = unowned(name)
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", name))
    runs = re.findall(r"\d+|[^\W\d_]+", spaced.casefold())
    return tuple(word for run in runs for word in _split_compound(run))


def _split_compound(run: str) -> list[str]:
    """Part two known words that are written as one, such as "ytrue" and "groundtruth"."""
    if len(run) < 24 and run != "pclass":
        for at in range(1, len(run)):
            if run[:at] in _ROLE_WORDS and run[at:] in _ROLE_WORDS:
                return [run[:at], run[at:]]
    return [run]


def has(name: str, vocabulary: Iterable[str]) -> bool:
    """Whether any word of the name is in the vocabulary."""
    return not set(words(name)).isdisjoint(vocabulary)


def is_output(name: str) -> bool:
    """Whether the name is one for a model's output."""
    if has(name, PROBABILITY_WORDS - {"p"}):
        return True
    is_other = has(name, _ABOUT) or words(name) in _LOOKALIKES
    return has(name, OUTPUT_WORDS) and not is_other


def is_outcome(name: str) -> bool:
    """Whether the name is one for the true outcome."""
    return has(name, OUTCOME_WORDS) and not has(name, OUTPUT_WORDS | _ABOUT)


def is_fold(name: str) -> bool:
    """Whether the name is one for the fold of a cross-validation."""
    return has(name, ("fold", "folds", "kfold", "resample")) and not has(name, OUTPUT_WORDS)


def is_plain(name: str) -> bool:
    """Whether the name is made only of known words."""
    return set(words(name)) <= _ROLE_WORDS | _FILLER


def plainest(names: Sequence[str]) -> list[str]:
    """Prefer names made only of known words: `score` is a model's output before `credit_score` is."""
    return [name for name in names if is_plain(name)] or list(names)


def _spelling(name: str) -> str:
    """Without case and separators. A leading minus is a sign, and stays."""
    return re.sub(r"[\s_.]|(?<!^)-", "", unicodedata.normalize("NFKC", name).casefold().strip())


def lookup(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case and separators alone."""
    if name in columns:
        return name
    spelling = _spelling(name)
    alike = {column for column in columns if _spelling(column) == spelling}
    if spelling and len(alike) == 1:
        return alike.pop()
    return None


def require(name: str, columns: Sequence[str], flag: str) -> str:
    """Like `lookup`, but refuse a name that no column has."""
    found = lookup(name, columns)
    negated = re.fullmatch(r"\s*1?\s*[-−](.+)", name)
    if found is None and negated and lookup(negated[1], columns):
        raise InputError(
            f"{flag} takes a column's name, and cannot compute {quoted(name)}. "
            "Add a column that holds the reversed values, and name that."
        )
    if found is None:
        raise InputError(
            f"{flag}: there is no column {quoted(name)}.{did_you_mean(name, columns)} "
            f"The columns are {listed(columns)}."
        )
    return found
