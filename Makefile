# The first of these that is new enough is used. Apple's python3 is not. The system's own comes
# first, since Linux distributions optimise theirs, and pyenv by default does not.
SYSTEM_PYTHON ?= /usr/bin/python3
PYTHON ?= $(SYSTEM_PYTHON) python3 python3.15 python3.14 python3.13 python3.12 python3.11
VENV ?= .venv
WORKERS ?= 1
PROCESSES ?= 8
BIN := $(VENV)/bin
NEW_ENOUGH := import sys; assert sys.version_info >= (3, 11)
# An environment that is missing, too old or half made is made first.
SETUP := pyproject.toml \
	$(shell $(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null && test -x $(BIN)/pip || echo environment)

# Modules are compiled on first use and kept: most of those that the tests install are never used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: environment run test lint installs mutants live trial bench roundtrip check-logs screenshots

run: $(VENV)/.app
	@$(BIN)/kamchatka-tui $(ARGS)

# SlipCover measures coverage at almost no cost, where coverage.py adds half on Python 3.11.
# Under it, pytest takes `tests` for a plain module unless -p has imported it first.
# Tests often wait for a screen or a process, so there are more of them at once than cores.
test: lint
	$(BIN)/python -m slipcover --source kamchatka_tui --skip-covered --missing-width 30 \
		-m pytest -p tests -q -n $(PROCESSES) --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# `make test` skips a package manager that is missing. This wants pip, uv, npm, cargo, go and git.
installs: $(VENV)/.dev
	EVERY_PROGRAM=1 $(BIN)/pytest -v tests/sandbox/network/test_installing.py

# mutmut would keep its old verdicts when only the tests have changed, so each run starts afresh.
mutants: $(VENV)/.mutants
	rm -rf mutants
	nice -n 15 $(BIN)/mutmut run --max-children $(WORKERS)
	@$(BIN)/mutmut export-cicd-stats >/dev/null
	@$(BIN)/python -m tests.mutation_score mutants/mutmut-cicd-stats.json

# Needs a model: set KAMCHATKA_LIVE_URL, and KAMCHATKA_API_KEY if the endpoint wants one.
live: $(VENV)/.dev
	$(BIN)/pytest -v -s --timeout 1800 tests/live

# Takes the same variables. ARGS can be --only NAME..., or --repeats N.
trial: $(VENV)/.dev
	$(BIN)/python -m tests.trial $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python -m tests.bench.steps
	$(BIN)/python -m tests.bench
	$(BIN)/python -m tests.bench.other_agents
	$(BIN)/python -m tests.bench.bill
	$(BIN)/python -m tests.bench.download

# Runs the real Claude Code, Codex and pi. docs/other-agents.md says how to install them in AGENTS.
roundtrip: $(VENV)/.dev
	unshare -rn sh -c 'ip link set lo up && AGENTS_FOLDER="$(AGENTS)" \
		$(BIN)/pytest -v --timeout 600 tests/other_agents/round_trip.py'

# Compares our totals for the other agents' logs under LOGS with a second count.
check-logs: $(VENV)/.dev
	$(BIN)/python -m tests.other_agents.check_logs "$(LOGS)"

# Needs tmux and the DejaVu fonts.
screenshots: $(VENV)/.dev
	$(BIN)/python -m tests.screenshots screenshots

# A VENV that the user names may hold other work, so only .venv is ever deleted.
environment:
	@if $(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null && \
		$(BIN)/python -m ensurepip --default-pip >/dev/null 2>&1; then exit; fi; \
	if [ $(VENV) != .venv ] && [ -n "$$(ls -A $(VENV) 2>/dev/null)" ]; then \
		echo "$(VENV) holds no Python 3.11 or later with pip. Delete it, or name another VENV." >&2; \
		exit 1; \
	fi; \
	rm -rf $(VENV); \
	for python in $(PYTHON); do \
		$$python -c '$(NEW_ENOUGH); import ensurepip' 2>/dev/null && $$python -m venv $(VENV) && exit; \
		rm -rf $(VENV); \
	done; \
	command -v uv >/dev/null && uv venv -q --seed --python '>=3.11' $(VENV) && exit; \
	rm -rf $(VENV); \
	echo "Install Python 3.11 or later (brew install python, or apt install python3-venv) or uv, then run make again." >&2; \
	exit 1

$(VENV)/.app: $(SETUP)
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.dev: $(SETUP)
	$(BIN)/python -m pip install -q --no-compile -e '.[dev]'
	@touch $@ $(VENV)/.app

$(VENV)/.mutants: $(SETUP)
	$(BIN)/python -m pip install -q -e '.[mutants]'
	@touch $@
