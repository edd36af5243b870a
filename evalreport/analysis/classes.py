"""How each class fares, and which classes are taken for which."""

from dataclasses import replace

import numpy as np

from evalreport.analysis.means import group_measures
from evalreport.analysis.setup import Question, Setup
from evalreport.result import ClassScores, Confused, Measure
from evalreport.stats.merging import Keyed
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Rows, View


def _f1(jaccard: Measure) -> Measure:
    value, low, high = (
        None if j is None else 2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high)
    )
    return replace(jaccard, value=value, low=low, high=high)


def per_class(setup: Setup, index: int) -> Question[tuple[tuple[ClassScores, ...], tuple[Confused, ...]]]:
    names, classes = setup.classes, len(setup.classes)

    def summarise(views: list[View]) -> tuple[list[GroupMeans], Keyed]:
        view = views[index]
        rows = Rows(view.y, (), view.rows.weight, view.rows.count, view.rows.cluster)
        # A wrong answer counts against two classes' Jaccard index, from which F1 follows.
        twice = np.append(np.arange(len(rows)), np.flatnonzero(~view.correct))
        involved = np.append(view.y, view.predicted[~view.correct])
        means = [setup.means(group, view.correct, rows, classes) for group in (view.predicted, view.y)]
        means.append(setup.means(involved, view.correct[twice], rows.take(twice), classes))
        return means, Keyed.of(view.y.astype(np.int64) * classes + view.predicted, [rows.mass])

    means, cells = yield summarise
    precisions, recalls, jaccards = (group_measures(found, setup.level, are_rates=True) for found in means)
    table = []
    for at, name in enumerate(names):
        scores = {"precision": precisions[at], "recall": recalls[at], "f1": _f1(jaccards[at])}
        support, predicted = float(means[1].weight[at]), float(means[0].weight[at])
        reason = (
            "the class has no rows"
            if not support
            else "the class is never predicted"
            if not predicted
            else None
        )
        ends: dict[str, tuple[float | None, ...]] = {
            key: (measure.low, measure.high) for key, measure in scores.items()
        }
        precision, recall, f1 = (measure.value for measure in scores.values())
        table.append(ClassScores(name, support, predicted, precision, recall, f1, ends, reason))
    pairs = zip(cells.keys.tolist(), cells.sums[0].tolist(), strict=True)
    return tuple(table), tuple(
        Confused(names[key // classes], names[key % classes], rows) for key, rows in pairs if rows
    )
