"""The frozen result of an evaluation. docs/result.md describes each field.

Stored results must open in every later release: add fields with defaults, and rename or remove none.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar, get_args

from evalreport.common import wording

SCHEMA_VERSION = 1
Verdict = Literal["better", "worse", "unclear"]
Severity = Literal["problem", "warning", "note"]
Status = Literal["pass", "fail", "undefined", "skipped"]
FAILING = ("fail", "undefined")  # what could not be measured has not passed
Conclusion = Literal["better", "worse", "same", "unclear"]
CheckStatus = Literal["pass", "fail", "allowed", "skipped"]
ReferenceRole = Literal["pinned", "previous", "last passed", "last sound", "accepted"]
Stance = Literal["use", "limited", "cannot_judge", "do_not_use"]  # the best first
AnswerTone = Literal["good", "mixed", "bad", "unknown"]
Number = float | None
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Measure:
    """A value with its interval and its verdict against the baseline, or the reason that it has none."""

    value: Number = None
    low: Number = None
    high: Number = None
    se: Number = None
    baseline: Number = None
    verdict: Verdict | None = None
    reason: str | None = None
    hindsight_baseline: Number = None
    hindsight_verdict: Verdict | None = None

    def __format__(self, spec: str) -> str:
        """The value with its interval. A format such as `.1%` applies to each of the three numbers."""
        if self.value is None:
            return f"{wording.UNDEFINED} ({self.reason})" if self.reason else wording.UNDEFINED
        usual = wording.decimal if abs(self.value) < 10 else wording.amount
        value, *ends = (
            format(number, spec) if spec else usual(number)
            for number in (self.value, self.low, self.high)
            if number is not None
        )
        return f"{value} ({ends[0]} to {ends[1]})" if len(ends) == 2 else value

    def __str__(self) -> str:
        return format(self)


@dataclass(frozen=True)
class Bin:
    """Rows with similar predictions, and what came of them."""

    rows: int
    mean_predicted: float
    observed_rate: float
    low: Number
    high: Number
    off: bool = False
    reason: str | None = None


@dataclass(frozen=True)
class Threshold:
    """What happens when the rows that one threshold flags are acted on."""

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
class Group:
    """What the operating threshold does to one group."""

    value: str
    rows: int
    flagged_share: Number = None
    recall: Number = None
    false_positive_rate: Number = None
    precision: Number = None
    observed_rate: Number = None
    mean_predicted: Number = None
    intervals: dict[str, tuple[Number, ...]] = field(default_factory=dict)
    reason: str | None = None


@dataclass(frozen=True)
class Fairness:
    """The groups of one column, and how far apart they are."""

    column: str
    groups: tuple[Group, ...]
    selection_ratio: Measure
    recall_gap: Measure
    false_positive_gap: Measure
    # The same gaps between the single numbers that ranges hold. Each `reason` names the two furthest apart.
    single_values: dict[str, Measure] = field(default_factory=dict)


@dataclass(frozen=True)
class BrierParts:
    """Brier score = miscalibration - discrimination + uncertainty."""

    miscalibration: float
    discrimination: float
    uncertainty: float


@dataclass(frozen=True)
class Slice:
    """A model on the rows that share a value, or a range, of one column."""

    column: str
    value: str
    kind: Literal["value", "range", "other", "missing"]
    rows: int
    events: int
    metrics: dict[str, Measure]
    tested: bool = False
    weak: bool = False
    weakness: str | None = None
    looks_alike: str | None = None  # the evidence, if it trails only because its scores vary little
    short_on: str | None = None  # the metric that either evidence is about
    cleared: bool | None = None  # a large weakness is ruled out
    mean_predicted: Number = None
    observed_rate: Number = None
    low: Number = None
    high: Number = None
    flagged_share: Number = None
    grade: int | None = None  # its place on a rating scale, from 1 for the safest
    p_value: Number = None  # on a rating scale: small where more positives came than were predicted


@dataclass(frozen=True)
class Period:
    """A model on the rows of one day, week, month, quarter or year."""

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
    psi: Number = None  # against the reference


@dataclass(frozen=True)
class Curve:
    """Counts flagged in steps of five rows or more, lowest first. For multiclass, `tp` is right ones."""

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
class ShareBin:
    """A range of scores, or a predicted class, with its share of each sample."""

    name: str
    reference_share: float
    share: float


@dataclass(frozen=True)
class PeriodShift:
    """How far the model's output in one period, pending rows included, is from that on the reference."""

    period: str
    psi: float
    noise: float
    shifted: bool


