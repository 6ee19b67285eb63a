"""Changes that no observed run shows, and that must still end a result's reuse."""

import datetime
from dataclasses import replace

import pytest

from pytest_xcb.cache.host import today
from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.store import Store
from pytest_xcb.project.model import Project
from pytest_xcb.runner.dependences import Dependences
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.selection import checkout_of
from pytest_xcb.scan.subject import Subject
from tests.support.contracts import commit, write
from tests.support.scans import mutant_id, mutate

SAME = {"pytest.ini": "", "m.py": "def same(n):\n    return n\n"}
STRICT = "import m\ndef test_it():\n    assert m.same(1) == 1\n"


def inputs(project):
    return SuiteInputs(Subject(Project.read(project)).suite([]), None)


def scan(runner, project, folder, reuse=None):
    only = [mutant_id(project, "m.py", "return None")]
    return mutate(runner, project, "m.py", only=only, reuse=reuse or Reuse(Store(folder)))


def test_no_result_outlives_its_day_but_a_scan_can_be_resumed(project, monkeypatch):
    days = [datetime.date.today(), today()[0], datetime.date.today()]
    assert days[1] in (str(days[0]), str(days[2]))
    before = inputs(write(project, SAME))
    common = before.common
    assert inputs(project).common == common
    monkeypatch.setattr("pytest_xcb.cache.inputs.today", lambda: "the next day")
    assert inputs(project).common != common
    assert inputs(project).of_whole_project == before.of_whole_project


def test_a_folder_whose_name_ends_like_gits_is_data(project):
    suite, path = Subject(Project.read(write(project, SAME))).suite([]), "data/bare.git/packed-refs"
    one, other = (SuiteInputs(replace(suite, files={path: data}), None) for data in (b"1", b"2"))
    used = Dependences(frozenset([path]), git=True)
    assert one.digest_of(used) != other.digest_of(used)


def test_a_scan_is_not_resumed_after_an_edit_to_a_package_outside(project, tmp_path_factory, monkeypatch):
    outside = write(tmp_path_factory.mktemp("outside"), {"dependency/__init__.py": "ON = 1\n"})
    monkeypatch.setenv("PYTHONPATH", str(outside))
    before = inputs(write(project, SAME)).of_whole_project
    assert inputs(project).of_whole_project == before
    write(outside, {"dependency/__init__.py": "ON = 0\n"})
    assert inputs(project).of_whole_project["packages"] != before["packages"]


def test_shards_must_share_their_tests_and_tracked_data_but_not_their_logs(project):
    commit(project, "Base", SAME | {"test_m.py": STRICT, "cases.txt": "1"})

    def after(files):
        return repr(checkout_of(Subject(Project.read(write(project, files)))))

    assert after({}) == after({"shard-1.txt": "Output."})
    edits = [{}, {"test_m.py": ""}, {"cases.txt": "2"}, {"test_new.py": ""}]
    assert len(set(map(after, edits))) == len(edits)


def test_a_kill_is_not_reused_once_the_suite_skips_its_test(runner, project, tmp_path):
    other = {"z/conftest.py": "", "z/test_z.py": "import m\ndef test_z():\n    m.same(1)\n"}
    write(project, SAME | other | {"a/test_m.py": STRICT})
    assert [mutant["outcome"] for mutant in scan(runner, project, tmp_path).mutants] == ["caught"]
    skips = """
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                if item.name == "test_it":
                    item.add_marker(pytest.mark.skip)
    """
    write(project, {"z/conftest.py": skips})
    assert not any(mutant["cached"] for mutant in scan(runner, project, tmp_path).mutants)


@pytest.mark.parametrize(("flaky", "cached"), [("test_it", False), ("test_other", True)])
def test_a_kill_is_not_reused_once_a_scan_has_found_its_test_flaky(runner, project, tmp_path, flaky, cached):
    reuse = Reuse(Store(tmp_path))
    scan(runner, write(project, SAME | {"test_m.py": STRICT}), tmp_path, reuse)
    reuse.save([f"test_m.py::{flaky}"])
    assert [mutant["cached"] for mutant in scan(runner, project, tmp_path).mutants] == [cached]


@pytest.mark.slow
def test_what_survived_while_a_flaky_test_was_left_out_is_not_reused(runner, project, tmp_path):
    tests = """
        import m, os
        def test_weak():
            m.same(1)
        def test_it(request):
            assert len(request.session.items) > 1 or os.environ["PYTHONHASHSEED"] == "1"
            assert m.same(1) == 1
    """
    files = SAME | {"m.py": "def same(n):\n    return n + 1 - 1 + 0\n"}
    write(project, files | {"test_m.py": tests})
    found = mutate(runner, project, "m.py", reuse=Reuse(Store(tmp_path)))
    assert found.scan["unsound_tests"] == {"test_m.py::test_it": "TEST_UNSTABLE"}
    write(project, {"test_m.py": tests.replace("> 1", "> 0")})
    cached = mutate(runner, project, "m.py", reuse=Reuse(Store(tmp_path)))
    assert cached.outcomes == mutate(runner, project, "m.py").outcomes


@pytest.mark.slow
def test_a_flaky_test_leaves_the_kills_of_other_tests_cached(runner, project, tmp_path):
    by_seed = "import os\ndef test_seed():\n    assert os.environ['PYTHONHASHSEED'] == '1'\n"
    write(project, SAME | {"test_m.py": STRICT, "test_seed.py": by_seed})
    for cached in (False, True):
        found = scan(runner, project, tmp_path)
        assert found.scan["unsound_tests"] == {"test_seed.py::test_seed": "TEST_UNSTABLE"}
        assert [(mutant["outcome"], mutant["cached"]) for mutant in found.mutants] == [("caught", cached)]
