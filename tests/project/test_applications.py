"""Projects that need more than their modules are scanned and qualified, on both Linux back ends."""

import os
import socket
import subprocess
import sys
import textwrap
import zipfile
from types import SimpleNamespace

import psutil
import pytest

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.clean_runs import clean_runs
from pytest_xcb.project.model import Project
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan.subject import Subject
from tests.runner.suites import finish, suite_of
from tests.support.applications import Application
from tests.support.postgres import postgres
from tests.support.trees import git, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="about the Linux back ends")

FEES = "def fee(total):\n    return total // 10\n"
CHECK = "assert [fee(9), fee(10), fee(309)] == [0, 1, 30]"


@pytest.fixture(params=["namespaces", "landlock"])
def app(request, tmp_path):
    return Application(tmp_path, request.param)


def module_that(*lines, head=""):
    """The one test that can catch anything does so only after these lines."""
    body = "".join(f"    {line}\n" for line in (*lines, CHECK))
    imports = "import os, pathlib, socket, subprocess, sys, tempfile, zipfile\nimport pytest\n"
    return f"{imports}from fees import fee\n{head}\ndef test_calls():\n    fee(1)\n\ndef test_fee():\n{body}"


def test_own_tests_see_what_plain_pytest_shows_and_change_nothing(app):
    tests = module_that(
        "assert zipfile.ZipFile('table.zip').read('a') == b'1'",
        "assert open('.fixtures/server.key').read() == open('local.cfg').read() == 'text'",
        "assert os.listdir('spool') == [] and os.path.islink('alias.py')",
        "assert not os.path.exists('trees/next')",
        "assert subprocess.check_output(['./run.sh']) == b'ran\\n'",
        "assert subprocess.check_output(['git', 'describe', '--tags']) == b'v1\\n'",
        "assert subprocess.run(['git', 'tag', 'v2']).returncode in (0, 128)",
        "assert os.path.getsize('data/big') == 1 << 33 and open('data/big', 'rb').read(1) == b'\\0'",
        "assert os.environ['PROFILE'] == 'full' and os.path.samefile(os.environ['SPOOL'], 'spool')",
        "for name in 'local.cfg', 'data/new', 'spool/new': open(name, 'w').write('changed')",
        "subprocess.run('echo changed >> data/big', shell=True)",
        "with tempfile.TemporaryDirectory(dir='/tmp') as folder: open(folder + '/a', 'w').close()",
        "import psutil; assert psutil.Process().memory_info().rss and psutil.virtual_memory().total",
        "server = socket.create_server(('127.0.0.1', 8000)); socket.create_connection(('localhost', 8000))",
    )
    files = {".fixtures/server.key": "text", "local.cfg": "text", "run.sh": "#!/bin/sh\necho ran\n"}
    root = write(app.root, {"fees.py": FEES, "test_fees.py": tests, "secret.py": "KEY = 'abc'\n", **files})
    write(root, {".gitignore": "local.cfg\nsecret.py\ndata/\ntrees/\n", "data/big": ""})
    os.truncate(root / "data/big", 1 << 33)
    (root / "spool").mkdir()
    (root / "run.sh").chmod(0o755)
    (root / "alias.py").symlink_to("fees.py")
    with zipfile.ZipFile(root / "table.zip", "w") as archive:
        archive.writestr("a", "1")
    app.commit()
    git(root, "tag", "v1")
    git(root, "worktree", "add", "-q", "trees/next")
    run = app.pytest("--xcb-mutate=.", PROFILE="full", SPOOL=f"{root}/spool")
    assert run.verdicts == {("fees.py", "caught")}
    assert ((root / "local.cfg").read_text(), git(root, "tag")) == ("text", "v1\n")
    assert (os.listdir(root / "data"), os.listdir(root / "spool")) == (["big"], [])
    assert (root / "data/big").stat().st_size == 1 << 33


def test_a_new_test_of_a_sibling_is_judged_on_the_siblings_mutants(app):
    conftest = "import pytest\n\n@pytest.fixture\ndef rate():\n    return open('../shared/rate').read()\n"
    files = {"lib/pyproject.toml": "", "lib/fees.py": FEES, "shared/rate": "10", "conftest.py": conftest}
    files |= {"pytest.ini": "[pytest]", "app/pyproject.toml": "", "app/test_old.py": "def test_old(): pass"}
    write(app.root, files)
    app.commit()
    write(app.root, {"app/test_new.py": f"from fees import fee\n\ndef test_fee(rate):\n    {CHECK}\n"})
    run = app.pytest("--xcb-since=HEAD", folder="app", PYTHONPATH=f"{app.root}/lib")
    assert run.verdicts == {("../lib/fees.py", "caught")}
    (app.root / "mutant.patch").write_text(run.report["mutants"][0]["patch"])
    git(app.root, "apply", "mutant.patch")


