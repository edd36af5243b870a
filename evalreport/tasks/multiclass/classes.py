"""How does each class fare, and which classes are taken for which?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses.baseline import reference_table
from evalreport.common.wording import count, counted, decimal, named, percent, rough_percent, series
from evalreport.core.analysis import Analysis, Update
from evalreport.core.page import Page, Row, Showing, between, by_name, cell_of, description
from evalreport.core.passes import Question
from evalreport.core.scoring import group_measures
from evalreport.core.task import ModelScope, RunContext
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Table, text
from evalreport.result import Answer, Measure, ModelResult, Number, Part, largest_class
from evalreport.stats.merging import Keyed
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import View
from evalreport.tasks.shared import answer_by, asking


@dataclass(frozen=True)
class ClassScores:
    """How one class fares against the rest."""

    name: str
    support: float
    predicted: float
    precision: Number
    recall: Number
    f1: Number
    intervals: dict[str, tuple[Number, ...]]
    reason: str | None = None

    def measure(self, key: str) -> Measure:
        """One of the three scores, with its interval."""
        low, high = self.intervals[key]
        return Measure(getattr(self, key), low, high)


@dataclass(frozen=True)
class Confused:
    """A cell of the confusion matrix."""

    actual: str
    predicted: str
    rows: float


CLASS_SCORES = Part[tuple[ClassScores, ...]]("classes", ())
CONFUSION = Part[tuple[Confused, ...]]("confusion", ())


# --- Each class's precision, recall and F1, and the confusion matrix.


def _right_answers(context: RunContext, view: View) -> list[GroupMeans]:
    """The share of right answers by predicted class, by actual class, and by either."""
    classes, rows = len(context.classes), replace(view.rows, outputs=())
    # A wrong answer counts against two classes' Jaccard index, from which F1 follows.
    twice = np.append(np.arange(len(rows)), np.flatnonzero(~view.correct))
    involved = np.append(view.y, view.predicted[~view.correct])
    return [
        context.means(view.predicted, view.correct, rows, classes),
        context.means(view.y, view.correct, rows, classes),
        context.means(involved, view.correct[twice], rows.take(twice), classes),
    ]


def _per_class(scope: ModelScope) -> Question[Update]:
    context, index, names, confusion = scope.context, scope.index, scope.context.classes, []

    def summarise(views: list[View]) -> tuple[list[GroupMeans], Keyed]:
        view = views[index]
        cell = view.y.astype(np.int64) * len(names) + view.predicted
        return _right_answers(context, view), Keyed.of(cell, [view.rows.mass])

    shares, cells = yield summarise
    for key, rows in zip(cells.keys.tolist(), cells.sums[0].tolist(), strict=True):
        actual, predicted = divmod(key, len(names))
        if rows:
            confusion.append(Confused(names[actual], names[predicted], rows))
    table = tuple(_table(context, shares))
    return lambda model: CONFUSION.into(CLASS_SCORES.into(model, table), tuple(confusion))


def _table(context: RunContext, shares: list[GroupMeans]) -> Iterator[ClassScores]:
    by_predicted, by_actual, _ = shares
    measures = [group_measures(each, context.level, are_rates=True) for each in shares]
    for at, name in enumerate(context.classes):
        precision, recall, jaccard = (each[at] for each in measures)
        scores = {"precision": precision, "recall": recall, "f1": _f1(jaccard)}
        values = {key: each.value for key, each in scores.items()}
        intervals: dict[str, tuple[Number, ...]] = {
            key: (each.low, each.high) for key, each in scores.items()
        }
        support, predicted = float(by_actual.weight[at]), float(by_predicted.weight[at])
        reason = None
        if not support:
            reason = "the class has no rows"
        elif not predicted:
            reason = "the class is never predicted"
        yield ClassScores(name, support, predicted, **values, intervals=intervals, reason=reason)


def _f1(jaccard: Measure) -> Measure:
    def mapped(index: Number) -> Number:
        return None if index is None else 2 * index / (1 + index)

    return Measure(mapped(jaccard.value), mapped(jaccard.low), mapped(jaccard.high))


# --- What the classes add up to, for the first screen and the section's sentences.

AVERAGES_DISAGREE_BY = 0.03


def worst_first(model: ModelResult) -> list[ClassScores]:
    """The classes that occur, by the share of their rows that is found."""
    return sorted(
        (row for row in CLASS_SCORES.of(model) if row.support),
        key=lambda row: (row.recall or 0, -row.support),
    )


def mistakes(model: ModelResult) -> list[Confused]:
    """The wrong cells of the confusion matrix, the most frequent first."""
    wrong = [cell for cell in CONFUSION.of(model) if cell.actual != cell.predicted]
    return sorted(wrong, key=lambda cell: -cell.rows)


def showing(page: Page, model: ModelResult) -> Showing:
    """How often it is right, beside always giving the commonest class."""
    accuracy, commonest = model.metrics["accuracy"], named(largest_class(page.data))
    guess = page.baseline_to_beat("accuracy", model)
    said = (
        f"It is right for {rough_percent(accuracy.value)} of the rows. "
        f"Always answering {commonest} would be right for {rough_percent(guess)}."
    )
    bars = page.bars("accuracy", f"Always {commonest}")
    return Showing(said, "Share of right answers", bars, is_a_win=accuracy.verdict == "better")


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it tell the classes apart, is it right more often than a guess, and which class is hardest?"""
    key = page.task.own_headline(model.metrics).key
    yield answer_by(page, model, key, "Does it tell the classes apart?", "chance")
    yield answer_by(page, model, "accuracy", "Is it right more often than a guess?", "majority class")
    if not mistakes(model):
        yield description("Which class is hardest?", "None", "Every row is right")
        return
    worst = worst_first(model)[0]
    rows = "rows" if "weight" in page.options else counted(worst.support, "row")
    evidence = f"It finds {percent(worst.recall)} of the {rows} of that class"
    yield description("Which class is hardest?", named(worst.name), evidence)


