PYTHON ?= python3
# A pip requirement, for another TensorFlow than that of requirements.lock.
TENSORFLOW ?=
# One part of the matrix or of the benchmark. Without it, all parts run.
PART ?=
MATRIX_PARTS := bazels platforms releases shipping tools
BIN := .venv/bin
# Each worker takes whole files, since the tests of a file may read one build. The quick unit
# tests come last, and fill the gap.
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: all setup lock sandbox lint test test-unit test-matrix test-nightly bench

all: setup
	TFOP_BAZEL=$(BIN)/bazel $(BIN)/python configure.py
	$(BIN)/bazel build build_pip_pkg
	bazel-bin/build_pip_pkg artifacts
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps "$$(ls -t artifacts/*.whl | head -n 1)"
	$(BIN)/python -I -c "import tensorflow_zero_out as z, tensorflow_time_two as t; \
	print(z.zero_out([[1, 2], [3, 4]])); print(t.time_two([[1, 2], [3, 4]]))"

setup:
	$(PYTHON) tools/dev/bootstrap.py '$(TENSORFLOW)'

# It does not depend on `setup`, which fails if the lock names a version that is gone.
lock:
	test -x $(BIN)/tfop || $(MAKE) setup
	$(BIN)/python tools/dev/lock_python.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# It fails within seconds on a machine that forbids the sandbox which some tests need.
sandbox: setup
	$(BIN)/python tools/dev/build_farm.py

test: sandbox lint
	$(BIN)/python tools/dev/testbed.py
	$(PYTEST)

test-unit:
	$(PYTHON) tools/dev/bootstrap.py --tools-only
	$(PYTEST) tests/unit

test-matrix: sandbox
	$(if $(filter-out $(MATRIX_PARTS),$(PART))$(word 2,$(PART)),$(error PART must be one of: $(MATRIX_PARTS)))
	$(BIN)/python tools/dev/testbed.py --matrix
	$(PYTEST) -m 'matrix and not nightly$(if $(PART), and $(PART))'

test-nightly: setup
	$(PYTEST) -m nightly

bench: setup
	$(BIN)/python tools/dev/bench.py $(PART) $(BENCH)