def test_a_withheld_variable_is_named_and_its_value_is_never_stored(tmp_path):
    app = Application(tmp_path / "[brackets]")
    tests = module_that("print('about to look')", "assert os.environ['API_TOKEN']")
    app.contract({"fees.py": FEES, "test_fees.py": tests, "pytest.ini": "[pytest]\ntestpaths = test_fees.py"})
    secret = {"API_TOKEN": "made-up-value"}
    refused = app.pytest(**secret)
    assert refused.status == 1
    shown = "assert os.environ['API_TOKEN']", "E   KeyError", "about to look", "Pass `--xcb-env API_TOKEN`"
    assert [text for text in shown if text not in refused.output] == []
    run = app.pytest(f"--xcb-candidate={app.candidate(tests)}", "--xcb-env=API_TOKEN", **secret)
    assert run.report["attempts"][0]["qualified"]
    assert [p for p in run.folder.rglob("*") if p.is_file() and b"made-up-value" in p.read_bytes()] == []


def test_an_inherited_key_is_masked_under_a_name_that_does_not_say_so(tmp_path, monkeypatch):
    shell = {"STRIPE_SK": "sk_made_up4eC39HqLyjWDarjt", "TERM": "xterm-256color"}
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    tests = module_that("raise ValueError(os.environ['STRIPE_SK'] + ' on ' + os.environ['TERM'])")
    write(tmp_path, {"fees.py": FEES, "test_fees.py": tests})
    with Runner() as runner:
        (result,) = runner.run(Subject(Project.read(tmp_path)).suite(["fees.py"]), [Job()])
    assert "<xcb:masked> on xterm-256color" in result.tests["test_fees.py::test_fee"].failure.message


DATABASE = """
def connect():
    import psycopg
    try:
        return psycopg.connect(os.environ['DATABASE_URL'], autocommit=True)
    except psycopg.OperationalError:
        pytest.skip('no database')
"""


@pytest.fixture(scope="module")
def database():
    with postgres() as server:
        yield server


@pytest.mark.slow
def test_a_project_is_scanned_and_qualified_against_postgresql(app, database):
    port, psql = database
    # It fails if an earlier run has left its table, or if another run is under way.
    lines = "db = connect()", "db.execute('create table fees as select %s::int as fee', [fee(50)])"
    tests = module_that(
        *lines, "assert db.execute('select fee from fees').fetchall() == [(5,)]", head=DATABASE
    )
    config = f"[pytest]\nxcb_reset = {psql} -c 'drop table if exists fees'\nxcb_env = DATABASE_URL\n"
    app.contract({"fees.py": FEES, "test_fees.py": tests, "pytest.ini": config})
    url = {"DATABASE_URL": f"postgresql://app@localhost:{port}/postgres"}
    service = f"--xcb-service=localhost:{port}"

    refused = app.pytest("--xcb-mutate=fees.py", **url)
    assert (refused.status, refused.report["mutants"]) == (1, [])
    assert f"`--xcb-service localhost:{port}`" in refused.output

    scan = app.pytest("--xcb-mutate=fees.py", service, "--xcb-jobs=4", **url)
    assert scan.verdicts == {("fees.py", "caught")}
    attempt = app.pytest(f"--xcb-candidate={app.candidate(tests)}", service, "--xcb-jobs=4", **url)
    assert attempt.report["attempts"][0]["qualified"]
    assert attempt.report["attempts"][0]["controls"]["held"] == 8
    assert "t" not in subprocess.check_output(
        f"{psql} -Atc \"select to_regclass('fees') is not null\"", shell=True, text=True
    )
    for run in (scan, attempt):
        assert f"localhost:{port} was open" in (run.folder / "report.md").read_text()


