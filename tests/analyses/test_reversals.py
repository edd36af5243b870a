from evalreport import evaluate
from tests.support import ROOT, binary, blurred, codes, finding


def test_the_ranker_that_wins_overall_is_said_to_lose_the_long_queries():
    found = finding(evaluate(config=ROOT / "examples/search.toml", output="r.md"), "loses_in_places")
    assert found.model == "vectors"
    assert "loses for length “long”" in found.text


def test_a_model_that_loses_one_month():
    table = binary(12_000)
    table["p"] = table.p.mask(table.day >= "2024-06", blurred(table, 3).p)
    assert "in 2024-06" in finding(evaluate(table, score=["other", "p"], date="day"), "loses_in_places").text


def test_equal_models_trade_places_by_chance_without_a_finding():
    table = binary(6000)
    table = table.assign(p=blurred(table, 1).p)
    assert "loses_in_places" not in codes(evaluate(table, score=["p", "other"], by="region", date="day"))


def test_a_slice_without_weight_has_no_leader():
    table = binary().assign(w=lambda t: t.w * (t.region != "A"))
    assert "loses_in_places" not in codes(evaluate(table, score=["other", "p"], by="region", weight="w"))
