from tests.scan.conftest import project, runner  # noqa: F401
