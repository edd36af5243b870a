"""Where is a model weak? Each slice is tested against the other slices of its column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport import wording
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span, drop_matters, holm, pooled
from evalreport.metrics import EVENTS_FOR_A_VERDICT, METRICS, Metric, headline
from evalreport.reading.slicing import Kind
from evalreport.result import Finding, Slice
from evalreport.wording import named

WEAK_BY = 0.05
CALIBRATION_FACTOR = 1.25


@dataclass(frozen=True)
class Piece:
    column: str
    value: str
    kind: Kind
    measured: Measured


@dataclass(frozen=True)
class _Test:
    piece: int
    p_value: float
    matters: bool
    evidence: str


def testable(measured: Measured, index: int, metric: Metric, level: float) -> tuple[Span, float] | None:
    """A subset's score and how much it counts when pooled, if it has enough events to be judged."""
    span, rows = Span.of(measured.models[index].metrics[metric.key], level), measured.outcomes.effective
    if span is None or measured.outcomes.events < EVENTS_FOR_A_VERDICT:
        return None
    # What limits a classifier's score is the rows outside the largest class.
    return span, float(rows.sum() - rows.max() * (len(rows) > 1))


def _is_further_off(own: float, rest: float) -> bool:
    """For a ratio whose ideal is 1."""

    def factor(ratio: float) -> float:
        return max(ratio, 1 / max(ratio, 1e-9))

    return (
        factor(own) > max(CALIBRATION_FACTOR, factor(rest))
        and factor(own / (rest or 1e-9)) > CALIBRATION_FACTOR
    )


def _against_the_rest(setup: Setup, index: int, pieces: Sequence[Piece], metric: Metric) -> Iterator[_Test]:
    scores = {at: s for at, p in enumerate(pieces) if (s := testable(p.measured, index, metric, setup.level))}
    baselines = {at: pieces[at].measured.models[index].metrics[metric.key].baseline or 0 for at in scores}
    for at, (own, _) in scores.items():
        others = [other for other in scores if other != at and pieces[other].column == pieces[at].column]
        if not others:
            continue
        rest = pooled([scores[other] for other in others])
        if not metric.sign:
            matters = _is_further_off(own.value, rest.value)
        else:
            matters = drop_matters(metric, own.value, rest.value, WEAK_BY)
        if metric.in_units:
            # Larger amounts have larger errors, so the error must also be larger beside its own baseline.
            rest_baseline = pooled([(Span(baselines[other]), scores[other][1]) for other in others]).value
            matters &= own.value * rest_baseline >= 1.1 * rest.value * baselines[at]
        evidence = f"{metric.inline} {metric.show(own.value)} against {metric.show(rest.value)} in the rest"
        if not metric.sign:
            evidence = (
                f"{100 * own.value:,.0f} positives per 100 predicted, "
                f"against {100 * rest.value:,.0f} in the rest"
            )
        yield _Test(at, (own - rest).p_value, matters, evidence)


def _against_a_constant(setup: Setup, index: int, pieces: Sequence[Piece], metric: Metric) -> Iterator[_Test]:
    """A small error is still a weakness where a constant would have a smaller one."""
    for at, piece in enumerate(pieces):
        baseline = piece.measured.models[index].metrics[metric.key].baseline
        if baseline and (score := testable(piece.measured, index, metric, setup.level)):
            own = score[0]
            evidence = (
                f"{metric.inline} {metric.show(own.value)} against "
                f"{metric.show(baseline)} for a constant guess"
            )
            yield _Test(
                at,
                (own - Span(baseline)).p_value,
                drop_matters(metric, own.value, baseline, WEAK_BY),
                evidence,
            )


def review(
    setup: Setup, index: int, overall: Measured, pieces: Sequence[Piece]
) -> tuple[tuple[Slice, ...], list[Finding]]:
    whole = overall.models[index].metrics
    keys = [
        headline(whole).key,
        *{"binary": ["observed_expected"], "multiclass": ["balanced_accuracy"]}.get(setup.task, []),
    ]
    tests = [
        test for key in dict.fromkeys(keys) for test in _against_the_rest(setup, index, pieces, METRICS[key])
    ]
    if setup.task == "regression":
        # Only one side counts, so the many slices that beat a constant must not use up Holm's steps.
        tests += [
            t if t.matters else replace(t, p_value=1)
            for t in _against_a_constant(setup, index, pieces, METRICS["mae"])
        ]
    weak: dict[int, _Test] = {}
    for test, significant in zip(tests, holm([test.p_value for test in tests], setup.alpha), strict=True):
        if significant and test.matters:
            weak.setdefault(test.piece, test)
    slices = tuple(
        Slice(p.column, p.value, p.kind, p.measured.outcomes.observations, p.measured.outcomes.events,
              p.measured.models[index].metrics, at in weak, weak[at].evidence if at in weak else None)
        for at, p in enumerate(pieces)
    )  # fmt: skip
    if not weak:
        return slices, []
    worst = sorted(weak.values(), key=lambda test: test.p_value)
    places = [f"{pieces[test.piece].column} {named(pieces[test.piece].value)}" for test in worst]
    others = f" It is also weak for {wording.series(places[1:], 3)}." if places[1:] else ""
    finding = Finding(
        "weak_slice", "warning", f"The model is weak for {places[0]}: {worst[0].evidence}.{others}",
        "Check the data and features for those rows, or keep them out of automatic decisions.", "slices",
        setup.models[index].name,
    )  # fmt: skip
    return slices, [finding]
