PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint bench chaos check-install install redis

demo: $(INSTALLED) redis ## Send made-up posts through Redis and Ray Serve, and show the results
	$(BIN)/python examples/demo.py

test: lint redis ## Every check that CI runs
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) redis ## make bench POSTS=tweets.csv
	$(BIN)/python benchmarks/stream.py $(or $(POSTS),$(error Name a file of posts: make bench POSTS=tweets.csv))

chaos: $(INSTALLED) redis ## Stream 100,000 posts through faults, and count those lost or doubled
	$(BIN)/python -m benchmarks.chaos

check-install: $(INSTALLED) redis ## Install a wheel and a git checkout in clean environments, and run them
	$(BIN)/python scripts/check_install.py

install: $(INSTALLED) redis

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time takes a few minutes."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

redis: | $(INSTALLED)
	@sh cluster/install-redis.sh .venv/redis
