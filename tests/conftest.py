import pytest

from tests.support.network import leave_the_network

# Each of these makes many whole attempts or scans. `make test-slow` runs them.
SLOW_FILES = (
    "agents/test_native_exercise.py",
    "agents/test_real_rejections.py",
    "agents/test_selftest.py",
    "agents/test_service_behaviour.py",
    "authoring/test_freezing.py",
    "authoring/test_lost_work.py",
    "gallery/test_borrowed_answers.py",
    "gallery/test_gallery.py",
    "gallery/test_modes.py",
    "integrations/test_real_agents.py",
    "plugin/test_native_runs.py",
    "plugin/test_refusals.py",
    "plugin/test_role_fixtures.py",
    "plugin/test_signals.py",
    "plugin/test_tutorial.py",
    "plugin/test_workers.py",
    "project/test_applications.py",
    "publish/test_publish.py",
    "qualify/test_attempts.py",
    "qualify/test_resuming.py",
    "runner/test_checkpoints.py",
    "scan/test_spreading.py",
    "scan/test_scan_differential.py",
    "scan/test_scan_scores.py",
    "sessions/test_run_command.py",
    "workspace/test_authors_to_published.py",
    "writing/test_invention.py",
    "writing/test_real_clis.py",
    "writing/test_rounds.py",
)


def pytest_configure(config):
    # A native exercise of the shipped contracts loads this file too, and needs its network.
    if not config.getoption("xcb_execute", False):
        leave_the_network()


def pytest_itemcollected(item):
    if item.path.as_posix().endswith(SLOW_FILES):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """No test touches the user's own state store."""
    monkeypatch.setenv("XCB_STATE", str(tmp_path_factory.mktemp("state")))
