# Everything, MPI included, is installed into $(VENV), under the Python of .python-version.
# For another Python, name it: make demo PYTHON=python3.15
VENV ?= .venv
RANKS ?= 3
TEST_JOBS ?= 2

# The tests start many processes, each of which would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

RUN := PATH="$(abspath $(VENV))/bin:$$PATH"
PYTEST := $(RUN) pytest --numprocesses $(TEST_JOBS) --dist worksteal

.PHONY: demo test test-slow test-installations lint docs always

demo: $(VENV)/has-mpi
	$(RUN) mpiexec -n $(RANKS) hpcmdf demo -o runs/demo

test: $(VENV)/has-test
	$(PYTEST) -m "not slow and not slurm and not mpio"

test-slow: $(VENV)/has-test
	$(PYTEST) -m "slow and not slurm and not mpio"

test-installations: $(VENV)/has-packaging
	$(RUN) .ci/installations

lint: $(VENV)/has-lint
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports
	$(RUN) .ci/import-circles

docs: $(VENV)/has-docs
	$(RUN) sphinx-build --fail-on-warning --fresh-env --quiet docs build/manual
	@echo "The manual is build/manual/index.html"

$(VENV)/has-%: setup.cfg $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable ".[mpi,$*]"
	@touch $@

$(VENV)/pyvenv.cfg: always
	@.ci/make-venv "$(VENV)" "$(PYTHON)"
