from textwrap import dedent

import pytest

from pytest_xcb.source.pruning import prune


def pruned(text, tests):
    """`tests` are the ids in the order collected; a leading `-` marks those to drop."""
    ids = {f"test_a.py::{test.removeprefix('-')}": test.startswith("-") for test in tests.split()}
    return prune({"test_a.py": dedent(text)}, list(ids), [test for test in ids if ids[test]])["test_a.py"]


def test_a_function_goes_with_its_comments_and_with_all_that_only_it_used():
    before = '''\
        """About."""

        import math
        import os

        import pytest

        from shapes import area, side

        RADIUS: int = 2


        @pytest.fixture
        def circle():
            return math.pi * RADIUS


        def test_kept():
            assert side("é") == 1  # Stays.


        # Goes.
        @pytest.mark.slow
        def test_wrong(circle):
            assert area(circle) == 0
            # Goes too.


        def test_last():
            assert side(2)
        '''
    after = '''\
        """About."""

        import os

        from shapes import side


        def test_kept():
            assert side("é") == 1  # Stays.


        def test_last():
            assert side(2)
        '''
    assert pruned(before, "test_kept -test_wrong test_last") == dedent(after)


def test_a_sections_comment_and_an_imports_layout_stay():
    template = """\
        from shapes import (
            area,  # Stays.{}
        )

        # Sizes.

        {}def test_kept():
            assert area
        """
    before = template.format("\n            side,  # Goes.", "def test_gone(): side\n\n        ")
    assert pruned(before, "-test_gone test_kept") == dedent(template.format("", ""))


def test_methods_go_one_by_one_and_a_class_goes_with_its_last_test():
    before = """\
        class TestKept:
            def test_first(self): ...

            def test_kept(self): ...

            def test_last(self): ...


        class TestMiddle:
            def test_kept(self): ...


        class TestGone:
            def helper(self): ...

            def test_only(self): ...
        """
    after = """\
        class TestKept:
            def test_kept(self): ...


        class TestMiddle:
            def test_kept(self): ...
        """
    tests = "-TestKept::test_first TestKept::test_kept -TestKept::test_last TestMiddle::test_kept"
    assert pruned(before, f"{tests} -TestGone::test_only") == dedent(after)


@pytest.mark.parametrize(
    ("before", "cases", "after"),
    [
        ("[1, 2, 3]", "1 -2 3", "[1, 3]"),
        ("[1, 2, 3]", "1 -2 -3", "[1]"),
        ('["é,", ("b" "]"), (3, 4)]', "1 -2 3", '["é,", (3, 4)]'),
        ("(1, 2)", "-1 2", "(2,)"),
        ("(1, 2)", "1 -2", "(1,)"),
        ('[1, 2], ids=["one", "two"]', "-one two", '[2], ids=["two"]'),
        ("[7, 8, 9], ids=range(3)", "0 -1 2", "[7, 9], ids=range(2)"),
        ("[1, 2], ids=str", "-1 2", "[2], ids=str"),
        ("[\n    1,  # One.\n    f(\n        2,\n    ),  # Two.\n]", "1 -2", "[\n    1,  # One.\n]"),
        ("[\n  1,\n\n  2,\n\n  3,\n\n  4,\n]", "-1 2 -3 4", "[\n  2,\n\n  4,\n]"),
        ("(\n    1,  # One.\n    2,  # Two.\n)", "-1 2", "(\n    2,  # Two.\n)"),
        ("(1, 2,)", "1 -2", "(1,)"),
        ("[1,\n 2,  # Two.\n 3]", "-1 2 -3", "[2  # Two.\n ]"),
        ("[\n    1, 2,\n    3, 4,\n]", "1 -2 3 4", "[\n    1, 3, 4,\n]"),
    ],
)
def test_a_case_is_cut_from_its_list(before, cases, after):
    template = '@pytest.mark.parametrize("x", {})\ndef test_x(x): ...\n'
    tests = " ".join(f"{'-' * case.startswith('-')}test_x[{case.lstrip('-')}]" for case in cases.split())
    assert pruned(template.format(before), tests) == template.format(after)


def test_a_case_is_cut_from_a_named_list_and_a_whole_row_from_a_product():
    template = """\
        XS = {}

        @pytest.mark.parametrize("y", [3, 4])
        @pytest.mark.parametrize("x", XS)
        def test_x(x, y): ...
        """
    tests = "-test_x[1-3] -test_x[1-4] test_x[2-3] test_x[2-4]"
    assert pruned(template.format("[1, 2]"), tests) == dedent(template.format("[2]"))


def test_a_test_that_shares_its_list_gets_one_of_its_own():
    template = """\
        XS = [1, 2]

        @pytest.mark.parametrize("x", {})
        def test_x(x): ...

        @pytest.mark.parametrize("y", XS)
        def test_y(y): ...
        """
    tests = "-test_x[1] test_x[2] test_y[1] test_y[2]"
    assert pruned(template.format("XS"), tests) == dedent(template.format("[2]"))


def test_a_file_goes_with_its_last_test_unless_another_imports_it():
    files = {
        "test_a.py": "SHARED = 1\n\n\ndef test_a():\n    assert not SHARED\n",
        "test_b.py": "def test_b(): ...\n",
    }
    collected = ["test_a.py::test_a", "test_b.py::test_b"]
    assert list(prune(files, collected, collected[:1])) == ["test_b.py"]
    files["test_b.py"] = "from test_a import SHARED\n" + files["test_b.py"]
    assert prune(files, collected, collected[:1])["test_a.py"] == "SHARED = 1\n"


def test_what_no_edit_can_remove_is_skipped_by_name(pytester):
    text = """\
        from pytest import mark

        SHARED = [1, 2]

        @mark.parametrize("x", range(2))
        def test_computed(x):
            assert x

        @mark.parametrize("y", SHARED)
        @mark.parametrize("x", SHARED)
        def test_product(x, y):
            assert x + y < 4

        class TestBase:
            ok = False

            def test_inherited(self):
                assert self.ok

        class TestGood(TestBase):
            ok = True

        class Mixin:
            def test_mixed_in(self): ...

        class TestEmptied(Mixin):
            def test_own(self):
                assert False
        """
    tests = """-test_computed[0] test_computed[1]
        test_product[1-1] test_product[1-2] test_product[2-1] -test_product[2-2]
        -TestBase::test_inherited TestGood::test_inherited
        TestEmptied::test_mixed_in -TestEmptied::test_own"""
    pytester.makepyfile(test_a=pruned(text, tests))
    pytester.runpytest("--disable-plugin-autoload").assert_outcomes(passed=6, skipped=3)
