"""The ways in which pytest in a forked child can differ from pytest on its own."""

import inspect
import shlex
import sys
import tempfile
from dataclasses import replace

import iniconfig
import psutil
import pytest

from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from tests.runner.suites import SOURCE, assert_passes, finish, outcomes, suite_of
from tests.support.contracts import write

DOUBLES = "from m import double\ndef test_double(): assert double(3) == 6"
WHO = """
    import os, threading
    def test_who(record_property):
        record_property("hash", hash("text"))
        record_property("server", id(os))
        assert threading.active_count() == 1
"""


def descendants():
    return set(psutil.Process().children(recursive=True))


def test_runs_are_forks_of_one_single_threaded_server_for_each_hash_seed(runner, cold):
    suite = suite_of(WHO)
    jobs = [Job(seed=seed, keep_properties=True) for seed in (0, 1)]
    runner.run(suite, jobs)
    before = descendants()
    finished = [runner.submit(suite, job).result() for job in jobs * 2]
    assert descendants() == before
    assert {run.fork_point for run in finished} == {"conftests"}
    seen = [run.result.tests["test_m.py::test_who"].properties for run in finished]
    assert seen[:2] == seen[2:]
    assert seen[0]["hash"] != seen[1]["hash"]
    servers = [process for process in before if "pytest_xcb.runner.child" in process.cmdline()]
    assert [server.num_threads() for server in servers][:2] == [1, 1]

    alone = finish(cold, suite, keep_properties=True)
    assert alone.fork_point == "never"
    assert alone.result.tests["test_m.py::test_who"].properties["hash"] == seen[0]["hash"]


def test_nothing_around_the_runner_reaches_a_run_and_closing_leaves_nothing(tmp_path, monkeypatch):
    outer = {
        "PYTEST_ADDOPTS": "-k nothing",
        "PYTEST_PLUGINS": "nowhere",
        "PYTEST_XDIST_WORKER": "gw0",
        "PYTEST_XDIST_WORKER_COUNT": "2",
        "PYTEST_XDIST_TESTRUNUID": "1",
        "COVERAGE_PROCESS_START": "nowhere",
        "COV_CORE_SOURCE": ".",
        "PYTHONOPTIMIZE": "1",
        "A_TOKEN": "made up",
    }
    for name, value in outer.items():
        monkeypatch.setenv(name, value)
    above = {"pytest.ini": "[pytest]\naddopts = -k nothing", "conftest.py": "raise SystemExit"}
    monkeypatch.setattr(tempfile, "tempdir", str(write(tmp_path, above)))
    tests = f"""
        import os
        def test_alone(tmp_path, cache):
            assert not set(os.environ) & {set(outer)}
            assert cache.get("seen", None) is None
            cache.set("seen", 1)
            assert list(tmp_path.parent.glob("*/kept")) == []
            (tmp_path / "kept").touch()
    """
    before = descendants()
    with Runner(jobs=1) as runner:
        for result in runner.run(suite_of(tests), [Job(), Job()]):
            assert_passes(result)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(above)
    assert descendants() <= before


def test_an_edit_of_the_same_size_and_time_is_never_hidden_by_bytecode(runner):
    tests = DOUBLES + "\ndef test_caches(): __import__('py_compile').compile('m.py')"
    tripled = {"m.py": SOURCE.replace("2", "3").encode()}
    results = runner.run(suite_of(tests), [Job(), Job(tripled), Job()])
    assert [outcomes(result)["test_double"] for result in results] == ["passed", "assertion", "passed"]
    edited = finish(runner, suite_of(tests.replace("6", "7"))).result
    assert outcomes(edited)["test_double"] == "assertion"


@pytest.mark.parametrize(
    ("text", "strict"), [("", True), (inspect.getsource(iniconfig), False)], ids=["contract", "scan"]
)
def test_an_installed_copy_in_place_of_the_staged_source_is_refused(runner, text, strict):
    source = "src/iniconfig/__init__.py"
    suite = suite_of("import iniconfig\ndef test_a(): pass", sources=(source,), strict=strict)
    suite = replace(suite, files={**suite.files, source: text.encode()})
    result = finish(runner, suite).result
    assert (result.ending, result.culprit) == ("wrong_import", source)


