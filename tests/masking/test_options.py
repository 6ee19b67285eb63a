"""Secrets that are typed on a scan's command line."""

import shlex

import pytest

from pytest_xcb.masking import MASK
from pytest_xcb.mutants import generate
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_options import secrets_in_options
from pytest_xcb.scan.reproducing import command_for
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import commit, write
from tests.support.scans import run_pytest

SOURCE = "def is_free(amount):\n    return amount < 100\n"
HARMLESS = "-m 'not slow' --deselect tests/test_auth.py::test_token --prefix=/api/v1 -c /dev/null --no-auth"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (HARMLESS, HARMLESS),
        ("--db-url=postgres://u:pw@h/d", "--db-url=postgres://u:*@h/d"),
        ("--api-key X --runslow --password=a=b", "--api-key * --runslow --password=*"),
        (
            "-o db_password=x --env=TOKEN=x --header 'Cookie: x'",
            "-o db_password=* --env=TOKEN=* --header 'Cookie: *'",
        ),
        ("--account MADEUP-dotenv-4", "--account *"),
        ("--data /usr/mine --db=sqlite:////usr/my.db -c/usr/my.ini", "--data * --db=sqlite:* -c*"),
        ("-q --junitxml /usr/a.xml --basetemp=/usr/t --runslow", "--runslow"),
    ],
)
def test_a_mutants_command_holds_no_secret_and_no_outside_path(tmp_path, typed, shown):
    write(tmp_path, {"fees.py": SOURCE, ".env": "MAIL_PASSWORD=MADEUP-dotenv-4"})
    subject = Subject(Project.read(tmp_path), (), Invocation(tuple(shlex.split(typed))))
    command = command_for(generate("fees.py", SOURCE)[0], subject, unconfined=False)
    assert shlex.split(command)[3:] == shlex.split(shown.replace("*", MASK))


def test_a_path_or_a_word_of_the_project_is_no_secret():
    options = ["--auth=session", "--key-file", "certs/a.pem", "--password=swordfish"]
    found = secrets_in_options(options, {"certs/a.pem": b"", "app.py": b"session = None"})
    assert [secret.value for secret in found] == ["swordfish"]


def test_a_run_prints_and_stores_no_secret_of_its_options(tmp_path):
    files = {
        "fees.py": SOURCE,
        "conftest.py": """
            def pytest_addoption(parser):
                parser.addoption("--api-key")
                parser.addoption("--db-url")

            def pytest_generate_tests(metafunc):
                if "url" in metafunc.fixturenames:
                    metafunc.parametrize("url", [metafunc.config.option.db_url])
            """,
        "test_fees.py": """
            from fees import is_free

            def test_free(url, pytestconfig):
                assert "MADEUP".lower() in url
                assert is_free(1), pytestconfig.option.api_key
            """,
    }
    commit(tmp_path, "All", files)
    secrets = ("--api-key", "madeup-key-1", "--db-url=postgres://u:madeup-word-2@h/d")
    result = run_pytest(tmp_path, "--xcb-write=fees.py", "--xcb-provider=baseline", *secrets)
    assert result.status == 0, result.output
    assert {mutant["outcome"] for mutant in result.mutants} == {"caught", "missed"}
    written = {path.name: path.read_bytes() for path in result.folder.rglob("*") if path.is_file()}
    assert MASK.encode() in written["report.json"]
    assert [name for name, data in written.items() if b"madeup-" in data] == []
    assert "madeup-" not in result.output
