"""`xcb init --example`: a small contract to learn from."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from pytest_xcb.authoring.drafting import Draft, ignore_runs, require_free
from pytest_xcb.authoring.freeze import freeze
from pytest_xcb.authoring.selection import FaultSelection
from pytest_xcb.authoring.writing import write_files
from pytest_xcb.contracts.lock import load_locked, lock_path
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.source.patches import unified_diff

_SETTINGS = """\
# The code under contract, relative to `root`. That is this folder, unless `root = "../.."` makes it
# the project.
sources = ["clamp.py"]

# The share of the faults that a candidate must catch to qualify.
min_detection = 1.0

# The deadline of each of a model's roles.
timeout_ms = 120000
"""
_REQUIREMENTS = """\
# clamp

`clamp(value, low, high)` in the module `clamp` keeps a number within a range.

- A value from `low` to `high`, both included, is returned as it is.
- A value below `low` gives `low`, and one above `high` gives `high`.
- `low` may equal `high`. If it is greater, `ValueError` is raised.
"""
_SOURCE = '''\
def clamp(value: int, low: int, high: int) -> int:
    """Return the number from `low` to `high` that is nearest to `value`."""
    if low > high:
        raise ValueError("low must not be greater than high")
    return max(low, min(value, high))
'''
_TESTS = """\
import pytest
from clamp import clamp


@pytest.mark.parametrize(("value", "expected"), [(0, 1), (1, 1), (3, 3), (5, 5), (6, 5)])
def test_a_value_is_kept_within_the_range(value, expected):
    assert clamp(value, 1, 5) == expected


def test_a_range_may_be_one_number():
    assert clamp(9, 2, 2) == 2


def test_a_reversed_range_is_refused():
    with pytest.raises(ValueError):
        clamp(3, 5, 1)
"""
_FAULTS = {
    "no-upper-limit": ("min(value, high)", "value"),
    "refuses-equal-limits": ("low > high", "low >= high"),
}


def init_example(project: Path, name: str, select: Callable[[Path, str], FaultSelection]) -> Draft:
    require_free(project, name)
    files = {path: text.encode() for path, text in example_files(name).items()} | ignore_runs(project)
    if taken := [path for path in files if os.path.lexists(project / path)]:
        raise codes.CONTRACT_EXISTS.error(*taken)
    # Frozen elsewhere, so that the project gets the files and their lock in one transaction.
    with tempfile.TemporaryDirectory(prefix="xcb-example-") as folder:
        scratch = Path(folder).resolve()
        write_files(scratch, files)
        freeze(select(scratch, name))
        files[lock_path(name)] = (scratch / lock_path(name)).read_bytes()
    write_files(project, files)
    return Draft(load_locked(project, name), list(files))


def example_files(name: str) -> dict[str, str]:
    folder = f"{catalog.CONTRACTS}/{name}"
    files = {
        f"{folder}/{catalog.SETTINGS}": _SETTINGS,
        f"{folder}/{catalog.REQUIREMENTS}": _REQUIREMENTS,
        f"{folder}/clamp.py": _SOURCE,
        f"{catalog.REFERENCE_TESTS}/{name}/test_clamp.py": _TESTS,
    }
    for fault, (old, new) in _FAULTS.items():
        patch = unified_diff("clamp.py", _SOURCE, _SOURCE.replace(old, new))
        files[f"{catalog.FAULTS}/{name}/{fault}.patch"] = patch
    return files
