from pathlib import Path

import pytest

from evalreport import InputError, Report, evaluate
from tests.support import binary, pdf_text


@pytest.mark.slow
def test_a_template_folder_changes_logo_colours_and_one_block():
    Path("ours").mkdir()
    Path("ours/theme.toml").write_text('colours = ["#123456"]', encoding="utf-8")
    Path("ours/logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="20">'
        '<text y="15" font-family="DejaVu Sans">ACME</text></svg>',
        encoding="utf-8",
    )
    for name in ("report.html.j2", "report.typ.j2"):
        Path("ours", name).write_text(
            f'{{% extends "builtin/{name}" %}}{{% block footer %}}Internal use{{% endblock %}}',
            encoding="utf-8",
        )
    evaluate(binary(), template="ours", output=["r.html", "r.pdf"])
    assert all(
        part in Path("r.html").read_text("utf-8")
        for part in ("#123456", 'class="logo"', "Internal use", "ROC curve")
    )
    assert all(part in pdf_text("r.pdf") for part in ("ACME", "Internal use", "ROC curve"))


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("report.html.j2", "{% block %}", "report.html.j2, line 1"),
        ("report.html.j2", "{{ nothing }}", "'nothing' is undefined"),
        ("report.typ.j2", "#nothing", "Typst could not"),
        ("theme.toml", 'acent = "#000000"', "Did you mean 'accent'"),
        ("theme.toml", 'accent = "red; }"', "will not do"),
    ],
)
def test_a_broken_template_is_named_and_nothing_is_written(name, content, message):
    Path(name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), template=".", output=["r.json", "r.html", "r.pdf"])
    assert not list(Path().glob("r.*"))


@pytest.mark.parametrize("content", ['accent = "red"', "colours = []", 'colours = "#0072b2"'])
def test_a_bad_colour_is_refused_with_an_example_that_works(content):
    result = evaluate(binary(100))
    Path("theme.toml").write_text(content, encoding="utf-8")
    with pytest.raises(InputError) as refusal:
        Report(result, template=".")
    advice = str(refusal.value).partition("Write ")[2]
    assert advice == 'accent = "#1f5a96" and colours = ["#0072b2"].'
    Path("theme.toml").write_text(advice.removesuffix(".").replace(" and ", "\n"), encoding="utf-8")
    assert "#1f5a96" in Report(result, template=".").section("summary")._repr_html_()


def test_an_edited_template_is_compiled_again():
    result, template = evaluate(binary(200), score="p"), Path("own/report.html.j2")
    template.parent.mkdir()
    for text in ("first", "second"):
        template.write_text(text, encoding="utf-8")
        Report(result, template="own").save("r.html")
        assert Path("r.html").read_text(encoding="utf-8") == text
