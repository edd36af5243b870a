import pytest

from evalreport.common import wording


@pytest.mark.parametrize(
    "show, value, text",
    [
        (wording.decimal, 0.75512, "0.755"),
        (wording.decimal, 0.99996, "0.99996"),
        (wording.decimal, 0.99902, "0.9990"),
        (wording.decimal, 0.00042, "0.00042"),
        (wording.percent, 0.0002, "0.020%"),
        (wording.amount, 1.234e-6, "1.23e-6"),
        (wording.amount, 1.5e9, "1,500,000,000"),
        (wording.count, 13564.0, "13,564"),
        (wording.decimal, None, "n/a"),
    ],
)
def test_numbers(show, value, text):
    assert show(value) == text
