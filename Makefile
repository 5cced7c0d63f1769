# Every target works from a fresh clone. ARGS goes to the command: make demo ARGS="--port 9000"

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
EVERYTHING := .[test,neural,postgres,cluster]
# Test files run side by side, so each keeps its numerical libraries to one thread.
# tests/conftest.py puts them in order. Bytecode is kept, since the tests start many processes.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto \
	--maxprocesses 8 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-postgres lint

demo: .venv/product-installed
	$(BIN)/isogloss demo $(ARGS)

test: .venv/tests-installed
	$(PYTEST) $(ARGS)

test-postgres: .venv/tests-installed
	$(PYTEST) --database postgresql tests/app $(ARGS)

lint: .venv/tests-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Isogloss needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/product-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Isogloss into .venv. This takes a minute or two, once."
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/tests-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Isogloss, its extras and its test tools into .venv."
	$(INSTALL) --quiet --editable '$(EVERYTHING)'
	@touch $@ .venv/product-installed
