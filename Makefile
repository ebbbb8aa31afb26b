PYTHON ?= python3
BIN := .venv/bin
NODE_EXAMPLE := examples/frameworks/node

.PHONY: demo test lint node-example

demo: .venv/.base
	@$(BIN)/python examples/payments/demo.py

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without this, `make test` skips the Node example.
node-example:
	cd $(NODE_EXAMPLE) && npm install --no-audit --no-fund --ignore-scripts

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
