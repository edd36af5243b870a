"""What limits a model's use, in words for a reader who knows no statistics. One cause is one concern."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport.analyses import calibration
from evalreport.analyses.segments import SEGMENTS
from evalreport.common.wording import inline, named, period_name, rough_percent, series
from evalreport.core.page import Page
from evalreport.report.document import Axis, Chart, Series
from evalreport.result import Finding, ModelResult, Severity


@dataclass(frozen=True)
class Concern:
    """`limit` follows the recommendation, and `claim` stands over the evidence. A chart may be named."""

    claim: str
    limit: str
    text: str
    next_step: str
    findings: Sequence[Finding]
    chart: Chart | str | None = None

    @property
    def section(self) -> str:
        """Where the details are."""
        return self.findings[0].section

    @property
    def is_problem(self) -> bool:
        """Whether it is graver than a warning."""
        return any(finding.severity == "problem" for finding in self.findings)

    def as_finding(self) -> Finding:
        """Its first finding, in these words and as grave as the gravest."""
        severity: Severity = "problem" if self.is_problem else "warning"
        return replace(self.findings[0], severity=severity, text=self.text, next_step=self.next_step)


_RETRAIN = "It does worse than it did, so find the cause before relying on it."
_NOT_AT_FACE_VALUE = "Do not take its {numbers} at face value."
_NOT_ITS_RANGES = "Do not rely on the ranges that it gives."
# By a finding's code, and for some its section: the claim, the limit, and the chart that shows it.
_WORDS: dict[str | tuple[str, str], tuple[str, str, str | None]] = {
    "miscalibrated": ("Its {numbers} are off", _NOT_AT_FACE_VALUE, "calibration"),
    ("miscalibrated", "quantiles"): ("Its ranges are off", _NOT_ITS_RANGES, "quantiles"),
    "no_better_than_baseline": (
        "It fails by one measure",
        "By one measure it does no better than {baseline}.",
        None,
    ),
    ("no_better_than_baseline", "calibration"): ("Its {numbers} mislead", _NOT_AT_FACE_VALUE, None),
    ("no_better_than_baseline", "quantiles"): ("Its ranges mislead", _NOT_ITS_RANGES, None),
    "quantiles_cross": ("Its ranges are out of order", _NOT_ITS_RANGES, None),
    "suits_one_loss": ("It suits only one use", "{advice}", None),
    "few_rows_dominate": ("A few misses are very large", "Allow for a few very large misses.", "residuals"),
    "clipped_probabilities": ("It is sure and wrong at times", "Do not take 0% or 100% for certain.", None),
    "weak_horizon": ("It fails further ahead", "{advice}", "horizons"),
    "weak_class": ("It misses most of a class", "Do not rely on it to find every class.", "classes"),
    "never_predicted": ("It never gives some answers", "Do not expect every answer from it.", None),
    "weak_tag": ("It fails on some tags", "{advice}", "tags"),
    "group_gap": ("It treats groups differently", "Review how it treats different groups first.", "groups"),
    "slices_disagree": ("It is weak within groups", "Do not use it to choose within one group.", None),
    ("slices_disagree", "comparison"): (
        "Its lead depends on the group",
        "Its lead does not hold within groups.",
        None,
    ),
    "loses_in_places": ("Another model wins in places", "{advice}", None),
    "ranking_dropped": ("It has got worse", _RETRAIN, "periods"),
    ("ranking_dropped", "history"): ("It has got worse", _RETRAIN, "history"),
    "slow_decline": ("It is slowly getting worse", _RETRAIN, "history"),
    "weak_period": ("It had a bad spell", "It has had a bad spell, which could return.", "periods"),
    "calibration_drift": (
        "It has drifted",
        "Do not take its recent {numbers} at face value.",
        "periods_outcome",
    ),
    "score_shift": ("Its output has shifted", "It now sees other rows than it was built on.", "stability"),
    "overfit": ("It does worse on new rows", "Expect less of it than in training.", "samples"),
    "worse_than_reference": (
        "It does worse than it did",
        "Expect less of it than in development.",
        "samples",
    ),
    "possible_leak": ("It looks too good", "First make sure that it was not shown the answers.", None),
    "unjudged_results": ("Many results were not judged", "Its figures may be too low.", None),
    "few_events": ("The evidence is thin", "Confirm that on more {units} before relying on it.", None),
    "few_clusters": (
        "The evidence is thin",
        "Confirm that on more independent groups of {units} first.",
        None,
    ),
    "dependent_rows": (
        "The evidence is weaker than it looks",
        "The figures are less sure than they look.",
        None,
    ),
    "limit_breached": ("It is past an amber limit", "It is past an amber limit, so keep watch on it.", None),
    "failed_before": ("It failed before", "Its earlier failure has not been accepted.", None),
    "column_shift": ("The mix has changed", "It now sees another mix of {units} than it was built on.", None),
    "own": ("The reviewer raised a point", "Mind the point that the reviewer raised.", None),
}
_OTHER = ("Something needs a look", "First look into the warning below.", None)


def for_a_director(advice: str) -> str:
    """Advice without its sentences about flags, which the analyst finds in the terminal and further down."""
    sentences = re.split(r"(?<=\.) (?=[A-Z-])", advice)
    return " ".join(said for said in sentences if not re.search(r"(^| )(--\w|-o )", said))


def concerns_of(page: Page, model: ModelResult) -> list[Concern]:
    """The model's problems and then its warnings, with those about the data."""
    own = [found for found in page.result.findings if found.model in (None, model.name)]
    findings = [found for found in own if found.severity != "note" or found.code == "suits_one_loss"]
    of_groups = [found for found in findings if found.code in ("weak_slice", "weak_segment")]
    concerns: list[Concern] = []
    for finding in findings:
        if finding.code == "base_rate_shift":
            concerns += _missed_shift(page, model, finding)
        elif finding not in of_groups:
            concerns.append(_concern(page, model, finding))
        elif finding == of_groups[0]:
            concerns.append(_weak_groups(page, model, of_groups))
    return concerns


