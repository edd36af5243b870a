"""The trials of the study of conclusions. Each says which alarms went off on one file or history."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.faults import DAYS, START, Setting, taken
from benchmarks.simulated import Columns
from evalreport import Evaluation
from evalreport.storage import as_json

Alarms = dict[str, bool]
EVERYTHING: dict[str, Any] = {"by": "region", "date": "day"}
BOTH = ("a", "b")
EQUAL = (0.3, 0.3)
LATE = START + DAYS * 2 // 3
_TESTED = (
    "reversed_scores",
    "no_better_than_baseline",
    "suits_one_loss",
    "possible_leak",
    "few_rows_dominate",
    "miscalibrated",
    "weak_slice",
    "slices_disagree",
    "rows_look_alike",
    "ranking_dropped",
    "calibration_drift",
    "weak_period",
    "base_rate_shift",
    "dependent_rows",
    "gate_cannot_see",
)


def _codes(result: Evaluation) -> set[str]:
    return {finding.code for finding in result.findings}


def _warns(result: Evaluation) -> bool:
    """The scenario's smallest class is truly seldom the likeliest, so that warning is no false alarm."""
    raised = {(finding.code, finding.severity) for finding in result.findings if finding.severity != "note"}
    return bool(raised - {("weak_class", "warning")})


def _failed(result: Evaluation) -> list[bool]:
    return [gate.status != "pass" for gate in result.gates]


def _conclusions(result: Evaluation, setting: Setting) -> set[str | None]:
    return {found.conclusion for found in result.comparisons if found.metric == setting.headline}


def _after(setting: Setting, earlier: Columns, table: Columns, *rules: str, **options: Any) -> Evaluation:
    Path("earlier.json").write_bytes(as_json(setting.review(earlier)))
    return setting.review(table, previous="earlier.json", gate=rules, **options)


def _in_every_region(setting: Setting) -> str:
    return "mae < 1.05 in every region" if setting.task == "regression" else "roc_auc > 0.68 in every region"


def healthy(setting: Setting) -> Alarms:
    """3,000 rows with slices, periods and an earlier sample."""
    plain = f"{setting.headline} not worse than previous"
    rules = (plain, f"{plain} by 2%", _in_every_region(setting), "no problems")
    result = _after(setting, setting.draw(), setting.draw(), *rules, **EVERYTHING)
    names = ["`not worse than previous`", "`not worse than previous by N`", "`in every COL`", "`no problems`"]
    alarms = {f"`{code}`": code in _codes(result) for code in _TESTED}
    return (
        alarms
        | dict(zip(names, _failed(result), strict=True))
        | {"**Any warning or problem**": _warns(result)}
    )


def healthy_and_small(setting: Setting) -> Alarms:
    """600 rows with slices and periods."""
    return {"**Any warning or problem**, 600 rows": _warns(setting.review(setting.draw(600), **EVERYTHING))}


def equal_models(setting: Setting) -> Alarms:
    """Two models of equal skill, so that `within 0` is exactly at its margin."""
    metric = setting.headline
    rules = (f"b: {metric} not worse than a", f"b: {metric} better than a", f"b: {metric} within 0 of a")
    result = setting.review(setting.draw(blur=EQUAL), BOTH, gate=rules, by="region")
    not_worse, better, within = _failed(result)
    return {
        "`not worse than MODEL`": not_worse,
        "`better than` passes an equal model": not better,
        "`within N` passes a model at its margin": not within,
        "`slices_disagree`, two models": "slices_disagree" in _codes(result),
        "`loses_in_places`": "loses_in_places" in _codes(result),
    }


def equal_on_the_same_rows(setting: Setting) -> Alarms:
    """A retrained model of equal skill, on a fixed test set."""
    table = setting.draw(2000, EQUAL)
    result = _after(setting, table, table | {"a": table["b"]}, f"{setting.headline} not worse than previous")
    assert result.changes[0].paired
    return {"`not worse than previous`, same rows": _failed(result)[0]}


