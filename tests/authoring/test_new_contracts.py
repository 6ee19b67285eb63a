import json
import tomllib

import pytest

from pytest_xcb.authoring.freeze import freeze
from pytest_xcb.authoring.mutate import mutate
from pytest_xcb.authoring.origin import Sampling
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.lock import load_locked
from tests.support.contracts import SOURCE, TESTS, commit, contents, git, write

REAL_PROJECT = {
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p tests.plugin"\nfilterwarnings = ["error"]',
    ".gitignore": "_version.py",
    "src/shop/billing/__init__.py": "from ._version import VERSION",
    "src/shop/billing/_version.py": "VERSION = 1",
    "src/shop/billing/fees.py": SOURCE + "\n\ndef _private():\n    'Unlisted.'\n",
    "tests/plugin.py": "",
    "tests/conftest.py": """\
        from pathlib import Path

        import pytest


        @pytest.fixture
        def large():
            return int((Path(__file__).parent / "data" / "large.txt").read_text())
        """,
    "tests/data/large.txt": "200",
    "tests/helpers.py": "SMALL = 100",
    "tests/unused.py": "",
    "tests/test_fees.py": """\
        from shop.billing.fees import fee
        from tests.helpers import SMALL


        def test_fees(large):
            assert (fee(SMALL), fee(large)) == (0, 20)
        """,
}
RECORD = {
    "task_id": "Python/7",
    "prompt": '\n\ndef one():\n    return 1\n\n\ndef after(n):\n    """The next number."""\n',
    "canonical_solution": "    return n + one()\n",
    "buggy_solution": "    return n + 2 * one()",
    "entry_point": "after",
    "test": (
        "def check(candidate):\n    assert True, 'filler'\n    assert candidate(0) == one()\n"
        "    import random\n    for _ in range(3):\n        n = random.randint(0, 9)\n"
        "        assert candidate(n) == n + 1\n\ncheck(after)"
    ),
}


def test_init_finds_the_layout_and_the_support_and_the_result_freezes(tmp_path, run_xcb, select):
    project = tmp_path / "my shöp"
    commit(project, "Start", REAL_PROJECT)
    arguments = ["fees", "--source", "../src/shop/billing/fees.py", "--reference", "test_fees.py"]
    status, out, _ = run_xcb(project / "tests", "init", *arguments)
    assert status == 0
    assert "xcb faults mutate fees" in out
    assert tomllib.loads((project / "contracts/fees/contract.toml").read_text()) == {
        "timeout_ms": 120_000,
        "root": "../..",
        "sources": ["src/shop/billing/fees.py"],
        "pythonpath": ["src", "."],
        "reference": ["tests/test_fees.py"],
        "support": ["tests/conftest.py", "tests/plugin.py", "tests/data"],
        "min_detection": 1.0,
    }
    assert load(project, "fees").requirements == (
        "# `shop.billing.fees`\n\nPrices.\n\n## `fee(amount)`\n\nNothing up to 100, and a tenth above.\n"
    )
    assert mutate(select(project), Sampling(2)).faults
    write(project, {"reports/run/report.json": "{}"})
    assert git(project, "check-ignore", "reports/run/report.json")
    assert not git(project, "diff", "HEAD")


@pytest.mark.parametrize(
    ("files", "warned"),
    [
        ({}, True),
        ({"pyproject.toml": "", "setup.py": "setup(name='fees')"}, True),
        ({"pyproject.toml": ""}, False),
        ({"src/other.py": ""}, False),
        ({"setup.cfg": "[options]\npy_modules = fees"}, False),
        ({"pyproject.toml": '[project]\nname = "fees"\n[tool.setuptools]\npy-modules = ["fees"]'}, False),
        ({"pyproject.toml": '[project]\nname = "fees"\n[build-system]\nbuild-backend = "flit"'}, False),
    ],
)
def test_init_warns_where_its_folders_will_confuse_setuptools(tmp_path, run_xcb, files, warned):
    write(tmp_path, {"fees.py": SOURCE, "pyproject.toml": '[project]\nname = "fees"'} | files)
    status, _, err = run_xcb(tmp_path, "init", "fees", "--source", "fees.py")
    assert (status, "setuptools" in err) == (0, warned)


def test_a_folder_of_sources_leaves_out_what_git_ignores(tmp_path, run_xcb):
    commit(tmp_path, "Start", REAL_PROJECT)
    run_xcb(tmp_path, "init", "fees", "--source", "src")
    assert list(load(tmp_path, "fees").sources) == [
        "src/shop/billing/__init__.py",
        "src/shop/billing/fees.py",
    ]


