"""How does each tag fare against its own baseline, and at which threshold would it do best?"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalreport.analyses.calibration import TESTS, rate_is_off
from evalreport.common import wording
from evalreport.common.wording import Numeral, count, counted, decimal, named, percent, plain, rough_percent
from evalreport.core.analysis import Analysis, Update
from evalreport.core.inference import Mover, verdict
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, Metric
from evalreport.core.page import Bar, Page, Row, Showing, answer_from, by_name, cell_of
from evalreport.core.passes import Question
from evalreport.core.scoring import NO_INTERVAL
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, Finding, Measure, ModelResult, Number, Part, Severity, Threshold
from evalreport.stats.estimators import F1_BLEND, PRECISION_BLEND, RECALL_BLEND, of_class
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import Evidence
from evalreport.stats.noise import InfluenceMoments, Noise
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Outcomes
from evalreport.tasks import classification
from evalreport.tasks.classification import BALANCED_ACCURACY, F1, PRECISION, RECALL, ROC_AUC
from evalreport.tasks.multilabel.metrics import gives, has, of_tag, summary_of, wrong_share
from evalreport.tasks.shared import answer_by, asking, headline_skill, with_losses_corrected


@dataclass(frozen=True)
class Tag:
    """How one tag fares, where a row can have several."""

    name: str
    rows: int  # that have it
    rate: float
    metrics: dict[str, Measure]
    mean_predicted: Number = None
    off: bool = False  # that mean misses the rate beyond noise, and by enough to matter
    best_threshold: Number = None  # for F1, on these rows
    best_f1: Number = None


TAG_SCORES = Part[tuple[Tag, ...]]("tags", ())


# --- Each tag's scores with their intervals, whether its probabilities are off, and its best threshold.


OF_A_TAG = (
    ROC_AUC,
    classification.AVERAGE_PRECISION,
    BALANCED_ACCURACY,
    replace(PRECISION, estimate=of_class(1, PRECISION_BLEND, "the tag is never given")),
    replace(RECALL, estimate=of_class(1, RECALL_BLEND, "no row has it")),
    replace(F1, estimate=of_class(1, F1_BLEND, "no row has it")),
)


def skill_metric(model: ModelResult) -> Metric:
    """The one on which chance gets 0.5, however rare the tag."""
    return BALANCED_ACCURACY if model.score_kind == "label" else ROC_AUC


def _of_a_tag(metric: Metric, tag: int) -> Metric:
    return replace(metric, estimate=partial(of_tag, metric.estimate, tag))


def _by_tag(scope: ModelScope) -> Question[Update]:
    context, index, summary, tags = scope.context, scope.index, scope.summary, range(len(scope.context.tags))
    estimates = {
        (tag, each.key): _of_a_tag(each, tag).estimate_on(summary) for tag in tags for each in OF_A_TAG
    }
    weight, has_chances = summary.outcomes.total, scope.model.gives_probabilities
    rates = summary.means(has).clip(0, 1).tolist()

    def summarise(views: list[View]) -> tuple[InfluenceMoments, Array | None]:
        view = views[index]

        def influences() -> Iterator[tuple[Hashable, Array]]:
            for name, found in estimates.items():
                if isinstance(found, Estimate):
                    yield name, found.influence(view)
            for tag in tags:
                yield (tag, "rate"), (has(view)[:, tag] - rates[tag]) / weight

        moments = InfluenceMoments.of(influences(), view.rows, context.budget.cluster_sums)
        return moments, view.rows.total(view.score) if has_chances else None

    moments, predicted = yield summarise
    table = []
    for tag, name in enumerate(context.tags):
        outcomes, rate = summary_of(tag, summary).outcomes, rates[tag]
        measures = {}
        for metric in OF_A_TAG:
            found = estimates[tag, metric.key]
            if isinstance(found, str):
                measures[metric.key] = Measure(reason=found)
            else:
                noise = moments.noise((tag, metric.key))
                measures[metric.key] = _measure(metric, found, noise, outcomes, context.level)
        row = Tag(name, int(outcomes.informative[1]), rate, measures)
        if predicted is not None:
            mean, alpha = float(predicted[tag]) / weight, context.alpha / TESTS / len(tags)
            trials, noise = summary.outcomes.effective_rows, moments.noise((tag, "rate"))
            row = replace(row, mean_predicted=mean, off=rate_is_off(rate, mean, trials, noise, alpha))
        if scope.has_histogram(tag) and outcomes.events >= EVENTS_TO_TRUST:
            threshold, f1 = _best_threshold(scope.histogram(tag))
            row = replace(row, best_threshold=threshold, best_f1=f1)
        table.append(row)

    def update(model: ModelResult) -> ModelResult:
        corrected = _with_skill_corrected(context, table, skill_metric(model).key)
        return replace(TAG_SCORES.into(model, tuple(corrected)), thresholds=tuple(_operating(scope)))

    return update


def _operating(scope: ModelScope) -> Iterator[Threshold]:
    """The one threshold, unless the model names its tags itself."""
    options, summary = scope.context.options, scope.summary
    if scope.model.kind != "label" and not (options.prediction and options.score):
        given = float(summary.means(gives).mean())
        yield Threshold(scope.model.threshold, given, accuracy=1 - summary.mean(wrong_share))


def _measure(metric: Metric, found: Estimate, noise: Noise, outcomes: Outcomes, level: float) -> Measure:
    """Measure one tag. Its baseline is the score of giving the tag to every row."""
    rate = outcomes.positive_rate
    baselines = {"average_precision": rate, "precision": rate, "recall": 1.0, "f1": 2 * rate / (1 + rate)}
    value, baseline = found.value, baselines.get(metric.key, 0.5)
    if noise.units < 2:
        return Measure(value, baseline=baseline, reason=NO_INTERVAL)
    class_rows = tuple(outcomes.effective.tolist())
    evidence = Evidence(value, noise.widened(found.add_two), level, found.trials, class_rows)
    low, high = metric.interval_around(evidence)
    is_judged = outcomes.events >= EVENTS_FOR_A_VERDICT and metric.verdict != "never"
    judged = verdict(low - baseline, high - baseline, sign=1) if is_judged else None
    return Measure(value, low, high, noise.se, baseline, judged)


def _with_skill_corrected(context: RunContext, table: list[Tag], key: str) -> Iterator[Tag]:
    measures = [tag.metrics[key] for tag in table]
    estimates = [Mover.of(measure, context.level) for measure in measures]
    gaps = [found - Mover(0.5) if found else None for found in estimates]
    for tag, measure in zip(table, with_losses_corrected(context, measures, gaps), strict=True):
        yield replace(tag, metrics=tag.metrics | {key: measure})


def _best_threshold(histogram: ScoreHistogram) -> tuple[float | None, float | None]:
    """The shortest number that gives the highest F1. None if that is to give the tag to every row."""
    tp, fp = histogram.tp[:-1], histogram.fp[:-1]
    f1 = 2 * tp / (tp + fp + tp[0])
    best = int(f1.round(12).argmax())
    if not best:
        return None, float(f1[0])
    under, over = float(histogram.high[best - 1]), float(histogram.low[best])
    rounded = (float(f"{(under + over) / 2:.{digits}g}") for digits in range(1, 17))
    return next((threshold for threshold in rounded if under <= threshold < over), under), float(f1[best])


# --- The findings about a model's skill, over all tags and on each.

SKILL_WORTH_HAVING = 0.65  # a tag that cannot reach this, and is not shown to beat chance, is weak
NEXT_TO_NO_SKILL = 0.6


def listing(tags: Sequence[Tag]) -> str:
    """Join the tags' names for a sentence."""
    return wording.series([named(tag.name) for tag in tags])


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Report a mean over the tags that is no better than chance, or too good to be true."""
    yield from headline_skill(context, overall, model)
    yield from classification.too_good(context, overall, model)


def weak(model: ModelResult) -> list[Tag]:
    """The tags on which the model is shown to have little or no skill, the worst first."""
    key = skill_metric(model).key
    unproven = [tag for tag in TAG_SCORES.of(model) if tag.metrics[key].verdict in ("worse", "unclear")]
    found = [tag for tag in unproven if (tag.metrics[key].high or 0) < SKILL_WORTH_HAVING]
    return sorted(found, key=lambda tag: tag.metrics[key].value or 0)


def weak_tags(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A good mean can hide a tag that is guessed, or whose column is another tag's."""
    tags, metric = weak(model), skill_metric(model)
    if not tags or model.metrics[context.task.own_headline(model.metrics).key].verdict != "better":
        return
    worst = tags[0].metrics[metric.key]
    evidence = f"{metric.inline} is {metric.show(worst.value)}"
    if len(tags) > 1:
        evidence += f" for {named(tags[0].name)}"
    advice = (
        f"Do not rely on it for the tag{'s' * (len(tags) > 1)} {listing(tags)}. "
        "Check the columns, and that there were enough rows to learn from."
    )
    text = f"The model is not shown to beat chance on {listing(tags)}: {evidence}."
    if worst.verdict == "worse":
        backwards = [tag for tag in tags if tag.metrics[metric.key].verdict == "worse"]
        text = f"The model is worse than chance on {listing(backwards)}: {evidence}."
    # A tag that is worse than chance is under this mark too.
    is_guessed = any((tag.metrics[metric.key].high or 0) < NEXT_TO_NO_SKILL for tag in tags)
    severity: Severity = "problem" if is_guessed else "warning"
    yield Finding("weak_tag", severity, text, advice, "tags", model.name, evidence)


