"""The one output that holds rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from tests.support import HOSTILE, ROOT, binary, cli, multiclass, regression


def keyed(table):
    return table.assign(key=[f"id-{at:05}" for at in table.index])


def listed(table, **options):
    evaluate(table, output="worst.csv", **options)
    return pd.read_csv("worst.csv", encoding="utf-8-sig")


def log_loss(table, name):
    return -np.log(np.where(table.y, table[name], 1 - table[name]))


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_each_models_worst_and_what_the_challenger_made_worse(engine, monkeypatch):
    monkeypatch.setattr("evalreport.sources.formats.reader.BATCH_CELLS", 3000)
    table = keyed(binary())
    found = listed(table, score=["p", "other"], id="key", by="region", worst=7, engine=engine)
    old, new = log_loss(table, "p"), log_loss(table, "other")
    for title, loss in {"worst for p": old, "worst for other": new, "made worse by other": new - old}.items():
        rows, expected = found[found.list == title], table.iloc[np.argsort(-loss)[:7]]
        assert (
            rows[["key", "region", "y"]].to_numpy().tolist()
            == expected[["key", "region", "y"]].to_numpy().tolist()
        )
        np.testing.assert_allclose(rows["log-loss of other"], new[expected.index], rtol=1e-5)


def test_without_ids_a_row_is_known_by_its_number_in_the_table():
    table = regression()
    table.loc[:9, "y"] = None
    found = listed(table, where="region != A")
    errors = (table.pred - table.y).abs()[table.region != "A"]
    assert list(found.row - 1) == list(errors.nlargest(100).index)


def test_other_kinds_of_output():
    table = multiclass()
    answers = table.filter(like="prob_").idxmax(axis=1).str[5:]
    found = listed(table, worst=5)
    assert list(found["prob_{class}"]) == list(answers[found.row - 1])
    wrong = listed({"y": table.y, "pred": answers}, worst=100_000)
    assert list(wrong.row - 1) == list(table.index[answers != table.y])
    table = binary()
    ranked = listed(table.assign(p=table.p * 900), worst=50)
    assert table.p[table.y == 1].idxmin() + 1 in set(ranked.row)


def test_cells_stay_text():
    cells = [*HOSTILE, "@SUM(1)", "-2+3", "007", "1" * 18]
    found = listed(binary(10).assign(key=cells, region=cells), id="key", by="region")
    assert set(found.key) == {f"'{cell}" if cell[0] in "=@-01" else cell for cell in cells}
    assert not found.region.str.match("[=@-]").any()


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", [["--no-notebook"], ["--notebook", ROOT / "tests/fixtures/v1-report.ipynb", "-or.ipynb"]]
)
def test_no_other_output_holds_a_row(way):
    keyed(binary(600)).to_csv("p.csv", index=False)
    done = cli("build", "p.csv", "--id", "key", "--history", "runs", "-ow.csv", "-or.html", "-or.json", *way)
    assert done.returncode == 0, done.stderr
    assert Path("w.csv").read_text("utf-8").count("id-0") == 100
    others = [path.read_text("utf-8") for path in [*Path().glob("r.*"), *Path("runs").glob("*.json")]]
    assert not any("id-0" in text for text in [done.stdout, *others])


def test_a_stored_result_has_no_rows_to_list():
    result = evaluate(binary(200), worst=3, output="r.json")
    Report(result).save("w.csv")
    assert len(pd.read_csv("w.csv")) == 3
    assert result.run.id == evaluate(binary(200)).run.id
    with pytest.raises(InputError, match="holds no rows"):
        Report(Evaluation.load("r.json")).save("w.csv")
    assert "holds no rows" in cli("render", "r.json", "-o", "w.csv").stderr


@pytest.mark.parametrize("given", ["parts/a.csv", "parts", "parts/*.csv"])
def test_it_never_replaces_an_input(given):
    Path("parts").mkdir()
    binary(200).to_csv("parts/a.csv", index=False)
    with pytest.raises(InputError, match="input"):
        evaluate(given, output="parts/a.csv")
