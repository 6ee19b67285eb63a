"""Limits on what a contract may hold, far above real use. docs/contracts.md states them."""

MIB = 1024 * 1024

TEXT_BYTES = 4 * MIB
"""For each source, fault, `requirements.md` and `contract.toml`."""
SOURCES = 500
FAULTS = 20_000
LOCKED_BYTES = 256 * MIB
"""For all the files of one contract together."""
STAGED_FILES = 100_000
STAGED_BYTES = 1024 * MIB
