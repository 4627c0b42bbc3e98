VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: run test lint bench stress up lock

run: .venv/installed
	$(BIN)/slopewise serve $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev $(foreach peer,mlserver dask-ml models tariffs,.peers/$(peer)/installed)
	$(BIN)/python -m benchmarks $(ARGS)

stress: .venv/installed-dev
	$(BIN)/pytest tests/stress --full -s $(ARGS)
	$(BIN)/python -m benchmarks isolation

up: .env
	docker compose $(if $(PROFILE),--profile $(PROFILE)) up --build --detach $(if $(PROFILE),proxy)

.env:
	umask 077; $(PYTHON) -c 'import secrets; [print(f"{name}={secrets.token_hex(24)}") for name in ("SLOPEWISE_API_KEY", "SLOPEWISE_READ_KEY", "POSTGRES_PASSWORD")]' > $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@

# Each peer has pins that clash with ours, so each gets an environment of its own.
.peers/mlserver/installed: PYTHON = python3.11
.peers/%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv .peers/$*
	.peers/$*/bin/python -m pip install --quiet --no-deps -r $<
	touch $@

COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version $(VERSION) --upgrade --no-header --no-annotate

lock:
	$(COMPILE) --extra postgres -o requirements.txt
	$(COMPILE) --all-extras --group dev --constraint requirements.txt -o requirements-dev.txt
