"""Addresses in an object store, against moto on loopback."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.common.stores import is_stored
from tests.support import binary, blurred, cli

WITH_A_PASSWORD = "s3://key:hunter2@bucket/r.html"
GATE = "roc_auc not worse than previous by 0.02"


@pytest.mark.parametrize(
    "option", ["predictions", "reference", "output", "history", "previous", "template", "config"]
)
def test_an_address_with_a_password_is_refused_without_being_shown(option):
    with pytest.raises(InputError, match=r"no password|local path") as caught:
        evaluate(None if option == "predictions" else binary(200), **{option: WITH_A_PASSWORD})
    assert "hunter2" not in str(caught.value)


def test_an_address_that_went_through_path_is_no_folder():
    with pytest.raises(InputError, match="two slashes"):
        Report(evaluate(binary(200))).save("r.json", Path("s3://bucket/r.html"))
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "path", [r"C:\out\r.html", "C:/out/r.html", r"\\?\C:\out", "run-10:30/r.html", "out/s3:/r.html"]
)
def test_a_drive_letter_or_a_colon_in_a_name_is_no_address(path):
    assert not is_stored(path)


def test_any_store_of_fsspec_will_do():
    folder = f"memory://{uuid4().hex}"
    result = evaluate(binary(), output=f"{folder}/r.json", history=f"{folder}/h")
    assert Evaluation.load(f"{folder}/r.json") == result
    assert len(evaluate(binary(seed=1), history=f"{folder}/h").history) == 1
    with pytest.raises(InputError, match="knows no store nosuch://"):
        evaluate("nosuch://bucket/p.csv")


@pytest.fixture(scope="module")
def endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3(endpoint, monkeypatch):
    """The store, and the address of a new bucket in it."""
    import s3fs

    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    keys = {"ACCESS_KEY_ID": "MADEUPKEY", "SECRET_ACCESS_KEY": "hunter2", "ENDPOINT_URL": endpoint}
    for name, value in (keys | {"EC2_METADATA_DISABLED": "true", "DEFAULT_REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    store, bucket = s3fs.S3FileSystem(use_listings_cache=False), f"s3://b{uuid4().hex}"
    store.mkdir(bucket)
    return store, bucket


def put(store, address, table):
    store.pipe(address, pd.DataFrame(table).to_csv(index=False).encode())


@pytest.mark.slow
def test_tables_in_a_store_give_what_local_ones_do(s3):
    store, bucket = s3
    table = pd.DataFrame(binary()).rename_axis("key").reset_index()[["key", "y", "p", "region"]]
    for region, part in table.groupby("region"):
        put(store, f"{bucket}/parts/region={region}/p.csv", part[["key", "p"]])
    put(store, f"{bucket}/parts_old/p.csv", table[["key", "p"]])
    put(store, f"{bucket}/y.csv", table[["key", "y"]])
    put(store, f"{bucket}/dev.csv", table)
    expected = evaluate(table, by="region").models[0]
    for address in (f"{bucket}/parts", f"{bucket}/parts/", f"{bucket}/parts/*/p.csv"):
        result = evaluate(
            address, outcomes=f"{bucket}/y.csv", reference=f"{bucket}/dev.csv", id="key", by="region"
        )
        assert result.models[0].metrics["roc_auc"].value == pytest.approx(expected.metrics["roc_auc"].value)
        assert [piece.rows for piece in result.models[0].slices] == [piece.rows for piece in expected.slices]
    with pytest.raises(InputError, match="There is no file s3://"):
        evaluate(f"{bucket}/none.csv")


@pytest.mark.slow
def test_a_glob_does_not_read_the_old_files_of_a_delta_table(s3):
    from deltalake import write_deltalake

    store, bucket = s3
    for rows in (500, 300):
        write_deltalake("t", pd.DataFrame(binary(rows))[["y", "p"]], mode="overwrite")
    store.put("t", f"{bucket}/t", recursive=True)
    assert evaluate(f"{bucket}/t").data.rows == 300
    with pytest.raises(InputError, match="Delta"):
        evaluate(f"{bucket}/t/*.parquet")


@pytest.mark.slow
def test_two_runs_at_once_an_acceptance_and_a_site_all_in_the_store(s3, endpoint):
    store, bucket = s3
    for month, noise in enumerate((0, 0, 4), 1):
        put(store, f"{bucket}/{month}.csv", blurred(binary(seed=month), noise))

    def build(month, *more):
        outputs = [part for suffix in ("html", "json") for part in ("-o", f"{bucket}/out/{month}.{suffix}")]
        history = ["--history", f"{bucket}/h", "--as-of", f"2026-0{month}-28", "--gate", "roc_auc > 0.7"]
        return cli("build", f"{bucket}/{month}.csv", *outputs, *history, *more)

    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(build, 1, "--no-notebook"), pool.submit(build, 2, "-o", f"{bucket}/out/2.ipynb")]
    runs = [*(run.result() for run in runs), build(3, "--previous", f"{bucket}/out/1.json")]
    runs.append(cli("accept", f"{bucket}/h", "--by", "The committee", "--reason", "Minute 7"))
    runs.append(cli("overview", f"{bucket}/h", "-o", f"{bucket}/site/"))
    runs.append(cli("render", f"{bucket}/out/2.ipynb", "-o", f"{bucket}/out/again.html"))
    assert [run.returncode for run in runs] == [0, 0, 3, 0, 0, 0], [run.stderr for run in runs]
    assert len(Evaluation.load(f"{bucket}/out/3.json").history) == 2
    assert b"Minute 7" in store.cat(f"{bucket}/site/h/index.html")
    said = b"".join(
        [*store.cat(store.find(bucket)).values(), *((run.stdout + run.stderr).encode() for run in runs)]
    )
    assert [secret for secret in ("MADEUPKEY", "hunter2", endpoint) if secret.encode() in said] == []
    assert list(Path().iterdir()) == []


@pytest.mark.slow
def test_when_one_output_cannot_be_written_the_others_are_put_back(s3):
    store, bucket = s3
    store.pipe(f"{bucket}/r.json", b"old")
    with pytest.raises(Exception, match="NoSuchBucket"):
        evaluate(
            binary(200), output=[f"{bucket}/r.json", f"{bucket}/new.json", "r.json", f"{bucket}x/r.json"]
        )
    assert store.cat(store.find(bucket)) == {f"{bucket[5:]}/r.json": b"old"}
    assert list(Path().iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["no such bucket", "no server"])
def test_a_store_that_cannot_be_reached_is_no_empty_history(s3, monkeypatch, fault):
    pd.DataFrame(binary(200)).to_csv("p.csv")
    with socket.socket() as silent:  # bound and not listening, so it refuses every connection
        silent.bind(("127.0.0.1", 0))
        if fault == "no server":
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
            monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        done = cli("build", "p.csv", "--history", f"{s3[1]}x/h", "--gate", GATE, "--no-notebook")
    assert done.returncode == 1
    assert "Cannot reach s3://" in done.stderr
    assert "127.0.0.1" not in done.stderr
    assert not Path("report.html").exists()
