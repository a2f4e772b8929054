PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST = $(VENV)/lowest
TORCH = $(VENV)/torch
# The tests already fill the cores, on which BLAS's idle threads would spin.
test test-bounds test-lowest: export OPENBLAS_NUM_THREADS = 1
PYTEST_OPTIONS = -q -n 2 --dist loadgroup
KERNEL_TESTS = tests/chain tests/features tests/extraction tests/taggers tests/solvers/test_objectives.py \
	tests/interop/test_crfsuite_api.py
CORE_TESTS = tests/kernels tests/saved tests/classifiers tests/features tests/taggers/test_crf.py tests/cli/test_tagging.py

.PHONY: demo test test-bounds test-lowest test-torch lint

demo: $(VENV)/.installed
	@$(BIN)/loglinear demo

test: $(VENV)/.installed-test
	$(BIN)/pytest $(PYTEST_OPTIONS)

test-bounds: $(VENV)/.installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(PYTEST_OPTIONS) $(KERNEL_TESTS)

# Its own compile cache keeps one version of Numba from overwriting the other's.
test-lowest: $(LOWEST)/.pinned
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/cache $(LOWEST)/bin/pytest $(PYTEST_OPTIONS) $(CORE_TESTS)

# PyTorch is large, and transformers needs tokenizers before 1.0, so this also tests `Pretrained` with that interface.
test-torch: $(TORCH)/.pinned
	$(TORCH)/bin/pytest -q tests/torch tests/pretrained

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@

$(LOWEST)/.pinned: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install -q --no-compile -r $(LOWEST)/pins.txt -e ".[test-core]"
	@touch $@

$(TORCH)/.pinned: pyproject.toml
	$(PYTHON) -m venv $(TORCH)
	$(TORCH)/bin/python -m pip install -q --no-compile torch==2.13.0 -e ".[test-torch]"
	@touch $@
