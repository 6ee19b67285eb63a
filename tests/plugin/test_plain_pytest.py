"""pytest with no xcb option."""

import json

from tests.support import contracts
from tests.support.projects import Project, second_contract

PASSING = {"tests/test_own.py": "def test_own(): pass\n"}
SPY = """
import json, os, sys

started = []
sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork") and started.append(event))

def pytest_unconfigure():
    with open(os.environ["SPY"], "w") as file:
        json.dump({"modules": sorted(sys.modules), "started": started}, file)
"""
AS_WINDOWS = """
import sys

def pytest_addoption():
    sys.platform = "win32"
    sys.modules.update(fcntl=None, resource=None)
"""
DECLARATIONS = {".pytest_internals", "", ".project", ".project.catalog", ".plugin", ".vendors"} | {
    f".plugin.{name}" for name in ("fixtures", "hookspecs", "options")
}


def spy_on(project, *arguments):
    project.write({"conftest.py": SPY})
    notes = project.path.parent / "spy.json"
    run = project.pytest(*arguments, env={"SPY": str(notes)})
    assert run.status == 0
    seen = json.loads(notes.read_text())
    ours = {name.removeprefix("pytest_xcb") for name in seen["modules"] if name.startswith("pytest_xcb")}
    return run, ours, seen


def test_without_contracts_it_prints_writes_starts_and_loads_nothing(tmp_path):
    project = Project(tmp_path, PASSING | {"conftest.py": SPY, "contracts/Token.sol": ""}, frozen=())
    before = contracts.contents(project.path)
    run, ours, seen = spy_on(project, "-q", "-pno:cacheprovider")
    assert "xcb" not in run.output
    assert ours == DECLARATIONS
    assert not {"msgspec", "jsonschema", "psutil", "coverage", "sqlite3"} & set(seen["modules"])
    assert seen["started"] == []
    assert [
        name for name in contracts.contents(project.path).keys() - before if "__pycache__" not in name
    ] == []
    assert not (tmp_path / "state").exists()


def test_running_named_tests_beside_contracts_loads_no_engine(project):
    project.write(PASSING)
    run, ours, seen = spy_on(project, "tests")
    assert "1 passed" in run.output
    assert ours == DECLARATIONS | {
        ".plugin.activation",
        ".plugin.collection",
        ".plugin.errors",
        ".plugin.items",
    }
    assert "msgspec" not in seen["modules"]


def test_each_contract_is_checked_and_demonstrated_without_a_provider_or_a_report(project):
    own = """
        import signal, threading, psutil

        def test_nothing_of_the_demonstration_is_left():
            assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
            assert (threading.active_count(), psutil.Process().children()) == (1, [])
    """
    project.write({"tests/test_own.py": own})
    run, ours, _ = spy_on(project, "-v")
    assert "contracts/fees/contract.toml::lock PASSED" in run.output
    assert "contracts/fees/contract.toml::demonstration PASSED" in run.output
    assert "3 passed" in run.output
    assert run.folder is None
    assert not {".providers.native", ".providers.baseline", ".exercise.pipeline"} & ours


def test_reference_tests_faults_and_runs_are_not_collected_whatever_testpaths_says(project):
    failing = "def test_never(): assert False\n"
    project.write(
        PASSING
        | {"reports/old/receipts/000001-planned.json": "", "reports/old/test_written.py": failing}
        | {"faults/fees/open/test_like.py": failing}
        | {"elsewhere/receipts/000001-planned.json": "", "elsewhere/test_written.py": failing}
    )
    items = ["contracts/fees/contract.toml::lock", "contracts/fees/contract.toml::demonstration"]
    assert project.collected() == [*items, "tests/test_own.py::test_own"]
    project.write({"contracts/test_of_another_tool.py": failing})
    assert project.collected("-o", "testpaths=tests") == ["tests/test_own.py::test_own", *items]
    assert project.collected("-o", "addopts=tests") == ["tests/test_own.py::test_own", *items]
    assert project.collected("-o", "testpaths=tests", "-o", "xcb_collect=false") == [
        "tests/test_own.py::test_own"
    ]
    assert project.collected("-o", "testpaths=tests", "--ignore=contracts") == ["tests/test_own.py::test_own"]
    assert project.collected(cwd="tests") == ["tests/test_own.py::test_own"]
    assert project.collected(plugins=("no:xcb",), env={"PYTEST_ADDOPTS": "tests"}) == [
        "tests/test_own.py::test_own"
    ]


def test_the_users_own_tests_beside_a_contracts_folders_are_collected(project):
    own = [
        "faults/test_a.py",
        "reference_tests/spec/test_b.py",
        "reference_tests/test_c.py",
        "reports/test_d.py",
    ]
    project.write(dict.fromkeys(own, "def test_it(): ...\n"))
    assert project.collected("-o", "xcb_collect=false") == [f"{file}::test_it" for file in own]


def test_a_stale_lock_and_an_undemonstrated_fault_fail_their_own_items(tmp_path):
    unseen = {"faults/tolls/unseen.patch": contracts.patch("> 100", "> 150")}
    project = Project(tmp_path, PASSING | second_contract() | unseen, frozen=("fees", "tolls"))
    project.write({"contracts/fees/requirements.md": "Something else.\n"})
    run = project.xdist("-n1")
    run.require_refusal(1, "FAULT_NOT_DEMONSTRATED", "unseen: missed", "contracts/fees/requirements.md")
    assert "3 failed, 2 passed" in run.output


def test_windows_gets_the_pointer_to_wsl_and_can_run_its_own_tests(project):
    """Simulated: the platform's name is changed, and the modules that Windows lacks are taken away."""
    project.write(PASSING | {"conftest.py": AS_WINDOWS})
    run = project.pytest()
    run.require_refusal(1, "PLATFORM_UNSUPPORTED", "WSL")
    assert "2 failed, 1 passed" in run.output
    project.pytest("--xcb-provider=baseline").require_refusal(4, "PLATFORM_UNSUPPORTED", "WSL")
    project.pytest("--xcb-mutate=contracts").require_refusal(4, "PLATFORM_UNSUPPORTED", "WSL")