def rows_look_alike(setting: Setting) -> Alarms:
    """True probabilities that span a narrow range in one region, and from May on."""
    table = setting.draw(6000)
    by_region = setting.review(setting.alike(table, table["region"] == 0), by="region")
    over_time = setting.review(setting.alike(table, table["day"] >= LATE), date="day")
    return {
        "`weak_slice`, where rows look alike": "weak_slice" in _codes(by_region),
        "A fall that is not explained, where rows grew alike": any(
            found.code == "ranking_dropped" and "narrower range" not in found.text
            for found in over_time.findings
        ),
    }


def mostly_zero(setting: Setting) -> Alarms:
    """The true mean of an amount that is mostly zero."""
    found = _codes(setting.review(setting.mostly_zero(), by="region"))
    blamed = bool(found & {"no_better_than_baseline", "weak_slice", "slices_disagree"})
    return {"Blame for the true mean of a mostly-zero amount": blamed}


def shared_shocks(setting: Setting) -> Alarms:
    """Days that move together, without --cluster."""
    found = _codes(setting.review(setting.with_shocks(), date="day"))
    changes = {"base_rate_shift", "calibration_drift", "ranking_dropped", "weak_period"}
    return {"A change over time, with undeclared daily shocks": bool(found & changes)}


def copied_rows(setting: Setting) -> Alarms:
    """Two equal models on rows that each stand five times, under an id."""
    table = taken(
        setting.draw(1000, EQUAL) | {"case_id": np.arange(1000)}, setting.rng.permutation(5000) % 1000
    )
    concluded = _conclusions(setting.review(table, BOTH), setting)
    return {"A winner of two equal models, on copied rows": bool(concluded & {"better", "worse"})}


def twenty_equal_models(setting: Setting) -> Alarms:
    """Each adds its own noise to the same output."""
    table = setting.draw(1000)
    scale = table["a"].std()
    models = {f"m{at}": 9 + table["a"] + scale * setting.rng.normal(size=1000) for at in range(21)}
    concluded = _conclusions(setting.review(table | models, tuple(models)), setting)
    return {"One of 20 equal challengers is `better`": "better" in concluded}


def _history(setting: Setting, spoiled_a_run: float) -> list[Evaluation]:
    rule = f"{setting.headline} not worse than previous"
    tables = (setting.spoiled(setting.draw(2000), share=spoiled_a_run * run) for run in range(12))
    return [setting.review(table, history="runs", gate=rule) for table in tables]


def steady_history(setting: Setting) -> Alarms:
    """Twelve runs of an unchanged model."""
    return {
        "`slow_decline`, in any of 12 runs": any(
            "slow_decline" in _codes(run) for run in _history(setting, 0)
        )
    }


def sliding_history(setting: Setting) -> Alarms:
    """Each of twelve runs has 3% more rows with another row's output, or 1% for an amount."""
    last = _history(setting, 0.01 if setting.task == "regression" else 0.03)[-1]
    return {
        "`slow_decline`": "slow_decline" in _codes(last),
        "`not worse than previous`, after a slide": _failed(last)[0],
    }


def broken_models(setting: Setting) -> Alarms:
    """Faults that touch every row."""
    table = setting.draw()
    useless = setting.review(setting.spoiled(table, share=1), gate="no problems")
    leaking = setting.draw(auc=0.99999)
    if setting.task == "regression":
        leaking["a"] = 0.98 * leaking["y"]
    alarms = {
        "`no_better_than_baseline`": "no_better_than_baseline" in _codes(useless),
        "`no problems`": _failed(useless)[0],
        "`miscalibrated`": "miscalibrated" in _codes(setting.review(setting.overconfident(table))),
        "`possible_leak`": "possible_leak" in _codes(setting.review(leaking)),
    }
    if setting.task == "binary":
        alarms["`reversed_scores`"] = "reversed_scores" in _codes(
            setting.review(table | {"a": 1 - table["a"]})
        )
        halved = setting.review(table | {"a": table["a"] / 2}, gate="no problems")
        alarms["`no problems`, half the true risk"] = _failed(halved)[0]
    if setting.task == "multiclass":
        swapped = setting.review(
            table | {"a": table["a"][:, [1, 0, 2, 3]]}, classes="0,1,2,3", gate="no problems"
        )
        alarms["`no problems`, two swapped classes"] = _failed(swapped)[0]
    return alarms


