"""A result's figures as tidy DataFrames, one for each section and for each list of the JSON."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from evalreport import storage
from evalreport.common import names
from evalreport.common.errors import require_among
from evalreport.result import Result

if TYPE_CHECKING:
    import pandas

Record = dict[str, Any]

_OF_THE_RUN = ("comparisons", "changes", "findings", "checks", "gates", "warn", "answers", "leaderboard")
_LISTS_OF_A_MODEL = (
    "calibration", "smooth_calibration", "thresholds", "top", "classes", "error_quantiles", "lorenz",
    "double_lift", "slices", "periods", "samples", "targets", "segments", "quantiles", "horizons", "tags",
    "cutoffs",
)  # fmt: skip
# The sections whose table has another name.
_OF_A_SECTION = {
    "summary": "answers",
    "ranking": "top",
    "errors": "error_quantiles",
    "lift": "lorenz",
    "comparison": "comparisons",
}
# A slice's or a period's own keys, renamed where its metrics have the same.
_BESIDE_METRICS = {
    "value": "slice",
    "low": "observed_low",
    "high": "observed_high",
    "reason": "observed_reason",
}


def _figures(record: Record | None) -> list[Record]:
    """One row, without the lists that a chart is drawn from."""
    return [{key: value for key, value in record.items() if not isinstance(value, list)}] if record else []


def _confusion(model: Record, run: Record) -> list[Record]:
    """For two classes, it is that of the operating threshold."""
    if model["confusion"] or not (run["data"]["positive"] and model["thresholds"]):
        return list(model["confusion"])
    (no, yes), counts = run["data"]["classes"], model["thresholds"][0]
    cells = {"tn": (no, no), "fp": (no, yes), "fn": (yes, no), "tp": (yes, yes)}
    return [
        {"actual": actual, "predicted": said, "rows": counts[key]} for key, (actual, said) in cells.items()
    ]


def _groups(model: Record, run: Record) -> Iterator[Record]:
    for column in model["fairness"]:
        yield from ({"column": column["column"]} | group for group in column["groups"])


def _stability(model: Record, run: Record) -> Iterator[Record]:
    if found := model["stability"]:
        yield from (row | {key: found[key] for key in ("psi", "noise", "shifted")} for row in found["bins"])


def _history(model: Record, run: Record) -> Iterator[Record]:
    for past in run["history"]:
        own = {key: past[key].get(model["name"]) for key in ("headline", "calibration", "psi")}
        yield {key: value for key, value in (past | own).items() if value is not None or key not in own}


_OF_A_MODEL: dict[str, Callable[[Record, Record], Iterable[Record]]] = {
    "metrics": lambda model, _: [{"metrics": model["metrics"]}],
    "confusion": _confusion,
    "groups": _groups,
    "costs": lambda model, _: _figures(model["decision"]),
    "recalibration": lambda model, _: _figures(model["recalibration"]),
    "pending": lambda model, _: _figures(model["expected"]),
    "stability": _stability,
    "folds": lambda model, _: [piece for piece in model["slices"] if names.is_fold(piece["column"])],
    "history": _history,
}
TABLES = (*_OF_A_MODEL, *_LISTS_OF_A_MODEL, *_OF_THE_RUN, *_OF_A_SECTION)


def table(result: Result, name: str) -> "pandas.DataFrame":
    """Nested records become columns such as `observed_low`."""
    import pandas

    require_among(name, TABLES, "table", most=50)
    name, run = _OF_A_SECTION.get(name, name), storage.as_dict(result)
    if name in _OF_THE_RUN:
        return pandas.DataFrame(run[name])
    rows = []
    for model in run["models"]:
        records = _OF_A_MODEL[name](model, run) if name in _OF_A_MODEL else model[name]
        rows += [{"model": model["name"]} | row for record in records for row in _by_metric(record)]
    return pandas.json_normalize(rows, sep="_")


def _by_metric(record: Record) -> Iterator[Record]:
    if "metrics" not in record:
        yield record
        return
    own = {_BESIDE_METRICS.get(key, key): value for key, value in record.items() if key != "metrics"}
    for key, measure in record["metrics"].items():
        yield own | {"metric": key} | measure