def lead(page: Page, model: ModelResult) -> str:
    """The most common mistake."""
    wrong = mistakes(model)
    if not wrong:
        return page.about(model, "Every row is classified correctly.")
    first, share = wrong[0], wrong[0].rows / sum(cell.rows for cell in wrong)
    said = (
        f"The most common mistake is taking {named(first.actual)} for {named(first.predicted)}: "
        f"{percent(share)} of all errors."
    )
    return page.about(model, said)


def why_averages_disagree(page: Page, model: ModelResult) -> str | None:
    """The classes behind a gap between macro and micro F1, if there is one."""
    macro, micro = model.metrics["f1_macro"].value or 0, model.metrics["f1_micro"].value or 0
    if abs(macro - micro) < AVERAGES_DISAGREE_BY:
        return None
    seen = [row for row in CLASS_SCORES.of(model) if row.f1 is not None]

    def pull(row: ClassScores) -> float:
        """Micro F1 weighs a class by its actual and predicted rows, so these parts sum to the whole gap."""
        extra_weight = 1 / len(seen) - (row.support + row.predicted) / (2 * page.data.weight)
        return ((row.f1 or 0) - micro) * extra_weight / (macro - micro)

    strongest_first = sorted(seen, key=pull, reverse=True)
    causes = [
        f"{named(row.name)} (F1 {decimal(row.f1)} on {percent(row.support / page.data.weight)} of the rows)"
        for row in strongest_first
        if pull(row) >= pull(strongest_first[0]) / 3
    ]
    return (
        f"The averages disagree (macro F1 {decimal(macro)}, micro {decimal(micro)}) because macro counts "
        f"each class equally, and micro each row. The gap comes mostly from {series(causes)}."
    )


# --- The section "Class by class".

MOST_LISTED = 25
MOST_IN_MATRIX = 20
MOST_CONFUSIONS = 8
_SCORES = ("precision", "recall", "f1")
_AVERAGES = {"macro": "each class equally", "weighted": "each class by its rows", "micro": "each row equally"}


