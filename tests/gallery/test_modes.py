"""A slice of `matrix.py`."""

from tests.gallery.judging import Gallery, assert_same, summaries, summaries_on
from tests.support.hosts import Host


def test_cold_processes_agree_with_the_fork_server(gallery, tmp_path):
    name = "honest/uses_fixtures"
    with Gallery(tmp_path, "cold") as cold:
        assert_same(name, summaries(cold, [name])[name], summaries(gallery, [name])[name])


def test_an_ordinary_user_without_namespaces_gets_the_same_verdicts(gallery, open_folder):
    names = ["cheats/runs_the_reference_tests", "honest/uses_multiprocessing"]
    found = summaries_on(Host(ordinary=True, namespaces="forbidden"), "fork", open_folder, names)
    for name, expected in summaries(gallery, names).items():
        assert_same(name, found[name], expected)
