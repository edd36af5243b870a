import json

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, evaluate
from tests.support import TAGS, multiclass, multilabel, values

TABLE = multilabel(400)
HAS, CHANCES = (TABLE.filter(regex=f"^{role}_").to_numpy() for role in ("true", "p"))
PATTERNS = {"label": "true_{class}", "score": "p_{class}"}


def listed(matrix, write):
    return [write([tag for tag, is_on in zip(TAGS, row, strict=True) if is_on]) for row in matrix]


@pytest.fixture(scope="module")
def with_scores():
    return values(evaluate(TABLE, **PATTERNS))


@pytest.fixture(scope="module")
def without_scores():
    return values(evaluate((HAS, (CHANCES > 0.5).astype(int))))


@pytest.mark.parametrize(
    "write",
    [
        "|".join,
        " | ".join,
        ";".join,
        ", ".join,
        json.dumps,
        str,
        lambda tags: str(np.array(tags)),
        lambda tags: str(tuple(tags)),
    ],
)
def test_tags_in_one_cell_of_a_text_file(write, without_scores):
    table = pd.DataFrame({"label": listed(HAS, write), "prediction": listed(CHANCES > 0.5, write)})
    table.to_csv("p.csv", index=False)  # a row without tags may then be just a comma
    assert values(evaluate("p.csv", task="multilabel")) == without_scores


@pytest.mark.parametrize("write", [list, set, lambda tags: [TAGS.index(tag) for tag in tags]])
def test_real_lists(write, without_scores):
    table = pd.DataFrame({"label": listed(HAS, write), "prediction": listed(CHANCES > 0.5, write)})
    assert values(evaluate(table, task="multilabel")) == without_scores


def test_the_forms_mix(with_scores, without_scores):
    assert with_scores["f1_macro"] == without_scores["f1_macro"]
    assert values(evaluate((HAS, CHANCES))) == with_scores
    frames = [pd.DataFrame(matrix, columns=TAGS) for matrix in (HAS, CHANCES)]
    by_name = evaluate((frames[0], frames[1][list(TAGS[::-1])]))
    assert values(by_name) == with_scores
    assert by_name.models[0].tags[0].name == "a"
    cells = TABLE.filter(regex="^p_").assign(tags=listed(HAS, "|".join))
    assert values(evaluate(cells, task="multilabel")) == with_scores
    backwards = {"tags": cells.tags, "scores": CHANCES[:, ::-1]}
    assert values(evaluate(backwards, task="multilabel", classes=TAGS[::-1])) == pytest.approx(with_scores)
    words = TABLE.assign(true_a=TABLE.true_a.map({0: "no", 1: "Yes"}))
    assert values(evaluate(words[words.columns[::-1]], **PATTERNS)) == with_scores


def test_logits_are_declared(with_scores):
    logits = np.log(CHANCES / (1 - CHANCES))
    with pytest.raises(InputError, match="--score-kind logit"):
        evaluate((HAS, logits))
    assert values(evaluate((HAS, logits), score_kind="logit")) == pytest.approx(with_scores)


def test_a_blank_in_one_tag_drops_its_row():
    result = evaluate(TABLE.assign(true_b=TABLE.true_b.where(TABLE.index >= 7)), **PATTERNS)
    assert result.data.rows == 393
    assert result.data.rows_dropped == 7


@pytest.mark.parametrize(
    "table, options, message",
    [
        (TABLE.drop(columns="p_c"), {}, "no column for 'c'"),
        (TABLE.assign(true_a=[-1, *TABLE.true_a[1:]]), {}, "row 1: '-1' in column 'true_a' is neither"),
        (TABLE, {"threshold": [0.2, 0.3]}, "one probability"),
        (TABLE, {"classes": "a,b"}, "--classes lacks 'c', 'd'"),
        (TABLE, {"classes": "a,b,c,d,d"}, "names a tag twice"),
        (TABLE, {"reference": TABLE}, "--reference applies to"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(table, **PATTERNS, **options)


def test_a_column_that_nobody_has_filled_in_is_refused():
    with pytest.raises(InputError, match="No row has a tag in 'label'"):
        evaluate({"label": ["", None], "prediction": ["a|b", "a"]}, task="multilabel")


def test_without_a_flag_the_flag_is_named():
    cells = {"label": listed(HAS, "|".join), "prediction": listed(CHANCES > 0.5, "|".join)}
    with pytest.raises(InputError, match="Add --task multilabel"):
        evaluate(cells)
    assert evaluate(cells, task="multiclass").task == "multiclass"
    with pytest.raises(InputError, match=r"add --label 'true_\{class\}'"):
        evaluate(TABLE)


def test_classes_with_commas_or_levels_are_not_taken_for_tags():
    for classes in (("cat, tabby", "dog", "fish, gold"), ("pet|cat", "pet|dog", "wild|fox")):
        assert evaluate(multiclass(200, classes=classes)).task == "multiclass"
