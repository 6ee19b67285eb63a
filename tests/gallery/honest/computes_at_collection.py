import pytest
from fee import fee


def outcome(amount):
    try:
        return fee(amount)
    except ValueError:
        return "refused"


CASES = {"rounded": (outcome(159), 15), "debt": (outcome(-1), "refused")}


@pytest.mark.parametrize(("actual", "expected"), CASES.values(), ids=CASES)
def test_value(actual, expected):
    assert actual == expected
