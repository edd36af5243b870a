"""The correction that is printed is the one that was measured."""

import html
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from evalreport import Report, evaluate
from tests.support import TABLES, binary, finding, multiclass, regression, weighted


def logit(p):
    return np.log(p / (1 - p))


def overconfident(rows=4000):
    table = binary(rows)
    return table.assign(p=1 / (1 + np.exp(-1.7 * logit(table.p) - 0.6)))


def shown(result):
    return html.unescape(Report(result).section("recalibration")._repr_html_())


def printed(result):
    """The Python function and the query, as the page has them."""
    python, query = re.findall(r"(?s)<pre>(.*?)</pre>", shown(result))
    names = {}
    exec(python, names)
    return names["corrected"], query


def queried(query, predictions):
    return duckdb.from_df(predictions).query("predictions", query).df().corrected.to_numpy()


@weighted
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_one_joint_fit(weight, engine):
    table = overconfident()
    found = evaluate(table, weight=weight, engine=engine).models[0].recalibration
    fit = sm.GLM(
        table.y, sm.add_constant(logit(table.p)), sm.families.Binomial(), var_weights=table.get(weight)
    ).fit()
    assert [found.intercept, found.slope] == pytest.approx(fit.params.tolist(), abs=1e-6)


@pytest.mark.parametrize(
    "score, options, name, argument",
    [
        (lambda p: p.round(2), {}, "p", lambda score: score),  # with probabilities of 0
        (logit, {"score_kind": "logit"}, "z", lambda score: score),
        (lambda p: 1 - p, {"low_is_positive": True}, "p", lambda score: 1 - score),
    ],
)
def test_the_binary_formulas_give_the_printed_loss(score, options, name, argument):
    table = overconfident().assign(p=lambda rows: score(rows.p))
    result = evaluate(table, **options)
    (corrected, query), given = printed(result), argument(table.p)
    np.testing.assert_allclose(queried(query, pd.DataFrame({name: given})), corrected(given), rtol=1e-6)
    loss = log_loss(table.y, corrected(given))
    assert loss == pytest.approx(result.models[0].recalibration.fitted_loss, abs=1e-7)
    assert f"{loss:.3f}" in shown(result) or f"{loss:.4f}" in shown(result)
    assert corrected(given).mean() == pytest.approx(table.y.mean(), abs=1e-6)


def test_the_chart_after_is_of_the_same_bins():
    table = overconfident()
    result = evaluate(table)
    after = printed(result)[0](table.p).groupby(pd.qcut(table.p, 10), observed=True).mean()
    assert result.models[0].recalibration.bins == pytest.approx(after.tolist(), abs=1e-5)


@pytest.mark.parametrize("power", [0.3, 8])
def test_the_temperature_and_its_formulas(power):
    table = multiclass(3000)
    columns = list(table.filter(like="prob_"))

    def tempered(chances, by):
        return chances**by / (chances**by).sum(axis=1, keepdims=True)

    table[columns] = chances = tempered(table[columns].to_numpy(), power)
    result = evaluate(table)
    found, (corrected, query) = result.models[0].recalibration, printed(result)
    best = minimize_scalar(lambda by: log_loss(table.y, tempered(chances + 2.22e-16, by)), bounds=(0.05, 5))
    assert found.temperature == pytest.approx(1 / best.x, rel=1e-3)
    assert log_loss(table.y, corrected(chances)) == pytest.approx(found.fitted_loss, abs=1e-6)
    long = pd.DataFrame({"id": np.arange(3000).repeat(4), "p": chances.ravel()})
    np.testing.assert_allclose(np.sort(queried(query, long)), np.sort(corrected(chances).ravel()), rtol=1e-6)


@pytest.mark.parametrize("origin", [0, 1e9])
def test_the_line_and_its_formulas(origin):
    table = regression().assign(
        pred=lambda rows: 1.3 * rows.pred - 9 + origin, y=lambda rows: rows.y + origin
    )
    result = evaluate(table)
    found, (corrected, query) = result.models[0].recalibration, printed(result)
    assert found.slope == pytest.approx(np.polyfit(table.pred - origin, table.y - origin, 1)[0])
    assert mean_squared_error(table.y, corrected(table.pred)) == pytest.approx(found.fitted_loss, rel=1e-5)
    np.testing.assert_allclose(
        queried(query, pd.DataFrame({"prediction": table.pred})), corrected(table.pred)
    )


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [None, "shop"])
def test_the_cross_fitted_loss_is_that_of_leaving_each_out(cluster):
    table = overconfident(300).assign(shop=np.arange(300) % 30)
    groups = table.shop if cluster else table.index
    held_out = cross_val_predict(
        LogisticRegression(C=1e9),
        logit(table[["p"]]),
        table.y,
        groups=groups,
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )
    model = evaluate(table, cluster=cluster).models[0]
    found = model.recalibration
    rise = log_loss(table.y, held_out) - found.fitted_loss
    assert found.log_loss.value - found.fitted_loss == pytest.approx(rise, rel=0.1)
    assert found.gain.value == pytest.approx(model.metrics["log_loss"].value - found.log_loss.value)


@pytest.mark.parametrize("task", TABLES)
def test_a_calibrated_model_is_left_alone(task):
    result = evaluate(TABLES[task]())
    assert not result.models[0].recalibration.recommended
    assert shown(result) == ""


def test_no_formula_where_it_would_reverse_the_model():
    table = binary(6000)
    reversed_ = evaluate(table.assign(p=1 - table.p))
    assert "reverse" in shown(reversed_)
    assert "<pre>" not in shown(reversed_)


def test_the_advice_points_to_the_formula():
    assert "A correction is ready" in finding(evaluate(overconfident()), "miscalibrated").next_step


def test_a_line_that_costs_the_typical_row_says_so():
    rng = np.random.default_rng(0)
    median = rng.uniform(10, 100, 5000)
    assert "raises MAE" in shown(evaluate({"y": median * rng.lognormal(0, 1, 5000), "pred": median}))


@pytest.mark.parametrize("task, name, default", [("regression", "pred", 9999), ("binary", "p", 0)])
def test_a_few_default_outputs_do_not_pay_for_ruining_the_rest(task, name, default):
    table = TABLES[task](6000)
    table.loc[::50, name] = default
    result = evaluate(table)
    assert result.models[0].recalibration.gain.low > 0
    assert "<pre>" not in shown(result)
    assert "worst.csv" in shown(result)


@pytest.mark.parametrize("reference_is_off", [False, True])
def test_a_model_that_is_not_detailed_still_gets_the_formula_that_its_finding_promises(reference_is_off):
    table, off = binary(4000), overconfident()
    scores = {"a": off.p if reference_is_off else table.p, "b": table.p, "c": table.p, "last": table.other}
    result = evaluate({"y": table.y} | scores, score=list(scores))
    (advice,) = (
        found.next_step
        for found in result.findings
        if found.model == "last" and found.section == "calibration"
    )
    assert "A correction is ready" in advice
    section = shown(result)
    assert "The correction in Python and SQL: last" in section
    assert section.count("For “last”, apply the correction below") == 1
    assert section.count("SELECT") == 1 + reference_is_off
    assert "Before and after the correction: last" not in section
