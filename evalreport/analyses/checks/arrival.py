"""Did all the rows arrive, are they new, and was each of them scored?

- Rows are missing if over 1% of the rows, of the weight or of a class have a blank. They are also missing if
  over 1% of the outcomes that are due have no prediction, or if a run has its reference's rows and outcomes
  with over 1% lost, none gained and no newer date. That last test needs about 150 rows, and --id unless the
  end was cut off.
- The volume has dropped if it is under two thirds of the usual, and the gap is over three times the root of
  the usual number. That number is the reference's, or that of the sound run before it if that is lower. It
  has also dropped if a slice that should have had 30 rows has under 1% of them, and no new value has taken
  its place. So too for classes or tags that had a twentieth of the rows between them. In a table that keeps
  its older rows, it has dropped if the days since the last sound run, or the last seven, have under a third
  of the rows, pending ones included, of the quietest of the like stretches before them.
- The input is stale if it has an earlier run's rows in any order, or no newer date than a sound run. A cohort
  with more outcomes than before needs no newer date. It is also stale if its ids have the very scores of the
  run before, though a table that only grows is sound. And it is stale if its newest row is over two periods
  older than the run needs, or over eight days where the period is a day.
"""

import datetime as dt
import math
from collections import Counter
from collections.abc import Iterator

from evalreport.analyses.checks.values import all_days
from evalreport.analyses.evidence import losses
from evalreport.analyses.gates import rules
from evalreport.analyses.gates.judge import Case, on_data
from evalreport.analyses.history.pairing import Pair
from evalreport.analyses.history.runs import as_of
from evalreport.common.wording import count, counted, named, percent, series
from evalreport.core.analysis import Past
from evalreport.reading.dates import before
from evalreport.reading.slicing import Slicer
from evalreport.reading.values import EPOCH
from evalreport.result import Finding, Result, Slice, allowed, failed_checks, fault
from evalreport.stats.rows import Array

TRACE = 0.01  # the share of the rows that may be missing
LEAST_VOLUME = 2 / 3
ROWS_TO_MISS_A_SLICE = 30
SHARE_TO_MISS_A_CLASS = 0.05
LEAST_NEW_VOLUME = 1 / 3  # which leaves room for holidays, and for rows that come late
DAYS_TO_MISS_NEW_ROWS = 7
_IF_FEWER = "Check the step that writes the rows. If fewer are expected, add --allow volume_dropped."


def rows_missing(case: Case) -> Iterator[Finding | str]:
    """The rows that go missing are seldom a random part. They are the hard ones, and the figures rise."""
    yield from _blanks(case)
    yield from _unscored_outcomes(case)
    yield from _shrunken_test_set(case)


def _blanks(case: Case) -> Iterator[Finding | str]:
    data = case.result.data
    lost = next((loss for loss in losses(data) if loss.share > TRACE), None)
    if lost is None:
        yield f"Only {losses(data)[0]} lacked a value." if data.rows_dropped else "No row lacked a value."
        return
    text, culprit = f"A missing value left out {lost}.", _model_with_the_blanks(case)
    if culprit:
        text = f"Blank outputs left out {lost}, for every model."
    enough = math.ceil(data.dropped_share * 100) / 100
    advice = (
        "Find out why, since gaps that are not random bias every figure. "
        f"If they are expected, add the gate 'dropped_share <= {enough:g}' or --allow rows_missing."
    )
    if not data.label:  # grades have no outcome, and their blanks are mostly the system's own errors
        advice += " If a blank is an error of the system, count it as a failure with --absent-outcome."
    yield _unless_a_gate_allows(case, "dropped_share", "<", fault("rows_missing", text, advice, culprit))


def _model_with_the_blanks(case: Case) -> str | None:
    """The model with the most blank outputs, if it has clearly more of them than another."""
    dropped = case.measurements.ledger.dropped
    blanks = dropped.blank_outputs
    if blanks is None or blanks.max() - blanks.min() < dropped.rows / 4:
        return None
    return case.result.models[int(blanks.argmax())].name


def _unless_a_gate_allows(case: Case, measure: str, direction: str, finding: Finding) -> Finding:
    """A gate on the data that holds says how much of a loss its owner expects."""
    for rule in map(rules.parse, case.measurements.context.options.gate):
        if not isinstance(rule, rules.Limit) or rule.metric != measure or rule.column:
            continue
        if direction in rule.operator and on_data(rule, case).status == "pass":
            return allowed(finding, f"the gate '{rule.text}'")
    return finding


