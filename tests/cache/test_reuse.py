"""What is reused, and by whom."""

import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

from pytest_xcb.cache.store import FILE, Store
from pytest_xcb.plugin.caching import open_store
from pytest_xcb.scan.reuse import Reuse
from tests.support.contracts import FEES, commit, git, lock_without_running, write
from tests.support.scans import environment, mutate

SAME = {"pytest.ini": "", "m.py": "def same(n):\n    return n\n"}


def cached(runner, project, folder):
    found = mutate(runner, project, "m.py", reuse=Reuse(Store(folder)))
    assert set(found.outcomes.values()) == {"caught"}
    return {mutant["cached"] for mutant in found.mutants}


def test_another_checkout_in_another_job_reuses_results_and_finds_no_secret(
    runner, project, tmp_path, monkeypatch
):
    test = "import m, os\ndef test_it():\n    assert m.same(1) == 1, os.environ['PASSPHRASE']\n"
    commit(project, "Base", SAME | {"test_m.py": test})
    monkeypatch.setenv("PASSPHRASE", "correct-horse")
    monkeypatch.setenv("GITHUB_RUN_ID", "1")
    monkeypatch.setenv("BUILD_NUMBER", "1")
    assert cached(runner, project, tmp_path) == {False}
    other = shutil.copytree(project, tmp_path / "other")
    commit(other, "More", {"README.md": "Prose.", "test_more.py": "def test_more(): pass\n"})
    monkeypatch.setenv("GITHUB_RUN_ID", "2")
    monkeypatch.setenv("BUILD_NUMBER", "2")
    assert cached(runner, other, tmp_path) == {True}
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        values = [zlib.decompress(value[32:]) for (value,) in database.execute("SELECT value FROM entries")]
    assert values and not any(b"correct-horse" in value for value in values)


@pytest.mark.slow
def test_a_jobs_number_counts_once_a_test_reads_it(runner, project, tmp_path, monkeypatch):
    test = "import m, os\ndef test_it():\n    assert m.same(1) == 1 and os.getenv('BUILD_NUMBER')\n"
    write(project, SAME | {"test_m.py": test})
    for number in "12":
        monkeypatch.setenv("BUILD_NUMBER", number)
        assert cached(runner, project, tmp_path) == {False}


def test_a_test_that_notices_the_observer_is_scanned_without_the_cache(runner, project, tmp_path):
    test = "import inspect, m, os\ndef test_it():\n    assert inspect.isbuiltin(os.stat) and m.same(1) == 1\n"
    write(project, SAME | {"test_m.py": test})
    assert cached(runner, project, tmp_path) == cached(runner, project, tmp_path) == {False}


def test_only_killers_are_kept_where_a_service_is_reset(runner, project, tmp_path, monkeypatch):
    test = "import m\ndef test_idle():\n    m.same(1)\ndef test_it():\n    assert m.same(1) == 1\n"
    write(project, SAME | {"pytest.ini": "[pytest]\nxcb_reset = true\n", "test_m.py": test})
    assert cached(runner, project, tmp_path) == {False}
    jobs, submit = [], runner.submit
    monkeypatch.setattr(runner, "submit", lambda suite, job: jobs.append(job) or submit(suite, job))
    assert cached(runner, project, tmp_path) == {False}
    assert {job.only for job in jobs} == {None, ("test_m.py::test_it",)}


@pytest.mark.slow
def test_a_scan_says_why_nothing_was_reused(runner, project, tmp_path, monkeypatch):
    write(project, SAME | {"test_m.py": "import m\ndef test_it():\n    assert m.same(1) == 1\n"})
    said = []
    for value in "112":
        monkeypatch.setenv("NONCE", value)
        mutate(runner, project, "m.py", reuse=Reuse(Store(tmp_path)), on_cache_miss=said.append)
    assert said == ["The last scan had other variables, so its results do not hold."]


def test_a_cache_that_git_tracks_is_not_used(project):
    class Config:
        class option:
            xcb_no_cache = False

        class cache:
            mkdir = staticmethod(lambda name: project)

    commit(project, "Base", SAME)
    Store(project).save()
    assert open_store(Config) is not None
    git(project, "add", "-f", FILE)
    assert open_store(Config) is None


@pytest.mark.slow
def test_plain_pytest_reuses_a_demonstration_and_an_exercise_does_not(tmp_path):
    project = lock_without_running(write(tmp_path / "project", FEES | {"pytest.ini": ""}))
    spy = """
        import pytest_xcb.runner.pool as pool
        submit = pool.Runner.submit
        pool.Runner.submit = lambda *given: print("A RUN") or submit(*given)
    """
    write(tmp_path, {"spy/spy.py": spy})

    def runs(*arguments):
        command = [sys.executable, "-c", "import spy, sys, pytest; sys.exit(pytest.main())", "-s", *arguments]
        env = environment(PYTHONPATH=str(tmp_path / "spy"))
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout.count("A RUN")

    status, full = runs()
    assert (status, full > 0) == (0, True)
    write(project, {"README.md": "Prose."})
    assert runs() == (0, 0)
    assert runs("--xcb-no-cache") == (0, full)
    assert runs("--xcb-candidate=reference_tests/fees")[1] >= full
    assert runs("--xcb-env=REGION=north") == (0, full)
