PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
SNAKEFILES := Snakefile workflow

.PHONY: demo install test test-slow lint format docs pins

demo: install
	$(BIN)/snakemake --cores all

install: .venv/installed

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check $(SNAKEFILES)
	$(BIN)/snakemake --lint

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt $(SNAKEFILES)

# Rewrites the files that are generated from the code.
docs: .venv/installed
	$(BIN)/python -m biomm.study.reference --schema > workflow/schemas/config.schema.yaml
	sed '/^| Key | Default/,$$d' config/README.md > config/README.tmp
	$(BIN)/python -m biomm.study.reference >> config/README.tmp
	mv config/README.tmp config/README.md
	$(BIN)/python -m biomm.estimators.reference > docs/api.md

# Needs uv. The conda environment repeats the pins, because Snakemake copies it away from them.
PIN := uv pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate pyproject.toml
pins:
	$(PIN) --upgrade -o envs/requirements.txt
	$(PIN) --upgrade --extra dev -c envs/requirements.txt -o envs/requirements-dev.txt
	printf '# Written by `make pins`.\nchannels:\n  - conda-forge\ndependencies:\n  - python=3.15\n  - pip\n  - pip:\n' > envs/biomm.yaml
	sed 's/^/      - /' envs/requirements.txt >> envs/biomm.yaml

CHECK_VERSION := -c 'import sys; sys.version_info >= (3, 15) or sys.exit("biomm needs Python 3.15, but %s is %s. Run again with PYTHON=python3.15." % (sys.executable, sys.version.split()[0]))'
.venv/installed: envs/requirements.txt pyproject.toml
	@$(BIN)/python $(CHECK_VERSION) 2> /dev/null && test -e $(BIN)/pip || \
		{ $(PYTHON) $(CHECK_VERSION) && $(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install --quiet -r envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: .venv/installed envs/requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r envs/requirements-dev.txt
	touch $@
