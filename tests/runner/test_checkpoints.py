"""A run from a checkpoint must come out as a new process does, or start from an earlier point."""

import sys
import textwrap
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pytest_xcb.engine.checkpoints import Checkpoints
from pytest_xcb.engine.scheduler import NeededRun, drive
from pytest_xcb.project.surroundings import Access, Surroundings
from pytest_xcb.runner import servers
from pytest_xcb.runner.bytecode import precompiled
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.process import PytestProcess
from pytest_xcb.runner.stage import Stage
from pytest_xcb.runner.suite import Job, TimeLimit, TimeLimits
from pytest_xcb.sandbox import backends
from pytest_xcb.sandbox.launcher import self_check
from tests.runner.suites import SOURCE, finish, outcomes, suite_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="checkpoints read /proc")
LIMITS = TimeLimits(TimeLimit(60, 60), TimeLimit(20, 20))
OWN = Surroundings(access=Access((("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1"),), own_tests=True))
TEST = "test_m.py::test_it"
DOUBLES = "def test_it(): assert m.double(3) == 6"


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(servers, "_WORTH_A_START", 1)


def suite_with(text, source=SOURCE, files=None, **fields):
    text = "import m\n" + textwrap.dedent(text)
    return suite_of(text, {"m.py": source, **(files or {})}, **{"surroundings": OWN} | fields)


def mutant_job(suite, old="* 2", new="* 3", **job):
    overlay = precompiled({"m.py": suite.files["m.py"].replace(old.encode(), new.encode())})
    return Job(overlay, **{"only": (TEST,), "checkpoint": "tests", "mutated": "m.py", "limits": LIMITS} | job)


def with_mutant(runner, suite, *edit, **job):
    """Where it forked, and the outcome of its one test."""
    finished = runner.submit(suite, mutant_job(suite, *edit, **job)).result()
    return finished.fork_point, *outcomes(finished.result).values()


def test_a_mutant_is_swapped_in_after_collection_and_is_gone_in_the_next_run(runner):
    suite = suite_with(DOUBLES, surroundings=Surroundings(access=Access(own_tests=True)))  # With plugins.
    assert with_mutant(runner, suite) == ("tests", "assertion")
    assert with_mutant(runner, suite, new="* 2") == ("tests", "passed")
    assert with_mutant(runner, suite, new="+ n") == ("tests", "passed")
    assert with_mutant(runner, suite, checkpoint="import") == ("import", "assertion")


def test_closures_get_the_mutant_whether_made_before_the_fork_or_after(runner):
    source = "def make():\n    return lambda n: n * 2\nearly = make()\n"
    suite = suite_with("def test_it(): assert 2 in (m.early(1), m.make()(1))", source)
    assert with_mutant(runner, suite) == ("tests", "assertion")


GENERATOR = "def double(n):\n    yield n * 2\n"
SEEN_EARLY = {
    "called": ("SIX = m.double(3)\ndef test_it(): assert SIX == 6", SOURCE),
    "a default": ("def test_it(): assert m.double() == 2", "def double(n=1 * 2):\n    return n\n"),
    "a waiting generator": ("SIX = m.double(3)\ndef test_it(): assert next(SIX) == 6", GENERATOR),
    "its code read": (
        "CONSTANTS = m.double.__code__.co_consts\ndef test_it(): assert 3 not in CONSTANTS",
        SOURCE,
    ),
    "compiled again": (
        "import inspect\nexec(inspect.getsource(m))\ndef test_it(): assert double(3) == 6",
        SOURCE,
    ),
}


@pytest.mark.parametrize(("text", "source"), SEEN_EARLY.values(), ids=SEEN_EARLY)
def test_a_change_that_may_already_have_mattered_is_imported(runner, text, source):
    assert with_mutant(runner, suite_with(text, source)) == ("import", "assertion")


@pytest.mark.parametrize(
    "source", [SOURCE + "SIX = double(3)", "SIX = 3 * 2"], ids=["a function", "the module"]
)
def test_a_script_loaded_by_a_relative_path_is_imported(runner, source):
    text = """
        from importlib import machinery, util
        loader = machinery.SourceFileLoader("script", "m.py")
        loader.exec_module(script := util.module_from_spec(util.spec_from_loader("script", loader)))
        def test_it(): assert script.SIX == 6
        """
    assert with_mutant(runner, suite_of(text, {"m.py": source}, surroundings=OWN)) == ("import", "assertion")


