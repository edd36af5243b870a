"""The frozen result of an evaluation, and its JSON. docs/result.md describes each field.

Stored results must open in every later release: add fields with defaults, and rename or remove none.
"""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from evalreport.codec import decode, encode
from evalreport.common.errors import InputError

SCHEMA_VERSION = 1
Verdict = Literal["better", "worse", "unclear"]
Severity = Literal["problem", "warning", "note"]
Status = Literal["pass", "fail", "undefined", "skipped"]
Number = float | None


class NewerResultError(InputError):
    """A later release wrote the result."""


@dataclass(frozen=True)
class Measure:
    value: Number = None
    low: Number = None
    high: Number = None
    se: Number = None
    baseline: Number = None
    verdict: Verdict | None = None
    reason: str | None = None
    hindsight_baseline: Number = None
    hindsight_verdict: Verdict | None = None


@dataclass(frozen=True)
class Bin:
    rows: int
    mean_predicted: float
    observed_rate: float
    low: Number
    high: Number
    off: bool = False
    reason: str | None = None


@dataclass(frozen=True)
class Threshold:
    threshold: Number
    flagged_share: float
    accuracy: Number
    precision: Number = None
    recall: Number = None
    specificity: Number = None
    f1: Number = None
    tp: Number = None
    fp: Number = None
    fn: Number = None
    tn: Number = None
    net_benefit: Number = None
    reason: str | None = None


@dataclass(frozen=True)
class Top:
    asked: str
    rows: float
    precision: float
    low: Number
    high: Number
    recall: Number
    lift: Number
    reason: str | None = None


@dataclass(frozen=True)
class ClassScores:
    name: str
    support: float
    predicted: float
    precision: Number
    recall: Number
    f1: Number
    intervals: dict[str, tuple[Number, ...]]
    reason: str | None = None


@dataclass(frozen=True)
class Confused:
    actual: str
    predicted: str
    rows: float


@dataclass(frozen=True)
class Choice:
    """What acting at one threshold earns."""

    cost: float
    threshold: Number
    flagged_share: float
    net_value: float
    reason: str | None = None


@dataclass(frozen=True)
class Decision:
    cost: float
    value: float
    threshold: Number
    flagged_share: Number
    net_value: Number
    low: Number
    high: Number
    net_value_flag_all: float
    gain_low: Number = None
    gain_high: Number = None
    other_costs: tuple[Choice, ...] = ()
    best_observed: Choice | None = None
    cross_fitted_value: Number = None
    reason: str | None = None


@dataclass(frozen=True)
class BrierParts:
    miscalibration: float
    discrimination: float
    uncertainty: float


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    kind: Literal["value", "range", "other", "missing"]
    rows: int
    events: int
    metrics: dict[str, Measure]
    tested: bool = False
    weak: bool = False
    weakness: str | None = None


@dataclass(frozen=True)
class Period:
    period: str
    rows: int
    events: int
    mean_predicted: Number
    observed_rate: Number
    low: Number
    high: Number
    metrics: dict[str, Measure]
    brier_parts: BrierParts | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Curve:
    """Exact counts above a few hundred thresholds, lowest first. For multiclass, `tp` is right answers."""

    threshold: tuple[float, ...]
    tp: tuple[float, ...]
    fp: tuple[float, ...]
    positives: float
    negatives: float


@dataclass(frozen=True)
class Histogram:
    """Weight between edges. `counts` has a row per outcome (negative first), or per step of `y_edges`."""

    edges: tuple[float, ...]
    counts: tuple[tuple[float, ...], ...]
    y_edges: tuple[float, ...] = ()


@dataclass(frozen=True)
class ErrorQuantile:
    share: float
    within: float


