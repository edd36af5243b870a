"""The time that results and pages are stamped with."""

import datetime as dt
import os

from evalreport.common.errors import InputError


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
