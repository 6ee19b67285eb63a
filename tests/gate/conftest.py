import shutil

import pytest

from pytest_xcb.runner.pool import Runner
from tests.support.changes import BASE
from tests.support.contracts import commit


@pytest.fixture(scope="package")
def runner():
    with Runner(jobs=2) as shared:
        yield shared


@pytest.fixture
def project(tmp_path_factory):
    """Empty, and at the same place for every test, so that they can share the runner's servers."""
    folder = tmp_path_factory.getbasetemp().resolve() / "scanned"
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def base(project):
    return commit(project, "Base", BASE)