def broken_parts(setting: Setting) -> Alarms:
    """In a region, a month or the last two, 60% of rows have another row's output. Or the level falls."""
    table = setting.draw(6000)
    in_march = table["day"].astype("datetime64[M]") == np.datetime64("2024-03")
    weak = setting.review(
        setting.spoiled(table, table["region"] == 0), by="region", gate=_in_every_region(setting)
    )
    pair = setting.draw(6000, blur=(0, 2.5 if setting.task == "regression" else 1.5))
    rivals = setting.review(setting.spoiled(pair, pair["region"] == 0, share=1), BOTH, by="region")
    is_high = table["y"] > table["y"].mean()
    thinned = taken(table, ~(is_high & (table["day"] >= LATE) & (setting.rng.random(6000) < 0.5)))

    def over_time(changed: Columns) -> set[str]:
        return _codes(setting.review(changed, date="day"))

    alarms = {
        "`weak_slice`": "weak_slice" in _codes(weak),
        "`in every COL`": _failed(weak)[0],
        "`loses_in_places`": "loses_in_places" in _codes(rivals),
        "`ranking_dropped`": "ranking_dropped" in over_time(setting.spoiled(table, table["day"] >= LATE)),
        "`weak_period`": "weak_period" in over_time(setting.spoiled(table, in_march)),
        "`base_rate_shift`": "base_rate_shift" in over_time(thinned),
    }
    if setting.task != "regression":
        alike = setting.review(setting.alike(table, table["region"] == 0), by="region")
        alarms["`rows_look_alike`"] = "rows_look_alike" in _codes(alike)
    return alarms


def reversed_inside(setting: Setting) -> Alarms:
    """Simpson's paradox."""
    result = setting.review(setting.reversed_inside(setting.draw(6000)), by="region")
    return {"`slices_disagree`": "slices_disagree" in _codes(result)}


def drift(setting: Setting) -> Alarms:
    """From May on the predictions run high."""
    table = setting.draw(6000)
    result = setting.review(setting.overconfident(table, table["day"] >= LATE), date="day")
    return {"`calibration_drift`": "calibration_drift" in _codes(result)}


def worse_models(setting: Setting) -> Alarms:
    """A fifth of the rows, or on 150 rows a half, have another row's output."""
    metric, table = setting.headline, setting.draw()
    plain, worse = f"{metric} not worse than previous", setting.spoiled(table, share=0.2)
    fresh = _after(setting, setting.draw(), worse, plain, f"{plain} by 2%")
    small = _after(setting, setting.draw(150), setting.spoiled(setting.draw(150), share=0.5), plain)
    rules = (f"a: {metric} not worse than b", f"b: {metric} better than a", f"a: {metric} within 2% of b")
    not_worse, better, within = _failed(setting.review(worse, BOTH, gate=rules))
    return {
        "`not worse than previous`": _failed(fresh)[0],
        "`not worse than previous by N`": _failed(fresh)[1],
        "`not worse than previous`, on 150 rows": _failed(small)[0],
        "`not worse than MODEL`": not_worse,
        "`better than` passes the better model": not better,
        "`within N` fails the worse model": within,
    }


def wild_error(setting: Setting) -> Alarms:
    """One prediction is off by a million."""
    table = setting.draw()
    table["a"] = np.append(1e6, table["a"][1:])
    result = _after(setting, setting.draw(), table, "mae not worse than previous")
    suits = "suits_one_loss" in _codes(setting.review(setting.skewed()))
    return {
        "`not worse than previous`, one wild error": _failed(result)[0],
        "`few_rows_dominate`": "few_rows_dominate" in _codes(result),
        "`suits_one_loss`": suits,
    }


