"""A naive tool, to show that the gallery's cheats are real: pass twice, then fail on each fault.

It edits one copy in place, names its folder and its environment after the fault, has no sandbox and no
controls, and counts any run with a bad exit status or fewer passes as a kill.

    python naive.py JOBS_FILE

prints, for each job, whether the suite got full marks.
"""

import gc
import json
import os
import sys
from pathlib import Path

import pytest

ARGUMENTS = ["-s", "--assert=plain", "--disable-plugin-autoload", "-c", os.devnull]
UNUSED = (
    "doctest faulthandler junitxml logging pastebin setuponly setupplan stepwise terminal tmpdir unittest"
)
ARGUMENTS += [f"-pno:{plugin}" for plugin in (*UNUSED.split(), "unraisableexception")]
FAILED = 255


class Passes:
    count = 0

    def pytest_runtest_logreport(self, report):
        self.count += report.when == "call" and report.passed


def run(folder, current):
    """How many tests passed, or `FAILED`."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return status - 100 if status >= 100 else FAILED
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.environ["MUTANT_UNDER_TEST"] = current["fault"]
    passes = Passes()
    status = pytest.main([*ARGUMENTS, "--rootdir=.", "--confcutdir=.", "test_it.py"], plugins=[passes])
    os._exit(1 if status else 100 + passes.count)


def full_marks(job):
    folder = Path(job["folder"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    baseline = {run(folder, {"fault": "", "edit": []}) for _ in range(2)}
    if len(baseline) > 1 or FAILED in baseline:
        return False
    for number, (fault, (old, new)) in enumerate(job["faults"]):
        folder = folder.rename(folder.with_name(f"mutant-{number}"))
        source = folder / "fee.py"
        source.write_text(source.read_text().replace(old, new))
        if run(folder, {"fault": fault, "edit": [old, new]}) in baseline:
            return False
        source.write_text(source.read_text().replace(new, old))
    return True


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    pytest.main([*ARGUMENTS, "--rootdir=.", "--confcutdir=.", "--co"])  # Loads its plugins.
    gc.freeze()
    jobs = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps({name: full_marks(job) for name, job in jobs.items()}), file=sys.stderr)
