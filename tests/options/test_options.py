import json
import re
from pathlib import Path

import pytest

from evalreport import InputError, evaluate
from evalreport.options import OPTIONS_BY_QUESTION, SPECS, flag
from tests.support import binary, cli, multiclass, regression


def test_every_option_is_a_flag():
    shown = cli("build", "--help").stdout
    assert [name for name in SPECS if flag(name) not in shown] == ["predictions"]


def test_help_lists_each_option_once_under_its_question():
    shown = {}
    for paragraph in cli("build", "--help").stdout.split("\n\n"):
        heading = paragraph.splitlines()[0]
        if heading.endswith("?"):
            shown[heading] = re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", paragraph)
    assert shown.pop("How should it run?") == [
        "--notebook",
        "--parameter",
        "--no-notebook",
        "--timeout",
        "--quiet",
        "--help",
    ]
    assert shown == {question: list(map(flag, names)) for question, names in OPTIONS_BY_QUESTION.items()}


@pytest.mark.slow
def test_a_config_has_paths_relative_to_itself_and_flags_override_it():
    Path("team").mkdir()
    binary().to_csv("team/p.csv")
    Path("team/c.toml").write_text(
        'predictions = "p.csv"\noutput = "out/r.json"\nbins = 4\ntitle = "Ours"\ntop = [5, "1%"]',
        encoding="utf-8",
    )
    assert cli("build", "--config", "team/c.toml", "--bins", 5).returncode == 0
    result = json.loads(Path("team/out/r.json").read_text("utf-8"))
    model = result["models"][0]
    assert result["title"] == "Ours"
    assert len(model["calibration"]) == 5
    assert [top["rows"] for top in model["top"]] == [5, 20]


@pytest.mark.parametrize(
    "text, message",
    [
        ("treshold = 0.2", "Did you mean 'threshold'"),
        ("bins = ", "not valid TOML"),
        ("timeout = 5", "--timeout"),
        ("bins = [3]", "whole number"),
    ],
)
def test_a_bad_config(text, message):
    Path("c.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        evaluate(binary(), config="c.toml")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"lable": "y"}, "Did you mean 'label'"),
        ({"label": "why"}, "no column 'why'"),
        ({"level": 95}, "such as 0.95"),
        ({"threshold": 30}, "not a probability"),
        ({"threshold": "nan"}, "a number"),
        ({"top": 0.1}, "such as 10%"),
        ({"baseline": 12}, "between 0 and 1"),
        ({"cost": 1}, "go together"),
        ({"cost": 5, "value": 1}, "swapped"),
        ({"period": "month"}, "needs --date"),
        ({"positive": "2"}, "not a class"),
        ({"output": "r.docx"}, "unknown suffix"),
        ({"score": ["p", "p"]}, "twice"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(50), **options)


def test_an_output_cannot_replace_the_input():
    binary(50).to_json("p.json", orient="records")
    with pytest.raises(InputError, match="overwrite an input"):
        evaluate("p.json", output="./p.json")


@pytest.mark.parametrize(
    "make, options",
    [
        (regression, {"positive": "1"}),
        (regression, {"threshold": 0.5}),
        (regression, {"score_kind": "logit"}),
        (multiclass, {"cost": 1, "value": 2}),
        (multiclass, {"baseline": 0.2}),
    ],
)
def test_an_option_that_does_not_fit_the_task_is_refused(make, options):
    with pytest.raises(InputError, match=f"applies to .* this one is {make.__name__}"):
        evaluate(make(), **options)
