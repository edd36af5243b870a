"""However many cores do the work, the result is the same to the last bit."""

import pytest

from evalreport import evaluate
from evalreport.stats import merging
from tests.support import binary


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_the_number_of_threads_changes_no_figure(engine, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    binary(300_000).to_csv("p.csv", index=False)
    results = []
    for workers in (1, 7):
        monkeypatch.setattr(merging, "WORKERS", workers)
        results.append(
            evaluate("p.csv", score=["p", "other"], by="region", weight="w", engine=engine).to_dict()
        )
    assert results[0] == results[1]
