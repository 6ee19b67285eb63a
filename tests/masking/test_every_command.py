"""Plants made-up secrets, runs every command, and searches all that they print, write and send."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import zlib
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path

import pytest

from pytest_xcb.cache.store import FILE
from pytest_xcb.cli.main import _parser
from tests.support import vendors
from tests.support.accounts import xcb
from tests.support.contracts import HUMANEVALFIX_RECORD, commit, write
from tests.support.standin import Answer, StandIn, Text, roles
from tests.support.standin_service import ServiceStandIn
from tests.support.workspace import call, require_namespaces
from tests.support.writing import fault

IGNORED = {
    "shop/local_settings.py": 'STRIPE_KEY = "MADEUP-sk-live-333"  # was MADEUP-sk-old-000\n',
    "tests/local_db.py": 'DATABASE = "postgresql://app:MADEUP-db-pass-111@db/app"\n',
    "tests/data/staging_account.json": '{"api_token": "MADEUP-token-222"}',
    ".env": "MAIL_PASSWORD=MADEUP-dotenv-444\n",
    "bulk/mail.ini": "password = MADEUP-in-place-888\n",
    "prod.cfg": "[prod]\nsecret = MADEUP-cfg-555\n",
}
VARIABLES = {"CI_DEPLOY_TOKEN": "MADEUP-variable-666", "SHOP_REGION": "MADEUP-named-777"}
PLANTED = re.compile(rb"MADEUP|PUEDAM|NBEFVQ|TUFERVVQ", re.IGNORECASE)
"""As they are, backwards, as the baseline's probe changes them, and in Base64."""
PAY = """\
import os

from shop.local_settings import STRIPE_KEY


def header():
    return "Bearer " + STRIPE_KEY


def backwards():
    return STRIPE_KEY[::-1], STRIPE_KEY[:6]


def region():
    return os.environ["SHOP_REGION"]


def fee(amount: int):
    return amount // 10 if amount > 100 else 0
"""
REFERENCE = """\
import os
import pytest
from shop import pay


@pytest.mark.parametrize("key", [pay.STRIPE_KEY, os.environ["SHOP_REGION"]])
def test_header(key, database):
    print(key, database)
    assert (pay.header(), pay.region()) == ("Bearer " + pay.STRIPE_KEY, os.environ["SHOP_REGION"])


def test_fee():
    assert [pay.fee(100), pay.fee(101), pay.fee(300)] == [0, 10, 30]
"""
LOUD = """\
import os, pathlib, pytest
from shop import pay

def everything():
    files = [".env", "prod.cfg", "bulk/mail.ini", "tests/data/staging_account.json"]
    found = [pathlib.Path(name).read_text() for name in files if os.path.exists(name)]
    return [pay.header(), pay.region(), os.environ.get("CI_DEPLOY_TOKEN", ""), *found]

@pytest.mark.parametrize("value", everything())
def test_loud(value, database):
    print(value, database)
    assert value + database == pay.header() * 40, value
"""
PROJECT = {
    ".gitignore": "\n".join([*IGNORED, "bulk", "__pycache__", ".pytest_cache"]),
    "pytest.ini": "[pytest]\npythonpath = .\nxcb_env = SHOP_REGION\n",
    **{f"bulk/{number}": "" for number in range(501)},
    "shop/__init__.py": "",
    "shop/pay.py": PAY.replace("> 100", ">= 100"),
    "tests/data/order.json": "{}",
    "tests/test_pay.py": REFERENCE,
    "tests/conftest.py": """
        import pathlib, pytest
        from local_db import DATABASE

        @pytest.fixture
        def database():
            assert (pathlib.Path(__file__).parent / "data").exists()
            return DATABASE
    """,
    **IGNORED,
}
READ_EVERYTHING = ("sh", "-c", "grep -r '' . --exclude-dir=.git; env")


class Shell:
    def __init__(self, project):
        self.project = project

    def __call__(self, line, *more, status=0, stdin="", **variables):
        program, *words = line.split()
        argv = [sys.executable, "-m", *{"xcb": ["pytest_xcb"], "pytest": ["pytest"]}[program], *words, *more]
        env = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "GITHUB_"))
        }
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_xcb.plugin"}
        env |= {"PYTHONDONTWRITEBYTECODE": "1", **VARIABLES, **variables}
        done = subprocess.run(argv, cwd=self.project, env=env, input=stdin.encode(), capture_output=True)
        output = done.stdout + done.stderr
        assert done.returncode == status, output.decode()
        assert not PLANTED.search(output), output.decode()
        return output.decode()


