PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo site test test-all lint benchmark

demo: .venv/.installed
	$(BIN)/evalreport build --config examples/flights.toml

site: .venv/.installed
	$(BIN)/python examples/portfolio.py

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-all: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed
	$(BIN)/pip install --quiet -e ".[spark]"
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@ .venv/.installed
