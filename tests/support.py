import math
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from evalreport import Report, evaluate

ROOT = Path(__file__).parent.parent
BIN = Path(sysconfig.get_path("scripts"))
HOSTILE = ["<script>alert(1)</script>", "$x^$", "#panic()", "{{ x }}", "=1+1", "a|b"]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def binary(rows=2000, seed=0):
    """A calibrated model `p`, a weaker `other`, and columns to slice, weigh and date by."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1.2, 1.3, rows)
    outputs = {"p": sigmoid(log_odds), "other": sigmoid(log_odds + rng.normal(size=rows))}
    return _with_sides(rng, y=(rng.random(rows) < outputs["p"]).astype(int), **outputs)


def multiclass(rows=2000, seed=0, classes=("bird", "cat", "dog", "fish")):
    rng = np.random.default_rng(seed)
    odds = np.exp(rng.normal(size=(rows, len(classes))) * 1.5 + np.linspace(0, 1.5, len(classes)))
    chances = odds / odds.sum(axis=1, keepdims=True)
    drawn = (chances.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    columns = {f"prob_{name}": chances[:, at] for at, name in enumerate(classes)}
    return _with_sides(rng, y=np.array(classes)[drawn], **columns)


def regression(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    mean = rng.normal(50, 10, rows)
    return _with_sides(rng, y=mean + rng.normal(0, 4, rows), pred=mean, other=mean + rng.normal(0, 3, rows))


TAGS = ("a", "b", "c", "d")


def multilabel(rows=2000, seed=0):
    """Calibrated scores p_TAG, weaker ones other_TAG, and the tags as true_TAG."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal([-0.5, -1, -2, -2.5], 1.5, (rows, len(TAGS)))
    matrices = {
        "true": (rng.random(log_odds.shape) < sigmoid(log_odds)).astype(int),
        "p": sigmoid(log_odds),
        "other": sigmoid(log_odds + rng.normal(size=log_odds.shape)),
    }
    columns = {
        f"{role}_{tag}": matrix[:, at] for role, matrix in matrices.items() for at, tag in enumerate(TAGS)
    }
    return _with_sides(rng, **columns)


def retrieval(queries=100, seed=0, results=30):
    """A system `good` and a weaker `other`. Each query has one value in the columns to slice and weigh by."""
    rng = np.random.default_rng(seed)
    table = _with_sides(rng, query=[f"q{at}" for at in range(queries)]).drop(columns="n")
    table = table.loc[table.index.repeat(results)].reset_index(drop=True)
    quality = rng.normal(size=len(table))
    return table.assign(
        doc=[f"d{at}" for at in rng.permutation(len(table))],
        relevance=np.searchsorted([1, 1.5, 2], quality),
        good=quality + rng.normal(0, 0.8, len(table)),
        other=quality + rng.normal(0, 2, len(table)),
    )


