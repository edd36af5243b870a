"""Each further kind of prediction gets the whole review."""

from pathlib import Path

import numpy as np
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from tests.engines.support import SIDES, assert_agree
from tests.support import HOSTILE, KINDS, codes, pdf_text

HEADLINES = {
    "multilabel": "roc_auc_macro",
    "retrieval": "ndcg_at_10",
    "graded": "mean_grade",
    "forecast": "mae",
    "claims": "gini",
    "patients": "roc_auc",
    "attempts": "pass_at_3",
    "judged": "mean_grade",
}
OUTPUTS = {"multilabel": "^p_", "retrieval": "^good", "graded": "^old", "forecast": r"^q\d"}
OUTPUTS |= {"claims": "^pred", "patients": "^p$", "attempts": "^old", "judged": "^judge|^human"}
each_kind = pytest.mark.parametrize("kind", KINDS)


def sample(kind, seed=0):
    return KINDS[kind][0]({"retrieval": 300, "claims": 20_000, "patients": 6000}.get(kind, 3000), seed)


def broken(kind, table, where):
    """The first model's outputs in these rows are shuffled, or its grades fail."""
    table, columns = table.copy(), table.filter(regex=OUTPUTS[kind]).columns
    shuffled = np.random.default_rng(0).permutation(table.loc[where, columns].to_numpy())
    failed = {
        "graded": "fail",
        "attempts": 0,
        "judged": table.loc[where, columns].select_dtypes("number") * 0,
    }
    table.loc[where, columns] = failed.get(kind, shuffled)
    return table


@pytest.mark.slow
@each_kind
def test_the_stream_engine_agrees(kind):
    table, options = sample(kind), KINDS[kind][1] | SIDES
    table.to_csv("p.csv", index=False)
    assert_agree(evaluate("p.csv", **options, engine="stream"), evaluate(table, **options))


@pytest.mark.slow
@each_kind
def test_a_weak_slice_and_a_decay_are_found(kind):
    table, options = sample(kind), KINDS[kind][1]
    result = evaluate(broken(kind, table, table.region == "C"), **options, by="region")
    assert [piece.value for piece in result.models[0].slices if piece.weak] == ["C"]
    assert "ranking_dropped" in codes(
        evaluate(broken(kind, table, table.day > "2024-05"), **options, date="day")
    )


@pytest.mark.slow
@each_kind
def test_a_history_passes_the_same_model_and_fails_a_broken_one(kind):
    table = sample(kind)
    options = KINDS[kind][1] | {"history": "runs", "gate": f"{HEADLINES[kind]} not worse than previous"}
    evaluate(sample(kind, seed=1), **options)
    assert evaluate(table, **options).gates[0].status == "pass"
    result = evaluate(broken(kind, table, table.region < "C"), **options)
    assert result.gates[0].status == "fail"
    assert result.changes[0].paired == (kind != "graded")  # grades need --id for that
    assert "by run" in Report(result).to_markdown()


@pytest.mark.slow
@each_kind
def test_splits_stand_side_by_side(kind):
    table = sample(kind)
    table = table.assign(part=np.where(table.region < "D", "train", "test"))
    with pytest.raises(InputError, match="--split part"):
        evaluate(table, **KINDS[kind][1])
    result = evaluate(broken(kind, table, table.part == "test"), **KINDS[kind][1], split="part")
    assert "overfit" in codes(result)
    assert "Train" in Report(result).to_markdown().title()


@pytest.mark.slow
@each_kind
def test_a_stored_result_renders_with_users_text_as_text(kind):
    table = sample(kind)
    table = table.assign(region=table.region.map(dict(zip("ABCDEF", HOSTILE, strict=True))))
    result = evaluate(table, **KINDS[kind][1], **SIDES, output=["r.json", "r.html", "r.csv"])
    assert Evaluation.load("r.json") == result
    Report(Evaluation.load("r.json")).save("again.html", "r.pdf", "r.md")
    page = Path("r.html").read_text("utf-8")
    assert page == Path("again.html").read_text("utf-8")
    assert not [stray for stray in (HOSTILE[0], " None.", " None ", ">nan", " nan") if stray in page]
    assert "Which metric answers which question" in pdf_text("r.pdf")
