# Each target installs what it needs into .venv. It takes Python 3.10 or later and a C++ compiler.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-slow lint gpu-check

demo: $(INSTALLED)
	$(BIN)/alight demo

test: $(INSTALLED)
	$(BIN)/pytest

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

# Runs in the GPU machine's own Python, which has PyTorch, and installs nothing.
gpu-check:
	$(PYTHON) -m benchmarks.deform_gpu

$(INSTALLED): pyproject.toml CMakeLists.txt $(wildcard kernels/*.h kernels/cpu/*.* kernels/cpu/isa/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[export,dev]'
	touch $@
