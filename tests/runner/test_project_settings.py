"""The project's own configuration applies, with the plugins that distribute, measure or report made quiet."""

import pytest
from _pytest.config.findpaths import locate_config

from pytest_xcb.project.configuration import pytest_setting
from pytest_xcb.project.invocation import invocation_for
from tests.runner.suites import NEEDS_PYTEST_9, assert_passes, finish, outcomes, suite_of
from tests.support.contracts import refused, write


def ini(addopts):
    return {"pytest.ini": f"[pytest]\naddopts = {addopts}\n"}


def test_a_demanding_project_runs_whole_and_in_order(either):
    files = {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            addopts = '''-x -n 2 --cov m --cov-fail-under=100 --lf --junitxml out.xml --doctest-modules
                --strict-markers --strict-config --xcb-provider baseline -p no:randomly -ra -vv'''
            filterwarnings = ["error"]
            required_plugins = ["pytest-cov"]
            markers = ["slow"]
            timeout = 100
            xfail_strict = true
        """,
        "m.py": '"""\n>>> 1 + 1\n3\n"""',
    }
    tests = """
        import warnings, pytest
        def test_warns(): warnings.warn("old")
        @pytest.mark.xfail
        def test_strict(): pass
        @pytest.mark.slow
        @pytest.mark.timeout(100)
        def test_marked(): pass
    """
    finished = finish(either, suite_of(tests, files, tests=()))
    found = outcomes(finished.result)
    assert finished.result.tests["m.py::m"].status == "failed"
    assert list(found.items())[1:] == [
        ("test_warns", "exception"),
        ("test_strict", "assertion"),
        ("test_marked", "passed"),
    ]
    assert finished.fork_point == {"fork": "conftests", "cold": "never"}[either.mode]


def test_the_fixtures_and_late_hooks_of_a_conftest_apply(runner):
    conftest = """
        import pytest
        @pytest.fixture
        def given(): return 1
        def pytest_collection_modifyitems(items): items.reverse()
        def pytest_runtest_setup(item):
            if "unwanted" in item.name: pytest.skip()
    """
    tests = "def test_unwanted(): assert False\ndef test_given(given): assert given == 1"
    finished = finish(runner, suite_of(tests, {"conftest.py": conftest}))
    assert list(outcomes(finished.result).items()) == [("test_given", "passed"), ("test_unwanted", "skipped")]


def test_the_options_plugins_and_early_hooks_of_a_conftest_apply_and_see_the_changed_source(runner):
    conftest = """
        import m
        pytest_plugins = ["helpers"]
        def pytest_addoption(parser): parser.addoption("--size", default=m.double(1))
        def pytest_configure(config): config.configured = True
    """
    files = {"conftest.py": conftest, "helpers.py": "import pytest\n@pytest.fixture\ndef helped(): pass"}
    tests = (
        "def test_a(pytestconfig, helped): assert pytestconfig.configured and pytestconfig.option.size == 2"
    )
    suite = suite_of(tests, files, untrusted=True)
    finished = finish(runner, suite)
    assert_passes(finished.result)
    assert finished.fork_point == "conftests"
    changed = finish(runner, suite, overlay={"m.py": b"def double(n): return 0"})
    assert outcomes(changed.result) == {"test_a": "assertion"}


def test_a_plugin_of_the_project_named_in_addopts_is_loaded_in_each_run(runner):
    plugin = "import m, pytest\n@pytest.fixture\ndef doubled(): return m.double(1)"
    suite = suite_of("def test_a(doubled): assert doubled == 2", {"own.py": plugin, **ini("-p own")})
    assert_passes(finish(runner, suite).result)
    changed = finish(runner, suite, overlay={"m.py": b"def double(n): return 0"})
    assert outcomes(changed.result) == {"test_a": "assertion"}


def test_a_project_may_use_the_hooks_and_fixtures_of_plugins_that_are_quiet(runner):
    conftest = "def pytest_xcb_providers(config): pass\ndef pytest_configure_node(node): pass"
    tests = """
        import pytest
        def test_serial(worker_id): assert worker_id == "master"
        @pytest.mark.xcb("name")
        def test_nested(xcb_qualify): assert xcb_qualify()
    """
    result = finish(runner, suite_of(tests, {"conftest.py": conftest})).result
    assert outcomes(result) == {"test_serial": "passed", "test_nested": "skipped"}


def test_a_broken_conftest_is_named(runner):
    result = finish(runner, suite_of("def test_a(): pass", {"conftest.py": "import nowhere"})).result
    assert (result.ending, result.culprit) == ("collection_failed", "conftest.py")
    assert "nowhere" in result.error


def test_an_option_that_pytest_refuses_is_shown(cold):
    result = finish(cold, suite_of("def test_a(): pass", ini("--no-such-option"))).result
    assert result.ending == "collection_failed"
    assert "--no-such-option" in result.error


@pytest.mark.parametrize(
    ("addopts", "untrusted", "ran"),
    [
        ("-n auto --dist loadfile --maxschedchunk=1 --no-loadscope-reorder", False, "ab"),
        ("--cov --cov=m --cov-report term --cov-branch --cov-fail-under 100", False, "ab"),
        ("--pdb --sw --co --maxfail 1 --basetemp /nowhere --log-file /nowhere/log", False, "ab"),
        ("--xcb-execute --xcb-contract a --import-mode=importlib", False, "ab"),
        ("-k _b", False, "b"),
        ("-k _b -m slow --deselect test_m.py::test_b", True, "ab"),
    ],
)
def test_options_cannot_distribute_or_stop_a_run_or_hide_a_candidates_tests(runner, addopts, untrusted, ran):
    tests = "def test_a(tmp_path): assert False\ndef test_b(worker_id): assert worker_id == 'master'"
    result = finish(runner, suite_of(tests, ini(addopts), untrusted=untrusted)).result
    expected = {"test_a": "assertion", "test_b": "passed"}
    assert outcomes(result) == {name: found for name, found in expected.items() if name[-1] in ran}


@pytest.mark.parametrize(
    ("strict", "found"), [(False, ["passed", "assertion"]), (True, ["assertion", "passed"])]
)
def test_reruns_and_timeouts_apply_as_in_plain_pytest_but_not_to_a_contract(runner, strict, found):
    tests = """
        import time, pytest
        tries = []
        @pytest.mark.flaky(reruns=1)
        def test_second_try():
            tries.append(1)
            assert len(tries) == 2
        @pytest.mark.timeout(0.05)
        def test_waits(): time.sleep(0.5)
    """
    result = finish(runner, suite_of(tests, ini("--strict-markers"), strict=strict)).result
    assert list(outcomes(result).values()) == found


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        pytest.param({"pytest.toml": "[pytest]\npython_files = ['a.py']"}, "a.py", marks=NEEDS_PYTEST_9),
        ({"pytest.ini": ""}, None),
        pytest.param(
            {"pyproject.toml": "[tool.pytest]\npython_files = ['a.py']"}, "a.py", marks=NEEDS_PYTEST_9
        ),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, None),
        ({"pyproject.toml": "[tool.pytest]"}, "last.py"),
        ({"tox.ini": "[pytest]"}, None),
        ({"tox.ini": "[tox]"}, "last.py"),
    ],
)
def test_runs_and_contracts_read_the_file_that_pytest_reads(tmp_path, first, expected):
    files = first | {"setup.cfg": "[tool:pytest]\npython_files = last.py"}
    write(tmp_path, files)
    assert ("python_files" in locate_config(tmp_path, [tmp_path])[2]) == bool(expected)
    assert pytest_setting(tmp_path, "python_files") == ([expected] if expected else [])
    chosen = invocation_for({name: text.encode() for name, text in files.items()}, []).config
    assert tmp_path / chosen == locate_config(tmp_path, [tmp_path])[1]


@pytest.mark.parametrize(
    "files",
    [{"pyproject.toml": "[tool"}, {"pyproject.toml": "tool = 1"}, {"tox.ini": "no section"}],
)
def test_a_configuration_that_cannot_be_read_is_refused_by_name(files):
    with refused("PYTEST_CONFIG_INVALID", *files):
        suite_of("", files)
