"""The manual agrees with the code, and its commands run."""

import re
import shutil
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args

import pytest

import evalreport.review.registry  # noqa: F401  (it loads every question, and so every part)
from evalreport import evaluate, result
from evalreport.options import SPECS, flag
from evalreport.review.registry import METRICS, tasks_that_take
from tests.support import BIN, ROOT, binary, cli, need_spark, quarto_environment, run

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "examples/README.md",
    ROOT / "benchmarks/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
BLOCKS = [
    pytest.param(*block, id=f"{page.relative_to(ROOT)}-{at}")
    for page in PAGES
    for at, block in enumerate(
        re.findall(r"(?ms)^```(sh|python|toml|cron|jinja)\n(.*?)^```", page.read_text("utf-8"))
    )
]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def without_running(line):
    """Installs and benchmarks take minutes, and other tests or CI run them. Here they need only be valid."""
    if line.startswith("make "):
        return f"make -n -C '{ROOT}' {line.removeprefix('make ')}"
    if "-m benchmarks." in line:
        return f"(cd '{ROOT}' && {line.removeprefix('.venv/bin/')} --help)"
    return "true" if line.startswith("pip install") else line


def test_the_options_page_has_each_option_with_its_help():
    text = page("options.md").replace("`", "")
    for name, spec in SPECS.items():
        usage = f"{flag(name)} {spec.placeholder}{' *' * spec.repeatable}".strip()
        row = f"{usage} | {spec.help} | {', '.join(tasks_that_take(name)) or 'all'} |"
        assert name == "predictions" or row.replace("'", "") in text.replace("'", "")
    real = "".join(cli(*command, "--help").stdout for command in ([], ["build"], ["init"], ["accept"]))
    assert set(re.findall(r"--[a-z-]+[a-z]", text)) == set(re.findall(r"--[a-z-]+[a-z]", real)) - {"--help"}


def test_the_methods_page_has_each_metric_and_finding():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "evalreport").rglob("*.py"))
    codes = set(re.findall(r'(?<!: )"([a-z_]+)",\s+"(?:problem|warning|note)"', source)) - {
        "problem",
        "warning",
    }
    assert len(codes) > 12
    assert [
        name for name in (*METRICS, *codes) if f"`{name}`" not in page("methods.md") + page("kinds.md")
    ] == []


def keys_within(shape):
    """The field names of every record that a type can hold."""
    if is_dataclass(shape) and shape not in (result.Curve, result.Histogram):
        for field in fields(shape):
            yield field.name
            yield from keys_within(field.type)
    for inner in get_args(shape):
        yield from keys_within(inner)


def test_the_result_page_has_each_key():
    assert {part.key for part in result.PARTS.values()} >= {"decision", "segments"}
    keys = {*keys_within(result.Result), *result.PARTS} - {"parts"}
    keys |= {key for part in result.PARTS.values() for key in keys_within(part.shape)}
    assert {key for key in keys if f"`{key}`" not in page("result.md")} == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    prose = re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", prose)):
        linked = path.parent / target if target else path
        assert linked.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text("utf-8").lower()


@pytest.mark.slow
@pytest.mark.parametrize("language, code", BLOCKS)
def test_each_example_runs(language, code, tmp_path):
    binary().rename(columns={"other": "challenger"}).to_csv("predictions.csv", index=False)
    for folder in ("examples", "notebooks"):
        shutil.copytree(ROOT / folder, folder)
    if language == "toml":
        Path("c.toml").write_text(code, encoding="utf-8")
        assert evaluate(config="c.toml").gates
        return
    if language == "jinja":
        Path("report.html.j2").write_text(code, encoding="utf-8")
        evaluate("predictions.csv", template=".", output="r.html")
        assert "Internal use only" in Path("r.html").read_text("utf-8")
        return
    environment = quarto_environment() if "quarto render" in code else {}
    if language == "cron":
        cli("init", "review")
        shutil.copy("predictions.csv", "review")
        Path("review/.venv").symlink_to(BIN.parent)
        code, environment = code.split(maxsplit=5)[5], {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    if "import mlflow" in code:
        environment = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "MLFLOW_DISABLE_TELEMETRY": "true"}
    if "SparkSession" in code:
        need_spark()
        environment = {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_SUBMIT_ARGS": "--conf spark.ui.enabled=false pyspark-shell",
        }
    script = "\n".join(map(without_running, code.splitlines()))
    done = run(
        *([sys.executable, "-c", code] if language == "python" else ["sh", "-ec", script]), env=environment
    )
    assert done.returncode == 0, done.stderr
