# Needs only Python 3.11 or later. All else, MPI included, is installed into $(VENV).
PYTHON ?= python3
VENV ?= .venv
RANKS ?= 3
TEST_JOBS ?= 2

export PATH := $(abspath $(VENV))/bin:$(PATH)
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses $(TEST_JOBS) --dist worksteal

.PHONY: demo test test-slow test-installations lint

demo: $(VENV)/has-mpi
	$(BIN)/mpiexec -n $(RANKS) $(BIN)/hpcmdf demo -o runs/demo

test: $(VENV)/has-test
	$(PYTEST) -m "not slow and not slurm and not mpio"

test-slow: $(VENV)/has-test
	$(PYTEST) -m "slow and not slurm and not mpio"

test-installations: $(VENV)/has-packaging
	.ci/installations

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "hpcmdf needs Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: setup.cfg | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[mpi,$*]"
	@touch $@