def test_init_takes_a_folder_of_sources_and_functions_and_no_reference(tmp_path, run_xcb):
    files = {
        "pkg/a.py": SOURCE,
        "pkg/b.py": "class B:\n    def m(self): 'Doc.'",
        "pkg/tests/test_a.py": TESTS,
    }
    write(tmp_path, files | {"setup.py": "", "reports/q1/sales.csv": ""})
    _, out, _ = run_xcb(tmp_path, "init", "all", "--source", "pkg", "--function", "B", "--json")
    assert json.loads(out)["files"] == ["contracts/all/contract.toml", "contracts/all/requirements.md"]
    contract = load(tmp_path, "all")
    assert (list(contract.sources), contract.functions) == (["pkg/a.py", "pkg/b.py"], ("B",))
    assert "B.m(self)" in contract.requirements and "fee(" not in contract.requirements
    assert contract.reference_tests == ()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("fees --source m.py", "CONTRACT_EXISTS"),
        ("../up --source m.py", "CONTRACT_NAME_INVALID"),
        ("new --source gone.py", "CONTRACT_FILE_MISSING"),
        ("new --source ../outside.py", "CONTRACT_PATH_OUTSIDE_ROOT"),
        ("new --source broken.py", "CONTRACT_SYNTAX_ERROR"),
        ("new --source notes.txt", "CONTRACT_INVALID"),
        ("new --source m.py --function nothing", "CONTRACT_INVALID"),
        ("new --source m.py --reference broken.py", "CONTRACT_SYNTAX_ERROR"),
        ("new --source m.py --reference m.py", "SUPPORT_LEAKS"),
        ("new --source m.py --reference docs", "REFERENCE_EMPTY"),
    ],
)
def test_an_init_that_fails_leaves_the_project_as_it_was(project, run_xcb, arguments, code):
    before = contents(write(project, {"m.py": SOURCE, "broken.py": "def", "notes.txt": "", "docs/a.md": ""}))
    status, _, err = run_xcb(project, "init", *arguments.split())
    assert (status, err.partition(":")[0]) == (1, code)
    assert contents(project) == before


def test_the_example_is_frozen_and_ready(tmp_path, run_xcb):
    status, out, _ = run_xcb(write(tmp_path, {"setup.py": ""}), "init", "--example")
    assert (status, "xcb faults" in out) == (0, False)
    assert len(load_locked(tmp_path, "example").faults) == 2


def test_an_imported_record_has_a_seeded_test_for_each_assertion_and_freezes(tmp_path, run_xcb, select):
    write(tmp_path, {"setup.py": "", "set.jsonl": f"{json.dumps(RECORD)}\r\n\r\n".encode("utf-8-sig")})
    for _ in range(2):
        assert run_xcb(tmp_path, "import", "humanevalfix", "set.jsonl")[0] == 0
    contract = load(tmp_path, "humanevalfix-007")
    [tests] = contract.reference.values()
    assert tests.count(b"def test_") == 2 and b"random.seed(0)" in tests
    assert "The next number." in contract.requirements
    assert freeze(select(tmp_path, "humanevalfix-007")).faults == ["bug"]

    before = contents(write(tmp_path, {"contracts/humanevalfix-007/requirements.md": "Mine now."}))
    assert run_xcb(tmp_path, "import", "humanevalfix", "set.jsonl")[2].startswith("CONTRACT_EXISTS")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "line",
    [
        "{",
        "[]",
        json.dumps(RECORD),
        json.dumps(RECORD | {"task_id": "../../x"}),
        json.dumps(RECORD | {"task_id": "Python/8", "test": "assert"}),
        json.dumps(RECORD | {"task_id": "Python/8", "entry_point": "os; x"}),
    ],
    ids=["json", "type", "twice", "path", "syntax", "entry"],
)
def test_one_bad_record_is_named_by_line_and_nothing_is_imported(tmp_path, run_xcb, line):
    before = contents(write(tmp_path, {"setup.py": "", "set.jsonl": f"{json.dumps(RECORD)}\n{line}\n"}))
    status, _, err = run_xcb(tmp_path, "import", "humanevalfix", "set.jsonl")
    assert status == 1 and err.startswith("DATASET_INVALID") and "Line 2" in err
    assert contents(tmp_path) == before