def test_the_doctor_lists_what_differs_and_its_lines_mend_that(tmp_path):
    app = Application(tmp_path)
    outside = write(tmp_path / "outside", {"rates": "10"}) / "rates"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        more = f"""
def test_outside():
    assert open({str(outside)!r}).read() == '10'

def test_server():
    if socket.socket().connect_ex(('127.0.0.1', {port})):
        pytest.skip('no server')

def test_fails_anyway():
    assert False
"""
        write(app.root, {"fees.py": FEES, "test_fees.py": module_that(head=more), "pytest.ini": "[pytest]\n"})
        first = app.xcb("doctor", "--project")
        assert first.status == 1
        assert "plain pytest, outside the sandbox" in first.output.splitlines()[0]
        assert [line for line in first.output.splitlines() if line.endswith(" here")] == [
            "test_fees.py::test_outside: passed under plain pytest, failed here",
            "test_fees.py::test_server: passed under plain pytest, skipped here",
        ]
        lines = first.output.partition("pytest.ini:\n")[2].partition("\n\n")[0]
        write(app.root, {"pytest.ini": "[pytest]\n" + textwrap.dedent(lines)})
        second = app.xcb("doctor", "--project")
    assert (second.status, second.output.splitlines()[-1]) == (0, "Tests that differ: none of 5.")


@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ("xcb_reset = false", "RESET_FAILED"),
        ("xcb_services = /absent/db.sock", "SERVICE_UNREACHABLE"),
        ("xcb_services = 5432", "SERVICE_INVALID"),
    ],
)
def test_a_service_that_cannot_be_used_stops_the_scan(tmp_path, setting, code):
    write(tmp_path, {"fees.py": FEES, "test_fees.py": module_that(), "pytest.ini": f"[pytest]\n{setting}"})
    with pytest.raises(XcbError, match=code), Runner() as runner:
        runner.run(Subject(Project.read(tmp_path)).suite(["fees.py"]), [Job()])


def clean_runs_of(folder, tests):
    write(folder, {"fees.py": FEES, "test_fees.py": tests})
    with Runner() as runner:
        return clean_runs(runner, Subject(Project.read(folder)).suite(["fees.py"]), {"fees.py": FEES})


@pytest.fixture
def is_refused(monkeypatch):
    """An expression that calls a server of ours which is not on `localhost`, with a network up."""
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {"eth0": SimpleNamespace(isup=True)})
    with socket.create_server(("127.0.0.2", 0)) as server:
        yield f"socket.socket().connect_ex({server.getsockname()})"


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "if {}: pytest.skip()"),
        ("", "if {}: pytest.xfail()"),
        ("needs = pytest.mark.skipif({} != 0, reason='')", "pass"),
    ],
)
def test_a_test_that_gives_up_on_another_host_stops_the_scan(tmp_path, is_refused, head, line):
    tests = module_that(line.format(is_refused), head=head.format(is_refused))
    with pytest.raises(XcbError, match=r"SERVICE_NOT_OPENED.*\n  127\.0\.0\.2:"):
        clean_runs_of(tmp_path, tests.replace("def test_fee", "@needs\ndef test_fee") if head else tests)


def test_a_skip_that_has_another_cause_than_the_refused_host_does_not(tmp_path, is_refused):
    clean = clean_runs_of(tmp_path, module_that(is_refused, head="def test_later(): pytest.skip()"))
    assert clean.ignored == ("test_fees.py::test_later",)


def test_a_server_that_was_down_in_the_last_scan_stops_the_next(tmp_path):
    app = Application(tmp_path)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        tests = module_that(f"if socket.socket().connect_ex({server.getsockname()}): pytest.skip()")
        write(app.root, {"fees.py": FEES, "test_fees.py": tests})
        assert ("fees.py", "missed") in app.pytest("--xcb-mutate=fees.py").verdicts
        server.listen()
        assert "SERVICE_NOT_OPENED" in app.pytest("--xcb-mutate=fees.py").output


def test_coverage_leaves_out_what_the_project_excludes():
    files = {
        "m.py": "def double(n):\n return n * 2\n\ndef debug():\n print()\n\ndef half(n):\n return n / 2\n",
        ".coveragerc": "[run]\nomit = m.py\n[report]\nexclude_also = def debug\n",
    }
    with Runner() as runner:
        finished = finish(runner, suite_of("import m\ndef test_it(): m.double(1)", files), measure="coverage")
    assert finished.measured["m.py"]["missing_lines"] == [8]


def test_a_function_that_is_compiled_from_its_bytecode_keeps_its_tests(tmp_path):
    compiler = "def njit(function):\n    assert function.__code__.co_names == ()\n    return function\n"
    source = f"from compiler import njit\n\n@njit\n{FEES}"
    write(tmp_path, {"compiler.py": compiler, "fees.py": source})
    write(tmp_path, {"test_fees.py": f"def test_fee():\n    from fees import fee\n    {CHECK}\n"})
    with Runner() as runner:
        clean = clean_runs(runner, Subject(Project.read(tmp_path)).suite(["fees.py"]), {"fees.py": source})
    assert clean.sound == ("test_fees.py::test_fee",)
