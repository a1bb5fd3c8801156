# Every target sets up .venv first. PYTHON=/path/to/python chooses the interpreter for a new one.
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile
BENCH ?= $(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py 2>/dev/null)))

export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

.PHONY: help install demo test lint conformance bench check-install
.NOTPARALLEL:

help:
	@echo "make demo           analyse a bundled problem and write runs/demo/report.html"
	@echo "make test           ruff, mypy and the tests"
	@echo "make install        only set up .venv"
	@echo "make conformance    the long tests: test suites, published problems, kills"
	@echo "make bench          the benchmarks; BENCH=scheduling picks one"
	@echo "make check-install  install a wheel and a git URL elsewhere, and run the main job"

install: .venv/installed

demo: .venv/installed
	$(BIN)/odebayes analyze zirconium-hmgu --out runs/demo

test: lint
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

conformance: .venv/installed-dev
	$(PYTEST) -m slow

bench: .venv/installed-dev
	@failed=; for name in $(BENCH); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || failed="$$failed $$name"; \
	done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

check-install: .venv/installed-dev
	sh tools/check-install.sh

.venv/installed: pyproject.toml constraints.txt
	@sh tools/install.sh .venv --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	@sh tools/install.sh .venv --editable '.[dev]'
	@touch $@ .venv/installed
