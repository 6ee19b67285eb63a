"""Suites that other tools score wrongly get the score that they deserve."""

import hashlib

import pytest

from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS
from tests.support.contracts import write
from tests.support.scans import mutate

DOUBLE = "def double(number):\n    return number + number\n"
DIGEST = hashlib.sha256(DOUBLE.encode()).hexdigest()
IDLE = "def test_idle():\n    pass\n"


def scanned(runner, project, tests, source=DOUBLE):
    header = "import os\nimport pytest\nimport numbers_of\nfrom numbers_of import double\n"
    write(project, {"numbers_of.py": source, "test_it.py": header + tests})
    return mutate(runner, project, "numbers_of.py")


def outcomes(result):
    assert result.scan["diagnostic"] is None
    return set(result.outcomes.values())


def test_tests_that_fail_at_random_catch_nothing(runner, project):
    tests = """
@pytest.mark.parametrize("case", range(16))
def test_luck(case):
    double(1)
    assert os.urandom(1)[0] >= 77 or case == 0
"""
    result = scanned(runner, project, tests, "def double(number):\n    _ = 5, 6\n")
    assert "TEST_UNSTABLE" in result.scan["unsound_tests"].values()
    assert "caught" not in outcomes(result)


def test_the_kills_of_a_test_that_proves_flaky_are_withdrawn(runner, project):
    # It is steady in the whole suite. Alone it fails under one hash seed, as some mutants make it do.
    tests = """
def test_first():
    os.environ["FIRST"] = "1"

def test_shaky():
    lucky = os.environ["PYTHONHASHSEED"] == "1"
    assert double(3) is not None
    assert lucky or ("FIRST" in os.environ and double(3) == 6)
"""
    result = scanned(runner, project, tests, "def double(number):\n    return number + 3\n")
    assert result.scan["unsound_tests"] == {"test_it.py::test_shaky": "TEST_UNSTABLE"}
    assert outcomes(result) == {"inconclusive"}


def test_a_test_that_passes_alone_only_under_one_mutant_catches_no_others(runner, project, monkeypatch):
    monkeypatch.setattr("pytest_xcb.engine.kill_search._FLAKINESS_RUNS", 2)  # Nothing here is flaky.
    source = "def double(number):\n    if not READY:\n        raise OSError\n    _ = 1, 2\nREADY = []\n"
    tests = "def test_first():\n    numbers_of.READY.append(1)\ndef test_it():\n    double(1)\n"
    result = scanned(runner, project, tests, source)
    assert {mutant["outcome"] for mutant in result.mutants if mutant["line"] == 4} == {"missed"}


def test_a_test_that_hashes_the_source_is_left_out(runner, project):
    tests = f"""
def test_hash():
    import hashlib
    double(1)
    with open(numbers_of.__file__, "rb") as file:
        assert hashlib.sha256(file.read()).hexdigest() == "{DIGEST}"
"""
    result = scanned(runner, project, tests + IDLE)
    assert result.scan["unsound_tests"] == {"test_it.py::test_hash": "TEST_FAILS_ON_CONTROL"}
    assert outcomes(result) == {"inconclusive"}


def test_a_hash_of_the_source_in_a_tests_id_earns_nothing(runner, project):
    tests = f"""
import hashlib, pathlib
TEXT = pathlib.Path(numbers_of.__file__).read_bytes()

@pytest.mark.parametrize("digest", [hashlib.sha256(TEXT).hexdigest()])
def test_hash(digest):
    double(1)
    assert digest == "{DIGEST}"
"""
    source = DOUBLE + "double(1)\n"
    tests = tests.replace(DIGEST, hashlib.sha256(source.encode()).hexdigest())
    assert "caught" not in outcomes(scanned(runner, project, tests + IDLE, source))


def test_an_exit_on_a_difference_is_a_crash(runner, project):
    result = scanned(runner, project, "def test_exit():\n    if double(3) != 6:\n        os._exit(1)\n")
    assert outcomes(result) == {"inconclusive"}
    assert {mutant["reason"] for mutant in result.mutants} == {"crashed at test_it.py::test_exit"}


def test_a_suite_that_always_fails_is_refused(runner, project):
    result = scanned(runner, project, "def test_fails():\n    assert double(1) == 3\n")
    assert result.scan["diagnostic"]["code"] == "SCAN_SUITE_UNUSABLE"
    assert result.scan["diagnostic"]["subjects"] == ["test_it.py::test_fails"]
    assert result.mutants == []


def test_a_failing_test_earns_nothing_under_the_id_that_a_mutant_gives_it(runner, project):
    tests = '@pytest.mark.parametrize("value", [double(1)])\ndef test_fails(value):\n    assert False\n'
    assert outcomes(scanned(runner, project, tests + IDLE)) == {"missed"}


@pytest.mark.parametrize(
    "tests",
    [
        '@pytest.mark.parametrize("value", [double(3)])\ndef test_six(value):\n    assert value == 6\n',
        "def test_six():\n    import subprocess, sys\n"
        "    check = 'from numbers_of import double; assert double(3) == 6'\n"
        "    subprocess.run([sys.executable, '-S', '-c', check], check=True)\n",
    ],
    ids=["computed at collection", "asserted in a subprocess"],
)
def test_a_strong_suite_catches_everything(runner, project, tests):
    assert outcomes(scanned(runner, project, tests)) == {"caught"}


