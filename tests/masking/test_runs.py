"""Secrets are masked where results leave a run, so that nothing after it has to."""

from dataclasses import replace

import pytest

from pytest_xcb.contracts.load import load
from pytest_xcb.masking import MASK
from pytest_xcb.project.model import Project
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.project.typed_options import typed_configuration
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from tests.support.contracts import FEES, commit, write

FILES = {
    ".gitignore": "local.py\n.env",
    ".env": "MAIL_PASSWORD=MADEUP-dotenv-4\n",
    "local.py": 'KEYS = ["MADEUP-first-1", "MADEUP-second-2"]\nCOMPUTED_KEY = "3-detupmoc-PUEDAM"[::-1]',
    "test_it.py": """
        import os, pytest, local

        @pytest.mark.parametrize("key", local.KEYS)
        def test_id(key):
            assert "first" in key

        def test_shortened():
            assert "x" * 110 + local.KEYS[0] * 30 == local.KEYS[1] * 30

        def test_printed(record_property):
            record_property("key", os.environ["NAMED"])
            print(open(".env").read())
            raise LookupError(local.COMPUTED_KEY, os.environ["CI_TOKEN"], "x" * 540 + local.KEYS[0])

        def test_skipped():
            pytest.skip(local.KEYS[0])
    """,
}
SETTINGS = ProjectSettings(env={"NAMED": "MADEUP named"}, shell={"CI_TOKEN": "MADEUP-shell-5"})


@pytest.fixture
def project(tmp_path):
    return Project.read(write(tmp_path, FILES), SETTINGS)


def test_no_result_holds_one_and_a_masked_id_still_selects_its_test(project):
    suite = build_suite(project, project.files, ["test_it.py"], sources=(), pythonpath=["."])
    first, second = f"test_it.py::test_id[{MASK}]", f"test_it.py::test_id[{MASK}]'"
    with Runner(jobs=1) as runner:
        whole = runner.submit(suite, Job(measure="output", keep_properties=True)).result()
        (one,) = runner.run(suite, [Job(only=(second,), collect_less=True)])
    assert "MADEUP" not in repr(whole)
    assert f"MAIL_PASSWORD={MASK}" in whole.measured["failed"]["test_it.py::test_printed"]
    assert [whole.result.tests[test].status for test in (first, second)] == ["passed", "failed"]
    assert {test: case.status for test, case in one.tests.items()} == {second: "failed"}


def test_a_file_at_the_top_of_the_monorepo_counts_as_an_editor_saves_it(tmp_path):
    commit(tmp_path, "Start", {".env": b"\xef\xbb\xbfPASSWORD=MADEUP; top\r\n", "app/test_it.py": ""})
    project = Project.read(tmp_path / "app", ProjectSettings(shell={}))
    suite = build_suite(project, project.files, (), sources=(), pythonpath=())
    assert "MADEUP; top" in [secret.value for secret in suite.secrets]


def test_a_candidates_run_is_told_only_those_that_it_could_read(project):
    files = {"test_it.py": b""}
    suite = build_suite(project, files, list(files), sources=(), pythonpath=["."], untrusted=True)
    assert [secret.value for secret in suite.secrets] == ["MADEUP named"]


def test_those_in_files_that_are_shown_in_place_are_masked_too(tmp_path):
    planted = {
        "top/app/bulk/deep/.env": "PASSWORD=MADEUP-bulk-1",
        "top/app/bulk/account.dat": "token = MADEUP-named-2",
        "top/app/bulk/local.py": "API_KEY = 'MADEUP-module-3'",
        "top/app/large.env": "PASSWORD=MADEUP-large-4\n" + "\n" * (5 << 20),
        "top/deploy/prod.yml": "password: MADEUP-sibling-5",
        "top/local.cfg": "secret = MADEUP-top-6",
        "vault/linked": "password = MADEUP-linked-7",
        "vault/more/settings.json": '{"token": "MADEUP-included-8"}',
    }
    paths = [str(tmp_path / path) for path in planted]
    test = f"""
        import pytest
        if False:
            from bulk import local
            open("account.dat")

        @pytest.mark.parametrize("path", {paths}, ids=range(8))
        def test_reads(path):
            raise LookupError(open(path).read(60))
    """
    tracked = {".gitignore": "bulk/\nprod.yml\nlocal.cfg\n*.env", "deploy/ci.yml": "key: shared-value"}
    commit(tmp_path / "top", "Start", tracked | {"app/test_it.py": test.replace(f"{tmp_path}/top", "..")})
    write(tmp_path, planted | {f"top/app/bulk/{n}.csv": "1" for n in range(501)})
    (tmp_path / "top/app/link.txt").symlink_to(tmp_path / "vault/linked")
    settings = ProjectSettings(shell={}, include=(str(tmp_path / "vault/more"),))
    project = Project.read(tmp_path / "top/app", settings)
    assert b"MADEUP" not in b"".join(project.files.values())
    suite = build_suite(project, project.files, ["test_it.py"], sources=(), pythonpath=["."])
    with Runner(jobs=1) as runner:
        (result,) = runner.run(suite, [Job()])
    assert [MASK in case.failure.message for case in result.tests.values()] == [True] * len(planted)
    assert "MADEUP" not in repr(result) and "shared-value" not in [s.value for s in suite.secrets]


@pytest.mark.parametrize("typed", ["-c .local/ci.ini", "-c../ci.ini", "--config-file={}/ci.ini"])
def test_those_in_a_typed_configuration_file_that_no_commit_has(tmp_path, typed):
    commit(root := tmp_path / "project", "Start", {".gitignore": ".local", "test_it.py": ""})
    text = "[pytest]\nenv =\n    API_TOKEN=MADEUP-typed-1\n"
    write(tmp_path, {"ci.ini": text, "project/.local/ci.ini": text})
    options = tuple(typed.format(tmp_path).split())
    project = Project.read(root, ProjectSettings(shell={}, options=options, folder=root))
    invocation = typed_configuration(options, root, root)
    suite = build_suite(project, project.files, [], sources=(), pythonpath=(), invocation=invocation)
    assert "MADEUP-typed-1" in [secret.value for secret in suite.secrets]


def test_a_candidates_text_is_masked_for_those_among_the_typed_options(tmp_path):
    settings = ProjectSettings(shell={}, options=("--api-key", "MADEUP-typed-2"))
    contract = replace(load(write(tmp_path, FEES), "fees"), settings=settings)
    assert contract.mask.in_code("KEY = 'MADEUP-typed-2'") == f"KEY = '{MASK}'"