@pytest.mark.parametrize(
    "source", ["__main__.py", "os.py", "app/iniconfig/__init__.py", "demo/m/__init__.py"]
)
def test_a_scans_source_may_share_its_name_with_another_module(runner, source):
    suite = suite_of(
        "import iniconfig, m, os\ndef test_a(): pass", {source: SOURCE}, sources=("m.py", source)
    )
    assert_passes(finish(runner, suite).result)


def test_a_source_named_like_a_module_of_the_server_is_still_the_one_imported(runner):
    files = {"shlex.py": inspect.getsource(shlex) + "STAGED = True\n"}
    finished = finish(
        runner, suite_of("import shlex\ndef test_a(): shlex.STAGED", files, sources=("shlex.py",))
    )
    assert_passes(finished.result)
    assert finished.fork_point == "never"


def test_exit_handlers_and_stray_threads_cannot_hold_up_or_change_a_contracts_run(either):
    tests = """
        import atexit, os, threading, time
        def test_lingers():
            atexit.register(os._exit, 1)
            threading.Thread(target=time.sleep, args=[600]).start()
    """
    assert_passes(finish(either, suite_of(tests)).result)


@pytest.mark.skipif(sys.platform != "linux", reason="Seatbelt lists this among its gaps")
def test_a_test_cannot_kill_its_server(runner):
    tests = "import os\ndef test_kill(): os.kill(os.getppid(), 9)"
    assert outcomes(finish(runner, suite_of(tests)).result) == {"test_kill": "exception"}


def test_whatever_a_run_does_to_its_folders_is_undone(runner):
    tests = """
        import os, shutil
        def test_wrecks():
            assert open("data/given.txt").read() == "given"
            assert os.listdir(os.environ["HOME"]) == []
            shutil.rmtree("data")
            os.symlink("/usr", "data")
            os.makedirs(os.environ["HOME"] + "/a/b")
            os.chmod(os.environ["HOME"] + "/a", 0)
            os.rename("../project", "../moved")
            os.rename("../moved", "../project")
    """
    suite = suite_of(tests, {"data/given.txt": "given"})
    for result in runner.run(suite, [Job(), Job()]):  # The second starts by checking what the first wrecked.
        assert_passes(result)


@pytest.mark.parametrize(
    "change",
    [
        "pass",
        "open('data/7.txt', 'w').write('other')",
        "os.chmod('data/7.txt', 0o600)",
        "os.remove('data/7.txt')",
        "open('data/new.txt', 'w')",
        "os.link('data/7.txt', '../tmp/link'); open('../tmp/link', 'a').write('more')",
        "shutil.rmtree('data'); os.mkdir('data')",
    ],
)
def test_a_large_tree_is_put_back_after_every_run_that_changes_it(runner, change):
    tests = f"""
        import os, shutil
        from m import double
        def test_tree():
            assert len(os.listdir("data")) == 30 and not os.path.exists("../tmp/link")
            assert open("data/7.txt").read() == "7" and os.stat("data/7.txt").st_mode & 0o777 == 0o644
            assert os.stat("m.py").st_mtime == os.stat(".").st_mtime == os.stat("data").st_mtime
            if double(1) == 3:
                {change}
        def test_source(): assert double(1) == 2
    """
    suite = suite_of(tests, {f"data/{number}.txt": str(number) for number in range(30)})
    changing = Job({"m.py": SOURCE.replace("2", "3").encode()})
    found = [outcomes(result) for result in runner.run(suite, [Job(), Job(), changing] * 2 + [Job()])]
    assert {each["test_tree"] for each in found} == {"passed"}
    assert [each["test_source"] == "passed" for each in found] == [True, True, False] * 2 + [True]


def test_each_fork_draws_its_own_random_numbers(runner):
    suite = suite_of("import random\ndef test_draw(record_property): record_property('n', random.random())")
    results = runner.run(suite, [Job(keep_properties=True)] * 3)
    assert len({case.properties["n"] for result in results for case in result.tests.values()}) == 3


def test_a_tree_too_deep_to_walk_is_removed_too(runner):
    tests = """
        import os
        def test_burrows():
            os.chdir(os.environ["HOME"])
            assert os.listdir() == []
            for _ in range(2500):
                os.mkdir("deep")
                os.chdir("deep")
    """
    for result in runner.run(suite_of(tests), [Job(), Job()]):
        assert_passes(result)
