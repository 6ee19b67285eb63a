"""`--xcb-mutate` on projects as people have them."""

import itertools
import json
import shlex
import signal
import subprocess
import sys
import time

import pytest

from pytest_xcb.mutants import generate
from pytest_xcb.scan.patching import patch_of
from pytest_xcb.source.text import decode_source
from tests.support.contracts import commit, git, write
from tests.support.scans import Scanned, environment, mutate, run_pytest

SOURCE = """\
def is_free(amount):
    return not amount


def shout(text):
    return text.upper()
"""
TESTS = "from fees import *\n\ndef test_free():\n    assert is_free(0) is True\n"
FEES = {"pytest.ini": "", "fees.py": SOURCE, "test_fees.py": TESTS}


def by_line(result):
    return {(mutant["line"], mutant["outcome"]) for mutant in result.mutants}


def test_a_demanding_project_is_scanned_and_a_survivor_is_reproduced(tmp_path):
    project = tmp_path / "mon café"
    files = {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            addopts = "--cov=shop --cov-fail-under=100 -n 2 --doctest-modules --strict-markers"
            filterwarnings = ["error"]
            pythonpath = ["src"]
            markers = ["slow"]
            """,
        "src/shop/frais payés.txt": "",
        "src/shop/fees.py": SOURCE.replace("\n", "\r\n").encode(),
        "tests été/conftest.py": """
            def pytest_addoption(parser):
                parser.addoption("--amount", default=0)

            def pytest_generate_tests(metafunc):
                if "amount" in metafunc.fixturenames:
                    metafunc.parametrize("amount", [metafunc.config.option.amount])
            """,
        "tests été/test_fees.py": """
            import pytest
            from shop.fees import *

            def test_free(amount):
                assert is_free(amount) is True

            @pytest.mark.slow
            def test_deselected():
                assert shout("a") == "A"
            """,
        "test_unnamed.py": "from shop.fees import *\n\ndef test_shout():\n    assert shout('a') == 'A'\n",
    }
    commit(project, "All", files)
    choice = ("-m", "not slow", "tests été")
    result = run_pytest(project, "--xcb-mutate", "src", "--xcb-fail-under", "0.51", *choice)
    assert by_line(result) == {(2, "caught"), (6, "missed")}, result.output
    assert (result.status, "GATE_MISSED" in result.output, "2/4" in result.output) == (1, True, True)
    assert {tuple(m["caught_by"]) for m in result.mutants} == {("tests été/test_fees.py::test_free[0]",), ()}
    assert git(project, "status", "--porcelain", "--untracked-files=no") == b""
    assert subprocess.run(["xcb", "verify", result.folder], env=environment()).returncode == 0

    survivor = result.mutants[-1]
    assert "src/shop/fees.py:6: no test runs shout (1 line)" in result.output
    assert survivor["reproduce"].startswith("python -m pytest ")  # Bare pytest has another `sys.path`.
    again = run_pytest(project, *shlex.split(survivor["reproduce"])[3:])
    assert (again.status, again.outcomes) == (0, {survivor["id"]: "missed"}), again.output


@pytest.mark.parametrize(
    "saved",
    [
        b"A = 1\r\nB = 2\r\n",
        b"\xef\xbb\xbfA = 1\r\nB = 2",
        b"A = 1\nC = (\r\n  3)\r\n\x0c\nB = 2\n",
        "A = 1  # é\nB = 2\n".encode(),
    ],
)
def test_a_patch_applies_to_the_file_as_it_was_saved(tmp_path, saved):
    text = decode_source(saved, "m.py")
    for mutant in (m for m in generate("a b/m.py", text) if m.operator == "assignment"):
        write(
            tmp_path,
            {"a b/m.py": saved, "mutant.patch": patch_of(mutant, text, saved, mutant.edit.path).encode()},
        )
        git(tmp_path, "apply", "mutant.patch")
        patched = (tmp_path / "a b/m.py").read_bytes()
        assert decode_source(patched, "m.py") == mutant.apply(text) != text
        assert (patched.count(b"\r"), patched[:3]) == (saved.count(b"\r"), saved[:3])


def test_a_folder_gives_its_sources_less_exempt_lines_and_unreadable_files(runner, project):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules --ignore=template.py --ignore=setup.py\n",
        "fees.py": SOURCE.replace("upper()", "upper()  # xcb: no-mutate").replace(
            "(amount):", '(amount):\n    """\n    >>> is_free(0)\n    True\n    """'
        ),
        "template.py": "{% if %}",
        "setup.py": "NAME = 1\n",
        "tests/helper.py": "ONE = 1\n",
    }
    result = mutate(runner, write(project, files), ".")
    assert [(m["path"], m["line"], m["caught_by"]) for m in result.mutants] == [
        ("fees.py", 6, ["fees.py::fees.is_free"])
    ] * 2
    assert "template.py" in result.scan["note"]


def test_a_package_that_is_not_mutated_still_imports(runner, project):
    files = {
        "src/shop/__init__.py": "ZERO = 0\n",
        "tool.py": "def is_free(amount):\n    return not amount\n",
        "tests/test_tool.py": "import shop, tool\n\ndef test_free():\n    assert tool.is_free(shop.ZERO)\n",
    }
    assert by_line(mutate(runner, write(project, files), "tool.py")) == {(2, "caught")}


def test_a_diff_mutates_only_the_changed_lines_of_a_renamed_file(runner, project):
    commit(project, "Base", FEES)
    assert mutate(runner, project, ref="HEAD").scan["note"] == "No changed line has a mutant."
    changed = {"dues.py": SOURCE.replace("upper", "lower"), "test_fees.py": TESTS.replace("fees", "dues")}
    result = mutate(runner, write(project, changed | {"fees.py": None}), ref="HEAD")
    assert by_line(result) == {(6, "missed")}
    assert {(mutant["reached"], mutant["confirmed"]) for mutant in result.mutants} == {(False, True)}


def test_a_budget_gives_the_same_marked_sample_each_time(runner, project):
    write(project, FEES)
    clocks = (itertools.count(step=1000).__next__ for _ in "12")
    samples = [mutate(runner, project, "fees.py", budget_seconds=2500, clock=clock) for clock in clocks]
    assert samples[0].outcomes == samples[1].outcomes
    assert [samples[0].scan[key] for key in ("sampled", "judged", "generated")] == [True, 2, 4]
    assert "This is a sample: 2 of 4 mutants" in (samples[0].folder / "report.md").read_text()


@pytest.mark.parametrize(
    ("places", "options", "code"),
    [
        (["absent.py"], {}, "SCAN_PATH_INVALID"),
        (["pytest.ini"], {}, "SCAN_PATH_INVALID"),
        ([".."], {}, "SCAN_PATH_INVALID"),
        (["broken.py"], {}, "CONTRACT_SYNTAX_ERROR"),
        (["fees.py"], {"only": ["absent"]}, "MUTANT_UNKNOWN"),
        (["fees.py"], {"ref": "--output=x"}, "REF_UNKNOWN"),
        (["fees.py"], {"tests": ["broken.py"]}, "SCAN_SUITE_UNUSABLE"),
    ],
)
def test_bad_input_has_a_code(runner, project, places, options, code):
    result = mutate(runner, write(project, FEES | {"broken.py": "def ("}), *places, **options)
    assert result.scan["diagnostic"]["code"] == code
    assert str(project.parent) not in json.dumps(result.report)


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["--xcb-mutate=fees.py", "absent"], 1, "SCAN_TESTS_INVALID"),
        (["--xcb-since=HEAD", "--xcb-mutate=fees.py"], 4, "OPTIONS_INVALID"),
    ],
)
def test_a_bad_command_line_has_a_code_and_no_traceback(project, arguments, status, code):
    result = run_pytest(write(project, FEES), *arguments)
    assert (result.status, code in result.output, "Traceback" in result.output) == (status, True, False)


def test_an_interrupted_scan_keeps_its_results_and_leaves_no_mutant(tmp_path):
    waits = "\ndef test_waits():\n    if shout('a') != 'A':\n        open('waiting', 'w')\n"
    waits += "        __import__('time').sleep(60)\n"
    project, temporary = tmp_path / "project", tmp_path / "tmp"
    commit(project, "All", FEES | {"test_fees.py": TESTS + waits})
    temporary.mkdir()
    command = [sys.executable, "-m", "pytest", "--xcb-mutate=fees.py", "--xcb-output=run"]
    env = environment(TMPDIR=str(temporary))
    with subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(temporary.glob("xcb-*/*/run/project/waiting")):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        output = process.communicate()[0]
    result = Scanned(project / "run")
    assert (process.returncode, result.scan["diagnostic"]["code"]) == (2, "SCAN_INTERRUPTED"), output
    assert "--xcb-resume" in output
    assert (result.scan["sampled"], result.scan["generated"]) == (True, 4)
    assert git(project, "status", "--porcelain", "--untracked-files=no") == b""
    assert list(temporary.glob("xcb-*")) == []
