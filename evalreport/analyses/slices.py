"""Where is the model weak, and do the slices tell the same story as the total?

A slice is compared with the event-weighted mean of its column's other slices, with Holm's correction over all
slices. The tests treat slices as independent, which is cautious when clusters span them. A regression's slice
is weak only if its error is also larger beside its own baseline, or if a constant beats it.

A slice with a low ROC-AUC only gets a note if its scores, recalibrated over all rows, imply about the ROC-AUC
that was seen. Constant scores are never excused in that way.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from evalreport.analyses import rating_scales
from evalreport.analyses.rating_scales import BANDS, band_of, grades, scale_of, slices_of
from evalreport.analyses.segments import SEGMENTS
from evalreport.common.wording import counted, named, sentence, series
from evalreport.core import contrasts, subgroup_tables
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.contrasts import SKETCHES, ImpliedRanking, rows_look_alike
from evalreport.core.inference import pooled
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page
from evalreport.core.subgroup_tables import WHAT_A_COMPARISON_NEEDS
from evalreport.core.task import Measured, Parts, Shortfall
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.result import Answer, AnswerTone, Finding, Measure, ModelResult, Result, Slice

# --- Tests each slice against the other slices of its column and its own baseline, or as a grade of a scale.

FEWEST_ROWS_FOR_FIGURES = 3


def columns(measurements: Measurements, index: int) -> dict[str, Parts]:
    """One model on each column's slices, which are numbered by their place among all slices."""
    by_column: dict[str, dict[int, Measured]] = {}
    for at, piece in enumerate(measurements.slices):
        if not piece.is_circular:
            by_column.setdefault(piece.column, {})[at] = piece.measured
    context, overall = measurements.context, measurements.overall
    return {name: Parts(context, index, measured, overall) for name, measured in by_column.items()}


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its table of slices, and findings if any falls short or they belie the total."""
    tables, findings = [], list(result.findings)
    for index, model in enumerate(result.models):
        table, clearest_first = _judged(result, measurements, index)
        tables.append(table)
        headline = measurements.context.task.own_headline(model.metrics)
        findings += _findings(model.name, headline, [table[at] for at in clearest_first])
    order = _in_order(tables)
    models = (
        replace(model, slices=tuple(table[at] for at in order))
        for model, table in zip(result.models, tables, strict=True)
    )
    result = replace(result, models=tuple(models))
    return replace(result, findings=(*findings, *_disagreements(result, measurements)))


def _judged(result: Result, measurements: Measurements, index: int) -> tuple[list[Slice], list[int]]:
    """One model's slices, and the places of those that fall short."""
    context, rules = measurements.context, measurements.context.task.subgroups
    headline = context.task.headline(result.models[index].metrics)
    table = list(_described(measurements, index))
    tests, back_tests, cleared = list[Shortfall](), list[Shortfall](), set[int]()
    for parts in columns(measurements, index).values():
        safest_first = grades(measurements, parts)
        if rules.back_test and safest_first:
            # A grade's rows are meant to be alike, so only ranking them worse than chance is a fault.
            tests += contrasts.against_a_constant(parts, [headline])
            for test in rules.back_test(parts, safest_first):
                at = test.shortfall.part
                table[at] = replace(table[at], p_value=test.p_value)
                back_tests.append(test.shortfall)
                if test.cleared:
                    cleared.add(at)
            for grade, at in enumerate(safest_first, 1):
                table[at] = replace(table[at], grade=grade)
        else:
            tests += rules.slice_tests(parts, headline)
            cleared.update(_cleared(parts, context.task.followed(result.models[index].metrics)))
    tested = {test.part for test in (*tests, *back_tests)}
    for at, piece in enumerate(measurements.slices):
        if not piece.is_circular:
            table[at] = replace(table[at], tested=at in tested, cleared=at in cleared)

    # The back-test is exact and so errs on the safe side, which leaves it room for the whole level.
    shortfalls = contrasts.weaknesses(back_tests, context.alpha)
    shortfalls |= contrasts.weaknesses(tests, context.finding_alpha)
    for at, shortfall in shortfalls.items():
        table[at] = _falling_short(table[at], shortfall)
    return table, list(shortfalls)


