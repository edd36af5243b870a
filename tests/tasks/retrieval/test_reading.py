import gzip
from pathlib import Path

import pytest

from evalreport import InputError, evaluate
from tests.support import KINDS, assert_close, retrieval, values
from tests.tasks.retrieval.support import ONE_SYSTEM, write_trec

TABLE = retrieval(40)


@pytest.fixture(scope="module")
def expected():
    return values(evaluate(TABLE, **ONE_SYSTEM))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "   ").replace("\n", " \r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", "\n\n").strip(),
    ],
)
def test_trec_files_however_they_are_spaced(respell, expected):
    write_trec(TABLE, TABLE)
    Path("run.gz").write_bytes(gzip.compress(respell(Path("run.txt").read_text(encoding="utf-8")).encode()))
    Path("judged").write_bytes(respell(Path("qrels.txt").read_text(encoding="utf-8")).encode())
    result = evaluate("run.gz", outcomes="judged")
    assert values(result) == expected
    assert result.models[0].name == "mine"


def test_judgements_in_the_form_of_beir(expected):
    write_trec(TABLE, TABLE)
    names = {"query": "query-id", "doc": "corpus-id", "relevance": "score"}
    TABLE[list(names)].rename(columns=names).to_csv("test.tsv", sep="\t", index=False)
    assert values(evaluate("run.txt", outcomes="test.tsv")) == expected


def test_decimal_commas_long_format_and_yes_or_no(expected):
    TABLE.to_csv("p.csv", sep=";", decimal=",", index=False)
    assert values(evaluate("p.csv", **ONE_SYSTEM)) == expected
    long = TABLE.melt(["query", "doc", "relevance"], ["other", "good"], "system", "score")
    assert values(evaluate(long, query="query", id="doc", model_column="system"), 1) == expected
    words = TABLE.assign(relevance=(TABLE.relevance > 0).map({True: "Yes", False: "no"}))
    assert values(evaluate(words, **ONE_SYSTEM))["map"] == expected["map"]


def test_a_slice_or_a_filter_takes_whole_queries():
    alone = values(evaluate(TABLE[TABLE.region == "A"], **ONE_SYSTEM))
    piece = next(
        each for each in evaluate(TABLE, **ONE_SYSTEM, by="region").models[0].slices if each.value == "A"
    )
    assert_close({key: measure.value for key, measure in piece.metrics.items()}, alone)
    apart = {"outcomes": TABLE[["query", "doc", "relevance"]], "where": "region == A"}
    assert values(evaluate(TABLE.drop(columns="relevance"), **ONE_SYSTEM, **apart)) == alone


def test_a_blank_score_is_an_item_that_was_not_returned():
    result = evaluate(TABLE.assign(good=TABLE.good.where(TABLE.index % 4 > 0)), **ONE_SYSTEM)
    assert "“good” has no score in 300 rows, taken as items that it did not return." in result.data.notes
    assert values(result) == values(evaluate(TABLE[TABLE.index % 4 > 0], **ONE_SYSTEM, outcomes=TABLE))


def test_rows_without_a_query_are_counted_as_dropped():
    table = TABLE.assign(query=TABLE["query"].where(TABLE.index >= 60))
    for options in (ONE_SYSTEM, {"query": "query", "score": "good"}):
        data = evaluate(table if "id" in options else table.drop(columns="doc"), **options).data
        assert data.queries == 38
        assert data.rows == 1140
        assert data.rows_dropped == 60


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda t: t.assign(doc="same"), {}, "on another row"),
        (lambda t: t.assign(relevance=t.relevance / 10), {}, "relevance of 1 or more"),
        (lambda t: t.assign(good=["high", *t.good[1:]]), {}, "'high' in column 'good'"),
        (lambda t: t.assign(relevance=[float("inf"), *t.relevance[1:]]), {}, "'inf' in column 'relevance'"),
        (lambda t: t, {"by": "other"}, "each needs one value"),
        (lambda t: t, {"by": "regio"}, "Did you mean 'region'"),
        (lambda t: t, {"explore": "all"}, "--explore applies to"),
        (lambda t: t, {"gate": "ndcg_at_5 > 0.5"}, "ndcg_at_10"),
        (lambda t: t, {"outcomes": TABLE.assign(doc="x" + TABLE.doc)}, "No result of 'good' has a judgement"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(change(TABLE), **ONE_SYSTEM, **options)


def test_refusals_of_trec_files():
    write_trec(TABLE, TABLE)
    with pytest.raises(InputError, match="--outcomes QRELS"):
        evaluate("run.txt")
    with pytest.raises(InputError, match="the run first"):
        evaluate("qrels.txt", outcomes="run.txt")
    Path("run.txt").write_text(Path("run.txt").read_text(encoding="utf-8")[:-12], encoding="utf-8")
    with pytest.raises(InputError, match=r"line 1200: .* truncated"):
        evaluate("run.txt", outcomes="qrels.txt")


def test_systems_that_disagree_on_a_judgement_are_refused():
    one = TABLE[["query", "doc", "relevance", "good"]]
    with pytest.raises(InputError, match="disagree on the relevance"):
        evaluate({"a": one, "b": one.assign(relevance=1)}, **ONE_SYSTEM)


def test_a_refusal_of_graded_relevance_names_the_flag():
    with pytest.raises(InputError, match="Add --query query"):
        evaluate(TABLE[["query", "doc", "relevance", "good"]])


def test_the_worst_queries_are_listed():
    evaluate(TABLE, **KINDS["retrieval"][1], output="worst.csv", worst=3)
    header, *rows = Path("worst.csv").read_text("utf-8-sig").splitlines()
    assert header == "list,query,good,1 - nDCG of good,other,1 - nDCG of other"
    assert [row.split(",")[0] for row in rows[::3]] == [
        "worst for good",
        "worst for other",
        "made worse by other",
    ]