def test_a_source_that_an_import_hook_rewrites_is_imported(runner):
    hook = 'import pytest\npytest.register_assert_rewrite("m")'
    assert with_mutant(runner, suite_with(DOUBLES, files={"conftest.py": hook})) == ("import", "assertion")


def test_only_a_change_of_signature_counts_where_the_signature_was_read(runner):
    text = "import inspect\nLAZY = inspect.isgeneratorfunction(m.double)\ninspect.signature(m.double)\n"
    suite = suite_with(text + "def test_it(): assert not LAZY")
    assert with_mutant(runner, suite) == ("tests", "passed")
    assert with_mutant(runner, suite, "return", "yield") == ("import", "assertion")


NOT_REPEATED = {
    "the clock": "import datetime; NOW = datetime.datetime.now()",
    "the clock, by a library": "import logging; logging.getLogger().error('now')",
    "the clock, as text": "import time; NOW = time.strftime('%X')",
    "the process id": "import os; PID = os.getpid()",
    "a thread": "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
    "a process": "import subprocess; subprocess.run(['true'])",
    "an open file": "DATA = open(__file__)",
    "a written file": "open('made.txt', 'w').close()",
    "shared memory": "import mmap; SHARED = mmap.mmap(-1, 16)",
}


@pytest.mark.parametrize("conftest", NOT_REPEATED.values(), ids=NOT_REPEATED)
def test_no_checkpoint_follows_what_a_fork_would_not_do_anew(runner, conftest):
    suite = suite_with(DOUBLES, files={"conftest.py": conftest})
    assert with_mutant(runner, suite) == ("conftests", "assertion")


@pytest.mark.parametrize(("conftest", "different"), [("import random; random.seed(1)", 1), ("", 2)])
def test_a_seed_set_at_import_is_kept_and_none_is_made_up(runner, conftest, different):
    text = "import random\ndef test_it(record_property): record_property('drawn', random.random())"
    suite = suite_with(text, files={"conftest.py": conftest})
    job = {"only": (TEST,), "checkpoint": "tests", "limits": LIMITS, "keep_properties": True}
    runs = [finish(runner, suite, **job) for _ in range(2)]
    assert {run.fork_point for run in runs} == {"tests"}
    assert len({run.result.tests[TEST].properties["drawn"] for run in runs}) == different


def test_only_a_run_that_finds_candidates_shares_a_fixture_of_the_session(runner):
    suite = suite_with(
        """
        import os, pytest
        @pytest.fixture(scope="session")
        def maker(): return os.getpid()
        def test_first(maker): pass
        def test_it(maker): assert maker == os.getpid()
        """
    )
    warm = {"warm_up": "test_m.py::test_first"}
    assert with_mutant(runner, suite, collect_less=True, **warm) == ("tests", "assertion")
    assert with_mutant(runner, suite, **warm) == ("tests", "passed")


def test_a_run_that_decides_has_not_imported_other_test_files(runner):
    files = {"test_other.py": "import m\nm.double = None\ndef test_other(): pass"}
    suite = suite_with(DOUBLES, files=files, tests=())
    both = (TEST, "test_other.py::test_other")
    assert with_mutant(runner, suite, only=both, collect_less=True) == ("tests", "exception", "passed")
    assert with_mutant(runner, suite, new="+ n") == ("tests", "passed")


def test_no_run_is_decided_by_a_checkpoint_in_which_its_test_fails_with_no_mutant(runner):
    suite = suite_with(
        "import gc\nFROZEN = gc.get_freeze_count()\ndef test_it(): assert FROZEN == gc.get_freeze_count()"
    )
    assert with_mutant(runner, suite, collect_less=True) == ("tests", "assertion")
    assert with_mutant(runner, suite) == ("conftests", "passed")


def decided(runner, suite, *replacements):
    """The outcome of the deciding run of each mutant, with all of them in progress together."""

    def run(job, sharing):
        finished = []
        yield NeededRun(suite, job, sharing, finished.append)
        return finished[0]

    checkpoints = Checkpoints(SimpleNamespace(suite=suite, reach=None), runner, run)
    results = drive(runner, (checkpoints.decide(mutant_job(suite, new=new)) for new in replacements))
    return [outcome for result in results for outcome in outcomes(result).values()]


