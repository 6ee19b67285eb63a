"""A test that does less because the sandbox hides a file or a program leaves no survivor."""

import os
import sys
from dataclasses import replace

import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.clean_runs import clean_runs
from pytest_xcb.engine.hidden_files import needed_files, note_on
from pytest_xcb.project.model import Project
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.sandbox import backends, launcher
from pytest_xcb.scan.subject import Subject
from tests.support.applications import Application
from tests.support.trees import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="about the Linux back ends")

FEES = "def fee(total):\n    return total // 10\n"
HEAD = "import ctypes, os, pathlib, shutil, subprocess, sys, pytest\nOUT = {!r}\n"
HELPER = """
def reads(path):
    try:
        return open(os.path.expanduser(path)).read()
    except OSError:
        return None
"""
TESTS = """
def test_skips():
    reads(OUT + '/rates') or pytest.skip()

def test_takes_another_branch():
    if reads('~/tables/rates'):
        assert True

def test_beside_the_project():
    reads('../corpus/rates') or pytest.skip()

def test_c_library():
    assert ctypes.CDLL(None).open((OUT + '/font').encode(), 0)

def test_shell():
    subprocess.run(['sh', '-c', 'cat "$0"/of-shell', OUT])

def test_linked_program():
    subprocess.run(['sh', '-c', 'linked']).returncode and pytest.skip()

def test_wrapper_script():
    subprocess.run(['wrapper']).returncode and pytest.skip()

def test_named_settings():
    reads('~/.config/fees/settings')

def test_skips_without_settings():
    reads('~/.' + 'cloud' + '/login') or pytest.skip()

def test_optional_settings_of_a_library():
    reads('~/.' + 'netrc')

def test_a_library_asks_the_user_database_for_home():
    reads(os.path.dirname(OUT) + '/user/.' + 'netrc')

def test_a_tool_searches_the_folders_above():
    for folder in pathlib.Path.cwd().parents:
        reads(folder / ('setup' + '.cfg')), reads(folder / ('.' + 'env'))

def test_reads_the_settings_above():
    reads('../tox.ini')

def test_resolves_made_up_paths():
    for path in ('/opt/made-up/x', '/srv/made-up', '~/Documents/made-up'):
        pathlib.Path(path).expanduser().resolve()

def test_asks_for_a_usual_folder():
    os.path.isdir(os.path.expanduser('~/Downloads'))

def test_absent_here_too():
    reads(OUT + '/absent') or pytest.skip()

def test_makes_its_own():
    reads('~/made') or open(os.path.expanduser('~/made'), 'w').close()
"""


@pytest.fixture(scope="module", params=[backends.NAMESPACES, backends.LANDLOCK])
def runner(request):
    offered = (sandbox for sandbox in backends.candidates() if sandbox.backend == request.param)
    sandbox = next(offered, None)
    with Runner(jobs=1) as runner:
        if sandbox is None or (
            request.param == backends.NAMESPACES and runner.sandbox.backend != request.param
        ):
            pytest.skip("this machine does not offer that back end")
        if runner.sandbox.backend != request.param:
            runner.sandbox = launcher.self_check(sandbox)
        yield runner


@pytest.fixture
def look(runner, tmp_path, monkeypatch):
    """Runs the tests above with these settings."""
    out, home, programs = tmp_path / "out", tmp_path / "user", tmp_path / "bin"
    write(out, dict.fromkeys(["rates", "font", "of-shell"], "10") | dict.fromkeys(["a", "b"], "#!/bin/sh\n"))
    write(
        home, dict.fromkeys(["tables/rates", ".config/fees/settings", ".cloud/login", ".netrc", "made"], "1")
    )
    write(tmp_path, {"corpus/rates": "10", "bin/wrapper": f"#!/bin/sh\nexec {out}/b\n"})
    write(
        tmp_path, dict.fromkeys(["setup.cfg", ".env", "tox.ini", "user/Documents/a", "user/Downloads/a"], "")
    )
    (programs / "linked").symlink_to(out / "a")
    for program in (out / "a", out / "b", programs / "wrapper"):
        program.chmod(0o755)
    root = write(tmp_path / "app", {"test_it.py": HEAD.format(str(out)) + HELPER + TESTS})
    write(root, {"pytest.ini": "[pytest]\n"})
    monkeypatch.setenv("HOME", str(home))
    shell = ProjectSettings(shell={"PATH": f"{programs}:{os.defpath}"})

    def look(**settings):
        suite = Subject(Project.read(root, replace(shell, **settings))).suite([])
        run = runner.submit(suite, Job(cold=True, lookups=True)).result()
        return run.result, needed_files(suite, run)

    return look


