PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
NODE_EXAMPLE := examples/frameworks/node

.PHONY: demo test lint bytecode node-example

demo: bytecode
	@$(BIN)/python examples/payments/demo.py

test: $(VENV)/.test bytecode
	$(BIN)/python -m pytest -q -n auto --dist loadgroup

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An editable install has none, and under PYTHONDONTWRITEBYTECODE every start would compile anew.
bytecode: $(VENV)/.base
	@$(BIN)/python -m compileall -q tracelint muteval

# Without this, `make test` skips the Node example.
node-example:
	cd $(NODE_EXAMPLE) && npm install --no-audit --no-fund --ignore-scripts

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) ".[$*]"
	@touch $@
