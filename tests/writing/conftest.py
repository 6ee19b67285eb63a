import shutil

import pytest

from pytest_xcb.runner.pool import Runner
from tests.support import contracts
from tests.support.writing import PROJECT


@pytest.fixture(scope="module")
def runner():
    with Runner(jobs=2) as shared:
        yield shared


@pytest.fixture
def project(tmp_path_factory):
    """At the same place for every test, so that they can share the runner's servers."""
    folder = tmp_path_factory.getbasetemp().resolve() / "written"
    yield contracts.write(folder, PROJECT)
    shutil.rmtree(folder)