def test_each_is_named_with_its_test_and_the_setting_shows_it(look, tmp_path):
    _, needed = look()
    assert {lookup.step.partition("::test_")[2]: lookup.written for lookup in needed} == {
        "skips": f"{tmp_path}/out/rates",
        "takes_another_branch": "~/tables/rates",
        "beside_the_project": "../corpus/rates",
        "c_library": f"{tmp_path}/out/font",
        "shell": f"{tmp_path}/out/of-shell",
        "linked_program": f"{tmp_path}/bin/linked",
        "wrapper_script": f"{tmp_path}/out/b",
        "named_settings": "~/.config/fees/settings",
        "skips_without_settings": "~/.cloud/login",
        "reads_the_settings_above": "../tox.ini",
        "asks_for_a_usual_folder": "~/Downloads",
    }
    assert f"`xcb_include = {tmp_path}/out/rates`" in note_on(needed)

    shown = tuple(lookup.written for lookup in needed if "cloud" not in lookup.written)
    result, needed = look(include=shown, exclude=("~/.cloud",))
    assert needed == ()
    assert [
        test.partition("::test_")[2] for test, case in result.tests.items() if case.status != "passed"
    ] == [
        "skips_without_settings",
        "absent_here_too",
    ]


@pytest.mark.slow
def test_a_scan_in_which_every_test_skips_names_the_file(runner, tmp_path):
    rates = write(tmp_path, {"rates": "10"}) / "rates"
    tests = HEAD.format(str(rates)) + HELPER + "def test_it(): reads(OUT) or pytest.skip()"
    root = write(tmp_path / "app", {"fees.py": FEES, "test_it.py": tests})
    with pytest.raises(XcbError, match="SCAN_SUITE_UNUSABLE") as stopped:
        clean_runs(runner, Subject(Project.read(root)).suite(["fees.py"]), {"fees.py": FEES})
    assert f"`xcb_include = {rates}`" in stopped.value.diagnostic.next_action


@pytest.mark.slow
@pytest.mark.parametrize("backend", [backends.NAMESPACES, backends.LANDLOCK])
def test_a_scan_has_no_false_survivor_though_its_results_were_cached(tmp_path, backend):
    app, rates = Application(tmp_path, backend), tmp_path / "rates"
    check = "assert [fee(9), fee(10), fee(309)] == [0, 1, 30]"
    tests = (
        f"from fees import fee\n\ndef test_calls():\n    fee(1)\n\nif reads(OUT):\n def test_fee(): {check}\n"
    )
    write(app.root, {"fees.py": FEES, "test_fees.py": HEAD.format(str(rates)) + HELPER + tests})
    write(app.root, {"pytest.ini": "[pytest]\n"})
    assert ("fees.py", "missed") in app.pytest("--xcb-mutate=fees.py").verdicts
    rates.write_text("10")
    run = app.pytest("--xcb-mutate=fees.py")
    assert {outcome for _, outcome in run.verdicts} - {"caught"} == {"inconclusive"}
    assert run.output.count(f"`xcb_include = {rates}`") == 1
    write(app.root, {"pytest.ini": f"[pytest]\nxcb_include = {rates}\n"})
    assert app.pytest("--xcb-mutate=fees.py").verdicts == {("fees.py", "caught")}
