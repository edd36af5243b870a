"""Snapshots of what the report says. CONTRIBUTING.md tells how to update them."""

import re

import numpy as np
import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from evalreport import Report, __version__, evaluate
from tests.support import KINDS, TABLES

GATES = {
    "binary": ["roc_auc not worse than previous", "log_loss < baseline + 0.5"],
    "multiclass": ["accuracy not worse than previous", "rows >= 1000"],
    "regression": ["mae not worse than previous", "r2.low > 0"],
}
TWO_MODELS = {
    "binary": {"score": ["p", "other"], "cost": 1, "value": 4},
    "multiclass": {"score": ["prob_{class}", "other_{class}"]},
    "regression": {"prediction": ["pred", "other"]},
}


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture
def text_snapshot(snapshot):
    return snapshot.use_extension(TextFile)


@pytest.fixture(autouse=True)
def fixed_time(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")


@pytest.fixture(autouse=True)
def blank_charts(monkeypatch):
    """Only their captions are compared, and drawing takes most of a report's time."""
    monkeypatch.setattr("evalreport.report.charts.draw", lambda *_: b"")


def prose(result):
    """The report's headings, sentences and captions, and the table rows that hold a phrase."""
    text = Report(result).to_markdown()
    text = re.sub(r"(?ms)^::: \{.content-visible.*?^:::\n\n|^:::[^\n]*\n|^\[\w+\]: data:[^\n]*\n\n", "", text)
    text = re.sub(r"!\[(.*?)\]\[\w+\]\S*", r"Figure: \1.", text)
    text = text.replace("\\", "").replace(f"evalreport {__version__}", "evalreport VERSION")
    phrase = re.compile(r"[A-Za-z]+ [a-z]+ [a-z]+|\*\*")
    lines = [line for line in text.splitlines() if line]
    return "".join(f"{line}\n" for line in lines if not line.startswith("|") or phrase.search(line))


def with_two_models(task, seed):
    table = TABLES[task](3000, seed)
    for column in table.filter(like="prob_"):
        table[column.replace("prob_", "other_")] = 0.6 * table[column] + 0.1
    return table


@pytest.mark.parametrize("task", TABLES)
def test_one_model(task, text_snapshot):
    assert prose(evaluate(TABLES[task](1000))) == text_snapshot


@pytest.mark.parametrize("task", TABLES)
def test_two_healthy_models(task, text_snapshot):
    options = TWO_MODELS[task] | {"by": "region", "date": "day", "history": "runs", "gate": GATES[task]}
    evaluate(with_two_models(task, seed=0), **options)
    assert prose(evaluate(with_two_models(task, seed=1), **options)) == text_snapshot


@pytest.mark.parametrize("task", TABLES)
def test_a_model_that_broke(task, text_snapshot):
    options = {"by": "region", "date": "day", "history": "runs", "gate": GATES[task]}
    evaluate(TABLES[task](3000), **options)
    table = TABLES[task](3000, seed=1)
    outputs = table.filter(regex="^(p|pred|prob_.*)$").columns
    broken = (table.region == "C") | (table.day >= "2024-05")
    table.loc[broken, outputs] = np.roll(table.loc[broken, outputs].to_numpy(), 1, axis=0)
    table.loc[:9, outputs] = np.nan
    assert prose(evaluate(table, **options)) == text_snapshot


@pytest.mark.parametrize("kind", KINDS)
def test_each_further_kind(kind, text_snapshot):
    make, options = KINDS[kind]
    options = options | {"by": "region", "date": "day", "period": "quarter", "history": "runs"}
    evaluate(make(seed=1), **options)
    assert prose(evaluate(make(), **options)) == text_snapshot
