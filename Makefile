PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint services stop-services test-services

demo: $(INSTALLED)
	$(BIN)/kgrec demo

test: $(INSTALLED)
	$(BIN)/pytest

services: $(INSTALLED)
	$(BIN)/python -m services start

stop-services: $(INSTALLED)
	$(BIN)/python -m services stop

# The tests start servers of their own, and stop them.
test-services: $(INSTALLED)
	$(BIN)/python -m services install
	$(BIN)/pytest tests/services

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
