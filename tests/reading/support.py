import re
import shlex

import pandas as pd
import pytest

from evalreport import InputError, evaluate


def from_csv(columns, **options):
    pd.DataFrame(columns).to_csv("p.csv", index=False)
    return evaluate("p.csv", **options)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        evaluate(source, **options)
    return str(caught.value)


def advised(message):
    """The flags that end a message, as keywords."""
    words = shlex.split(re.search(r": (--[a-z-]+[ =].*)$", message)[1])
    return {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}


def notes(result):
    return " ".join(result.data.notes)