def _unscored_outcomes(case: Case) -> Iterator[Finding | str]:
    left_out = case.measurements.left_out
    # Nothing tells which split an outcome without a prediction is of, so all count against the reviewed one.
    matched = min(left_out.matched, case.result.data.rows) if case.result.data.sample else left_out.matched
    due = matched + left_out.unscored
    if left_out.unscored > TRACE * due:
        share = percent(left_out.unscored / due)
        text = f"{left_out.unscored:,} of the {counted(due, 'outcome')} ({share}) have no prediction."
        advice = (
            "Check whether the scorer skipped them, or spells their ids another way. If they belong to other "
            "runs, give their table the column of --date or --where, or add --allow rows_missing."
        )
        yield fault("rows_missing", text, advice)
    elif due:
        yield f"{matched:,} of the {counted(due, 'outcome')} had a prediction."


def _shrunken_test_set(case: Case) -> Iterator[Finding | str]:
    """The same cases with the same outcomes, of which some are gone and none is new."""
    now, then = case.result, case.reference.run
    if then is None or now.run.options.get("where") != then.run.options.get("where"):
        return
    if now.data.newest and then.data.newest and now.data.newest > then.data.newest:
        return  # the same customers in a later month are other rows
    pair = Pair.of_any(now, then)
    lost = _arrived(then) - _arrived(now)
    if pair and lost > TRACE * _arrived(then) and pair.only_lost_rows(are_clustered=bool(now.data.clusters)):
        text = (
            f"These are the {case.task.words.units} of {case.reference.name}, but {lost:,} of its "
            f"{_arrived(then):,} are missing, and none is new."
        )
        advice = (
            "Find out which were left out. If the test set is meant to be smaller, add --allow rows_missing."
        )
        yield fault("rows_missing", text, advice)


def _arrived(result: Result) -> int:
    return result.data.units + result.data.rows_pending + result.data.rows_dropped


def outcomes_came(case: Case) -> Iterator[Finding | str]:
    """The section on pending rows finds the faults. This says when it could have."""
    options = case.measurements.context.options
    if options.outcomes and options.mature_after and options.absent_outcome is None and case.result.data.rows:
        yield "The newest rows that are due have their outcomes."


def volume_dropped(case: Case) -> Iterator[Finding | str]:
    """Far fewer rows than usual, or a slice that has none at all."""
    earlier = _runs_of_its_kind(case)
    if not earlier:
        return
    # One month that was unusually large must not fail all those after it.
    volume, usual = _volume(case.result), min(map(_volume, earlier))
    text = f"{case.task.words.counted(round(volume))} arrived, where {count(round(usual))} are usual."
    # A count varies by its own root, which matters where there are only dozens.
    if volume < LEAST_VOLUME * usual and usual - volume > 3 * math.sqrt(usual):
        yield _unless_a_gate_allows(case, "rows", ">", fault("volume_dropped", text, _IF_FEWER))
    else:
        yield _dried_up(case, max(earlier, key=lambda run: run.data.newest or "")) or text
    if case.result.data.rows:
        yield from _lost_slices(case, earlier[-1])
        yield from _lost_outcomes(case, earlier[-1])


def _runs_of_its_kind(case: Case) -> list[Result]:
    """The last two sound runs with outcomes, or without if this one has none. The reference comes last."""
    has_outcomes, reference = bool(case.result.data.rows), case.reference
    if has_outcomes and reference.role == "pinned":
        return [reference.run] if reference.run and reference.run.data.rows else []
    runs = [entry.run for entry in reference.timeline.before if not failed_checks(entry.run)]
    runs = [run for run in runs if bool(run.data.rows) == has_outcomes and run is not reference.run]
    if has_outcomes:
        runs = [*runs, reference.run] if reference.run else []
    return runs[-2:]


def _volume(result: Result) -> float:
    """The rows that are judged, with those that sampled negatives stand for. Else those that are pending."""
    options = result.run.options
    if "negative_rate" in options and "weight" not in options and result.data.rows:
        return result.data.weight
    return result.data.units or result.data.rows_pending


def _dried_up(case: Case, then: Result) -> Finding | None:
    """Where a table keeps its older rows, its total hides that next to no new ones came."""
    calendar, dates = case.measurements.context.calendar, (as_of(case.result), as_of(then))
    if not (calendar and then.data.newest) or (calendar.ends_in_a_stray and not dates[0]):
        return None
    found = case.once(all_days)[0]
    days, rows = found.keys[found.keys > 0] + calendar.first_day - 1, found.sums[0, found.keys > 0]
    old = days[days <= _day_number(then.data.newest)]
    if len(old) in (0, len(days)):
        return None
    # A feed that has died leaves no late date, so the time between the two runs counts too.
    elapsed = _day_number(dates[0]) - _day_number(dates[1]) if dates[0] and dates[1] else 0
    gap = int(max(days[-1] - old[-1], elapsed))
    span = max(gap, DAYS_TO_MISS_NEW_ROWS)
    start = int(old[-1]) + gap - span
    new, usual = rows[days > start].sum(), _quietest(days, rows, start, span)
    # Rows that come late fill earlier days, and are new all the same.
    gained = (_arrived(case.result) - _arrived(then)) * span / gap
    if usual < ROWS_TO_MISS_A_SLICE or max(new, gained) >= LEAST_NEW_VOLUME * usual:
        return None
    text = (
        f"The {span:,} days after {EPOCH + dt.timedelta(start)} have {case.task.words.counted(new)}, "
        f"where at least {count(usual)} are usual."
    )
    return fault("volume_dropped", text, _IF_FEWER)


