# Each target makes the virtual environment that it needs.
PYTHON ?= python3

.PHONY: demo test lint docs bench

demo: .venv/installed
	.venv/bin/slopewise demo

test: .venv-dev/installed
	.venv-dev/bin/pytest -n 2

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

docs: .venv-dev/installed
	.venv-dev/bin/mkdocs build

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(JOBS)

.venv-dev/installed: GROUPS = --group test --group lint --group docs
.venv-bench/installed: GROUPS = --group peers

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$*/bin/python -m pip install --quiet --editable . $(GROUPS)
	touch $@
