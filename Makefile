# Each target sets up what it needs in .venv, at the versions in constraints.txt.

PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
PYTEST_ARGS ?= -n auto --maxprocesses 4 --dist worksteal

OLDEST ?= python3.11
NEWEST ?= python3.14
QUICK := $(addprefix tests/,compatibility disguise mutants runner source verdict) tests/plugin/test_manual.py

BIN := .venv/bin
PINS := pyproject.toml constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
VM_STATE := $(CURDIR)/.venv/share/vm
STRYKER := .venv/share/stryker
NEWEST_CLIS := .venv/share/newest-clis

.PHONY: test-vm demo setup test test-quick test-matrix test-gallery test-slow soak test-thorough test-newest-clis newest-clis lint format docs

demo: .venv/.runtime
	$(BIN)/pytest --xcb-provider baseline --xcb-contract encode16

setup: .venv/.test .venv/.lint

# The tests of the Stryker and SARIF exports need the published schemas, and are skipped where there is no npm.
test: .venv/.test $(if $(shell command -v npm),$(STRYKER)/.installed)
	$(BIN)/pytest -m 'not slow' $(PYTEST_ARGS)

test-quick: .venv/.test
	$(BIN)/pytest -m 'not slow' $(QUICK) $(PYTEST_ARGS)

# Usage: make test-matrix OLDEST=python3.11 NEWEST=python3.14
test-matrix:
	.ci/matrix $(OLDEST) $(NEWEST)

test-slow: .venv/.test
	$(BIN)/pytest -m slow $(PYTEST_ARGS)

# Fuzzes the parsers with 50 times the examples, kills each writing command at every one of its writes,
# and tries the cache on every kind of edit.
test-thorough: .venv/.test
	XCB_TEST_THOROUGH=1 $(BIN)/pytest tests/fuzz tests/transaction tests/cache $(PYTEST_ARGS)

# The tests that drive the vendors' CLIs, on the newest ones that npm has in place of the pinned ones.
test-newest-clis: .venv/.test newest-clis
	XCB_TEST_CLIS=$(CURDIR)/$(NEWEST_CLIS)/node_modules/.bin $(BIN)/pytest tests/agents tests/sessions $(PYTEST_ARGS)

newest-clis: | $(BIN)/pip
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix $(NEWEST_CLIS) \
		@openai/codex@latest @anthropic-ai/claude-code@latest

# Builds a guest from Debian's packages, once, and boots it under software emulation.
test-vm: .venv/.test
	@for program in qemu-system-$$(uname -m) mmdebstrap tar2sqfs; do command -v $$program >/dev/null || \
		{ echo "Skipped: $$program is not installed (qemu-system, mmdebstrap, squashfs-tools-ng)."; exit; }; done; \
	{ test $(VM_STATE)/vm/qemu.json -nt pytest_xcb/workspace/vm/qemu_boot.sh || \
		$(BIN)/xcb --state $(VM_STATE) vm prepare qemu --emulate --pip six; } && \
	XCB_TEST_VM=$(VM_STATE) $(BIN)/pytest tests/workspace/vm/test_guest.py

# It loads the machine on purpose, so it runs alone.
test-gallery: .venv/.test
	$(BIN)/pytest tests/gallery/matrix.py

soak: .venv/.test
	$(BIN)/python -m tests.soak

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: .venv/.runtime
	$(BIN)/python scripts/diagnostics_page.py

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or later is needed: run make PYTHON=/path/to/python)) -m venv .venv

.venv/.runtime: $(PINS) | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: $(PINS) | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	@touch $@ .venv/.runtime

$(STRYKER)/.installed: Makefile | $(BIN)/pip
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix $(STRYKER) \
		mutation-testing-report-schema@3.9.0 @microsoft/jest-sarif@1.0.0-beta.0
	@touch $@

.NOTPARALLEL:
