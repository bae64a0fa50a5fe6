PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test test-slow test-oldest test-cuda ptx bench bench-cuda leaderboard entries reproductions

demo: .venv/installed
	$(BIN)/swarmsim demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not slow'

# The manual, with a reference made from the docstrings, in site/. A broken link fails it.
docs: .venv/installed-dev
	$(BIN)/mkdocs build

# Those that would take `make test` past ten minutes on a fresh machine.
test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow

# The tests again, with each dependency at the lower bound that pyproject.toml gives it.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -nE 's/^ *"([A-Za-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-oldest/oldest.txt
	.venv-oldest/bin/python -m pip install -q -c .venv-oldest/oldest.txt -e '.[dev]'
	.venv-oldest/bin/tensorboard --version
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-oldest/kernels .venv-oldest/bin/pytest -q -n 2 --dist worksteal

# These two need a GPU, and a CUDA build of torch. Without one, `make test` uses a stand-in.
test-cuda: .venv-cuda/installed
	SWARMSIM_TEST_GPU=1 .venv-cuda/bin/pytest -q tests/cuda

bench-cuda: .venv-cuda/installed
	XLA_PYTHON_CLIENT_PREALLOCATE=false .venv-cuda/bin/python -m benchmarks.cuda

.venv-cuda/installed: pyproject.toml
	$(PYTHON) -m venv .venv-cuda
	.venv-cuda/bin/python -m pip install -q -e '.[cuda,dev]' 'jax[cuda13]'
	touch $@

# Compiles every task for a GPU, without one. numba-cuda is about 1 GB, so it is kept apart.
ptx:
	$(PYTHON) -m venv .venv-ptx
	.venv-ptx/bin/python -m pip install -q -c constraints.txt 'numba-cuda[cu13]~=0.30.4' \
		filelock gymnasium pillow pydantic PyYAML rich scipy shapely
	.venv-ptx/bin/python -m benchmarks.ptx

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.tracks
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.networks

leaderboard: .venv/installed
	$(BIN)/python -m benchmarks.leaderboard
	$(BIN)/python -m benchmarks.default_ppo
	$(BIN)/python -m benchmarks.default_recipe
	$(BIN)/python -m benchmarks.unaided

# Ours on the open benchmark: 216 training runs. Run it again to go on after an interruption.
entries: .venv/installed
	$(BIN)/python -m benchmarks.entries

reproductions: .venv/installed
	$(BIN)/python -m benchmarks.reproductions.sqrt_law
	$(BIN)/python -m benchmarks.reproductions.low_density
	$(BIN)/python -m benchmarks.reproductions.strombom_map
	$(BIN)/python -m benchmarks.reproductions.kubo
	$(BIN)/python -m benchmarks.reproductions.auletta
	$(BIN)/python -m benchmarks.reproductions.vicsek
	$(BIN)/python -m benchmarks.reproductions.published

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