@pytest.fixture
def runs(monkeypatch):
    made, run = [], PytestProcess.run
    monkeypatch.setattr(PytestProcess, "run", lambda *given: made.append(given) or run(*given))
    return made


@pytest.mark.parametrize("jobs", [2, 4])
def test_a_time_that_compiled_code_has_read_makes_no_kill_once_it_is_old(tmp_path, jobs):
    clock = tmp_path / "clock"  # No more seen than the real one is when pandas reads it.
    text = f"import msgspec, pathlib\nnow = pathlib.Path({str(clock)!r}).read_text\nTHEN = now()\n"
    text += "def test_it(): assert (now(), m.double(3)) == (THEN, 6)"
    suite = suite_with(text, surroundings=Surroundings(access=replace(OWN.access, readable=(tmp_path,))))
    clock.write_text("early")
    with Runner(jobs=jobs) as runner:
        assert decided(runner, suite, *["* 3"] * 4) == ["assertion"] * 4
        clock.write_text("late")
        assert decided(runner, suite, *["+ n"] * 4) == ["passed"] * 4


def test_a_kill_takes_one_run_where_no_compiled_library_is_loaded(runner, runs):
    suite = suite_with(DOUBLES, surroundings=Surroundings(access=Access(own_tests=True)))
    decided(runner, suite, "* 3")
    runs.clear()
    assert (decided(runner, suite, "* 3"), len(runs)) == (["assertion"], 1)


def test_kills_share_the_later_run_of_their_own_checkpoint(runs):
    suite = suite_with("import msgspec\n" + DOUBLES)
    with Runner(jobs=4) as runner:
        assert decided(runner, suite, *["* 3"] * 30) == ["assertion"] * 30
    assert 30 < len(runs) < 50  # A new run for each would make 60 or more.


def test_a_fork_that_changes_nothing_spares_the_next_a_look_at_every_file(runner, monkeypatch):
    suite = suite_with(DOUBLES, files={f"data/{n}.txt": "" for n in range(20)})
    assert with_mutant(runner, suite) == ("tests", "assertion")
    monkeypatch.delattr(Stage, "_folder")
    assert with_mutant(runner, suite, new="+ n") == ("tests", "passed")


def test_a_candidate_never_meets_a_checkpoint(runner):
    suite = suite_with(DOUBLES, surroundings=Surroundings(), untrusted=True, strict=True)
    assert with_mutant(runner, suite) == ("conftests", "assertion")


def test_functions_count_as_used_whether_entered_before_the_fork_or_after_a_swap(runner):
    source = "def early(): pass\ndef idle(): pass\n" + SOURCE
    suite = suite_with("m.early()\n" + DOUBLES, source)
    overlay = precompiled({"m.py": source.replace("* 2", "* 3").encode()})
    job = {"only": (TEST,), "checkpoint": "tests", "mutated": "m.py", "limits": LIMITS, "observe": True}
    finished = finish(runner, suite, overlay=overlay, **job)
    assert finished.fork_point == "tests"
    assert {line for path, line in finished.used.code_lines if path == "m.py"} >= {1, 3}
    assert ("m.py", 2) not in finished.used.code_lines


def test_what_the_checkpoint_used_counts_for_each_of_its_forks(runner):
    text = "import os\nLIMIT = open('limit.txt').read(), os.environ.get('MODE')\n" + DOUBLES
    suite = suite_with(text, files={"limit.txt": "1", "unread.txt": ""})
    for _ in range(2):
        finished = finish(runner, suite, only=(TEST,), checkpoint="tests", limits=LIMITS, observe=True)
        used = finished.used
        assert finished.fork_point == "tests"
        assert {"limit.txt", "m.py", "test_m.py"} <= used.files | used.modules and "MODE" in used.variables
        assert not (used.all_files or "unread.txt" in used.files)
        assert not any(path.startswith("/proc") for path in used.files | used.listed)


def test_a_source_that_no_run_imports_is_no_dependence(runner):
    suite = suite_with(DOUBLES, files={"other.py": SOURCE}, sources=("m.py", "other.py"))
    finished = finish(runner, suite, only=(TEST,), checkpoint="tests", limits=LIMITS, observe=True)
    assert finished.fork_point == "tests" and "other.py" not in finished.used.files


