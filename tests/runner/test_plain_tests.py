"""A forked run spares tests with no fixture some phases. A cold run, which does not, must agree."""

import pytest

from pytest_xcb.runner.suite import Job
from tests.runner.suites import outcomes, suite_of

FILES = {
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    "pack/__init__.py": """
        LOG = []
        def setup_module(): LOG.append("package")
        def teardown_module(): LOG.clear()
    """,
    "pack/test_inside.py": """
        from pack import LOG
        def test_sees_its_package_passed(): assert LOG == ["package"]
    """,
    "idle/__init__.py": "UNUSED = 1",
    "idle/test_cases.py": """
        import unittest, warnings, weakref, pytest
        LOG = []

        class Plain(unittest.TestCase):
            def setUp(self): self.ready = True
            def test_set_up_passed(self): self.assertTrue(self.ready)
            def test_unequal_assertion(self): self.assertEqual(1, 2)
            def test_raising_exception(self): 1 / 0
            def test_warns_exception(self): warnings.warn("old")
            def test_declines_skipped(self): self.skipTest("no")
            @unittest.skip("no")
            def test_decorated_skipped(self): assert False
            @unittest.expectedFailure
            def test_expected_xfailed(self): assert False
            @unittest.expectedFailure
            def test_unexpected_assertion(self): pass
            def test_one_subtest_assertion(self):
                for n in range(3):
                    with self.subTest(n): self.assertNotEqual(n, 1)
            def test_cleanup_exception(self): self.addCleanup(lambda: 1 / 0)

        class Freed(unittest.TestCase):
            def check(self):
                assert not any(reference() for reference in LOG)
                LOG.append(weakref.ref(self))
            def test_one_instance_passed(self): self.check()
            def test_other_instance_passed(self): self.check()

        class Shared(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.ready = True
            def test_class_set_up_passed(self): self.assertTrue(self.ready)

        class Mixin:
            @pytest.fixture(autouse=True)
            def prepare(self): self.ready = True

        class Mixed(unittest.TestCase, Mixin):
            def test_inherited_fixture_passed(self): self.assertTrue(self.ready)

        class Cleaned(unittest.TestCase):
            def test_class_cleanup_fixture(self): self.addClassCleanup(lambda: 1 / 0)

        class Holding(unittest.TestCase):
            def test_holds_an_unraisable_fixture(self):
                self.held = type("Dying", (), {"__del__": lambda self: 1 / 0})()
            def test_is_beside_it_passed(self): pass

        class Torn(unittest.TestCase):
            def tearDown(self): raise OSError
            def test_skips_before_a_bad_teardown_fixture(self): self.skipTest("no")

        @unittest.skip("no")
        class Off(unittest.TestCase):
            def test_class_skipped(self): assert False
    """,
    "idle/test_cleanups.py": """
        import unittest, pytest
        OPEN = []

        class Ending(unittest.TestCase):
            def test_a_opens_passed(self):
                OPEN.append(1)
                self.addClassCleanup(OPEN.clear)
            @pytest.mark.skip
            def test_b_last_skipped(self): pass

        def test_finds_it_closed_passed(): assert not OPEN
    """,
    "test_closing.py": """
        def teardown_module(): raise OSError
        def test_only_fixture(): pass
    """,
    "test_marked.py": """
        import pytest
        pytestmark = pytest.mark.skip
        def test_by_its_module_skipped(): assert False
    """,
}
MIXED = """
    import logging, os, threading, unittest, warnings, pytest
    from pack import LOG
    ALIVE, SHARED = [], {}

    @pytest.fixture(scope="module")
    def shared():
        ALIVE.append("shared")
        yield
        ALIVE.remove("shared")
    @pytest.fixture
    def own():
        ALIVE.append("own")
        yield
        ALIVE.remove("own")
    @pytest.fixture
    def doubled(request): return request.param * 2

    def test_outside_the_package_passed(): assert LOG == []
    def test_with_fixtures_passed(shared, own): assert ALIVE == ["shared", "own"]
    def test_between_passed(): assert ALIVE == ["shared"]
    def test_with_fixtures_again_passed(shared, own): assert ALIVE == ["shared", "own"]
    def test_warning_exception(): warnings.warn("old")
    def test_returning_exception(): return False
    def test_filter_passed(): warnings.simplefilter("ignore")
    def test_filter_is_back_exception(): warnings.warn("old")
    def test_bad_log_call_exception(): logging.getLogger().error("%d", "text")
    def test_logs_passed(): logging.getLogger().error("earlier")
    def test_sees_no_earlier_log_passed(caplog): assert caplog.messages == []
    def test_in_a_thread_exception():
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
    def test_unraisable_exception(): type("Dying", (), {"__del__": lambda self: 1 / 0})()
    def test_leaves_an_unraisable_assertion():
        type("Dying", (), {"__del__": lambda self: 1 / 0})()
        assert False
    def test_after_it_passed(): pass
    def test_declining_skipped(): raise unittest.SkipTest
    def test_giving_up_xfailed(): pytest.xfail()
    def test_not_raising_assertion():
        with pytest.raises(OSError): pass
    async def test_coroutine_assertion(): pass
    def test_knows_its_name_passed(): assert "knows_its_name" in os.environ["PYTEST_CURRENT_TEST"]
    def test_import_skipped(): pytest.importorskip("nowhere")
    def test_default_passed(n=1): assert n == 1
    @pytest.mark.parametrize("n", [1, 2])
    def test_cases_passed(n): assert n in (1, 2)
    @pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.xfail)])
    def test_marked_case_xfailed(n): assert False
    @pytest.mark.parametrize("doubled", [1], indirect=True)
    def test_indirect_passed(doubled): assert doubled == 2

    @pytest.mark.parametrize("n", [[], []], scope="module")
    def test_equal_cases_share_a_value_passed(n):
        assert SHARED.setdefault("n", n) is n

    @pytest.mark.parametrize("n", [1, 2], scope="class")
    class TestCases:
        def test_leaves_a_mark_passed(self, n): self.mark = n
        def test_is_fresh_passed(self, n): assert vars(self) == {}
"""


@pytest.mark.parametrize("reverse", [False, True])
def test_plain_tests_among_others_get_the_outcomes_that_pytest_gives(runner, cold, reverse):
    tests = ("pack", "idle", "test_m.py", "test_closing.py", "test_marked.py")
    suite = suite_of(MIXED, FILES, tests=tests)
    (forked,), (alone,) = (each.run(suite, [Job(reverse=reverse)]) for each in (runner, cold))
    found = outcomes(forked)
    assert found == outcomes(alone)
    assert found == {name: name.partition("[")[0].rpartition("_")[2] for name in found}
    assert forked.tests["test_m.py::test_warning_exception"].failure == (
        alone.tests["test_m.py::test_warning_exception"].failure
    )
    assert len(found) == 57
