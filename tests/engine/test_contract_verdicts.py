"""What a demonstration and a qualification credit, with real runs."""

import json

import pytest

from pytest_xcb.cli.main import main
from pytest_xcb.contracts.demonstration import demonstrate
from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.suites import candidate_suite, reference_suite
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import RunLimits
from tests.support.contracts import write
from tests.support.scans import run_pytest

RATES = 'RATES = {"eu": 5, "us": 7}\ndef fee(region):\n    return RATES[region]\n'
EXACT = "from m import *\ndef test_exact():\n    assert (fee('eu'), fee('us')) == (5, 7)\n"


def contract(folder, source, reference, **faults):
    files = {f"faults/c/{name}.py": text for name, text in faults.items()}
    files["reference_tests/c/test_m.py"] = reference
    about = {"contract.toml": 'sources = ["m.py"]', "requirements.md": "Fees.", "m.py": source}
    return write(
        folder, files | {f"contracts/c/{name}": text for name, text in about.items()} | {"pytest.ini": ""}
    )


def outcomes(project, runner, **options):
    verdicts = demonstrate(load(project, "c"), runner, **options).verdicts
    return {verdict.id: (verdict.outcome, verdict.reason) for verdict in verdicts}


def test_a_fault_that_the_reference_catches_only_when_rewritten_is_not_demonstrated(runner, tmp_path):
    reference = """
import m
def test_rewritten_and_wrong():
    assert m.fee("eu") == 5 or "RATES[region]" in open(m.__file__).read()
"""
    project = contract(tmp_path, RATES, reference, dearer=RATES.replace("5", "6"))
    assert outcomes(project, runner) == {"dearer": ("unstable", "it passes on the fault's own bytes")}


@pytest.mark.slow
def test_only_the_full_limit_catches_a_fault(tmp_path):
    source = (
        "from time import process_time as t\ndef work():\n    end = t() + {}\n    while t() < end: pass\n"
    )
    reference = "import m\ndef test_work():\n    m.work()\n"
    project = contract(
        tmp_path, source.format(0), reference, slower=source.format(1.4), hangs=source.format(99)
    )
    with Runner(jobs=2, limits=RunLimits(cpu_seconds=2)) as runner:
        assert outcomes(project, runner) == {"hangs": ("caught", ""), "slower": ("missed", "")}


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    project = contract(tmp_path_factory.mktemp("rates"), RATES, EXACT, renamed=RATES.replace('"us"', '"uk"'))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        assert main(["freeze"]) == 0
    return project


def test_a_sound_test_keeps_its_detection_when_ids_change_with_the_fault_or_with_each_run(frozen):
    tests = """
import pytest, uuid
@pytest.mark.parametrize("region", [*RATES, str(uuid.uuid4())])
def test_each(region):
    assert region
"""
    result = run_pytest(write(frozen, {"by_table/test_t.py": EXACT + tests}), "--xcb-candidate=by_table")
    assert result.status == 0, result.output
    assert result.report["attempts"][0]["faults"][0]["caught_by"] == ["test_t.py::test_exact"]


def test_cases_that_cannot_be_made_earn_nothing_and_cost_no_other_test(runner, tmp_path):
    # Ids that vary are numbered, and the broken case must not take one of the numbers.
    mark = "@pytest.mark.parametrize('region', m.RATES, ids=lambda region: uuid.uuid4().hex)"
    each = f"import m, pytest, uuid\n{mark}\ndef test_each(region):\n    pass\n"
    gone = "RATES = None\n" + RATES.partition("\n")[2]
    both, alone = (contract(tmp_path / str(len(t)), RATES, t, gone=gone) for t in (EXACT + each, each))
    assert outcomes(both, runner)["gone"][0] == "caught"
    assert outcomes(alone, runner)["gone"][0] == "inconclusive"


def test_a_candidate_whose_cases_cannot_be_made_on_the_correct_source_is_not_qualified(frozen):
    broken = "import pytest\n@pytest.mark.parametrize('absent', [1])\ndef test_each():\n    pass\n"
    result = run_pytest(write(frozen, {"broken/test_t.py": EXACT + broken}), "--xcb-candidate=broken")
    assert result.report["attempts"][0]["diagnostic"]["code"] == "TEST_FAILS_ON_CORRECT"
    assert "uses no argument 'absent'" in result.output


@pytest.mark.parametrize("candidate", ["with_data", "with_data/test_d.py"])
def test_a_candidates_data_files_are_staged_with_it(frozen, candidate):
    tests = """
import json, pathlib, pytest, m
def test_callable():
    assert callable(m.fee)
CASES = pathlib.Path(__file__).parent / "cases"
@pytest.mark.parametrize("file", sorted(CASES.glob("*")), ids=lambda file: file.name)
def test_case(file):
    region, wanted = json.loads(file.read_bytes())
    assert m.fee(region) == wanted
"""
    # The reference has the word "us" too, and that does not make the file its own.
    case = json.dumps(["us", 7]).encode("utf-16")
    write(frozen, {"with_data/test_d.py": tests, "with_data/cases/us.json": case})
    result = run_pytest(frozen, f"--xcb-candidate={candidate}")
    assert result.status == 0, result.output
    assert result.report["attempts"][0]["faults"][0]["caught_by"] == ["test_d.py::test_case[us.json]"]


def test_a_candidate_after_which_plain_pytest_fails_is_not_qualified(frozen):
    leaves = "import atexit, os\natexit.register(os._exit, 1)\n"
    result = run_pytest(write(frozen, {"leaves/test_l.py": leaves + EXACT}), "--xcb-candidate=leaves")
    assert result.report["attempts"][0]["diagnostic"]["code"] == "SESSION_FAILS"


def test_a_conftest_above_the_root_serves_the_reference_and_gives_a_candidate_no_answers(tmp_path):
    files = {
        "pytest.ini": "[pytest]",
        "conftest.py": "import pytest\n@pytest.fixture\ndef answers():\n    return {'eu': 5}\n",
        "lib/m.py": RATES,
        "lib/test_m.py": "def test_fee(answers):\n    pass\n",
        "contracts/c/contract.toml": 'root = "../../lib"\nsources = ["m.py"]\nreference = ["test_m.py"]',
        "contracts/c/requirements.md": "Fees.",
    }
    loaded = load(write(tmp_path, files), "c")
    assert {"../conftest.py", "../pytest.ini"} <= reference_suite(loaded).files.keys()
    staged = candidate_suite(loaded, {"test_new.py": EXACT}).files
    assert [path for path in staged if path.startswith("../")] == ["../pytest.ini"]


def test_a_long_elif_chain_gets_faults(tmp_path, monkeypatch):
    chain = "".join(f"    {'el' * bool(n)}if code == {n}:\n        return {n + 1}\n" for n in range(400))
    tests = "from m import zone\ndef test_zones():\n    assert all(zone(n) == n + 1 for n in range(400))\n"
    monkeypatch.chdir(
        write(tmp_path, {"m.py": f"def zone(code):\n{chain}", "test_m.py": tests, "pytest.ini": ""})
    )
    assert main(["init", "zones", "--source", "m.py", "--reference", "test_m.py"]) == 0
    assert main(["faults", "mutate", "zones", "--max", "1"]) == 0
