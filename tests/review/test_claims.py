"""Whatever the file, what the report says must be true of the numbers under it."""

import re
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalreport import evaluate
from evalreport.core.gaps import BY_SIZE_ALONE
from evalreport.report.document import Alerts, Questions, Table, Text
from evalreport.result import failed_checks, failed_gates
from evalreport.review.registry import BY_NAME, page_of
from evalreport.review.report import Report
from tests.support import EVERY_TASK

NUMBER = r"(-?[\d,]*\.?\d+)"
FAULTS = ("none", "useless", "reversed", "slice", "late", "shifted", "extreme", "tiny chances", "gaps")
# By task: the columns of the sound model, the option that names a model, its value, and a limit to gate on.
MODELS = {
    "binary": ("p", "score", "p", "roc_auc > 0.7"),
    "multiclass": ("prob_.*", "score", "prob_{class}", "roc_auc > 0.7"),
    "regression": ("pred", "prediction", "pred", "mae < 4"),
    "multilabel": ("p_.*", "score", "p_{class}", "roc_auc_macro > 0.7"),
    "retrieval": ("good", "score", "good", "ndcg_at_10 > 0.6"),
    "graded": ("new", "grade", "new", "mean_grade > 0.6"),
}


def faulty(task, table, fault, rng):
    """The sound model's columns, with this fault."""
    outputs = table.filter(regex=f"^{MODELS[task][0]}$")
    values = (outputs == "pass" if task == "graded" else outputs).to_numpy(float, copy=True)
    rows = {"useless": table.w > 0, "slice": table.region == "C", "late": table.day >= "2024-05"}.get(fault)
    if rows is not None and task == "graded":  # grades have no outcome to be shuffled against
        values[rows] *= rng.random((rows.sum(), 1)) < 0.4
    elif rows is not None:
        values[rows] = rng.permutation(values[rows])
    elif fault == "reversed":
        values = 100 - values if task == "regression" else 1 - values
    elif fault == "shifted":
        values = values * np.where(table.region == "B", 0.5, 0.9)[:, None]
    elif fault == "extreme":
        values = 2 * values - 50 if task == "regression" else values**2
    elif fault == "tiny chances":
        values[:20, 0] = 1e-30
    elif fault == "gaps":
        values[:9] = np.nan
    if task == "multiclass":
        values = values / values.sum(axis=1, keepdims=True)
    return dict(zip(outputs, values.T, strict=True))