@dataclass(frozen=True)
class ColumnStability:
    """How far the mix of one column's slices has moved from that of the reference sample."""

    column: str
    psi: float
    noise: float
    shifted: bool
    bins: tuple[ShareBin, ...]


@dataclass(frozen=True)
class Stability:
    """How far the model's output has moved from that on the reference sample."""

    psi: float
    noise: float  # the PSI that chance alone stays under
    shifted: bool
    bins: tuple[ShareBin, ...]
    of: str = "scores"  # or "predicted classes", or "confidence"
    distributions: Histogram | None = None  # shares, the reference's first
    extreme: ShareBin | None = None  # the reference's highest or lowest hundredth, if its share has moved far
    periods: tuple[PeriodShift, ...] = ()  # oldest first


@dataclass(frozen=True)
class ModelResult:
    """Everything about one model. What does not apply to its task stays empty.

    The fields are what several questions read. What one question adds is a `Part`, which its module declares.
    Each part is an attribute too, such as `model.decision`, and in the JSON it is a key beside the fields.
    """

    name: str
    score_kind: str
    metrics: dict[str, Measure]
    in_percent: bool = False  # the file has its probabilities from 0 to 100
    mean_predicted: Number = None
    calibration: tuple[Bin, ...] = ()
    calibration_gap: Measure | None = None
    brier_parts: BrierParts | None = None
    thresholds: tuple[Threshold, ...] = ()
    curve: Curve | None = None
    histograms: dict[str, Histogram] = field(default_factory=dict)
    slices: tuple[Slice, ...] = ()
    periods: tuple[Period, ...] = ()
    stability: Stability | None = None
    fairness: tuple[Fairness, ...] = ()
    parts: Mapping[str, Any] = field(default_factory=dict)  # by their keys, unless they are empty

    def __getattr__(self, key: str) -> Any:
        if key not in PARTS:
            raise AttributeError(f"A model's result has no {key!r}.")
        return PARTS[key].of(self)


class Part(Generic[T]):
    """A key of each model's result that one question owns. The type in brackets is checked on loading.

    A question declares it once, as in `DECISION = Part[Decision | None]("decision", None)`.
    """

    __orig_class__: Any  # Python keeps the type in brackets here

    def __init__(self, key: str, empty: T) -> None:
        assert key not in PARTS and key not in ModelResult.__annotations__, f"{key} is taken"
        self.key, self.empty = key, empty
        PARTS[key] = self

    @property
    def shape(self) -> Any:
        """The type of its values."""
        return get_args(self.__orig_class__)[0]

    def of(self, model: ModelResult) -> T:
        """What this model has of it."""
        value: T = model.parts.get(self.key, self.empty)
        return value

    def present_in(self: "Part[U | None]", model: ModelResult) -> U:
        """The same, in a section or a finding that only applies to models which have it."""
        value = self.of(model)
        assert value is not None, f"{model.name} has no {self.key}"
        return value

    def into(self, model: ModelResult, value: T) -> ModelResult:
        """The same model, with this value."""
        others = {key: own for key, own in model.parts.items() if key != self.key}
        return replace(model, parts=others if value == self.empty else others | {self.key: value})


PARTS: dict[str, Part[Any]] = {}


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
    conclusion: Conclusion | None = None
    margin: Number = None
    rows_needed: int | None = None
    paired: bool = False
    wins: int | None = None
    losses: int | None = None
    runs: tuple[str, ...] = ()  # the dates of the earlier runs that are the reference, if it is no model

    @property
    def measure(self) -> Measure:
        """The difference with its interval, held against no difference at all."""
        return Measure(self.difference, self.low, self.high, baseline=0.0)

    def withheld(self, reason: str) -> "Difference":
        """The same figures, from which nothing is concluded."""
        return replace(self, verdict=None, conclusion=None, rows_needed=None, reason=reason)