def _described(measurements: Measurements, index: int) -> Iterator[Slice]:
    for piece in measurements.slices:
        measured, model = piece.measured, piece.measured.models[index]
        if measured.outcomes.observations < FEWEST_ROWS_FOR_FIGURES:
            withheld = dict.fromkeys(model.metrics, Measure(reason="the figures would be those of a row"))
            yield Slice(piece.column, piece.value, piece.kind, measured.outcomes.observations, 0, withheld)
            continue
        observed = measurements.context.task.mean_outcome.observed(measured.outcome, model.metrics)
        band = band_of(measured, index)
        yield Slice(
            piece.column,
            piece.value,
            piece.kind,
            measured.outcomes.observations,
            measured.outcomes.events,
            model.metrics,
            mean_predicted=model.mean_predicted,
            observed_rate=observed.value,
            low=observed.low,
            high=observed.high,
            flagged_share=band.flagged_share if band else None,
        )


def _falling_short(piece: Slice, test: Shortfall) -> Slice:
    piece = replace(piece, cleared=False, short_on=test.metric.key)
    if test.is_case_mix:
        return replace(piece, looks_alike=test.evidence)
    return replace(piece, weak=True, weakness=test.evidence)


def _in_order(tables: Sequence[Sequence[Slice]]) -> Iterable[int]:
    """The places of the slices as all models list them: by grade, for the first model that grades them."""
    order = []
    for column in dict.fromkeys(piece.column for piece in tables[0]):
        places = [at for at, piece in enumerate(tables[0]) if piece.column == column]
        graded = next((table for table in tables if any(table[at].grade for at in places)), tables[0])
        order += [at for _, at in sorted((graded[at].grade or len(places), at) for at in places)]
    return order


def _cleared(parts: Parts, metric: Metric) -> Iterator[int]:
    for at, own, rest in contrasts.each_and_the_rest(parts.testable(metric)):
        if contrasts.rules_out_a_large_drop(metric, own, rest, parts.context.level):
            yield at


def _lacks_skill(measure: Measure) -> bool:
    return measure.baseline is not None and measure.verdict != "better"


def _findings(model: str, headline: Metric, clearest_first: list[Slice]) -> Iterator[Finding]:
    def names(pieces: list[Slice]) -> list[str]:
        return [f"{piece.column} {named(piece.value)}" for piece in pieces]

    if weak := [piece for piece in clearest_first if piece.weak]:
        worst, *others = names(weak)
        text = f"The model is weak for {worst}: {weak[0].weakness}."
        if others:
            text += f" It is also weak for {series(others, 3)}."
        advice = "Check the data and features for those rows."
        if unskilled := [piece for piece in weak if _lacks_skill(piece.metrics[headline.key])]:
            advice += (
                f" The model is not shown to beat its baseline for {series(names(unskilled), 3)}, "
                "so keep those rows out of automatic decisions."
            )
        if all(piece.grade for piece in weak):
            advice = "Check which rows are given those grades, and recalibrate the scale on recent outcomes."
        yield Finding("weak_slice", "warning", text, advice, "slices", model)
    if alike := [piece for piece in clearest_first if piece.looks_alike]:
        first, *others = names(alike)
        text = f"The rows of {first} look alike to the model: {alike[0].looks_alike}."
        if others:
            text += f" So do those of {series(others, 3)}."
        yield rows_look_alike(text, model)


# --- Simpson's paradox: what holds over all rows can fail, or reverse, inside every slice.

# Inside slices a model keeps less of its skill as a matter of course. Under this share, it has next to none.
SKILL_KEPT = 0.25


def _disagreements(result: Result, measurements: Measurements) -> Iterator[Finding]:
    """Hold the mean over each column's slices against the total, with Bonferroni's correction."""
    for index, model in enumerate(result.models):
        by_column = columns(measurements, index)
        for column, parts in by_column.items():
            alpha = measurements.context.alpha / len(by_column)
            yield from _against_the_baseline(column, parts, model, alpha)
            # Bands of either model's score leave it nothing to rank by, and the other wins there by default.
            if index and not (scale_of(model, column) or scale_of(result.models[0], column)):
                yield from _against_the_reference(column, parts, result, alpha / (len(result.models) - 1))