def review(task, rows, seed, faults, sides):
    """A table with a model for each fault, and its result in a history whose first run had none."""
    (make, options), rng = EVERY_TASK[task], np.random.default_rng(seed)
    _, option, model, limit = MODELS[task]
    table = make(rows // 4, seed, results=12) if task == "retrieval" else make(rows, seed)
    names = "wxyz"[: len(faults)]

    def with_models(faults):
        for name, fault in zip(names, faults, strict=True):
            for column, values in faulty(task, table, fault, rng).items():
                table[f"{name}_{column}"] = values
        return table.copy()

    options = (options or {"label": "y"}) | {option: [f"{name}_{model}" for name in names]} | sides
    rules = [limit, f"{limit} in every region", f"{limit.split()[0]} not worse than previous", "no problems"]
    with tempfile.TemporaryDirectory() as folder:
        evaluate(with_models(["none"] * len(faults)), history=folder, **options)
        broken = with_models(faults)
        return broken, evaluate(broken, by="region", date="day", history=folder, gate=rules, **options)


def shows(text, value):
    """Whether `text` is this value, rounded."""
    places = len(text.partition(".")[2])
    return abs(float(text.replace(",", "")) - value) <= 0.51 * 10**-places


def check_slices(result, model, tables):
    for piece in model.slices:
        claim = piece.weakness or piece.looks_alike or ""
        if found := re.search(f"predicts {NUMBER}(%?) on average, and the actual figure is {NUMBER}", claim):
            scale = 100 if found[2] else 1
            assert shows(found[1], scale * piece.mean_predicted), claim
            assert shows(found[3], scale * piece.observed_rate), claim
        if found := re.search(f"{NUMBER}, against {NUMBER} over all", claim):
            assert shows(found[1], piece.metrics[piece.short_on].value), claim
            assert shows(found[2], model.metrics[piece.short_on].value), claim
            (row,) = (row for row in tables["By region"].cells if row[0].text == piece.value)
            assert found[1] in [cell.text for cell in row]


def check_answers(result, model):
    answers = {answer.question: answer for answer in result.answers if answer.model == model.name}
    found = {(finding.code, finding.section) for finding in result.findings if finding.model == model.name}
    headline = model.metrics[BY_NAME[result.task].headline(model.metrics).key]
    is_good_news = headline.verdict == "better" and not failed_checks(result)
    assert (next(iter(answers.values())).tone == "good") == is_good_news
    for question, answer in answers.items():
        if answer.tone != "good":
            continue
        if "every group?" in question:
            assert not any(piece.weak or piece.looks_alike for piece in model.slices)
            assert headline.verdict != "worse"
        if "stable" in question:
            assert not [code for code, section in found if section == "periods"]
        if re.search("face value|be trusted|right total", question):
            assert ("miscalibrated", "calibration") not in found
            assert not any(row.off for row in model.calibration)


def check_differences(result):
    task = BY_NAME[result.task]
    for found in (*result.comparisons, *result.changes):
        sign = task.metric(found.metric).sign
        if not sign or found.conclusion is None or found.low is None:
            continue
        worst, best = sorted((sign * found.low, sign * found.high))
        by_size = found.reason == BY_SIZE_ALONE
        holds = {
            "better": best > 0 if by_size else worst > 0,
            "worse": worst < 0 if by_size else best < 0,
            "same": max(-worst, best) <= found.margin + 1e-12,
            "unclear": found.rows_needed is None or found.rows_needed > result.data.rows,
        }
        assert holds[found.conclusion], found


def check_gates(result):
    for gate in result.gates:
        if found := re.search(f"is {NUMBER} and must be (over|under) {NUMBER}", gate.reason):
            seen, needed = (float(found[at].replace(",", "")) for at in (1, 3))
            assert (gate.status == "pass") == (seen > needed if found[2] == "over" else seen < needed)
        if gate.rule == "no problems" and gate.status != "undefined":
            assert (gate.status == "fail") == any(
                finding.severity == "problem" for finding in result.findings
            )


def check_alerts(result, alerts):
    """An alert that names a model holds that model's own finding."""
    for alert in alerts:
        who = re.match("For (“.*?”(?:(?:, | and )“.*?”)*), ", alert.text)
        for name in re.findall("“(.*?)”", who[1]) if who and alert.section != "gates" else []:
            assert any(
                alert.text.lower().endswith(f.text.lower()) for f in result.findings if f.model == name
            )


def check_recommendation(result):
    found, page = result.recommendation, page_of(result)
    model = result.model(found.model)
    metric = page.headline(model)
    own = [f for f in result.findings if f.model in (None, model.name) and f.severity != "note"]
    if failed_checks(result):
        assert found.stance == "cannot_judge"
    if found.stance == "use":
        assert model.metrics[metric.key].verdict in ("better", None)
        assert {f.code for f in own} <= {"base_rate_shift"}
        binding = {gate.rule for gate in failed_gates(result) if gate.model in (None, model.name)}
        assert binding <= {"no problems"}  # which only a rival's problem can have failed
    if found.stance == "limited":
        assert not {f.code for f in own} & {"reversed_scores"}
        assert found.text.count(". ") or "Hold" in found.text
    if found.stance == "do_not_use":
        assert model.metrics[metric.key].verdict != "better"
    if "clearly better" in found.why:
        others = [other.metrics[metric.key].value for other in result.models if other is not model]
        assert all(metric.sign * (model.metrics[metric.key].value - value) > 0 for value in others)
    if found.stance in ("use", "limited"):
        trails = [not each.tied_with_best for each in result.leaderboard if each.model == model.name]
        assert trails in ([], ["It is preferred to" in found.why])


def check_the_first_card(result, first):
    """Each number of its sentence that a bar shows is that bar's own."""
    for block in first.blocks:
        for card in block.cards[:1] if isinstance(block, Questions) else []:
            if card.chart.name == "skill":
                for bar in card.chart.series:
                    assert shows(bar.tags[0].rstrip("%"), bar.x[0] * (100 if "%" in bar.tags[0] else 1))
                assert any(bar.tags[0] in card.text for bar in card.chart.series)


def check_first_screen(result, sections):
    """Bad news comes first, every finding is told somewhere, and every link has its section."""
    first, titles = sections[0], {section.id for section in sections}
    has_failed = any(gate.status in ("fail", "undefined") for gate in result.gates)
    assert ("cannot be relied on" in first.lead) == bool(failed_checks(result))
    assert ("required limit" in first.lead) == (has_failed and not failed_checks(result))
    assert first.stamp.tone == "bad" or not has_failed
    alerts = [
        a for part in sections for block in part.blocks if isinstance(block, Alerts) for a in block.items
    ]
    said = " ".join([first.lead, *(alert.text for alert in alerts)]).lower()
    assert [finding.text for finding in result.findings if finding.text.lower() not in said] == []
    assert {alert.section for alert in alerts} <= {"", *titles}


def chances_of_what_happened(table, task, model):
    if task == "binary":
        return np.where(table.y == 1, table[model], 1 - table[model])
    return np.array([table[model.replace("{class}", y)][at] for at, y in enumerate(table.y)])


def check_clipped_rows(table, result, model):
    """The finding counts the rows in which the model all but ruled out what happened."""
    scored = table.dropna().reset_index(drop=True)
    clipped = (chances_of_what_happened(scored, result.task, model.name) < 1e-15).sum()
    told = [f.text for f in result.findings if (f.code, f.model) == ("clipped_probabilities", model.name)]
    assert [int(re.search(r"\d+", text)[0]) for text in told] == ([clipped] if clipped else [])


def check_findings(result, model):
    own = {finding.code: finding for finding in result.findings if finding.model == model.name}
    if "reversed_scores" in own:
        assert len({finding.next_step for finding in own.values()}) == 1
    if "no_better_than_baseline" in own and "worse than" in own["no_better_than_baseline"].text:
        assert "worse" in {measure.verdict for measure in model.metrics.values()}


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("faults", [("slice", "late"), ("tiny chances", "reversed", "useless")], ids=" ".join)
def test_claims_are_true_of_the_numbers(task, faults):
    check(*review(task, 2000 if "slice" in faults else 400, 0, faults, {}))


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("fault", ["none", "useless"])
def test_the_recommendation_is_true_without_gates(task, fault):
    table, _ = review(task, 1200, 0, [fault], {})
    _, option, model, _ = MODELS[task]
    options = (EVERY_TASK[task][1] or {"label": "y"}) | {option: f"w_{model}"}
    result = evaluate(table, **options | ({"baseline": 0.5} if task == "graded" else {}))
    check_recommendation(result)
    assert result.recommendation.stance == ("use" if fault == "none" else "do_not_use")


def test_claims_are_true_when_a_data_check_fails():
    table, result = review("binary", 400, 0, ["gaps"], {})
    assert failed_checks(result)
    check(table, result)


@pytest.mark.slow
@pytest.mark.parametrize("task", MODELS)
@given(
    rows=st.sampled_from([40, 400, 4000]),
    seed=st.integers(0, 999),
    faults=st.lists(st.sampled_from(FAULTS), min_size=1, max_size=4),
    sides=st.sampled_from([{}, {"weight": "w"}, {"cluster": "day"}]),
)
@settings(max_examples=25)
def test_claims_are_true_of_many_more_numbers(task, rows, seed, faults, sides):
    check(*review(task, rows, seed, faults, sides))


def check(table, result):
    sections = Report(result)._document().sections
    blocks = [block for section in sections for block in section.blocks]
    tables = {block.caption: block for block in blocks if isinstance(block, Table)}
    alerts = [alert for block in blocks if isinstance(block, Alerts) for alert in block.items]
    for model in result.models:
        if model in page_of(result).models:
            check_slices(result, model, tables)
        check_answers(result, model)
        check_findings(result, model)
        if result.task in ("binary", "multiclass"):
            check_clipped_rows(table, result, model)
    check_differences(result)
    check_recommendation(result)
    check_the_first_card(result, sections[0])
    check_gates(result)
    check_alerts(result, alerts)
    check_first_screen(result, sections)
    prose = [section.lead for section in sections] + [alert.text + alert.next_step for alert in alerts]
    prose += [span.text for block in blocks if isinstance(block, Text) for span in block.spans]
    prose += [card.text for block in blocks if isinstance(block, Questions) for card in block.cards]
    prose += [answer.evidence for answer in result.answers] + [gate.reason for gate in result.gates]
    assert not re.findall(r"[{}]|\bNone\b|\bnan\b|\.\.| [.,;]", " ".join(prose).replace("{class}", ""))
