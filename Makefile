PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-installs bench bench-quick

demo: .venv/with-gym
	$(BIN)/beopt compile
	$(BIN)/beopt report frozen-lake

test: .venv/with-dev
	$(BIN)/beopt compile
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

test-installs: .venv/with-dev
	$(BIN)/pytest -q -m installs tests/test_installation.py

bench: .venv/with-bench
	$(BIN)/beopt compile
	$(BIN)/python -m benchmarks $(ONLY)

bench-quick:
	$(MAKE) bench ONLY=--quick

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