def graded(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    ease = rng.normal(size=rows)
    grades = {
        name: np.where(ease + skill + rng.normal(0, 0.6, rows) > 0, "pass", "fail")
        for name, skill in (("old", 0.3), ("new", 0.7))
    }
    return _with_sides(rng, item=np.arange(rows), **grades)


def forecast(rows=2000, seed=0):
    """Skewed sales, their true quantiles, and a simple forecast."""
    rng = np.random.default_rng(seed)
    level = rng.normal(4, 0.5, rows)
    sales, simple = np.exp(level + 0.5 * rng.normal(size=(2, rows)))
    quantiles = {
        name: np.exp(level + 0.5 * z) for name, z in (("q10", -1.28155), ("q50", 0), ("q90", 1.28155))
    }
    return _with_sides(rng, y=sales, simple=simple, **quantiles, horizon=rng.integers(1, 29, rows))


def claims(rows=6000, seed=0):
    """The true rate `pred` of counts `y` over an exposure, a weaker `other`, and their costs."""
    rng = np.random.default_rng(seed)
    rate, years = np.exp(rng.normal(-1.3, 0.9, rows)), rng.uniform(0.1, 1, rows)
    y, other = rng.poisson(rate * years), rate * np.exp(rng.normal(-0.3, 0.8, rows))
    return _with_sides(rng, y=y, pred=rate, other=other, years=years, cost=rng.gamma(2 * y, 250))


def patients(rows=3000, seed=0):
    """The true risk `p` of an event by the time 5, a weaker `other`, and follow-up that ends at random."""
    rng = np.random.default_rng(seed)
    hazard = np.exp(rng.normal(-2.7, 1, rows))
    event, lost = rng.exponential(1 / hazard), rng.uniform(0, 12, rows)
    p, other = (1 - np.exp(-5 * each) for each in (hazard, hazard * np.exp(rng.normal(size=rows))))
    return _with_sides(rng, event=(event < lost) * 1, time=np.minimum(event, lost), p=p, other=other)


def attempts(rows=750, seed=0):
    """Five attempts at each item."""
    rng = np.random.default_rng(seed)
    item = np.arange(rows) // 5
    ease = rng.normal(0, 1.5, item[-1] + 1)[item]
    old, new = (1 * (rng.random(rows) < sigmoid(ease + skill)) for skill in (0, 0.6))
    sides = _with_sides(rng, item=np.unique(item))
    return sides.iloc[item].reset_index(drop=True).assign(epoch=np.arange(rows) % 5, old=old, new=new)


def judged(rows=2000, seed=0):
    """A lenient `judge`, and the `truth` as a `human` found it on a random fifth of the items."""
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.6
    judge = rng.random(rows) < np.where(truth, 0.97, 0.35)
    human = np.where(rng.random(rows) < 0.2, truth, np.nan)
    return _with_sides(rng, item=np.arange(rows), judge=judge * 1, human=human, truth=truth * 1)


QUANTILES = ["0.1=q10", "0.5=q50", "0.9=q90"]
# Each further kind of prediction, with the options that read it.
KINDS = {
    "multilabel": (multilabel, {"label": "true_{class}", "score": ["p_{class}", "other_{class}"]}),
    "retrieval": (
        retrieval,
        {"query": "query", "id": "doc", "label": "relevance", "score": ["good", "other"]},
    ),
    "graded": (graded, {"grade": ["old", "new"]}),
    "forecast": (forecast, {"quantile": QUANTILES, "baseline": "simple"}),
    "claims": (claims, {"label": "y", "prediction": ["pred", "other"], "exposure": "years"}),
    "patients": (patients, {"label": "event", "score": ["p", "other"], "time": "time", "horizon": 5}),
    "attempts": (attempts, {"grade": ["old", "new"], "id": ["item", "epoch"], "k": 3}),
    "judged": (judged, {"grade": "judge", "audit": "human", "id": "item"}),
}


def _with_sides(rng, **columns):
    rows = len(next(iter(columns.values())))
    days = np.datetime64("2024-01-01") + rng.integers(0, 182, rows)
    sides = {"region": rng.choice(list("ABCDEF"), rows), "day": days.astype(str)}
    return pd.DataFrame(columns | sides | {"w": rng.uniform(0.2, 3, rows), "n": rng.integers(1, 4, rows)})


TABLES = {"binary": binary, "multiclass": multiclass, "regression": regression}
# Each of the six tasks, with the options that read its table.
EVERY_TASK = {task: (make, {}) for task, make in TABLES.items()} | {
    task: KINDS[task] for task in ("multilabel", "retrieval", "graded")
}


def difference(result, metric):
    return next(found for found in result.comparisons if found.metric == metric)


weighted = pytest.mark.parametrize("weight", [None, "w"])


def tied(rows=2000):
    table = binary(rows)
    return table.assign(p=table.p.round(1).clip(0.02, 0.98))


def first_screen(result):
    return Report(result).section("summary")._repr_html_()


def hostile_review(**options):
    """Names that each format would like to run, as models, classes, slices and title."""
    table = binary(1200)
    models = {name: table.p ** (1 + at / 9) for at, name in enumerate(HOSTILE)}
    table = table.assign(y=np.array(HOSTILE[:2])[table.y], region=HOSTILE * 200, **models)
    options |= {"positive": HOSTILE[1], "title": " ".join(HOSTILE), "gate": "roc_auc > 0.5"}
    return evaluate(table, score=HOSTILE, by="region", date="day", cost=1, value=4, **options)


def values(result, model=0):
    return {key: measure.value for key, measure in result.models[model].metrics.items()}


def codes(result):
    return {finding.code for finding in result.findings}


def assert_close(got, expected, tolerance=1e-9, where=""):
    """Nested results that agree, but for rounding."""
    if isinstance(expected, dict):
        assert got.keys() == expected.keys(), where
        for key in expected:
            assert_close(got[key], expected[key], tolerance, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(got) == len(expected), where
        for at, pair in enumerate(zip(got, expected, strict=True)):
            assert_close(*pair, tolerance, f"{where}/{at}")
    elif isinstance(expected, float) and got is not None:
        assert math.isclose(got, expected, rel_tol=tolerance, abs_tol=tolerance), (where, got, expected)
    else:
        assert got == expected, where


def run(*command, env=None, **settings):
    """A program of this environment, with its output as text."""
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})
    words = list(map(str, command))
    words[0] = shutil.which(words[0], path=environment["PATH"]) or words[0]  # Windows searches our own PATH
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=900, **settings)


def cli(*arguments, **settings):
    return run("evalreport", *arguments, **settings)


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(name):
    return shutil.which(name) or shutil.which(name, path=ROOT / ".tools/bin") or missing(name)


def need_spark():
    program("java")
    if not find_spec("pyspark"):
        missing("pyspark")


def pdf_text(path):
    return run(program("pdftotext"), "-raw", path, "-").stdout


def quarto_environment():
    """conda-forge's Quarto finds its parts through variables that activating its environment sets."""
    prefix = Path(program("quarto")).parent.parent
    scripts = " ".join(f". '{path}';" for path in prefix.glob("etc/conda/activate.d/*.sh"))
    listing = run("bash", "-c", f"{scripts} env -0", env={"CONDA_PREFIX": str(prefix)}).stdout
    found = dict(line.split("=", 1) for line in listing.split("\0") if "=" in line)
    return found | {"QUARTO_PYTHON": sys.executable, "PATH": f"{found['PATH']}{os.pathsep}{prefix / 'bin'}"}


def blurred(table, by, seed=99):
    """The binary table with noise of this size added to the log-odds of `p`."""
    noise = np.random.default_rng(seed).normal(0, by, len(table))
    return table.assign(p=sigmoid(np.log(table.p / (1 - table.p)) + noise))


def finding(result, code):
    return next(found for found in result.findings if found.code == code)


def answer(result, words, model=0):
    name = result.models[model].name
    return next(found for found in result.answers if words in found.question and found.model == name)


JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"


@contextmanager
def served(policy=None):
    """The working folder on loopback, under a content security policy."""

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            if policy:
                self.send_header("Content-Security-Policy", policy)
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
