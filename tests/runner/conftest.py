import pytest

from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import RunLimits

LIMITS = RunLimits(memory_mb=256)


@pytest.fixture(scope="module")
def runner():
    with Runner(jobs=2, limits=LIMITS) as running:
        yield running


@pytest.fixture(scope="module")
def cold():
    with Runner(mode="cold", jobs=2, limits=LIMITS) as running:
        yield running


@pytest.fixture(params=["runner", "cold"], ids=["fork", "cold"])
def either(request):
    return request.getfixturevalue(request.param)
