"""A supplied candidate is judged only if every module of its folder that it imports will be there."""

import pytest

from pytest_xcb.qualify.supplied import read_candidate
from tests.support import contracts
from tests.support.contracts import refused
from tests.support.projects import STRONG, Project

SHOP = {
    "contracts/fees/contract.toml": 'root = "../.."\nsources = ["shop/fees.py"]\n'
    'reference = ["tests/test_fees.py"]\nsupport = ["tests/cases.py"]\n',
    "contracts/fees/requirements.md": "A tenth.\n",
    "shop/__init__.py": "",
    "shop/fees.py": contracts.SOURCE,
    "shop/rates.py": "RATE = 10\n",
    "tests/test_fees.py": contracts.TESTS,
    "tests/cases.py": "CASES = [1]\n",
}


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("import helpers", "helpers.py"),
        ("def test_a():\n    from helpers import CASES", "helpers.py"),
        ("from . import helpers", "helpers.py"),
        ("from kit.tools import make", "kit/tools.py"),
        ("from kit import make", "kit/__init__.py"),
        ("import pytest\npytest.importorskip('helpers')", "helpers.py"),
        ("from drafts.helpers import CASES", "helpers.py"),
        ("pytest_plugins = ['drafts.helpers']", "helpers.py"),
        ("from cases import CASES", "cases.py"),
    ],
)
def test_a_helper_that_is_no_part_of_the_contract_is_named(tmp_path, statement, helper):
    contracts.write(tmp_path, SHOP | {"drafts/test_a.py": statement, f"drafts/{helper}": "CASES = [2]\n"})
    with refused("CANDIDATE_HELPER_MISSING", helper):
        read_candidate(tmp_path / "drafts", tmp_path, ["fees"])


def test_the_support_of_another_contract_does_not_count(tmp_path):
    other = {path.replace("/fees/", "/bare/"): text.partition("support")[0] for path, text in SHOP.items()}
    contracts.write(tmp_path, SHOP | other | {"tests/test_a.py": "import cases"})
    assert read_candidate(tmp_path / "tests/test_a.py", tmp_path, ["fees"])
    with refused("CANDIDATE_HELPER_MISSING", "cases.py"):
        read_candidate(tmp_path / "tests/test_a.py", tmp_path, ["fees", "bare"])


def test_one_file_does_not_bring_the_test_file_that_it_imports(tmp_path):
    contracts.write(tmp_path, SHOP | {"drafts/test_a.py": "import test_b", "drafts/test_b.py": "B = 1"})
    assert list(read_candidate(tmp_path / "drafts", tmp_path, ["fees"])) == ["test_a.py", "test_b.py"]
    with refused("CANDIDATE_HELPER_MISSING", "test_b.py"):
        read_candidate(tmp_path / "drafts/test_a.py", tmp_path, ["fees"])


@pytest.mark.parametrize(
    ("test", "statement", "more"),
    [
        ("drafts/test_a.py", "import shop.rates", {"drafts/unused.py": "A = 1"}),
        ("drafts/test_a.py", "import cases", {"drafts/cases.py": SHOP["tests/cases.py"]}),
        ("drafts/test_a.py", "import shop.fees", {"drafts/shop/fees.py": "# An old copy."}),
        ("tests/test_a.py", "import cases, tests.cases", {}),
        ("shop/test_a.py", "from shop import fees, rates", {}),
        ("test_a.py", "from shop import fees, rates", {}),
    ],
)
def test_support_the_projects_code_and_unused_files_are_no_obstacle(tmp_path, test, statement, more):
    contracts.write(tmp_path, SHOP | {test: statement} | more)
    assert list(read_candidate(tmp_path / test, tmp_path, ["fees"])) == ["test_a.py"]


def test_a_wrong_test_does_not_qualify_by_losing_its_helper_and_the_next_action_works(tmp_path):
    wrong = "import pytest\ndef test_wrong(): assert pytest.importorskip('{}').FREE == 1\n"
    files = {"drafts/test_a.py": STRONG + wrong.format("helpers"), "drafts/helpers.py": "FREE = 0\n"}
    project = Project(tmp_path, files)
    run = project.pytest("--xcb-candidate=drafts")
    run.require_refusal(1, "CANDIDATE_HELPER_MISSING", "helpers.py")
    assert run.attempts("qualified", "fault_opportunities") == [(False, 0)]

    (project.path / "drafts/helpers.py").rename(project.path / "drafts/test_helpers.py")
    project.write({"drafts/test_a.py": STRONG + wrong.format("test_helpers")})
    project.pytest("--xcb-candidate=drafts").require_refusal(1, "TEST_FAILS_ON_CORRECT", "test_wrong")
