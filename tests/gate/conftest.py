import pytest

from tests.scan.conftest import project, runner  # noqa: F401
from tests.support.changes import BASE
from tests.support.contracts import commit


@pytest.fixture
def base(project):  # noqa: F811
    return commit(project, "Base", BASE)
