"""A real MariaDB, which the tests start on loopback. Its MyISAM tables cannot roll a change back."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine

from evalreport import InputError, evaluate
from tests.sources.support import SERVER_USER, execute, free_port
from tests.support import binary, program, run, values

pytestmark = pytest.mark.slow

MULTI_STATEMENTS = "?client_flag=65536"


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        if SERVER_USER:
            shutil.chown(name, SERVER_USER)
        yield Path(name)


@pytest.fixture(scope="module")
def server(folder):
    install, port = program("mariadb-install-db"), free_port()
    daemon = shutil.which("mariadbd", path="/usr/sbin") or program("mariadbd")
    settings = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
    run(install, *settings, "--auth-root-authentication-method=normal", user=SERVER_USER, check=True)
    settings += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
    with subprocess.Popen([daemon, *settings, f"--log-error={folder}/log"], user=SERVER_USER) as process:
        try:
            # The server makes its socket only once it holds the port.
            deadline = time.monotonic() + 60
            while not (folder / "socket").exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"MariaDB did not start: {(folder / 'log').read_text('utf-8')}")
                time.sleep(0.1)
            address = f"mysql+pymysql://root@127.0.0.1:{port}/test"
            binary().to_sql("scores", create_engine(address, poolclass=NullPool), index=False)
            execute(address, "create function emptied() returns int begin delete from v; return 1; end")
            yield address
        finally:
            process.kill()


def fill(url, storage):
    execute(url, f"create or replace table v engine={storage} as select y, p from scores")


@pytest.mark.parametrize("dialect", ["mysql", "mariadb"])
def test_a_query_gives_the_figures_of_its_rows(server, dialect):
    result = evaluate(server.replace("mysql", dialect, 1), sql="select y, p from scores")
    assert values(result) == pytest.approx(values(evaluate(binary()[["y", "p"]])))


@pytest.mark.parametrize(
    "query",
    [
        r"select y, p from scores where region != 'it\'s; so' ;",
        '# one; two\nselect y, p, 1 as `a;b` from scores where region != "into;" -- three; four',
        "select /*!40001 SQL_NO_CACHE */ y, p from scores /* into; */",
        "(select sql_big_result y, p from scores where y div 1 <=> y) limit 0, 2000",
        "with recent as (select y, p from scores) select * from recent lock in share mode",
    ],
)
def test_its_own_syntax(server, query):
    assert evaluate(server, sql=query, label="y", score="p").data.rows == 2000


@pytest.mark.parametrize("dialect", ["mysql", "mariadb"])
@pytest.mark.parametrize("storage, settings", [("MyISAM", ""), ("InnoDB", "?autocommit=true")])
@pytest.mark.parametrize(
    "query",
    [
        "with old as (select 1) delete from v",
        "select emptied()",
        "truncate v",
        "set statement tx_read_only = 0 for delete from v",
    ],
)
def test_a_query_cannot_write(server, dialect, storage, settings, query):
    fill(server, storage)
    with pytest.raises(InputError):
        evaluate(server.replace("mysql", dialect, 1) + settings, sql=query)
    assert execute(server, "select count(*) from v") == 2000


@pytest.mark.parametrize("first", ["select 1", r"select '\''", "select 1 # '\n", "select 1--1"])
def test_a_second_statement_is_refused(server, first):
    fill(server, "MyISAM")
    query = f"{first}; set session transaction read write; commit; delete from v; -- '"
    with pytest.raises(InputError, match="one statement"):
        evaluate(server + MULTI_STATEMENTS, sql=query)


@pytest.mark.parametrize(
    "clause", ["into outfile '{}'", "/*! into outfile '{}' */", "/*M!100000into dumpfile '{}'*/"]
)
def test_a_query_cannot_write_a_file(server, folder, tmp_path, clause):
    file = folder / tmp_path.name
    with pytest.raises(InputError):
        evaluate(server, sql=f"select y, p from scores limit 1 {clause.format(file)}")
    assert not file.exists()


def test_a_bit_is_an_outcome(server):
    execute(server, "create or replace table bits (y bit(1), p double) as select y, p from scores")
    result = evaluate(server, sql="select y, p from bits")
    assert values(result) == pytest.approx(values(evaluate(binary()[["y", "p"]])))
