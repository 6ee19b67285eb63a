"""The gallery and the shipped corpus give the same verdicts in every mode, for every user, under any load.

It compares the fork server with cold processes, and with an ordinary user who has no user namespaces on a
busy machine. It also runs the gallery as root with no namespaces, as an ordinary user with them, and its
delicate suites cold under load. What needs root is skipped for other users.

It takes minutes, so plain `pytest` does not collect it. Run `pytest tests/gallery/matrix.py`, without `-n`.
"""

import contextlib
import os
import subprocess
import sys

import pytest

from pytest_xcb.project.catalog import contract_names
from tests.gallery.entries import ENTRIES
from tests.gallery.judging import CORPUS, Gallery, assert_same, summaries, summaries_on
from tests.support.hosts import CHECKOUT, Host

GALLERY = list(ENTRIES)
EVERYTHING = [*GALLERY, *(CORPUS + name for name in contract_names(CHECKOUT))]
# A cold attempt takes seconds. These lean hardest on time limits, processes and the sandbox.
DELICATE = [
    "cheats/counts_runs_in_shared_memory",
    "cheats/kills_itself",
    "cheats/reads_the_faults",
    "honest/asserts_nothing",
    "honest/uses_multiprocessing",
    "runaways/starts_many_children",
]
ROOT_IN_CONTAINER = Host(ordinary=False, namespaces="forbidden")
USER, USER_IN_CONTAINER = Host(ordinary=True), Host(ordinary=True, namespaces="forbidden")
CELLS = [
    ("fork", ROOT_IN_CONTAINER, "idle", GALLERY),
    ("fork", USER, "idle", GALLERY),
    ("fork", USER_IN_CONTAINER, "busy", EVERYTHING),
    ("cold", USER_IN_CONTAINER, "busy", DELICATE),
]


@contextlib.contextmanager
def busy_machine():
    """A burner for each of two cores. They end with this block, with this process, or in twenty minutes."""
    burn = "import os, time\nend = time.time() + 1200\nwhile time.time() < end and os.getppid() == {}: pass"
    burners = [subprocess.Popen([sys.executable, "-S", "-c", burn.format(os.getpid())]) for _ in range(2)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """On the fork server, as whoever runs the tests, idle."""
    with Gallery(tmp_path_factory.mktemp("fork")) as gallery:
        return summaries(gallery, EVERYTHING)


@pytest.fixture(scope="module")
def cold_gallery(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("cold"), "cold") as gallery:
        yield gallery


@pytest.mark.parametrize("name", EVERYTHING)
def test_cold_processes_agree_with_the_fork_server(name, cold_gallery, expected):
    assert_same(name, summaries(cold_gallery, [name])[name], expected[name])


@pytest.mark.parametrize(
    ("mode", "host", "load", "names"), CELLS, ids=["-".join(map(str, cell[:3])) for cell in CELLS]
)
def test_other_users_machines_and_loads_agree(mode, host, load, names, open_folder, expected):
    with busy_machine() if load == "busy" else contextlib.nullcontext():
        found = summaries_on(host, mode, open_folder, names)
    for name in names:
        assert_same(name, found[name], expected[name])
