PYTHON ?= python3
VENV := .venv
SETUPS := tests/install/test_proposed_setups.py
WEB := tests/web tests/notifications tests/browser
OWN_TARGET := $(addprefix --ignore ,tests/agents tests/projects tests/install $(WEB))
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --no-compile --quiet --disable-pip-version-check
# Three workers for two cores, since the slow tests wait for about a quarter of their time.
WORKERS ?= $(shell echo $$(($$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) * 3 / 2)))
PARALLEL = -n $(WORKERS) --dist worksteal
# With a seed in CASES_SEED, a third of each test's parametrized cases run.
PYTEST = $(BIN)/pytest -q $(PARALLEL) $(if $(CASES_SEED),--some-cases=$(CASES_SEED))
# Set to nothing, each command of a test starts a new Python.
export AGISTER_TEST_PRELOAD ?= 1

.PHONY: bench demo chaos test-agents-all test test-slow test-browser test-agents test-install
.PHONY: test-forge test-projects test-setups coverage docs guard guard-files lint lock

demo: $(VENV)/.runtime
	@$(BIN)/agister demo

test: $(VENV)/.dev
	$(PYTEST) -m "not slow and not forge" $(OWN_TARGET)

test-slow: $(VENV)/.dev
	$(PYTEST) -m "slow and not forge" $(OWN_TARGET)

test-forge: $(VENV)/.dev
	tests/support/forge/install
	$(PYTEST) -m forge $(addprefix --ignore tests/,agents projects install)

test-browser: $(VENV)/.dev
	tests/support/web/install-axe
	$(PYTEST) -m "not forge" $(WEB)

test-agents: $(VENV)/.dev
	tests/support/forge/install
	tests/agents/run $(PYTEST) tests/agents

test-agents-all: export AGISTER_TEST_EVERY_AGENT = 1
test-agents-all: test-agents

# Some of the projects: make test-projects PROJECTS="uv or npm"
test-projects: $(VENV)/.dev
	tests/projects/fetch $(BIN)/python
	tests/projects/fetch-published $(BIN)/python
	tests/agents/run $(PYTEST) tests/projects -k "$(PROJECTS)"

# Some of the tests: make coverage TESTS=tests/engine
TESTS ?= $(addprefix --ignore tests/,agents projects install)
coverage: export COVERAGE_FILE = $(CURDIR)/.cache/coverage/data
coverage: $(VENV)/.dev
	tests/support/forge/install
	tests/support/web/install-axe
	rm -rf .cache/coverage
	$(BIN)/coverage run -m pytest -q $(PARALLEL) $(TESTS); tested=$$?; \
		$(BIN)/coverage combine -q && $(BIN)/coverage report && exit $$tested

CHAOS_RUNS ?= 1000
chaos: $(VENV)/.dev
	$(BIN)/python tests/chaos/main.py --runs $(CHAOS_RUNS)

# Some of the cases: make bench CASES="steps help"
bench: $(VENV)/.runtime
	@$(BIN)/python -m bench $(CASES)

test-install: $(VENV)/.dev
	$(BIN)/python -m pip download --quiet --disable-pip-version-check -d .cache/wheels -r requirements-dev.lock
	$(PYTEST) tests/install --ignore $(SETUPS)

test-setups: $(VENV)/.dev
	$(PYTEST) $(SETUPS)

docs: $(VENV)/.dev
	$(BIN)/python -m tools.reference

guard: $(VENV)/.runtime
	$(BIN)/agister guard

guard-files: $(VENV)/.runtime
	$(BIN)/agister guard skills --apply
	$(BIN)/agister guard manifest --apply

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. The locks hold versions and hashes only, so they install from any index.
lock:
	uv pip compile -q --universal --generate-hashes --no-header --python-version 3.11 \
		pyproject.toml --all-extras --group dev -o requirements-dev.lock
	uv pip compile -q --universal --generate-hashes --no-header --no-annotate --python-version 3.11 \
		pyproject.toml -c requirements-dev.lock -o requirements.lock
	uv pip compile -q --universal --generate-hashes --no-header --no-annotate --python-version 3.11 \
		tests/projects/requirements.in -o tests/projects/requirements.lock

$(VENV)/.runtime: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Agister needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) -r requirements.lock
	$(PIP) --no-deps -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.runtime requirements-dev.lock
	$(PIP) -r requirements-dev.lock
	@touch $@