@dataclass(frozen=True)
class ModelResult:
    name: str
    score_kind: str
    metrics: dict[str, Measure]
    mean_predicted: Number = None
    calibration: tuple[Bin, ...] = ()
    calibration_gap: Measure | None = None
    brier_parts: BrierParts | None = None
    thresholds: tuple[Threshold, ...] = ()
    top: tuple[Top, ...] = ()
    classes: tuple[ClassScores, ...] = ()
    confusion: tuple[Confused, ...] = ()
    decision: Decision | None = None
    curve: Curve | None = None
    histograms: dict[str, Histogram] = field(default_factory=dict)
    error_quantiles: tuple[ErrorQuantile, ...] = ()
    worst_rows_share: Number = None
    clipped_rows: int = 0
    slices: tuple[Slice, ...] = ()
    periods: tuple[Period, ...] = ()


@dataclass(frozen=True)
class Difference:
    """A model minus a reference: another model on the same rows, or a model of an earlier run."""

    model: str
    reference: str
    metric: str
    difference: Number = None
    low: Number = None
    high: Number = None
    p_value: Number = None
    verdict: Verdict | None = None
    reference_value: Number = None
    reason: str | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    text: str
    next_step: str
    section: str
    model: str | None = None


@dataclass(frozen=True)
class Gate:
    rule: str
    model: str | None
    status: Status
    observed: Number
    target: Number
    reason: str


@dataclass(frozen=True)
class PastRun:
    created: str
    source: str
    rows: int
    passed: bool
    headline: dict[str, Measure]


@dataclass(frozen=True)
class Data:
    source: str
    sha256: str | None
    rows: int
    rows_dropped: int
    label: str
    positive: str | None
    classes: tuple[str, ...]
    class_weights: tuple[float, ...]
    weight: float
    effective_rows: float
    events: int
    outcome: Measure
    outcome_sd: Number = None
    clusters: int | None = None
    period: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def dropped_share(self) -> float:
        return self.rows_dropped / (self.rows + self.rows_dropped)


@dataclass(frozen=True)
class Run:
    id: str
    created: str
    version: str
    engine: str
    level: float
    options: dict[str, Any]
    error_bounds: dict[str, float] = field(default_factory=dict)
    sequence: int = 0


@dataclass(frozen=True)
class Result:
    schema_version: int
    task: Literal["binary", "multiclass", "regression"]
    title: str
    data: Data
    models: tuple[ModelResult, ...]
    run: Run
    comparisons: tuple[Difference, ...] = ()
    findings: tuple[Finding, ...] = ()
    gates: tuple[Gate, ...] = ()
    previous: PastRun | None = None
    changes: tuple[Difference, ...] = ()
    history: tuple[PastRun, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The result as plain dictionaries and lists, exactly as in its JSON."""
        return {f.name: encode(getattr(self, f.name)) for f in fields(Result)}

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a result written by this or any earlier release."""
        try:
            stored = json.loads(Path(path).read_text("utf-8-sig"))
            version = stored.get("schema_version") if isinstance(stored, dict) else None
            if not isinstance(version, int):
                raise ValueError("it has no schema_version")
            if version <= SCHEMA_VERSION:
                result = decode(stored, Result, "result")
                _check_complete(result)
                return cls(**vars(result))
        except OSError as error:
            raise InputError(f"Cannot read the result {path}: {error.strerror}. Check the path.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged or is not an evalreport result: {error}. "
                "Build it again with -o NAME.json."
            ) from None
        raise NewerResultError(
            f"{path} has the newer schema_version {version}. Upgrade evalreport to read it."
        )


def _check_complete(result: Result) -> None:
    needed = "mae" if result.task == "regression" else "roc_auc"
    if not (result.models and result.data.rows and result.data.weight and 0.5 <= result.run.level < 1):
        raise ValueError("it lacks models, rows or a level")
    for model in result.models:
        if needed not in model.metrics or (result.task == "binary" and not model.thresholds):
            raise ValueError(f"the model {model.name!r} lacks metrics or thresholds")


def failed_gates(result: Result) -> list[Gate]:
    return [gate for gate in result.gates if gate.status in ("fail", "undefined")]


def as_json(result: Result) -> bytes:
    text = json.dumps(result.to_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode("utf-8", "backslashreplace")
