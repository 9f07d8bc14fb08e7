PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-swingup
	$(BIN)/swingup demo

test: .venv/has-test
	$(BIN)/python -m compileall -q controller hardware sim
	$(BIN)/pytest -q -n 2

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

.venv/has-swingup: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-swingup
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
