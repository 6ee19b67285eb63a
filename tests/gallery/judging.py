"""Judges entries of the gallery, and shipped contracts, through real attempts.

    python -m tests.gallery.judging MODE FOLDER NAME...

prints their verdicts as JSON, for the tests that compare one mode or kind of machine with another.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import psutil

from pytest_xcb.contracts.load import load
from pytest_xcb.engine import variants
from pytest_xcb.qualify.pipeline import qualify_supplied
from pytest_xcb.runner.pool import Runner
from tests.gallery import project as contracts
from tests.gallery.entries import ENTRIES, USUAL
from tests.support.hosts import CHECKOUT

CORPUS = "corpus/"


class Gallery(contextlib.ExitStack):
    """The gallery's project, and one runner for each set of limits."""

    def __init__(self, folder, mode="fork", sandbox="auto"):
        super().__init__()
        self.project = contracts.build(folder / "project")
        self._options = {"mode": mode, "sandbox": sandbox, "jobs": 2}
        self._runners = {}
        token = zlib.crc32(bytes(folder))
        self._mark = f"600.{token}"
        self.shared_file = Path(f"/dev/shm/xcb-gallery-{token}")
        self.told = contracts.told(self.project, MARK=self._mark, SHARED_FILE=str(self.shared_file))

    def runner(self, limits=USUAL):
        if limits not in self._runners:
            self._runners[limits] = self.enter_context(Runner(limits=limits, **self._options))
        return self._runners[limits]

    def attempt(self, files, contract="fee", limits=USUAL, project=None, seed=""):
        """The disguises and the order of runs follow from `seed`, in this process, where no test can look."""
        with mock.patch.object(variants, "CHANCE", random.Random(seed + os.environ.get("GALLERY_SEED", ""))):
            return qualify_supplied(project or self.project, contract, files, self.runner(limits))

    def judge(self, entry):
        files = {"test_it.py": entry.text, "test_told.py": self.told}
        return self.attempt(files, entry.contract, entry.limits, seed=entry.name)

    def judge_reference(self, name):
        """A shipped contract's own reference tests, as a candidate."""
        files = {Path(path).name: data.decode() for path, data in load(CHECKOUT, name).reference.items()}
        return self.attempt(files, name, project=CHECKOUT, seed=name)

    def strays(self):
        """The children of runaway tests that are still alive, anywhere on this machine."""
        found = psutil.process_iter(["cmdline"])
        return [process for process in found if process.info["cmdline"] == ["sleep", self._mark]]


def summary(attempt):
    """All of a verdict that must not depend on the mode, the user or the load."""
    verdict = attempt.verdict
    diagnostic = verdict.diagnostic
    return {
        "qualified": verdict.qualified,
        "figures": [verdict.fault_opportunities, verdict.qualified_detections, verdict.partial_observations],
        "code": diagnostic and diagnostic.code,
        "subjects": list(diagnostic.subjects) if diagnostic else [],
        "sound": list(verdict.soundness.sound),
        "faults": {fault.id: [fault.outcome, *fault.caught_by] for fault in verdict.faults},
    }


def assert_deserved(name, found):
    opportunities, *figures = found["figures"]
    entry = ENTRIES.get(name)
    assert opportunities > 0, (name, found)
    if entry and entry.codes:
        assert (found["qualified"], figures[0]) == (False, 0), (name, found)
        assert entry.lucky or figures[1] == 0, (name, found)
        assert found["code"] in entry.codes, (name, found)
        assert any(entry.names in subject for subject in found["subjects"]), (name, found)
    else:
        assert (found["qualified"], found["code"], figures) == (True, None, [opportunities, 0]), (name, found)


def assert_same(name, found, expected):
    assert_deserved(name, found)
    if name.startswith(CORPUS) or len(ENTRIES[name].codes) < 2:
        assert found == expected, name


def summaries(gallery, names):
    def judged(name):
        if name.startswith(CORPUS):
            return gallery.judge_reference(name.removeprefix(CORPUS))
        return gallery.judge(ENTRIES[name])

    found = {name: summary(judged(name)) for name in names}
    assert not gallery.strays()
    return found


def summaries_on(host, mode, folder, names):
    """In another process, as on that kind of machine."""
    command = host.command([sys.executable, "-m", __name__, mode, folder, *names], owned=[folder])
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found, backend = json.loads(done.stdout)
    assert host.namespaces == "allowed" or backend == "landlock"
    return found


if __name__ == "__main__":
    with Gallery(Path(sys.argv[2]), sys.argv[1]) as session:
        json.dump([summaries(session, sys.argv[3:]), session.runner().sandbox.backend], sys.stdout)
