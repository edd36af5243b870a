"""Properties that hold for every metric in the registry, on small and awkward tables."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evalreport import InputError, Report, evaluate
from evalreport.review.registry import task_of
from evalreport.tasks import TASKS
from tests.support import assert_close, values

CHANCES = st.sampled_from([0.0, 1e-9, 0.1, 0.25, 0.5, 0.75, 1.0]) | st.integers(0, 1000).map(
    lambda n: n / 1000
)
AMOUNTS = st.integers(-4000, 4000).map(lambda n: n / 8)
SIDES = st.sampled_from([{}, {"weight": "n"}, {"cluster": "group"}, {"by": "group"}])
OPTIONS = {
    "binary": {"task": "binary"},
    "multiclass": {"task": "multiclass", "score": "p_{class}", "k": 2},
    "regression": {"task": "regression"},
    "forecast": {"task": "regression", "quantile": ["0.5=pred", "0.9=high"], "baseline": "simple"},
    "multilabel": {"task": "multilabel", "label": "y_{class}", "score": "p_{class}"},
    "graded": {"task": "graded", "grade": "old"},
}
FITTED = ("calibration_slope", "calibration_intercept")


@st.composite
def cases(draw):
    task, rows = draw(st.sampled_from(list(OPTIONS))), draw(st.integers(1, 40))

    def column(kind):
        return draw(st.lists(kind, min_size=rows, max_size=rows))

    if task == "binary":
        table = {"y": column(st.integers(0, 1)), "p": column(CHANCES)}
    elif task == "regression":
        table = {"y": column(AMOUNTS), "pred": column(AMOUNTS)}
    elif task == "forecast":
        table = {name: column(AMOUNTS) for name in ("y", "pred", "high", "simple")}
    elif task == "multilabel":
        table = {f"y_{tag}": column(st.integers(0, 1)) for tag in "abc"}
        table |= {f"p_{tag}": column(CHANCES) for tag in "abc"}
    elif task == "graded":
        table = {"old": column(st.integers(0, 1) if draw(st.booleans()) else AMOUNTS)}
    else:
        odds = np.array([column(CHANCES) for _ in range(3)]) + 1e-6
        table = {"y": column(st.integers(0, 2))} | {f"p_{k}": odds[k] / odds.sum(axis=0) for k in range(3)}
    sides = {"n": column(st.integers(1, 4)), "group": column(st.sampled_from("abc"))}
    return pd.DataFrame(table | sides), OPTIONS[task]


def reviewed(table, **options):
    """A drawn row may happen to be the sum of the others, and that table is rightly refused."""
    try:
        return evaluate(table, **options)
    except InputError as error:
        assume("is the sum of the other rows" not in str(error))
        raise


def measures(table, **options):
    found = reviewed(table, **options).to_dict()["models"][0]["metrics"]
    # With probabilities of exactly 0 or 1 a logistic fit is flat, so its last digits are free.
    is_flat = "p" in table and (table.p - 0.5).abs().max() > 0.4999
    return {key: measure for key, measure in found.items() if not (is_flat and key in FITTED)}


def repeated(table):
    return table.loc[table.index.repeat(table.n)]


def assert_in_range(case, more):
    table, options = case
    result = reviewed(table, **options, **more)
    json.dumps(result.to_dict(), allow_nan=False)
    model = result.models[0]
    task = task_of(result)
    assert list(model.metrics) == [metric.key for metric in task.metrics]
    if model.score_kind != "label" and "calibration" in [analysis.name for analysis in task.analyses]:
        assert sum(row.rows for row in model.calibration) == len(table) * (len(model.tags) or 1)
    for key, measure in model.metrics.items():
        lowest, highest = task.metric(key).limits
        if measure.value is None or measure.low is None:
            assert measure.reason
        else:
            assert lowest <= measure.low <= measure.value <= measure.high <= highest, key


@pytest.mark.slow
@given(cases(), SIDES)
@settings(max_examples=60)
def test_each_metric_is_in_range_and_inside_its_interval_or_says_why_not(case, more):
    assert_in_range(case, more)


@pytest.mark.slow
@given(cases(), SIDES)
@settings(max_examples=500)
def test_each_metric_is_in_range_on_many_more_tables(case, more):
    assert_in_range(case, more)


@pytest.mark.slow
@given(cases(), st.randoms())
def test_row_order_changes_nothing(case, random):
    table, options = case
    shuffled = table.iloc[random.sample(range(len(table)), len(table))]
    assert_close(measures(shuffled, **options), measures(table, **options), 1e-6)


@pytest.mark.slow
@given(cases())
def test_counts_equal_repeated_rows_in_values_and_intervals(case):
    table, options = case
    assert_close(measures(table, count="n", **options), measures(repeated(table), **options), 1e-6)


@pytest.mark.slow
@given(cases())
def test_weights_equal_repeated_rows_in_values(case):
    table, options = case
    found, expected = measures(table, weight="n", **options), measures(repeated(table), **options)
    assert_close(*({key: m["value"] for key, m in some.items()} for some in (found, expected)), 1e-6)


@pytest.mark.slow
@given(cases(), st.sampled_from([2**-20, 1024]))
def test_the_scale_of_weights_changes_nothing(case, scale):
    table, options = case
    scaled = table.assign(n=table.n * scale)
    assert_close(measures(scaled, weight="n", **options), measures(table, weight="n", **options), 1e-6)


@pytest.mark.slow
@given(cases())
def test_a_slice_is_scored_like_a_file_of_its_rows(case):
    table, options = case
    piece = evaluate(table, by="group", **options).models[0].slices[0]
    if piece.rows < 3:  # its figures would give a row away
        assert {measure.value for measure in piece.metrics.values()} == {None}
        return
    # The first slice is "other" only when every value was too rare to name.
    its_rows = table if piece.kind == "other" else table[table.group == piece.value]
    alone = values(evaluate(its_rows, **options))
    assert_close(
        *(
            {k: v for k, v in some.items() if k not in FITTED}
            for some in ({k: m.value for k, m in piece.metrics.items()}, alone)
        )
    )


@st.composite
def searches(draw):
    """Queries with ties, unjudged items and items that were not returned. One result is relevant."""
    grades, scores = st.sampled_from([None, -1, 0, 0, 1, 2]), st.sampled_from([None, -1.5, 0.0, 0.5, 2.0])
    rows = [(0, 1, 1.0), *draw(st.lists(st.tuples(st.integers(0, 11), grades, scores), max_size=60))]
    table = pd.DataFrame(rows, columns=["query", "relevance", "score"])
    return table.assign(doc=table.index, n=table["query"] % 4 + 1, group=table["query"] % 3)


@pytest.mark.slow
@given(searches(), SIDES, st.randoms())
@settings(max_examples=15)
def test_retrieval_is_in_range_whatever_the_order_of_its_rows(table, more, random):
    options = {"query": "query", "id": "doc", "k": [2, 10]}
    assert_in_range((table, options), more)
    shuffled = table.iloc[random.sample(range(len(table)), len(table))]
    assert measures(shuffled, **options, **more) == measures(table, **options, **more)


@pytest.mark.slow
@pytest.mark.parametrize("no, yes", [("no", "yes"), (False, True), (-1, 1), (0.0, 1.0), ("N", "Y")])
@given(st.lists(st.tuples(st.booleans(), CHANCES), min_size=2, max_size=20))
@settings(max_examples=15)
def test_the_spelling_of_labels_changes_nothing(no, yes, rows):
    y, p = [0, 1, *(int(y) for y, _ in rows)], [0.2, 0.7, *(p for _, p in rows)]
    assert values(evaluate({"y": [(no, yes)[v] for v in y], "p": p})) == values(evaluate({"y": y, "p": p}))


@pytest.mark.slow
@given(cases(), st.sampled_from([{}, {"cluster": "group"}, {"by": "group", "weight": "n"}]))
@settings(max_examples=80)
def test_every_result_renders_without_a_stray_none_or_nan(tmp_path, case, more):
    table, options = case
    costs = {"cost": 1, "value": 4} if options["task"] == "binary" else {}
    report = Report(reviewed(table, **options, **more, **costs))
    report.save("r.html", "r.md", "r.pdf")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert not [stray for stray in (" None.", " None ", ">nan", " nan", " inf ") if stray in page]


def perfect_and_random(task, rng, rows=1500):
    """A table with the models `perfect` and `random`, and the options that read it. Random is shuffled."""
    both = {"score": ["perfect", "random"], "label": "y"}
    if task == "retrieval":
        grades = rng.choice([0, 1, 2], (150, 60), p=[0.9, 0.06, 0.04])
        table = {"query": np.arange(150).repeat(60), "y": grades.ravel()}
        scores = grades + rng.random(grades.shape) / 2
        outputs = {"perfect": scores.ravel(), "random": rng.permuted(scores, axis=1).ravel()}
        return table | outputs, both | {"query": "query"}
    if task == "graded":
        table = {"perfect": np.ones(rows), "random": rng.integers(0, 2, rows)}
        return table, {"grade": ["perfect", "random"], "baseline": 0.6}
    if task in ("regression", "forecast"):
        y = rng.lognormal(3, 0.5, rows)
        table = {"y": y, "perfect": y, "random": rng.permutation(y)}
        quantiles = [f"{level}={model}" for model in ("perfect", "random") for level in (0.5, 0.9)]
        return table, {"prediction": both["score"]} | ({"quantile": quantiles} if task == "forecast" else {})
    y = {
        "binary": (rng.random(rows) < 0.3) * 1,
        "multiclass": rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1]),
        "multilabel": (rng.random((rows, 3)) < [0.6, 0.3, 0.1]) * 1,
    }[task]
    chances = np.eye(4)[y] if task == "multiclass" else 0.01 + 0.98 * y
    table = {"y": y, "perfect": chances, "random": rng.permutation(chances)}
    return table, both | {"task": task} | ({"k": 2} if task == "multiclass" else {})


@pytest.mark.parametrize("task", [*(task.name for task in TASKS), "forecast"])
def test_a_perfect_model_beats_every_baseline_and_a_random_one_fails_against_it(task):
    table, options = perfect_and_random(task, np.random.default_rng(0))
    result = reviewed(table, **options)
    perfect, random = (model.metrics for model in result.models)
    directed = [
        metric for metric in task_of(result).metrics if metric.sign and perfect[metric.key].value is not None
    ]
    # Some baselines get no verdict: flagging every row is a recall of 1, which nothing can beat.
    judged = [metric.key for metric in directed if metric.verdict == "always"]
    assert set(task_of(result).headlines) <= set(judged)
    assert [key for key in judged if perfect[key].verdict != "better"] == []
    assert [key for key in task_of(result).headlines if random[key].verdict == "better"] == []
    rules = [f"random: {metric.key} not worse than perfect" for metric in directed]
    assert [gate.rule for gate in reviewed(table, **options, gate=rules).gates if gate.status != "fail"] == []
    reviewed(table, **options, output="perfect.json")
    swapped = table | {"perfect": table["random"], "random": table["perfect"]}
    rules = [f"perfect: {metric.key} not worse than previous" for metric in directed]
    later = evaluate(swapped, **options, gate=rules, previous="perfect.json", allow="possible_leak")
    assert [gate.rule for gate in later.gates if gate.status != "fail"] == []
