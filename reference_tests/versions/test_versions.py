from itertools import pairwise

import pytest
from versions import compare

ASCENDING = [
    "1.0.0-2",
    "1.0.0-10",
    "1.0.0-Z",
    "1.0.0-a",
    "1.0.0-a.1",
    "1.0.0-a-b",
    "1.0.0",
    "1.9.0",
    "1.10.0",
]


@pytest.mark.parametrize(("earlier", "later"), list(pairwise(ASCENDING)))
def test_versions_are_ordered(earlier, later):
    assert compare(earlier, later) == -1
    assert compare(later, earlier) == 1


def test_build_metadata_is_ignored():
    assert compare("1.0.0+001", "1.0.0+a-b.c") == 0


@pytest.mark.parametrize(
    "text", ["", "1.0", "1.0.0.0", "01.0.0", "1.0.0-", "1.0.0+", "1.0.0-01", "1.0.0-a..b"]
)
def test_other_strings_are_refused(text):
    with pytest.raises(ValueError):
        compare("1.0.0", text)
