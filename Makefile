PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo up install test lint pytest bench lock

demo: $(INSTALLED)
	@exec $(BIN)/coverslip up --demo $(ARGS)

up: $(INSTALLED)
	@exec $(BIN)/coverslip up $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

# torch's own builds and their GPU libraries differ by machine, so pyproject.toml alone pins it.
lock: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(torch|triton|nvidia-|cuda-)' > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt package-lock.json
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Coverslip needs Python 3.11 or newer.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train,dev]'
	$(BIN)/python -m compileall -q analysis webapp
	$(BIN)/coverslip warm-up
	touch $@