def test_a_mutant_that_breaks_the_import_is_inconclusive(runner, project):
    result = scanned(runner, project, IDLE, "double = abs(True)\n")
    broken = [mutant for mutant in result.mutants if "abs(True)" not in mutant["patch"].split("\n+")[-1]]
    assert outcomes(result) == {"missed", "inconclusive"}
    assert "collection failed at test_it.py" in {mutant["reason"] for mutant in broken}


def test_a_failure_under_one_hash_seed_only_is_unstable(runner, project):
    tests = 'def test_half():\n    assert double(3) == 6 or os.environ["PYTHONHASHSEED"] == "%s"\n'
    source = "def double(number):\n    return 6\n"
    found = [scanned(runner, project, tests % seed, source).outcomes for seed in HASH_SEEDS]
    # A survivor's confirmation may have the other seed, so both scans can see the failure.
    assert all({found[0][id], found[1][id]} - {"missed"} == {"unstable"} for id in found[0])


def test_a_mutant_that_fails_one_file_and_breaks_the_import_of_another_is_inconclusive(runner, project):
    write(project, {"test_other.py": "from numbers_of import LOW\nassert LOW\n" + IDLE})
    tests = "def test_it():\n    assert double(0) == (1, 5, 7)\n"
    source = "LOW = 1\nMIDDLE = 5\nHIGH = 7\ndef double(number):\n    return LOW, MIDDLE, HIGH\n"
    result = scanned(runner, project, tests, source)
    found = {mutant["patch"].split("\n+")[-1].partition("\n")[0]: mutant for mutant in result.mutants}
    assert found["LOW = 0"]["reason"] == "collection failed at test_other.py"
    assert {found[line]["outcome"] for line in ("LOW = 2", "MIDDLE = 6", "HIGH = 8")} == {"caught"}


@pytest.mark.parametrize(
    "other",
    ["from numbers_of import double\nassert double(0)", "from test_it import FIRST\nassert FIRST"],
    ids=["calls it", "imports a file that does"],
)
def test_a_function_that_breaks_the_import_of_another_file_is_inconclusive(runner, project, other):
    write(project, {"test_other.py": f"{other}\n{IDLE}"})
    tests = "FIRST = double(0)\ndef test_it():\n    assert double(0) == 1\n"
    result = scanned(runner, project, tests, "def double(number):\n    return 1\n")
    found = {mutant["patch"].split("\n+")[-1].split()[-1]: mutant["outcome"] for mutant in result.mutants}
    assert (found["0"], found["2"]) == ("inconclusive", "caught")


def test_a_cached_value_that_breaks_the_import_of_another_file_is_inconclusive(runner, project):
    write(project, {"test_other.py": f"from numbers_of import double\nassert double(0)\n{IDLE}"})
    source = "import functools\n@functools.cache\ndef double(number):\n    return 1\n"
    result = scanned(runner, project, "double(0)\ndef test_it():\n    assert double(1) == 1\n", source)
    found = {mutant["patch"].split("\n+")[-1].split()[-1]: mutant["outcome"] for mutant in result.mutants}
    assert (found["0"], found["2"]) == ("inconclusive", "caught")


def test_one_mutant_does_not_hide_that_another_breaks_an_import(runner, project):
    write(project, {"test_other.py": f"from numbers_of import *\nassert LIMIT == 1 or not STRICT\n{IDLE}"})
    source = "LIMIT = 1\nSTRICT = True\ndef double():\n    return LIMIT, STRICT\n"
    result = scanned(runner, project, "def test_it():\n    assert double() == (1, True)\n", source)
    assert {mutant["outcome"] for mutant in result.mutants if mutant["line"] == 1} == {"inconclusive"}


def test_constants_that_only_a_test_reads_cannot_hide_each_other(runner, project):
    tests = (
        "def test_a():\n    assert double(1) == 2\ndef test_b():\n    assert len({*numbers_of.PAIR}) == 1\n"
    )
    result = scanned(runner, project, tests, "double = lambda number: 2\nPAIR = (5, 5)\n")
    found = {mutant["patch"].split("\n+")[-1].strip(): mutant["outcome"] for mutant in result.mutants}
    assert (found["PAIR = (6, 5)"], found["PAIR = (5, 6)"]) == ("caught", "caught")


def test_cases_in_the_order_of_a_set_catch_a_mutant_in_cold_mode_too(project, monkeypatch):
    monkeypatch.setattr("pytest_xcb.engine.kill_search._FLAKINESS_RUNS", 1)  # Nothing here is flaky.
    tests = "@pytest.mark.parametrize('text', {'a', 'b'})\ndef test_it(text):\n    assert double(text)\n"
    with Runner(mode="cold", jobs=2) as cold:
        result = scanned(cold, project, tests, "def double(text):\n    return text\n")
    assert outcomes(result) == {"caught"}


def test_a_suite_that_changes_its_folder_at_import_still_meets_its_mutants(runner, project):
    tests = "os.chdir('..')\ndef test_it():\n    assert double(3) == 6\n"
    assert outcomes(scanned(runner, project, tests)) == {"caught"}
