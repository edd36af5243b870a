"""When a run was made, and what makes it the same run as another."""

import datetime as dt
import hashlib
import json
import os

from evalreport.common.errors import InputError
from evalreport.result import Result

# These change where a result goes and how it is judged, but none of its measurements.
_NOT_MEASURING = ("predictions", "output", "template", "title", "gate", "previous", "history", "engine")
# Naming a column that would have been inferred changes nothing.
_INFERRED = ("label", "positive", "task", "score")


def created() -> str:
    """Now, or the moment that SOURCE_DATE_EPOCH fixes."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = dt.datetime.fromtimestamp(int(fixed), dt.UTC) if fixed else dt.datetime.now(dt.UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {fixed!r}. Correct or unset it."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def run_id(result: Result) -> str:
    """The same for the same input and options. A table without a file is known by what was measured."""
    options = {
        name: value for name, value in result.run.options.items() if name not in _NOT_MEASURING + _INFERRED
    }
    scores = [f"{measure.value or 0:.9g}" for model in result.models for measure in model.metrics.values()]
    content = result.data.sha256 or [result.data.rows, *scores]
    names = [result.data.label, result.data.positive, *(model.name for model in result.models)]
    return hashlib.sha256(json.dumps([content, names, options], sort_keys=True).encode()).hexdigest()[:16]
