# Every target works from a fresh clone. ARGS goes to the command: make demo ARGS="--port 9000"

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet \
	--constraint constraints.txt
# Test files run side by side, so each keeps its numerical libraries to one thread.
# tests/conftest.py puts them in order. Bytecode is kept, since the tests start many processes.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto \
	--maxprocesses 8 --dist loadfile --no-loadscope-reorder

.PHONY: demo neural test test-postgres lint

demo: .venv/product-installed
	$(BIN)/isogloss demo $(ARGS)

neural: .venv/neural-installed

# ARGS=--all adds the slow tests.
test: .venv/tests-installed
	$(PYTEST) --quick $(ARGS)

test-postgres: .venv/tests-installed
	$(PYTEST) --database postgresql tests/app $(ARGS)

lint: .venv/tests-installed .venv/neural-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; found = sys.version_info[:2]; sys.exit(not (3, 11) <= found <= (3, 13) and "Isogloss supports Python 3.11 to 3.13, and this is %d.%d. Name another, as in: make demo PYTHON=python3.13\nSee docs/install.md." % found)'
	$(PYTHON) -m venv .venv

.venv/product-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Isogloss into .venv. This takes a minute or two, once."
	$(INSTALL) --editable .
	@touch $@

.venv/tests-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Isogloss and its test tools into .venv. This takes a few minutes, once."
	$(INSTALL) --editable '.[test,postgres,cluster]'
	@touch $@ .venv/product-installed

# On Linux, pip's usual PyTorch brings gigabytes of CUDA, so uv fetches the CPU build first.
# There is no need if PyTorch is installed already, or PIP_FIND_LINKS has a wheel of it.
.venv/neural-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the neural extra into .venv, without CUDA."
	$(INSTALL) --no-deps --no-index torch 2>/dev/null || { $(INSTALL) uv && $(BIN)/uv pip install \
		--python $(BIN)/python --constraint constraints.txt --no-deps --torch-backend cpu torch; }
	$(INSTALL) --editable '.[neural]'
	@touch $@ .venv/product-installed
