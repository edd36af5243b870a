"""No error, and no notebook that we write, shows a database's password."""

import json
import shutil
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import pytest

from evalreport import InputError, evaluate, notebook_options
from evalreport.options.addresses import holds_password
from tests.running.support import NOTEBOOK, edited
from tests.support import binary, cli, quarto_environment, run

SECRET = "hunter2"
QUERY = "select y, p from scores"
SQLITE = f"sqlite:///scores.db?password={SECRET}"  # SQLite ignores the setting, so this one can be read
STRINGS = [f"host=127.0.0.1 password={SECRET}", f"Driver={{x}};Server=127.0.0.1;PWD={SECRET};"]
URLS = [
    f"nosuch://user:{SECRET}@127.0.0.1/db",
    f"nosuch://user@server:{SECRET}@127.0.0.1/db",
    f"nosuch://127.0.0.1/db?user=u&password={SECRET}",
    f"nosuch://127.0.0.1/db?access_token={SECRET}",
    f"nosuch:///?odbc_connect=Server%3D127.0.0.1%3BPWD%3D{SECRET}",
]


@pytest.fixture
def database():
    with closing(sqlite3.connect("scores.db")) as connection:
        binary(300).to_sql("scores", connection)


def injected(**parameters):
    """A notebook's variables once papermill has set these parameters."""
    lines = [f"{name} = {value!r}" for name, value in parameters.items()]
    return {"_ih": ["\n".join(["# Parameters", *lines])], **parameters}


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://user@127.0.0.1:5432/db?sslmode=require&passfile=.pgpass",
        "postgresql://user:@127.0.0.1/db",
        "sqlite:///C:/data/a@b.db",
        "env:DATABASE_PASSWORD",
        "scores/pass=1/*.parquet",
        "bypass=1.csv",
    ],
)
def test_text_without_a_password(text):
    assert not holds_password(text)


def test_a_file_with_a_name_like_a_setting_is_read():
    binary(100).to_csv("password=weak.csv", index=False)
    assert evaluate("password=weak.csv").data.rows == 100


@pytest.mark.parametrize("sql", [None, QUERY])
@pytest.mark.parametrize("address", [*STRINGS, URLS[0], f"PASSWORD = '{SECRET}' options={'x' * 300}"])
def test_no_error_shows_the_password(predictions, address, sql):
    for source, options in [
        (address, {}),
        ([address, address], {}),
        ([predictions, address], {}),
        (predictions, {"outcomes": address}),
        (predictions, {"reference": address}),
        (binary(100), {"outcomes": address}),
        (None, {"predictions": {"model": address}}),
    ]:
        with pytest.raises(InputError) as raised:
            evaluate(source, sql=sql, id="day", **options)
        assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.slow
@pytest.mark.parametrize(
    "words, message",
    [
        ([STRINGS[0], "--sql", QUERY], "must be a database's URL"),
        ([STRINGS[1]], "Add the query"),
        (["predictions.csv", "--outcomes", STRINGS[0], "--id", "day"], "Only the predictions"),
        ([URLS[0], "predictions.csv", "--sql", QUERY, "--id", "day"], "from one only"),
        ([f"env:{URLS[0]}", "--sql", QUERY], "without a $"),
    ],
)
def test_the_command_refuses_without_showing_the_password(predictions, words, message):
    done = cli("build", *words, "-o", "r.ipynb")
    assert done.returncode == 2
    assert message in done.stderr
    assert SECRET not in done.stdout + done.stderr
    assert not Path("r.ipynb").exists()


@pytest.mark.parametrize("name", ["predictions", "outcomes", "reference"])
@pytest.mark.parametrize("address", [*URLS, *STRINGS, [URLS[0]], f"env:{URLS[0]}"])
def test_a_parameter_with_a_password_is_refused(name, address):
    with pytest.raises(InputError, match=r"executed notebook now holds.*env:NAME") as raised:
        notebook_options(injected(**{name: address}))
    assert SECRET not in str(raised.value)


def test_a_password_that_the_notebook_does_not_hold_is_accepted():
    Path("c.toml").write_text(f"predictions = '{URLS[0]}'", encoding="utf-8")
    from_config = injected(config="c.toml", sql=QUERY)
    assert notebook_options(from_config)["predictions"] == URLS[0]
    from_a_cell = injected(sql=QUERY) | {"predictions": URLS[0]}
    assert notebook_options(from_a_cell)["predictions"] == URLS[0]


@pytest.mark.slow
def test_plain_papermill_refuses_a_password_and_takes_it_from_the_environment(database):
    def papermill(address):
        parameters = json.dumps({"predictions": address, "sql": QUERY, "output": "r.json"})
        return run("papermill", NOTEBOOK, "out.ipynb", "-y", parameters, env={"SCORES": SQLITE})

    refused = papermill(SQLITE)
    assert refused.returncode == 1
    assert "executed notebook now holds" in refused.stderr
    assert SECRET not in refused.stderr
    assert papermill("env:SCORES").returncode == 0
    assert SECRET not in Path("out.ipynb").read_text("utf-8")


@pytest.mark.slow
def test_quarto_refuses_a_password(database):
    shutil.copy(NOTEBOOK.with_suffix(".qmd"), "own.qmd")
    Path("p.yml").write_text(json.dumps({"predictions": SQLITE, "sql": QUERY}), encoding="utf-8")
    done = run("quarto", "render", "own.qmd", "--execute-params", "p.yml", env=quarto_environment())
    assert done.returncode == 1
    assert "executed notebook now holds" in done.stderr


@pytest.mark.slow
def test_the_command_takes_a_password_and_keeps_it_out_of_a_failed_notebook(database):
    done = cli("build", SQLITE, "--sql", QUERY, "--notebook", edited(NOTEBOOK, last="1 / 0"))
    assert "ZeroDivisionError" in done.stderr
    assert SECRET not in Path("report.failed.ipynb").read_text("utf-8")