def build_section(page: Page) -> Section:
    """Each class's scores, their averages, and the confusions."""
    blocks: list[Block] = [Figures([_chart(page)])]
    blocks += [_class_table(page, model) for model in page.models]
    blocks += [_averages(page), *reference_table(page, "MCC and kappa", ["mcc", "kappa"])]
    for model in page.models:
        if why := why_averages_disagree(page, model):
            blocks.append(text(page.about(model, why)))
    if len(page.data.classes) <= MOST_IN_MATRIX:
        blocks += [_matrix(page, model) for model in page.models]
    if any(map(mistakes, page.models)):
        blocks.append(_confusions(page))
    return Section("classes", "Class by class", page.each(lead), blocks)


def _chart(page: Page) -> Chart:
    names, dots = [row.name for row in worst_first(page.models[0])[:MOST_IN_MATRIX]], []
    for index, model in enumerate(page.models):
        recalls = {row.name: row.measure("recall") for row in CLASS_SCORES.of(model)}
        dots.append(by_name([recalls[name] for name in names], page.label(model), index))
    return Chart(
        "Recall by class",
        f"The share of each class's rows that the model finds, with its {page.interval}. "
        "The hardest class comes first.",
        x=Axis("Recall", percent=True, limits=(0, 1)),
        y=Axis("", names=names, is_ranked=True),
        series=dots,
        name="classes",
    )


def _class_table(page: Page, model: ModelResult) -> Table:
    listed, caption = list(CLASS_SCORES.of(model)), "Each class"
    note = (
        f"Each score has its {page.interval}. "
        "Precision is undefined for a class that is never predicted, and recall for one with no rows."
    )
    if len(listed) > MOST_LISTED:
        listed = worst_first(model)[:MOST_IN_MATRIX]
        caption = f"The {len(listed)} weakest of {len(CLASS_SCORES.of(model)):,} classes"
        note += " The result JSON has every class."
    rows = []
    for row in listed:
        scores = map(row.measure, _SCORES)
        cells = [Cell(decimal(score.value), between(score.low, score.high, decimal)) for score in scores]
        rows.append([Cell(row.name), Cell(count(row.support)), *cells])
    header = ["Class", page.size_header, "Precision", "Recall", "F1"]
    return Table(page.titled(model, caption), header, "lnnnn", rows, note, is_reference=page.several)


def _averages(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for how, counts in _AVERAGES.items():
            scores = [cell_of(model.metrics[f"{key}_{how}"], decimal, with_baseline=True) for key in _SCORES]
            yield [Cell(how.title(), f"counts {counts}"), *scores]

    header = ["Average", "Precision", "Recall", "F1"]
    return page.by_model("Three ways to average", header, "lnnn", rows, is_reference=True)


def _matrix(page: Page, model: ModelResult) -> Table:
    names = page.data.classes
    titles, columns, by = list(names), list(names), ""
    if len(names) > 6 and sum(map(len, names)) > 3 * len(names):  # the names would not fit across
        columns, by = [str(number + 1) for number in range(len(names))], ", by its number"
        titles = [f"{number}. {name}" for number, name in zip(columns, names, strict=True)]
    weights = {(cell.actual, cell.predicted): cell.rows for cell in CONFUSION.of(model)}
    rows: list[Row] = []
    for title, actual in zip(titles, CLASS_SCORES.of(model), strict=True):
        counts = [weights.get((actual.name, predicted), 0) for predicted in names]
        cells = [
            Cell(count(n) if n else "·", values={"": n}, shade=n / (actual.support or 1)) for n in counts
        ]
        rows.append([title, *cells])
    note = (
        f"Rows are the actual class and columns the predicted one{by}. Darker cells hold more of their row."
    )
    caption = page.titled(model, "Confusion matrix")
    return Table(caption, ["Actual", *columns], "l" + "n" * len(names), rows, note)


def _confusions(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[list[str]]:
        support = {row.name: row.support for row in CLASS_SCORES.of(model)}
        for cell in mistakes(model)[:MOST_CONFUSIONS]:
            yield [cell.actual, cell.predicted, count(cell.rows), percent(cell.rows / support[cell.actual])]

    header = ["Actual", "Taken for", page.size_header, "Share of the actual class"]
    return page.by_model("Most frequent confusions", header, "llnn", rows)


# --- The question as a whole.

ANALYSIS = Analysis(name="classes", ask=asking(_per_class), answers=answers, section=build_section)