def test_a_swapped_function_shares_its_constants_with_the_module_as_an_imported_one_does(runner):
    source = "MISSING = 'not found'\ndef find(n):\n    return 'not found' if n * 2 else n\n"
    suite = suite_with("def test_it(): assert m.find(1) is m.MISSING", source)
    assert with_mutant(runner, suite) == ("tests", "passed")


def with_session_fixture(body, tests):
    fixture = "import pytest, queue, subprocess, sys\nfrom concurrent.futures import ThreadPoolExecutor\n"
    fixture += f"@pytest.fixture(scope='session')\ndef made():\n    {body}\n"
    return suite_with(fixture + tests)


WARM = {"collect_less": True, "warm_up": "test_m.py::test_first"}
OUT_OF_SIGHT = {
    "a thread": "with ThreadPoolExecutor() as pool: return pool.submit(m.double, 3).result()",
    "a process": "return subprocess.call([sys.executable, '-c', 'import m; exit(m.double(3))'])",
}


@pytest.mark.parametrize("body", OUT_OF_SIGHT.values(), ids=OUT_OF_SIGHT)
def test_a_fixture_of_the_session_that_ran_the_old_code_elsewhere_is_made_again(runner, body):
    suite = with_session_fixture(body, "def test_first(made): pass\ndef test_it(made): assert made == 6")
    assert with_mutant(runner, suite, **WARM) == ("tests", "assertion")


def test_a_test_that_hangs_only_after_the_warm_up_has_not_timed_out(runner):
    tests = "def test_first(made): made.get()\ndef test_it(made): made.get()"
    suite = with_session_fixture("jobs = queue.Queue(); jobs.put(1); return jobs", tests)
    limits = TimeLimits(LIMITS.collection, TimeLimit(20, 0.5))
    assert with_mutant(runner, suite, limits=limits, **WARM) == ("import", "passed")


def test_a_warm_up_is_kept_from_its_first_use(runner, monkeypatch):
    monkeypatch.setattr(servers, "_WORTH_A_START", 100)
    suite = with_session_fixture("pass", "def test_first(made): pass\n" + DOUBLES)
    assert with_mutant(runner, suite, **WARM) == ("tests", "assertion")


def test_a_warm_up_that_fails_is_left_out(runner):
    suite = with_session_fixture("pass", "def test_first(made): assert 0\n" + DOUBLES)
    assert with_mutant(runner, suite, **WARM) == ("tests", "assertion")


def test_forks_do_not_share_a_file_that_a_plugin_of_the_project_keeps_open(runner):
    files = {
        "pytest.ini": "[pytest]\naddopts = -p rows",
        "rows.py": "FILE = open('rows.txt')",
        "rows.txt": "1",
    }
    suite = suite_with("import rows\ndef test_it(): assert rows.FILE.read() == '1'", files=files)
    assert with_mutant(runner, suite)[1] == "passed"


@pytest.mark.parametrize("more", ["", "; import gevent; gevent.sleep(0)"], ids=["patched", "with a hub"])
def test_gevent_gives_the_outcomes_of_a_new_run(runner, more):
    pytest.importorskip("gevent")
    files = {"conftest.py": "from gevent import monkey; monkey.patch_all()" + more}
    text = "import gevent, subprocess\ndef test_it():\n    subprocess.run(['true'], check=True)\n"
    suite = suite_with(text + "    assert gevent.spawn(m.double, 3).get() == 6", files=files)
    for job in ({}, {"collect_less": True}):
        assert with_mutant(runner, suite, **job)[1] == "assertion"
        assert with_mutant(runner, suite, new="+ n", **job)[1] == "passed"


def test_landlock_alone_has_checkpoints():
    if not (offered := [each for each in backends.candidates() if each.backend == backends.LANDLOCK]):
        pytest.skip("needs Landlock")
    with Runner(jobs=1) as runner:
        runner.sandbox = self_check(offered[0])
        assert with_mutant(runner, suite_with(DOUBLES)) == ("tests", "assertion")


def test_unconfined_tests_clean_up_what_they_made_outside(tmp_path):
    database = tmp_path / "database"
    conftest = f"""
        import os
        def pytest_configure(): os.mkdir({str(database)!r})
        def pytest_unconfigure(): os.rmdir({str(database)!r})
        """
    suite = suite_with(DOUBLES, files={"conftest.py": conftest})
    with Runner(sandbox="none", jobs=1) as runner:
        assert with_mutant(runner, suite)[1] == "assertion"
    assert not database.exists()