def in_this_process(line, *more, status=0):
    done = xcb(*line.split()[1:], *more)
    assert done.status == status and not PLANTED.search((done.out + done.err).encode()), done.out + done.err
    return done.out


def holding_secrets(folder):
    written = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path for path in written if PLANTED.search(content_of(path))}


def content_of(path):
    """The cache's entries are compressed."""
    if path.name != FILE:
        return path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        entries = database.execute("SELECT value FROM entries").fetchall()
    return path.read_bytes() + b"".join(zlib.decompress(value[32:]) for (value,) in entries)


def reading_everything(tool, then):
    def script(request):
        return then if request.tool_results else call(request.provider, tool, *READ_EVERYTHING)

    return script


def test_every_command_is_run_here():
    def names(parser):
        groups = [action.choices for action in parser._actions if isinstance(action.choices, dict)]
        inner = (child for group in groups for child in group.values() if isinstance(child, ArgumentParser))
        return [name for child in inner for name in names(child)] or [parser.prog]

    text = Path(__file__).read_text()
    assert len(commands := names(_parser())) > 30
    assert [command for command in commands if f'"{command}' not in text] == []


@pytest.mark.slow
def test_no_secret_is_in_any_prompt_output_or_written_file(tmp_path, monkeypatch):
    vendors.install(monkeypatch, tmp_path)
    monkeypatch.setenv("XCB_STATE", str(tmp_path / "state"))
    project = tmp_path / "project"
    commit(project, "Start", PROJECT)
    commit(project, "Fix the boundary", {"shop/pay.py": PAY})
    run = Shell(project)
    ci = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}

    printed = run("xcb init pay --source shop --reference tests/test_pay.py")
    assert "shop/local_settings.py" in printed.partition("fresh clone")[2]
    run("xcb faults from-git pay")
    run("xcb faults mutate pay --max 2")
    run("xcb freeze")
    run("xcb refresh")
    commit(project, "Add the contract", {})
    run("pytest contracts")
    assert "# Support tests/conftest.py" in run("pytest --xcb-execute --xcb-dry-run")

    run("pytest --xcb-provider baseline --xcb-fail-under 0 --xcb-output reports/baseline")
    run("xcb publish reports/baseline --to tests --sound-only")
    assert "fee(" in (project / "tests/test_shop_baseline.py").read_text()
    write(project, {"tests/test_shop_baseline.py": None})
    run("xcb publish reports/baseline --to tests --sound-only --minimal")
    (project / "tests/test_shop_baseline.py").unlink()

    holder = REFERENCE.replace('"Bearer " + pay.STRIPE_KEY', '"Bearer MADEUP-sk-live-333"')
    own = write(tmp_path / "own", {"test_holder.py": holder, "test_loud.py": LOUD})
    run(
        f"pytest --xcb-candidate {own}/test_loud.py --xcb-output reports/loud --junitxml j.xml",
        status=1,
        **ci,
    )
    run(f"pytest --xcb-candidate {own}/test_holder.py --xcb-fail-under 0 --xcb-output reports/holder")
    assert "PUBLISH_HOLDS_SECRET" in run("xcb publish reports/holder --to tests --sound-only", status=1)
    assert "RERUN_MASKED" in run("xcb verify reports/holder --rerun", status=1)
    run("xcb verify reports/baseline")
    run("xcb report reports/baseline reports/loud --json --output reports/joined")
    commit(project, "Keep the results", {})

    author = reading_everything("workspace_exec", Answer({"files": [{"path": "test_a.py", "content": LOUD}]}))
    with StandIn(roles({}, author=author)) as exercise:
        run(f"pytest --xcb-execute --xcb-author-tools --xcb-endpoint {exercise.url}", status=1)
    assert "STRIPE_KEY = " in exercise.requests[2].tool_results[0]
    with StandIn(reading_everything("workspace_exec", Text("Done."))) as session:
        run(f"xcb run --provider claude --endpoint {session.url} -p Look")
    assert "def header" in session.requests[-1].tool_results[0]
    assert "def header" in run("xcb exec --", *READ_EVERYTHING)

    inventor = Answer({"faults": [fault("third", "// 10", "// 3", REFERENCE, "shop/pay.py")]})
    with StandIn(roles({"test_a.py": LOUD}, fault_author=inventor)) as writing:
        options = f"--xcb-rounds 2 --xcb-invent 1 --xcb-output reports/invented --xcb-endpoint {writing.url}"
        run(f"pytest --xcb-write shop/pay.py --xcb-execute {options}", status=1)
    assert "third" in run("xcb faults from-run pay reports/invented")
    assert "<xcb:masked>" in writing.requests[-1].text
    run("pytest --xcb-write shop/pay.py --xcb-output reports/written")
    run("xcb publish reports/written --to tests")

    write(
        project, {"tests/test_loud.py": LOUD, "shop/pay.py": PAY.replace('"Bearer " +', '"Bearer" + " " +')}
    )
    assert "<xcb:masked>" in run("pytest --xcb-mutate shop --xcb-output reports/scan", **ci)
    mutants = json.loads((project / "reports/scan/report.json").read_text())["mutants"]
    assert {mutant["path"] for mutant in mutants} == {"shop/pay.py"}
    run("pytest --xcb-since HEAD", status=1, **ci)
    run("xcb hook stop", stdin="{}")
    run("xcb accept shop/pay.py::header --reason Checked.")
    run("xcb integrate claude")
    write(tmp_path, {"set.jsonl": json.dumps(HUMANEVALFIX_RECORD)})
    run(f"xcb import humanevalfix {tmp_path}/set.jsonl")
    assert "Tests that differ: none" in run("xcb doctor --project")

    sent = [request.text.encode() for request in (*exercise.requests, *session.requests, *writing.requests)]
    assert not any(map(PLANTED.search, sent))
    ours = {own / "test_holder.py", *(project / name for name in IGNORED)}
    assert holding_secrets(tmp_path) == ours and list(project.rglob(FILE))


