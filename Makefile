PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
INSTALLED := $(HOME)/.local/share/verdictd

# `venv` keeps the Python that an environment has, so another one is removed first. Other files in the folder stay.
define environment
@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Python 3.15+ is needed. Try PYTHON=python3.15.")'
@[ "$$("$(1)/bin/python" -V 2>&1)" = "$$($(PYTHON) -V)" ] || rm -rf "$(1)/bin" "$(1)/lib"
$(PYTHON) -m venv "$(1)"
endef

.PHONY: install demo test test-slow test-agents soak kills lint bench bench-gate

demo: $(READY)
	@$(BIN)/verdictd demo

# For this user only. ~/.local/bin has to be on PATH.
install:
	$(call environment,$(INSTALLED))
	"$(INSTALLED)/bin/python" -m pip install --quiet --disable-pip-version-check --constraint constraints.txt .
	mkdir -p "$(HOME)/.local/bin"
	ln -sf "$(INSTALLED)/bin/verdictd" "$(HOME)/.local/bin/verdictd"

test: $(READY)
	$(BIN)/pytest -q -n 3

test-slow: $(READY)
	$(BIN)/pytest -q -m 'slow and not agents'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry protocol actors daemon

test-agents: $(READY)
	tests/agents/install
	$(BIN)/pytest -q -m agents

soak: $(READY)
	$(BIN)/python -m tests.simulation.soak

kills: $(READY)
	$(BIN)/python -m tests.faults.kills

bench-gate: $(READY)
	$(BIN)/python -m benchmarks.gate

bench: $(READY)
	$(BIN)/python -m benchmarks $(SECTIONS)

$(READY): pyproject.toml constraints.txt
	$(call environment,.venv)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@
