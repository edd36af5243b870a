"""A real PostgreSQL, which the tests start on loopback."""

import shutil
import tempfile
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest
from sqlalchemy import create_engine

from evalreport import Evaluation, InputError, evaluate
from tests.sources.support import SERVER_USER, execute, free_port
from tests.support import binary, cli, pdf_text, program, run, values

pytestmark = pytest.mark.slow

WORD = "tangerine"
PASSWORD = f"{WORD} p@ss/%"
EVERYTHING = "select * from scores"


def server_program(name):
    """Debian keeps these off the PATH."""
    return next(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), None) or program(name)


@pytest.fixture(scope="module")
def url():
    initdb, control, port = server_program("initdb"), server_program("pg_ctl"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        if SERVER_USER:
            shutil.chown(folder, SERVER_USER)
        place = {"cwd": folder, "user": SERVER_USER, "check": True}
        run(initdb, "-D", "data", "-U", "analyst", "-A", "scram-sha-256", "--pwfile=password", "-N", **place)
        settings = f"-h 127.0.0.1 -p {port} -k ''"
        run(control, "start", "-D", "data", "-l", "log", "-o", settings, **place)
        try:
            address = f"postgresql+psycopg://analyst:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            engine = create_engine(address)
            binary().to_sql("scores", engine, index=False)
            engine.dispose()
            yield address
        finally:
            run(control, "stop", "-D", "data", "-m", "immediate", **place)


def test_its_own_types(url):
    query = """select y = 1 as y, p::numeric(12, 10) as p, day::timestamptz as day, region,
        gen_random_uuid() as key, '{"a": 1}'::jsonb as extra, interval '1 day' as wait from scores"""
    options = {"by": "region", "date": "day"}
    result, exact = evaluate(url, sql=query, id="key", **options), evaluate(binary(), **options)
    assert values(result) == pytest.approx(values(exact))
    assert list(result.table("periods").rows) == list(exact.table("periods").rows)


def test_many_batches_joined_to_a_file(url):
    outcomes = {"key": range(1, 300_001, 2), "y": [1, 0, 0] * 50_000}
    query = "select n as key, (n % 997) / 997.0 as p from generate_series(1, 300000) n"
    data = evaluate(url, sql=query, outcomes=outcomes, id="key", engine="stream").data
    assert data.rows == 150_000
    assert data.rows_pending == 150_000
    assert data.events == 50_000


@pytest.mark.parametrize("way", ["argument", "environment", "config"])
def test_the_password_is_in_nothing_that_a_run_leaves(url, way):
    Path("review.toml").write_text(f'predictions = "{url}"', encoding="utf-8")
    given = {"argument": [url], "environment": ["env:SCORES"], "config": ["--config", "review.toml"]}[way]
    outputs = [f"-oout/r.{suffix}" for suffix in ("html", "pdf", "json", "md", "xml", "ipynb")]
    done = cli("build", *given, "--sql", EVERYTHING, *outputs, "--history", "out/runs", env={"SCORES": url})
    assert done.returncode == 0, done.stderr
    assert Evaluation.load("out/r.json").data.rows == 2000
    files = [path.read_text("latin-1") for path in Path("out").rglob("*.*")]
    assert len(files) >= 7
    assert not any(WORD in text for text in [done.stdout, done.stderr, pdf_text("out/r.pdf"), *files])


@pytest.mark.parametrize(
    "old, new, query, code, message",
    [
        (WORD, f"{WORD}s", EVERYTHING, 1, "authentication failed"),
        ("/postgres", "/elsewhere", EVERYTHING, 1, "does not exist"),
        ("", "", "select nothing from scores", 2, "does not exist"),
    ],
)
def test_nor_in_an_error(url, old, new, query, code, message):
    done = cli("build", url.replace(old, new), "--sql", query, "-o", "r.ipynb")
    assert done.returncode == code, done.stderr
    assert message in done.stderr, done.stderr
    assert not any(WORD in text for text in [done.stderr, *map(Path.read_text, Path().iterdir())])


def test_nor_in_a_traceback(url):
    with pytest.raises(Exception, match="authentication failed") as caught:
        evaluate(url.replace("analyst", "stranger"), sql=EVERYTHING)
    assert WORD not in "".join(traceback.format_exception(caught.value))


def test_a_lost_connection_is_not_a_shorter_table(url):
    query = """select n % 2 as y, (n % 997) / 997.0 as p from generate_series(1, 600000) n
        where n != 500000 or pg_terminate_backend(pg_backend_pid())"""
    done = cli("build", url, "--sql", query)
    assert done.returncode == 1
    assert not Path("report.html").exists()
    assert "was lost before the last row" in done.stderr


@pytest.fixture(params=["psycopg", "psycopg2"])
def each_driver(url, request):
    """psycopg2 sends several statements at once, and psycopg does not."""
    execute(
        url,
        "drop table if exists v, copied",
        "create table v as select y, p from scores",
        "create or replace function emptied() returns int language sql as 'delete from v; select 1'",
    )
    return url.replace("psycopg", request.param)


@pytest.mark.parametrize(
    "query",
    [
        r"select y, p from scores where region not in (E'it\'s; so', 'C:\', ';');",
        "select y, p from scores where region not in ($$it's; so$$, $tag$ $$; into $tag$)",
        "/* one /* two; */ three; */ select y, p from scores; -- four; five",
        "select y, p from scores where region operator(pg_catalog.!~) '%;' and '{}'::jsonb @> '{}'",
        "table v",
    ],
)
def test_its_own_syntax(each_driver, query):
    assert evaluate(each_driver, sql=query).data.rows == 2000


@pytest.mark.parametrize(
    "settings, query",
    [
        ("", "with gone as (delete from v returning *) select * from gone"),
        ("", "select emptied()"),
        ("", "select 1; commit; delete from v; commit"),
        ("", r"select E'\''; commit; delete from v; commit; --'"),
        ("", "select $$'$$; commit; delete from v; commit; --'"),
        ("", "select 1 /* /* */ ' */; commit; delete from v; commit; --'"),
        ("?options=-cstandard_conforming_strings%3Doff", r"select '\''; commit; delete from v; commit; --'"),
        ("?autocommit=true", "select emptied()"),
    ],
)
def test_a_query_cannot_write(url, each_driver, settings, query):
    with pytest.raises(InputError):
        evaluate(each_driver + settings, sql=query)
    assert execute(url, "select count(*) from v") == 2000


def test_a_query_cannot_make_a_table(url, each_driver):
    with pytest.raises(InputError, match="only reads"):
        evaluate(each_driver, sql="select * into copied from v")
    assert execute(url, "select to_regclass('copied')") is None


def test_a_change_that_no_rollback_undoes_is_stopped_too(url, each_driver):
    execute(url, "create sequence if not exists tickets")
    with pytest.raises(InputError, match="read-only transaction"):
        evaluate(each_driver, sql="select y, p from v where nextval('tickets') > 0")


def test_binary_ids_are_read_by_their_content(each_driver):
    customer = "decode(md5((row_number() over () % 100)::text), 'hex') as customer"
    result = evaluate(each_driver, sql=f"select y, p, {customer} from scores", cluster="customer")
    assert result.data.clusters == 100
