"""Where a project keeps its contracts. Every pytest run imports this, so it stays cheap."""

import os
from pathlib import Path

CONTRACTS = "contracts"
FAULTS = "faults"
REFERENCE_TESTS = "reference_tests"
REPORT_JSON = "report.json"
REPORTS = "reports"
SETTINGS = "contract.toml"
REQUIREMENTS = "requirements.md"
LOCK = "contract.lock"
OPEN = "open"
LOST = "lost"
JOURNAL = ".xcb-journal"
"""Exists while a command writes into the project, and after one that was killed doing so."""

PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", ".git")


def contract_names(project: Path) -> list[str]:
    try:
        names = os.listdir(project / CONTRACTS)
    except OSError:
        return []
    return sorted(name for name in names if is_contract(project / CONTRACTS / name))


def is_contract(folder: Path) -> bool:
    # A lock alone counts, so that a contract whose settings are gone fails and does not vanish.
    return os.path.lexists(folder / SETTINGS) or os.path.lexists(folder / LOCK)


def find_project(start: Path) -> Path:
    """The nearest folder, from `start` upwards, with contracts or a project's marker; else `start`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if folder.parent.name == CONTRACTS and is_contract(folder):
            return folder.parent.parent
        if contract_names(folder) or any(os.path.lexists(folder / name) for name in PROJECT_MARKERS):
            return folder
    return start