def _against_the_baseline(column: str, parts: Parts, model: ModelResult, alpha: float) -> Iterator[Finding]:
    task = parts.context.task
    metric = task.headline(model.metrics)
    total, scores = model.metrics[metric.key], parts.over_baseline(metric)
    if len(scores) < 2 or total.verdict != "better" or total.value is None or total.baseline is None:
        return
    within = parts.mean(metric, scores)
    numbers = (
        f"{metric.inline} is {metric.show(total.value)} over all rows, "
        f"but averages {metric.show(within.value)} "
        f"within the slices of {named(column)}, "
        f"where {task.words.baseline} gets {metric.show(within.baseline)}"
    )
    rivals = [task.metric(key) for key in task.subgroups.also_judged_by]
    if all(_is_beaten(parts, each, alpha) for each in (metric, *rivals)):
        text = f"The total hides that the model is worse than {task.words.baseline} inside slices: {numbers}."
        advice = f"Do not use it to choose among rows with the same {named(column)}."
        yield Finding("slices_disagree", "problem", text, advice, "slices", model.name, numbers)
        return
    gain = pooled(scores.values())
    _, most = gain.interval(1 - alpha)
    is_ranking = metric.sign > 0 and metric == task.own_headline(model.metrics)
    if not is_ranking or scale_of(model, column) or most > SKILL_KEPT * (total.value - total.baseline):
        return
    text = f"The model's skill lies almost wholly in telling slices apart: {numbers}."
    if metric.follows_spread:
        drop = replace(gain, value=(within.value or 0) - total.value)
        implied = ImpliedRanking(parts).on(scores, scores)
        if contrasts.case_mix_explains(drop, implied, total.value, parts.context.alpha):
            yield rows_look_alike(text, model.name, numbers)
            return
    advice = f"Compare it with a rule that knows only {named(column)} before using it inside a slice."
    yield Finding("slices_disagree", "warning", text, advice, "slices", model.name, numbers)


def _is_beaten(parts: Parts, metric: Metric, alpha: float) -> bool:
    scores = parts.over_baseline(metric)
    is_clear = bool(scores) and pooled(scores.values()).p_value < alpha
    return is_clear and contrasts.loses(metric, parts.mean(metric, scores))


def _against_the_reference(column: str, parts: Parts, result: Result, alpha: float) -> Iterator[Finding]:
    model, reference = result.models[parts.index], result.models[0]
    metric = parts.context.task.headline(model.metrics)
    wanted = (model.name, reference.name, metric.key)
    total = next(c for c in result.comparisons if (c.model, c.reference, c.metric) == wanted)
    scores = parts.over(reference.name, metric)
    if len(scores) < 2 or total.conclusion == "unclear":
        return
    within = pooled(scores.values())
    direction = "better" if within.value * metric.sign > 0 else "worse"
    if direction == total.conclusion or within.p_value >= alpha or abs(within.value) <= (total.margin or 0):
        return
    if total.conclusion == "same" and abs(within.value) < 2 * (total.margin or 0):
        return
    means = [each.mean(metric, scores).value for each in (parts, replace(parts, index=0))]
    own, other = metric.show_apart(*means, most=3)
    numbers = f"{metric.inline} averages {own} against {other}"
    evidence = f"within the slices of {named(column)} it is {direction}: {numbers}"
    overall = "the same as" if total.conclusion == "same" else f"{total.conclusion} than"
    text = f"Over all rows it is {overall} {named(reference.name)}, but {evidence}."
    advice = f"Choose by the slices if decisions are made among rows with the same {named(column)}."
    yield Finding("slices_disagree", "warning", text, advice, "comparison", model.name, evidence)


# --- What the slices add up to, for the first screen and the section's lead.

