PYTHON ?= python3
VENV ?= .venv
# For example: make run PIP_ARGS="--extra-index-url https://download.pytorch.org/whl/cpu"
PIP_ARGS ?=
# For example: make run ARGS="--data records.csv --outcomes outcomes.csv"
ARGS ?=

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# One file to a worker, so that its tests share their runs and servers.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

.PHONY: run install test test-slow test-all lint

run: $(INSTALLED)
	$(BIN)/survflow run $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(INSTALLED)
	$(PYTEST) -m slow $(ARGS)

test-all: test test-slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e ".[dev]" $(PIP_ARGS)
	touch $@