def _quietest(days: Array, rows: Array, end: int, span: int) -> float:
    """The fewest rows in the stretches of this length that lead up to a day, which may include a peak.

    They go back two stretches or five weeks, as far as the table does. A short one alone shows no habit.
    """
    ends = range(end, end - max(2 * span, 35), -span)
    counts = [
        rows[(days > last - span) & (days <= last)].sum() for last in ends if last - days[0] > 0.8 * span
    ]
    return float(min(counts)) if len(counts) > 1 or (counts and span >= 28) else 0.0


def _day_number(date: str) -> int:
    return (dt.date.fromisoformat(date) - EPOCH).days


def _lost_slices(case: Case, then: Result) -> Iterator[Finding]:
    growth = case.result.data.units / then.data.units
    for slicer in case.measurements.context.sliced:
        if not isinstance(slicer, Slicer) or not slicer.knows_every_value:
            continue
        earlier = [piece for piece in then.models[0].slices if piece.column == slicer.column]
        rows = _rows_by_value(case, slicer)
        gone = [
            piece
            for piece in earlier
            if piece.kind == "value" and rows.get(piece.value.casefold(), 0) <= TRACE * piece.rows * growth
        ]
        lost = [piece for piece in gone if piece.rows * growth >= ROWS_TO_MISS_A_SLICE]
        expected = sum(piece.rows for piece in lost) * growth
        if lost and not _gave_way(case, earlier, gone, expected):
            yield _all_but_gone(slicer.column, [piece.value for piece in lost], expected)


def _rows_by_value(case: Case, slicer: Slicer) -> dict[str, float]:
    """The rows with an outcome. A value that was pooled, or whose rows are just too young, has enough."""
    uncounted = [slicer.pooled] if "outcomes" in case.result.run.options else [slicer, slicer.pooled]
    rows = Counter[str]()
    for piece in case.measurements.slices:
        if piece.column == slicer.column:
            rows[piece.value.casefold()] += piece.measured.outcomes.observations
    return {value.casefold(): math.inf for each in filter(None, uncounted) for value, _ in each.names} | rows


def _lost_outcomes(case: Case, then: Result) -> Iterator[Finding]:
    """A mean over the classes or tags rises when the hardest one is lost. Rare ones come and go."""
    shares = {name.casefold(): share for name, share in case.task.outcome_shares(case.result).items()}
    earlier = case.task.outcome_shares(then)
    known = set(map(str.casefold, earlier))
    rows = min(case.result.data.effective_rows, then.data.effective_rows)
    lost = {
        name: share
        for name, share in earlier.items()
        if share * rows >= ROWS_TO_MISS_A_SLICE and shares.get(name.casefold(), 0) <= TRACE * share
    }
    missing, new = sum(lost.values()), sum(share for name, share in shares.items() if name not in known)
    if missing >= SHARE_TO_MISS_A_CLASS and new < missing / 2:
        yield _all_but_gone("the outcome", list(lost), missing * case.result.data.rows)


def _all_but_gone(what: str, values: list[str], expected: float) -> Finding:
    which, rows = series([named(value) for value in values]), round(expected)
    text = f"Few or no reviewed rows have {what} {which}, where about {rows:,} were to be expected."
    advice = "Check the step that writes the rows. If those have ended, add --allow volume_dropped."
    return fault("volume_dropped", text, advice)


def _gave_way(case: Case, earlier: list[Slice], gone: list[Slice], expected_rows: float) -> bool:
    """Whether new values have taken the place of those that are gone, as months and campaigns do."""
    if any(piece.kind == "other" for piece in earlier):  # then a value that seems new may have been pooled
        return 2 * len(gone) > len(earlier)
    known = {piece.value.casefold() for piece in earlier}
    own = [piece for piece in case.measurements.slices if piece.column == earlier[0].column]
    new = [piece for piece in own if piece.kind != "missing" and piece.value.casefold() not in known]
    return sum(piece.measured.outcomes.observations for piece in new) >= expected_rows / 2


# --- Are the rows new? Only a run that says when it is, with --as-of, can be behind the times.