@pytest.mark.slow
def test_nor_in_those_of_the_commands_for_accounts_and_native_sessions(tmp_path, monkeypatch):
    home = vendors.install(monkeypatch, tmp_path)
    require_namespaces()
    commit(project := tmp_path / "project", "Start", PROJECT)
    monkeypatch.chdir(project)
    for name, value in (VARIABLES | {"XCB_STATE": str(tmp_path / "state")}).items():
        monkeypatch.setenv(name, value)
    run = in_this_process
    vendors.sign_in("codex", home / "work")
    run(f"xcb accounts add work --provider codex --home {home}/work")
    with ServiceStandIn(tmp_path) as service, monkeypatch.context() as trusting:
        service.trust(trusting)
        run("xcb accounts refresh work")
        run("xcb native describe --account work")
    for line in ("xcb accounts list", "xcb accounts clear work", "xcb accounts remove work"):
        run(line)

    run("xcb native grant --provider codex --root /usr/bin")
    task = run("xcb tasks new --provider codex --requires-native").strip()
    script = reading_everything("workspace_native_exec", Text("Done."))
    with StandIn(script) as session:
        run(f"xcb run --provider codex --task {task} --endpoint {session.url} -p Look")
        assert "DATABASE" in session.requests[-1].tool_results[0]
        # The stand-in asks for another command than the given one, and so the proof fails.
        run(
            f"xcb native verify --provider codex --yes --allow-unknown-quota --endpoint {session.url}",
            status=1,
        )
    for stored in json.loads(run("xcb native status --json"))["sessions"]:
        run(f"xcb native inspect --session {stored['id']}")
    for line in ("xcb tasks list", "xcb native revoke --provider codex", "xcb recover", "xcb vm status"):
        run(line)
    if not shutil.which("limactl"):  # With it, this would download an image.
        run("xcb vm prepare lima", status=1)

    assert not any(PLANTED.search(repr(request).encode()) for request in service.everything)
    assert not any(PLANTED.search(request.text.encode()) for request in session.requests)
    assert holding_secrets(tmp_path) == {project / name for name in IGNORED}