@dataclass(frozen=True)
class Finding:
    """Something that needs attention, and what to do about it."""

    code: str
    severity: Severity
    text: str
    next_step: str
    section: str
    model: str | None = None
    evidence: str | None = None  # the numbers alone, for sentences that cite the finding
    allowed_by: str | None = None  # the option or the gate that says it is expected


@dataclass(frozen=True)
class DataCheck:
    """A line of the checklist. Its code is that of the finding which fails it."""

    code: str
    status: CheckStatus
    reason: str


@dataclass(frozen=True)
class Answer:
    """A row of the first screen."""

    question: str
    answer: str
    tone: AnswerTone
    evidence: str
    model: str | None = None
    descriptive: bool = False  # states a fact and passes no judgement
    section: str | None = None  # that has the details
    measure: Measure | None = None  # the figure that it rests on, with what that is held against
    chart: str | None = None  # the name of the chart that shows it


@dataclass(frozen=True)
class Recommendation:
    """What to do with the preferred model, in the team's own words. `why` follows the text."""

    stance: Stance
    model: str
    text: str
    why: str = ""


@dataclass(frozen=True)
class Standing:
    """A model's place among three or more."""

    model: str
    rank: int
    metric: str
    value: Number
    low: Number
    high: Number
    tied_with_best: bool  # it is not shown to trail the best by enough to matter
    behind: Difference | None = None  # this model minus the best


@dataclass(frozen=True)
class Gate:
    """How one rule fared."""

    rule: str
    model: str | None
    status: Status
    observed: Number
    target: Number
    reason: str


@dataclass(frozen=True)
class Acceptance:
    """Who decided that a run is the reference though it failed these rules, when and why."""

    by: str
    reason: str
    created: str
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class PastRun:
    """A stored run, with the figures of each model that the trend shows."""

    created: str
    source: str
    rows: int
    passed: bool
    headline: dict[str, Measure]
    role: ReferenceRole | None = None  # of the run that this one was compared with
    as_of: str | None = None
    later: bool = False  # stored before this run, but dated after it
    restated: bool = False  # it took the place of an earlier version of its date
    replaced_a_failure: bool = False
    calibration: dict[str, Measure] = field(default_factory=dict)
    outcome: Measure | None = None  # the base rate or mean, or the share of the class that is now the largest
    psi: dict[str, Measure] = field(default_factory=dict)  # with its noise as the baseline
    had_gates: bool | None = None
    failures: tuple[str, ...] = ()  # why any version of it failed, even one that was put right
    acceptances: tuple[Acceptance, ...] = ()


@dataclass(frozen=True)
class Pairing:
    """Sums over buckets of rows, from which a later run on the same rows gets a paired interval."""

    by: Literal["id", "position"]
    starts: bytes  # the first of the 256 hash values in each bucket
    rows: bytes  # this and the rest: a little-endian float32 for each bucket
    outcomes: bytes
    influence: dict[str, dict[str, bytes]]  # by model and metric, in standard errors
    # Where rows have ids: sums of a sign that the id decides, and by model of one that the score decides too.
    ids: bytes = b""
    scores: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Amounts:
    """What kind of amounts a regression has, which decides the metrics that suit it."""

    never_negative: bool
    mostly_zero: bool
    whole: bool
    predictions_positive: bool  # every model's, and the baseline's


@dataclass(frozen=True)
class Data:
    """The rows that were reviewed, and what was assumed about them."""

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
    dropped_weight_share: Number = None
    dropped_class: str | None = None  # the one that lost the largest share
    dropped_class_share: Number = None
    copies: float = 1.0  # over 1 only in stored results, whose repeated rows were no clusters
    rows_filtered: int = 0
    rows_unmatched: int = 0  # outcomes without a prediction
    rows_pending: int = 0
    as_of: str | None = None
    sample: str | None = None  # the split that was reviewed
    reference: str | None = None  # the file or the split that it is held against
    # The reference's rate, class shares or mean, if it is the baseline.
    training_level: tuple[float, ...] = ()
    queries: int | None = None
    grade_range: tuple[float, ...] = ()
    newest: str | None = None  # the latest date of any row, pending or not
    amounts: Amounts | None = None
    stability: tuple[ColumnStability, ...] = ()
    observed: tuple[str, ...] = ()  # the first date of the rows, and the last that is mature

    @property
    def units(self) -> int:
        """How many were sampled: the queries if there are any, and else the rows."""
        return self.queries or self.rows

    @property
    def dropped_share(self) -> float:
        """The share of the rows that lacked a value."""
        return self.rows_dropped / (self.rows + self.rows_pending + self.rows_dropped)


