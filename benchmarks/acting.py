"""The study's trials of segments, targets, groups and recalibration."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.faults import Setting
from benchmarks.simulated import Columns, Scenario
from evalreport import Evaluation

Alarms = dict[str, bool]
ROWS = 20_000
EXPLORED = ("c0", "c1", "c2", "c3", "c4", "c5", "size", "related", "batch")
TARGETS = {"precision": 0.6, "recall": 0.8, "specificity": 0.9}


def _with_features(setting: Setting, table: Columns) -> Columns:
    """Six columns of five values, a number, one that goes with the output, and one with the clusters."""
    rows, rng = len(table["y"]), setting.rng
    output = table["a"].reshape(rows, -1).max(axis=1)
    features = {name: rng.integers(0, 5, rows).astype(str) for name in EXPLORED[:6]}
    features = {name: np.char.add("v", values) for name, values in features.items()}
    related = output + output.std() * rng.normal(size=rows) / 2
    return (
        table | features | {"size": rng.lognormal(size=rows), "related": related, "batch": table["group"] % 6}
    )


def _segments(setting: Setting, table: Columns, **options: Any) -> list[tuple[str, ...]]:
    return [found.columns for found in setting.review(table, explore=EXPLORED, **options).models[0].segments]


def healthy_segments(setting: Setting) -> Alarms:
    """Sound rows, few rows, a model that is off everywhere alike, and few or mostly-zero outcomes."""
    table = _with_features(setting, setting.draw(ROWS))
    tables = {
        "": table,
        ", 2,000 rows": _with_features(setting, setting.draw(2000)),
        ", a model that is off everywhere": setting.overconfident(table),
    }
    if setting.task == "binary":
        rare = Scenario("binary", 0.9, 0.005, setting.twist).draw(setting.rng, ROWS, 180)
        tables[", rare or mostly-zero outcomes"] = _with_features(setting, rare)
    elif setting.task == "regression":
        tables[", rare or mostly-zero outcomes"] = _with_features(setting, setting.mostly_zero(ROWS))
    return {f"`weak_segment`{case}": bool(_segments(setting, rows)) for case, rows in tables.items()}


def broken_segments(setting: Setting) -> Alarms:
    """A fault in the 4% of 20,000 rows that share two values. It must be named, and be told once."""
    table = _with_features(setting, setting.draw(ROWS))
    inside = (table["c1"] == "v2") & (table["c4"] == "v0")
    faults = {"half the outputs swapped": setting.spoiled(table, inside, share=0.5)}
    if setting.task == "binary":
        odds = np.where(inside, 1.8 ** setting.rng.choice([-1, 1]), 1) * table["a"] / (1 - table["a"])
        faults["odds 1.8 times off"] = table | {"a": odds / (1 + odds)}
    return {
        f"`weak_segment` alone, {fault} in 4%": _segments(setting, broken) == [("c1", "c4")]
        for fault, broken in faults.items()
    }


@cache
def _population(twist: str) -> Columns:
    return Scenario("binary", 0.8, 0.25, twist).draw(np.random.default_rng(0), 2_000_000, 50_000)


def _true_rate(rate: str, threshold: float, twist: str) -> float:
    table = _population(twist)
    flagged, weight = table["a"] > threshold, table["w"] if twist == "weights" else None
    among = {"precision": flagged, "recall": table["y"] == 1, "specificity": table["y"] == 0}[rate]
    return float(
        np.average((flagged == table["y"])[among], weights=None if weight is None else weight[among])
    )


def _targets(setting: Setting) -> list[tuple[str, float | None]]:
    rules = [f"{rate} >= {target}" for rate, target in TARGETS.items()]
    found = setting.review(setting.draw(6000), target=rules).models[0].targets
    return list(zip(TARGETS, (target.threshold for target in found), strict=True))


def missed_targets(setting: Setting) -> Alarms:
    """A threshold from 6,000 rows, held against two million new ones."""
    return {
        f"A threshold misses its {rate}": threshold is not None
        and _true_rate(rate, threshold, setting.twist) < TARGETS[rate]
        for rate, threshold in _targets(setting)
    }


def reached_targets(setting: Setting) -> Alarms:
    """The same targets, all of which can be reached."""
    return {"A threshold for each of three targets": all(at is not None for _, at in _targets(setting))}


def _has(result: Evaluation, code: str) -> bool:
    return any(finding.code == code for finding in result.findings)


def _groups(setting: Setting, table: Columns, rule: str) -> Evaluation:
    return setting.review(table, protected="region", threshold=0.3, gate=rule)


def fair_groups(setting: Setting) -> Alarms:
    """Six groups from one population, of equal size and of very unequal."""
    table = setting.draw()
    equal = _groups(setting, table, "recall_gap.low <= 0")
    uneven = setting.rng.choice(6, 3000, p=[0.7, 0.2, 0.06, 0.025, 0.01, 0.005])
    unequal = _groups(setting, table | {"region": uneven}, "selection_ratio.high >= 1")
    return {
        "`group_gap`": _has(equal, "group_gap"),
        "`group_gap`, groups of 15 to 2,100 rows": _has(unequal, "group_gap"),
        "`recall_gap.low <= 0`": equal.gates[0].status != "pass",
        "`selection_ratio.high >= 1`, those groups": unequal.gates[0].status != "pass",
    }


def unfair_groups(setting: Setting) -> Alarms:
    """One of six groups has its odds doubled."""
    table = setting.draw()
    result = _groups(setting, setting.overconfident(table, table["region"] == 0), "selection_ratio >= 0.8")
    return {
        "`group_gap`": _has(result, "group_gap"),
        "`selection_ratio >= 0.8`": result.gates[0].status == "fail",
    }


def _is_recommended(setting: Setting, table: Columns) -> bool:
    found = setting.review(table).models[0].recalibration
    return bool(found and found.recommended)


def needless_correction(setting: Setting) -> Alarms:
    """A calibrated model."""
    return {"A recalibration is recommended": _is_recommended(setting, setting.draw())}


def needed_correction(setting: Setting) -> Alarms:
    """Odds doubled, chances squared, or amounts too high."""
    return {"A recalibration is recommended": _is_recommended(setting, setting.overconfident(setting.draw()))}
