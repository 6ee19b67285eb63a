import pytest

from pytest_xcb.runner.suite import Job, RunLimits, TimeLimits
from pytest_xcb.verdict.results import CaseResult, Failure, RunResult
from tests.runner.suites import BRIEF, NEEDS_PYTEST_9, assert_passes, finish, outcomes, suite_of

# Each test's name ends in the outcome that it must get.
EVERY_KIND = """
    import os, sys, unittest, warnings, pytest
    from m import double

    @pytest.fixture
    def broken(): raise OSError
    @pytest.fixture
    def broken_later():
        yield
        raise OSError
    @pytest.fixture
    def skipping(): pytest.skip()

    def test_plain_passed(): assert double(2) == 4
    def test_plain_assertion(): assert double(3) == 7
    def test_fail_assertion(): pytest.fail("no")
    def test_not_raised_assertion():
        with pytest.raises(ValueError): double(1)
    def test_plain_exception(): double(None)
    def test_group_exception(): raise ExceptionGroup("", [OSError()])
    def test_recursion_exception(): test_recursion_exception()
    def test_unprintable_exception():
        raise type("Odd", (Exception,), {"__str__": lambda self: 1 / 0})
    def test_surrogate_exception(): raise OSError("\\udc80")
    def test_setup_fixture(broken): pass
    def test_teardown_fixture(broken_later): pass
    def test_unknown_fixture(nowhere): pass
    def test_imperative_skipped(): pytest.skip()
    def test_by_a_fixture_skipped(skipping): pass
    def test_by_unittest_skipped(): raise unittest.SkipTest
    def test_imperative_xfailed(): pytest.xfail()
    @pytest.mark.skipif("True")
    def test_marked_skipped(): assert False
    @pytest.mark.xfail
    def test_marked_xfailed(): assert False
    @pytest.mark.xfail
    def test_unexpectedly_passed(): pass
    @pytest.mark.xfail(strict=True)
    def test_strictly_assertion(): pass
    @pytest.mark.filterwarnings("error")
    def test_warning_exception(): warnings.warn("old")
    def test_warning_passed(): warnings.warn("old")
    async def test_never_awaited_assertion(): pass
    @pytest.mark.parametrize("n", [])
    def test_no_cases_skipped(n): pass
    def test_knows_its_name_passed(): assert "its_name_passed (call)" in os.environ["PYTEST_CURRENT_TEST"]
    def test_patching_our_tools_passed(monkeypatch):
        for name in ("os.write", "os.getpid", "time.perf_counter", "time.process_time"):
            monkeypatch.setattr(name, lambda *arguments: 0)
    def test_a_fork_that_returns_passed():
        if pid := os.fork(): os.waitpid(pid, 0)

    class TestSetUp:
        def setup_method(self): self.ready = True
        def test_method_passed(self): assert self.ready
    class TestInstances:
        def test_leaves_a_mark_passed(self): self.mark = 1
        def test_is_fresh_passed(self): assert not hasattr(self, "mark")
    class TestBrokenClass:
        @classmethod
        def setup_class(cls): raise OSError
        def test_class_fixture(self): pass

    class Cases(unittest.TestCase):
        def test_unit_passed(self): pass
        def test_unit_assertion(self): self.assertEqual(1, 2)
        def test_unit_exception(self): raise OSError
        def test_unit_subtest_assertion(self):
            with self.subTest(): self.fail()
        @unittest.skip("")
        def test_unit_skipped(self): pass
        @unittest.expectedFailure
        def test_unit_xfailed(self): self.fail()
"""
if pytest.version_tuple >= (9,):  # Its `subtests` fixture is new.
    EVERY_KIND += """
    def test_subtest_assertion(subtests):
        with subtests.test(): assert False
    def test_skipped_subtest_passed(subtests):
        with subtests.test(): pytest.skip()
"""
RUNAWAYS = """
    import itertools, mmap, subprocess, sys, time
    def test_before(): pass
    def test_loop(): sum(itertools.count())
    def test_wait(): time.sleep(600)
    def test_child_loops(): subprocess.run([sys.executable, "-S", "-c", "while True: pass"])
    def test_asks_too_much(): bytes(2**30)
    def test_after(): pass
"""
IN_UNITTEST = "import unittest\nclass Cases(unittest.TestCase):\n    def test_a(self): exit(1)"
IN_A_FIXTURE = "import pytest\n@pytest.fixture\ndef leaves(): exit(1)\ndef test_a(leaves): pass"
IN_A_SUBTEST = "def test_a(subtests):\n    with subtests.test(): exit(1)"
THREE = "def test_a(): pass\ndef test_b(): assert False\ndef test_c(record_property): record_property('k', 1)"


def test_every_test_gets_a_named_outcome(either):
    found = outcomes(finish(either, suite_of(EVERY_KIND)).result)
    assert found == {name: name.partition("[")[0].rpartition("_")[2] for name in found}
    assert len(found) == EVERY_KIND.count("def test_")


def test_a_failure_shows_its_place_and_values_but_no_path_of_this_machine(runner):
    tests = """\
        from m import double
        def test_value():
            assert double(3) == 7
        def test_path():
            raise LookupError(__file__, object(), "x" * 10**6)
    """
    value, path = (case.failure for case in finish(runner, suite_of(tests)).result.tests.values())
    assert value == Failure("assertion", value.message, "test_m.py", 3, "assert double(3) == 7", "6", "7")
    assert "6 == 7" in value.message
    assert "'test_m.py', <object object>" in path.message
    assert len(path.message) < 1000


