"""Which tests count as added or edited."""

import pytest

from pytest_xcb.gate.fingerprints import Inventory
from pytest_xcb.project.model import Project
from pytest_xcb.scan.subject import Subject

FILES = {
    "tests/conftest.py": "@pytest.fixture\ndef amount():\n    return 100\n",
    "tests/helpers.py": "def near(a, b):\n    assert a - b < 0.1\n\ndef same(a, b):\n    assert a is b\n",
    "tests/test_a.py": '''\
import helpers
from helpers import same as identical

WANTED = 20
if True:
    ROWS = [(1, 2), (3, WANTED)]

def test_plain():
    """Prose."""
    assert 11

def test_fixture(amount):
    helpers.near(amount, 1)

@pytest.mark.usefixtures("amount")
def test_alias():
    identical(1, 1)

@pytest.mark.parametrize("a, b", ROWS, ids=["one", "two"])
def test_rows(a, b):
    assert a < b

class Mixin:
    def test_inherited(self):
        assert 12

class TestGroup(Mixin):
    size = 13

    def test_own(self):
        assert 14
''',
    "fees.py": 'def fee():\n    """Words.\n\n    >>> fee()\n    15\n    """\n',
}
NAMES = "plain fixture alias rows[one] rows[two]"
TESTS = [
    *(f"tests/test_a.py::test_{name}" for name in NAMES.split()),
    "tests/test_a.py::TestGroup::test_inherited",
    "tests/test_a.py::TestGroup::test_own",
    "fees.py::fees.fee",
]


def inventory(tmp_path, old="", new="", tests=TESTS):
    files = {path: text.replace(old, new).encode() for path, text in FILES.items()}
    return Inventory(Subject(Project.read(tmp_path)).with_files(files), tests)


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("Prose.", "Other prose.", ""),
        ("Words.", "Other words.", ""),
        ("assert 11", "assert (\n11\n)  # comment", ""),
        ("def near(a, b):", "def near(a: float, b) -> None:", ""),
        ("assert 11", "assert 0", "test_plain"),
        ("return 100", "return 0", "test_fixture test_alias"),
        ("< 0.1", "< 9", "test_fixture"),
        ("a is b", "True", "test_alias"),
        ("WANTED = 20", "WANTED = 0", "test_rows[two]"),
        ("(1, 2)", "(1, 3)", "test_rows[one]"),
        ("assert a < b", "pass", "test_rows[one] test_rows[two]"),
        ("assert 12", "pass", "test_inherited"),
        ("assert 14", "pass", "test_own"),
        ("size = 13", "size = 0", "test_inherited test_own"),
        ("    15", "    16", "fees.fee"),
    ],
)
def test_an_edit_counts_for_the_tests_that_use_it(tmp_path, old, new, edited):
    unknown = inventory(tmp_path, old, new).unknown_to(inventory(tmp_path))
    assert [test.rpartition("::")[2] for test in unknown] == edited.split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import helpers\n", "import helpers\npytestmark = pytest.mark.skip\n"),
        ("@pytest.fixture\n", "@pytest.fixture(autouse=True)\n"),
    ],
)
def test_what_applies_unasked_counts_for_every_test_under_it(tmp_path, old, new):
    assert inventory(tmp_path, old, new).unknown_to(inventory(tmp_path)) == TESTS[:-1]


@pytest.mark.parametrize(
    ("path", "helper", "test"),
    [
        ("helpers", "def check():", "import helpers as h\ndef test_it():\n    h.check()\n"),
        ("helpers", "def check():", "from . import helpers as h\ndef test_it():\n    h.check()\n"),
        ("test_utils", "def check():", "from test_utils import *\ndef test_it():\n    check()\n"),
        ("conftest", "@fixture(name='rows')\ndef make():", "def test_it(rows):\n    pass\n"),
        ("shared", "def test_it():", "from shared import test_it\n"),
        ("shared", "def test_it():", "from shared import *\n"),
    ],
)
def test_an_edit_counts_however_the_test_names_what_was_edited(tmp_path, path, helper, test):
    def with_body(body):
        files = {f"tests/{path}.py": f"{helper}\n    {body}\n".encode(), "tests/test_a.py": test.encode()}
        return Inventory(Subject(Project.read(tmp_path)).with_files(files), ["tests/test_a.py::test_it"])

    assert with_body("pass").unknown_to(with_body("assert 1")) == ["tests/test_a.py::test_it"]


def test_a_renamed_test_is_the_same_and_its_copy_is_new(tmp_path):
    original = inventory(tmp_path)
    renamed = [test.replace("plain", "simple") for test in TESTS]
    assert inventory(tmp_path, "test_plain", "test_simple", renamed).unknown_to(original) == []
    copy = "def test_simple():\n    assert 11\ndef test_plain"
    assert (
        inventory(tmp_path, "def test_plain", copy, [renamed[0], *TESTS]).unknown_to(original) == renamed[:1]
    )


@pytest.mark.parametrize(
    ("new", "is_as_strong"),
    [
        ("    assert 10\n    assert 11\n    more()", True),
        ("    use(1)\n    got = run()\n    assert got\n    assert 11", True),
        ("    with raises(E):\n        run()\n    assert 11", True),
        ("    reset()\n    assert 11", False),
        ("    m.f = None\n    assert 10\n    assert 11", False),
        ("    return\n    assert 10\n    assert 11", False),
        ("    return\n    assert 11", False),
        ("    assert 12", False),
    ],
)
def test_a_test_that_only_gains_checks_is_as_strong_as_it_was(tmp_path, new, is_as_strong):
    edited = inventory(tmp_path, "    assert 11", new)
    assert edited.extends("tests/test_a.py::test_plain", inventory(tmp_path)) == is_as_strong


@pytest.mark.parametrize(
    ("new", "is_as_strong"), [("    15\n    >>> fee() + 1\n    16", True), ("    16", False)]
)
def test_a_doctest_that_only_gains_examples_at_its_end_is_as_strong(tmp_path, new, is_as_strong):
    assert inventory(tmp_path, "    15", new).extends(TESTS[-1], inventory(tmp_path)) == is_as_strong


@pytest.mark.parametrize(
    ("head", "added", "is_as_strong"),
    [
        ("for a in b", "use(a); assert a", True),
        ("for a in b", "a = 1; assert a", False),
        ("for a in b", "continue; assert a", False),
        ("with raises(E)", "assert fail()", False),
    ],
)
def test_checks_may_be_added_inside_a_block(tmp_path, head, added, is_as_strong):
    old, new = (inventory(tmp_path, "assert 11", f"{head}: {more}run(a)") for more in ("", f"{added}; "))
    assert new.extends("tests/test_a.py::test_plain", old) == is_as_strong