PERIODS_OF_GRACE = 2
_DAYS_IN = {"day": 4, "week": 7, "month": 31, "quarter": 92, "year": 366}  # two days would fail every weekend
_ADVICE = (
    "Check the step that writes the rows. To repeat an earlier run, give its --as-of. "
    "If they are meant to be the same, add --allow stale_input."
)


def stale_input(case: Case) -> Iterator[Finding | str]:
    """One sign is enough, and the others would only repeat it."""
    now, past = case.result, case.measurements.past
    runs = [run for run in (past.pinned, *past.runs.values()) if run and run.task == now.task]
    if not (date := as_of(now)):
        # Leaving the date out must not clear the rows that the last run found stale.
        of_this_file = [run for run in runs[-1:] if _has_the_file_and_size_of(now, run)]
        failures = (check for run in of_this_file for check in failed_checks(run))
        if stale := next((check for check in failures if check.code == "stale_input"), None):
            yield fault("stale_input", stale.reason, _ADVICE)
        return
    earlier = sorted((run for run in runs if (as_of(run) or date) < date), key=lambda run: as_of(run) or "")
    if sign := next(_signs(case, earlier), None):
        yield fault("stale_input", sign, _ADVICE)
    elif earlier:
        yield f"They differ from those of {counted(len(earlier), 'earlier run')}."
    elif now.data.newest and "mature_after" in now.run.options:
        yield f"The newest is dated {now.data.newest}."


def _signs(case: Case, earlier: list[Result]) -> Iterator[str]:
    now, past = case.result, case.measurements.past
    for then in earlier:
        if _has_the_rows_of(now, then, past):
            yield f"These are the rows of the run as of {as_of(then)}."
    earlier = [run for run in earlier if not failed_checks(run)]  # or else a mended file would be stale
    for then in map(past.whole, earlier[-1:]):
        pair = Pair.of_any(now, then)
        if pair and pair.has_old_scores(had_pending_rows=then.data.rows_pending > 0):
            yield f"The ids have the very scores that they had in the run as of {as_of(then)}."
    newest = now.data.newest
    for then in reversed(earlier) if newest else ():
        # A cohort is rightly reviewed again when more of its outcomes have come.
        has_matured = now.data.rows > then.data.rows and now.data.sha256 != then.data.sha256
        if (then.data.newest or "") >= str(newest) and not (then.data.rows_pending and has_matured):
            yield f"No row is dated after {newest}, and the run as of {as_of(then)} already had such rows."
    # A window of one or two dates, such as a monthly snapshot, need not reach its end.
    fills_a_window = "window" in now.run.options and len(now.models[0].periods) > 2
    if newest and now.data.period and (wait := now.run.options.get("mature_after", fills_a_window and "0d")):
        due = before(dt.date.fromisoformat(str(as_of(now))), wait)
        if (due - dt.date.fromisoformat(newest)).days > PERIODS_OF_GRACE * _DAYS_IN[now.data.period]:
            yield f"No row is dated after {newest}, though rows up to {due} should have come and matured."


def _has_the_rows_of(now: Result, then: Result, past: Past) -> bool:
    """Rows that were sorted or saved again are another file, but give the same figures."""
    if (now.data.rows, now.data.rows_pending) != (then.data.rows, then.data.rows_pending):
        return False
    if _is_the_file_of(now, then):
        return True
    figures, old_figures = _figures(now), _figures(then)
    shared = figures.keys() & old_figures.keys()
    if not (shared and all(math.isclose(figures[key], old_figures[key], abs_tol=1e-12) for key in shared)):
        return False
    if any(model.score_kind not in ("pass", "label") for model in now.models):
        return True
    # Passes and predicted classes are only counted, and two fresh samples may well have the same counts.
    pair = Pair.of(now, past.whole(then))
    return pair is not None and pair.has_the_same_errors


def _is_the_file_of(now: Result, then: Result) -> bool:
    """A backfill takes other rows from one file, by --where or by their dates."""
    ours, theirs = ((run.data.sha256, run.run.options.get("where")) for run in (now, then))
    return bool(now.data.sha256) and ours == theirs and then.data.newest in (None, now.data.newest)


def _has_the_file_and_size_of(now: Result, then: Result) -> bool:
    return bool(now.data.sha256) and (now.data.sha256, _arrived(now)) == (then.data.sha256, _arrived(then))


def _figures(result: Result) -> dict[tuple[int, str, str], float]:
    figures = {}
    for at, model in enumerate(result.models):
        for key, measure in model.metrics.items():
            figures[at, key, "value"], figures[at, key, "se"] = measure.value, measure.se
        figures[at, "psi", "value"] = model.stability.psi if model.stability else None
    return {key: value for key, value in figures.items() if value is not None}
