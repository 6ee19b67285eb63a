"""Secrets are masked where results leave a run, so that nothing after it has to."""

import pytest

from pytest_xcb.masking import MASK
from pytest_xcb.project.model import Project
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from tests.support.contracts import commit, write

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
