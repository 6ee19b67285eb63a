"""Times `xcb native status`, start-up included, on a store of 100,000 generated runs.

Run it as `python benchmarks/status.py`. It fails if any median reaches one second.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_xcb.accounts import runs, writing

RUNS, REPEATS = 100_000, 5
FILTERS = (
    [],
    ["--limit", "1000"],
    ["--provider", "claude"],
    # The worst cases: nothing matches, so every session is looked at.
    ["--account", "absent"],
    ["--session-state", "uncertain"],
)


def fill(state: Path) -> None:
    """Each run has its own session, a process and a tool effect."""
    with writing(state) as database:
        for number in range(RUNS):
            session, run, process, effect = map(runs.new_id, ("session", "run", "process", "effect"))
            runs.open_session(database, session, ("codex", "claude")[number % 2], f"a{number % 10}", None)
            runs.start_run(database, run, session, f"login{number % 10}", "run")
            runs.intend_effect(database, effect, run, "workspace_exec", "call")
            runs.intend_process(database, process, run, effect)
            runs.end_process(database, process, "joined", 0)
            runs.settle_effect(database, effect, "succeeded")
            runs.end_run(database, run, "completed")


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    medians = []
    with tempfile.TemporaryDirectory() as state:
        fill(Path(state))
        for filters in FILTERS:
            command = [sys.executable, "-m", "pytest_xcb", "--state", state, "native", "status", *filters]
            medians.append(statistics.median(seconds(command) for _ in range(REPEATS)))
            print(f"{medians[-1]:.2f} s  xcb native status {' '.join(filters)}")
    return int(max(medians) >= 1)


if __name__ == "__main__":
    sys.exit(main())
