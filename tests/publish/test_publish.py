import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.ledger import new_run
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.receipts import read_run
from pytest_xcb.runner import pool
from tests.support.accounts import xcb
from tests.support.contracts import FEES, SOURCE, TESTS, contents, lock_without_running, patch, write

PROJECT = {
    "pyproject.toml": "",
    "fees.py": SOURCE,
    "tests/test_fees.py": TESTS,
    "contracts/fees/contract.toml": """
        sources = ["fees.py"]
        root = "../.."
        reference = ["tests/test_fees.py"]
    """,
    "contracts/fees/requirements.md": "Nothing up to 100, and a tenth above.\n",
    "faults/fees/boundary.patch": patch("> 100", ">= 100"),
    "faults/fees/rate.patch": patch("// 10", "// 5"),
}
GOOD = """\
import pytest

from fees import fee


@pytest.mark.parametrize(("amount", "expected"), [(0, 0), (100, 0), (5, 0)])
def test_free(amount, expected):
    assert fee(amount) == expected


class TestTenth:
    def test_idle(self):
        assert fee(1) == 0

    def test_large(self):
        assert fee(500) == 50
"""
FLAWED = """\
import os

import pytest

from fees import fee


def test_leaves():
    os._exit(0)


@pytest.mark.parametrize(("amount", "expected"), [(100, 0), (300, 3)])
def test_fee(amount, expected):
    assert fee(amount) == expected
"""


@pytest.fixture(scope="module")
def runner():
    with pool.Runner() as shared:
        yield shared


@pytest.fixture(scope="module")
def judged(tmp_path_factory, runner):
    project = lock_without_running(write(tmp_path_factory.mktemp("judged"), PROJECT))
    for name, text in (("good", GOOD), ("flawed", FLAWED)):
        with new_run(project, project / "reports" / name) as journal:
            qualify_supplied(project, "fees", {"test_new.py": text}, runner, journal)
    return project


@pytest.fixture
def project(judged, runner, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "Runner", lambda **_: nullcontext(runner))
    monkeypatch.chdir(shutil.copytree(judged, tmp_path / "project"))
    return tmp_path / "project"


def publish(run, *options, to="tests"):
    return xcb("publish", "--json", f"reports/{run}", "--to", to, *options)


def refusal(project, *arguments, **others):
    before = contents(project.parent)
    result = publish(*arguments, **others)
    assert (result.status, contents(project.parent)) == (1, before)
    return result.code, *result.json["diagnostic"]["subjects"]


def test_a_qualified_candidate_is_copied_as_it_is_and_never_over_another_file(project):
    before = contents(project)
    result = xcb("publish", "reports/good", "--to", "tests")
    assert "Published 5 tests" in result.out and "Qualified on fees." in result.out
    assert contents(project) == before | {"tests/test_new.py": GOOD.encode()}
    write(project, {"tests/test_new.py": GOOD + "# Mine.\n"})
    assert refusal(project, "good") == ("PUBLISH_WOULD_OVERWRITE", "tests/test_new.py")


@pytest.mark.parametrize(
    ("origin", "others", "moves"),
    [
        ("new_tests", {}, True),
        ("new_tests", {"pytest.ini": "[pytest]\ntestpaths = tests"}, False),
        ("new_tests", {"new_tests/__init__.py": ""}, False),
        ("tests", {}, False),
    ],
    ids=["clash", "not-collected", "package", "in-place"],
)
def test_a_candidate_does_not_collide_with_the_file_that_it_came_from(project, origin, others, moves):
    original = f"{origin}/test_new.py"
    expected = contents(write(project, others | {original: GOOD.replace("\n", "\r\n").encode()}))
    result = publish("good").json
    assert (result["files"], result["moved"]) == (["tests/test_new.py"], [original] * moves)
    if moves:
        [kept] = state_folder(None).glob(f"kept/*/files/{original}")
        assert kept.read_bytes() == expected.pop(original)
    assert contents(project) == {"tests/test_new.py": GOOD.encode()} | expected
    plain = [sys.executable, "-m", "pytest", "-q", "-pno:xcb", "--disable-plugin-autoload"]
    assert subprocess.run(plain, capture_output=True).returncode == 0


def test_a_reference_test_is_never_moved_for_a_candidate_that_equals_it(project, runner):
    with new_run(project, project / "reports/same") as journal:
        qualify_supplied(project, "fees", {"test_fees.py": TESTS}, runner, journal)
    assert refusal(project, "same", to="other")[0] == "PUBLISH_FAILS_IN_PLACE"


def test_a_file_that_plain_pytest_would_pass_over_is_pointed_out(project):
    write(project, {"pytest.ini": "[pytest]\ntestpaths = tests/test_fees.py check*", "checks/notes.txt": ""})
    assert "will not run tests/test_new.py" in xcb("publish", "reports/good", "--to", "tests").out
    assert publish("good", "--as", "more", to="checks").json["not_collected"] == []


