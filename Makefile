PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm calibration lint models

# The stamps make each install happen once, and again when the dependencies change.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

demo: .venv/installed
	$(BIN)/irtfish fit data/lsat7.csv --out results/demo --overwrite

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

models: .venv/installed
	$(BIN)/irtfish setup

test: lint models
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal --quiet

test-slurm: .venv/installed-test
	$(BIN)/irtfish setup --model fishburn1 --model pcm --model grm
	tests/slurm.sh $(BIN)/pytest -m slurm --quiet tests/batch

calibration: models
	$(BIN)/python benchmarks/studies/calibration.py
