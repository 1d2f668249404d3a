PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint live bench screenshots

run: $(VENV)/.app
	@$(BIN)/kamchatka-tui $(ARGS)

test: lint
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Needs a model: set KAMCHATKA_LIVE_URL, and KAMCHATKA_API_KEY if the endpoint wants one.
live: $(VENV)/.dev
	$(BIN)/pytest -v -s --timeout 1800 tests/live

bench: $(VENV)/.dev
	$(BIN)/python -m tests.bench

# Needs tmux and the DejaVu fonts.
screenshots: $(VENV)/.dev
	$(BIN)/python -m tests.screenshots screenshots

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.app