def never_given(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A rare tag's probability may never pass a threshold that suits the common ones."""
    common = [tag for tag in TAG_SCORES.of(model) if tag.rows >= EVENTS_FOR_A_VERDICT]
    tags = [tag for tag in common if tag.metrics["precision"].value is None]
    if not tags:
        return
    text, advice = f"The model never gives {listing(tags)}.", "Check that it was trained on those tags."
    if model.thresholds:
        text = f"At the threshold {plain(model.thresholds[0].threshold)} {wording.inline(text)}"
        advice = "Give each tag a threshold of its own, from the table of tags."
    yield Finding("never_predicted", "warning", text, advice, "tags", model.name)


def rare_tags(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Warn of tags that few rows have. It is said once, since it is about no model."""
    tags = [tag for tag in TAG_SCORES.of(model) if 0 < tag.rows < EVENTS_TO_TRUST]
    if tags and model.name == overall.models[0].name and overall.outcomes.events >= EVENTS_TO_TRUST:
        text = f"Under {EVENTS_TO_TRUST} rows have {listing(tags)}, so the macro averages are rough."
        advice = "Gather more rows with those tags, or go by the micro averages."
        yield Finding("few_events", "warning", text, advice, "tags")


# --- What the tags add up to, for the first screen and the section's lead.

GAIN_THAT_MATTERS = 0.05  # in F1


def learnt_tags(model: ModelResult) -> list[Tag]:
    """List the tags on which the model beats chance."""
    return [tag for tag in TAG_SCORES.of(model) if tag.metrics[skill_metric(model).key].verdict == "better"]


def _learnt_of_all(model: ModelResult) -> str:
    return f"{len(learnt_tags(model)):,} of {counted(len(TAG_SCORES.of(model)), 'tag')}"


def showing(page: Page, model: ModelResult) -> Showing:
    """How often a tag that it gives is right, and how many of the true tags it gives."""
    right, found = (model.metrics[key] for key in ("precision_micro", "recall_micro"))
    number = page.number_of(model.name)
    said = (
        f"Of the tags that it gives, {rough_percent(right.value)} are right. "
        f"It finds {rough_percent(found.value)} of the true tags."
    )
    bars = [Bar("Its tags", right.value, number), Bar("Tags at random", right.baseline)]
    return Showing(said if right.value is not None else "It gives no tag.", "Share that are right", bars)


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Has it skill, on every tag, and are the tags that it gives any good?"""
    key = page.task.own_headline(model.metrics).key
    yield answer_by(page, model, key, "Does it tell which rows have a tag?")
    question, evidence = "Does it serve every tag?", f"It beats chance on {_learnt_of_all(model)}"
    if weak(model):
        yield Answer(question, "No", "bad", f"{evidence}, and not on {listing(weak(model))}", chart="tags")
    elif never := page.finding("never_predicted", model):
        yield Answer(question, "No", "bad", never.text.rstrip("."), chart="tags")
    elif len(learnt_tags(model)) == len(TAG_SCORES.of(model)):
        yield Answer(question, "Yes", "good", evidence)
    else:
        yield Answer(question, "Cannot tell yet", "unknown", f"{evidence}; the rest have too few rows to say")
    evidence = page.evidence("f1_micro", model)
    if would_gain(model):
        evidence += ". A threshold for each tag would help"
    yield answer_from("Do the tags that it gives beat a fixed set?", model.metrics["f1_micro"], evidence)


def would_gain(model: ModelResult) -> list[Tag]:
    """The tags whose F1 at their own threshold is past the interval of the present one, and by enough."""

    def gains(tag: Tag) -> bool:
        now = tag.metrics["f1"]
        return (tag.best_f1 or 0) > max(now.high or 0, (now.value or 0) + GAIN_THAT_MATTERS)

    return [tag for tag in learnt_tags(model) if tag.best_threshold is not None and gains(tag)]


def lead(page: Page, model: ModelResult) -> str:
    """How many tags it has learnt, and where another threshold would help."""
    finding = page.finding("weak_tag", model)
    said = finding.text if finding else f"The model beats chance on {_learnt_of_all(model)}."
    if tags := would_gain(model):
        before = sum(tag.metrics["f1"].value or 0 for tag in tags) / len(tags)
        after = sum(tag.best_f1 or 0 for tag in tags) / len(tags)
        said += f" On these rows, thresholds of their own take the F1 of {listing(tags)} "
        said += f"from {decimal(before)} to {decimal(after)} on average."
    return page.about(model, said)


# --- The section "Tags".

MOST_TAGS = 40
_WITH_A_BASELINE = ("average_precision", "f1")


def build_section(page: Page) -> Section:
    """Each tag's skill as a chart, and tables of its scores and its threshold."""
    shown = _shown(page)
    blocks: list[Block] = [Figures([_chart(page, shown)])]
    blocks += [_scores(page, model, shown) for model in page.models]
    if any(map(_with_a_threshold, page.models)):
        blocks.append(_thresholds(page, shown))
    return Section("tags", "Tags", page.each(lead), blocks)


def _shown(page: Page) -> list[int]:
    """The commonest tags first. Any weak one is among them."""
    tags = TAG_SCORES.of(page.models[0])
    weak_ones = {tag.name for model in page.models for tag in weak(model)}
    chosen = sorted(range(len(tags)), key=lambda at: (tags[at].name not in weak_ones, -tags[at].rate))
    return sorted(chosen[:MOST_TAGS], key=lambda at: -tags[at].rate)


def _scores(page: Page, model: ModelResult, shown: list[int]) -> Table:
    left_out = ("roc_auc", "average_precision") if model.score_kind == "label" else ("balanced_accuracy",)
    names = {metric.key: metric.name for metric in OF_A_TAG if metric.key not in left_out}
    tags, weak_ones, rows = TAG_SCORES.of(model), weak(model), []
    for tag in (tags[at] for at in shown):
        name = Cell(tag.name, "Weak", "bad") if tag in weak_ones else Cell(tag.name)
        size = Cell(count(tag.rows), Numeral.of(percent(tag.rate), {"share": tag.rate}))
        scores = [cell_of(tag.metrics[key], decimal, with_baseline=key in _WITH_A_BASELINE) for key in names]
        rows.append([name, size, *scores])
    note = f"Under each value is its {page.interval}. A tag's baseline gives it to every row."
    if len(shown) < len(tags):
        note += f" These are {len(shown)} of {len(tags):,} tags; the result JSON has all."
    header = ["Tag", "Rows", *names.values()]
    return Table(page.titled(model, "Each tag"), header, "l" + "n" * (len(header) - 1), rows, note)


def _with_a_threshold(model: ModelResult) -> list[Tag]:
    return [tag for tag in learnt_tags(model) if tag.best_f1 is not None]


def _thresholds(page: Page, shown: list[int]) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        listed = _with_a_threshold(model)
        for tag in (TAG_SCORES.of(model)[at] for at in shown):
            if tag in listed:
                threshold = "every row" if tag.best_threshold is None else plain(tag.best_threshold)
                yield [tag.name, threshold, decimal(tag.best_f1), decimal(tag.metrics["f1"].value)]

    note = (
        "Give a tag where its score is over the threshold. Each was chosen for the highest F1 on these rows, "
        f"so expect a little less on new ones. A tag needs {EVENTS_TO_TRUST} rows, and to beat chance."
    )
    header = ["Tag", "Threshold", "F1 there", "F1 now"]
    return page.by_model("A threshold for each tag", header, "lnnn", rows, note)


def _chart(page: Page, shown: list[int]) -> Chart:
    metric = skill_metric(page.models[0])
    series = [Series([0.5, 0.5], [-1, len(shown)], style="dashed")]
    for index, model in enumerate(page.models):
        measures = [TAG_SCORES.of(model)[at].metrics[metric.key] for at in shown]
        series.append(by_name(measures, page.label(model), index))
    caption = f"With {page.interval}s, the commonest tag first. The dashed line is chance."
    names = Axis("", names=[TAG_SCORES.of(page.models[0])[at].name for at in shown], is_ranked=True)
    return Chart(f"{metric.name} by tag", caption, Axis(metric.name), names, series, name="tags")


# --- The question as a whole.

_CHECKS = (weak_tags, never_given, rare_tags)
ANALYSIS = Analysis(name="tags", ask=asking(_by_tag), checks=_CHECKS, answers=answers, section=build_section)
