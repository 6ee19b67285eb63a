"""The quick part of `make soak`."""

import pytest

from tests.soak.features import FEATURES
from tests.soak.projects import generate, wrong_verdicts

QUICK = ["cancelling", "xfail and skip", "own option", "session hook", "varying id"]
OTHERS = [name for name in FEATURES if name not in QUICK]


@pytest.mark.parametrize(
    "names", [QUICK, *(pytest.param(OTHERS[n::7], marks=pytest.mark.slow) for n in range(7))], ids=", ".join
)
def test_plain_pytest_agrees_with_every_verdict(tmp_path, names):
    count, wrong = wrong_verdicts(generate(tmp_path / "project", 1, names))
    assert wrong == []
    assert count >= 3 * len(names)