def _numbers(page: Page, model: ModelResult) -> str:
    return "stated chances" if page.data.classes or model.score_kind == "probability" else "predictions"


def _concern(page: Page, model: ModelResult, finding: Finding) -> Concern:
    claim, limit, chart = _WORDS.get((finding.code, finding.section)) or _WORDS.get(finding.code, _OTHER)
    advice = for_a_director(finding.next_step)
    first, _, rest = advice.partition(". ")
    words = {
        "numbers": _numbers(page, model),
        "units": page.task.words.units,
        "baseline": page.task.words.baseline,
        "advice": f"{first.rstrip('.')}.",
    }
    next_step = rest if limit == "{advice}" else advice
    text = re.sub(r"(?<![\w“-])\d{4}-\d\d(?![\w”-])", lambda month: period_name(month[0]), finding.text)
    return Concern(claim.format(**words), limit.format(**words), text, next_step, [finding], chart)


def _missed_shift(page: Page, model: ModelResult, finding: Finding) -> Iterator[Concern]:
    """That the outcome moves is no limit to a model whose predictions move with it."""
    worst = calibration.worst_period(page, model) if finding.section == "periods" else None
    if worst is None:
        return
    predicted, seen = _levels(page, worst.mean_predicted, worst.observed_rate)
    period = str(page.data.period)
    yield Concern(
        f"It misses the change between {period}s",
        f"Do not rely on its {_numbers(page, model)} for single {period}s.",
        f"For {period_name(worst.period)} it predicted {predicted} on average, "
        f"and the actual figure was {seen}.",
        "Have it recalibrated on recent rows, once their outcomes are all in.",
        [finding],
        "periods_outcome",
    )


def _levels(page: Page, predicted: float | None, seen: float | None) -> list[str]:
    rough = [rough_percent(predicted), rough_percent(seen)]
    exact = [page.show_outcome(predicted), page.show_outcome(seen)]
    if not page.data.classes:
        return list(map(page.money, exact))
    return exact if rough[0] == rough[1] else rough


# --- Weak slices and weak segments, which are the same thing to a reader.


@dataclass(frozen=True)
class _Group:
    name: str
    evidence: str
    levels: tuple[float, float] | None  # predicted and actual, where their gap is the fault
    is_usable: bool = True


