"""How a multiclass model does on each class, and what it confuses."""

from collections.abc import Iterator

from evalreport.common.wording import count, counted, decimal, named, percent, series
from evalreport.metrics import headline
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.report.page import Answer, Page, answer_from, between
from evalreport.result import ClassScores, Confused, ModelResult

MOST_LISTED, MOST_IN_MATRIX, MOST_CONFUSIONS = 25, 20, 8
AVERAGES_DISAGREE_BY = 0.03


def _worst_first(model: ModelResult) -> list[ClassScores]:
    return sorted((row for row in model.classes if row.support), key=lambda row: (row.f1 or 0, -row.support))


def _mistakes(model: ModelResult) -> list[Confused]:
    return sorted(
        (cell for cell in model.confusion if cell.actual != cell.predicted), key=lambda cell: -cell.rows
    )


def conclusion(page: Page, model: ModelResult) -> str:
    verdict, accuracy = model.metrics[headline(model.metrics).key].verdict, model.metrics["accuracy"]
    judged = {
        "better": "tells the classes apart better than chance",
        "worse": "tells the classes apart worse than chance",
        "unclear": "is not shown to tell the classes apart",
        None: "has too few rows in some class for a full verdict",
    }[verdict]
    return (
        f"{page.subject(model)} {judged}. It is right on {percent(accuracy.value)} of rows, "
        f"where the most common class alone gets {percent(accuracy.baseline)}."
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.task != "multiclass":
        return
    key = headline(model.metrics).key
    yield answer_from(
        "Does it tell the classes apart?", model.metrics[key].verdict, page.evidence(key, model, "chance")
    )
    evidence = page.evidence("accuracy", model, "majority class")
    yield answer_from("Is it right more often than a guess?", model.metrics["accuracy"].verdict, evidence)
    worst = _worst_first(model)[0]
    evidence = (
        f"Finds {percent(worst.recall)} of its {counted(worst.support, 'row')}; F1 {decimal(worst.f1)}, "
        f"against a mean of {decimal(model.metrics['f1_macro'].value)}"
    )
    yield Answer(
        "Which class is hardest?",
        *((named(worst.name), evidence) if _mistakes(model) else ("None", "Every row is right")),
    )


def _lead(page: Page, model: ModelResult) -> str:
    if not (mistakes := _mistakes(model)):
        return page.about(model, "Every row is classified correctly.")
    first, wrong = mistakes[0], sum(cell.rows for cell in mistakes)
    said = (
        f"The most common mistake is taking {named(first.actual)} for {named(first.predicted)}: "
        f"{percent(first.rows / wrong)} of all errors."
    )
    return page.about(model, said)


def _averages(page: Page) -> Iterator[Block]:
    def rows(model: ModelResult) -> Iterator[list[Cell | str]]:
        for how, counts in (
            ("macro", "each class equally"),
            ("weighted", "each class by its rows"),
            ("micro", "each row equally"),
        ):
            measures = (model.metrics[f"{key}_{how}"] for key in ("precision", "recall", "f1"))
            cells = (
                Cell(decimal(m.value), f"{between(m.low, m.high, decimal)} · baseline {decimal(m.baseline)}")
                for m in measures
            )
            yield [Cell(how.title(), f"counts {counts}"), *cells]

    yield page.by_model("Three ways to average", ["Average", "Precision", "Recall", "F1"], "lnnn", rows)
    yield from (
        text(page.about(model, said)) for model in page.models if (said := _disagreement(page, model))
    )


def _disagreement(page: Page, model: ModelResult) -> str | None:
    macro, micro = (model.metrics[f"f1_{how}"].value or 0 for how in ("macro", "micro"))
    if abs(macro - micro) < AVERAGES_DISAGREE_BY:
        return None
    seen, pulls = [row for row in model.classes if row.f1 is not None], {}
    for row in seen:
        # Micro F1 weighs a class by its actual and predicted rows, so these parts sum to the whole gap.
        extra_weight = 1 / len(seen) - (row.support + row.predicted) / (2 * page.data.weight)
        pulls[row.name] = ((row.f1 or 0) - micro) * extra_weight / (macro - micro)
    causes = [
        named(name)
        for name in sorted(pulls, key=lambda name: -pulls[name])
        if pulls[name] >= max(pulls.values()) / 3
    ]
    return (
        f"The averages disagree (macro F1 {decimal(macro)}, "
        f"micro {decimal(micro)}) because classes that are rare or "
        f"rarely predicted do {'worse' if macro < micro else 'better'} than the others. "
        f"The gap comes mostly from {series(causes)}."
    )


def _listed(model: ModelResult) -> list[ClassScores]:
    return list(model.classes) if len(model.classes) <= MOST_LISTED else _worst_first(model)[:MOST_IN_MATRIX]


def _per_class(page: Page, model: ModelResult) -> Table:
    listed = _listed(model)
    rows = [
        [
            row.name,
            count(row.support),
            *(
                text
                for key in ("precision", "recall", "f1")
                for text in (
                    decimal(getattr(row, key)),
                    between(row.intervals[key][0], row.intervals[key][1], decimal),
                )
            ),
        ]
        for row in listed
    ]
    all_shown = len(listed) == len(model.classes)
    caption = "Each class" if all_shown else f"The {len(listed)} weakest of {len(model.classes):,} classes"
    note = (
        f"Each score has its {page.interval}. "
        "Precision is undefined for a class that is never predicted, and recall for one with no rows."
    )
    header = [
        "Class",
        "Weight" if page.weighted else "Rows",
        "Precision",
        "Interval",
        "Recall",
        "Interval",
        "F1",
        "Interval",
    ]
    return Table(
        page.titled(model, caption),
        header,
        "l" + "n" * 7,
        rows,
        note + " The result JSON has every class." * (not all_shown),
    )


def _matrix(page: Page, model: ModelResult) -> Table:
    cells, names = {(cell.actual, cell.predicted): cell.rows for cell in model.confusion}, page.data.classes
    numbered = len(names) > 6 and sum(map(len, names)) > 3 * len(names)
    rows: list[list[Cell | str]] = [
        [
            f"{n}. {row.name}" if numbered else row.name,
            *(
                Cell(count(rows) if rows else "·", shade=rows / (row.support or 1))
                for rows in (cells.get((row.name, name), 0) for name in names)
            ),
        ]
        for n, row in enumerate(model.classes, 1)
    ]
    header = ["Actual", *(map(str, range(1, len(names) + 1)) if numbered else names)]
    note = (
        f"Rows are the actual class and columns the predicted one{', by its number' * numbered}. "
        "Darker cells hold more of their row."
    )
    return Table(page.titled(model, "Confusion matrix"), header, "l" + "n" * len(names), rows, note)


def _confusions(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[list[str]]:
        support = {row.name: row.support for row in model.classes}
        for cell in _mistakes(model)[:MOST_CONFUSIONS]:
            yield [cell.actual, cell.predicted, count(cell.rows), percent(cell.rows / support[cell.actual])]

    return page.by_model(
        "Most frequent confusions",
        ["Actual", "Taken for", "Weight" if page.weighted else "Rows", "Share of the actual class"],
        "llnn",
        rows,
    )


def _chart(page: Page) -> Chart:
    names = [row.name for row in _worst_first(page.models[0])[:MOST_IN_MATRIX]]
    dots = []
    for index, model in enumerate(page.models):
        by_name = {row.name: row for row in model.classes}
        low, high = zip(*(by_name[name].intervals["recall"] for name in names), strict=True)
        dots.append(
            Series(
                [by_name[name].recall for name in names],
                range(len(names)),
                page.label(model),
                index,
                "dots",
                low,
                high,
            )
        )
    caption = (
        f"The share of each class's rows that the model finds, with its {page.interval}. "
        "The class with the lowest F1 comes first."
    )
    return Chart("Recall by class", caption, Axis("Recall", True, (0, 1)), Axis("", names=names), dots)


def build(page: Page) -> Section | None:
    if page.task != "multiclass":
        return None
    blocks: list[Block] = [
        Figures([_chart(page)]),
        *(_per_class(page, model) for model in page.models),
        *_averages(page),
    ]
    blocks += [_matrix(page, model) for model in page.models if len(page.data.classes) <= MOST_IN_MATRIX]
    blocks += [_confusions(page)] if any(map(_mistakes, page.models)) else []
    return Section("classes", "Class by class", page.each(lambda model: _lead(page, model)), blocks)
