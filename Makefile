# Every target sets up .venv first. It needs only Python 3.11 or newer and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/constraints.txt
SETUP := pyproject.toml envs/constraints.txt

.PHONY: run test test-cluster lint format speed docs

run: $(VENV)/.run  ## Every benchmark at quick size, and the report
	@$(BIN)/optatlas run $(ARGS)

test: $(VENV)/.test  ## The tests; set OPTATLAS_TEST_DATA to include those on public files
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup $(ARGS)

# The executor is kept apart: where it is installed but no Slurm answers, Snakemake starts slowly.
test-cluster: $(VENV)/.test  ## As root, with slurm-wlm and munge: the profile on a one-node Slurm
	$(INSTALL) --no-deps --upgrade --target $(VENV)/slurm \
		snakemake-executor-plugin-slurm snakemake-executor-plugin-slurm-jobstep
	OPTATLAS_SLURM_PLUGIN="$(abspath $(VENV))/slurm" $(BIN)/python -m pytest -m cluster tests/cluster $(ARGS)

lint: $(VENV)/.test  ## Linters, formatters and the type checker
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

format: $(VENV)/.test
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/snakefmt Snakefile workflow

docs: $(VENV)/.test  ## The pages of keys, and the manual as a site in site/
	$(BIN)/python -m manual
	$(BIN)/mkdocs build

speed: $(VENV)/.speed  ## Speed beside peers, into results/speed.md; ARGS names studies
	$(BIN)/python -m speed $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "optatlas needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: $(SETUP) | $(BIN)/python
	@echo "Installing into $(VENV); this takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.test: $(SETUP) | $(BIN)/python
	$(INSTALL) --editable '.[peers,chemistry,dev]'
	@touch $(VENV)/.run $@

$(VENV)/.speed: $(VENV)/.test
	$(INSTALL) --editable '.[exponax,planners,speed]'
	@touch $@
