# Each target installs what it needs into .venv. It takes Python 3.10 or later and a C++ compiler.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
INSTALLED := .venv/installed

.PHONY: demo test test-slow lint gpu-check board-check

demo: $(INSTALLED)
	$(BIN)/alight demo

test: $(INSTALLED)
	$(PYTEST)

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

# Runs in the GPU machine's own Python, which has PyTorch, and installs nothing.
gpu-check:
	$(PYTHON) -m benchmarks.deform_gpu

# Flashes the built-in models to a real Jetson: make board-check HOST=jetson
board-check: $(INSTALLED)
	ALIGHT_TEST_BOARD="$${HOST:?name the board, as in HOST=jetson}" $(BIN)/pytest -m slow -s tests/deploy/test_hardware.py

$(INSTALLED): pyproject.toml CMakeLists.txt $(wildcard kernels/*.* kernels/cpu/*.* kernels/cpu/isa/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[export,dev]'
	touch $@
