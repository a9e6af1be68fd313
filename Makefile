PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PEERS := .venv-peers

.PHONY: demo test test-cluster lint bench chaos check-install install redis

demo: $(INSTALLED) redis ## Send made-up posts through Redis and Ray Serve, and show the results
	$(BIN)/python examples/demo.py

test: lint redis ## Every check that CI runs
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m 'not several_nodes'

test-cluster: $(INSTALLED) redis ## `ray up` on two hosts, and scaling from no GPU workers
	$(BIN)/pytest -m several_nodes

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) redis $(PEERS)/installed ## Time vaxlabel beside its peers
	$(if $(and $(SHORT),$(LONG)),,$(error Name two files of tweets: make bench SHORT=tweets.csv LONG=caves/test.csv))
	$(BIN)/python -m benchmarks.speed $(PEERS)/bin/python $(SHORT) $(LONG)

$(PEERS)/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@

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