QUESTION = "Does it work for every group?"
# A good answer needs slices that would have shown a large weakness to hold this share of each column's rows.
ROWS_CLEARED = 0.75
SPREAD_TO_EXPLAIN = 1.5


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it work for every group?"""
    yield Answer(QUESTION, *_answer(page, model))


def _answer(page: Page, model: ModelResult) -> tuple[str, AnswerTone, str]:
    words = page.task.words
    tested = f"{counted(_tested(model), 'group')} by {series(_tested_columns(model))}"
    if disagreement := page.finding("slices_disagree", model, "slices"):
        return "No, not inside them", "bad", sentence(str(disagreement.evidence))
    if weak := sum(piece.weak for piece in model.slices):
        return "No", "bad", f"Clearly weak in {weak} of {tested}"
    if _tested(model) < 2:
        return "Cannot tell yet", "unknown", "No groups could be compared"
    if page.finding("no_better_than_baseline", model):
        evidence = f"But over all {words.units} it does not beat {words.baseline}"
        return "No slice stands out", "unknown", evidence
    if alike := page.finding("rows_look_alike", model, "slices"):
        lower = sum(bool(piece.looks_alike) for piece in model.slices)
        evidence = alike.evidence or f"lower in {lower} of {tested}, as the range of scores there implies"
        return "Except where rows look alike", "mixed", sentence(evidence)
    if SEGMENTS.of(model):
        return "In these slices", "mixed", f"No clear weakness in {tested}, but see the search"
    if not _had_power(model):
        return "Cannot tell yet", "unknown", f"No clear weakness, but {_not_ruled_out(model)}"
    if any(piece.cleared is False for piece in model.slices):
        return "No weakness found", "good", f"No clear weakness, though {_not_ruled_out(model)}"
    return "No weakness found", "good", f"No clear weakness in {tested}"


def lead(page: Page, model: ModelResult) -> str:
    """Say in the section's lead whether the model holds in every slice."""
    if findings := page.findings("slices", model):
        return page.about(model, " ".join(found.text for found in findings))
    if _tested(model) < 2:
        return page.about(model, f"No slices could be compared. {WHAT_A_COMPARISON_NEEDS}")
    if larger := _errors_follow_the_amounts(page, model):
        return page.about(model, larger)
    if not _had_power(model):
        return page.about(model, f"{_nothing_found(model)}, but {_not_ruled_out(model)}.")
    return page.about(model, f"{_nothing_found(model)}.")


def _nothing_found(model: ModelResult) -> str:
    scales = {piece.column for piece in model.slices if piece.grade}
    if not scales:
        return "No slice is clearly weaker than the rest"
    if all(piece.column in scales for piece in model.slices):
        return "No grade shows a clear weakness"
    return "No grade or other slice shows a clear weakness"


def _tested(model: ModelResult) -> int:
    return sum(piece.tested for piece in model.slices)


def _tested_columns(model: ModelResult) -> list[str]:
    return list(dict.fromkeys(piece.column for piece in model.slices if piece.tested))


def _not_ruled_out(model: ModelResult) -> str:
    cleared = [piece.cleared for piece in model.slices if piece.cleared is not None]
    open_groups = f"{cleared.count(False)} of {counted(len(cleared), 'group')}"
    # Many rows still give no test if they have one outcome alone, or no weight.
    if any(piece.cleared is False and not piece.tested and piece.rows >= 100 for piece in model.slices):
        return f"{open_groups} gave too little to go on"
    return f"{open_groups} had too few rows to be sure"


def _had_power(model: ModelResult) -> bool:
    for column in _tested_columns(model):
        pieces = slices_of(model, column)
        cleared = sum(piece.rows for piece in pieces if piece.cleared is not False)
        if cleared < ROWS_CLEARED * sum(piece.rows for piece in pieces):
            return False
    return True


def _errors_follow_the_amounts(page: Page, model: ModelResult) -> str | None:
    """Why no slice is called weak although their errors are plainly far apart."""
    metric = page.headline(model)
    measures = [piece.metrics[metric.key] for piece in model.slices if piece.tested]
    lowest, highest = min(measures, key=lambda m: m.value or 0), max(measures, key=lambda m: m.value or 0)
    if not metric.in_units or (highest.low or 0) < SPREAD_TO_EXPLAIN * (lowest.high or 0):
        return None
    extent = f"from {metric.show(lowest.value)} to {metric.show(highest.value)}"
    said = f"{metric.name} runs {extent} across the slices"
    if (highest.baseline or 0) <= (lowest.baseline or 0):
        return f"{said}, but none is clearly weaker than the rest of its column."
    return (
        f"{said}, but so does the error of {page.task.words.baseline}, "
        f"from {metric.show(lowest.baseline)} to {metric.show(highest.baseline)}. "
        "Beside its own baseline, no slice is clearly weaker than the rest."
    )


# --- The section "Slices".

Column = Sequence[Sequence[Slice]]  # one column's slices, as each model has them
_METHOD = (
    "A slice is weak when it falls short of its own baseline, or of all rows and the other slices, by an "
    "amount that matters, after Holm's correction for the number of slices. "
    "Slices of the outcome or of a score are not tested."
)


