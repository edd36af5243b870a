"""The metrics of several classes, in the report's order."""

from dataclasses import replace
from typing import Literal

from evalreport.common.wording import sentence
from evalreport.core.metric import Metric
from evalreport.stats import intervals, labels
from evalreport.tasks.classification.metrics import ACCURACY, BALANCED_ACCURACY, BRIER, LOG_LOSS, ROC_AUC

MCC = Metric(
    key="mcc",
    name="MCC",
    also="Matthews correlation",
    meaning="Agreement between predicted and actual classes: 0 is chance and 1 is perfect.",
    needs="decisions",
    estimate=labels.mcc,
    interval=intervals.correlation,
    limits=(-1.0, 1.0),
    baseline=0.0,
    in_comparisons=True,
)


def _averages(key: str, name: str, blend: float) -> list[Metric]:
    meanings: dict[Literal["macro", "weighted", "micro"], str] = {
        "macro": f"Mean {name} over the classes, each counting equally.",
        "weighted": f"Mean {name} over the classes, each counting by its rows.",
        "micro": f"{sentence(name)} over all rows together. It equals accuracy.",
    }
    return [
        Metric(
            key=f"{key}_{how}",
            name=f"{how.title()} {name}",
            meaning=meaning,
            needs="decisions",
            estimate=labels.averaged(blend, how),
            interval=intervals.rate if how == "micro" else intervals.mean_of_rates,
            by_class=how == "macro",
            # The section on classes sets all the averages side by side.
            in_main_table=how == "macro" or (key, how) == ("f1", "weighted"),
            in_comparisons=(key, how) == ("f1", "macro"),
        )
        for how, meaning in meanings.items()
    ]


METRICS = (
    replace(ROC_AUC, meaning=f"{ROC_AUC.meaning} Each class in turn is the positive one."),
    LOG_LOSS,
    BRIER,
    ACCURACY,
    BALANCED_ACCURACY,
    MCC,
    *_averages("precision", "precision", labels.PRECISION),
    *_averages("recall", "recall", labels.RECALL),
    *_averages("f1", "F1", labels.F1),
)