def _groups(page: Page, model: ModelResult) -> list[_Group]:
    """A segment inside a weak slice has the same cause, and is left out."""
    headline, groups = page.task.own_headline(model.metrics).key, []
    weak = [piece for piece in model.slices if piece.weak]
    for piece in weak:
        is_off = piece.short_on == "observed_expected" and piece.mean_predicted is not None
        levels = (piece.mean_predicted or 0, piece.observed_rate or 0) if is_off else None
        own = piece.metrics[headline]
        is_usable = own.baseline is None or own.verdict == "better" or is_off
        groups.append(_Group(f"{piece.column} {named(piece.value)}", str(piece.weakness), levels, is_usable))
    for segment in SEGMENTS.of(model):
        if not any(piece.column in segment.columns and named(piece.value) in segment.rule for piece in weak):
            predicted, seen = segment.mean_predicted, segment.observed
            is_off = predicted is not None and abs(seen - predicted) > 0.1 * min(abs(seen), abs(predicted))
            levels = (predicted or 0, seen) if is_off and page.task.mean_outcome.measure else None
            name = segment.rule.replace(" is “", " “").replace(" and ", " with ")
            groups.append(_Group(name, segment.evidence, levels))
    return groups


def _weak_groups(page: Page, model: ModelResult, findings: Sequence[Finding]) -> Concern:
    groups = _groups(page, model)
    over = [group for group in groups if group.levels and group.levels[0] > group.levels[1]]
    under = [group for group in groups if group.levels and group not in over]
    poor = [group for group in groups if not group.levels]
    too_much, too_little = "too much", "too little"
    if page.data.classes:
        too_much, too_little = "too many positives", "too few" if over else "too few positives"

    said = []
    for how, some in ((too_much, over), (too_little, under)):
        if some and some[0].levels:
            predicted, seen = _levels(page, *some[0].levels)
            first = f"{some[0].name} ({predicted} predicted, {seen} actual)"
            said.append(f"It predicts {how} for {series([first, *(group.name for group in some[1:])], 3)}.")
    if poor:
        how = "worse than elsewhere" if poor[0].is_usable else "no better than a guess"
        said.append(f"It does {how} for {poor[0].name} ({inline(poor[0].evidence)}).")
        said += [f"So too for {series([group.name for group in poor[1:]], 3)}."] if poor[1:] else []

    unusable = [group.name for group in groups if not group.is_usable]
    limit = f"Expect less of it for {series([group.name for group in groups], 2)}."
    if unusable:
        limit = f"Do not use it for {series(unusable, 2)}."
    elif not poor:
        where = groups[0].name if len(groups) == 1 else f"{len(groups)} groups, such as {groups[0].name}"
        limit = f"Do not rely on its {_numbers(page, model)} for {where}."
    how_many = "one group" if len(groups) == 1 else f"{len(groups)} groups"
    claim = f"It is {'weak' if poor else 'off'} for {how_many}"
    chart = _predicted_and_actual(page, model, over + under) if over or under else "slices"
    next_step = "Have the data that it gets for them checked."
    return Concern(claim, limit, " ".join(said), next_step, findings, chart)


def _predicted_and_actual(page: Page, model: ModelResult, groups: Sequence[_Group]) -> Chart:
    shown = [(group.name, group.levels) for group in groups[:5] if group.levels]
    predicted, seen = zip(*(levels for _, levels in shown), strict=True)
    places = range(len(shown))
    series = [Series(levels, [at, at]) for at, (_, levels) in enumerate(shown)]
    series += [
        Series(predicted, places, "Predicted", page.number_of(model.name), "dots"),
        Series(seen, places, "Actual", style="dots"),
    ]
    axis = "Share that are positives" if page.data.classes else f"Average {page.data.label}"
    limits = min(0, *predicted, *seen), 1.15 * max(0, *predicted, *seen)
    x = Axis(axis, percent=bool(page.data.classes), limits=limits)
    names = Axis("", names=[", ".join(re.findall("“(.*?)”", name)) or name for name, _ in shown])
    return Chart("Predicted and actual, by group", "", x, names, series, name="weak_groups")
