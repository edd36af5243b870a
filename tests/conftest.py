import pytest
from hypothesis import HealthCheck, settings

from evalreport.options.keywords import IN_THE_COMMAND

pytest.register_assert_rewrite("tests.support")

from tests.support import binary  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def with_the_commands_messages(monkeypatch):
    """Most tests of a refusal call `evaluate`, and look for the flag that the command would name."""
    monkeypatch.setenv(IN_THE_COMMAND, "1")


@pytest.fixture
def predictions(tmp_path):
    binary(600).to_csv(tmp_path / "predictions.csv", index=False)
    return "predictions.csv"
