PYTHON ?= python3
TENSORFLOW ?= tensorflow==2.22.*
BIN := .venv/bin
# Each worker takes whole files, since the tests of a file may read one build. The quick unit
# tests come last, and fill the gap.
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: all setup lint test test-unit test-matrix bench

all: setup
	TFOP_BAZEL=$(BIN)/bazel $(BIN)/python configure.py
	$(BIN)/bazel build build_pip_pkg
	bazel-bin/build_pip_pkg artifacts
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps "$$(ls -t artifacts/*.whl | head -n 1)"
	$(BIN)/python -I -c "import tensorflow_zero_out as z, tensorflow_time_two as t; \
	print(z.zero_out([[1, 2], [3, 4]])); print(t.time_two([[1, 2], [3, 4]]))"

setup:
	$(PYTHON) tools/dev/bootstrap.py '$(TENSORFLOW)'

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(BIN)/python tools/dev/testbed.py
	$(PYTEST)

test-unit: setup
	$(BIN)/python -m pytest tests/unit

test-matrix: setup
	$(BIN)/python tools/dev/testbed.py --matrix
	$(PYTEST) -m matrix

bench: setup
	$(BIN)/python tools/dev/bench.py $(BENCH)