def test_an_unqualified_candidate_is_refused_with_its_reason(project):
    code, subject = refusal(project, "flawed")
    assert (code, subject.rpartition(" ")[2]) == ("PUBLISH_NOT_QUALIFIED", "TEST_ENDED_RUN")
    assert refusal(project, "flawed", "--minimal")[0] == "PUBLISH_NOT_QUALIFIED"


def test_source_that_changed_since_the_run_is_refused(project):
    write(project, {"fees.py": SOURCE + "# Later.\n"})
    assert refusal(project, "good") == ("PUBLISH_SOURCE_CHANGED", "fees.py")


def test_edited_receipts_are_refused(project):
    (receipt,) = project.glob("reports/good/receipts/*-proposed.json")
    receipt.write_text(receipt.read_text().replace("== 50", "!= 51"))
    assert refusal(project, "good")[0] == "RECEIPT_EDITED"


def test_a_wrong_choice_name_or_destination_is_refused(project):
    (project / "link").symlink_to(project.parent)
    assert refusal(project, "good", "--contract", "other") == ("PUBLISH_NO_CANDIDATE", "other")
    assert refusal(project, "good", "--attempt", "0") == ("PUBLISH_NO_CANDIDATE", "0")
    assert refusal(project, "good", "--as", "../x")[0] == "PUBLISH_NAME_INVALID"
    assert refusal(project, "good", to="..")[0] == "PUBLISH_OUTSIDE_PROJECT"
    assert refusal(project, "good", to="link")[0] == "WORKSPACE_PATH_UNSAFE"


def test_tests_that_fail_in_their_new_place_are_not_written(project):
    write(project, {"other/conftest.py": "import fees\n\nfees.fee = lambda amount: 0\n"})
    failing = "other/test_new.py::TestTenth::test_large"
    assert refusal(project, "good", to="other") == ("PUBLISH_FAILS_IN_PLACE", failing)


def test_a_test_module_of_the_same_name_elsewhere_is_a_clash_that_as_avoids(project):
    write(project, {"other/test_new.py": "def test_old(): ...\n"})
    assert refusal(project, "good")[0] == "PUBLISH_FAILS_IN_PLACE"
    assert publish("good", "--as", "edges").json["files"] == ["tests/test_edges.py"]


def test_sound_only_publishes_the_good_part_with_its_misses_and_the_original_verdict_stands(project):
    original = contents(project / "reports/flawed")
    result = publish("flawed", "--sound-only").json
    assert (result["qualified"], result["not_caught"]) == (False, {"rate": "missed"})
    assert result["dropped"] == ["test_new.py::test_leaves", "test_new.py::test_fee[300-3]"]
    published = (project / "tests/test_new.py").read_text()
    assert published == FLAWED.replace("import os\n\n", "").replace(", (300, 3)", "").replace(
        "def test_leaves():\n    os._exit(0)\n\n\n", ""
    )
    *_, last = read_run(project / result["new_run"]).attempts.values()
    assert (last.started.arm.evidence, last.candidate) == ("supplied", {"test_new.py": published})
    assert xcb("verify", result["new_run"]).status == 0
    assert contents(project / "reports/flawed") == original


def test_sound_only_refuses_a_candidate_with_no_sound_test(project, runner):
    with new_run(project, project / "reports/wrong") as journal:
        qualify_supplied(project, "fees", {"test_new.py": "def test_a(): assert 0\n"}, runner, journal)
    assert refusal(project, "wrong", "--sound-only") == ("PUBLISH_NOTHING_LEFT", "test_new.py::test_a")


def test_minimal_keeps_only_the_cases_and_methods_that_detect(project):
    result = publish("good", "--minimal").json
    assert (result["qualified"], result["tests"], len(result["dropped"])) == (True, 2, 3)
    smaller = GOOD.replace("(0, 0), (100, 0), (5, 0)", "(100, 0)")
    smaller = smaller.replace("    def test_idle(self):\n        assert fee(1) == 0\n\n", "")
    assert (project / "tests/test_new.py").read_text() == smaller


def test_a_run_of_two_contracts_needs_a_choice_and_a_contracts_own_code_must_be_importable(project, runner):
    own = {path.replace("/fees/", "/own/"): text.replace("fees", "dues") for path, text in FEES.items()}
    own["contracts/own/dues.py"] = own.pop("contracts/own/fees.py")
    lock_without_running(write(project, own), "own")
    with new_run(project, project / "reports/both") as journal:
        for name, text in (("fees", GOOD), ("own", GOOD.replace("fees", "dues"))):
            qualify_supplied(project, name, {"test_new.py": text}, runner, journal)
    assert refusal(project, "both") == ("PUBLISH_AMBIGUOUS", "fees", "own")
    assert refusal(project, "both", "--contract", "own")[0] == "PUBLISH_FAILS_IN_PLACE"
    write(project, {"pytest.ini": "[pytest]\npythonpath = contracts/own\n"})
    assert publish("both", "--contract", "own").json["files"] == ["tests/test_new.py"]
