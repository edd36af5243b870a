"""The metrics of tags, in the report's order."""

from dataclasses import replace

from evalreport.common.wording import sentence
from evalreport.core.metric import Metric
from evalreport.stats import estimators, intervals, labels
from evalreport.tasks.classification.metrics import BRIER, LOG_LOSS
from evalreport.tasks.multilabel import averages, rows

ROC_AUC = Metric(
    key="roc_auc_macro",
    name="Macro ROC-AUC",
    meaning="How often a row with a tag scores over one without it, on average over the tags.",
    needs="scores",
    estimate=averages.macro(estimators.roc_auc, noise=0.6),
    terms=averages.TERMS,
    interval=intervals.mean_of_rates,
    baseline=0.5,
    in_comparisons=True,
)
AVERAGE_PRECISION = Metric(
    key="average_precision_macro",
    name="Macro average precision",
    meaning="The area under each tag's precision-recall curve, on average. A constant gets the tag's rate.",
    needs="scores",
    estimate=averages.macro(estimators.average_precision, noise=1),
    terms=averages.TERMS,
    interval=intervals.mean_of_rates,
    in_comparisons=True,
)
BALANCED_ACCURACY = Metric(
    key="balanced_accuracy_macro",
    name="Macro balanced accuracy",
    meaning="The mean of each tag's recall and specificity, on average over the tags.",
    needs="decisions",
    estimate=averages.macro(labels.balanced_accuracy, noise=0.5),
    terms=averages.TERMS,
    interval=intervals.mean_of_rates,
    baseline=0.5,
    in_comparisons=True,
)
HAMMING_LOSS = Metric(
    key="hamming_loss",
    name="Hamming loss",
    meaning="The share of all the answers, one for each tag on each row, that are wrong.",
    needs="decisions",
    estimate=estimators.share_of(rows.wrong_share),
    terms=(rows.wrong_share,),
    interval=intervals.mean_of_rates,
    best="low",
    in_comparisons=True,
)
SUBSET_ACCURACY = Metric(
    key="subset_accuracy",
    name="Subset accuracy",
    also="exact match",
    meaning="The share of rows whose whole set of tags is right. Its baseline gives the commonest set.",
    needs="decisions",
    estimate=estimators.share_of(rows.all_right),
    terms=(rows.all_right,),
    interval=intervals.rate,
    baseline="commonest set",
    in_comparisons=True,
)


def _averages(key: str, name: str, blend: float) -> list[Metric]:
    ways = {
        "micro": (
            averages.micro(blend),
            f"{sentence(name)} of all the tags together, so common ones carry it.",
        ),
        "macro": (
            averages.mean_over_tags(blend, by_support=False),
            f"Mean {name}, each tag counting equally.",
        ),
        "weighted": (
            averages.mean_over_tags(blend, by_support=True),
            f"Mean {name}, each tag counting by its rows.",
        ),
    }
    return [
        Metric(
            key=f"{key}_{how}",
            name=f"{how.title()} {name}",
            meaning=meaning,
            needs="decisions",
            estimate=estimate,
            terms=averages.TERMS,
            interval=intervals.mean_of_rates,
            baseline="likeliest tags" if (key, how) == ("f1", "micro") else "every tag",
            verdict="never" if key == "recall" else "always",  # giving every tag finds them all
            in_main_table=how == "micro" or (key, how) == ("f1", "macro"),
            in_comparisons=key == "f1" and how != "weighted",
        )
        for how, (estimate, meaning) in ways.items()
    ]


METRICS = (
    ROC_AUC,
    AVERAGE_PRECISION,
    replace(LOG_LOSS, estimate=estimators.mean_of(rows.log_loss), terms=(rows.log_loss,)),
    replace(BRIER, estimate=estimators.mean_of(rows.brier), terms=(rows.brier,), limits=(0.0, 1.0)),
    *_averages("f1", "F1", labels.F1),
    *_averages("precision", "precision", labels.PRECISION),
    *_averages("recall", "recall", labels.RECALL),
    BALANCED_ACCURACY,
    HAMMING_LOSS,
    SUBSET_ACCURACY,
)