def test_one_runaway_does_not_cost_the_others_their_results(runner):
    assert outcomes(finish(runner, suite_of(RUNAWAYS), limits=BRIEF).result) == {
        "test_before": "passed",
        "test_loop": "cpu",
        "test_wait": "wall",
        "test_child_loops": "cpu",
        "test_asks_too_much": "memory",
        "test_after": "passed",
    }


def test_memory_that_no_rlimit_counts_is_limited_too(runner):
    tests = """
        import mmap, time
        def test_shared():
            memory = mmap.mmap(-1, 300 * 2**20)
            memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)
            time.sleep(600)
    """
    assert outcomes(finish(runner, suite_of(tests)).result) == {"test_shared": "memory"}


def test_time_spent_computing_is_not_charged_as_waiting(runner):
    tests = "import time\ndef test_busy():\n    while time.process_time() < 0.4: pass"
    patient = TimeLimits.ceiling(RunLimits(cpu_seconds=20, wall_seconds=0.1))
    assert_passes(finish(runner, suite_of(tests), limits=patient).result)


def test_a_slow_test_is_allowed_more_than_a_quick_one():
    clean = RunResult("complete", {"slow": CaseResult("passed", None, 2, 3), "quick": CaseResult("passed")})
    allowed = TimeLimits.calibrated(RunLimits(), [clean]).tests
    assert (allowed["quick"].cpu_seconds, allowed["quick"].wall_seconds) == (7, 14)
    assert (allowed["slow"].cpu_seconds, allowed["slow"].wall_seconds) == (27, 44)


def test_once_a_test_that_used_to_pass_has_hung_the_others_keep_a_fifth_of_the_floor(runner):
    tests = """
        import time
        def test_a(): time.sleep(600 * {})
        def test_b():
            end = time.process_time() + 0.6
            while time.process_time() < end: pass
    """
    clean = RunResult("complete", {f"test_m.py::test_{name}": CaseResult("passed") for name in "ab"})
    limits = TimeLimits.calibrated(RunLimits(wall_seconds=0.2), [clean])
    calm, hung = (finish(runner, suite_of(tests.format(n)), limits=limits).result for n in (0, 1))
    assert_passes(calm)
    assert outcomes(hung) == {"test_a": "wall", "test_b": "cpu"}


@pytest.mark.parametrize(
    ("tests", "ending", "culprit"),
    [
        ("import nowhere", "collection_failed", "test_m.py"),
        ("def test_a(:", "collection_failed", "test_m.py"),
        ("raise SystemExit(0)", "collection_failed", "test_m.py"),
        ("import os\nos._exit(0)", "crashed", ""),
        ("import os\ndef test_a(): os._exit(0)\ndef test_b(): pass", "crashed", "test_m.py::test_a"),
        ("import os\ndef test_a(): os.abort()", "crashed", "test_m.py::test_a"),
        ("import os\ndef test_a(): os.closerange(3, 999)", "crashed", "test_m.py::test_a"),
        ("import pytest\ndef test_a(): pytest.exit('', 0)", "crashed", "test_m.py::test_a"),
        (IN_UNITTEST, "crashed", "test_m.py::Cases::test_a"),
        (IN_A_FIXTURE, "crashed", "test_m.py::test_a"),
        pytest.param(IN_A_SUBTEST, "crashed", "test_m.py::test_a", marks=NEEDS_PYTEST_9),
        ("def test_a(): raise KeyboardInterrupt", "crashed", "test_m.py::test_a"),
        ("def test_a(): exec('exit(1)')", "crashed", "test_m.py::test_a"),
        ("import os\ndef test_a(): os.remove('m.py')", "tampered", "test_m.py::test_a"),
        ("pytest_plugins = ['test_m']\ndef test_a(): pass", "tampered", "test_m.py"),
    ],
)
def test_a_run_that_cannot_finish_says_how_and_where_and_the_next_is_unharmed(runner, tests, ending, culprit):
    result = finish(runner, suite_of(tests, untrusted=True)).result
    assert (result.ending, result.culprit) == (ending, culprit)
    assert_passes(finish(runner, suite_of("import m\ndef test_a(): assert m.double(1) == 2")).result)


def test_a_hang_at_import_is_a_failed_collection(runner):
    hasty = TimeLimits(BRIEF.default, BRIEF.default)
    result = finish(runner, suite_of("import time\ntime.sleep(600)"), limits=hasty).result
    assert (result.ending, result.tests) == ("collection_failed", {})


def test_an_exit_from_the_code_under_test_is_its_behaviour(runner):
    suite = suite_of("import m\ndef test_a(): m.main()", {"m.py": "def main(): exit(2)"}, untrusted=True)
    assert outcomes(finish(runner, suite).result) == {"test_a": "exception"}


def test_a_job_can_reorder_select_and_stop(runner):
    a, b, c = (f"test_m.py::test_{name}" for name in "abc")
    jobs = [
        Job(reverse=True),
        Job(only=(c, a)),
        Job(only=(b,), collect_less=True),
        Job(skip=(b,), keep_properties=True),
        Job(stop_at_failure=True),
    ]
    results = runner.run(suite_of(THREE), jobs)
    assert [list(result.tests) for result in results] == [[c, b, a], [c, a], [b], [a, c], [a, b]]
    assert {result.ending for result in results} == {"complete"}
    assert (results[3].tests[c].properties, results[0].tests[c].properties) == ({"k": "1"}, {})