@dataclass(frozen=True)
class Run:
    """How and when the result was made."""

    id: str
    created: str
    version: str
    engine: str
    level: float
    options: dict[str, Any]
    error_bounds: dict[str, float] = field(default_factory=dict)
    sequence: int = 0
    after: tuple[str, ...] = ()  # the latest files in the history when it was stored
    inputs: str | None = None  # a hash of the columns that were scored, and of the partition folders
    cleared: tuple[str, ...] = ()  # why it failed before a rerun could judge it
    acceptances: tuple[Acceptance, ...] = ()


@dataclass(frozen=True)
class OwnMetric:
    """What a report needs to know of a user's own metric, without its function."""

    name: str
    best: Literal["high", "low"] | None  # None if neither the user nor the rows say
    meaning: str
    perfect: Number = None  # its value for predictions that equal the outcomes
    is_total: bool = False  # it doubles when the rows do
    takes_classes: bool = False  # it refuses scores, and is given the predicted classes


@dataclass(frozen=True)
class AddedTable:
    """A user's table, as it is shown."""

    header: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        if not self.header or any(len(row) != len(self.header) for row in (self.numeric, *self.rows)):
            raise ValueError("an added table needs a cell for each of its columns")


@dataclass(frozen=True)
class AddedFigure:
    """A user's figure, in the forms that the formats need."""

    svg: str
    png: bytes


@dataclass(frozen=True)
class AddedImage:
    """A picture that some Markdown shows. Its width is in CSS pixels, and None leaves that to an SVG."""

    kind: Literal["png", "jpeg", "gif", "svg"]
    content: bytes
    width: Number = None


@dataclass(frozen=True)
class Addition:
    """What one call of `report.add` gave, or one cell of a notebook. It has one of the three contents."""

    title: str
    markdown: str | None = None
    table: AddedTable | None = None
    figure: AddedFigure | None = None
    images: dict[str, AddedImage] = field(default_factory=dict)  # by their addresses in the Markdown


@dataclass(frozen=True)
class Result:
    """A whole review, which can be rendered without its data."""

    schema_version: int
    task: str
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
    since_start: tuple[Difference, ...] = ()
    failing_since: str | None = None
    answers: tuple[Answer, ...] = ()
    pairing: Pairing | None = None
    own_metrics: tuple[OwnMetric, ...] = ()
    leaderboard: tuple[Standing, ...] = ()  # the best first
    checks: tuple[DataCheck, ...] = ()
    headline: str | None = None  # the key of the metric that the models were judged by
    recommendation: Recommendation | None = None
    warn: tuple[Gate, ...] = ()
    additions: tuple[Addition, ...] = field(default=(), compare=False)
    # The ids of the sections that a notebook showed, and its own cells. Empty for the standard report.
    layout: tuple[str | Addition, ...] = field(default=(), compare=False)


def failed_gates(result: Result) -> list[Gate]:
    """The gates that failed or could not be measured."""
    return [gate for gate in result.gates if gate.status in FAILING]


def failed_checks(result: Result) -> list[DataCheck]:
    """The data checks that failed, and were not allowed to."""
    return [check for check in result.checks if check.status == "fail"]


def fault(code: str, text: str, next_step: str, model: str | None = None) -> Finding:
    """The finding that fails the data check with this code."""
    return Finding(code, "problem", text, next_step, "checks", model)


def allowed(finding: Finding, by: str) -> Finding:
    """The finding as a note, which says what allowed it."""
    if finding.severity == "note":
        return finding
    text = f"{finding.text} This was allowed by {by}."
    return replace(finding, severity="note", text=text, next_step="", allowed_by=by)


def largest_class(data: Data) -> str:
    """The class with the most weight."""
    return data.classes[data.class_weights.index(max(data.class_weights))]
