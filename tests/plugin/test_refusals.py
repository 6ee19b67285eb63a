"""Bad input gets a fixed code, the file and a next action, with no traceback."""

import pytest

from tests.support.projects import STRONG, Project, providers, second_contract

BASELINE = "--xcb-provider=baseline"


@pytest.mark.parametrize(
    ("arguments", "code", "word"),
    [
        ("--xcb-provider codex", "CONSENT_MISSING", "--xcb-execute"),
        ("-o addopts=--xcb-execute", "CONSENT_MISSING", "--xcb-execute"),
        ("--xcb-provider nobody", "OPTIONS_INVALID", "baseline, codex, claude"),
        (f"{BASELINE} --xcb-author-tools", "OPTIONS_INVALID", "--xcb-author-tools"),
        (f"{BASELINE} --xcb-mutate contracts", "OPTIONS_INVALID", "separate runs"),
        ("--xcb-mutant some-id", "OPTIONS_INVALID", "for a scan"),
        (f"{BASELINE} -o xcb_timeout_ms=soon", "OPTIONS_INVALID", "xcb_timeout_ms"),
        (f"{BASELINE} --xcb-contract other", "CONTRACT_NOT_FOUND", "other"),
        (f"{BASELINE} --xcb-output faults", "OUTPUT_EXISTS", "faults"),
        (f"{BASELINE} --xcb-output pytest.ini/below", "OUTPUT_UNWRITABLE", "below"),
        (f"{BASELINE} --xcb-prompts faults", "PROMPTS_INVALID", "faults"),
        ("--xcb-candidate drafts/test_typo.py", "CANDIDATE_MISSING", "drafts/test_typo.py"),
        ("--xcb-candidate=faults --xcb-candidate=contracts", "OPTIONS_INVALID", "once"),
        ("--xcb-resume faults", "RECEIPTS_MISSING", "faults"),
    ],
)
def test_options_that_cannot_work_are_usage_errors_and_write_nothing(project, arguments, code, word):
    run = project.pytest(*arguments.split())
    run.require_refusal(4, code, word)
    assert run.folder is None


def test_no_file_or_variable_can_give_consent(project):
    project.pytest(env={"PYTEST_ADDOPTS": "--xcb-execute"}).require_refusal(4, "CONSENT_MISSING")
    project.write({"pytest.ini": "[pytest]\naddopts = --xcb-execute\n"})
    project.pytest("--xcb-execute").require_refusal(4, "CONSENT_MISSING")
    project.write({"conftest.py": providers("{'contracts': scripted()}")})
    project.write({"pytest.ini": "[pytest]\naddopts = --xcb-provider contracts\n"})
    project.pytest("contracts").require_refusal(4, "CONSENT_MISSING", "--xcb-provider contracts")


def test_an_exercise_needs_a_contract(tmp_path):
    Project(tmp_path, frozen=()).pytest(BASELINE).require_refusal(4, "NO_CONTRACTS", "xcb init")


def test_a_broken_contract_is_a_setup_error_before_any_role_and_no_gate_excuses_it(tmp_path):
    damage = {
        "broken": {"contracts/broken/contract.toml": "sources = ["},
        "edited": {"faults/edited/boundary.patch": None},
        "key": {"contracts/key/contract.toml": 'sources = ["fees.py"]\ncolour = 1\n'},
        "missing": {"contracts/missing/fees.py": None},
        "outside": {"contracts/outside/contract.toml": 'sources = ["../fees/fees.py"]\n'},
    }
    files = {path: text for name in damage for path, text in second_contract(name).items()}
    project = Project(tmp_path, files, frozen=damage)
    project.write({"contracts/fees/contract.toml": None})
    for change in damage.values():
        project.write(change)
    run = project.pytest(BASELINE, "--xcb-fail-under=0")
    for attempt in run.report["attempts"]:
        problem = attempt["diagnostic"]
        run.require_refusal(1, problem["code"], problem["next_action"], *problem["subjects"])
        assert any(f"/{attempt['contract']}/" in subject for subject in problem["subjects"]), problem
    keys = ("contract", "setup_error", "role_invocations", "fault_opportunities")
    assert run.attempts(*keys) == [(name, True, 0, 0) for name in damage]


@pytest.mark.parametrize(
    ("files", "code", "file", "opportunities"),
    [
        ({"test_a.py": "def test_a(:\n"}, "TEST_SYNTAX", "test_a.py", 1),
        ({"test_a.py": "import fees\n"}, "CANDIDATE_NO_TESTS", "test_a.py", 1),
        ({"test_a.py": STRONG, "conftest.py": ""}, "CANDIDATE_NOT_TESTS_ONLY", "conftest.py", 0),
        ({f"test_{n}.py": "" for n in range(201)}, "CANDIDATE_TOO_LARGE", "200 files", 0),
        ({"notes.txt": ""}, "CANDIDATE_MISSING", "drafts", 0),
    ],
)
def test_a_malformed_candidate_is_named_in_a_report(project, files, code, file, opportunities):
    project.write({f"drafts/{name}": text for name, text in files.items()})
    run = project.pytest("--xcb-candidate", "drafts")
    run.require_refusal(1, code, file)
    assert run.attempts("code", "fault_opportunities") == [(code, opportunities)]


def test_a_folders_conftest_is_accepted_once_it_is_support(tmp_path):
    files = {
        "contracts/fees/contract.toml": 'sources = ["fees.py"]\nsupport = ["tests/conftest.py"]\n',
        "contracts/fees/tests/conftest.py": "import pytest\n@pytest.fixture\ndef limit(): return 100\n",
        "contracts/fees/tests/test_new.py": "import fees\ndef test_it(limit): assert fees.fee(limit) == 0\n",
    }
    run = Project(tmp_path, files).pytest("--xcb-candidate=contracts/fees/tests")
    assert run.attempts("qualified", "qualified_detections") == [(True, 1)]


def test_a_contract_too_large_for_a_prompt_is_refused_before_any_role(project):
    run = project.pytest(BASELINE, "-o", "xcb_max_prompt_bytes=100")
    run.require_refusal(1, "SOURCE_TOO_LARGE", "fees.py", "functions")
    assert run.attempts("setup_error", "role_invocations") == [(True, 0)]


def test_a_gate_with_nothing_to_measure_fails(tmp_path):
    project = Project(tmp_path, {"test_own.py": "def test_own(): pass\n"}, frozen=())
    project.pytest("--xcb-fail-under=0").require_refusal(1, "GATE_EMPTY")


def test_receipts_that_cannot_be_written_stop_the_spending(project):
    spoil = "def spoil(request):\n    shutil.rmtree('run/receipts')\n    return {'plan': []}"
    table = "{'mine': scripted(architect=spoil, author=lambda request: open('spent', 'w'))}"
    project.write({"conftest.py": providers(table, f"import shutil\n{spoil}")})
    project.pytest("--xcb-provider=mine", "--xcb-output=run").require_refusal(1, "RECEIPT_UNWRITABLE")
    assert not (project.path / "spent").exists()
