# Each target sets up the virtual environment, then calls one tool.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
# The unit tests without the slow simulations of the gate, the engine's loop, and SNB's routines.
QUICK := tests/unit --ignore tests/unit/test_comparison.py \
	tests/sql/test_loop.py tests/sql/test_replies.py tests/sql/test_reads.py tests/sql/test_inserts.py

# Paths reach the shell through the environment, so spaces and quotes stay as typed.
export DATA PYTHON RUN

.PHONY: help bench prerequisites install load linkbench-load linkbench-run report test test-quick test-oldest lint lock clean

help:
	@echo "make bench            install what is missing, then load and run both benchmarks"
	@echo "make install          create $(VENV) from requirements.lock"
	@echo "make load DATA=PATH   load a Datagen folder or archive; options go in ARGS"
	@echo "make linkbench-load   generate and load a LinkBench graph; options go in ARGS"
	@echo "make linkbench-run    run LinkBench's requests; options go in ARGS"
	@echo "make report [RUN=ID]  write the report of a run, or of the latest, in every format"
	@echo "make test             install what is missing, then run the tests"
	@echo "make test-quick       the tests that take under a minute together"
	@echo "make test-oldest      the same, on the lowest versions that pyproject.toml allows"
	@echo "make lint             ruff, mypy, the import rule and plpgsql_check"
	@echo "make lock             resolve requirements.lock again (needs uv)"

bench:
	@sh configs/prerequisites.sh bench
	@$(MAKE) --no-print-directory install
	$(BIN)/rowhop demo $(ARGS)

prerequisites:
	@sh configs/prerequisites.sh test
	@$(MAKE) --no-print-directory install

install: $(READY)
	@:

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

load: $(READY)
	@test -n "$$DATA" || { echo "Name the data: make load DATA=/path/to/datagen/output" >&2; exit 2; }
	$(BIN)/rowhop snb load "$$DATA" $(ARGS)

linkbench-load: $(READY)
	$(BIN)/rowhop linkbench load $(ARGS)

linkbench-run: $(READY)
	$(BIN)/rowhop linkbench run $(ARGS)

report: $(READY)
	$(BIN)/rowhop report $${RUN:+"$$RUN"} $(ARGS)

test: prerequisites
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-quick: prerequisites
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK) $(ARGS)

test-oldest: prerequisites
	rm -rf $(VENV)/oldest
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' pyproject.toml | \
		$(BIN)/python -m pip install --quiet --target $(VENV)/oldest --requirement /dev/stdin
	PYTHONPATH=$(abspath $(VENV))/oldest $(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK) $(ARGS)

lint: prerequisites
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet tests/sql/test_plpgsql_check.py

lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

clean:
	rm -rf $(VENV) dist
