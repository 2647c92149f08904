PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt
MEASURES = slots scale memory workloads chords replay dead_letters schedules amqp streams pages cli report_memory

.PHONY: run test lint migration openapi requirements bench bench-alone chaos up down demo

run: $(VENV)/.run ## Start everything, embedded
	@$(BIN)/taskhub dev $(ARGS)

test: $(VENV)/.test ## Run the tests
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: $(VENV)/.test ## Check style, types, imports and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

chaos: $(VENV)/.test ## Inject faults under load, then check the promises
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(VENV)/.test ## Measure taskhub beside its peers
	$(BIN)/python -m benchmarks $(ARGS)

bench-alone: $(VENV)/.test ## Measure taskhub by itself; ARGS names some of the measures
	@for name in $(or $(ARGS),$(MEASURES)); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit; done

up: ## Start the Docker Compose deployment
	$(PYTHON) deploy/generate_env.py
	docker compose up --build --detach --wait $(ARGS)

down: ## Stop it, keeping its data
	docker compose --profile "*" down

demo: ## Walk through the features, against a running instance
	$(PYTHON) deploy/demo.py $(ARGS)

migration: ## Write the one initial migration anew
	rm -f taskhub/migrations/0001_initial.py
	$(BIN)/python manage.py makemigrations taskhub --no-header --verbosity 0 --settings tests.settings
	$(BIN)/ruff check --quiet --fix-only taskhub/migrations
	$(BIN)/ruff format --quiet taskhub/migrations

openapi: ## Write api/openapi.yaml anew
	$(BIN)/python manage.py openapi

requirements: ## Pin the dependencies anew
	$(BIN)/uv pip compile pyproject.toml --extra mysql --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# requirements.txt is only a constraint here, so mysqlclient, which needs a compiler, is left out.
$(VENV)/.run: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing taskhub into $(VENV) ..."
	@$(PIP) --editable .
	@touch $@

$(VENV)/.test: pyproject.toml requirements.txt | $(BIN)/python
	$(PIP) --editable ".[test,lint,postgres,redis]"
	@$(PIP) mysqlclient >/dev/null 2>&1 || echo "mysqlclient did not build, so the MySQL tests will be skipped."
	@touch $@