def build_section(page: Page) -> Section:
    """A chart and a table for each column."""
    names = dict.fromkeys(piece.column for piece in page.models[0].slices)
    scales = [name for name in names if any(scale_of(model, name) for model in page.models)]
    columns = [
        [slices_of(model, name) for model in page.models]
        for name in names
        if not all(scale_of(model, name) for model in page.models)
    ]
    weak_first = sorted(columns, key=lambda column: not _faults(column))
    charts = [rating_scales.chart(page, name) for name in scales]
    charts += [chart for column in weak_first for chart in _charts(page, column)]
    blocks: list[Block] = [Figures(charts)] if charts else []
    if scales:
        blocks.append(text(rating_scales.METHOD, "small"))
    blocks += [rating_scales.table(page, name) for name in scales]
    if columns or not scales:
        blocks.append(text(f"{_METHOD} {subgroup_tables.note(page, 'slice')}", "small"))
    blocks += [_table(page, column) for column in columns]
    return Section("slices", "Slices", page.each(lead), blocks)


def _table(page: Page, column: Column) -> Table:
    lines = []
    # Every number that a remark cites must be in the table.
    cited = [piece.short_on for pieces in column for piece in pieces if piece.short_on]
    metrics = subgroup_tables.shown_metrics(page, also=cited)
    for by_model in zip(*column, strict=True):
        remarks = []
        for model, piece in zip(page.models, by_model, strict=True):
            whose = f" for {model.name}" if page.several else ""
            if piece.weak:
                remarks.append(f"Weak{whose}: {piece.weakness}")
            elif piece.looks_alike:
                remarks.append(f"Rows look alike{whose}: {piece.looks_alike}")
        is_weak = any(piece.weak for piece in by_model)
        title = Cell(subgroup_tables.name(by_model[0]), " · ".join(remarks), tone="bad" if is_weak else "")
        lines.append((title, by_model))
    name = column[0][0].column
    built = subgroup_tables.table(page, f"By {name}", name, metrics, lines)
    return replace(built, is_reference=not _faults(column))


def _faults(column: Column) -> list[str]:
    """The metrics on which some slice is weak."""
    return [piece.short_on for pieces in column for piece in pieces if piece.weak and piece.short_on]


def _charts(page: Page, column: Column) -> Iterator[Chart]:
    """Of each metric that a slice is flagged for, or else of the headline one."""
    judged = [at for at, piece in enumerate(column[0]) if piece.events >= EVENTS_FOR_A_VERDICT]
    weak = [at for pieces in column for at, piece in enumerate(pieces) if piece.weak]
    # Ranges keep their order. Otherwise the weak slices lead, and a small chart can do without the rest.
    is_ranked = bool(weak) and all(piece.kind != "range" for piece in column[0])
    places = list(dict.fromkeys([*weak, *judged])) if is_ranked else sorted({*weak, *judged})
    if not places:
        return
    drawn = [[pieces[at] for at in places] for pieces in column]
    names = Axis("", names=[subgroup_tables.name(piece) for piece in drawn[0]], is_ranked=is_ranked)
    for key in dict.fromkeys(_faults(column) or [page.headline().key]):
        yield _chart(page, page.task.metric(key), drawn, names)


def _chart(page: Page, metric: Metric, column: Column, names: Axis) -> Chart:
    reference, name = page.models[0], column[0][0].column
    line = reference.metrics[metric.key].value if metric.target is None else metric.target
    series = [Series([line, line], [-1, len(names.names)], style="dashed")]
    for model, pieces in zip(page.models, column, strict=True):
        series.append(page.dotted(model, [piece.metrics[metric.key] for piece in pieces]))
    whose = f" for {reference.name}" if page.several else ""
    how_to_read = f"The dashed line is all rows{whose}. {subgroup_tables.direction(metric)}"
    if metric.target is not None:
        how_to_read = "On the dashed line, the predictions are right on average."
    caption = f"With {page.interval}s. {how_to_read}"
    return Chart(f"{metric.name} by {name}", caption, Axis(metric.name), names, series, name=f"slices:{name}")


# --- The question as a whole.


ANALYSIS = Analysis(
    name="slices",
    probes=(SKETCHES, BANDS),
    applies=lambda result: "by" in result.run.options,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