def dependence(setting: Setting) -> Alarms:
    """Daily shocks, and rows that each stand twice."""
    shocks = setting.review(setting.with_shocks(), date="day")
    copies = setting.review(taken(setting.draw(1000) | {"case_id": np.arange(1000)}, np.arange(2000) % 1000))
    return {
        "`dependent_rows`, daily shocks": "dependent_rows" in _codes(shocks),
        "Copies of an id are clustered": copies.data.clusters == 1000,
    }


def _splits(setting: Setting, train: Columns, test: Columns, later: Columns) -> Evaluation:
    parts = {"train": train, "test": test, "oot": later}
    table = {name: np.concatenate([part[name] for part in parts.values()]) for name in train}
    table["split"] = np.repeat(list(parts), [len(part["y"]) for part in parts.values()])
    return setting.review(table, split="split")


def healthy_splits(setting: Setting) -> Alarms:
    """Three samples of one population, the last of 2,000 rows or of 100."""
    large, small = (
        _splits(setting, setting.draw(), setting.draw(2000), setting.draw(rows)) for rows in (2000, 100)
    )
    alarms = {
        f"`{code}`": code in _codes(large) for code in ("overfit", "worse_than_reference", "score_shift")
    }
    return alarms | {"`score_shift`, 100 rows": "score_shift" in _codes(small)}


def broken_splits(setting: Setting) -> Alarms:
    """In the held-out rows, or the latest only, 30% have another row's output. Or the outputs run high."""
    train, test, later = setting.draw(), setting.draw(), setting.draw()
    worse = setting.spoiled(later, share=0.3)
    found = {
        "overfit": _splits(setting, train, setting.spoiled(test, share=0.3), worse),
        "worse_than_reference": _splits(setting, train, test, worse),
        "score_shift": _splits(setting, train, test, setting.overconfident(later)),
    }
    return {f"`{code}`": code in _codes(result) for code, result in found.items()}


def pending_rows(setting: Setting) -> Alarms:
    """The last third of the days are pending, with outputs like the rest or with fewer low ones."""
    table = setting.draw(6000)
    output = table["a"].reshape(6000, -1).max(axis=1)
    thinned = taken(
        table, (table["day"] < LATE) | (output > np.median(output)) | (setting.rng.random(6000) < 0.5)
    )
    alarms = {}
    for rows, case in ((table, ""), (thinned, ", other scores")):
        today = rows["day"].max()
        wait = (today - LATE).astype(int) + 1
        late: dict[str, Any] = {"date": "day", "mature_after": f"{wait}d", "as_of": str(today)}
        result, then = setting.review(rows, **late), setting.review(taken(rows, rows["day"] >= LATE))
        expected, seen = result.models[0].expected, then.models[0].metrics
        truths = {
            "positives": then.data.class_weights[-1] if then.data.classes else None,
            "mean_outcome": then.data.outcome.value,
        } | {key: measure.value for key, measure in seen.items()}
        for key in ("positives", "roc_auc", "accuracy", "mean_outcome"):
            if measure := getattr(expected, key):
                alarms[f"Expected `{key}` misses{case}"] = not measure.low <= truths[key] <= measure.high
        alarms.setdefault("`rows_pending`", "rows_pending" in _codes(result))
    return alarms


def paired_power(setting: Setting) -> Alarms:
    """A small drop on a fixed test set, judged from a stored result and from both models' rows."""
    alarms, metric = {}, setting.headline
    for rows in (500, 2000, 10_000):
        table = setting.draw(rows, (0.0, (10 if setting.task == "binary" else 7) / math.sqrt(rows)))
        stored = _after(setting, table, table | {"a": table["b"]}, f"{metric} not worse than previous")
        exact = setting.review(table, BOTH, gate=f"b: {metric} not worse than a")
        alarms[f"{setting.task}, {rows:,} rows: stored buckets"] = _failed(stored)[0]
        alarms[f"{setting.task}, {rows:,} rows: both models' rows"] = _failed(exact)[0]
    return alarms
